//! The shape of a function: block order, dominators and loops.

use super::{Block, Function, Inst, Op};

/// Stands for no block.
pub(crate) const NONE: usize = usize::MAX;

/// How many turns a loop is taken to make.
pub(crate) const LOOP_WEIGHT: u64 = 8;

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

/// The dominator tree of a tidy function.
pub(crate) struct Dominators {
    pub predecessors: Vec<Vec<usize>>,
    /// The immediate dominator. That of the entry is the entry.
    pub parent: Vec<usize>,
    /// A block's place in a preorder walk that takes children in ascending order.
    place: Vec<usize>,
    subtree: Vec<usize>,
}

impl Dominators {
    pub fn new(function: &Function) -> Dominators {
        let predecessors = function.predecessors();
        let count = predecessors.len();
        let parent = immediate_dominators(&predecessors);
        let mut subtree = vec![1; count];
        for block in (1..count).rev() {
            subtree[parent[block]] += subtree[block];
        }
        let mut place = vec![0; count];
        let mut free = vec![1; count];
        for block in 1..count {
            place[block] = free[parent[block]];
            free[parent[block]] += subtree[block];
            free[block] = place[block] + 1;
        }
        Dominators {
            predecessors,
            parent,
            place,
            subtree,
        }
    }

    pub fn dominates(&self, a: usize, b: usize) -> bool {
        self.place[b].wrapping_sub(self.place[a]) < self.subtree[a]
    }

    /// The blocks in an order in which each follows its dominators and its forward predecessors,
    /// and those that a block dominates follow it without a gap.
    pub fn preorder(&self) -> Vec<usize> {
        let mut order = vec![0; self.place.len()];
        for (block, &place) in self.place.iter().enumerate() {
            order[place] = block;
        }
        order
    }

    /// For each block, the joins at which its dominance ends.
    pub fn frontiers(&self) -> Vec<Vec<usize>> {
        let mut frontiers: Vec<Vec<usize>> = vec![Vec::new(); self.parent.len()];
        for (join, predecessors) in self.predecessors.iter().enumerate() {
            for &predecessor in predecessors {
                let mut at = predecessor;
                while at != self.parent[join] && frontiers[at].last() != Some(&join) {
                    frontiers[at].push(join);
                    at = self.parent[at];
                }
            }
        }
        frontiers
    }
}

/// For each variable, the block of its only assignment if that dominates all its uses, or [`NONE`].
pub(crate) fn sole_assignments(function: &Function, dominators: &Dominators) -> Vec<usize> {
    const UNSEEN: usize = NONE - 1;
    let mut sole = vec![UNSEEN; function.types.len()];
    for parameter in &function.parameters {
        sole[parameter.0 as usize] = 0;
    }
    for (index, block) in function.blocks.iter().enumerate() {
        for inst in &block.insts {
            for arg in &inst.args {
                if arg.var.0 != 0
                    && let at = &mut sole[arg.var.0 as usize]
                    && *at != index
                    && (*at >= UNSEEN || !dominators.dominates(*at, index))
                {
                    *at = NONE;
                }
            }
            for def in &inst.defs {
                let at = &mut sole[def.0 as usize];
                *at = if *at == UNSEEN { index } else { NONE };
            }
        }
    }
    sole[0] = 0;
    sole
}

/// The iteration of Cooper, Harvey and Kennedy.
fn immediate_dominators(predecessors: &[Vec<usize>]) -> Vec<usize> {
    let mut parent = vec![NONE; predecessors.len()];
    parent[0] = 0;
    let mut changed = true;
    while changed {
        changed = false;
        for block in 1..predecessors.len() {
            let mut common = NONE;
            // Latest first, so that `common` climbs a long chain once and not once per edge.
            for &predecessor in predecessors[block].iter().rev() {
                let mut other = predecessor;
                if parent[other] == NONE {
                    continue;
                }
                if common == NONE {
                    common = other;
                }
                while common != other {
                    if common > other {
                        common = parent[common];
                    } else {
                        other = parent[other];
                    }
                }
            }
            changed |= parent[block] != common;
            parent[block] = common;
        }
    }
    parent
}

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
