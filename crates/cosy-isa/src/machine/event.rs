//! What a machine tells its engine, and how an engine ends a run.

use super::action::DueStep;
use crate::codes::Reason;

/// Why [`Machine::run`](super::Machine::run) returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The engine must do a step, and then call [`Machine::complete`](super::Machine::complete) or [`Machine::abort`](super::Machine::abort).
    Step(DueStep),
    /// A slice of fuel is spent. The engine may let others run, and check for a cancel or the deadline. One of
    /// several strands also yields between its failure and its undo blocks.
    Yield,
    /// The run is over, and so are its undo blocks.
    End(Result<Exit, Failure>),
}

/// How a run succeeded. Its values are in [`Machine::results`](super::Machine::results).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    /// The SQE at which it ended.
    pub index: u32,
    /// The number of results.
    pub results: u8,
    /// Bit `i` is set if result `i` is a slot, which the engine returns as an fd.
    pub files: u16,
}

/// How a run failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The SQE at which it failed.
    pub index: u32,
    /// Why.
    pub reason: Reason,
    /// The positive errno.
    pub errno: i32,
    /// The bytes that a step had moved, the operand of `FAIL`, or operand `a` of a `BadIndex`.
    pub detail: u64,
    /// Operand B of a `BadIndex`, and otherwise 0.
    pub bound: u64,
}

impl Failure {
    pub(super) fn new(index: u32, reason: Reason) -> Self {
        Self {
            index,
            reason,
            errno: reason.errno().unwrap_or_default(),
            detail: 0,
            bound: 0,
        }
    }
}

/// Why an engine ends a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abort {
    /// It was canceled.
    Canceled,
    /// Its deadline passed.
    Deadline,
    /// It exited, but a file among its results could not be returned. This is the errno.
    BadFile(i32),
    /// It has too many strands, or one of them has ended before its children.
    Limit,
    /// There is no memory for a strand.
    NoMemory,
}
