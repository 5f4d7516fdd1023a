//! The results for people, laid out like fio's.

use std::fmt::{self, Display, Formatter};

use super::{DEPTH_CLASSES, Entry, Report, VERSION, milliseconds, percentages};
use crate::stats::{Distribution, Summary, Transfers};

const DIRECTIONS: [&str; 2] = ["read", "write"];
const PERCENTILES_PER_LINE: usize = 4;

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{VERSION} on {}", self.machine)?;
        if let Some(ring) = self.ring {
            write!(f, "Compounds ran on the {} engine", ring.engine())?;
            match ring.fallback_reason() {
                Some(reason) => writeln!(f, ": {reason}")?,
                None => writeln!(f)?,
            }
        }
        for entry in &self.entries {
            self.heading(f, entry)?;
            for (name, transfers) in DIRECTIONS.iter().zip(&entry.stats.transfers) {
                if transfers.ios != 0 {
                    show_transfers(f, entry, name, transfers)?;
                }
            }
            show_rest(f, entry)?;
        }
        for group in self.entries.chunk_by(|a, b| a.job.group == b.job.group) {
            show_group(f, group)?;
        }
        Ok(())
    }
}

impl Report<'_> {
    fn heading(&self, f: &mut Formatter<'_>, entry: &Entry<'_>) -> fmt::Result {
        let Entry {
            job,
            members,
            errno,
            ..
        } = entry;
        let (spec, options) = (&job.spec, entry.options());
        let (name, group) = (spec.name(), job.group);
        writeln!(
            f,
            "\n{name}: (groupid={group}, jobs={members}): err={errno:2}"
        )?;
        if let Some(description) = &options.description {
            writeln!(f, "  Description  : [{description}]")?;
        }
        write!(f, "  rw={}", options.rw.name)?;
        match (options.rw.stride, options.rw.ios_per_draw) {
            (0, 1) => f.write_str(", bs=")?,
            (0, count) => write!(f, ":{count}, bs=")?,
            (stride, _) => write!(f, ":{stride}, bs=")?,
        }
        for (letter, lengths) in ["R", "W"].iter().zip(&spec.lengths) {
            write!(f, "({letter}) {}B-{}B, ", lengths.min, lengths.max)?;
        }
        write!(f, "ioengine={}", options.ioengine.name())?;
        if let Some(engine) = self.engine_of(job) {
            write!(f, " ({engine} engine), ")?;
            write!(f, "ios_per_compound={}, ", options.ios_per_compound)?;
            write!(f, "zero_copy={}", u8::from(options.zero_copy))?;
        }
        writeln!(f, ", iodepth={}", spec.depth())
    }
}

fn show_transfers(
    f: &mut Formatter<'_>,
    entry: &Entry<'_>,
    name: &str,
    transfers: &Transfers,
) -> fmt::Result {
    let iops = scaled(transfers.per_second(transfers.ios), 1000.0, "");
    let rate = bytes(transfers.per_second(transfers.bytes), "/s");
    let moved = scaled(transfers.bytes as f64, 1024.0, "i");
    let runtime = milliseconds(transfers.runtime);
    writeln!(
        f,
        "{name:>7}: IOPS={iops}, BW={rate}({moved}B/{runtime}msec)"
    )?;
    show_series(f, "slat", &transfers.slat)?;
    show_series(f, "clat", &transfers.clat)?;
    show_series(f, "lat", &transfers.lat)?;
    let (name, series) = match entry.options().lat_percentiles {
        true => ("lat", &transfers.lat),
        false => ("clat", &transfers.clat),
    };
    show_percentiles(f, entry, name, &transfers.distribution, series)?;
    let rates = [
        ("bw (KiB/s)", &transfers.kib_per_second),
        ("iops", &transfers.ios_per_second),
    ];
    for (name, rate) in rates {
        let samples = rate.total(|series| series.count);
        let (min, max) = (rate.total(|s| s.min), rate.total(|s| s.max));
        let (mean, deviation) = (rate.total(Summary::mean), rate.total(Summary::deviation));
        if samples != 0 {
            write!(f, "    {name:11}: min={min}, max={max}, avg={mean:.2}, ")?;
            writeln!(f, "stdev={deviation:.2}, samples={samples}")?;
        }
    }
    Ok(())
}

/// The unit that suits a series whose least value is `ns`, and its size.
fn time_unit(ns: u64) -> (&'static str, u64) {
    match ns {
        ..100_000 => ("nsec", 1),
        100_000..100_000_000 => ("usec", 1_000),
        _ => ("msec", 1_000_000),
    }
}

