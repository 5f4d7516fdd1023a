//! Shortens the paths on which a run ends.

use crate::ir::{Function, Inst, Op};

/// Turns a branch to a trap into an assertion.
pub(super) fn traps_to_asserts(function: &mut Function) {
    for index in 0..function.blocks.len() {
        let Op::Branch(cond, signed) = function.blocks[index].terminator().op else {
            continue;
        };
        for (edge, holds) in [(0, cond.negated()), (1, cond)] {
            let target = &function.blocks[function.blocks[index].next[edge]];
            let Inst {
                op: Op::Trap(trap),
                location,
                ..
            } = target.insts[0]
            else {
                continue;
            };
            let block = &mut function.blocks[index];
            let args = block.end_with_jump(block.next[1 - edge]).args;
            block.append([Inst::new(
                Op::Assert(holds, signed, trap),
                Vec::new(),
                args,
                location,
            )]);
            break;
        }
    }
}

/// Leaves the last file open if the end of the run is about to release it anyway. The others still
/// close in their order.
pub(super) fn drop_last_releases(function: &mut Function) {
    // Whether the run ends, with no further step or release, on every path from a block's start.
    let mut ends = vec![false; function.blocks.len()];
    for (index, block) in function.blocks.iter_mut().enumerate().rev() {
        let returns = matches!(block.terminator().op, Op::Return);
        if returns || !block.next.iter().all(|&next| ends[next]) {
            continue;
        }
        let acts = |inst: &Inst| {
            matches!(
                inst.op,
                Op::Step(_) | Op::Call(_) | Op::Arm(_) | Op::Spawn(_) | Op::Release
            )
        };
        match block.insts.iter().rposition(acts) {
            Some(last) if matches!(block.insts[last].op, Op::Release) => {
                _ = block.insts.remove(last)
            }
            Some(_) => {}
            None => ends[index] = true,
        }
    }
    function.tidy();
}
