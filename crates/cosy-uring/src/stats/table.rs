//! A report as text.

use std::fmt;

use super::counts::Counts;
use super::report::{ProgramStats, Stats};

const HEADINGS: [&str; 6] = ["steps", "copies", "late", "views", "waits", "hand-offs"];

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_runs(f, self.runs, self.failures, self.memory_waits)?;
        (self.programs.iter()).try_for_each(|program| write!(f, "\n\n{program}"))
    }
}

impl fmt::Display for ProgramStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})\n  ", self.name, self.execution)?;
        write_runs(f, self.runs, self.failures, self.memory_waits)?;
        write_row(f, HEADINGS)?;
        let mut unplaced = self.counts.hand_offs;
        for line in (self.lines.iter()).filter(|line| line.counts != Counts::default()) {
            unplaced = unplaced.saturating_sub(line.counts.hand_offs);
            write_row(f, cells(line.counts))?;
            match line.location() {
                Some(location) => write!(f, "  {location} {}", line.operation())?,
                None => write!(f, "  SQE {} {}", line.instruction(), line.operation())?,
            }
        }
        if unplaced != 0 {
            write_row(f, [0, 0, 0, 0, 0, unplaced])?;
            f.write_str("  between steps")?;
        }
        Ok(())
    }
}

fn write_runs(f: &mut fmt::Formatter<'_>, runs: u64, failures: u64, waits: u64) -> fmt::Result {
    write!(
        f,
        "runs: {runs}, failed: {failures}, waited for memory: {waits}"
    )
}

fn cells(it: Counts) -> [u64; 6] {
    [
        it.steps,
        it.copies,
        it.late_copies,
        it.views,
        it.waits,
        it.hand_offs,
    ]
}

fn write_row(f: &mut fmt::Formatter<'_>, cells: [impl fmt::Display; 6]) -> fmt::Result {
    f.write_str("\n")?;
    cells.iter().try_for_each(|cell| write!(f, " {cell:>9}"))
}
