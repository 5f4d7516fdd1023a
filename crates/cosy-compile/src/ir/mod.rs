//! The intermediate representation, into which the front end lowers a compound.
//!
//! A [`Module`] is an entry function and its helpers. A function is a graph of basic blocks over
//! any number of mutable 64-bit [`Var`]s. Instructions mean what they mean in the kernel ABI, but
//! every input is an [`Operand`], and registers, addresses and views are left to the back end.
//!
//! The optimiser relies on four rules:
//!
//! - A variable is assigned on every path before it is read. [`Builder::undefined`] does that for
//!   free, for the payload of a `None` and its like.
//! - A variable only holds values of its [`Type`], extended to 64 bits as the ABI's `fit` does.
//!   `U64` and `I64` admit everything. Lengths of slices fit `U32`, and saying so removes checks.
//! - An address that was derived from an array is used only within that array.
//! - No function calls itself, directly or not.

mod builder;
mod code;
pub(crate) mod dominators;
mod evaluate;
pub(crate) mod graph;
mod inst;
pub(crate) mod liveness;
pub(crate) mod loops;
mod operand;
mod panics;
pub(crate) mod range;
mod step;
mod strand;
mod undo;

pub use builder::{Builder, Label};
pub use code::Mark;
pub use code::Module;
pub use cosy_isa::StepCode;
pub use cosy_isa::{AluOp as Alu, Cond, Endian, Type};
pub use operand::{Operand, Var};
pub use step::StepBuilder;

pub(crate) use code::{Block, Function, Object, Slice, Writes};
pub(crate) use evaluate::integer_of;
pub(crate) use inst::StrandOp;
pub use inst::{FunctionId, Trap};
pub(crate) use inst::{Inst, Intrinsic, Op, Overflow, mirrored, word};
pub(crate) use operand::Symbol;
pub(crate) use panics::panicking;
pub(crate) use step::Slices;
pub(crate) use step::{StepKind, field};
