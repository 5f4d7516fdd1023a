//! Moves the constants that start a loop's variables past a branch that may avoid the loop.

use crate::ir::liveness::Liveness;
use crate::ir::{Function, Inst, Op, Var};

/// How far from the branch an assignment may be.
const MAX_DISTANCE: usize = 8;

pub(super) fn sink(function: &mut Function) {
    let predecessors = function.predecessors();
    let liveness = Liveness::new(function, &predecessors);
    let is_header = |block: usize| {
        predecessors[block]
            .last()
            .is_some_and(|&last| last >= block)
    };
    let mut sunk = Vec::new();
    for (index, block) in function.blocks.iter().enumerate() {
        let (Op::Branch(..), &[a, b]) = (block.terminator().op, &block.next[..]) else {
            continue;
        };
        let (edge, other) = match [a, b].map(|next| next > index && is_header(next)) {
            [true, false] => (0, b),
            [false, true] => (1, a),
            _ => continue,
        };
        let can_sink = |&position: &usize| {
            let (inst, later) = (&block.insts[position], &block.insts[position + 1..]);
            inst.op == Op::Move
                && inst.args[0].var == Var::ZERO
                && later
                    .iter()
                    .flat_map(Inst::variables)
                    .all(|var| var != inst.defs[0])
                && !liveness.at_start(function, other, inst.defs[0])
        };
        let near = block.insts.len().saturating_sub(MAX_DISTANCE)..block.insts.len();
        sunk.push((index, edge, Vec::from_iter(near.rev().filter(can_sink))));
    }
    for (index, edge, positions) in sunk {
        let insts = &mut function.blocks[index].insts;
        let moved = positions.into_iter().map(|at| insts.remove(at)).collect();
        function.split_edge(index, edge, moved);
    }
    function.tidy();
}
