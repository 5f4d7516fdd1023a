//! Finds the code that only writes the values of a panic, so that it is not taken for work.

use super::code::Block;
use super::inst::Op;

/// Per block, whether every way from it is free of steps and ends in a panic with values.
pub(crate) fn panicking(blocks: &[Block]) -> Vec<bool> {
    let code = Some(cosy_sys::COSY_ERROR_PANIC.into());
    let panics = |block: &Block| {
        let end = block.terminator();
        end.op == Op::Fail && end.args[0].as_constant() == code
    };
    if !blocks.iter().any(panics) {
        return vec![false; blocks.len()];
    }
    let mut predecessors = vec![Vec::new(); blocks.len()];
    let mut working = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        for &next in &block.next {
            predecessors[next].push(index);
        }
        let has_step = block.insts.iter().any(|it| matches!(it.op, Op::Step(_)));
        if has_step || block.next.is_empty() && !panics(block) {
            working.push(index);
        }
    }
    let mut panicking = vec![true; blocks.len()];
    while let Some(block) = working.pop() {
        if std::mem::take(&mut panicking[block]) {
            working.extend(&predecessors[block]);
        }
    }
    panicking
}
