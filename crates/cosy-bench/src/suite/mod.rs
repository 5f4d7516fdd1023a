//! `cosy-bench suite`: every workload, in every variant, side by side.

pub mod chart;
mod reference;
mod report;

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use cosy::Ring;
use cosy_jobs::machine::{Clock, Machine};

use crate::measure::{Bench, Progress};
use crate::os::tracer;
use crate::workloads::{self, Workload};

const MAX_SCALE: f64 = 100.0;

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Run only these workloads
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = workload_names())]
    only: Vec<String>,
    /// Run only these variants, such as `cosy`
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    variant: Vec<String>,
    /// Timed passes of each variant [default: 15, and 7 under emulation]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    rounds: Option<u32>,
    /// Multiply the number of blocks, files, lookups and connections by this, up to 100
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = parse_scale)]
    scale: f64,
    /// Compare CPU time in every workload, which is steadier on a busy machine
    #[arg(long)]
    cpu_time: bool,
    /// Leave out the extra pass that counts syscalls
    #[arg(long)]
    no_syscalls: bool,
    /// Leave out real fio, which runs beside bonnie-read and bonnie-write unless variants are chosen
    #[arg(long)]
    no_fio: bool,
    /// Make the temporary files in this folder [default: $TMPDIR or /tmp]
    #[arg(long, value_name = "PATH")]
    dir: Option<PathBuf>,
}

fn workload_names() -> PossibleValuesParser {
    PossibleValuesParser::new(workloads::ALL.iter().map(|workload| workload.name))
}

fn parse_scale(text: &str) -> Result<f64, String> {
    let scale = text.parse().ok().filter(|&s| s > 0.0 && s <= MAX_SCALE);
    scale.ok_or_else(|| format!("it must be a number above 0 and at most {MAX_SCALE}"))
}

pub fn run(options: &Options) -> Result<()> {
    let ring = Ring::new()?;
    let parent = options.dir.clone().unwrap_or_else(env::temp_dir);
    let cannot_use = || format!("cannot make a folder in {}", parent.display());
    let machine = Machine::detect(&parent).with_context(cannot_use)?;
    let default_rounds = if machine.clock == Clock::Hardware {
        15
    } else {
        7
    };
    let wanted =
        |w: &&Workload| options.only.is_empty() || options.only.iter().any(|n| n == w.name);
    let chosen: Vec<_> = workloads::ALL.iter().filter(wanted).collect();
    let progress = Progress::new(chosen.len())?;
    tracer::allow(Some(rustix::process::getpid()));

    let mut report = report::Report::new(&ring, machine, options.cpu_time)?;
    let mut reference = reference::Reference::default();
    let mut out = io::stdout().lock();
    if !options.json {
        out.write_all(report.heading().as_bytes())?;
    }
    for workload in chosen {
        progress.start(workload.name)?;
        let dir = tempfile::TempDir::with_prefix_in("cosy-bench-", &parent);
        let dir = dir.with_context(cannot_use)?;
        let bench = Bench {
            ring: &ring,
            dir: &std::path::absolute(&dir)?,
            variants: &options.variant,
            scale: options.scale,
            counts_syscalls: !options.no_syscalls,
            chosen_rounds: options.rounds,
            default_rounds,
            progress: &progress,
        };
        let measured = (workload.measure)(&bench);
        progress.clear();
        let measured = measured.context(workload.name)?;
        let operations = measured.operations;
        let mut lines = report.add(workload, measured);
        if !options.no_fio && options.variant.is_empty() {
            lines += &reference.add(workload.name, operations, &bench)?;
        }
        if !options.json {
            out.write_all(lines.as_bytes())?;
        }
    }
    let offered = report.offered();
    for name in &options.variant {
        ensure!(
            offered.contains(&name.as_str()),
            "no chosen workload has the variant `{name}`; they have {}",
            offered.join(", ")
        );
    }
    if options.json {
        let mut json = report.to_json();
        json["fio"] = reference.0.into();
        writeln!(out, "{json:#}")?;
    }
    Ok(())
}
