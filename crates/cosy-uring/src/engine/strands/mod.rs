//! The strands of a run in this process.
//!
//! Each has a runner, and the job's runner is that of the strand whose turn it is. A strand that is
//! *alone*, because all others wait in `JOIN`, pauses as a run without strands does. Otherwise the
//! job stays with its driver, which is given an [order](table::Order) for each strand that pauses.

mod ending;
pub(super) mod errand;
mod family;
pub(super) mod table;
mod tags;
mod turns;
mod waits;
