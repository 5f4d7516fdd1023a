//! Register allocation, by coalescing and colouring the interference graph.
//!
//! Nothing is recursive, so there is no stack. A spilled variable has 8 bytes of the window to
//! itself. Helpers are allocated first, and their callers keep clear of the registers they change.

use std::cmp::Reverse;

use cosy_isa::Builder;

use super::interference::{Interference, Node};
use crate::ir::{Function, Op};

/// A set of registers, a bit for each.
pub(super) type Registers = u32;

const LAST_REGISTER: u8 = cosy_sys::COSY_MAX_REGS as u8 - 1;
/// The registers that single instructions may need for values that the machine wants in one.
const SCRATCH: u8 = 3;
/// The same where variables are spilled: enough for all the fields of a rename, and a timeout.
const SCRATCH_WITH_SPILLS: u8 = 7;

/// The scratch registers are the last ones.
pub(super) fn scratch(index: u8) -> u8 {
    LAST_REGISTER - index
}

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Register(u8),
    /// At this address.
    Window(u64),
}

impl Place {
    /// Register 0, for a variable that nothing needs.
    pub const NOWHERE: Place = Place::Register(0);

    pub fn registers(self) -> Registers {
        match self {
            Place::Register(number @ 1..) => 1 << number,
            _ => 0,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Allocation {
    /// Indexed by variable.
    pub places: Vec<Place>,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
    /// The registers that a call may change.
    pub changed: Registers,
}

fn all_but_scratch(scratch: u8) -> Registers {
    Registers::MAX >> scratch & !1
}

impl Allocation {
    pub fn new(
        function: &Function,
        is_entry: bool,
        callees: &[Allocation],
        builder: &mut Builder,
    ) -> Allocation {
        let mut graph = Interference::new(function, callees);
        if is_entry {
            graph.wish(
                function.parameters.iter().copied(),
                (1..).map(Place::Register),
            );
        }
        let leaders = coalesce(&mut graph);
        let mut usable = all_but_scratch(SCRATCH);
        let (mut colours, spills) = colour(&graph.nodes, &leaders, usable, is_entry);
        if spills {
            usable = all_but_scratch(SCRATCH_WITH_SPILLS);
            colours = colour(&graph.nodes, &leaders, usable, is_entry).0;
        }
        let mut spill = || Place::Window(builder.reserve(8, 8).addr.imm);
        let mut places = vec![Place::NOWHERE; leaders.len()];
        for (var, node) in graph.nodes.iter().enumerate().skip(1) {
            if leaders[var] == var && node.weight != 0 {
                places[var] = match colours[var] {
                    0 => spill(),
                    colour => Place::Register(colour.trailing_zeros() as u8),
                };
            }
        }
        let places: Vec<Place> = leaders.iter().map(|&leader| places[leader]).collect();
        let results = result_places(function, &places, usable, spill);
        let mut changed = !usable;
        for place in places.iter().chain(&results) {
            changed |= place.registers();
        }
        for inst in function.insts() {
            if let Op::Call(callee) = inst.op {
                changed |= callees[callee.0 as usize].changed;
            }
        }
        let parameters = function
            .parameters
            .iter()
            .map(|var| places[var.0 as usize])
            .collect();
        Allocation {
            places,
            parameters,
            results,
            changed,
        }
    }
}

/// Merges the two sides of moves where they do not interfere, the most used first. Gives for each
/// variable the one that now stands for it.
fn coalesce(graph: &mut Interference) -> Vec<usize> {
    let nodes = &mut graph.nodes;
    let mut leaders: Vec<usize> = (0..nodes.len()).collect();
    let find = |leaders: &[usize], var: u32| {
        let mut var = var as usize;
        while leaders[var] != var {
            var = leaders[var];
        }
        var
    };
    graph.moves.sort_by_key(|&(weight, ..)| Reverse(weight));
    for &(_, to, from) in &graph.moves {
        let (mut small, mut large) = (find(&leaders, to), find(&leaders, from));
        if small == large || small == 0 || nodes[small].spilled || nodes[large].spilled {
            continue;
        }
        if nodes[small].neighbours.len() > nodes[large].neighbours.len() {
            (small, large) = (large, small);
        }
        if nodes[small]
            .neighbours
            .iter()
            .all(|&other| find(&leaders, other) != large)
        {
            let mut merged = std::mem::take(&mut nodes[small]);
            let node = &mut nodes[large];
            node.neighbours.append(&mut merged.neighbours);
            node.weight += merged.weight;
            node.forbidden |= merged.forbidden;
            node.wish |= merged.wish;
            leaders[small] = large;
        }
    }
    (0..nodes.len())
        .map(|var| find(&leaders, var as u32))
        .collect()
}

/// Gives each leader a register, or none, the most used first. Also says whether any got none.
///
/// The entry counts from the first register, where its arguments are, and helpers from the last.
fn colour(
    nodes: &[Node],
    leaders: &[usize],
    usable: Registers,
    upwards: bool,
) -> (Vec<Registers>, bool) {
    let mut order: Vec<usize> = (1..nodes.len())
        .filter(|&var| nodes[var].weight != 0)
        .collect();
    order.sort_by_key(|&var| Reverse(nodes[var].weight));
    let mut colours = vec![0; nodes.len()];
    let mut spills = false;
    for var in order {
        let node = &nodes[var];
        let (mut taken, mut wanted) = (node.forbidden, 0);
        for &other in &node.neighbours {
            let other = leaders[other as usize];
            taken |= colours[other];
            wanted |= nodes[other].wish;
        }
        let free = if node.spilled { 0 } else { usable & !taken };
        match [free & node.wish, free & !wanted, free]
            .into_iter()
            .find(|&choice| choice != 0)
        {
            Some(choice) if upwards => colours[var] = 1 << choice.trailing_zeros(),
            Some(choice) => colours[var] = 1 << choice.ilog2(),
            None => spills = true,
        }
    }
    (colours, spills)
}

/// Where a helper leaves its results: if it can, where its last `Return` has them anyway.
fn result_places(
    function: &Function,
    places: &[Place],
    mut free: Registers,
    mut spill: impl FnMut() -> Place,
) -> Vec<Place> {
    let mut results = vec![Place::NOWHERE; function.results.len()];
    let mut ends = function.blocks.iter().map(|block| block.terminator());
    if let Some(end) = ends.rfind(|end| matches!(end.op, Op::Return)) {
        for (result, arg) in results.iter_mut().zip(&end.args) {
            let place = places[arg.var.0 as usize];
            if free & place.registers() != 0 {
                free &= !place.registers();
                *result = place;
            }
        }
    }
    for result in results
        .iter_mut()
        .filter(|result| **result == Place::NOWHERE)
    {
        *result = free
            .checked_ilog2()
            .map_or_else(&mut spill, |number| Place::Register(number as u8));
        free &= !result.registers();
    }
    results
}
