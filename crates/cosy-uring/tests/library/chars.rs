//! `char`.

use crate::twins::Ending;

twins! {
    use std::fmt::Write as _;
    use crate::text::Text;

    pub fn describe(code: u32) -> Result<Text> {
        let mut text = Text::new();
        text.note(char::try_from(code).is_ok());
        let Some(c) = char::from_u32(code) else { return Ok(text) };
        text.note([
            c.is_alphabetic(), c.is_numeric(), c.is_alphanumeric(), c.is_lowercase(), c.is_uppercase(), c.is_whitespace(),
            c.is_control(), c.is_ascii(), c.is_ascii_alphabetic(), c.is_ascii_alphanumeric(), c.is_ascii_digit(),
            c.is_ascii_hexdigit(), c.is_ascii_graphic(), c.is_ascii_punctuation(), c.is_ascii_control(),
            c.is_ascii_whitespace(), c.is_digit(11), c.eq_ignore_ascii_case(&'Z'), c < 'é', matches!(c, 'a'..='f' | '€'),
        ]);
        text.note([c, c.to_ascii_lowercase(), c.to_ascii_uppercase(), c as u8 as char, char::from(c as u8), c.min('x')]);
        text.note((c.len_utf8(), c.len_utf16(), c.to_digit(36), u8::try_from(c).ok(), u64::from(c), c as i8, c as u128));
        let mut bytes = [0; 4];
        let encoded = &*c.encode_utf8(&mut bytes);
        text.note((encoded, encoded.chars().next() == Some(c), encoded.chars().next_back() == Some(c)));
        write!(text, "{c}{c:*^4}").unwrap();
        Ok(text)
    }

    pub fn digits(digit: u32, radix: u32) -> Result<(Option<char>, Option<u32>)> {
        Ok((char::from_digit(digit, radix), (digit as u8 as char).to_digit(radix)))
    }

    pub fn encode(c: char, room: usize) -> Result<usize> {
        let mut bytes = [0; 4];
        Ok(c.encode_utf8(&mut bytes[..room]).len())
    }

    pub fn decode(units: &[u16]) -> Result<Text> {
        let mut text = Text::new();
        text.list(char::decode_utf16(units.iter().copied()));
        Ok(text)
    }

    pub fn span(first: char, last: char) -> Result<Text> {
        let mut text = Text::new();
        text.list((first..=last).map(u32::from));
        text.list((first..last).rev().map(u32::from));
        for c in first..last {
            text.note(c as u32);
        }
        Ok(text)
    }
}

#[test]
fn methods_agree_with_rust() {
    let edges = [
        0x7ff, 0x800, 0x2028, 0xd7ff, 0xd800, 0xdfff, 0xe000, 0xffff, 0x1_0000, 0xe_0100,
        0x10_ffff, 0x11_0000,
    ];
    let random = crate::cases().flat_map(|mut rng| [rng.u32(..0x3000), rng.u32(..0x3_4000)]);
    for code in (0..0x100).chain(edges).chain(random) {
        succeed!(describe(code));
    }
}

#[test]
fn a_radix_is_at_most_36() {
    for radix in [0, 1, 2, 10, 16, 36, 37] {
        for digit in [0, 1, 9, 10, 35, 36, '1'.into(), 'F'.into(), 'z'.into()] {
            agree!(digits(digit, radix));
        }
    }
}

#[test]
fn encoding_panics_without_room() {
    succeed!(encode('é', 2));
    assert_eq!(agree!(encode('é', 1)), Ending::Trap);
}

#[test]
fn lone_surrogates_are_errors() {
    succeed!(decode(&[
        0x61, 0xd834, 0xdd1e, 0xdd1e, 0xd834, 0x62, 0xd834
    ]));
}

#[test]
fn ranges_skip_the_surrogates() {
    for (first, last) in [
        ('a', 'e'),
        ('e', 'a'),
        ('\u{d7fe}', '\u{e001}'),
        ('\u{10fffe}', char::MAX),
    ] {
        succeed!(span(first, last));
    }
}
