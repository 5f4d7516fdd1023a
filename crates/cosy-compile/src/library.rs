//! Finds the definitions of the library, which is `std` as a block sees it.
//!
//! The library, in `library/`, is written in the language itself, with a few additions:
//!
//! - Type parameters need no bounds, since a body is checked for each list of type arguments.
//! - A `trait` holds the methods that a group of types shares, and a `mod` free functions. A type of
//!   the block is in the groups that are named as the traits of `std` that it implements or derives.
//! - A block can only name what is `pub`.
//! - A function without a body is a primitive, which lowering knows by name.
//! - `step::Read { fd, addr, len }` runs a step.
//! - A struct with a method `fn on_drop(&self)` has **glue**: a drop calls that, and then drops the
//!   fields. A struct expression makes a value that is owed the call, and `sys::forget` waives it.
//! - `trait Any` is for every type that has no member of that name.
//! - `derive!(clone)` is the body that `#[derive]` would write for `Self`.
//! - Inside `unsafe`, arithmetic and indexing are not checked.
//!
//! Parsing all of it would double the macro's time, so it is indexed by its layout, and only what
//! a block uses is parsed: items start in column 0, and their members in column 4.

use std::collections::HashMap;
use std::sync::LazyLock;

const SOURCES: &[&str] = &[
    include_str!("../library/sys.rs"),
    include_str!("../library/int.rs"),
    include_str!("../library/wide.rs"),
    include_str!("../library/float.rs"),
    include_str!("../library/cast.rs"),
    include_str!("../library/char.rs"),
    include_str!("../library/traits.rs"),
    include_str!("../library/fmt.rs"),
    include_str!("../library/formatter.rs"),
    include_str!("../library/show.rs"),
    include_str!("../library/decimal.rs"),
    include_str!("../library/parse.rs"),
    include_str!("../library/panic.rs"),
    include_str!("../library/option.rs"),
    include_str!("../library/slice.rs"),
    include_str!("../library/search.rs"),
    include_str!("../library/bytes.rs"),
    include_str!("../library/str.rs"),
    include_str!("../library/heap.rs"),
    include_str!("../library/vec.rs"),
    include_str!("../library/sort.rs"),
    include_str!("../library/string.rs"),
    include_str!("../library/whole.rs"),
    include_str!("../library/path.rs"),
    include_str!("../library/range.rs"),
    include_str!("../library/iter.rs"),
    include_str!("../library/adapters.rs"),
    include_str!("../library/error.rs"),
    include_str!("../library/io.rs"),
    include_str!("../library/cursor.rs"),
    include_str!("../library/file.rs"),
    include_str!("../library/fs.rs"),
    include_str!("../library/links.rs"),
    include_str!("../library/attributes.rs"),
    include_str!("../library/vectored.rs"),
    include_str!("../library/address.rs"),
    include_str!("../library/net.rs"),
    include_str!("../library/ip.rs"),
    include_str!("../library/time.rs"),
    include_str!("../library/atomic.rs"),
    include_str!("../library/mutex.rs"),
    include_str!("../library/channel.rs"),
    include_str!("../library/thread.rs"),
];

/// The owner under which structs and enums are listed.
pub const TYPES: &str = "type";

/// A struct or enum, or a function or constant of an `impl`, `trait` or `mod`.
#[derive(Clone, Copy)]
pub struct Entry {
    pub owner: &'static str,
    pub name: &'static str,
    pub public: bool,
    /// The first line of the item that it is in.
    pub header: &'static str,
    /// The lines of its attributes.
    pub attributes: &'static str,
    /// Its text, without those and `pub`.
    pub source: &'static str,
}

static INDEX: LazyLock<HashMap<(&str, &str), Entry>> = LazyLock::new(|| {
    let mut index = HashMap::with_capacity(1024);
    for &source in SOURCES {
        scan(source, &mut |entry| {
            _ = index.insert((entry.owner, entry.name), entry)
        });
    }
    index
});

pub fn find(owner: &str, name: &str) -> Option<Entry> {
    let index: &HashMap<(&str, &str), Entry> = &INDEX;
    index.get(&(owner, name)).copied()
}

/// The names that a block may use on an owner.
pub fn public_names(owner: &str) -> impl Iterator<Item = &'static str> {
    let entries = INDEX
        .values()
        .filter(move |entry| entry.public && entry.owner == owner);
    entries.map(|entry| entry.name)
}

fn scan(file: &'static str, found: &mut dyn FnMut(Entry)) {
    let (mut header, mut owner) = ("", "");
    // Where the open struct or member starts, and its indentation.
    let mut open = None;
    let (mut at, mut attributes) = (0, 0..0);
    for line in file.split_inclusive('\n') {
        let (start, bytes) = (at, line.as_bytes());
        at += line.len();
        let indent = match bytes {
            [b' ', _, _, _, b' ' | b'/', ..] | [b'\n' | b'/', ..] => continue,
            [b' ', ..] => 4,
            _ => 0,
        };
        if open.is_none() {
            let keyword = first_word(line.strip_prefix("pub ").unwrap_or(line));
            if bytes[indent] == b'#' {
                attributes = if attributes.is_empty() {
                    start
                } else {
                    attributes.start
                }..at;
            } else if indent == 4 {
                open = Some((start + indent, indent));
            } else if matches!(keyword, "struct" | "enum") {
                (open, owner) = (Some((start, indent)), TYPES);
            } else if bytes[0] != b'}' {
                (header, owner) = (line, owner_of(line));
            }
        }
        if let (Some((start, open_indent)), [.., b'}' | b';', b'\n']) = (open, bytes)
            && indent == open_indent
        {
            let text = &file[start..at];
            let public = text.strip_prefix("pub ");
            let source = public.unwrap_or(text);
            let name = first_word(source.split_once(' ').map_or("", |(_, rest)| rest));
            found(Entry {
                owner,
                name,
                public: public.is_some(),
                header,
                attributes: &file[std::mem::take(&mut attributes)],
                source,
            });
            open = None;
        }
    }
}

fn owner_of(header: &'static str) -> &'static str {
    let separator = if header.starts_with("impl<") {
        "> "
    } else {
        " "
    };
    let subject = header.split_once(separator).map_or("", |(_, rest)| rest);
    match subject.as_bytes() {
        [b'[', ..] if subject.contains(';') => "array",
        [b'[', ..] => "slice",
        [b'&', b'm', ..] => "&mut",
        [b'&', b's', ..] => "&str",
        [b'&', ..] if subject.contains(';') => "&array",
        [b'&', ..] => "&slice",
        _ => first_word(subject),
    }
}

fn first_word(text: &str) -> &str {
    let mut end = 0;
    while let Some(b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_') = text.as_bytes().get(end) {
        end += 1;
    }
    &text[..end]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_entry_hides_another() {
        let mut seen = std::collections::HashSet::new();
        for source in SOURCES {
            scan(source, &mut |it| {
                assert!(
                    seen.insert((it.owner, it.name)),
                    "{}::{}",
                    it.owner,
                    it.name
                )
            });
        }
    }
}
