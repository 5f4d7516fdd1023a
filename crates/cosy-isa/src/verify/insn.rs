//! Checks and decodes the instructions that are not steps.

use super::reader::{Fault, Reader};
use crate::codes::{AluOp, AtomicOp, Cond, IntrinsicCode, Opcode, Reason, Type};
use crate::instruction::{Endian, Instruction, Intrinsic, Overflow};
use crate::operand::{Operand, Reg, Span};
use crate::sqe::{OperandFields, insn::*};
use cosy_sys as sys;

pub(super) fn decode(opcode: Opcode, r: &mut Reader) -> Result<Instruction<u32>, Fault> {
    Ok(match opcode {
        Opcode::Alu => alu(r)?,
        Opcode::Branch => match (cond(r)?, ty(r)?, r.reg(A.reg), r.operand(B), target(r)) {
            (Cond::Eq, Type::U8, Reg::ZERO, Operand::ZERO, target) => Instruction::Jump { target },
            (cond, ty, a, b, target) => Instruction::Branch {
                cond,
                ty,
                a,
                b,
                target,
            },
        },
        Opcode::Loop => {
            r.checked(DST, |dst| (dst != 0).then_some(()))?;
            Instruction::Loop {
                ty: ty(r)?,
                counter: r.reg(DST),
                limit: r.operand(B),
                target: target(r),
            }
        }
        Opcode::Assert => {
            use Reason::{BadIndex, DivideByZero, Overflow, Panic};
            let trap = |code| {
                Reason::from_code(code)
                    .filter(|r| matches!(r, Overflow | DivideByZero | BadIndex | Panic))
            };
            Instruction::Assert {
                cond: cond(r)?,
                ty: ty(r)?,
                a: r.reg(A.reg),
                b: r.operand(B),
                reason: r.checked(MODE, trap)?,
            }
        }
        Opcode::Call => Instruction::Call { target: target(r) },
        Opcode::Return => Instruction::Return,
        Opcode::Exit => Instruction::Exit {
            results: op_below(r, sys::COSY_MAX_VALUES + 1)?,
            files: r.operand(B),
        },
        Opcode::Fail => Instruction::Fail {
            errno: r.operand(A),
            detail: r.operand(B),
        },
        Opcode::Undo => match op_below(r, sys::COSY_UNDO_DISARM + 1)?.into() {
            sys::COSY_UNDO_ARM => Instruction::Arm { target: target(r) },
            _ => Instruction::Disarm,
        },
        Opcode::Strand => match op_below(r, sys::COSY_STRAND_STOP + 1)?.into() {
            sys::COSY_STRAND_SPAWN => Instruction::Spawn {
                tag: r.operand(A),
                target: target(r),
            },
            _ => Instruction::Stop { tag: r.operand(A) },
        },
        Opcode::Load => Instruction::Load {
            ty: ty(r)?,
            endian: endian(r.flags(MODE, sys::COSY_MODE_BIG_ENDIAN)?),
            dst: r.reg(DST),
            base: r.reg(A.reg),
            offset: r.operand(B),
        },
        Opcode::Store => Instruction::Store {
            ty: ty(r)?,
            endian: endian(r.flags(MODE, sys::COSY_MODE_BIG_ENDIAN)?),
            base: r.reg(A.reg),
            offset: r.operand(B),
            value: r.reg(C.reg),
        },
        Opcode::Intrinsic => Instruction::Intrinsic(intrinsic(r)?),
        Opcode::View => Instruction::View {
            view: op_below(r, sys::COSY_MAX_VIEWS)?,
            range: span(r, A, B),
        },
        Opcode::Timeout | Opcode::Forward | Opcode::Capture | Opcode::Data => {
            unreachable!("{opcode} is no instruction by itself")
        }
    })
}

