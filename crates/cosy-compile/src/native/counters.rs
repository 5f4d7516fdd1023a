//! Finds the loops that go on while a counter is short of a limit.

use std::collections::HashMap;

use cosy_isa::{AluOp, Cond, Instruction, Operand, Overflow, Reg, Type};

use super::constants::{Constants, State};
use super::graph::Graph;
use super::nest::{Item, Nest};
use super::operands::{Placed, bit};
use crate::ir::mirrored;

const MAX_STRIDE: u64 = 1 << 16;

/// Every turn adds `step` to `value`, and another follows only if `value cond limit`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Counter {
    pub value: Operand,
    pub cond: Cond,
    pub ty: Type,
    pub limit: Operand,
    pub step: i64,
}

impl Counter {
    /// For an innermost loop that is entered only at its header, and only computes.
    pub fn of(graph: &Graph, nest: &Nest, scope: usize) -> Option<Counter> {
        let items = nest.scopes[scope].items.iter().map(|item| match *item {
            Item::Block(block) => Some(block),
            Item::Loop(_) => None,
        });
        let blocks = items.collect::<Option<Vec<usize>>>()?;
        let is_inside = |&block: &usize| nest.is_in(block, scope);
        let mut assigned = 0;
        for (position, &block) in blocks.iter().enumerate() {
            if position != 0 && !nest.predecessors(block).iter().all(is_inside) {
                return None;
            }
            for placed in graph.instructions(block) {
                use Instruction::{Call, Intrinsic, Spawn, Step, Stop};
                if matches!(
                    placed.instruction,
                    Step { .. } | Call { .. } | Spawn { .. } | Stop { .. } | Intrinsic(_)
                ) {
                    return None;
                }
                assigned |= placed.effect.assigns;
            }
        }
        let latches = nest
            .predecessors(blocks[0])
            .iter()
            .filter(|it| is_inside(it));
        let mut tests = latches.map(|&latch| test(graph, latch, blocks[0], assigned));
        let first = tests.next()??;
        let step =
            step(graph, &blocks, first.value.reg).filter(|_| tests.all(|it| it == Some(first)))?;
        let nears_limit = match first.cond {
            Cond::Lt | Cond::Le => step > 0,
            Cond::Gt | Cond::Ge => step < 0,
            Cond::Ne => step != 0,
            Cond::Eq => false,
        };
        (nears_limit && step.unsigned_abs() <= MAX_STRIDE).then_some(Counter { step, ..first })
    }

    /// How many turns the loop makes at most, if constants show that it is no more than `most`.
    pub fn turns(
        &self,
        graph: &Graph,
        constants: &Constants,
        ways_in: &[usize],
        most: usize,
    ) -> Option<usize> {
        let mut states = ways_in.iter().map(|&block| constants.at_end(graph, block));
        let mut state: State = states.next()?;
        states.for_each(|other| _ = state.join(&other));
        let (start, limit) = (state.constant(self.value)?, state.constant(self.limit)?);
        let after = |turns: usize| start.wrapping_add_signed(self.step * turns as i64);
        (1..=most).find(|&turns| !self.cond.holds(self.ty, after(turns), limit))
    }
}

/// What must hold for `latch` to lead to `header`.
fn test(graph: &Graph, latch: usize, header: usize, assigned: u32) -> Option<Counter> {
    let (cond, ty, a, b) = match graph.last(latch).instruction {
        Instruction::Branch { cond, ty, a, b, .. } => (cond, ty, a.into(), b),
        Instruction::Loop {
            ty, counter, limit, ..
        } => (Cond::Lt, ty, counter.into(), limit),
        _ => return None,
    };
    let block = &graph.blocks[latch];
    let cond = match [block.taken, block.onward].map(|next| next == Some(header)) {
        [true, false] => cond,
        [false, true] => cond.negated(),
        _ => return None,
    };
    let (value, cond, limit) = match [a, b].map(|it: Operand| bit(it.reg) & assigned != 0) {
        [true, false] => (a, cond, b),
        [false, true] => (b, mirrored(cond), a),
        _ => return None,
    };
    Some(Counter {
        value,
        cond,
        ty,
        limit,
        step: 0,
    })
}

/// What every way through the loop adds to `reg`. Each block comes before those that it leads to.
pub(super) fn step(graph: &Graph, blocks: &[usize], reg: Reg) -> Option<i64> {
    // The header's entry is for the end of the turn.
    let mut added: HashMap<usize, u64> = HashMap::new();
    for (position, &block) in blocks.iter().enumerate() {
        let mut sum = if position == 0 {
            0
        } else {
            *added.get(&block)?
        };
        for placed in graph.instructions(block) {
            if placed.effect.assigns == bit(reg) {
                sum = sum.wrapping_add(increment(placed, reg)?);
            }
        }
        for next in graph.blocks[block].successors() {
            if *added.entry(next).or_insert(sum) != sum && blocks.contains(&next) {
                return None;
            }
        }
    }
    Some(added[&blocks[0]] as i64)
}

fn increment(placed: &Placed, reg: Reg) -> Option<u64> {
    let Instruction::Alu {
        op,
        ty,
        overflow,
        a,
        b,
        ..
    } = placed.instruction
    else {
        return matches!(placed.instruction, Instruction::Loop { .. }).then_some(1);
    };
    match (op, overflow) {
        (_, Overflow::Jump(_)) => None,
        (_, Overflow::Wrap) if ty.bits() != 64 => None,
        (AluOp::Mov, _) if b.reg == reg => Some(b.imm),
        (AluOp::Add, _) if a == reg && b.reg == Reg::ZERO => Some(b.imm),
        (AluOp::Sub, _) if a == reg && b.reg == Reg::ZERO => Some(b.imm.wrapping_neg()),
        _ => None,
    }
}
