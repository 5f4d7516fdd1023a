//! The compact form that the interpreter dispatches on.
//!
//! There is one [`Op`] for each SQE, so that targets, fuel and failures need no translation. Common instructions have
//! ops of their own, whose `dst` is never register 0. The rest refer to the decoded instruction.

use crate::codes::{AluOp, Cond, Reason, Type};
use crate::instruction::{Endian, Instruction, Overflow, Placed};
use crate::operand::Reg;

/// `dst = a op (b + imm)`, or an access of `dst` at that sum.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Regs {
    pub dst: Reg,
    pub a: Reg,
    pub b: Reg,
}

/// `a op (b + imm)`
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub a: Reg,
    pub b: Reg,
}

/// A type's width, as the number of a register's bits that it leaves unused.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Width(u8);

impl Width {
    #[inline(always)]
    pub fn cut(self, value: u64) -> u64 {
        value & u64::MAX.wrapping_shr(self.0.into())
    }

    #[inline(always)]
    pub fn unsigned(self, value: Option<u64>) -> Result<u64, Reason> {
        value
            .filter(|&value| self.cut(value) == value)
            .ok_or(Reason::Overflow)
    }

    #[inline(always)]
    pub fn signed(self, value: Option<i64>) -> Result<u64, Reason> {
        let fits = |&value: &i64| {
            value
                .wrapping_shl(self.0.into())
                .wrapping_shr(self.0.into())
                == value
        };
        value
            .filter(fits)
            .map(|value| value as u64)
            .ok_or(Reason::Overflow)
    }
}

/// The `u64` is always the immediate, and a `u32` beside it the target.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum Op {
    Constant(Reg, u64),
    // 64 bits wide. The addition is also a move.
    Add64(Regs, u64),
    Sub64(Regs, u64),
    Mul64(Regs, u64),
    AddTrap64(Regs, u64),
    // Wrapping: unsigned, or 64 bits wide. A shift is by a constant below the width.
    Add(Regs, Width, u64),
    Sub(Regs, Width, u64),
    Mul(Regs, Width, u64),
    And(Regs, Width, u64),
    Or(Regs, Width, u64),
    Xor(Regs, Width, u64),
    Shl(Regs, Width, u64),
    // Unsigned.
    Shr(Regs, Width, u64),
    Min(Regs, Width, u64),
    AddTrap(Regs, Width, u64),
    SubTrap(Regs, Width, u64),
    MulTrap(Regs, Width, u64),
    AddTrapSigned(Regs, Width, u64),
    /// Any arithmetic that does not jump. The flag says whether it traps.
    Alu(Regs, AluOp, Type, bool, u64),
    Jump(u32),
    IfEq(Pair, u32, u64),
    IfNe(Pair, u32, u64),
    // Unsigned.
    IfLt(Pair, u32, u64),
    IfLe(Pair, u32, u64),
    IfGt(Pair, u32, u64),
    IfGe(Pair, u32, u64),
    IfSigned(Pair, Cond, u32, u64),
    Loop(Pair, Type, u32, u64),
    // Unsigned.
    AssertLt(Pair, Reason, u64),
    AssertLe(Pair, Reason, u64),
    Assert(Pair, Cond, Type, Reason, u64),
    // Unsigned and little-endian.
    Load8(Regs, u64),
    Load16(Regs, u64),
    Load32(Regs, u64),
    Load64(Regs, u64),
    Store8(Regs, u64),
    Store64(Regs, u64),
    Load(Regs, Type, Endian, u64),
    Store(Regs, Type, Endian, u64),
    // The rest are the instruction at this index of `Verified::code`.
    Intrinsic(u32),
    Other(u32),
}

const _: () = assert!(size_of::<Op>() == 16);

pub(crate) fn lower(code: &[Placed]) -> Vec<Op> {
    let mut ops = Vec::with_capacity(code.last().map_or(0, |placed| placed.last as usize + 1));
    for (index, placed) in (0..).zip(code) {
        ops.resize(
            placed.last as usize + 1,
            specialise(&placed.instruction).unwrap_or(refer(&placed.instruction)(index)),
        );
    }
    ops
}

fn refer(instruction: &Instruction<u32>) -> fn(u32) -> Op {
    match instruction {
        Instruction::Intrinsic(_) => Op::Intrinsic,
        _ => Op::Other,
    }
}

