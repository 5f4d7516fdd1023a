//! From instructions to SQEs. An instruction's target is left zero, and always belongs in its last SQE.

mod step;
#[cfg(test)]
mod tests;

use crate::codes::{IntrinsicCode, Opcode, Type};
use crate::instruction::{Endian, Instruction, Intrinsic, Overflow};
use crate::operand::{Operand, Reg, Span};
use crate::sqe::insn::*;
use crate::sqe::{Sqe, data};
use cosy_sys as sys;

/// Appends the SQEs of `instruction`, or says which immediate does not fit its field.
pub(crate) fn instruction<T: Copy>(
    instruction: &Instruction<T>,
    is_stoppable: bool,
    out: &mut Vec<Sqe>,
) -> Result<(), String> {
    let new = |opcode: Opcode| Sqe::new(opcode as u8);
    let typed = |opcode, ty: Type, a, b| {
        *new(opcode)
            .set(TYPE, ty as u8)
            .set_reg(A.reg, a)
            .set_operand(B, b)
    };
    let sqe = match *instruction {
        Instruction::Alu {
            op,
            ty,
            overflow,
            dst,
            a,
            b,
        } => {
            let mode = match overflow {
                Overflow::Wrap => sys::COSY_OVERFLOW_WRAP,
                Overflow::Trap => sys::COSY_OVERFLOW_TRAP,
                Overflow::Jump(_) => sys::COSY_OVERFLOW_JUMP,
            };
            *typed(Opcode::Alu, ty, a, b)
                .set(OP, op as u8)
                .set(MODE, mode)
                .set_reg(DST, dst)
        }
        Instruction::Jump { .. } => new(Opcode::Branch),
        Instruction::Branch { cond, ty, a, b, .. } => {
            *typed(Opcode::Branch, ty, a, b).set(OP, cond as u8)
        }
        Instruction::Loop {
            ty, counter, limit, ..
        } => *typed(Opcode::Loop, ty, Reg::ZERO, limit).set_reg(DST, counter),
        Instruction::Assert {
            cond,
            ty,
            a,
            b,
            reason,
        } => *typed(Opcode::Assert, ty, a, b)
            .set(OP, cond as u8)
            .set(MODE, reason as u8),
        Instruction::Call { .. } => new(Opcode::Call),
        Instruction::Return => new(Opcode::Return),
        Instruction::Exit { results, files } => {
            *new(Opcode::Exit).set(OP, results).set_operand(B, files)
        }
        Instruction::Fail { errno, detail } => *new(Opcode::Fail)
            .set_operand(A, errno)
            .set_operand(B, detail),
        Instruction::Arm { .. } => *new(Opcode::Undo).set(OP, sys::COSY_UNDO_ARM),
        Instruction::Disarm => *new(Opcode::Undo).set(OP, sys::COSY_UNDO_DISARM),
        Instruction::Spawn { tag, .. } => *new(Opcode::Strand)
            .set(OP, sys::COSY_STRAND_SPAWN)
            .set_operand(A, tag),
        Instruction::Stop { tag } => *new(Opcode::Strand)
            .set(OP, sys::COSY_STRAND_STOP)
            .set_operand(A, tag),
        Instruction::Load {
            ty,
            endian,
            dst,
            base,
            offset,
        } => *typed(Opcode::Load, ty, base, offset)
            .set(MODE, endian_mode(endian))
            .set_reg(DST, dst),
        Instruction::Store {
            ty,
            endian,
            base,
            offset,
            value,
        } => *typed(Opcode::Store, ty, base, offset)
            .set(MODE, endian_mode(endian))
            .set_reg(C.reg, value),
        Instruction::Intrinsic(work) => intrinsic(work),
        Instruction::View { view, range } => *new(Opcode::View)
            .set(OP, view)
            .set_operand(A, range.addr)
            .set_operand(B, range.len),
        Instruction::Step {
            ref step,
            timeout,
            dst,
            catch,
        } => {
            let (forward, sqe) = step::encode(step, is_stoppable)?;
            out.extend(timeout.map(|timeout| *new(Opcode::Timeout).set_operand(A, timeout)));
            out.extend(forward);
            if dst == Reg::ZERO && catch.is_none() {
                sqe
            } else {
                out.push(sqe);
                let (mode, progress) = catch.map_or((0, Reg::ZERO), |catch| {
                    (sys::COSY_MODE_CATCH, catch.progress)
                });
                *new(Opcode::Capture)
                    .set_reg(DST, dst)
                    .set(MODE, mode)
                    .set_reg(A.reg, progress)
            }
        }
    };
    out.push(sqe);
    Ok(())
}

fn endian_mode(endian: Endian) -> u32 {
    match endian {
        Endian::Little => 0,
        Endian::Big => sys::COSY_MODE_BIG_ENDIAN,
    }
}

fn intrinsic<T>(intrinsic: Intrinsic<T>) -> Sqe {
    use IntrinsicCode as Code;
    let new = |code: Code, dst, range: Span, c| {
        *Sqe::new(Opcode::Intrinsic as u8)
            .set(OP, code as u8)
            .set_reg(DST, dst)
            .set_operand(A, range.addr)
            .set_operand(B, range.len)
            .set_operand(C, c)
    };
    match intrinsic {
        Intrinsic::Copy { to, from } => new(Code::Copy, Reg::ZERO, to, from),
        Intrinsic::Fill { to, byte } => new(Code::Fill, Reg::ZERO, to, byte),
        Intrinsic::Compare { dst, left, right } => {
            *new(Code::Compare, dst, left, right.addr).set_operand(D, right.len)
        }
        Intrinsic::FindByte {
            dst,
            haystack,
            byte,
        } => new(Code::FindByte, dst, haystack, byte),
        Intrinsic::Find {
            dst,
            haystack,
            needle,
        } => *new(Code::Find, dst, haystack, needle.addr).set_operand(D, needle.len),
        Intrinsic::Search {
            dst,
            ty,
            endian,
            inclusive,
            keys,
            count,
            stride,
            key,
        } => {
            let inclusive = if inclusive {
                sys::COSY_MODE_INCLUSIVE
            } else {
                0
            };
            *new(Code::Search, dst, Span::new(keys, count), stride)
                .set_operand(D, key)
                .set(TYPE, ty as u8)
                .set(MODE, endian_mode(endian) | inclusive)
        }
        Intrinsic::Crc32c { dst, bytes, seed } => new(Code::Crc32c, dst, bytes, seed),
        Intrinsic::Format { dst, ty, to, value } => {
            *new(Code::Format, dst, to, value).set(TYPE, ty as u8)
        }
        Intrinsic::Atomic {
            dst,
            op,
            ty,
            address,
            value,
            expected,
        } => *new(Code::Atomic, dst, Span::new(address, value), expected)
            .set(TYPE, ty as u8)
            .set(MODE, op as u8),
        Intrinsic::Parse { dst, ty, text, .. } => {
            *new(Code::Parse, dst, text, Operand::ZERO).set(TYPE, ty as u8)
        }
    }
}

/// The SQEs whose data region is `bytes`.
pub(crate) fn data(bytes: &[u8]) -> impl Iterator<Item = Sqe> {
    bytes.chunks(data::BYTES.size).map(|chunk| {
        let mut sqe = Sqe::new(Opcode::Data as u8);
        sqe.0[data::BYTES.offset..][..chunk.len()].copy_from_slice(chunk);
        *sqe.set(data::LEN, chunk.len() as u8)
    })
}
