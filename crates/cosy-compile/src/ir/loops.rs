//! The loops of a function, and how they nest.

use super::code::Function;
use super::dominators::Dominators;
use super::graph::NONE;
use super::inst::{Inst, Op};

/// How many turns a loop is taken to make.
pub(crate) const LOOP_WEIGHT: u64 = 8;

/// The natural loops of a tidy function.
pub(crate) struct Loops {
    /// The header of the innermost loop that a block is in, or [`NONE`].
    pub header: Vec<usize>,
    /// How many loops a block is in.
    pub depth: Vec<u32>,
    /// For a header, the header of the loop around its own, or [`NONE`].
    pub outer: Vec<usize>,
}

impl Loops {
    pub fn new(dominators: &Dominators) -> Loops {
        let count = dominators.parent.len();
        let mut header = vec![NONE; count];
        let mut outer = vec![NONE; count];
        let mut stack = Vec::new();
        for head in (0..count).rev() {
            for &latch in &dominators.predecessors[head] {
                if dominators.dominates(head, latch) {
                    header[head] = head;
                    stack.push(latch);
                }
            }
            while let Some(mut block) = stack.pop() {
                if header[block] == NONE {
                    header[block] = head;
                } else {
                    block = header[block];
                    while outer[block] != NONE {
                        block = outer[block];
                    }
                    if block == head {
                        continue;
                    }
                    outer[block] = head;
                }
                stack.extend_from_slice(&dominators.predecessors[block]);
            }
        }
        let mut depth = vec![0; count];
        for block in 0..count {
            depth[block] = match header[block] {
                NONE => 0,
                head if head != block => depth[head],
                _ if outer[block] == NONE => 1,
                _ => depth[outer[block]] + 1,
            };
        }
        Loops {
            header,
            depth,
            outer,
        }
    }

    /// A guess at how often a block runs.
    pub fn weight(&self, block: usize) -> u64 {
        LOOP_WEIGHT.pow(self.depth[block].min(10))
    }

    /// The blocks, in ascending order, of each loop that has no other in it, and no step or call.
    pub fn that_only_compute(&self, function: &Function) -> Vec<Vec<usize>> {
        let mut lists = vec![Some(Vec::new()); self.header.len()];
        for (index, (block, &header)) in function.blocks.iter().zip(&self.header).enumerate() {
            let Some(list) = lists.get_mut(header) else {
                continue;
            };
            let leaves = |inst: &Inst| {
                matches!(
                    inst.op,
                    Op::Step(_) | Op::Release | Op::Call(_) | Op::Spawn(_)
                )
            };
            let descends = |&next: &usize| self.depth[next] > self.depth[index];
            if block.insts.iter().any(leaves) || block.next.iter().any(descends) {
                *list = None;
            }
            list.iter_mut().for_each(|list| list.push(index));
        }
        let lists = lists.into_iter().flatten();
        lists.filter(|list| !list.is_empty()).collect()
    }

    /// Reorders a reverse postorder so that no loop has a gap.
    pub fn close_gaps(&self, order: &[usize]) -> Vec<usize> {
        // Per header, and last for the function: its blocks and the headers of its inner loops.
        let mut parts = vec![Vec::new(); order.len() + 1];
        for &block in order.iter().rev() {
            let around = match self.header[block] {
                header if header == block => self.outer[block],
                header => header,
            };
            parts[around.min(order.len())].push(block);
        }
        let (mut stack, mut closed) = (parts.pop().unwrap_or_default(), Vec::new());
        while let Some(block) = stack.pop() {
            closed.push(block);
            stack.append(&mut parts[block]);
        }
        closed
    }
}
