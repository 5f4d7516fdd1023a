//! Gives each innermost loop variables of its own, so that those that are hot in one loop need not
//! keep their registers through another.

use std::collections::HashMap;

use crate::ir::dominators::Dominators;
use crate::ir::liveness::Liveness;
use crate::ir::loops::Loops;
use crate::ir::{Function, Inst, Var};

/// A loop with more ways in and out than this is left as it is.
const MAX_EDGES: usize = 32;

/// The loops' variables are new ones, and the only moves between a new and an old one are on the
/// ways into and out of loops. Gives `None` if there is no such loop.
pub(super) fn around_loops(function: &Function) -> Option<Function> {
    let dominators = Dominators::new(function);
    let lists = Loops::new(&dominators).that_only_compute(function);
    if lists.is_empty() {
        return None;
    }
    let liveness = Liveness::new(function, &dominators.predecessors);
    let mut split = function.clone();
    // For each edge, the moves out of one loop and those into another.
    let mut moves: Vec<((usize, usize), bool, Inst)> = Vec::new();
    for blocks in lists {
        let (header, is_inside) = (blocks[0], |block| blocks.binary_search(&block).is_ok());
        let edges_of =
            |from: usize| (0..function.blocks[from].next.len()).map(move |it| (from, it));
        let target = |&(from, edge): &(usize, usize)| function.blocks[from].next[edge];
        let mut before = dominators.predecessors[header].clone();
        before.dedup();
        before.retain(|&from| !is_inside(from));
        let entries = before.into_iter().flat_map(edges_of);
        let entries = Vec::from_iter(entries.filter(|edge| target(edge) == header));
        let exits = blocks.iter().copied().flat_map(edges_of);
        let exits = Vec::from_iter(exits.filter(|edge| !is_inside(target(edge))));
        if entries.len() + exits.len() > MAX_EDGES {
            continue;
        }
        let location = function.blocks[header].terminator().location;
        for (old, new, is_assigned) in rename(&mut split, &blocks) {
            if liveness.at_start(function, header, old) {
                let copy = Inst::assign(new, old.into(), location);
                moves.extend(entries.iter().map(|&edge| (edge, true, copy.clone())));
            }
            let is_needed =
                |edge: &&_| is_assigned && liveness.at_start(function, target(edge), old);
            let copy = |&edge| (edge, false, Inst::assign(old, new.into(), location));
            moves.extend(exits.iter().filter(is_needed).map(copy));
        }
    }
    moves.sort_by_key(|&(edge, enters, _)| (edge, enters));
    for moves in moves.chunk_by(|a, b| a.0 == b.0) {
        let (from, edge) = moves[0].0;
        split.split_edge(from, edge, moves.iter().map(|it| it.2.clone()).collect());
    }
    split.tidy();
    Some(split)
}

/// Gives each variable that the blocks name, with its new name and whether they assign it.
fn rename(function: &mut Function, blocks: &[usize]) -> Vec<(Var, Var, bool)> {
    let (mut renamed, mut positions) = (Vec::new(), HashMap::new());
    for &block in blocks {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        for inst in &mut insts {
            let read = inst.args.iter_mut().map(|arg| (&mut arg.var, false));
            let assigned = inst.defs.iter_mut().map(|def| (def, true));
            for (var, assigns) in read.chain(assigned).filter(|(var, _)| var.0 != 0) {
                let position = *positions.entry(*var).or_insert_with(|| {
                    let new = function.variable(function.types[var.0 as usize]);
                    renamed.push((*var, new, false));
                    renamed.len() - 1
                });
                renamed[position].2 |= assigns;
                *var = renamed[position].1;
            }
        }
        function.blocks[block].insts = insts;
    }
    renamed
}
