//! Has the bottoms of a loop that make the same test share it.
//!
//! The kernel gains from a test for each way through a turn. rustc takes those for nested loops.

use std::collections::HashMap;

use cosy_isa::{AluOp, Cond, Instruction, Overflow};

use super::operands::{Effect, Placed};

/// How many moves and jumps are followed to see that two ways are the same.
const MAX_FOLLOWED: usize = 12;
/// How far into a turn a test of its state is looked for.
const MAX_DISPATCH: usize = 32;

/// `position` gives the index in `code` of each SQE that starts an instruction.
pub(super) fn merge(code: &mut [Placed], position: &[usize]) {
    let mut first = HashMap::new();
    for index in 1..code.len().saturating_sub(1) {
        let (test, target) = match code[index].instruction {
            Instruction::Branch {
                cond,
                ty,
                a,
                b,
                target,
            } => ((Some(cond), ty, a, b), target),
            Instruction::Loop {
                ty,
                counter,
                limit,
                target,
            } => ((None, ty, counter, limit), target),
            _ => continue,
        };
        let [taken, onward] =
            [position[target as usize], index + 1].map(|at| way(code, position, at));
        let top = taken.0.min(onward.0);
        if top > index || sets_state(&code[index - 1], &code[top..index]) {
            continue;
        }
        let key = match test {
            (Some(cond), ty, a, b) if onward.0 == top => {
                ((Some(cond.negated()), ty, a, b), onward, taken)
            }
            _ => (test, taken, onward),
        };
        let target = *first.entry(key).or_insert(code[index].pc);
        if target != code[index].pc {
            (code[index].instruction, code[index].effect) =
                (Instruction::Jump { target }, Effect::default());
        }
    }
}

/// The first instruction from `at` on that is no move or jump, and the moves on the way there.
fn way(code: &[Placed], position: &[usize], mut at: usize) -> (usize, Vec<Instruction<u32>>) {
    let mut moves = Vec::new();
    for _ in 0..MAX_FOLLOWED {
        at = match code[at].instruction {
            Instruction::Jump { target } => position[target as usize],
            it @ Instruction::Alu {
                op: AluOp::Mov,
                overflow: Overflow::Wrap,
                ..
            } => {
                moves.push(it);
                at + 1
            }
            _ => break,
        };
    }
    (at, moves)
}

/// Whether `last` gives a constant to a register by which the next `turn` chooses its way. With a
/// bottom of its own, rustc goes straight there.
fn sets_state(last: &Placed, turn: &[Placed]) -> bool {
    let tests_it = |placed: &Placed| {
        matches!(
            placed.instruction,
            Instruction::Branch {
                cond: Cond::Eq | Cond::Ne,
                ..
            }
        ) && placed.effect.reads == last.effect.assigns
    };
    last.effect.reads == 0 && turn.iter().take(MAX_DISPATCH).any(tests_it)
}
