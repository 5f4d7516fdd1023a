//! An index or a range that is out of bounds gives the numbers that Rust gives.

use cosy::{ErrorKind, cosy};

use crate::{rust_message, text};

thrice! {
    pub fn once(which: u8, data: &[u8], a: usize, b: usize) -> usize {
        let mut table = [7u32; 100];
        match which {
            0 => data[a] as usize,
            1 => data[a..].len(),
            2 => data[..b].len(),
            3 => data[a..b].len(),
            4 => data[a..=b].len(),
            5 => data[40] as usize,
            6 => table[a] as usize,
            7 => table[a as u8 as usize + 16] as usize,
            8 => table[(a as u8 | 128) as usize - 3] as usize,
            9 => table[200] as usize,
            10 => table[90..a as u8 as usize + 2].len(),
            11 => [1][(a < b) as usize],
            12 => data[..(a > b) as usize][0] as usize,
            13 => {
                let range = a..=b;
                data[range].len()
            }
            14 => {
                let range = a..;
                data[range].len()
            }
            _ => {
                table.swap(a, b);
                0
            }
        }
    }

    pub fn in_loop(which: u8, data: &[u8], count: usize) -> u32 {
        let (mut hash, table) = (0u32, [3u8; 50]);
        match which {
            0 => for at in 0..count {
                hash = hash.wrapping_mul(33) ^ data[at] as u32;
            },
            1 => for at in 0..count {
                hash = hash.wrapping_mul(33) ^ data[3 * at + 2] as u32;
            },
            2 => for at in 0..8 {
                hash += table[count as u8 as usize + at] as u32;
            },
            3 => for at in 0..count {
                hash = hash.wrapping_add(data[at] as u32);
            },
            4 => for at in 1..count {
                hash ^= (data[2 * at] as u32) << 8 | data[2 * at + 1] as u32;
            },
            5 => for at in 0..count {
                if at % 5 == 4 {
                    hash ^= data[at] as u32;
                }
            },
            _ => for at in (0..count).rev() {
                hash += data[at] as u32;
            },
        }
        hash
    }

    pub fn copy(which: u8, data: &[u8], len: usize) {
        let mut buffer = [0u8; 64];
        match which {
            0 => buffer.copy_from_slice(data),
            1 => buffer[..len].copy_from_slice(b"abc"),
            _ => buffer[..len].copy_from_slice(data),
        }
    }
}

const DATA: [u8; 37] = [1; 37];

#[test]
fn a_check_gives_its_numbers() {
    for (which, a, b) in [
        (0, 37, 0),
        (0, usize::MAX, 0),
        (0, 1 << 40, 0),
        (1, 38, 0),
        (2, 0, 99),
        (3, 2, 38),
        (3, 9, 4),
        (4, 2, 37),
        (4, 2, usize::MAX),
        (4, 9, 4),
        (5, 0, 0),
        (6, 100, 0),
        (7, 90, 0),
        (8, 130, 0),
        (9, 0, 0),
        (10, 120, 0),
        (10, 20, 0),
        (11, 1, 2),
        (12, 1, 2),
        (13, 2, 37),
        (14, 38, 0),
        (15, 3, 104),
    ] {
        let error = error_of!(once(which, &DATA, a, b));
        let message = rust_message(|| plain::once(which, &DATA, a, b));
        let operation = error.operation().unwrap();
        assert_eq!(text(&error), format!("{operation}: {message}"), "{which}");
        assert_eq!(error.kind(), ErrorKind::BadIndex);
        assert_eq!(error.errno(), libc::ERANGE);
    }
}

#[test]
fn a_loop_gives_the_numbers_of_the_turn_that_failed() {
    for (which, count) in [
        (0, 38),
        (0, 5000),
        (1, 20),
        (2, 45),
        (2, 70),
        (3, 99),
        (4, 99),
        (5, 99),
        (6, 50),
    ] {
        let error = error_of!(in_loop(which, &DATA, count));
        let message = rust_message(|| plain::in_loop(which, &DATA, count));
        assert_eq!(text(&error), format!("index: {message}"), "{which}");
    }
}

#[test]
fn a_copy_gives_both_lengths() {
    for which in 0..3 {
        let error = error_of!(copy(which, &DATA, 9));
        let message = rust_message(|| plain::copy(which, &DATA, 9));
        assert_eq!(text(&error), format!("slice::{message}"));
    }
}

cosy! {
    fn fails_twice(data: &[u8], first: usize, second: usize) -> u8 {
        let _guard = undo(|| assert!(data[..8][second] > 0));
        data[first]
    }
}

#[test]
fn a_bad_index_in_an_undo_block_leaves_the_first_numbers() {
    assert_eq!(
        text(&crate::error(|| fails_twice(&DATA, 50, 9))),
        "index: index out of bounds: the len is 37 but the index is 50"
    );
}
