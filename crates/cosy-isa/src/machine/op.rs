//! The compact form that the interpreter dispatches on.
//!
//! There is one [`Op`] for each SQE, so that targets, fuel and failures need no translation. Common instructions have
//! ops of their own, whose `dst` is never register 0. The rest refer to the decoded instruction.

use crate::verify::Placed;
use crate::{AluOp, Cond, Endian, Instruction, Overflow, Reason, Reg, Type};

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

/// The `u64` is always the immediate, and a `u32` beside it the target.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum Op {
    // 64 bits, wrapping.
    Add(Regs, u64),
    Sub(Regs, u64),
    Mul(Regs, u64),
    And(Regs, u64),
    Or(Regs, u64),
    Xor(Regs, u64),
    Shl(Regs, u64),
    Shr(Regs, u64),
    // `u64`, trapping.
    AddTrap(Regs, u64),
    SubTrap(Regs, u64),
    MulTrap(Regs, u64),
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
    Load64(Regs, u64),
    Store8(Regs, u64),
    Store64(Regs, u64),
    Load(Regs, Type, Endian, u64),
    Store(Regs, Type, Endian, u64),
    /// The instruction at this index of `Verified::code`.
    Other(u32),
}

const _: () = assert!(size_of::<Op>() == 16);

pub(crate) fn lower(code: &[Placed]) -> Vec<Op> {
    let mut ops = Vec::with_capacity(code.last().map_or(0, |placed| placed.last as usize + 1));
    for (index, placed) in (0..).zip(code) {
        ops.resize(
            placed.last as usize + 1,
            specialise(&placed.instruction).unwrap_or(Op::Other(index)),
        );
    }
    ops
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
    let (wide, unsigned) = (ty.bits() == 64, ty == Type::U64);
    // A shift by a constant below the width cannot overflow.
    let safe_shift = !traps || (regs.b == Reg::ZERO && imm < 64);
    let special = match op {
        // `a` is register 0.
        AluOp::Mov if wide => Op::Add,
        AluOp::Add if wide && !traps => Op::Add,
        AluOp::Sub if wide && !traps => Op::Sub,
        AluOp::Mul if wide && !traps => Op::Mul,
        AluOp::And if wide => Op::And,
        AluOp::Or if wide => Op::Or,
        AluOp::Xor if wide => Op::Xor,
        AluOp::Shl if wide && safe_shift => Op::Shl,
        AluOp::Shr if unsigned && safe_shift => Op::Shr,
        AluOp::Add if unsigned => Op::AddTrap,
        AluOp::Sub if unsigned => Op::SubTrap,
        AluOp::Mul if unsigned => Op::MulTrap,
        _ => return Op::Alu(regs, op, ty, traps, imm),
    };
    special(regs, imm)
}
