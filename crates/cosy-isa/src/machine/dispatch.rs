//! The inner loop, which runs the ops that need only registers and memory.

use super::op::{Op, Pair, Regs};
use super::{memory::Memory, registers::Registers};
use crate::{Cond, Reason, Type};

/// Where a run is, and the fuel left in its slice.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    pub pc: u32,
    pub fuel: i64,
}

/// Why the inner loop stopped. The cursor is at the op that stopped it.
pub(super) enum Stop {
    /// At the instruction with this index of `Verified::code`.
    Other(u32),
    /// The op jumps back to this target, which has not been paid for.
    Spent(u32),
    PastTheEnd,
}

/// A jump back pays for the SQEs in between, and a jump forward is refunded those that it skips. So a loop pays for
/// what it runs, and straight code needs no accounting.
#[inline(always)]
pub(super) fn jump_fuel(from: u32, target: u32) -> i64 {
    i64::from(from) + 1 - i64::from(target)
}

/// Kept apart from its caller, so that the loop has the processor's registers to itself.
#[inline(never)]
pub(super) fn run(
    ops: &[Op],
    cursor: &mut Cursor,
    regs: &mut Registers,
    memory: &mut Memory,
) -> Result<Stop, Reason> {
    let (mut pc, mut fuel) = (cursor.pc as usize, cursor.fuel);
    let stop = loop {
        let Some(op) = ops.get(pc) else {
            break Ok(Stop::PastTheEnd);
        };
        macro_rules! trap {
            ($result:expr) => {
                match $result {
                    Ok(value) => value,
                    Err(reason) => break Err(reason),
                }
            };
        }
        macro_rules! jump {
            ($taken:expr, $target:expr) => {
                if $taken {
                    let cost = jump_fuel(pc as u32, $target);
                    if cost > fuel {
                        break Ok(Stop::Spent($target));
                    }
                    fuel -= cost;
                    pc = $target as usize;
                    continue;
                }
            };
        }
        let a = |r: Regs| regs[r.a];
        let b = |r: Regs, imm: u64| regs[r.b].wrapping_add(imm);
        let sum = |r: Regs, imm: u64| a(r).wrapping_add(b(r, imm));
        let holds = |cond: Cond, ty, p: Pair, imm: u64| {
            cond.holds(ty, regs[p.a], regs[p.b].wrapping_add(imm))
        };
        let check = |holds: bool, reason| if holds { Ok(()) } else { Err(reason) };
        match *op {
            Op::Add64(r, imm) => regs[r.dst] = sum(r, imm),
            Op::Add(r, w, imm) => regs[r.dst] = w.cut(sum(r, imm)),
            Op::Sub(r, w, imm) => regs[r.dst] = w.cut(a(r).wrapping_sub(b(r, imm))),
            Op::Mul(r, w, imm) => regs[r.dst] = w.cut(a(r).wrapping_mul(b(r, imm))),
            Op::And(r, w, imm) => regs[r.dst] = w.cut(a(r) & b(r, imm)),
            Op::Or(r, w, imm) => regs[r.dst] = w.cut(a(r) | b(r, imm)),
            Op::Xor(r, w, imm) => regs[r.dst] = w.cut(a(r) ^ b(r, imm)),
            Op::Shl(r, w, imm) => regs[r.dst] = w.cut(a(r).wrapping_shl(imm as u32)),
            Op::Shr(r, w, imm) => regs[r.dst] = w.cut(a(r).wrapping_shr(imm as u32)),
            Op::Min(r, w, imm) => regs[r.dst] = w.cut(a(r).min(b(r, imm))),
            Op::AddTrap(r, w, imm) => regs[r.dst] = trap!(w.unsigned(a(r).checked_add(b(r, imm)))),
            Op::SubTrap(r, w, imm) => regs[r.dst] = trap!(w.unsigned(a(r).checked_sub(b(r, imm)))),
            Op::MulTrap(r, w, imm) => regs[r.dst] = trap!(w.unsigned(a(r).checked_mul(b(r, imm)))),
            Op::AddTrapSigned(r, w, imm) => {
                regs[r.dst] = trap!(w.signed((a(r) as i64).checked_add(b(r, imm) as i64)));
            }
            Op::Alu(r, op, ty, traps, imm) => {
                let computed = trap!(op.apply(ty, a(r), b(r, imm)).ok_or(Reason::DivideByZero));
                trap!(check(!(traps && computed.overflowed), Reason::Overflow));
                regs[r.dst] = computed.value;
            }
            Op::Jump(target) => jump!(true, target),
            Op::IfEq(p, target, imm) => jump!(holds(Cond::Eq, Type::U64, p, imm), target),
            Op::IfNe(p, target, imm) => jump!(holds(Cond::Ne, Type::U64, p, imm), target),
            Op::IfLt(p, target, imm) => jump!(holds(Cond::Lt, Type::U64, p, imm), target),
            Op::IfLe(p, target, imm) => jump!(holds(Cond::Le, Type::U64, p, imm), target),
            Op::IfGt(p, target, imm) => jump!(holds(Cond::Gt, Type::U64, p, imm), target),
            Op::IfGe(p, target, imm) => jump!(holds(Cond::Ge, Type::U64, p, imm), target),
            Op::IfSigned(p, cond, target, imm) => jump!(holds(cond, Type::I64, p, imm), target),
            Op::Loop(p, ty, target, imm) => {
                let (next, limit) = (regs[p.a].wrapping_add(1), regs[p.b].wrapping_add(imm));
                regs[p.a] = next;
                jump!(Cond::Lt.holds(ty, next, limit), target);
            }
            Op::AssertLt(p, reason, imm) => {
                trap!(check(holds(Cond::Lt, Type::U64, p, imm), reason))
            }
            Op::AssertLe(p, reason, imm) => {
                trap!(check(holds(Cond::Le, Type::U64, p, imm), reason))
            }
            Op::Assert(p, cond, ty, reason, imm) => trap!(check(holds(cond, ty, p, imm), reason)),
            Op::Load8(r, imm) => regs[r.dst] = trap!(memory.load::<1>(sum(r, imm))),
            Op::Load64(r, imm) => regs[r.dst] = trap!(memory.load::<8>(sum(r, imm))),
            Op::Store8(r, imm) => trap!(memory.store::<1>(sum(r, imm), regs[r.dst])),
            Op::Store64(r, imm) => trap!(memory.store::<8>(sum(r, imm), regs[r.dst])),
            Op::Load(r, ty, endian, imm) => {
                regs[r.dst] = trap!(memory.load_as(ty, endian, sum(r, imm)))
            }
            Op::Store(r, ty, endian, imm) => {
                trap!(memory.store_as(ty, endian, sum(r, imm), regs[r.dst]))
            }
            Op::Other(index) => break Ok(Stop::Other(index)),
        }
        pc += 1;
    };
    *cursor = Cursor {
        pc: pc as u32,
        fuel,
    };
    stop
}
