//! Random programs, and what the Rust verifier and interpreter make of them. The kernel must make the same of them:
//! its C files under the fuzzer in `kernel/fuzz`, and the whole of it in the guest.

mod case;
mod dice;
mod file;
mod generate;
mod reference;
mod schedule;

pub use case::Case;
pub use file::MAX_FILE_BYTES;
pub use generate::generate;
pub use reference::{End, MAX_STEPS, Verdict, reference};
