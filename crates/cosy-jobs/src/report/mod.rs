//! The results of jobs, added up as `group_reporting` asks.

mod json;
mod normal;

use anyhow::Result;

use crate::config::{Config, IoEngine, Job, Options};
use crate::machine::Machine;
use crate::stats::{Classes, Distribution, Stats, Summary};
use crate::worker::Outcome;

const VERSION: &str = concat!("cosy-bench-", env!("CARGO_PKG_VERSION"));
const DEPTH_CLASSES: [&str; 7] = ["1", "2", "4", "8", "16", "32", ">=64"];
const BATCH_CLASSES: [&str; 7] = ["0", "4", "8", "16", "32", "64", ">=64"];

pub struct Report<'a> {
    config: &'a Config,
    /// If a job has the `cosy` ioengine.
    ring: Option<&'a cosy::Ring>,
    machine: Machine,
    entries: Vec<Entry<'a>>,
}

/// A job, or a group under the name of its first job.
struct Entry<'a> {
    job: &'a Job,
    members: usize,
    stats: Stats,
    errno: i32,
}

impl<'a> Report<'a> {
    pub fn new(
        config: &'a Config,
        outcomes: &[Outcome],
        ring: Option<&'a cosy::Ring>,
    ) -> Result<Report<'a>> {
        let mut entries = Vec::<Entry<'_>>::new();
        for (job, outcome) in config.jobs.iter().zip(outcomes) {
            let errno = outcome.failure.as_ref().map_or(0, |failure| failure.errno);
            match entries.last_mut() {
                Some(entry) if job.spec.options.group_reporting && entry.job.group == job.group => {
                    entry.members += 1;
                    entry.stats.merge(&outcome.stats);
                    entry.errno = if entry.errno == 0 { errno } else { entry.errno };
                }
                _ => entries.push(Entry {
                    job,
                    members: 1,
                    stats: outcome.stats.clone(),
                    errno,
                }),
            }
        }
        // The file system is that of the first job's files, which may have been removed.
        let first = std::path::absolute(&config.jobs[0].paths()[0])?;
        let place = first.ancestors().find(|path| path.exists());
        Ok(Report {
            config,
            ring,
            machine: Machine::detect(place.unwrap_or(&first))?,
            entries,
        })
    }

    /// The engine behind the `cosy` ioengine, if the job has that.
    fn engine_of(&self, job: &Job) -> Option<cosy::Engine> {
        let is_cosy = job.spec.options.ioengine == IoEngine::Cosy;
        self.ring.filter(|_| is_cosy).map(cosy::Ring::engine)
    }
}

impl Entry<'_> {
    fn options(&self) -> &Options {
        &self.job.spec.options
    }

    fn percentiles(&self, all: &Distribution, series: &Summary) -> Vec<(f64, u64)> {
        let wanted = self.options().percentile_list.iter();
        let wanted = wanted.filter(|_| series.count != 0);
        wanted.map(|&p| (p, all.percentile(p, series))).collect()
    }

    /// The thread's time in user space and in the kernel, as percentages of the runtime.
    fn cpu_percentages(&self) -> [f64; 2] {
        let Stats { usage, runtime, .. } = self.stats;
        [usage.user_ns, usage.system_ns].map(|ns| percentage(ns, runtime))
    }
}

fn percentage(part: u64, whole: u64) -> f64 {
    match whole {
        0 => 0.0,
        _ => part as f64 * 100.0 / whole as f64,
    }
}

fn percentages(classes: &Classes) -> [f64; 7] {
    classes.map(|count| percentage(count, classes.iter().sum()))
}

/// Rounded up, so that a job that has run never shows as 0.
fn milliseconds(ns: u64) -> u64 {
    ns.div_ceil(1_000_000)
}
