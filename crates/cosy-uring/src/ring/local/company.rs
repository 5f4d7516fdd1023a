//! Whether a run that only uses files has others to share a submission with.
//!
//! Alone, a request costs more than the syscall that it saves, and its task a wait as well. A run that
//! ends in its first poll shows nothing of other tasks, so every so often one is submitted to find out.

use crate::os::syscalls;

/// With fewer runs in one pass of the scheduler, each is better off by itself.
const FEWEST_RUNS: u32 = 4;
const RUNS_BETWEEN_TRIALS: u32 = 128;

pub(super) struct Company {
    /// Cached reads can become requests.
    batches: bool,
    /// The runs that have gone straight to the driver since its task last ran.
    joined: u32,
    /// How many more begin in their tasks.
    alone: u32,
}

impl Company {
    pub(super) fn new(has_queue: bool) -> Company {
        Company {
            batches: has_queue && !syscalls::are_cheap(),
            joined: 0,
            alone: 0,
        }
    }

    /// Returns whether the next run is to go straight to the driver.
    #[inline]
    pub(super) fn join(&mut self) -> bool {
        let joins = self.batches && self.alone == 0;
        self.joined += u32::from(joins);
        self.alone = self.alone.saturating_sub(1);
        joins
    }

    /// The driver's task runs.
    pub(super) fn end_pass(&mut self) {
        if (1..FEWEST_RUNS).contains(&std::mem::take(&mut self.joined)) {
            self.alone = RUNS_BETWEEN_TRIALS;
        }
    }
}
