//! The interpreter's inner loop, which runs the ops that need only registers and memory.

use super::cursor::{Cursor, Stop};
use super::{intrinsic, memory::Memory, registers::Registers};
use crate::codes::{Cond, Reason, Type};
use crate::instruction::Instruction;
use crate::op::{Op, Pair, Regs};
use crate::verify::Verified;

/// A jump back pays for the SQEs in between, and a jump forward is refunded those that it skips. So a loop pays for
/// what it runs, and straight code needs no accounting.
#[inline(always)]
pub(super) fn jump_fuel(from: u32, target: u32) -> i64 {
    i64::from(from) + 1 - i64::from(target)
}

/// Kept apart from its caller, so that the loop has the processor's registers to itself.
#[inline(never)]
pub(super) fn run(
    program: &Verified,
    cursor: &mut Cursor,
    regs: &mut Registers,
    memory: &mut Memory,
) -> Stop {
    let (ops, code) = (&*program.ops, &*program.code);
    let (mut pc, mut fuel) = (cursor.pc as usize, cursor.fuel);
    let stop = loop {
        let Some(op) = ops.get(pc) else {
            break Stop::PastTheEnd;
        };
        macro_rules! trap {
            ($result:expr) => {
                match $result {
                    Ok(value) => value,
                    Err(reason) => {
                        std::hint::cold_path();
                        break Stop::Trap(Reason::from(reason));
                    }
                }
            };
        }
        macro_rules! jump {
            ($taken:expr, $target:expr) => {
                if $taken {
                    let cost = jump_fuel(pc as u32, $target);
                    fuel -= cost;
                    if fuel < 0 {
                        std::hint::cold_path();
                        break Stop::Spent($target);
                    }
                    pc = $target as usize;
                    continue;
                }
            };
        }
        let a = |r: &Regs| regs[r.a];
        let b = |r: &Regs, imm: u64| regs[r.b].wrapping_add(imm);
        let sum = |r: &Regs, imm: u64| a(r).wrapping_add(b(r, imm));
        let holds = |cond: Cond, ty, p: &Pair, imm: u64| {
            cond.holds(ty, regs[p.a], regs[p.b].wrapping_add(imm))
        };
        let check = |holds: bool, reason| if holds { Ok(()) } else { Err(reason) };
        // Registers are read in place. A copy of several would lose the range of their numbers.
        match *op {
            Op::Constant(dst, imm) => regs[dst] = imm,
            Op::Add64(ref r, imm) => regs[r.dst] = sum(r, imm),
            Op::Sub64(ref r, imm) => regs[r.dst] = a(r).wrapping_sub(b(r, imm)),
            Op::Mul64(ref r, imm) => regs[r.dst] = a(r).wrapping_mul(b(r, imm)),
            Op::AddTrap64(ref r, imm) => {
                regs[r.dst] = trap!(a(r).checked_add(b(r, imm)).ok_or(Reason::Overflow))
            }
            Op::Add(ref r, w, imm) => regs[r.dst] = w.cut(sum(r, imm)),
            Op::Sub(ref r, w, imm) => regs[r.dst] = w.cut(a(r).wrapping_sub(b(r, imm))),
            Op::Mul(ref r, w, imm) => regs[r.dst] = w.cut(a(r).wrapping_mul(b(r, imm))),
            Op::And(ref r, w, imm) => regs[r.dst] = w.cut(a(r) & b(r, imm)),
            Op::Or(ref r, w, imm) => regs[r.dst] = w.cut(a(r) | b(r, imm)),
            Op::Xor(ref r, w, imm) => regs[r.dst] = w.cut(a(r) ^ b(r, imm)),
            Op::Shl(ref r, w, imm) => regs[r.dst] = w.cut(a(r).wrapping_shl(imm as u32)),
            Op::Shr(ref r, w, imm) => regs[r.dst] = w.cut(a(r).wrapping_shr(imm as u32)),
            Op::Min(ref r, w, imm) => regs[r.dst] = w.cut(a(r).min(b(r, imm))),
            Op::AddTrap(ref r, w, imm) => {
                regs[r.dst] = trap!(w.unsigned(a(r).checked_add(b(r, imm))))
            }
            Op::SubTrap(ref r, w, imm) => {
                regs[r.dst] = trap!(w.unsigned(a(r).checked_sub(b(r, imm))))
            }
            Op::MulTrap(ref r, w, imm) => {
                regs[r.dst] = trap!(w.unsigned(a(r).checked_mul(b(r, imm))))
            }
            Op::AddTrapSigned(ref r, w, imm) => {
                regs[r.dst] = trap!(w.signed((a(r) as i64).checked_add(b(r, imm) as i64)));
            }
            Op::Alu(ref r, op, ty, traps, imm) => {
                let computed = trap!(op.apply(ty, a(r), b(r, imm)).ok_or(Reason::DivideByZero));
                trap!(check(!(traps && computed.overflowed), Reason::Overflow));
                regs[r.dst] = computed.value;
            }
            Op::Jump(target) => jump!(true, target),
            Op::IfEq(ref p, target, imm) => jump!(holds(Cond::Eq, Type::U64, p, imm), target),
            Op::IfNe(ref p, target, imm) => jump!(holds(Cond::Ne, Type::U64, p, imm), target),
            Op::IfLt(ref p, target, imm) => jump!(holds(Cond::Lt, Type::U64, p, imm), target),
            Op::IfLe(ref p, target, imm) => jump!(holds(Cond::Le, Type::U64, p, imm), target),
            Op::IfGt(ref p, target, imm) => jump!(holds(Cond::Gt, Type::U64, p, imm), target),
            Op::IfGe(ref p, target, imm) => jump!(holds(Cond::Ge, Type::U64, p, imm), target),
            Op::IfSigned(ref p, cond, target, imm) => jump!(holds(cond, Type::I64, p, imm), target),
            Op::Loop(ref p, ty, target, imm) => {
                let (next, limit) = (regs[p.a].wrapping_add(1), regs[p.b].wrapping_add(imm));
                regs[p.a] = next;
                jump!(Cond::Lt.holds(ty, next, limit), target);
            }
            Op::AssertLt(ref p, reason, imm) => {
                trap!(check(holds(Cond::Lt, Type::U64, p, imm), reason))
            }
            Op::AssertLe(ref p, reason, imm) => {
                trap!(check(holds(Cond::Le, Type::U64, p, imm), reason))
            }
            Op::Assert(ref p, cond, ty, reason, imm) => {
                trap!(check(holds(cond, ty, p, imm), reason))
            }
            Op::Load8(ref r, imm) => regs[r.dst] = trap!(memory.load::<1>(sum(r, imm))),
            Op::Load16(ref r, imm) => regs[r.dst] = trap!(memory.load::<2>(sum(r, imm))),
            Op::Load32(ref r, imm) => regs[r.dst] = trap!(memory.load::<4>(sum(r, imm))),
            Op::Load64(ref r, imm) => regs[r.dst] = trap!(memory.load::<8>(sum(r, imm))),
            Op::Store8(ref r, imm) => trap!(memory.store::<1>(sum(r, imm), regs[r.dst])),
            Op::Store64(ref r, imm) => trap!(memory.store::<8>(sum(r, imm), regs[r.dst])),
            Op::Load(ref r, ty, endian, imm) => {
                regs[r.dst] = trap!(memory.load_as(ty, endian, sum(r, imm)))
            }
            Op::Store(ref r, ty, endian, imm) => {
                trap!(memory.store_as(ty, endian, sum(r, imm), regs[r.dst]))
            }
            Op::Intrinsic(index) => {
                let Instruction::Intrinsic(it) = &code[index as usize].instruction else {
                    unreachable!("the op was made for an intrinsic");
                };
                let (spent, jump) = trap!(intrinsic::run(it, regs, memory));
                fuel -= spent as i64;
                jump!(jump.is_some() || fuel < 0, jump.unwrap_or(pc as u32 + 1));
            }
            Op::Other(index) => break Stop::Other(index),
        }
        pc += 1;
    };
    (cursor.pc, cursor.fuel) = (pc as u32, fuel);
    stop
}
