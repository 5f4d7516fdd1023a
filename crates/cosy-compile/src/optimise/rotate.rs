//! Replaces jumps with copies of the short blocks that they lead to.
//!
//! A loop's test moves to its bottom, and each arm of a final `if` gets a test of its own, so a
//! turn spends one instruction on control and not two or three.

use crate::ir::{Function, Op};

/// The longest header to copy to the bottom of its loop.
const MAX_HEADER: usize = 12;
/// The longest bottom of a loop, or end of a function, to copy to the jumps that lead to it.
const MAX_TAIL: usize = 4;

pub(super) fn rotate(function: &mut Function) {
    give_branches_a_bottom(function);
    let mut is_latch = vec![false; function.blocks.len()];
    // Backwards, so that a latch has its test before the jumps to it are looked at.
    for index in (0..function.blocks.len()).rev() {
        let block = &function.blocks[index];
        is_latch[index] = block.next.iter().any(|&next| next <= index);
        let [next] = block.next[..] else { continue };
        let target = &function.blocks[next];
        let limit = match target.terminator().op {
            Op::Branch(..) if next <= index => MAX_HEADER,
            Op::Branch(..) | Op::Jump if next > index && is_latch[next] => MAX_TAIL,
            Op::Exit | Op::Return => MAX_TAIL,
            _ => 0,
        };
        if target.insts.len() <= limit {
            let mut copy = target.clone();
            let block = &mut function.blocks[index];
            block.insts.pop();
            block.insts.append(&mut copy.insts);
            block.next = copy.next;
            is_latch[index] |= is_latch[next] && next > index;
        }
    }
    function.tidy();
}

/// Where a branch and a jump both lead back to a loop's test, gives them one copy of it. The branch
/// would otherwise keep the test at the top, and make two loops of the one.
fn give_branches_a_bottom(function: &mut Function) {
    let mut changed = false;
    for (header, predecessors) in function.predecessors().into_iter().enumerate() {
        let top = &function.blocks[header];
        let latches = predecessors.into_iter().filter(|&latch| latch > header);
        let (jumps, branches): (Vec<_>, Vec<_>) =
            latches.partition(|&it| function.blocks[it].next.len() == 1);
        let is_test =
            matches!(top.terminator().op, Op::Branch(..)) && top.insts.len() <= MAX_HEADER;
        if !is_test || jumps.is_empty() || branches.is_empty() {
            continue;
        }
        let bottom = function.blocks.len();
        function.blocks.push(top.clone());
        for latch in jumps.into_iter().chain(branches) {
            let ways = function.blocks[latch].next.iter_mut();
            ways.filter(|next| **next == header)
                .for_each(|next| *next = bottom);
        }
        changed = true;
    }
    if changed {
        function.tidy();
    }
}
