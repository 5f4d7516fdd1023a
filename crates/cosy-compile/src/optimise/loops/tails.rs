//! Gives each way through a short loop its own copy of the rest of the turn.
//!
//! Nothing joins within the turn then, so what one way has loaded or checked stays known.

use super::shape::Shape;
use crate::ir::Function;

/// Gives the instructions that it has added. It adds none if they would be more than `limit`.
pub(super) fn duplicate(function: &mut Function, shape: &Shape, limit: usize) -> usize {
    let onward = |position: usize| {
        shape.edges[position]
            .iter()
            .flatten()
            .filter(|&&to| to != 0)
    };
    let mut ways = vec![0usize; shape.blocks.len()];
    let mut added = 0usize;
    ways[0] = 1;
    for (position, &block) in shape.blocks.iter().enumerate() {
        added += (ways[position] - 1) * function.blocks[block].insts.len();
        if added > limit {
            return 0;
        }
        onward(position).for_each(|&to| ways[to] += ways[position]);
    }
    // The first way to a block keeps it. All edges go forward, so it is copied before it changes.
    let mut copies = Vec::from_iter(shape.blocks.iter().map(|_| Vec::new()));
    copies[0].push(shape.blocks[0]);
    for (position, edges) in shape.edges.iter().enumerate() {
        for block in std::mem::take(&mut copies[position]) {
            for (edge, &to) in edges.iter().enumerate() {
                let Some(to @ 1..) = to else { continue };
                let mut target = shape.blocks[to];
                if !copies[to].is_empty() {
                    function.blocks.push(function.blocks[target].clone());
                    target = function.blocks.len() - 1;
                }
                function.blocks[block].next[edge] = target;
                copies[to].push(target);
            }
        }
    }
    added
}
