//! Decides where the code spends fuel, and where it looks at what is left.
//!
//! A turn of a loop pays for its shortest way, and a longer way pays the difference where it joins
//! that, unless it is small. So a run never pays for more than it has done.

use std::collections::{HashMap, HashSet};

use cosy_isa::Instruction;

use super::constants::Constants;
use super::counters::Counter;
use super::graph::{Graph, always_traps};
use super::nest::{Item, Nest};
use super::stretch::Stretch;

/// Fewer instructions than this are not worth the one that pays for them.
const NEGLIGIBLE: usize = 16;
/// A loop that cannot run more instructions than this, in as many turns, needs no fuel.
const SHORT_INSTRUCTIONS: usize = 512;
const SHORT_TURNS: usize = 32;

/// How a loop pays.
pub(super) enum Payment {
    /// It is short, or does I/O on every turn.
    None,
    EachTurn,
    Afterwards(Stretch),
}

pub(super) struct Fuel {
    /// By scope.
    pub payments: Vec<Payment>,
    headers: Vec<usize>,
    /// For each block, the instructions on the shortest way to its start.
    distance: HashMap<usize, usize>,
}

impl Fuel {
    /// A block that `is_entered` has a way in from another function.
    pub fn new(graph: &Graph, constants: &Constants, nest: &Nest, is_entered: &[bool]) -> Fuel {
        let mut distance: HashMap<usize, usize> = HashMap::new();
        for (block, _) in nest.flattened(0) {
            let behind = |from: &usize| Some(distance.get(from)? + graph.blocks[*from].range.len());
            let least = nest.predecessors(block).iter().filter_map(behind).min();
            distance.insert(block, least.filter(|_| !is_entered[block]).unwrap_or(0));
        }
        let scopes = 0..nest.scopes.len();
        let mut fuel = Fuel {
            payments: vec![Payment::None],
            headers: Vec::from_iter(scopes.clone().map(|scope| nest.front(Item::Loop(scope)))),
            distance,
        };
        for scope in scopes.skip(1) {
            let payment = fuel.choose(graph, constants, nest, scope, is_entered);
            fuel.payments.push(payment);
        }
        fuel
    }

    fn choose(
        &self,
        graph: &Graph,
        constants: &Constants,
        nest: &Nest,
        scope: usize,
        is_entered: &[bool],
    ) -> Payment {
        let (header, blocks) = (self.headers[scope], &nest.scopes[scope].blocks);
        if always_does_io(graph, nest, scope, header) {
            return Payment::None;
        }
        let is_closed = !blocks.iter().any(|&block| is_entered[block]);
        let Some(counter) = Counter::of(graph, nest, scope).filter(|_| is_closed) else {
            return Payment::EachTurn;
        };
        let ways = nest.predecessors(header).iter();
        let (latches, ways_in): (Vec<usize>, Vec<usize>) =
            ways.partition(|&&it| nest.is_in(it, scope));
        let size: usize = blocks.iter().map(|&it| graph.blocks[it].range.len()).sum();
        let most = SHORT_TURNS.min(SHORT_INSTRUCTIONS / size);
        if counter.turns(graph, constants, &ways_in, most).is_some() {
            return Payment::None;
        }
        let is_plain = |&block: &usize| {
            let fails = |next: usize| {
                let last = &graph.last(next).instruction;
                matches!(last, Instruction::Fail { .. }) || always_traps(last)
            };
            let mut ways_out = graph.blocks[block]
                .successors()
                .filter(|&it| !nest.is_in(it, scope));
            match latches.contains(&block) {
                true => ways_out.next().is_some(),
                false => ways_out.all(fails),
            }
        };
        let costs = latches.iter().map(|&latch| self.gap(graph, latch, header));
        match costs.min() {
            Some(cost) if blocks.iter().all(is_plain) => {
                Payment::Afterwards(Stretch::new(graph, blocks, counter, cost.max(1)))
            }
            _ => Payment::EachTurn,
        }
    }

    /// The headers at which a run may stop for want of fuel.
    pub fn pauses(&self) -> impl Iterator<Item = usize> {
        let loops = self.payments.iter().zip(&self.headers);
        loops.filter_map(|(payment, &header)| (!matches!(payment, Payment::None)).then_some(header))
    }

    /// The instructions on the shortest way to the end of a block.
    pub fn through(&self, graph: &Graph, block: usize) -> usize {
        self.distance[&block] + graph.blocks[block].range.len()
    }

    /// How much further along the end of `from` is than the start of `to`.
    pub fn gap(&self, graph: &Graph, from: usize, to: usize) -> usize {
        self.through(graph, from).saturating_sub(self.distance[&to])
    }

    /// An amount that is worth paying.
    pub fn notable(amount: usize) -> Option<usize> {
        (amount >= NEGLIGIBLE).then_some(amount)
    }
}

fn always_does_io(graph: &Graph, nest: &Nest, scope: usize, header: usize) -> bool {
    let (mut seen, mut stack) = (HashSet::new(), vec![header]);
    while let Some(block) = stack.pop() {
        if matches!(graph.last(block).instruction, Instruction::Step { step, .. } if step.is_io()) {
            continue;
        }
        for next in graph.blocks[block].successors() {
            if next == header {
                return false;
            }
            if nest.is_in(next, scope) && seen.insert(next) {
                stack.push(next);
            }
        }
    }
    true
}
