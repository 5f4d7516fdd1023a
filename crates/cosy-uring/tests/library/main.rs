//! Text, formats, iterators and slices of the compiler's library, on every engine and against `std`.

#[path = "../support/mod.rs"]
mod support;
#[macro_use]
#[path = "../language/twins.rs"]
#[allow(dead_code, unused_macros, reason = "this target uses a part")]
mod twins;

/// As `agree!`, for a call that must not panic.
macro_rules! succeed {
    ($($call:tt)*) => { assert!(matches!(agree!($($call)*), $crate::twins::Ending::Value(_))) };
}

mod chars;
mod decimals;
mod formats;
mod iterators;
mod slices;
mod strings;

use fastrand::Rng;

/// What a function has to say, in a form that can leave a run.
#[cosy::shared]
mod text {
    use std::fmt::{self, Debug, Write};

    pub struct Text {
        bytes: [u8; 4096],
        len: usize,
    }

    impl Text {
        pub fn new() -> Text {
            Text {
                bytes: [0; 4096],
                len: 0,
            }
        }

        pub fn note(&mut self, value: impl Debug) {
            writeln!(self, "{value:?}").unwrap();
        }

        pub fn list(&mut self, items: impl Iterator<Item: Debug>) {
            items.for_each(|item| write!(self, "{item:?},").unwrap());
            self.note(());
        }
    }

    impl Write for Text {
        #[inline(never)]
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let room = self.bytes[self.len..]
                .get_mut(..text.len())
                .ok_or(fmt::Error)?;
            room.copy_from_slice(text.as_bytes());
            self.len += text.len();
            Ok(())
        }
    }

    impl Debug for Text {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(str::from_utf8(&self.bytes[..self.len]).unwrap())
        }
    }
}

/// A generator for each random case. `COSY_LIBRARY_CASES` sets how many there are.
fn cases() -> impl Iterator<Item = Rng> {
    let count = std::env::var("COSY_LIBRARY_CASES").map_or(60, |it| it.parse().unwrap());
    (0..support::scaled(count) as u64).map(Rng::with_seed)
}

/// Up to `most` of the pieces, in any order.
fn mixture(rng: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..rng.usize(..=most))
        .map(|_| pieces[rng.usize(..pieces.len())])
        .collect()
}
