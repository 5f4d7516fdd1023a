//! Readers of real formats, written as plain Rust with no regard to the language of `cosy!`.
//!
//! Each is marked `#[cosy::shared]`, and must list the same in a run as when it is called, for a good
//! input and for damaged ones. `COSY_DAMAGES` sets how many of those each tries.
//!
//! The samples come from GNU tar and as, Info-ZIP, git, LevelDB and dnspython.

#[path = "../support/mod.rs"]
mod support;

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cosy::ErrorKind::{BadIndex, Overflow, Panic};
use cosy::{Compound, Ring};
use fastrand::Rng;

/// Tests `reader::list`, which takes a field of an [`Input`], with `SAMPLE` and its `LISTING`.
macro_rules! reader_tests {
    ($field:ident: $ty:ty) => {
        cosy::cosy! {
            use self::reader::list;

            fn run(input: &$ty, out: &mut [u8]) -> Result<usize> {
                let mut out = Cursor::new(out);
                if let Err(error) = list(input, &mut out) {
                    write!(out, "error: {error}")?;
                }
                Ok(out.position() as usize)
            }
        }

        const READER: crate::Reader = crate::Reader {
            call: |input, out| reader::list(&input.$field, out).map_err(|error| error.to_string()),
            compound: |input, out| run(&input.$field, out),
        };

        #[test]
        fn lists_the_sample() {
            assert_eq!(READER.agree(&crate::rings(), SAMPLE).unwrap(), LISTING);
        }

        #[test]
        fn agrees_on_damaged_input() {
            READER.agree_on_damage(SAMPLE);
        }
    };
}

pub mod csv;
#[allow(
    clippy::manual_repeat_n,
    reason = "the reader stays as it was first written"
)]
pub mod dns;
pub mod elf;
pub mod git;
pub mod json;
pub mod leveldb;
pub mod owned;
pub mod png;
pub mod resp;
pub mod tar;
pub mod zip;

struct Input {
    bytes: Vec<u8>,
    file: File,
}

struct Reader {
    call: fn(&Input, &mut Vec<u8>) -> Result<(), String>,
    compound: for<'a> fn(&'a Input, &'a mut [u8]) -> Compound<'a, usize>,
}

fn rings() -> Vec<Ring> {
    support::rings().collect()
}

impl Reader {
    /// What the reader lists, alike in plain Rust, on each engine and in the interpreter. `None` is a panic.
    fn agree(&self, rings: &[Ring], bytes: &[u8]) -> Option<String> {
        let mut input = Input {
            bytes: bytes.to_vec(),
            file: tempfile::tempfile().unwrap(),
        };
        input.file.write_all(bytes).unwrap();
        let expected = catch_unwind(AssertUnwindSafe(|| {
            let mut out = Vec::new();
            if let Err(error) = (self.call)(&input, &mut out) {
                write!(out, "error: {error}").unwrap();
            }
            String::from_utf8(out).unwrap()
        }))
        .ok();
        let mut out = vec![0; 1 << 16];
        for ring in rings.iter().map(Some).chain([None]) {
            let compound = (self.compound)(&input, &mut out);
            let result = match ring {
                Some(ring) => ring.run_blocking(compound),
                None => rings[0].trace(compound, |_| {}),
            };
            let found = match result {
                Ok(len) => Some(String::from_utf8_lossy(&out[..len]).into_owned()),
                Err(error) if matches!(error.kind(), Overflow | BadIndex | Panic) => None,
                Err(error) => panic!("{error}"),
            };
            assert_eq!(
                found,
                expected,
                "on {:?}, for {}",
                ring.map(Ring::engine),
                bytes.escape_ascii()
            );
        }
        expected
    }

    fn agree_on_damage(&self, sample: &[u8]) {
        let (rings, count) = (
            rings(),
            std::env::var("COSY_DAMAGES").map_or(300, |it| it.parse().unwrap()),
        );
        let seeds = 0..support::scaled(count) as u64;
        let listings: HashSet<_> = seeds
            .map(|seed| self.agree(&rings, &damaged(sample, seed)))
            .collect();
        assert!(listings.len() > 3, "the damage hardly shows: {listings:?}");
    }
}

fn damaged(sample: &[u8], seed: u64) -> Vec<u8> {
    let (mut rng, mut bytes) = (Rng::with_seed(seed), sample.to_vec());
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..10) {
            0 => bytes.truncate(at + 1),
            1 => bytes.insert(at, bytes[at]),
            2 => bytes[at] = rng.u8(..),
            3 | 4 => bytes[at] ^= 1 << rng.u8(..8),
            5 => bytes[at] = rng.choice([0, 0x7f, 0x80, 0xff]).unwrap(),
            _ => bytes[at] = sample[rng.usize(..sample.len())],
        }
    }
    bytes
}
