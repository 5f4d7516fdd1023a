//! The setting in which a workload is measured.

use std::path::Path;

use cosy::Ring;

use super::progress::Progress;

/// What a workload is given.
pub struct Bench<'a> {
    pub ring: &'a Ring,
    /// An empty folder, which is removed afterwards.
    pub dir: &'a Path,
    /// The variants to measure, or none for all.
    pub variants: &'a [String],
    pub scale: f64,
    /// As `--rounds` gives them.
    pub chosen_rounds: Option<u32>,
    pub default_rounds: u32,
    pub counts_syscalls: bool,
    pub progress: &'a Progress,
}

impl Bench<'_> {
    /// The number of timed passes. `divisor` applies only to the default.
    pub fn rounds(&self, divisor: u32) -> u32 {
        self.chosen_rounds
            .unwrap_or(self.default_rounds.div_ceil(divisor))
    }

    /// `count` times `--scale`, and at least 1.
    pub fn scaled(&self, count: usize) -> usize {
        (count as f64 * self.scale).ceil() as usize
    }
}
