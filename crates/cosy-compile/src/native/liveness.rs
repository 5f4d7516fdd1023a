//! The registers that are still needed at the start of each block.

use super::graph::Graph;
use super::operands::Set;

pub(super) struct Liveness(Vec<Set>);

impl Liveness {
    /// It leaves out the ways to undo blocks, which may start anywhere.
    pub fn new(graph: &Graph) -> Liveness {
        let summary = |block: usize| {
            let (mut reads, mut assigns) = (0, 0);
            let (_, body) = graph
                .instructions(block)
                .split_last()
                .expect("no block is empty");
            for placed in body {
                reads |= placed.effect.reads & !assigns;
                assigns |= placed.effect.assigns;
            }
            (block, reads, assigns)
        };
        let blocks = graph.functions.iter().flatten().rev();
        let summaries = Vec::from_iter(blocks.map(|&block| summary(block)));
        let mut liveness = Liveness(vec![0; graph.blocks.len()]);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(block, reads, assigns) in &summaries {
                let live = reads | liveness.before_last(graph, block) & !assigns;
                changed |= std::mem::replace(&mut liveness.0[block], live) != live;
            }
        }
        liveness
    }

    pub fn at_start(&self, block: usize) -> Set {
        self.0[block]
    }

    /// Those that are live in front of a block's last instruction.
    pub fn before_last(&self, graph: &Graph, index: usize) -> Set {
        let (block, effect) = (&graph.blocks[index], graph.last(index).effect);
        let mut live = effect.reads;
        if let Some(next) = block.callee.or(block.onward) {
            live |= self.0[next] & !effect.assigns;
        }
        if let Some(next) = block.taken {
            live |= self.0[next] & !effect.assigns_if_taken;
        }
        for &next in &block.returns_to {
            live |= self.0[next];
        }
        live
    }
}
