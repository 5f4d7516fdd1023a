//! `rate` and `rate_iops`: when the next read is due, and when the next write.

use super::io::Operation;
use crate::config::Spec;
use crate::random::Stream;

const SECOND_NS: u128 = 1_000_000_000;

/// A job that has fallen behind its schedule catches up at full speed. A pair is for reads and writes.
pub struct Throttle<'a> {
    spec: &'a Spec,
    /// Zero for no limit.
    bytes_per_second: [u128; 2],
    /// When the schedule started: with the first I/O, and again after the ramp.
    epoch: Option<u64>,
    has_ramped: bool,
    bytes: [u64; 2],
    /// From the epoch.
    due_ns: [u64; 2],
    /// What waits for its time.
    held: Option<Operation>,
}

impl<'a> Throttle<'a> {
    pub fn new(spec: &'a Spec) -> Option<Self> {
        let options = &spec.options;
        // As in fio, `rate_iops` counts I/Os of the least length.
        let bytes_per_second = [0, 1].map(|direction| {
            let least = u128::from(spec.lengths[direction].min);
            u128::from(options.rate[direction]) + u128::from(options.rate_iops[direction]) * least
        });
        (bytes_per_second != [0; 2]).then_some(Throttle {
            spec,
            bytes_per_second,
            epoch: None,
            has_ramped: options.ramp_time.is_zero(),
            bytes: [0; 2],
            due_ns: [0; 2],
            held: None,
        })
    }

    /// When what is held will be due.
    pub fn held_until(&self) -> Option<u64> {
        Some(self.epoch?.saturating_add(self.due_ns[self.held? as usize]))
    }

    /// What may be done `now`, if anything. A mix that is ahead in the `wanted` direction takes the
    /// other, if that is due sooner.
    pub fn admit(&mut self, now: u64, wanted: impl FnOnce() -> Operation) -> Option<Operation> {
        let options = &self.spec.options;
        let mut elapsed = now - *self.epoch.get_or_insert(now);
        let ramp_ns = options.ramp_time.as_nanos() as u64;
        if !self.has_ramped && elapsed >= ramp_ns {
            elapsed -= ramp_ns;
            (self.epoch, self.has_ramped) = (Some(now - elapsed), true);
            (self.bytes, self.due_ns) = ([0; 2], [0; 2]);
        }
        let due = |operation: Operation| self.due_ns[operation as usize].max(elapsed);
        let operation = self.held.unwrap_or_else(|| {
            let wanted = wanted();
            let (other, share) = match wanted {
                Operation::Read => (Operation::Write, 100 - options.rwmixread),
                _ => (Operation::Read, options.rwmixread),
            };
            let may_switch = options.rw.reads && options.rw.writes && share != 0;
            match may_switch && due(other) < due(wanted) {
                true => other,
                false => wanted,
            }
        });
        self.held = (due(operation) > elapsed).then_some(operation);
        self.held.is_none().then_some(operation)
    }

    /// Puts off the next I/O in the direction of one that has `len` bytes.
    pub fn charge(&mut self, direction: usize, len: u64, arrivals: &mut Stream) {
        let rate = self.bytes_per_second[direction];
        if rate == 0 {
            return;
        }
        let ns_for =
            |bytes: u64| (u128::from(bytes) * SECOND_NS / rate).min(u64::MAX.into()) as u64;
        self.bytes[direction] += len;
        let due = &mut self.due_ns[direction];
        if self.spec.options.is_poisson {
            let mean = ns_for(self.spec.lengths[direction].min.into());
            let uniform = (arrivals.word() as f64 + 1.0) / (arrivals.max_word() as f64 + 1.0);
            *due = due.saturating_add((mean as f64 * -uniform.ln()) as u64);
        } else {
            *due = ns_for(self.bytes[direction]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Operation::{Read, Write};
    use super::*;

    const MS: u64 = 1_000_000;

    /// The first I/Os of a job that wants to read, with their times on a clock that only waiting moves.
    fn schedule(options: &str, ios: usize) -> Vec<(Operation, u64)> {
        let spec = Spec::of(options);
        let mut throttle = Throttle::new(&spec).unwrap();
        let (mut now, mut arrivals, mut all) = (0, Stream::narrow(1), Vec::new());
        while all.len() < ios {
            match throttle.admit(now, || Read) {
                Some(operation) => {
                    throttle.charge(operation as usize, 4096, &mut arrivals);
                    all.push((operation, now));
                }
                None => now = throttle.held_until().unwrap(),
            }
        }
        all
    }

    #[test]
    fn ios_are_evenly_spaced() {
        for options in ["rate_iops=100", "rate=400k", "rate=400k,1"] {
            let expected = [0, 10, 20, 30].map(|ms| (Read, ms * MS));
            assert_eq!(schedule(options, 4), expected, "{options}");
        }
        // The ramp ends at 15 ms, and what is due by the new schedule is made up for.
        let ramped = schedule("rate_iops=100 ramp_time=15ms", 5);
        assert_eq!(ramped, [0, 10, 20, 25, 35].map(|ms| (Read, ms * MS)));
    }

    #[test]
    fn the_rates_of_a_mix_win_over_its_shares() {
        let count = |options| {
            schedule(options, 400)
                .iter()
                .filter(|io| io.0 == Write)
                .count()
        };
        assert_eq!(count("rw=rw rate_iops=100,300"), 300);
        assert_eq!(count("rw=rw rate_iops=100,"), 399);
        assert_eq!(count("rw=rw rate_iops=100,300 rwmixread=100"), 0);
    }

    #[test]
    fn poisson_gaps_are_exponential() {
        let all = schedule("rate_iops=1000 rate_process=poisson", 10_001);
        assert!((9_700..10_300).contains(&(all[10_000].1 / MS)));
        // 1/e of them are longer than the mean.
        let long = all.windows(2).filter(|pair| pair[1].1 - pair[0].1 > MS);
        assert!((3_500..3_850).contains(&long.count()));
    }
}
