//! The part of the [`Builder`] that reads and writes memory.

use cosy_isa::{Endian, Type};

use super::{Builder, Input, Label};
use crate::ir::inst::{Intrinsic, Op};
use crate::ir::operand::{Operand, Var};

/// Memory. A range of bytes is an address and a length. Nothing here checks an array's bounds.
impl Builder {
    /// The integer at `address`.
    pub fn load(&mut self, ty: Type, endian: Endian, address: impl Input) -> Var {
        let args = vec![Operand::ZERO, address.into()];
        self.value(Op::Load(ty, endian), ty, args)
    }

    /// Stores an integer at `address`.
    pub fn store(&mut self, ty: Type, endian: Endian, address: impl Input, value: impl Input) {
        let args = vec![Operand::ZERO, address.into(), value.into()];
        self.push(Op::Store(ty, endian), Vec::new(), args);
    }

    /// Clears a whole array, given as [`array`](Self::array) returned it. The optimiser leaves this
    /// out where the zeros cannot be seen.
    pub fn zero(&mut self, array: Operand) {
        self.push(Op::Zero, Vec::new(), vec![array]);
    }

    /// `address`, as that of a slice of `bytes`. No read through the result may go beyond those.
    pub fn part(&mut self, address: impl Input, bytes: impl Input) -> Var {
        self.value(Op::Part, Type::U64, vec![address.into(), bytes.into()])
    }

    /// Copies bytes. The ranges may overlap.
    pub fn copy_bytes(&mut self, to: impl Input, len: impl Input, from: impl Input) {
        let args = vec![to.into(), len.into(), from.into()];
        self.push(Op::Intrinsic(Intrinsic::Copy), Vec::new(), args);
    }

    /// Sets bytes to the low byte of `byte`.
    pub fn fill(&mut self, at: impl Input, len: impl Input, byte: impl Input) {
        let args = vec![at.into(), len.into(), byte.into()];
        self.push(Op::Intrinsic(Intrinsic::Fill), Vec::new(), args);
    }

    /// -1, 0 or 1, as `a` sorts before, with or after `b`.
    pub fn compare_bytes(
        &mut self,
        a: impl Input,
        a_len: impl Input,
        b: impl Input,
        b_len: impl Input,
    ) -> Var {
        let args = vec![a.into(), a_len.into(), b.into(), b_len.into()];
        self.value(Op::Intrinsic(Intrinsic::Compare), Type::I8, args)
    }

    /// The first index of `byte`, or [`Operand::NONE`].
    pub fn find_byte(&mut self, at: impl Input, len: impl Input, byte: impl Input) -> Var {
        let args = vec![at.into(), len.into(), byte.into()];
        self.value(Op::Intrinsic(Intrinsic::FindByte), Type::U64, args)
    }

    /// The first index of the needle, or [`Operand::NONE`].
    pub fn find(
        &mut self,
        at: impl Input,
        len: impl Input,
        needle: impl Input,
        needle_len: impl Input,
    ) -> Var {
        let args = vec![at.into(), len.into(), needle.into(), needle_len.into()];
        self.value(Op::Intrinsic(Intrinsic::Find), Type::U64, args)
    }

    /// How many sorted keys are less than `key`, or if `inclusive` not greater.
    pub fn search(
        &mut self,
        ty: Type,
        endian: Endian,
        inclusive: bool,
        [first, count, stride, key]: [Operand; 4],
    ) -> Var {
        let op = Op::Intrinsic(Intrinsic::Search(ty, endian, inclusive));
        self.value(op, Type::U32, vec![first, count, stride, key])
    }

    /// The CRC32C of bytes, continuing from `seed`.
    pub fn crc32c(&mut self, at: impl Input, len: impl Input, seed: impl Input) -> Var {
        let args = vec![at.into(), len.into(), seed.into()];
        self.value(Op::Intrinsic(Intrinsic::Crc32c), Type::U32, args)
    }

    /// Writes `value` in decimal, and gives the length, or [`Operand::NONE`] if it does not fit.
    pub fn format(&mut self, ty: Type, at: impl Input, len: impl Input, value: impl Input) -> Var {
        let args = vec![at.into(), len.into(), value.into()];
        self.value(Op::Intrinsic(Intrinsic::Format(ty)), Type::U64, args)
    }

    /// The integer at the first operand, which `op` changes with the second, and for an exchange the third.
    pub fn atomic(&mut self, op: cosy_isa::AtomicOp, ty: Type, operands: &[Operand]) -> Var {
        let mut args = operands.to_vec();
        args.resize(3, Operand::ZERO);
        self.value(Op::Intrinsic(Intrinsic::Atomic(op, ty)), ty, args)
    }

    /// Reads a decimal number, or goes to `invalid`.
    pub fn parse(&mut self, ty: Type, at: impl Input, len: impl Input, invalid: Label) -> Var {
        let op = Op::Intrinsic(Intrinsic::Parse(ty));
        self.fork_value(op, ty, vec![at.into(), len.into()], invalid)
    }
}
