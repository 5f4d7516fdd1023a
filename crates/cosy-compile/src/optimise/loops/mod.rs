//! Does several turns of an innermost loop in one piece of straight code.
//!
//! The turns then share the loop's tests, its fuel, and the kernel's checks of their addresses,
//! which differ only by constants. The loop itself stays behind the copies, and does whatever they
//! leave.

mod copy;
mod lanes;
mod shape;
mod strip;
mod tails;

use std::cmp::Reverse;

use self::shape::Shape;
use self::strip::MAX_TURNS;
use crate::ir::Function;

/// How many instructions a module may grow by.
pub(super) const MAX_GROWTH: usize = 1024;
/// The most instructions in the copies of one loop.
const MAX_COPIED: usize = 192;
/// The same for a loop that ends at what it finds, which is often soon.
const MAX_SEARCH: usize = 48;
/// The same for a loop whose every turn is copied.
const MAX_PEELED: usize = 96;
/// The most that a loop whose turns cannot be copied may grow by.
const MAX_DUPLICATED: usize = 48;
/// The turns to copy of a short loop that may end early, if not all fit.
const FIRST_TURNS: usize = 4;

/// Takes the instructions that it adds from `room`, for the deepest loops first. Says whether it
/// has added any.
pub(super) fn unroll(function: &mut Function, room: &mut usize) -> bool {
    let before = *room;
    let mut shapes = shape::innermost(function, MAX_COPIED / 2);
    shapes.sort_by_key(|shape| Reverse(shape.depth));
    for mut shape in shapes {
        let fitting = |limit: usize| limit.min(*room) / shape.size;
        let uses_memory = shape.accesses(function).next().is_some();
        let may_end_early = shape.exits() > 1;
        let peeled = fitting(MAX_PEELED);
        let copied = fitting(if strip::searches(function, &shape) {
            MAX_SEARCH
        } else {
            MAX_COPIED
        });
        let most = shape.most_turns(function).unwrap_or(usize::MAX);
        let is_short = most <= MAX_TURNS + 1;
        let factor = copied.min(MAX_TURNS).min(most - 1);
        let turns = if is_short && most <= peeled {
            peel(function, &mut shape, most, true)
        } else if is_short && may_end_early {
            peel(function, &mut shape, peeled.min(FIRST_TURNS), false)
        } else if factor >= 2 && uses_memory {
            strip::mine(function, &mut shape, 1 << factor.ilog2())
        } else {
            0
        };
        *room -= match turns {
            0 if uses_memory => tails::duplicate(function, &shape, MAX_DUPLICATED.min(*room)),
            _ => turns * shape.size,
        };
    }
    function.tidy();
    *room != before
}

/// Puts copies of the first turns in front of a loop. Its counters are constants in those.
fn peel(function: &mut Function, shape: &mut Shape, turns: usize, is_all: bool) -> usize {
    if turns > 0 {
        let entrance = match is_all {
            true => shape.detach(function),
            false => shape.fork(function),
        };
        let (guarded, passed) = strip::guard(function, shape, entrance, turns);
        let (first, last) = copy::turns(function, shape, turns, &passed, false);
        function.blocks[guarded].next = vec![first];
        function.blocks[last].next = vec![shape.blocks[0]];
    }
    turns
}
