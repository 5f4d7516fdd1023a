//! `str`, with each kind of pattern.

macro_rules! patterns {
    ($($name:ident($given:ident: $ty:ty) $pattern:expr;)*) => {
        twins! {
            use crate::text::Text;

            $(pub fn $name(s: &str, $given: $ty) -> Result<Text> {
                let mut text = Text::new();
                text.note([s.find($pattern), s.rfind($pattern)]);
                text.note([s.contains($pattern), s.starts_with($pattern), s.ends_with($pattern)]);
                text.note([s.strip_prefix($pattern), s.strip_suffix($pattern)]);
                text.note([s.split_once($pattern), s.rsplit_once($pattern)]);
                text.note([s.trim_start_matches($pattern), s.trim_end_matches($pattern)]);
                text.list(s.split($pattern).chain(s.rsplit($pattern)).chain(s.split_terminator($pattern)));
                text.list(s.splitn(2, $pattern).chain(s.rsplitn(3, $pattern)).chain(s.split_inclusive($pattern)));
                text.list(s.match_indices($pattern));
                Ok(text)
            })*

            pub fn plain(s: &str, at: usize) -> Result<Text> {
                let mut text = Text::new();
                text.note([s.trim(), s.trim_start(), s.trim_end(), s.trim_matches('a')]);
                text.list(s.lines().chain(s.lines().rev()).chain(s.split_terminator(',').rev()));
                text.list(s.split_whitespace().chain(s.split_ascii_whitespace()).chain(s.matches(char::is_alphabetic)));
                text.list(s.char_indices().chain(s.char_indices().rev()));
                text.note((s.is_char_boundary(at), [s.get(at..), s.get(..at), s.get(1..=at)], s.split_at_checked(at)));
                Ok(text)
            }

            pub fn halves(s: &str, at: usize) -> Result<(usize, usize)> {
                let (before, behind) = s.split_at(at);
                Ok((before.chars().count(), behind.chars().count()))
            }
        }
    };
}

patterns! {
    by_text(needle: &str) needle;
    by_char(needle: char) needle;
    by_list(needle: char) [needle, ','];
    by_closure(needle: char) |c| c > needle;
}

#[test]
fn patterns_match_as_in_rust() {
    for mut rng in crate::cases() {
        let pieces = ["a", "a", ",", "é", "🦀"];
        let (s, needle) = (
            crate::mixture(&mut rng, &pieces, 7),
            crate::mixture(&mut rng, &pieces, 2),
        );
        let first = needle.chars().next().unwrap_or('x');
        succeed!(by_text(&s, &needle));
        succeed!(by_char(&s, first));
        succeed!(by_list(&s, first));
        succeed!(by_closure(&s, first));
    }
}

#[test]
fn lines_words_and_boundaries_are_those_of_rust() {
    for mut rng in crate::cases() {
        let s = crate::mixture(
            &mut rng,
            &["a", "é", ",", " ", "\n", "\r", "\r\n", "\u{b}", "\u{3000}"],
            8,
        );
        let at = rng.usize(..8);
        succeed!(plain(&s, at));
        agree!(halves(&s, at));
    }
}
