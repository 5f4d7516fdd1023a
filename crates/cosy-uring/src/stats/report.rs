//! What a ring tells of its runs.

use super::counts::Counts;
use super::outline::Line;
use crate::error::Location;
use crate::execution::Execution;

/// What the runs of a ring have done, as [`Ring::stats`](crate::Ring::stats) tells.
///
/// Formatting it with `{}` gives a table for each program, with a row for each line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The runs that have ended.
    pub runs: u64,
    /// Those that ended with an error, or were cancelled.
    pub failures: u64,
    /// Those that had to wait for a window.
    pub memory_waits: u64,
    /// What their steps did.
    pub counts: Counts,
    /// The first 1,024 programs to end a run, in that order. Later ones count only in the sums
    /// above. A program whose runs were executed in two ways is here twice.
    pub programs: Vec<ProgramStats>,
}

/// What the runs of one program have done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProgramStats {
    /// The name of its function.
    pub name: String,
    /// Where these runs were executed, and whether as machine code.
    pub execution: Execution,
    /// The runs that have ended.
    pub runs: u64,
    /// Those that ended with an error, or were cancelled.
    pub failures: u64,
    /// Those that had to wait for a window.
    pub memory_waits: u64,
    /// What their steps did.
    pub counts: Counts,
    /// Each call that makes steps, in the order of the program, whether it was reached or not.
    pub lines: Vec<LineStats>,
}

/// What the steps of one call in the source have done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineStats {
    pub(super) line: Line,
    /// Their counts.
    pub counts: Counts,
}

impl LineStats {
    /// The index of the SQE of the first such step.
    pub fn instruction(&self) -> u32 {
        self.line.instruction
    }

    /// What the source calls it, such as `File::open`.
    pub fn operation(&self) -> &str {
        &self.line.operation
    }

    /// Where the source has it.
    pub fn location(&self) -> Option<Location<'_>> {
        self.line.location()
    }
}
