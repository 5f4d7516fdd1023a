//! The inputs of instructions.

/// A mutable 64-bit variable, valid in the function in which it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub(crate) u32);

impl Var {
    /// Reads as zero and ignores writes, like register 0.
    pub(crate) const ZERO: Var = Var(0);
}

/// An index into [`Module::objects`](super::Module::objects), which stands for that address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbol(pub(crate) u32);

impl Symbol {
    pub(crate) const NONE: Symbol = Symbol(0);
}

/// A variable plus the address of an array or of data plus a constant, modulo 2^64.
///
/// Each part is optional. A [`Var`] and a `u64` convert into one. An operand that names a variable
/// reads it when the instruction runs, so [`Builder::copy`](super::Builder::copy) a value that
/// must survive a later assignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub(crate) var: Var,
    pub(crate) symbol: Symbol,
    pub(crate) offset: u64,
}

impl Operand {
    /// The constant 0.
    pub const ZERO: Operand = Operand::constant(0);
    /// The constant 2^64 - 1: an intrinsic's "none", and the offset that means a file's position.
    pub const NONE: Operand = Operand::constant(u64::MAX);

    /// A constant. A negative one is sign-extended to 64 bits.
    pub const fn constant(value: u64) -> Operand {
        Operand {
            var: Var::ZERO,
            symbol: Symbol::NONE,
            offset: value,
        }
    }

    /// This operand plus a constant, wrapping in 64 bits.
    pub fn plus(self, offset: u64) -> Operand {
        Operand {
            offset: self.offset.wrapping_add(offset),
            ..self
        }
    }

    /// The value, if it is a plain constant.
    pub fn as_constant(self) -> Option<u64> {
        if self.var.0 == 0 && self.symbol.0 == 0 {
            Some(self.offset)
        } else {
            None
        }
    }

    /// The variable, if nothing is added to it. The constant 0 is no variable.
    pub fn as_var(self) -> Option<Var> {
        if self.var.0 != 0 && self.symbol.0 == 0 && self.offset == 0 {
            Some(self.var)
        } else {
            None
        }
    }
}

impl From<Var> for Operand {
    fn from(var: Var) -> Operand {
        Operand {
            var,
            symbol: Symbol::NONE,
            offset: 0,
        }
    }
}

impl From<u64> for Operand {
    fn from(value: u64) -> Operand {
        Operand::constant(value)
    }
}

impl From<Symbol> for Operand {
    fn from(symbol: Symbol) -> Operand {
        Operand {
            symbol,
            ..Operand::ZERO
        }
    }
}
