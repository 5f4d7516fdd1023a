//! The registers that an instruction reads and assigns.

use cosy_isa::{Instruction, Intrinsic, Operand, Reg, Span};

use crate::emit::Hint;

/// A set of registers, a bit for each. Register 0 is in none.
pub(super) type Set = u32;

pub(super) fn bit(reg: Reg) -> Set {
    1 << reg.number() & !1
}

pub(super) fn numbers(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let number = (set != 0).then_some(set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(number)
    })
}

/// An instruction of the program.
pub(super) struct Placed {
    /// The index of its first SQE.
    pub pc: u32,
    pub instruction: Instruction<u32>,
    pub hint: Hint,
    pub effect: Effect,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Effect {
    pub reads: Set,
    /// What it has assigned when the next instruction follows.
    pub assigns: Set,
    /// The same when it jumps.
    pub assigns_if_taken: Set,
}

pub(super) fn effect(instruction: &Instruction<u32>, hint: Hint) -> Effect {
    let of = |operand: Operand| bit(operand.reg);
    let span = |span: Span| of(span.addr) | of(span.len);
    let mut assigns_if_taken = 0;
    let (reads, dst) = match *instruction {
        Instruction::Alu { dst, a, b, .. } => (bit(a) | of(b), dst),
        Instruction::Branch { a, b, .. } | Instruction::Assert { a, b, .. } => {
            (bit(a) | of(b), Reg::ZERO)
        }
        Instruction::Loop { counter, limit, .. } => {
            assigns_if_taken = bit(counter);
            (bit(counter) | of(limit), counter)
        }
        Instruction::Exit { results, files } => (((2 << results) - 2) | of(files), Reg::ZERO),
        Instruction::Fail { errno, detail } => (of(errno) | of(detail), Reg::ZERO),
        Instruction::Load {
            dst, base, offset, ..
        } => (bit(base) | of(offset), dst),
        Instruction::Store {
            base,
            offset,
            value,
            ..
        } => (bit(base) | of(offset) | bit(value), Reg::ZERO),
        Instruction::Spawn { tag, .. } | Instruction::Stop { tag } => (of(tag), Reg::ZERO),
        Instruction::View { range, .. } => (span(range), Reg::ZERO),
        Instruction::Intrinsic(intrinsic) => match intrinsic {
            Intrinsic::Copy { to, from: other } | Intrinsic::Fill { to, byte: other } => {
                (span(to) | of(other), Reg::ZERO)
            }
            Intrinsic::Compare { dst, left, right }
            | Intrinsic::Find {
                dst,
                haystack: left,
                needle: right,
            } => (span(left) | span(right), dst),
            Intrinsic::FindByte {
                dst,
                haystack: bytes,
                byte: other,
            }
            | Intrinsic::Crc32c {
                dst,
                bytes,
                seed: other,
            }
            | Intrinsic::Format {
                dst,
                to: bytes,
                value: other,
                ..
            } => (span(bytes) | of(other), dst),
            Intrinsic::Search {
                dst,
                keys,
                count,
                stride,
                key,
                ..
            } => (of(keys) | of(count) | of(stride) | of(key), dst),
            Intrinsic::Atomic {
                dst,
                address,
                value,
                expected,
                ..
            } => (of(address) | of(value) | of(expected), dst),
            Intrinsic::Parse { dst, text, .. } => (span(text), dst),
            _ => unreachable!("the compiler makes no other intrinsic"),
        },
        Instruction::Step { dst, catch, .. } => {
            let Hint::Reads(reads) = hint else {
                unreachable!("each step has its hint")
            };
            assigns_if_taken = bit(dst) | catch.map_or(0, |catch| bit(catch.progress));
            (reads & !1, dst)
        }
        _ => (0, Reg::ZERO),
    };
    Effect {
        reads,
        assigns: bit(dst),
        assigns_if_taken,
    }
}
