//! The command's own flags, and a run from reading the jobs to printing their results.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::{Resource, getrlimit, setrlimit};
use signal_hook::consts::SIGXFSZ;
use signal_hook::flag;

use crate::config::{self, Config, Flags, IoEngine, Job, Overrides};
use crate::crew::Crew;
use crate::interrupt::Interrupt;
use crate::layout::{Kind, Layout, Planner};
use crate::message::{note, say};
use crate::report::Report;
use crate::worker::{self, Outcome};

/// The exit status of fio after a signal.
const INTERRUPTED: u8 = 128;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Normal,
    Json,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Job files in fio's format, which run one after the other; - is standard input
    #[arg(value_name = "JOB.fio")]
    job_files: Vec<PathBuf>,
    /// Print the results for people, or as fio's JSON
    #[arg(long, value_name = "FORMAT", default_value = "normal")]
    output_format: Format,
    /// Write the results to this file
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
    /// Refuse jobs that would create, change or remove a file
    #[arg(long)]
    readonly: bool,
    /// Let jobs write to devices that are not mounted, which destroys their data
    #[arg(long, conflicts_with = "readonly")]
    allow_device_writes: bool,
    /// No effect, since no progress is shown
    #[arg(long, value_name = "WHEN")]
    eta: Option<String>,
    /// No effect
    #[arg(long, value_name = "TIME")]
    eta_newline: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let config = Config::read(&arguments.flags, &arguments.job_files, &arguments.overrides)?;
    let jobs = &config.jobs;
    let in_job = |job: &Job| format!("job {}", job.spec.name());
    // Whatever can be refused is refused before any file is touched.
    let mut planner = Planner::new(arguments.allow_device_writes);
    let mut layouts = Vec::new();
    for job in jobs {
        let layout = planner.plan(job).with_context(|| in_job(job))?;
        ensure!(
            !arguments.readonly || !layout.changes_files(job),
            "{}: it would create, change or remove a file, which --readonly forbids",
            in_job(job)
        );
        layouts.push(layout);
    }
    let is_cosy = |job: &Job| job.spec.options.ioengine == IoEngine::Cosy;
    let ring = jobs.iter().any(is_cosy).then(cosy::Ring::new).transpose()?;
    let mut out: Box<dyn Write> = match &arguments.output {
        None => Box::new(io::stdout()),
        Some(path) => {
            let file = File::create(path);
            Box::new(file.with_context(|| format!("cannot create {}", path.display()))?)
        }
    };
    for job in jobs.iter().filter(|job| job.clone == 0) {
        config::notes(&job.spec)
            .iter()
            .for_each(|text| note(job, text));
    }

    let interrupt = Interrupt::catch()?;
    lift_limits()?;
    for (job, layout) in jobs.iter().zip(&layouts) {
        let done = layout.carry_out(job, &interrupt);
        done.with_context(|| in_job(job))?;
    }
    let engine = ring.as_ref().map(cosy::Ring::engine);
    let crew = Crew::new(jobs, &interrupt);
    let tasks = Vec::from_iter(jobs.iter().zip(&layouts));
    let waves = tasks.chunk_by(|(a, _), (b, _)| a.wave == b.wave);
    let outcomes = Vec::from_iter(waves.flat_map(|wave| run_wave(wave, engine, &crew)));

    let mut status = ExitCode::SUCCESS;
    for (&(job, layout), outcome) in tasks.iter().zip(&outcomes) {
        if job.spec.options.unlink && outcome.has_started {
            unlink(job, layout);
        }
        if let Some(failure) = &outcome.failure {
            note(job, &format!("{:#}", failure.error));
            status = ExitCode::FAILURE;
        }
    }
    let report = Report::new(&config, &outcomes, ring.as_ref())?;
    let text = match arguments.output_format {
        Format::Normal => report.to_string(),
        Format::Json => format!("{:#}\n", report.to_json()),
    };
    let written = out.write_all(text.as_bytes());
    written.context("cannot write the results")?;
    if interrupt.has_come() {
        say("interrupted; the results are those so far");
        status = INTERRUPTED.into();
    }
    Ok(status)
}

/// A job keeps all its files open, and a write past `ulimit -f` is to fail like any other.
fn lift_limits() -> Result<()> {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    // If this is forbidden, a job that needs more files says so.
    let _ = setrlimit(Resource::Nofile, files);
    flag::register(SIGXFSZ, Arc::default())?;
    Ok(())
}

fn run_wave<'a>(
    wave: &[(&'a Job, &Layout)],
    engine: Option<cosy::Engine>,
    crew: &'a Crew<'a>,
) -> Vec<Outcome> {
    let members = Vec::from_iter(wave.iter().map(|&(job, _)| crew.member(job)));
    thread::scope(|scope| {
        let threads = Vec::from_iter(wave.iter().zip(members).map(|(&(job, layout), member)| {
            let work = move || worker::run(job, layout, engine, member);
            thread::Builder::new().spawn_scoped(scope, work)
        }));
        let outcomes = threads.into_iter().map(|thread| {
            let thread = thread.context("cannot start a thread")?;
            thread.join().map_err(|_| anyhow!("its thread panicked"))
        });
        outcomes
            .map(|outcome| outcome.unwrap_or_else(Outcome::from))
            .collect()
    })
}

fn unlink(job: &Job, layout: &Layout) {
    for region in layout.regions.iter().filter(|r| r.kind == Kind::File) {
        match fs::remove_file(&region.path) {
            // Jobs may share a file.
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                let path = region.path.display();
                note(job, &format!("cannot remove {path}: {error}"));
            }
            _ => {}
        }
    }
}
