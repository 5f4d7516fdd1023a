//! Code for which the library or the optimiser has a short cut.

use crate::twins::value;

twins! {
    pub fn cursors(position: u64, room: usize, number: i32) -> Result<([u8; 16], u64, (bool, bool, bool, bool))> {
        let mut text = [0; 16];
        let mut out = Cursor::new(&mut text[..room]);
        out.set_position(position);
        let fits = (
            out.write_all(&b"ab"[..number.unsigned_abs() as usize % 3]).is_ok(),
            write!(out, "{number}").is_ok(),
            out.write_all(b"\r\n").is_ok(),
            out.write(b"tail")? == 4,
        );
        let end = out.position();
        Ok((text, end, fits))
    }

    pub fn stored_and_loaded(word: i32, mut turns: u8) -> Result<([u8; 12], u32, u8)> {
        let mut bytes = [0; 12];
        bytes[..4].copy_from_slice(&word.to_le_bytes());
        bytes[4..8].copy_from_slice(&word.to_be_bytes());
        bytes[9..11].copy_from_slice(&(word as i16).to_be_bytes());
        for _ in 0..12 {
            turns += 7;
        }
        Ok((bytes, u32::from_be_bytes(word.to_be_bytes()), turns))
    }

    pub fn equals_constants(text: &[u8]) -> Result<[u8; 13]> {
        Ok([
            text.starts_with(b"a") as u8,
            text.starts_with(b"ab") as u8,
            text.starts_with(b"abc") as u8,
            text.starts_with(b"abcd") as u8,
            text.starts_with(b"abcde") as u8,
            text.starts_with(b"abcdefg") as u8,
            text.starts_with(b"abcdefgh") as u8,
            text.starts_with(b"abcdefghi") as u8,
            text.starts_with(b"abcdefghijklmno") as u8,
            text.starts_with(b"abcdefghijklmnop") as u8,
            text.starts_with(b"abcdefghijklmnopq") as u8,
            (b"abcdef" == text) as u8,
            (text != b"abcdefghijk") as u8,
        ])
    }

    pub fn unused_results(number: u32, path: &Path) -> Result<(bool, bool)> {
        let (mut page, len) = ([0; 4096], number as usize % 4096);
        let _ = number + 100;
        File::open(path)?.read_exact(&mut page[..len])?;
        Ok((number > 900, len > 300))
    }
}

#[test]
fn a_cursor_writes_what_fits_from_any_position() {
    for position in [0, 5, 15, 16, 17, 1 << 32, u64::MAX] {
        for room in [0, 1, 6, 9, 16] {
            for number in [0, 7, -1234, i32::MIN] {
                agree!(cursors(position, room, number));
            }
        }
    }
}

#[test]
fn forwarded_stores_and_unrolled_loops_keep_their_values() {
    for (word, turns) in [(0x0102_0384, 0), (-2, 171), (i32::MIN, 172)] {
        agree!(stored_and_loaded(word, turns));
    }
}

#[test]
fn each_byte_counts_in_a_comparison_with_a_short_constant() {
    for len in 0..=17 {
        let text = &b"abcdefghijklmnopq"[..len];
        agree!(equals_constants(text));
        for wrong in 0..len {
            let mut text = text.to_vec();
            text[wrong] ^= 0x80;
            agree!(equals_constants(&text));
        }
    }
}

#[test]
fn a_result_that_is_not_used_says_nothing_about_its_inputs() {
    let zeros = std::path::Path::new("/dev/zero");
    assert_eq!(agree!(unused_results(1000, zeros)), value((true, true)));
}
