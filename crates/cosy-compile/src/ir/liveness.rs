//! Which variables may still be read.

use super::code::Function;
use super::operand::Var;

/// The variables that are live at the end of each block.
///
/// Variables are followed 64 at a time, back from their uses, so the cost is that of their live
/// ranges and not that of all variables times all blocks.
pub(crate) struct Liveness {
    /// Per block, groups of 64 variables and the live ones among them.
    out: Vec<Vec<(usize, u64)>>,
}

/// What one block does with one group of variables.
#[derive(Clone, Copy)]
struct Mention {
    block: usize,
    read_first: u64,
    assigned: u64,
}

impl Liveness {
    pub fn new(function: &Function, predecessors: &[Vec<usize>]) -> Liveness {
        let count = function.blocks.len();
        let mut out: Vec<Vec<(usize, u64)>> = vec![Vec::new(); count];
        let mut assigned = vec![0u64; count];
        // Live at a block's start, and not yet passed on to its predecessors.
        let mut pending = vec![0u64; count];
        let mut stack = Vec::new();
        for (group, mentions) in mentions(function).iter().enumerate() {
            for mention in mentions {
                assigned[mention.block] = mention.assigned;
                pending[mention.block] = mention.read_first;
                stack.push(mention.block);
            }
            while let Some(block) = stack.pop() {
                let live_in = std::mem::take(&mut pending[block]);
                if live_in == 0 {
                    continue;
                }
                for &before in &predecessors[block] {
                    pending[before] |= add(&mut out[before], group, live_in) & !assigned[before];
                    stack.push(before);
                }
            }
            for mention in mentions {
                assigned[mention.block] = 0;
            }
        }
        Liveness { out }
    }

    /// Whether a variable is live at the start of a block.
    pub fn at_start(&self, function: &Function, block: usize, var: Var) -> bool {
        for inst in &function.blocks[block].insts {
            if inst.args.iter().any(|arg| arg.var == var) {
                return true;
            } else if inst.defs.contains(&var) {
                return false;
            }
        }
        let ((group, bit), out) = (group_and_bit(var), &self.out[block]);
        let found = out.binary_search_by_key(&group, |&(group, _)| group);
        found.is_ok_and(|at| out[at].1 & bit != 0)
    }

    /// The groups of 64 variables that are live at the end of a block, each with its bits.
    pub fn groups(&self, block: usize) -> &[(usize, u64)] {
        &self.out[block]
    }
}

/// Adds bits to the newest group, and gives those that were not there.
fn add(groups: &mut Vec<(usize, u64)>, group: usize, bits: u64) -> u64 {
    match groups.last_mut() {
        Some((last, old)) if *last == group => {
            let added = bits & !*old;
            *old |= bits;
            added
        }
        _ => {
            groups.push((group, bits));
            bits
        }
    }
}

/// The group that a variable is in, and its bit there.
pub(crate) fn group_and_bit(var: Var) -> (usize, u64) {
    (var.0 as usize / 64, 1 << (var.0 % 64))
}

fn mentions(function: &Function) -> Vec<Vec<Mention>> {
    let mut groups: Vec<Vec<Mention>> = vec![Vec::new(); function.types.len().div_ceil(64)];
    let mut note = |block: usize, var: Var, assigns: bool| {
        let (group, bit) = group_and_bit(var);
        let mentions = &mut groups[group];
        if !matches!(mentions.last(), Some(last) if last.block == block) {
            mentions.push(Mention {
                block,
                read_first: 0,
                assigned: 0,
            });
        }
        let last = mentions.len() - 1;
        let mention = &mut mentions[last];
        if assigns {
            mention.assigned |= bit;
        } else {
            mention.read_first |= bit & !mention.assigned;
        }
    };
    for (index, block) in function.blocks.iter().enumerate() {
        for inst in &block.insts {
            for arg in &inst.args {
                if arg.var.0 != 0 {
                    note(index, arg.var, false);
                }
            }
            for &def in &inst.defs {
                note(index, def, true);
            }
        }
    }
    groups
}
