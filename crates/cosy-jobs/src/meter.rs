//! Keeps a job's time: its ramp, its deadline, and the statistics in between.

use crate::config::{Options, Spec};
use crate::logs::Logs;
use crate::os::now;
use crate::os::usage::Usage;
use crate::sequence::{Io, Operation};
use crate::stats::Stats;

/// When an I/O was made, handed to the kernel, and found complete.
#[derive(Clone, Copy)]
pub struct Times {
    /// `None` for a step of a compound, which is timed from the end of the one before.
    pub made: Option<u64>,
    pub issued: u64,
    pub ended: u64,
}

pub struct Meter<'a> {
    options: &'a Options,
    pub stats: Stats,
    pub logs: Option<Box<Logs>>,
    /// When the ramp ends, until it has.
    ramp_end: Option<u64>,
    pub deadline: u64,
    /// Up to here there is nothing to do but count.
    next_event: u64,
    is_over: bool,
    has_slat: bool,
    /// When the ramp ends, or ended.
    epoch: u64,
    /// Up to here the time has been booked.
    booked: u64,
    usage: Usage,
}

impl<'a> Meter<'a> {
    pub fn start(spec: &'a Spec) -> Meter<'a> {
        let options = &spec.options;
        let (usage, now) = (Usage::of_thread(), now());
        let ramp_end = now + options.ramp_time.as_nanos() as u64;
        Meter {
            options,
            stats: Stats::starting_at(now),
            ramp_end: (ramp_end != now).then_some(ramp_end),
            deadline: match options.runtime.as_nanos() as u64 {
                0 => u64::MAX,
                runtime => ramp_end + runtime,
            },
            next_event: now,
            is_over: false,
            has_slat: spec.has_slat(),
            logs: None,
            epoch: ramp_end,
            booked: now,
            usage,
        }
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    pub fn is_ramping(&self) -> bool {
        self.ramp_end.is_some()
    }

    /// For how long [`stats`](Self::stats) have counted what will be reported.
    pub fn measured_ns(&self, now: u64) -> u64 {
        match self.is_ramping() {
            true => 0,
            false => now.saturating_sub(self.epoch),
        }
    }

    /// Notices the end of the ramp or of the job, and takes the samples that are due.
    #[inline]
    pub fn tick(&mut self, now: u64) {
        if now >= self.next_event {
            self.attend(now);
        }
    }

    #[inline]
    pub fn record(&mut self, io: &Io, times: Times) {
        self.tick(times.ended);
        // A compound may be reaped after the ramp with I/Os from before.
        if times.ended < self.booked {
            return;
        }
        let clat = times.ended.saturating_sub(times.issued);
        let Some(transfers) = self.stats.transfers.get_mut(io.operation as usize) else {
            self.stats.fsyncs += u64::from(io.operation == Operation::Fsync);
            self.stats.sync_lat.add(clat);
            return self.stats.sync_distribution.add(clat);
        };
        transfers.ios += 1;
        transfers.bytes += u64::from(io.len);
        if self.options.gtod_reduce {
            return;
        }
        let mut lat = clat;
        transfers.clat.add(clat);
        if let Some(made) = times.made {
            lat = times.ended - made;
            transfers.lat.add(lat);
            if self.has_slat {
                transfers.slat.add(times.issued - made);
            }
        }
        let wants_lat = self.options.lat_percentiles;
        transfers
            .distribution
            .add(if wants_lat { lat } else { clat });
        if let (Some(logs), None) = (&mut self.logs, self.ramp_end) {
            let at = times.ended.saturating_sub(self.epoch);
            logs.add(io, at, [lat.saturating_sub(clat), clat, lat]);
        }
    }

    #[cold]
    fn attend(&mut self, now: u64) {
        if let Some(end) = self.ramp_end.take_if(|end| now >= *end) {
            (self.stats, self.booked) = (Stats::starting_at(end), end);
            self.usage = Usage::of_thread();
        }
        self.is_over |= now >= self.deadline;
        let next = self.ramp_end.unwrap_or(self.deadline);
        let period_ns = self.options.bwavgtime.as_nanos() as u64;
        self.next_event = self.stats.sample(now, period_ns).min(next);
    }

    /// Books the time since the last call to the reads, to the writes, or to both.
    pub fn book(&mut self, directions: [bool; 2]) {
        let now = now();
        let elapsed = now - std::mem::replace(&mut self.booked, now);
        self.is_over |= now >= self.deadline;
        self.stats.runtime += elapsed;
        for (transfers, is_active) in self.stats.transfers.iter_mut().zip(directions) {
            transfers.runtime += if is_active { elapsed } else { 0 };
        }
    }

    pub fn finish(mut self) -> Stats {
        self.stats.usage = Usage::of_thread().combine(self.usage, u64::saturating_sub);
        for transfers in &mut self.stats.transfers {
            if transfers.lat.count == 0 {
                transfers.lat = transfers.clat;
            }
            if transfers.ios == 0 {
                transfers.runtime = 0;
            }
        }
        self.stats
    }
}
