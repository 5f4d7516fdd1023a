//! `cosy-bench compare`: the same job files under this harness and under real fio, in turns.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cosy_jobs::interrupt::Interrupt;
use cosy_jobs::machine::Machine;

use crate::fio;
use crate::median::median;

macro_rules! built_in {
    ($($name:literal)*) => {
        &[$((concat!($name, ".fio"), include_str!(concat!("../jobs/rates/", $name, ".fio")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in! {
    "clones" "cold" "cold-64k" "cold-random" "direct" "direct-64k" "direct-append" "direct-clones"
    "direct-files" "direct-mix" "direct-range" "direct-read" "direct-write" "dsync" "files" "fsync"
    "log" "mix" "randread" "randread-16k" "randread-512" "randwrite" "range" "read" "read-64k"
    "split" "write" "write-1m"
};
/// Those that fio has too.
const IO_ENGINES: [&str; 2] = ["psync", "io_uring"];

#[derive(clap::Args)]
pub struct Options {
    /// Job files that name no ioengine [default: built-in jobs, on the cache and on the disk]
    #[arg(value_name = "JOB.fio")]
    job_files: Vec<PathBuf>,
    /// Timed runs of each tool
    #[arg(long, value_name = "COUNT", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=1000))]
    rounds: u32,
    /// Count I/Os per second of the job's CPU time, which is steadier on a busy machine
    #[arg(long)]
    cpu_time: bool,
    /// Run the jobs in a temporary folder in this one [default: $TMPDIR or /tmp]
    #[arg(long, value_name = "PATH")]
    dir: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let interrupt = Interrupt::catch()?;
    let parent = options.dir.clone().unwrap_or_else(env::temp_dir);
    let folder = || {
        let folder = tempfile::TempDir::with_prefix_in("cosy-bench-", &parent);
        folder.with_context(|| format!("cannot make a folder in {}", parent.display()))
    };
    let shelf = folder()?;
    let mut job_files = options.job_files.clone();
    for (name, text) in BUILT_IN.iter().filter(|_| options.job_files.is_empty()) {
        job_files.push(shelf.path().join(name));
        fs::write(shelf.path().join(name), text)?;
    }

    let mut out = io::stdout().lock();
    let (engine, machine) = (cosy::Ring::new()?.engine(), Machine::detect(&parent)?);
    let second = if options.cpu_time {
        "CPU second"
    } else {
        "second"
    };
    writeln!(out, "The {engine} engine on {machine}")?;
    writeln!(out, "I/Os per {second}; medians of {}.\n", options.rounds)?;
    write_line(
        &mut out,
        ["job", "ioengine", "cosy-bench", "fio", "ratio", "counts"],
    )?;
    for job_file in &job_files {
        let trial = Trial {
            options,
            job_file: &std::path::absolute(job_file)?,
            dir: &folder()?,
            interrupt: &interrupt,
        };
        let name = job_file.file_name().unwrap_or_default().to_string_lossy();
        let series = trial.measure().with_context(|| name.to_string())?;
        let show =
            |runs: &[Run]| format!("{:.0}", median(runs.iter().map(|run| run.rate).collect()));
        let (pairs, cosy) = series.as_chunks();
        for (ioengine, [own, real]) in IO_ENGINES.iter().zip(pairs) {
            let turns = || own.iter().zip(real);
            let ratio = median(turns().map(|(own, real)| own.rate / real.rate).collect());
            let equal = turns().all(|(own, real)| own.counts == real.counts);
            let (ratio, counts) = (
                format!("{ratio:.2}"),
                if equal { "equal" } else { "differ" },
            );
            write_line(
                &mut out,
                [&name, ioengine, &show(own), &show(real), &ratio, counts],
            )?;
        }
        for runs in cosy {
            write_line(&mut out, [&name, "cosy", &show(runs), "-", "-", "-"])?;
        }
    }
    Ok(())
}

fn write_line(
    out: &mut impl Write,
    [job, ioengine, own, real, ratio, counts]: [&str; 6],
) -> io::Result<()> {
    writeln!(
        out,
        "{job:18} {ioengine:9} {own:>10} {real:>10} {ratio:>6} {counts:>7}"
    )
}

/// What one tool made of a job file.
#[derive(Clone)]
struct Run {
    rate: f64,
    /// The I/Os and bytes of all jobs.
    counts: [f64; 2],
}

struct Trial<'a> {
    options: &'a Options,
    job_file: &'a Path,
    dir: &'a tempfile::TempDir,
    interrupt: &'a Interrupt,
}

impl Trial<'_> {
    /// The runs of the harness and of fio for each of [`IO_ENGINES`], then any of `cosy`.
    fn measure(&self) -> Result<Vec<Vec<Run>>> {
        let (own, real) = (env::current_exe()?, Path::new(fio::PROGRAM));
        // The harness goes first, so that fio never gets a job that would write to a device.
        let pairs = IO_ENGINES.map(|ioengine| [(own.as_path(), ioengine), (real, ioengine)]);
        let mut turns = pairs.as_flattened().to_vec();
        // The CPU time of a job leaves out the workers that its runs move to.
        if !self.options.cpu_time {
            turns.push((&own, "cosy"));
        }
        let mut series = vec![Vec::new(); turns.len()];
        for round in 0..=self.options.rounds {
            for (&(program, ioengine), runs) in turns.iter().zip(&mut series) {
                let run = self.run(program, ioengine);
                self.interrupt.check()?;
                // Round 0 makes the files and fills the cache.
                runs.extend(Some(run?).filter(|_| round != 0));
            }
        }
        Ok(series)
    }

    fn run(&self, program: &Path, ioengine: &str) -> Result<Run> {
        let mut command = fio::command(program);
        command.arg(format!("--ioengine={ioengine}"));
        if program == Path::new(fio::PROGRAM) {
            // Its buffers then start on a page, as the harness's do. Copies to others are slower.
            command.arg("--iomem=mmap");
        }
        let report = fio::report(command.arg(self.job_file).current_dir(self.dir))?;
        let jobs = report["jobs"].as_array().into_iter().flatten();
        let mut used = jobs.filter_map(|job| job["ioengine"].as_str());
        ensure!(
            used.all(|used| used == ioengine),
            "the file must name no ioengine"
        );
        let rates = fio::rates(&report)?;
        let total = |of: fn(&fio::Rate) -> f64| rates.iter().map(of).sum::<f64>();
        let rate = match self.options.cpu_time {
            true => total(|rate| rate.ios) / total(|rate| rate.cpu_seconds),
            false => total(|rate| rate.ios_per_second),
        };
        let counts = [total(|rate| rate.ios), total(|rate| rate.bytes)];
        Ok(Run { rate, counts })
    }
}
