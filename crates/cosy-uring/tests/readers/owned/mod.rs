//! The same formats, read into `Vec`s and `String`s that the run returns.

mod archives;
mod binary;
mod text;

#[cosy::shared]
pub mod input {
    #[derive(Debug, PartialEq)]
    pub enum Fault {
        Truncated,
        Invalid(String),
    }

    pub type Parsed<T> = Result<T, Fault>;

    impl From<std::num::ParseIntError> for Fault {
        fn from(error: std::num::ParseIntError) -> Self {
            Fault::Invalid(error.to_string())
        }
    }

    pub struct Input<'a>(pub &'a [u8]);

    impl<'a> Input<'a> {
        pub fn at(bytes: &'a [u8], offset: usize) -> Parsed<Self> {
            bytes.get(offset..).map(Input).ok_or(Fault::Truncated)
        }

        pub fn take(&mut self, len: usize) -> Parsed<&'a [u8]> {
            let (taken, rest) = self.0.split_at_checked(len).ok_or(Fault::Truncated)?;
            self.0 = rest;
            Ok(taken)
        }

        pub fn be(&mut self, len: usize) -> Parsed<usize> {
            Ok(self
                .take(len)?
                .iter()
                .fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
        }

        pub fn le(&mut self, len: usize) -> Parsed<usize> {
            Ok(self
                .take(len)?
                .iter()
                .rfold(0, |sum, &byte| sum << 8 | usize::from(byte)))
        }

        pub fn text(&mut self, len: usize) -> Parsed<String> {
            Ok(String::from_utf8_lossy(self.take(len)?).into_owned())
        }

        pub fn until(&mut self, end: u8) -> Parsed<String> {
            let len = self.0.iter().position(|&byte| byte == end);
            let text = self.text(len.ok_or(Fault::Truncated)?)?;
            self.take(1).map(|_| text)
        }
    }
}

/// Tests a function of `readers` on the sample of the module of its name.
macro_rules! owned_tests {
    ($($format:ident: $item:ty),*) => {$(
        mod $format {
            cosy::cosy! {
                use super::readers;
                use crate::owned::input::Fault;

                fn run(bytes: &[u8]) -> Result<Vec<$item>, Fault> {
                    readers::$format(bytes)
                }
            }

            #[test]
            fn gives_what_plain_rust_does() {
                let sample = crate::$format::SAMPLE;
                assert!(super::readers::$format(sample).unwrap().len() > 1);
                let damaged = (0..crate::support::scaled(100)).map(|seed| crate::damaged(sample, seed as u64));
                let rings = crate::rings();
                for bytes in damaged.chain([sample.to_vec()]) {
                    let expected = std::panic::catch_unwind(|| super::readers::$format(&bytes));
                    for ring in &rings {
                        assert_eq!(ring.run_blocking(run(&bytes)).ok().as_ref(), expected.as_ref().ok());
                    }
                }
            }
        }
    )*};
}
use owned_tests;