fn alu(r: &mut Reader) -> Result<Instruction<u32>, Fault> {
    let op = r.checked(OP, AluOp::from_code)?;
    let last_mode = if op.can_overflow() {
        sys::COSY_OVERFLOW_JUMP
    } else {
        sys::COSY_OVERFLOW_WRAP
    };
    let overflow = match r.checked(MODE, |mode| (mode <= last_mode).then_some(mode))? {
        sys::COSY_OVERFLOW_WRAP => Overflow::Wrap,
        sys::COSY_OVERFLOW_TRAP => Overflow::Trap,
        _ => Overflow::Jump(target(r)),
    };
    Ok(Instruction::Alu {
        op,
        ty: ty(r)?,
        overflow,
        dst: r.reg(DST),
        a: if op == AluOp::Mov {
            Reg::ZERO
        } else {
            r.reg(A.reg)
        },
        b: if op.is_unary() {
            Operand::ZERO
        } else {
            r.operand(B)
        },
    })
}

fn intrinsic(r: &mut Reader) -> Result<Intrinsic<u32>, Fault> {
    use IntrinsicCode as Code;
    let code = r.checked(OP, Code::from_code)?;
    if code == Code::Atomic {
        return atomic(r);
    }
    let range = span(r, A, B);
    Ok(match code {
        Code::Atomic => unreachable!("it has no range"),
        Code::Copy => Intrinsic::Copy {
            to: range,
            from: r.operand(C),
        },
        Code::Fill => Intrinsic::Fill {
            to: range,
            byte: r.operand(C),
        },
        Code::Compare => Intrinsic::Compare {
            dst: r.reg(DST),
            left: range,
            right: span(r, C, D),
        },
        Code::FindByte => Intrinsic::FindByte {
            dst: r.reg(DST),
            haystack: range,
            byte: r.operand(C),
        },
        Code::Find => Intrinsic::Find {
            dst: r.reg(DST),
            haystack: range,
            needle: span(r, C, D),
        },
        Code::Search => {
            let mode = r.flags(MODE, sys::COSY_MODE_BIG_ENDIAN | sys::COSY_MODE_INCLUSIVE)?;
            Intrinsic::Search {
                dst: r.reg(DST),
                ty: ty(r)?,
                endian: endian(mode),
                inclusive: mode & sys::COSY_MODE_INCLUSIVE != 0,
                keys: range.addr,
                count: range.len,
                stride: r.operand(C),
                key: r.operand(D),
            }
        }
        Code::Crc32c => Intrinsic::Crc32c {
            dst: r.reg(DST),
            bytes: range,
            seed: r.operand(C),
        },
        Code::Format => Intrinsic::Format {
            dst: r.reg(DST),
            ty: ty(r)?,
            to: range,
            value: r.operand(C),
        },
        Code::Parse => Intrinsic::Parse {
            dst: r.reg(DST),
            ty: ty(r)?,
            text: range,
            invalid: target(r),
        },
    })
}

fn atomic(r: &mut Reader) -> Result<Intrinsic<u32>, Fault> {
    let op = r.checked(MODE, AtomicOp::from_code)?;
    let mut operand_if = |is_used, fields| {
        if is_used {
            r.operand(fields)
        } else {
            Operand::ZERO
        }
    };
    Ok(Intrinsic::Atomic {
        op,
        value: operand_if(op != AtomicOp::Load, B),
        expected: operand_if(op == AtomicOp::Exchange, C),
        address: r.operand(A),
        dst: r.reg(DST),
        ty: ty(r)?,
    })
}

fn ty(r: &mut Reader) -> Result<Type, Fault> {
    r.checked(TYPE, Type::from_code)
}

fn cond(r: &mut Reader) -> Result<Cond, Fault> {
    r.checked(OP, Cond::from_code)
}

fn op_below(r: &mut Reader, limit: u32) -> Result<u8, Fault> {
    r.checked(OP, |op| (op < limit).then_some(op as u8))
}

fn target(r: &mut Reader) -> u32 {
    r.get(TARGET) as u32
}

fn span(r: &mut Reader, addr: OperandFields, len: OperandFields) -> Span {
    Span {
        addr: r.operand(addr),
        len: r.operand(len),
    }
}

fn endian(mode: u32) -> Endian {
    if mode & sys::COSY_MODE_BIG_ENDIAN != 0 {
        Endian::Big
    } else {
        Endian::Little
    }
}
