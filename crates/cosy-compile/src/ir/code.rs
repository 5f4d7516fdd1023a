//! Modules, functions, blocks and instructions as the passes see them.
#![allow(dead_code)]

use super::{Alu, Cond, Endian, FunctionId, Operand, StepKind, Trap, Type, Var};

/// A whole compound.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) name: String,
    /// The entry comes first.
    pub(crate) functions: Vec<Function>,
    /// Indexed by symbol. The first is a placeholder.
    pub(crate) objects: Vec<Object>,
    pub(crate) locations: Vec<Location>,
}

/// Something that has an address.
#[derive(Clone, Debug)]
pub(crate) enum Object {
    Array {
        bytes: u64,
        align: u64,
    },
    Data(Vec<u8>),
    /// Not an address, but the `detail` that blames a location.
    Blame(u32),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Location {
    pub line: u32,
    pub column: u32,
    pub operation: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Function {
    pub parameters: Vec<Var>,
    pub results: Vec<Type>,
    /// Indexed by variable.
    pub types: Vec<Type>,
    /// The entry comes first, and nothing jumps to it.
    pub blocks: Vec<Block>,
}

impl Function {
    pub fn variable(&mut self, ty: Type) -> Var {
        self.types.push(ty);
        Var(self.types.len() as u32 - 1)
    }
}

/// Instructions of which only the last, the terminator, has successors.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub insts: Vec<Inst>,
    /// The ordinary successor, or that of a true branch, comes first.
    pub next: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub op: Op,
    /// Assigned after all arguments have been read.
    pub defs: Vec<Var>,
    pub args: Vec<Operand>,
    /// An index into [`Module::locations`].
    pub location: u32,
}

/// What an operation does when its result does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overflow {
    Wrap,
    Trap,
    /// Goes to the block's second successor.
    Jump,
    /// It is known to fit.
    Never,
}

/// An intrinsic. Its arguments are the ABI's A to D.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intrinsic {
    Copy,
    Fill,
    Compare,
    FindByte,
    Find,
    Search(Type, Endian, bool),
    Crc32c,
    Format(Type),
    /// A terminator.
    Parse(Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Undefined,
    Move,
    Cast(Type, Overflow),
    Alu(Alu, Type, Overflow),
    /// The flag is set for a signed comparison.
    Compare(Cond, bool),
    Assert(Cond, bool, Trap),
    /// From the sum of two arguments.
    Load(Type, Endian),
    /// The third argument, to the sum of the first two.
    Store(Type, Endian),
    /// Clears the whole array whose address is the argument.
    Zero,
    Intrinsic(Intrinsic),
    /// Defines the result. As a terminator it catches errors, and also defines errno and detail.
    Step(StepKind),
    /// Closes a slot and ignores errors.
    Release,
    Call(FunctionId),
    /// Arms the undo block that starts at a block of this function.
    ArmBlock(usize),
    /// Arms an undo block that has become a function.
    Arm(FunctionId),
    Disarm,

    Jump,
    Branch(Cond, bool),
    Return,
    /// The first argument says which of the others are files.
    Exit,
    Fail,
    Trap(Trap),
}
