//! Compound programs for io_uring: a whole I/O routine, with its loops and branches, in one
//! submission.
//!
//! ```
//! use cosy::{Ring, cosy};
//! use std::path::Path;
//!
//! cosy! {
//!     fn starts_with_elf(path: &Path) -> Result<bool> {
//!         let mut magic = [0u8; 4];
//!         File::open(path)?.read_exact(&mut magic)?;
//!         Ok(magic == *b"\x7fELF")
//!     }
//! }
//!
//! # fn main() -> Result<(), cosy::Error> {
//! let ring = Ring::new()?;
//! assert!(ring.run_blocking(starts_with_elf(Path::new("/proc/self/exe")))?);
//! # Ok(())
//! # }
//! ```
//!
//! A [`Compound`] is a [`Program`] with its [`Arguments`]. A [`Ring`] runs it, blocking or async,
//! on the best [`Engine`] that the machine has: inside a patched kernel, on a stock io_uring, or
//! with plain syscalls. The results are the same on all three.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `tokio` | `LocalRing::new`, for a thread of current-thread tokio |
//! | `tokio-uring` | the same, and tokio-uring's files and sockets as arguments |
//! | `tracing` | a span for each run, with what [`Ring::stats`] counts |
//!
//! [`Ring::run`] needs no feature, and works on multi-thread tokio and any other executor.
//! [`RingBuilder::build_local_on`] makes a [`LocalRing`] for compio, smol or any other runtime.

#![deny(missing_docs)]

#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little"
)))]
compile_error!("cosy needs 64-bit little-endian Linux");

mod arguments;
mod call;
mod compound;
mod engine;
mod error;
mod execution;
mod frame;
mod heap;
mod lease;
mod lend;
mod limits;
mod os;
mod permit;
mod pool;
pub mod prelude;
mod program;
mod results;
mod ring;
mod shared;
mod stats;
pub mod sync;
#[cfg(feature = "tokio-uring")]
mod tokio_uring_file;
mod trace;

pub use arguments::Arguments;
pub use compound::Compound;
/// Lets [`cosy!`] blocks use a module or a constant, which stays as it is for plain Rust.
///
/// A block names it with `use`, from any module or crate.
///
/// ```
/// use cosy::{Ring, cosy};
///
/// #[cosy::shared]
/// mod header {
///     pub const MAGIC: [u8; 4] = *b"\x7fELF";
///
///     #[derive(Debug, PartialEq)]
///     pub enum Class {
///         Bits32,
///         Bits64,
///     }
///
///     pub fn class(head: &[u8; 5]) -> Option<Class> {
///         match head[4] {
///             _ if head[..4] != MAGIC => None,
///             1 => Some(Class::Bits32),
///             2 => Some(Class::Bits64),
///             _ => None,
///         }
///     }
/// }
///
/// cosy! {
///     use header::{Class, class};
///
///     fn class_of(path: &Path) -> Result<Option<Class>> {
///         let mut head = [0; 5];
///         File::open(path)?.read_exact(&mut head)?;
///         Ok(class(&head))
///     }
/// }
///
/// fn main() -> Result<(), cosy::Error> {
///     let found = Ring::new()?.run_blocking(class_of("/proc/self/exe".as_ref()))?;
///     assert_eq!(found, Some(header::Class::Bits64));
///     assert_eq!(header::class(b"#!/bi"), None);
///     Ok(())
/// }
/// ```
///
/// The module is written in braces, and not inside a function. It may `use` other shared modules
/// and constants. It may also hold what a block cannot compile, as long as no block uses that.
///
/// A crate that knows this one by another name than `cosy` gives the path, as in
/// `#[compounds::shared(crate = ::compounds)]`.
pub use cosy_dsl::shared;
pub use engine::Engine;
pub use error::{Error, ErrorKind, Location};
pub use execution::Execution;
pub use lease::Lease;
pub use lend::Lent;
#[doc(hidden)]
pub use prelude::support as __private;
#[doc(hidden)]
pub use prelude::support::answers::yes as __cosy_is_prelude;
pub use program::{Program, build};
pub use results::Results;
pub use ring::{LocalRing, LocalRun, Ring, RingBuilder, Run};
pub use shared::Shared;
pub use stats::counts::Counts;
pub use stats::report::{LineStats, ProgramStats, Stats};
#[cfg(feature = "tokio-uring")]
pub use tokio_uring_file::TokioUringFile;
pub use trace::Trace;

/// Runs the examples of the manual.
#[cfg(doctest)]
#[doc = include_str!("runtime.md")]
struct Manual;
