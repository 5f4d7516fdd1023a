//! The order of a function's blocks, and the edges between them.

use super::code::{Block, Function};
use super::inst::Op;

/// Stands for no block.
pub(crate) const NONE: usize = usize::MAX;

/// The blocks that can be reached from `start`, in reverse postorder. Where it can, a block is
/// followed by its first successor, or by the second if `prefer_second` says so.
pub(crate) fn reverse_postorder(
    blocks: &[Block],
    start: usize,
    prefer_second: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut seen = vec![false; blocks.len()];
    let mut order = Vec::with_capacity(blocks.len());
    let mut stack = vec![(start, false)];
    while let Some((block, finished)) = stack.pop() {
        if finished {
            order.push(block);
        } else if !seen[block] {
            seen[block] = true;
            stack.push((block, true));
            match blocks[block].next[..] {
                [only] => stack.push((only, false)),
                [a, b] if prefer_second(block) => stack.extend([(b, false), (a, false)]),
                [a, b] => stack.extend([(a, false), (b, false)]),
                _ => {}
            }
        }
    }
    order.reverse();
    order
}

impl Function {
    /// Drops unreachable and empty blocks, joins straight lines, and sorts the blocks in reverse
    /// postorder. All analyses need that order: an edge closes a cycle only if it goes back.
    pub fn tidy(&mut self) {
        self.skip_empty_blocks();
        let mut order = reverse_postorder(&self.blocks, 0, |_| false);
        let mut entries = vec![0u32; self.blocks.len()];
        for &block in &order {
            for &next in &self.blocks[block].next {
                entries[next] += 1;
            }
        }
        for &block in &order {
            while let [next] = self.blocks[block].next[..]
                && entries[next] == 1
            {
                let mut tail = std::mem::take(&mut self.blocks[next]);
                let head = &mut self.blocks[block];
                head.insts.pop();
                head.insts.append(&mut tail.insts);
                head.next = tail.next;
            }
        }
        order.retain(|&block| !self.blocks[block].insts.is_empty());
        self.reorder(&order);
    }

    /// Keeps the given blocks, in the given order.
    pub fn reorder(&mut self, order: &[usize]) {
        let mut position = vec![NONE; self.blocks.len()];
        for (index, &block) in order.iter().enumerate() {
            position[block] = index;
        }
        let mut blocks = Vec::with_capacity(order.len());
        for &block in order {
            let mut block = std::mem::take(&mut self.blocks[block]);
            for next in &mut block.next {
                *next = position[*next];
            }
            blocks.push(block);
        }
        self.blocks = blocks;
    }

    fn skip_empty_blocks(&mut self) {
        let mut landing = vec![NONE; self.blocks.len()];
        let mut path = Vec::new();
        for start in 0..self.blocks.len() {
            let mut at = start;
            while landing[at] == NONE {
                // Marked at once, so that a cycle of empty blocks ends the walk.
                landing[at] = at;
                let block = &self.blocks[at];
                if block.insts.len() == 1 && block.next.len() == 1 {
                    path.push(at);
                    at = block.next[0];
                }
            }
            while let Some(block) = path.pop() {
                landing[block] = landing[at];
            }
        }
        for block in &mut self.blocks {
            for next in &mut block.next {
                *next = landing[*next];
            }
            if let [a, b] = block.next[..]
                && a == b
                && matches!(block.terminator().op, Op::Branch(..) | Op::Fork)
            {
                block.end_with_jump(a);
            }
        }
    }

    pub fn has_cycle(&self) -> bool {
        let mut blocks = self.blocks.iter().enumerate();
        blocks.any(|(index, block)| block.next.iter().any(|&next| next <= index))
    }

    /// For each block, the blocks that lead to it, in ascending order and once per edge.
    pub fn predecessors(&self) -> Vec<Vec<usize>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            for &next in &block.next {
                predecessors[next].push(index);
            }
        }
        predecessors
    }
}
