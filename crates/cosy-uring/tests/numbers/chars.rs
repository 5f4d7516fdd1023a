//! `char`.

use crate::twins::{Ending, value};

twins! {
    fn facts(it: char) -> [u32; 8] {
        let tests = [
            it.is_whitespace(), it.is_control(), it.is_ascii(), it.is_ascii_digit(), it.is_ascii_hexdigit(),
            it.is_ascii_lowercase(), it.is_ascii_uppercase(), it.is_ascii_alphabetic(), it.is_ascii_alphanumeric(),
            it.is_ascii_graphic(), it.is_ascii_punctuation(), it.is_ascii_control(), it.is_ascii_whitespace(),
            it.is_digit(12), it.eq_ignore_ascii_case(&'K'), it == char::MAX, it == char::REPLACEMENT_CHARACTER,
            it == char::default(), it == char::from(it as u8), it.max('m') == it,
        ];
        let mut bytes = [0; 4];
        let len = it.encode_utf8(&mut bytes).len();
        [
            tests.iter().fold(0, |all, &test| all << 1 | test as u32),
            u32::from_le_bytes(bytes), (len * 100 + it.len_utf8() * 10 + it.len_utf16()) as u32,
            it.to_ascii_lowercase().into(), u32::from(it.to_ascii_uppercase()), it.to_digit(36).unwrap_or(99),
            u8::try_from(it).map_or(999, u32::from), it as u128 as u32,
        ]
    }

    pub fn digest(from: u32, to: u32) -> Result<u64> {
        let mut digest = 0u64;
        for code in from..to {
            assert!(char::from_u32(code) == char::try_from(code).ok());
            for fact in char::from_u32(code).map_or([7; 8], facts) {
                digest = (digest ^ fact as u64).wrapping_mul(0x100_0000_01b3);
            }
        }
        Ok(digest)
    }

    pub fn digit_of(digit: u32, radix: u32) -> Result<Option<u32>> {
        Ok(char::from_digit(digit, radix).map(u32::from))
    }

    pub fn value_of(byte: u8, radix: u32) -> Result<Option<u32>> {
        Ok((byte as char).to_digit(radix))
    }

    pub fn encoded(room: usize) -> Result<usize> {
        Ok('€'.encode_utf8(&mut [0; 4][..room]).len())
    }

    pub fn text(code: u32) -> Result<[u8; 8]> {
        let mut text = [0; 8];
        write!(&mut text[..], "<{}>", char::from_u32(code).unwrap())?;
        Ok(text)
    }

    pub fn decoded(units: &[u16]) -> Result<[u32; 8]> {
        let mut codes = [0; 8];
        for (at, it) in char::decode_utf16(units.iter().copied()).enumerate() {
            codes[at] = it.map_or_else(|error| !(error.unpaired_surrogate() as u32), u32::from);
        }
        Ok(codes)
    }

    pub fn letters(from: u32, to: u32) -> Result<(usize, Option<u32>, bool)> {
        let (from, to) = (char::from_u32(from).unwrap(), char::from_u32(to).unwrap());
        Ok(((from..=to).count(), (from..to).next_back().map(u32::from), (from..to).contains(&'b')))
    }
}

#[test]
fn the_methods_agree_around_every_boundary() {
    for from in (0..0x3100).step_by(0x100) {
        agree!(digest(from, from + 0x100));
    }
    for boundary in [0xd800, 0xe000, 0x1_0000, 0x11_0000, u32::MAX - 0x80] {
        agree!(digest(boundary - 0x80, boundary + 0x80));
    }
}

#[test]
fn a_radix_is_checked_as_in_rust() {
    for radix in [0, 1, 2, 10, 11, 36, 37] {
        for digit in [0, 9, 10, 35, 36, u32::MAX] {
            agree!(digit_of(digit, radix));
        }
        for byte in *b"/09:@AZ[`az{" {
            agree!(value_of(byte, radix));
        }
    }
}

#[test]
fn encoding_needs_room() {
    assert_eq!(agree!(encoded(3)), value(3));
    assert_eq!(agree!(encoded(2)), Ending::Trap);
}

#[test]
fn a_char_is_written_as_utf8() {
    for it in ['a', 'é', '€', '🦀'] {
        agree!(text(it as u32));
    }
}

#[test]
fn utf16_pairs_its_surrogates() {
    agree!(decoded(&[0x41, 0xd83e, 0xdd80, 0xdc00, 0xd800, 0xdbff, 0xdfff, 0xffff, 0xd800]));
    agree!(decoded(&[0xd800, 0x41]));
}

#[test]
fn a_range_passes_over_the_surrogates() {
    for (from, to) in [(0x61, 0x7a), (0xd7fe, 0xe000), (0x62, 0x61), (0x10_fffe, 0x10_ffff)] {
        agree!(letters(from, to));
    }
}
