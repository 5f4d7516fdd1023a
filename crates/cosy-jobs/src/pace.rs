//! What makes a job pause between I/Os, or fail for being slow: `thinktime`, `flow` and `rate_min`.
//! The limits on rates are in `sequence`, since they choose between reads and writes.

use anyhow::{Result, ensure};

use crate::config::{IoEngine, Options};
use crate::crew::Member;
use crate::stats::Transfers;

/// No least rate holds for this long after the ramp.
const SETTLING_NS: u64 = 2_000_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Pause {
    Think,
    /// Until the other jobs of the flow have caught up.
    Turn,
}

pub struct Pace<'a> {
    pub options: &'a Options,
    pub member: &'a Member<'a>,
    /// Why the job may not go on. It ends the I/Os in flight before it waits.
    pub pause: Option<Pause>,
    /// Reads and writes.
    issued: u64,
    pub completed: u64,
    /// One of those counts when the job last thought, and whether it has issued any since.
    thought_at: u64,
    has_issued: bool,
    pub floor: Option<Floor<'a>>,
}

impl<'a> Pace<'a> {
    /// `None` if nothing paces the job.
    pub fn new(options: &'a Options, member: &'a Member<'a>) -> Option<Self> {
        let floor = Floor::new(options);
        let is_paced = floor.is_some() || options.flow != 0 || !options.thinktime.is_zero();
        is_paced.then_some(Pace {
            options,
            member,
            pause: None,
            issued: 0,
            completed: 0,
            thought_at: 0,
            has_issued: false,
            floor,
        })
    }

    /// Whether the job may start an I/O. If not, [`pause`](Self::pause) says why.
    pub fn admits(&mut self) -> bool {
        let options = self.options;
        // The I/Os of a compound are all made before the first is complete.
        let counts_issued = options.thinks_by_issued || options.ioengine == IoEngine::Cosy;
        let count = [self.completed, self.issued][usize::from(counts_issued)];
        let has_issued = std::mem::take(&mut self.has_issued) && !options.thinktime.is_zero();
        if has_issued && count >= self.thought_at + options.thinktime_blocks {
            (self.thought_at, self.pause) = (count, Some(Pause::Think));
        }
        if self.pause != Some(Pause::Think) {
            self.pause = (options.flow != 0 && self.member.is_ahead()).then_some(Pause::Turn);
        }
        self.pause.is_none()
    }

    /// Counts an I/O, which is a sync unless it `moves_data`.
    pub fn issue(&mut self, moves_data: bool) {
        self.issued += u64::from(moves_data);
        self.has_issued = moves_data;
        if self.options.flow != 0 {
            self.member.count_io();
        }
    }
}

/// `rate_min` or `rate_iops_min`.
pub struct Floor<'a> {
    options: &'a Options,
    /// For reads and for writes: when the cycle started, and the count then.
    cycles: [Option<(u64, u64)>; 2],
}

impl<'a> Floor<'a> {
    fn new(options: &'a Options) -> Option<Self> {
        let is_set = options.rate_min != [0; 2] || options.rate_iops_min != [0; 2];
        let cycles = [None; 2];
        is_set.then_some(Floor { options, cycles })
    }

    /// Fails if a cycle has just ended in which the job did too little. Measuring began `elapsed_ns` ago.
    pub fn check(&mut self, elapsed_ns: u64, done: &[Transfers; 2]) -> Result<()> {
        let options = self.options;
        for (direction, (cycle, done)) in self.cycles.iter_mut().zip(done).enumerate() {
            let (name, least, count) = match options.rate_min[direction] {
                0 => ("rate_iops_min", options.rate_iops_min[direction], done.ios),
                least => ("rate_min", least, done.bytes),
            };
            if elapsed_ns < SETTLING_NS || count == 0 {
                continue;
            }
            let (start, before) = *cycle.get_or_insert((elapsed_ns, count));
            let spent = u128::from(elapsed_ns - start);
            if spent >= options.rate_cycle.as_nanos() {
                let rate = u128::from(count - before) * 1_000_000_000 / spent;
                let what = ["reads", "writes"][direction];
                ensure!(
                    rate >= least.into(),
                    "{name}={least} is not met: the {what} came to {rate} a second"
                );
                *cycle = Some((elapsed_ns, count));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Spec;

    #[test]
    fn a_least_rate_holds_for_each_cycle_after_the_first_seconds() {
        for (options, name) in [
            ("rate_min=40k", "rate_min=40960"),
            ("rate_iops_min=10", "rate_iops_min=10"),
        ] {
            let spec = Spec::of(&format!("{options} rate_cycle=500"));
            let mut floor = Floor::new(&spec.options).unwrap();
            let mut check = |ms: u64, ios: u64| {
                let mut done = <[Transfers; 2]>::default();
                (done[0].ios, done[0].bytes) = (ios, ios * 4096);
                floor.check(ms * 1_000_000, &done)
            };
            for (ms, ios) in [
                (1, 1),
                (1999, 1),
                (2000, 1),
                (2499, 1),
                (2500, 6),
                (3000, 99),
            ] {
                check(ms, ios).unwrap();
            }
            let error = check(3500, 103).unwrap_err().to_string();
            assert!(error.starts_with(name), "{error}");
        }
    }
}
