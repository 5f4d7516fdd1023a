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
