//! The instruction set of cosy. Nothing here does I/O.
//!
//! Use it through `cosy::build` of the package `cosy-uring`. What is not shown there serves cosy's own crates, which
//! name an exact version of this one, and may change in any release.
//!
//! A [`Builder`] turns [`Instruction`]s into a [`Program`], which is an array of [`Sqe`]s. [`verify`] applies the
//! kernel's checks to such an array. With the `interpreter` feature, the `machine` module runs it and hands each step
//! to its caller. Formatting a [`Program`] with `{}` disassembles it.
//!
//! ```
//! use cosy_isa::{AluOp, Builder, Cond, Reg, Span, Step, Type};
//!
//! // Counts the bytes that can be read from the file in slot 0.
//! let (total, count) = (Reg::new(1), Reg::new(2));
//! let mut b = Builder::new("count");
//! let buffer = b.reserve(4096, 8);
//! let again = b.here();
//! b.step(count, Step::read(0, buffer));
//! b.alu(AluOp::Add, Type::U64, total, total, count);
//! b.branch(Cond::Ne, Type::U64, count, 0, again);
//! b.exit(1);
//! let program = b.finish()?;
//! assert!(program.to_string().contains("r1 = add.u64 r1, r2"));
//! # Ok::<(), cosy_isa::BuildError>(())
//! ```

#![deny(unsafe_code)]
#![deny(missing_docs)]

mod arithmetic;
mod bounds;
mod builder;
mod codes;
mod disassemble;
mod encode;
mod heap;
mod instruction;
#[cfg(feature = "interpreter")]
pub mod machine;
#[cfg(feature = "interpreter")]
mod op;
mod operand;
mod pack;
#[doc(hidden)]
pub mod panic;
mod print;
mod program;
mod slices;
mod sqe;
mod step;
mod verify;

#[doc(hidden)]
pub use arithmetic::Computed;
#[doc(hidden)]
pub use bounds::{Bound, BoundsCheck};
pub use builder::{BuildError, Builder};
#[doc(hidden)]
pub use codes::StepCode;
pub use codes::{AluOp, AtomicOp, Cond, Reason, Type};
#[doc(hidden)]
pub use heap::HeapCell;
pub use instruction::Label;
pub use instruction::{Catch, Endian, Instruction, Intrinsic, Overflow};
#[doc(hidden)]
pub use operand::argument_address;
pub use operand::{DATA_ADDRESS, Operand, Path, Reg, Span, shared_address, view_address};
#[doc(hidden)]
pub use pack::FormatError;
#[doc(hidden)]
pub use print::layout_print;
#[doc(hidden)]
pub use program::Location;
pub use program::Program;
#[doc(hidden)]
pub use slices::{Cell, SMALL_SLICE_BYTES, SliceUse, Writes};
pub use sqe::Sqe;
pub use step::Step;
pub use verify::{Refusal, Verified, verify};
