//! Values as flat lists, and expressions that give none.

use crate::ir::Operand;

/// One part of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// An integer or address, whose variable is never assigned again. For an array, the address
    /// of bytes that do not change.
    Word(Operand),
    /// An array that nothing else refers to, so that a variable can take it over.
    Owned(Operand),
    /// A `&mut` to one of `Lowerer::borrowed`.
    Borrowed(usize),
    /// One of `Lowerer::closures`.
    Closure(usize),
    /// Part of a variant that the value is not.
    Undefined,
}

pub type Value = Vec<Scalar>;

/// Control does not get here.
pub struct Diverged;

pub type Flow<T> = Result<T, Diverged>;

pub fn word(operand: impl Into<Operand>) -> Scalar {
    Scalar::Word(operand.into())
}
