//! Register allocation: where each variable lives.
//!
//! Nothing is recursive, so there is no stack. A spilled variable has 8 bytes of the window to
//! itself. Helpers are allocated first, and their callers keep clear of the registers they change.

use super::colour::{Colouring, Merged, Palette};
use super::interference::Interference;
use super::places::{Allocation, Place, Registers, SCRATCH, SCRATCH_WITH_SPILLS};
use super::split;
use crate::ir::{Function, Inst, Op};

fn all_but_scratch(scratch: u8) -> Registers {
    Registers::MAX >> scratch & !1
}

/// Gives the variables of a function registers, and says which were there to choose from.
fn choose(
    function: &Function,
    first_apart: usize,
    mut palette: Palette,
    callees: &[Allocation],
) -> (Merged, Colouring, Registers) {
    let mut graph = Interference::new(function, callees);
    if palette.upwards {
        let parameters = function.parameters.iter().copied();
        graph.wish(parameters, (1..).map(Place::Register));
    }
    let merged = Merged::new(graph, first_apart);
    let mut colouring = merged.colour(palette);
    if colouring.spills {
        palette.usable &= all_but_scratch(SCRATCH_WITH_SPILLS);
        colouring = merged.colour(palette);
    }
    (merged, colouring, palette.usable)
}

impl Allocation {
    /// `hot` has the registers that the loops of the functions so far use most. No variable gets one of those that are `kept`.
    pub fn new(
        function: &mut Function,
        is_entry: bool,
        callees: &[Allocation],
        hot: &mut Registers,
        kept: Registers,
        mut spill: impl FnMut() -> Place,
    ) -> Allocation {
        let palette = Palette {
            usable: all_but_scratch(SCRATCH) & !kept,
            hot: *hot,
            upwards: is_entry,
        };
        let count = function.types.len();
        let mut chosen = choose(function, count, palette, callees);
        if chosen.1.is_crowded
            && let Some(split) = split::around_loops(function)
            && let other = choose(&split, count, palette, callees)
            && other.1.cost < chosen.1.cost
        {
            (*function, chosen) = (split, other);
        }
        let (Merged { nodes, leaders, .. }, Colouring { colours, .. }, usable) = &chosen;
        *hot = chosen.1.hot;
        let mut places = vec![Place::NOWHERE; leaders.len()];
        for (var, node) in nodes.iter().enumerate().skip(1) {
            if leaders[var] == var && node.weight != 0 {
                places[var] = match colours[var] {
                    0 => spill(),
                    colour => Place::Register(colour.trailing_zeros() as u8),
                };
            }
        }
        let places: Vec<Place> = leaders.iter().map(|&leader| places[leader]).collect();
        let results = result_places(function, &places, *usable, spill);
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

/// Takes the moves that have become needless out of a function.
pub(super) fn remove_idle_moves(function: &mut Function, places: &[Place]) {
    let is_idle = |inst: &Inst| match inst.op {
        Op::Undefined => true,
        Op::Move => (inst.args[0].as_var())
            .is_some_and(|from| places[from.0 as usize] == places[inst.defs[0].0 as usize]),
        _ => false,
    };
    for block in &mut function.blocks {
        block.insts.retain(|inst| !is_idle(inst));
    }
    function.tidy();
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
