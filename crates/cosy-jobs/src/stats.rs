//! What is counted and timed while a job runs. Times are in nanoseconds.

use hdrhistogram::Histogram;

use crate::os::usage::Usage;

/// Longer latencies count as this in percentiles: about 18 minutes.
const LONGEST_NS: u64 = 1 << 40;

/// The extremes, mean and deviation of a series.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub count: u64,
    pub min: u64,
    pub max: u64,
    sum: u128,
    squares: u128,
}

impl Summary {
    #[inline]
    pub fn add(&mut self, value: u64) {
        self.merge(&Summary {
            count: 1,
            min: value,
            max: value,
            sum: value.into(),
            squares: u128::from(value) * u128::from(value),
        });
    }

    #[inline]
    fn merge(&mut self, other: &Summary) {
        if other.count != 0 && (self.count == 0 || other.min < self.min) {
            self.min = other.min;
        }
        self.max = self.max.max(other.max);
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64
    }

    pub fn deviation(&self) -> f64 {
        let spread = self.squares as f64 - self.sum as f64 * self.mean();
        (spread.max(0.0) / (self.count.max(2) - 1) as f64).sqrt()
    }
}

/// Latencies, to within 1%.
#[derive(Clone)]
pub struct Distribution(Histogram<u64>);

impl Default for Distribution {
    fn default() -> Self {
        Distribution(Histogram::new(2).expect("two digits are allowed"))
    }
}

impl Distribution {
    #[inline]
    pub fn add(&mut self, ns: u64) {
        let added = self.0.record(ns.min(LONGEST_NS));
        added.expect("the histogram grows as needed");
    }

    pub fn merge(&mut self, other: &Distribution) {
        self.0.add(&other.0).expect("the histogram grows as needed");
    }

    pub fn percentile(&self, percent: f64, series: &Summary) -> u64 {
        let value = self.0.value_at_percentile(percent);
        self.0
            .median_equivalent(value)
            .clamp(series.min, series.max)
    }

    /// Each latency that has occurred, and how often.
    pub fn counts(&self) -> impl Iterator<Item = (u64, u64)> {
        let values = self.0.iter_recorded();
        values.map(|value| (value.value_iterated_to(), value.count_at_value()))
    }
}

/// A rate that was sampled over time. Those of a group's jobs add up, as in fio.
#[derive(Clone, Default)]
pub struct Rate(Vec<Summary>);

impl Rate {
    fn add(&mut self, sample: u64) {
        self.0.resize(1, Summary::default());
        self.0[0].add(sample);
    }

    pub fn total<T: std::iter::Sum>(&self, of: impl Fn(&Summary) -> T) -> T {
        self.0.iter().map(of).sum()
    }
}

/// The reads, or the writes.
#[derive(Clone, Default)]
pub struct Transfers {
    pub ios: u64,
    pub bytes: u64,
    pub short_ios: u64,
    pub runtime: u64,
    /// From the making of an I/O to its submission, from there to its completion, and both.
    pub slat: Summary,
    pub clat: Summary,
    pub lat: Summary,
    /// Of `clat`, or of `lat` with `lat_percentiles`.
    pub distribution: Distribution,
    pub kib_per_second: Rate,
    pub ios_per_second: Rate,
    /// `ios` and `bytes` at the last sample.
    sampled: (u64, u64),
}

impl Transfers {
    pub fn per_second(&self, count: u64) -> f64 {
        count as f64 * 1e9 / self.runtime.max(1) as f64
    }

    fn sample(&mut self, elapsed: u64) {
        if self.ios != 0 {
            let rate = |count: u64| (count as f64 * 1e9 / elapsed as f64) as u64;
            let (ios, bytes) = std::mem::replace(&mut self.sampled, (self.ios, self.bytes));
            self.ios_per_second.add(rate(self.ios - ios));
            self.kib_per_second.add(rate(self.bytes - bytes) / 1024);
        }
    }

    fn merge(&mut self, other: &Transfers) {
        self.ios += other.ios;
        self.bytes += other.bytes;
        self.short_ios += other.short_ios;
        self.runtime = self.runtime.max(other.runtime);
        self.slat.merge(&other.slat);
        self.clat.merge(&other.clat);
        self.lat.merge(&other.lat);
        self.distribution.merge(&other.distribution);
        self.kib_per_second.0.extend(&other.kib_per_second.0);
        self.ios_per_second.0.extend(&other.ios_per_second.0);
    }
}

/// How often a number of I/Os fell into each of fio's seven classes.
pub type Classes = [u64; 7];

#[derive(Clone, Default)]
pub struct Stats {
    /// Reads and writes.
    pub transfers: [Transfers; 2],
    /// Those that the option `fsync` asked for, which is all that fio counts.
    pub fsyncs: u64,
    /// Of every kind of sync.
    pub sync_lat: Summary,
    pub sync_distribution: Distribution,
    pub depths: Classes,
    pub submissions: Classes,
    pub completions: Classes,
    pub compounds: u64,
    /// Summed over a group.
    pub runtime: u64,
    pub usage: Usage,
    sampled_at: u64,
}

impl Stats {
    pub fn starting_at(now: u64) -> Stats {
        Stats {
            sampled_at: now,
            ..Stats::default()
        }
    }

    /// Notes that `ios` were started, with `depth` in flight.
    #[inline]
    pub fn started(&mut self, ios: usize, depth: usize) {
        self.depths[depth.ilog2().min(6) as usize] += ios as u64;
    }

    #[inline]
    pub fn submitted(&mut self, ios: usize) {
        self.submissions[batch_class(ios)] += 1;
    }

    #[inline]
    pub fn completed(&mut self, ios: usize) {
        self.completions[batch_class(ios)] += 1;
    }

    /// Samples the rates if that is due, and returns when it is due next.
    pub fn sample(&mut self, now: u64, period_ns: u64) -> u64 {
        let elapsed = now.saturating_sub(self.sampled_at);
        if elapsed >= period_ns {
            self.sampled_at = now;
            self.transfers.iter_mut().for_each(|t| t.sample(elapsed));
        }
        self.sampled_at + period_ns
    }

    pub fn merge(&mut self, other: &Stats) {
        for (own, other) in self.transfers.iter_mut().zip(&other.transfers) {
            own.merge(other);
        }
        self.fsyncs += other.fsyncs;
        self.sync_lat.merge(&other.sync_lat);
        self.sync_distribution.merge(&other.sync_distribution);
        for class in 0..self.depths.len() {
            self.depths[class] += other.depths[class];
            self.submissions[class] += other.submissions[class];
            self.completions[class] += other.completions[class];
        }
        self.compounds += other.compounds;
        self.runtime += other.runtime;
        self.usage = self.usage.combine(other.usage, u64::saturating_add);
    }
}

/// The classes end at 0, 4, 8, 16, 32 and 64.
#[inline]
fn batch_class(ios: usize) -> usize {
    match ios {
        0 => 0,
        _ => (ios - 1).max(2).ilog2().min(6) as usize,
    }
}