fn specialise(instruction: &Instruction<u32>) -> Option<Op> {
    Some(match *instruction {
        Instruction::Alu { dst: Reg::ZERO, .. }
        | Instruction::Alu {
            overflow: Overflow::Jump(_),
            ..
        }
        | Instruction::Load { dst: Reg::ZERO, .. } => return None,
        Instruction::Alu {
            op,
            ty,
            overflow,
            dst,
            a,
            b,
        } => alu(
            op,
            ty,
            overflow == Overflow::Trap,
            Regs { dst, a, b: b.reg },
            b.imm,
        ),
        Instruction::Jump { target } => Op::Jump(target),
        Instruction::Branch {
            cond,
            ty,
            a,
            b,
            target,
        } => {
            let pair = Pair { a, b: b.reg };
            let op = match cond {
                Cond::Eq => Op::IfEq,
                Cond::Ne => Op::IfNe,
                _ if ty.is_signed() => return Some(Op::IfSigned(pair, cond, target, b.imm)),
                Cond::Lt => Op::IfLt,
                Cond::Le => Op::IfLe,
                Cond::Gt => Op::IfGt,
                Cond::Ge => Op::IfGe,
            };
            op(pair, target, b.imm)
        }
        Instruction::Loop {
            ty,
            counter,
            limit,
            target,
        } => Op::Loop(
            Pair {
                a: counter,
                b: limit.reg,
            },
            ty,
            target,
            limit.imm,
        ),
        Instruction::Assert {
            cond,
            ty,
            a,
            b,
            reason,
        } => {
            let pair = Pair { a, b: b.reg };
            match (cond, ty.is_signed()) {
                (Cond::Lt, false) => Op::AssertLt(pair, reason, b.imm),
                (Cond::Le, false) => Op::AssertLe(pair, reason, b.imm),
                _ => Op::Assert(pair, cond, ty, reason, b.imm),
            }
        }
        Instruction::Load {
            ty,
            endian,
            dst,
            base,
            offset,
        } => {
            let regs = Regs {
                dst,
                a: base,
                b: offset.reg,
            };
            match (ty, endian) {
                (Type::U8, _) => Op::Load8(regs, offset.imm),
                (Type::U16, Endian::Little) => Op::Load16(regs, offset.imm),
                (Type::U32, Endian::Little) => Op::Load32(regs, offset.imm),
                (Type::U64 | Type::I64, Endian::Little) => Op::Load64(regs, offset.imm),
                _ => Op::Load(regs, ty, endian, offset.imm),
            }
        }
        Instruction::Store {
            ty,
            endian,
            base,
            offset,
            value,
        } => {
            let regs = Regs {
                dst: value,
                a: base,
                b: offset.reg,
            };
            match (ty.bytes(), endian) {
                (1, _) => Op::Store8(regs, offset.imm),
                (8, Endian::Little) => Op::Store64(regs, offset.imm),
                _ => Op::Store(regs, ty, endian, offset.imm),
            }
        }
        _ => return None,
    })
}

fn alu(op: AluOp, ty: Type, traps: bool, regs: Regs, imm: u64) -> Op {
    let (constant, unsigned) = (regs.b == Reg::ZERO, !ty.is_signed());
    let cuts = unsigned || ty == Type::I64;
    let safe_shift = constant && imm < ty.bits().into();
    let special = match op {
        AluOp::Mov if constant && ty.fit(imm) == imm => return Op::Constant(regs.dst, imm),
        // A move's `a` is register 0.
        AluOp::Mov | AluOp::Add if ty.bits() == 64 && !traps => return Op::Add64(regs, imm),
        AluOp::Sub if ty.bits() == 64 && !traps => return Op::Sub64(regs, imm),
        AluOp::Mul if ty.bits() == 64 && !traps => return Op::Mul64(regs, imm),
        AluOp::Add if ty == Type::U64 => return Op::AddTrap64(regs, imm),
        AluOp::Mov | AluOp::Add if cuts && !traps => Op::Add,
        AluOp::Sub if cuts && !traps => Op::Sub,
        AluOp::Mul if cuts && !traps => Op::Mul,
        AluOp::And if cuts => Op::And,
        AluOp::Or if cuts => Op::Or,
        AluOp::Xor if cuts => Op::Xor,
        AluOp::Shl if cuts && safe_shift => Op::Shl,
        AluOp::Shr if unsigned && safe_shift => Op::Shr,
        AluOp::Min if unsigned => Op::Min,
        AluOp::Mov | AluOp::Add if unsigned => Op::AddTrap,
        AluOp::Sub if unsigned => Op::SubTrap,
        AluOp::Mul if unsigned => Op::MulTrap,
        AluOp::Add if traps => Op::AddTrapSigned,
        _ => return Op::Alu(regs, op, ty, traps, imm),
    };
    special(regs, Width((u64::BITS - ty.bits()) as u8), imm)
}
