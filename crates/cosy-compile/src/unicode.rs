//! Tables of the properties of characters, taken from `std` when a block first needs one.

use std::ops::Range;
use std::sync::OnceLock;

type Property = (&'static str, fn(char) -> bool);

const PROPERTIES: [Property; 6] = [
    ("whitespace", char::is_whitespace),
    ("alphabetic", char::is_alphabetic),
    ("numeric", char::is_numeric),
    ("lowercase", char::is_lowercase),
    ("uppercase", char::is_uppercase),
    ("printable", |it| it.escape_debug().len() == 1),
];

/// The planes beyond have no character with any of the properties.
const SEARCHED: Range<char> = '\0'..'\u{40000}';

/// The codes at which a property begins and ends, in turn.
pub fn edges(name: &str) -> Option<&'static [u32]> {
    static TABLES: [OnceLock<Vec<u32>>; PROPERTIES.len()] = [const { OnceLock::new() }; _];
    let index = PROPERTIES.iter().position(|it| it.0 == name)?;
    Some(TABLES[index].get_or_init(|| {
        let mut edges = Vec::new();
        for character in SEARCHED {
            if PROPERTIES[index].1(character) != (edges.len() % 2 == 1) {
                edges.push(character.into());
            }
        }
        edges
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_character_beyond_the_search_has_a_property() {
        for (name, holds) in PROPERTIES {
            assert_eq!(
                (SEARCHED.end..=char::MAX).find(|&it| holds(it)),
                None,
                "{name}"
            );
            assert_eq!(edges(name).unwrap().len() % 2, 0, "{name}");
        }
    }
}
