//! What is counted of steps.

/// What steps have done: those of one line, of one program or of a whole ring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// The steps that have ended, with a result or an error. Reading the clock or the pid is none.
    pub steps: u64,
    /// The reads and receives that brought bytes, and put them in the run's memory.
    pub copies: u64,
    /// Those of the `copies` that had borrowed cached pages, and were copied after all.
    pub late_copies: u64,
    /// The reads whose bytes were used in the page cache and never copied. Only a run in the kernel
    /// has any.
    pub views: u64,
    /// The steps that found a socket, pipe, timer, mutex or strand not ready, and the disk requests
    /// that were left in flight.
    pub waits: u64,
    /// The times that a run, or one step of it, was handed to a worker thread. A program has more
    /// than its lines if its runs compute for long or grow their heaps.
    pub hand_offs: u64,
}

impl Counts {
    /// A program from the builder can write over the kernel's counts, so they may be anything.
    pub(super) fn add(&mut self, more: Counts) {
        for (sum, part) in [
            (&mut self.steps, more.steps),
            (&mut self.copies, more.copies),
            (&mut self.late_copies, more.late_copies),
            (&mut self.views, more.views),
            (&mut self.waits, more.waits),
            (&mut self.hand_offs, more.hand_offs),
        ] {
            *sum = sum.saturating_add(part);
        }
    }
}
