//! The results with the keys and units of fio's JSON.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Map, Value, json};

use super::{
    BATCH_CLASSES, DEPTH_CLASSES, Entry, Report, VERSION, milliseconds, percentage, percentages,
};
use crate::stats::{Classes, Distribution, Summary, Transfers};

/// Within each unit, a class of latencies ends below each of these.
const LATENCY_BOUNDS: [u64; 10] = [2, 4, 10, 20, 50, 100, 250, 500, 750, 1000];
const LATENCY_UNITS: [(&str, u64); 3] = [
    ("latency_ns", 1),
    ("latency_us", 1_000),
    ("latency_ms", 1_000_000),
];

impl Report<'_> {
    pub fn to_json(&self) -> Value {
        let now = SystemTime::now();
        let since_epoch = now.duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut report = json!({
            "fio version": VERSION,
            "timestamp": since_epoch.as_secs(),
            "timestamp_ms": since_epoch.as_millis() as u64,
            "time": as_ctime(now),
            "engine": self.ring.map(|ring| ring.engine().to_string()),
            "machine": self.machine.to_json(),
        });
        if !self.config.globals.is_empty() {
            report["global options"] = json!(self.config.globals);
        }
        report["jobs"] = self.entries.iter().map(|entry| self.job(entry)).collect();
        report
    }

    fn job(&self, entry: &Entry<'_>) -> Value {
        let (spec, stats) = (&entry.job.spec, &entry.stats);
        let [user, system] = entry.cpu_percentages();
        let longest = stats.transfers.iter().map(|t| t.runtime).max();
        let mut job = json!({
            "jobname": spec.name(),
            "groupid": entry.job.group,
            "error": entry.errno,
            "eta": 0,
            "elapsed": longest.unwrap_or(0).div_ceil(1_000_000_000),
            "job options": spec.written,
            "ioengine": spec.options.ioengine.name(),
            "engine": self.engine_of(entry.job).map(|engine| engine.to_string()),
            "compounds": stats.compounds,
            "read": self.transfers(entry, 0),
            "write": self.transfers(entry, 1),
            "trim": transfers(entry, &Transfers::default(), 0.0),
            "sync": {
                "total_ios": stats.fsyncs,
                "lat_ns": latencies(entry, &stats.sync_lat, Some(&stats.sync_distribution)),
            },
            "job_runtime": milliseconds(stats.runtime),
            "usr_cpu": user,
            "sys_cpu": system,
            "ctx": stats.usage.switches,
            "majf": stats.usage.major_faults,
            "minf": stats.usage.minor_faults,
            "iodepth_level": classes(DEPTH_CLASSES, &stats.depths),
            "iodepth_submit": classes(BATCH_CLASSES, &stats.submissions),
            "iodepth_complete": classes(BATCH_CLASSES, &stats.completions),
        });
        add_latency_classes(&mut job, &stats.transfers);
        job["latency_depth"] = spec.options.iodepth.into();
        job["latency_target"] = 0.into();
        job["latency_percentile"] = 100.0.into();
        job["latency_window"] = 0.into();
        if let Some(description) = &spec.options.description {
            job["desc"] = description.as_str().into();
        }
        job
    }

    fn transfers(&self, entry: &Entry<'_>, direction: usize) -> Value {
        let group = self.entries.iter();
        let group = group.filter(|other| other.job.group == entry.job.group);
        let rate = |entry: &Entry<'_>| {
            let transfers = &entry.stats.transfers[direction];
            transfers.per_second(transfers.bytes) as u64
        };
        let share = percentage(rate(entry), group.map(rate).sum());
        transfers(entry, &entry.stats.transfers[direction], share)
    }
}

fn transfers(entry: &Entry<'_>, transfers: &Transfers, share_of_group: f64) -> Value {
    let bytes_per_second = transfers.per_second(transfers.bytes) as u64;
    let (bw, iops) = (&transfers.kib_per_second, &transfers.ios_per_second);
    let distribution = |is_wanted: bool| is_wanted.then_some(&transfers.distribution);
    let of_lat = entry.options().lat_percentiles;
    json!({
        "io_bytes": transfers.bytes,
        "io_kbytes": transfers.bytes / 1024,
        "bw_bytes": bytes_per_second,
        "bw": bytes_per_second / 1024,
        "iops": transfers.per_second(transfers.ios),
        "runtime": milliseconds(transfers.runtime),
        "total_ios": transfers.ios,
        "short_ios": transfers.short_ios,
        "drop_ios": 0,
        "slat_ns": latencies(entry, &transfers.slat, None),
        "clat_ns": latencies(entry, &transfers.clat, distribution(true)),
        "lat_ns": latencies(entry, &transfers.lat, distribution(of_lat)),
        "bw_min": bw.total(|series| series.min),
        "bw_max": bw.total(|series| series.max),
        "bw_agg": share_of_group,
        "bw_mean": bw.total(Summary::mean),
        "bw_dev": bw.total(Summary::deviation),
        "bw_samples": bw.total(|series| series.count),
        "iops_min": iops.total(|series| series.min),
        "iops_max": iops.total(|series| series.max),
        "iops_mean": iops.total(Summary::mean),
        "iops_stddev": iops.total(Summary::deviation),
        "iops_samples": iops.total(|series| series.count),
    })
}

fn latencies(entry: &Entry<'_>, series: &Summary, distribution: Option<&Distribution>) -> Value {
    let mut latencies = json!({
        "min": series.min,
        "max": series.max,
        "mean": series.mean(),
        "stddev": series.deviation(),
        "N": series.count,
    });
    let percentiles = distribution.map(|all| entry.percentiles(all, series));
    for (percent, ns) in percentiles.into_iter().flatten() {
        latencies["percentile"][format!("{percent:.6}")] = ns.into();
    }
    latencies
}

fn classes(names: [&str; 7], counts: &Classes) -> Map<String, Value> {
    let shares = percentages(counts).map(Value::from);
    names.map(String::from).into_iter().zip(shares).collect()
}

fn add_latency_classes(job: &mut Value, transfers: &[Transfers; 2]) {
    let counts = Vec::from_iter(transfers.iter().flat_map(|t| t.distribution.counts()));
    let count_below = |bound| -> u64 {
        let below = counts.iter().filter(|&&(ns, _)| ns < bound);
        below.map(|&(_, count)| count).sum()
    };
    let (all, mut counted) = (count_below(u64::MAX), 0);
    let mut add = |key: &str, name: &str, bound| {
        let before = std::mem::replace(&mut counted, count_below(bound));
        job[key][name] = percentage(counted - before, all).into();
    };
    for (key, unit) in LATENCY_UNITS {
        for bound in LATENCY_BOUNDS {
            add(key, &bound.to_string(), bound * unit);
        }
    }
    add("latency_ms", "2000", 2_000_000_000);
    add("latency_ms", ">=2000", u64::MAX);
}

/// As `Fri Mar  6 10:56:25 2026`, in UTC.
fn as_ctime(time: SystemTime) -> String {
    let date = httpdate::fmt_http_date(time);
    let (weekday, day, month) = (&date[..3], &date[5..7], &date[8..11]);
    let (year, clock) = (&date[12..16], &date[17..25]);
    let day = day.trim_start_matches('0');
    format!("{weekday} {month} {day:>2} {clock} {year}")
}
