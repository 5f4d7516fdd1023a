//! Helpers with `#[inline(never)]`, which a run calls.

use std::fs::File;
use std::io::{ErrorKind, Write};

use crate::twins::Ending;

twins! {
    #[inline(never)]
    fn fill(file: &File, buffer: &mut [u8], offset: &mut u64) -> Result<usize> {
        let mut head = [0; 2];
        file.read_exact_at(&mut head, *offset)?;
        let len = file.read_at(buffer, *offset + u64::from(head[0] % 4))?;
        *offset += len as u64;
        Ok(len)
    }

    #[inline(never)]
    fn longer<'a>(a: &'a [u8], b: &'a [u8]) -> Option<&'a [u8]> {
        (a.len() != b.len()).then_some(if a.len() > b.len() { a } else { b })
    }

    #[inline(never)]
    fn log(out: &mut Cursor<&mut [u8]>, bytes: &[u8]) -> Result<()> {
        write!(out, "{} ", longer(bytes, b"12").map_or(0, |bytes| bytes.crc32c()))
    }

    /// It moves an array, so it is inlined all the same.
    #[inline(never)]
    fn reversed(mut bytes: [u8; 8]) -> [u8; 8] {
        bytes.reverse();
        bytes
    }

    pub fn reads(file: &File, mut offset: u64) -> Result<([u8; 40], u64, bool)> {
        let (mut page, mut word, mut text) = ([0; 4096], [0; 8], [0; 40]);
        let mut out = Cursor::new(&mut text[..]);
        let first = fill(file, &mut word, &mut offset)?;
        let second = fill(file, &mut page, &mut offset)?;
        log(&mut out, longer(&word[..first], &page[..second]).unwrap_or(&page))?;
        log(&mut out, &reversed(word))?;
        let has_more = fill(file, &mut page, &mut offset).is_ok();
        log(&mut out, &page)?;
        Ok((text, offset, has_more))
    }
}

#[test]
fn a_called_helper_does_what_an_inlined_one_does() {
    let mut file = tempfile::tempfile().unwrap();
    let bytes: Vec<u8> = (0..6000u32).map(|at| (at * 7 % 251) as u8).collect();
    file.write_all(&bytes).unwrap();
    for offset in [0, 1, 1800, 3000, 5980, 5995] {
        agree!(reads(&file, offset));
    }
    let end = agree!(reads(&file, 5999));
    assert_eq!(end, Ending::Error(ErrorKind::UnexpectedEof));
}

#[test]
fn calls_share_one_copy() {
    let file = File::open("/dev/null").unwrap();
    let listing = optimised::reads(&file, 0).program().to_string();
    assert_eq!(listing.matches("= crc32c").count(), 1, "{listing}");
}
