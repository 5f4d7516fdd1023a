//! Decides where a function tests whether its next write to a slice appends.

use super::super::bulk::is_stores;
use super::appends::{self, Sum};
use crate::ir::dominators::Dominators;
use crate::ir::graph::NONE;
use crate::ir::loops::Loops;
use crate::ir::{Function, Inst, Op};

/// The loops of a function.
pub(super) struct Nest {
    loops: Loops,
    /// Per header, the blocks of its loop in order, those of inner loops included.
    blocks: Vec<Vec<usize>>,
    /// Per header, the ways into its loop: a block, and which of its successors the header is.
    pub entrances: Vec<Vec<(usize, usize)>>,
}

impl Nest {
    pub fn new(function: &Function) -> Nest {
        let dominators = Dominators::new(function);
        let loops = Loops::new(&dominators);
        let mut blocks = vec![Vec::new(); function.blocks.len()];
        for (block, &innermost) in loops.header.iter().enumerate() {
            let mut header = innermost;
            while header != NONE {
                blocks[header].push(block);
                header = loops.outer[header];
            }
        }
        let mut entrances = vec![Vec::new(); function.blocks.len()];
        for (index, block) in function.blocks.iter().enumerate() {
            for (edge, &next) in block.next.iter().enumerate() {
                if loops.header[next] == next && !dominators.dominates(next, index) {
                    entrances[next].push((index, edge));
                }
            }
        }
        Nest {
            loops,
            blocks,
            entrances,
        }
    }
}

/// How one function notes its writes to one slice.
pub(super) struct Plan {
    /// The headers of the loops that only append, with their cursors. They test on the way in.
    pub appending: Vec<(usize, Sum)>,
    /// Per block, whether it is in one of them. In the others each write has its own test.
    pub appends: Vec<bool>,
}

/// Gives `None` if the notes would slow a loop that only computes. If the slice `is_copied_in`
/// whole, any note there costs more than it can save.
pub(super) fn plan(
    function: &Function,
    nest: &Nest,
    writes: &dyn Fn(&Inst) -> bool,
    is_copied_in: bool,
) -> Option<Plan> {
    let mut plan = Plan {
        appending: Vec::new(),
        appends: vec![false; function.blocks.len()],
    };
    let has_write =
        Vec::from_iter((function.blocks.iter()).map(|block| block.insts.iter().any(writes)));
    // A header comes before those of the loops inside its own.
    for (header, blocks) in nest.blocks.iter().enumerate() {
        if !blocks.iter().any(|&block| has_write[block]) {
            continue;
        }
        let is_own = |&block: &usize| nest.loops.header[block] == header && has_write[block];
        let mut insts = blocks.iter().flat_map(|&at| &function.blocks[at].insts);
        let is_tight = blocks.iter().any(is_own) && !insts.any(is_costly);
        if is_tight && is_copied_in {
            return None;
        } else if plan.appends[header] {
            continue;
        }
        match appends::cursor(function, blocks, writes) {
            Some(cursor) => {
                plan.appending.push((header, cursor));
                blocks.iter().for_each(|&block| plan.appends[block] = true);
            }
            None if is_tight => return None,
            None => {}
        }
    }
    Some(plan)
}

/// Whether a test is small beside it.
fn is_costly(inst: &Inst) -> bool {
    inst.calls_kernel() && !is_stores(inst) && inst.op != Op::Zero
}
