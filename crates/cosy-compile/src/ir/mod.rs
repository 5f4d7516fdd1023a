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
mod operand;
mod step;

pub use builder::{Builder, Caught, Input, Label};
pub use code::Module;
pub use operand::{Operand, Var};
pub use step::{Operation, Step};

#[allow(unused_imports)]
pub(crate) use {code::*, operand::Symbol, step::*};

/// The width and sign of an integer. A `bool` is a `U8` that is 0 or 1, and an address a `U64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
}

/// An arithmetic operation. Those of one input ignore the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alu {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Rol,
    Min,
    Max,
    Clz,
    Ctz,
    Popcount,
    Bswap,
}

/// A comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// Why a failed assertion ends the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trap {
    Overflow,
    DivideByZero,
    BadIndex,
    Panic,
}

/// The byte order of an integer in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endian {
    Little,
    Big,
}

/// A helper function of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub(crate) u32);
