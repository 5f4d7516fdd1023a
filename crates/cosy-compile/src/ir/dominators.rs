//! Which blocks lie on every way to another.

use super::code::Function;
use super::graph::NONE;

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
