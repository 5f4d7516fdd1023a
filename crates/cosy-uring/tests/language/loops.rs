//! Loops that are unrolled, at every length around a strip's, and with an exit or a trap at each turn.

use cosy::{Compound, ErrorKind, cosy};

use crate::support::rings;
use crate::twins::{Ending, value};

const LONGEST: usize = 36;

twins! {
    pub fn sum_until(bytes: &[u8], stop: u8) -> Result<(u8, usize)> {
        let mut sum = 0u8;
        for (at, &byte) in bytes.iter().enumerate() {
            if byte == stop {
                return Ok((sum, at));
            }
            sum += byte;
        }
        Ok((sum, bytes.len()))
    }

    pub fn dot(a: &[u8], b: &[u8], count: usize) -> Result<u32> {
        let mut sum = 0;
        for at in 0..count {
            sum += a[at] as u32 * b[at + 1] as u32;
        }
        Ok(sum)
    }

    pub fn shifted(len: usize, stride: i8) -> Result<([u16; 32], i8)> {
        let (mut items, mut level) = ([1u16; 32], stride);
        for at in 0..32 {
            items[at] = at as u16 * 3;
        }
        for at in (1..len).rev() {
            items[at] = items[at - 1];
        }
        while level < 20 {
            items[(level & 31) as usize] ^= 0x100;
            level += 3;
        }
        Ok((items, level))
    }

    pub fn varint(bytes: &[u8]) -> Result<(u32, usize)> {
        let (mut number, mut shift, mut at) = (0, 0, 0);
        loop {
            let byte = bytes[at];
            at += 1;
            number |= ((byte & 0x7f) as u32) << shift;
            if byte < 0x80 {
                return Ok((number, at));
            }
            shift += 7;
        }
    }

    /// The subtraction moves out of the loop, where it says nothing about `len`.
    pub fn guarded(bytes: &[u8], len: u32) -> Result<(u32, bool)> {
        let mut sum = 0;
        for &byte in bytes {
            if len > 5 {
                sum ^= (len - 6) ^ byte as u32;
            }
        }
        Ok((sum, len > 5))
    }

    pub fn moved(from: usize, to: usize) -> Result<[u8; 32]> {
        let mut bytes = *b"abcdefghijklmnopqrstuvwxyz012345";
        bytes.copy_within(from..from + 19, to);
        bytes.copy_within(1..4, from);
        bytes[to..to + 11].fill(b'-');
        Ok(bytes)
    }
}

#[test]
fn a_loop_ends_or_overflows_at_any_turn() {
    let counting = Vec::from_iter(0..LONGEST as u8);
    for len in 0..=LONGEST {
        let mut ones = vec![1; LONGEST];
        assert_eq!(agree!(sum_until(&ones[..len], 0)), value((len, len)));
        agree!(sum_until(&counting, len as u8));
        ones[len % LONGEST] = 255;
        assert_eq!(agree!(sum_until(&ones, 0)), Ending::Trap);
    }
}

#[test]
fn an_index_is_out_of_range_at_the_same_turn() {
    let bytes = Vec::from_iter(1..=LONGEST as u8);
    for count in [0, 1, 15, 16, 17, 32, 35, 36, usize::MAX] {
        for len in [0, 15, 16, 17, 18, 33, LONGEST] {
            agree!(dot(&bytes, &bytes[..len], count));
            agree!(dot(&bytes[..len], &bytes, count));
        }
    }
}

#[test]
fn counters_fall_and_have_signs() {
    for len in 0..=33 {
        agree!(shifted(len, (len as i8 - 27) * 4));
    }
}

#[test]
fn a_short_loop_is_left_at_any_turn() {
    for len in 0..8 {
        let mut bytes = vec![0x81; len];
        assert_eq!(agree!(varint(&bytes)), Ending::Trap);
        bytes.push(3);
        for _ in 0..8 {
            assert_eq!(agree!(varint(&bytes)) == Ending::Trap, len > 4);
            bytes.push(0xff);
        }
    }
}

#[test]
fn work_that_leaves_a_loop_proves_nothing() {
    for len in [0, 5, 6, u32::MAX] {
        agree!(guarded(&[3; LONGEST], len));
    }
}

#[test]
fn short_copies_may_overlap() {
    for (from, to) in [(0, 1), (1, 0), (0, 13), (13, 2), (14, 0), (0, 14)] {
        agree!(moved(from, to));
    }
}

cosy! {
    fn fills(from: &[u8], to: &mut [u8]) {
        for at in 0..from.len() {
            to[at] =
                from[at] + 1;
        }
    }

    fn sums_the_rest(file: &File, at: usize) -> Result<u64> {
        let mut page = [0u8; 4096];
        let len = file.read_at(&mut page, 0)?;
        Ok(page[..len][at..].iter().map(|&byte| byte as u64).sum())
    }
}

fn count<T>(compound: &Compound<'_, T>, text: &str) -> usize {
    compound.program().to_string().matches(text).count()
}

#[test]
fn a_trap_leaves_the_stores_before_it_and_names_its_line() {
    for ring in rings() {
        for at in 0..LONGEST {
            let (mut from, mut to) = ([7; LONGEST], [0; LONGEST]);
            let short = ring.run_blocking(fills(&from, &mut to[..at])).unwrap_err();
            assert_eq!(short.kind(), ErrorKind::BadIndex);
            assert_eq!(to.iter().position(|&byte| byte != 8), Some(at));

            (from[at], to) = (255, [0; LONGEST]);
            let full = ring.run_blocking(fills(&from, &mut to)).unwrap_err();
            assert_eq!(full.kind(), ErrorKind::Overflow);
            assert_eq!(to.iter().position(|&byte| byte != 8), Some(at));
            assert_eq!(
                full.location().unwrap().line,
                short.location().unwrap().line + 1
            );
        }
    }
}

#[test]
fn strips_have_no_index_checks() {
    let compound = fills(&[], &mut []);
    assert!(count(&compound, "store") > 8);
    assert!(count(&compound, "assert") <= 2);
}

#[test]
fn the_rest_of_what_was_read_needs_no_zeros() {
    let mut file = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut file, &[2; 50]).unwrap();
    assert_eq!(count(&sums_the_rest(&file, 0), "fill"), 0);
    for ring in rings() {
        assert_eq!(ring.run_blocking(sums_the_rest(&file, 7)).unwrap(), 86);
    }
}
