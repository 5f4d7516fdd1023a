//! `write_bw_log`, `write_iops_log` and `write_lat_log`, with the names and columns of fio's logs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};

use crate::config::Job;
use crate::sequence::Io;

/// Rows are written when the job ends, or before that once there are this many.
const MAX_ROWS: usize = 1 << 18;
const MILLISECOND_NS: u64 = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Bandwidth,
    Iops,
    /// An index into a row's latencies.
    Latency(usize),
}

/// The sums over one I/O, or over those of a direction that ended in one window.
#[derive(Default)]
struct Row {
    ios: u64,
    bytes: u64,
    /// `slat`, `clat` and `lat`.
    latencies_ns: [u64; 3],
}

pub struct Logs {
    files: Vec<(Kind, BufWriter<File>)>,
    /// Zero for a row for each I/O.
    window_ns: u64,
    /// By when they end, their direction, and for single I/Os a serial number.
    rows: BTreeMap<(u64, u8, u64), Row>,
    serial: u64,
    error: Option<io::Error>,
}

impl Logs {
    /// `None` if the job has no logs.
    pub fn create(job: &Job) -> Result<Option<Box<Logs>>> {
        let options = &job.spec.options;
        let mut files = Vec::new();
        for (prefix, suffix, kind) in [
            (&options.write_bw_log, "bw", Kind::Bandwidth),
            (&options.write_iops_log, "iops", Kind::Iops),
            (&options.write_lat_log, "slat", Kind::Latency(0)),
            (&options.write_lat_log, "clat", Kind::Latency(1)),
            (&options.write_lat_log, "lat", Kind::Latency(2)),
        ] {
            let prefix = match prefix.as_deref() {
                None => continue,
                Some("") => job.spec.name(),
                Some(prefix) => prefix,
            };
            let path = format!("{prefix}_{suffix}.{}.log", job.number);
            let file = File::create(&path).with_context(|| format!("cannot create {path}"))?;
            if kind != Kind::Latency(0) || job.spec.has_slat() {
                files.push((kind, BufWriter::new(file)));
            }
        }
        Ok(job.spec.has_logs().then(|| {
            Box::new(Logs {
                files,
                window_ns: options.log_avg_msec * MILLISECOND_NS,
                rows: BTreeMap::new(),
                serial: 0,
                error: None,
            })
        }))
    }

    /// Takes a read or write that ended `at_ns` after the ramp. Compounds bring them out of order.
    #[inline(never)]
    pub fn add(&mut self, io: &Io, at_ns: u64, latencies_ns: [u64; 3]) {
        self.serial += 1;
        let key = match at_ns.checked_div(self.window_ns) {
            Some(window) => ((window + 1) * self.window_ns, io.operation as u8, 0),
            None => (at_ns, io.operation as u8, self.serial),
        };
        let row = self.rows.entry(key).or_default();
        row.ios += 1;
        row.bytes += u64::from(io.len);
        for (sum, latency) in row.latencies_ns.iter_mut().zip(latencies_ns) {
            *sum = sum.saturating_add(latency);
        }
        if self.rows.len() >= MAX_ROWS {
            // The later half may still get additions, or neighbours.
            self.write(MAX_ROWS / 2, u64::MAX);
        }
    }

    /// Writes what is left of a job that was measured for `end_ns`.
    pub fn finish(mut self, end_ns: u64) -> Result<()> {
        self.write(self.rows.len(), end_ns);
        let flushed = self.files.iter_mut().try_for_each(|file| file.1.flush());
        self.error
            .map_or(flushed, Err)
            .context("cannot write a log")
    }

    fn write(&mut self, rows: usize, end_ns: u64) {
        for _ in 0..rows {
            let Some(((at_ns, direction, _), row)) = self.rows.pop_first() else {
                break;
            };
            let per_second =
                |count: u64, ns: u64| u128::from(count) * 1_000_000_000 / u128::from(ns.max(1));
            for (kind, file) in &mut self.files {
                let value = match (*kind, self.window_ns) {
                    (Kind::Latency(index), _) => (row.latencies_ns[index] / row.ios).into(),
                    (Kind::Bandwidth, 0) => per_second(row.bytes, row.latencies_ns[1]) / 1024,
                    (Kind::Iops, 0) => 1,
                    // The job ended within this window.
                    _ if at_ns > end_ns => continue,
                    (Kind::Bandwidth, window) => per_second(row.bytes, window) / 1024,
                    (Kind::Iops, window) => per_second(row.ios, window),
                };
                let at_ms = at_ns.min(end_ns) / MILLISECOND_NS;
                let len = if self.window_ns == 0 { row.bytes } else { 0 };
                if let Err(error) = writeln!(file, "{at_ms}, {value}, {direction}, {len}, 0") {
                    self.error.get_or_insert(error);
                }
            }
        }
    }
}
