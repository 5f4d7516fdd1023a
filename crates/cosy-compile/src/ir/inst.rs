//! Instructions as the passes see them.

use cosy_isa::{AluOp as Alu, Cond, Endian, Type};

use super::operand::{Operand, Var};
use super::step::StepKind;

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub op: Op,
    /// Assigned after all arguments have been read.
    pub defs: Vec<Var>,
    pub args: Vec<Operand>,
    /// An index into the module's locations.
    pub location: u32,
    /// For a read, an index by which the optimiser knows the [parts](Op::Part) that it stays within.
    pub within: u32,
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
    /// No load or store moves across it, and it stays if its result is not used.
    Atomic(cosy_isa::AtomicOp, Type),
    /// A terminator.
    Parse(Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Undefined,
    Move,
    /// A move of an address. Whatever is derived from the result reads only within as many bytes
    /// from there as the second argument says.
    Part,
    /// Stands, while the optimiser needs that, where the part with this number is taken.
    Look(u32),
    Cast(Type),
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
    /// Binds the view of the array whose address is the argument.
    Bind,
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
    /// Starts a strand in the frame at the first argument. The others are the function's.
    Spawn(FunctionId),
    Strand(StrandOp),

    Jump,
    Branch(Cond, bool),
    /// Either successor does the same. The first is for the kernel, and the second for rustc.
    Fork,
    Return,
    /// The first argument says which of the others are files.
    Exit,
    Fail,
    Trap(Trap),
}

/// Why a failed assertion ends the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trap {
    Overflow,
    BadIndex,
    /// A bad index whose message has the arguments. A pass that changes those must say so here.
    Bounds(cosy_isa::BoundsCheck),
    Panic,
}

/// A helper function of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub(crate) u32);

/// The instructions for strands, apart from [`Op::Spawn`]. A number is that of a `Strand`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StrandOp {
    /// Stops the strand whose frame is the argument.
    Stop,
    /// Stands where its scope opens, until its pool has a size.
    Open(u32),
    /// Gives the number of its frames.
    Frames(u32),
    /// Gives the size of one.
    FrameBytes(u32),
    /// Gives the size of all.
    PoolBytes(u32),
    /// Gives the address from which the arrays of the current function's frame are counted.
    Base,
}

impl Inst {
    pub fn new(op: Op, defs: Vec<Var>, args: Vec<Operand>, location: u32) -> Inst {
        Inst {
            op,
            defs,
            args,
            location,
            within: 0,
        }
    }

    pub fn jump(location: u32) -> Inst {
        Inst::new(Op::Jump, Vec::new(), Vec::new(), location)
    }

    pub fn assign(to: Var, from: Operand, location: u32) -> Inst {
        Inst::new(Op::Move, vec![to], vec![from], location)
    }

    /// Whether all that it does is to compute its result from its arguments.
    pub fn is_pure(&self) -> bool {
        match self.op {
            Op::Undefined | Op::Move | Op::Cast(_) | Op::Compare(..) => true,
            Op::Alu(_, _, Overflow::Trap | Overflow::Jump) => false,
            Op::Alu(Alu::Div | Alu::Rem, ..) => matches!(self.args[1].as_constant(), Some(1..)),
            Op::Alu(..) => true,
            _ => false,
        }
    }

    /// Whether it is more than a few of the processor's instructions, and may write to memory.
    pub fn calls_kernel(&self) -> bool {
        use Op::{Arm, ArmBlock, Bind, Call, Disarm, Intrinsic, Release, Step, Zero};
        matches!(
            self.op,
            Zero | Bind
                | Intrinsic(_)
                | Step(_)
                | Release
                | Call(_)
                | ArmBlock(_)
                | Arm(_)
                | Disarm
                | Op::Spawn(_)
                | Op::Strand(StrandOp::Stop)
        )
    }

    /// Those that it reads or assigns.
    pub fn variables(&self) -> impl Iterator<Item = Var> {
        let read = self.args.iter().map(|arg| arg.var);
        read.chain(self.defs.iter().copied())
    }

    /// Whether it can be left out when its result is not used.
    pub fn is_removable(&self) -> bool {
        use Intrinsic::{Compare, Crc32c, FindByte, Search};
        matches!(
            self.op,
            Op::Load(..) | Op::Intrinsic(Compare | Crc32c | FindByte | Search(..))
        ) || self.is_pure()
    }
}

impl Op {
    /// Whether it ends a block that has no successor.
    pub fn is_final(self) -> bool {
        matches!(self, Op::Return | Op::Exit | Op::Fail | Op::Trap(_))
    }
}

/// What the machine asks of an instruction's arguments.
impl Inst {
    /// The argument that must be a register alone, and costs a move if it is not.
    pub fn bare_position(&self) -> Option<usize> {
        match self.op {
            Op::Alu(Alu::Add | Alu::Sub, ..) if self.is_modular() => None,
            Op::Alu(..) | Op::Compare(..) | Op::Assert(..) | Op::Branch(..) => Some(0),
            Op::Store(..) => Some(2),
            _ => None,
        }
    }

    /// Whether it is arithmetic that gives the same result when it wraps in 64 bits.
    pub fn is_modular(&self) -> bool {
        match self.op {
            Op::Alu(_, ty, Overflow::Wrap) => ty.bits() == 64,
            Op::Alu(_, _, overflow) => matches!(overflow, Overflow::Never),
            _ => false,
        }
    }

    pub fn can_swap(&self) -> bool {
        use Alu::{Add, And, Max, Min, Mul, Or, Xor};
        matches!(
            self.op,
            Op::Alu(Add | Mul | And | Or | Xor | Min | Max, ..)
                | Op::Compare(..)
                | Op::Assert(..)
                | Op::Branch(..)
        )
    }

    /// Exchanges the arguments of an instruction that [can](Self::can_swap) have that done.
    pub fn swap(&mut self) {
        self.args.swap(0, 1);
        if let Op::Compare(cond, _) | Op::Assert(cond, ..) | Op::Branch(cond, _) = &mut self.op {
            *cond = mirrored(*cond);
        }
        if let Some(check) = self.bounds_check() {
            check.is_swapped ^= true;
        }
    }

    /// How the arguments of an assertion give the numbers of its message, if it has any.
    pub fn bounds_check(&mut self) -> Option<&mut cosy_isa::BoundsCheck> {
        match &mut self.op {
            Op::Assert(.., Trap::Bounds(check)) => Some(check),
            _ => None,
        }
    }

    /// The comparison of an instruction that makes one, and whether it is signed.
    pub fn condition(&self) -> Option<(Cond, bool)> {
        match self.op {
            Op::Compare(cond, signed) | Op::Assert(cond, signed, _) | Op::Branch(cond, signed) => {
                Some((cond, signed))
            }
            _ => None,
        }
    }

    pub fn set_condition(&mut self, new: (Cond, bool)) {
        if let Op::Compare(cond, signed) | Op::Assert(cond, signed, _) | Op::Branch(cond, signed) =
            &mut self.op
        {
            (*cond, *signed) = new;
        }
    }
}

/// The comparison that holds of `b` and `a` when `cond` holds of `a` and `b`.
pub(crate) fn mirrored(cond: Cond) -> Cond {
    match cond {
        Cond::Eq | Cond::Ne => cond,
        Cond::Lt => Cond::Gt,
        Cond::Le => Cond::Ge,
        Cond::Gt => Cond::Lt,
        Cond::Ge => Cond::Le,
    }
}

/// The 64-bit type of a sign.
pub(crate) fn word(signed: bool) -> Type {
    if signed { Type::I64 } else { Type::U64 }
}