fn show_series(f: &mut Formatter<'_>, name: &str, series: &Summary) -> fmt::Result {
    if series.count == 0 {
        return Ok(());
    }
    let (unit, size) = time_unit(series.min);
    let (min, max) = (series.min / size, series.max / size);
    let [mean, deviation] = [series.mean(), series.deviation()].map(|ns| ns / size as f64);
    write!(f, "{name:>8} ({unit}): min={min}, max={max}, ")?;
    writeln!(f, "avg={mean:.2}, stdev={deviation:.2}")
}

fn show_percentiles(
    f: &mut Formatter<'_>,
    entry: &Entry<'_>,
    name: &str,
    distribution: &Distribution,
    series: &Summary,
) -> fmt::Result {
    let percentiles = entry.percentiles(distribution, series);
    let Some(&(_, longest)) = percentiles.last() else {
        return Ok(());
    };
    let (unit, size) = time_unit(series.min);
    let width = (longest / size).to_string().len();
    writeln!(f, "    {name} percentiles ({unit}):")?;
    for line in percentiles.chunks(PERCENTILES_PER_LINE) {
        let show = |&(percent, ns): &(f64, u64)| {
            // Two decimals would show 99.999 as 100.00.
            let digits = percent.to_string().split('.').nth(1).map_or(0, str::len);
            format!("{percent:5.*}th=[{:width$}]", digits.max(2), ns / size)
        };
        writeln!(
            f,
            "     | {}",
            Vec::from_iter(line.iter().map(show)).join(", ")
        )?;
    }
    Ok(())
}

fn show_rest(f: &mut Formatter<'_>, entry: &Entry<'_>) -> fmt::Result {
    let stats = &entry.stats;
    let syncs = stats.sync_lat.count;
    if syncs != 0 {
        writeln!(f, "  fsync/fdatasync:")?;
        show_series(f, "sync", &stats.sync_lat)?;
        show_percentiles(f, entry, "sync", &stats.sync_distribution, &stats.sync_lat)?;
    }
    let ([user, system], usage) = (entry.cpu_percentages(), stats.usage);
    write!(f, "  cpu          : usr={user:.2}%, sys={system:.2}%, ")?;
    write!(f, "ctx={}, majf={}, ", usage.switches, usage.major_faults)?;
    writeln!(f, "minf={}", usage.minor_faults)?;
    let depths = DEPTH_CLASSES.iter().zip(percentages(&stats.depths));
    let depths = Vec::from_iter(depths.map(|(name, share)| format!("{name}={share:.1}%")));
    writeln!(f, "  IO depths    : {}", depths.join(", "))?;
    let [read, write] = &stats.transfers;
    write!(
        f,
        "  issued rwts: total={},{},0,{syncs} ",
        read.ios, write.ios
    )?;
    write!(f, "short={},{},0,0", read.short_ios, write.short_ios)?;
    match stats.compounds {
        0 => writeln!(f),
        compounds => writeln!(f, " compounds={compounds}"),
    }
}

fn show_group(f: &mut Formatter<'_>, group: &[Entry<'_>]) -> fmt::Result {
    writeln!(f, "\nRun status group {} (all jobs):", group[0].job.group)?;
    for (direction, name) in DIRECTIONS.iter().enumerate() {
        let all = group.iter().map(|entry| &entry.stats.transfers[direction]);
        let active = all.filter(|transfers| transfers.ios != 0);
        let runtimes = active.clone().map(|transfers| transfers.runtime);
        let (Some(shortest), Some(longest)) = (runtimes.clone().min(), runtimes.max()) else {
            continue;
        };
        let moved: f64 = active.map(|transfers| transfers.bytes as f64).sum();
        let rate = bytes(moved * 1e9 / longest.max(1) as f64, "/s");
        write!(f, "{:>7}: bw={rate}, ", name.to_uppercase())?;
        let [shortest, longest] = [shortest, longest].map(milliseconds);
        writeln!(f, "io={}, run={shortest}-{longest}msec", bytes(moved, ""))?;
    }
    Ok(())
}

/// As `5443KiB/s (5574kB/s)`.
fn bytes(count: f64, per: &str) -> String {
    let (binary, decimal) = (scaled(count, 1024.0, "i"), scaled(count, 1000.0, ""));
    format!("{binary}B{per} ({decimal}B{per})")
}

/// Three or four digits and a prefix, which `mark` follows.
fn scaled(mut number: f64, base: f64, mark: &str) -> String {
    let kilo = if mark.is_empty() { 'k' } else { 'K' };
    let mut prefix = String::new();
    for letter in [kilo, 'M', 'G', 'T', 'P'] {
        if number >= 9999.5 {
            number /= base;
            prefix = format!("{letter}{mark}");
        }
    }
    let decimals = usize::from(number < 99.95 && !prefix.is_empty());
    format!("{number:.decimals$}{prefix}")
}
