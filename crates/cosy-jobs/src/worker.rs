//! Runs one job, in a thread of its own.

use std::collections::BTreeSet;
use std::fs::File;
use std::num::NonZero;
use std::os::unix::fs::OpenOptionsExt;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rustix::fs::{Advice, fadvise};
use rustix::thread::{CpuSet, sched_setaffinity};

use crate::config::{Job, Options};
use crate::crew::Member;
use crate::engine;
use crate::layout::{Kind, Layout, Region, kind_of};
use crate::logs::Logs;
use crate::message::note;
use crate::offload::{Offload, Site};
use crate::os::now;
use crate::pace::Pace;
use crate::pass::{Engine, Failure, NAP, Pass, read_back};
use crate::sequence::{Io, Operation, Sequence};
use crate::stats::Stats;

/// What became of a job.
#[derive(Default)]
pub struct Outcome {
    pub stats: Stats,
    /// Whether the job has opened its files.
    pub has_started: bool,
    pub failure: Option<Failure>,
}

impl From<anyhow::Error> for Outcome {
    fn from(error: anyhow::Error) -> Outcome {
        Outcome {
            failure: Some(error.into()),
            ..Outcome::default()
        }
    }
}

/// `cosy` is the engine for the `cosy` ioengine, if any job has that.
pub fn run(job: &Job, layout: &Layout, cosy: Option<cosy::Engine>, member: Member<'_>) -> Outcome {
    let (start, halt) = (Instant::now() + job.spec.options.startdelay, member.halt());
    while !halt.is_due() && (Instant::now() < start || !member.may_start()) {
        thread::sleep(NAP);
    }
    if halt.is_due() {
        return Outcome::default();
    }
    member.start();
    let outcome = set_up_and_work(job, layout, cosy, &member).unwrap_or_else(Outcome::from);
    member.finish(outcome.failure.is_some());
    outcome
}

fn set_up_and_work(
    job: &Job,
    layout: &Layout,
    cosy: Option<cosy::Engine>,
    member: &Member<'_>,
) -> Result<Outcome> {
    let (options, halt) = (&job.spec.options, member.halt());
    pin(job).context("cpus_allowed: none of its CPUs is available")?;
    let files = layout.regions.iter().map(|region| {
        open(region, options).with_context(|| format!("cannot open {}", region.path.display()))
    });
    let files = &files.collect::<Result<Vec<File>>>()?;
    let site = Site {
        job,
        layout,
        files,
        cosy,
        halt,
    };
    thread::scope(|scope| {
        let engine = match options.offload {
            true => Box::new(Offload::new(scope, site)?),
            false => engine::new(&job.spec, files, cosy)?,
        };
        let logs = Logs::create(job)?;
        let mut pass = Pass::new(job, layout, Sequence::new(job, layout), halt);
        (pass.pace, pass.meter.logs) = (Pace::new(options, member), logs);
        let mut worker = Worker {
            job,
            files,
            engine,
            pass,
        };
        worker.work();
        let (mut meter, failure) = (worker.pass.meter, worker.pass.failure);
        let (logs, measured_ns) = (meter.logs.take(), meter.measured_ns(now()));
        if meter.is_ramping() {
            note(job, "it ended within ramp_time, so the ramp is reported");
        }
        let stats = meter.finish();
        let logged = logs.map_or(Ok(()), |logs| logs.finish(measured_ns));
        Ok(Outcome {
            stats,
            has_started: true,
            failure: failure.or(logged.err().map(Failure::from)),
        })
    })
}

/// Confines this thread, and those that it starts, to `cpus_allowed`.
fn pin(job: &Job) -> std::io::Result<()> {
    let options = &job.spec.options;
    let cpus = match options.cpus_allowed.as_slice() {
        [] => return Ok(()),
        all if options.splits_cpus => &all[(job.number as usize - 1) % all.len()..][..1],
        all => all,
    };
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    Ok(sched_setaffinity(None, &set)?)
}

fn open(region: &Region, options: &Options) -> Result<File> {
    let direct = if options.direct { libc::O_DIRECT } else { 0 };
    let file = File::options()
        .read(true)
        .write(options.rw.writes)
        .custom_flags(direct | options.sync)
        .open(&region.path)?;
    ensure!(
        kind_of(&file.metadata()?)? == region.kind,
        "it has been replaced by another kind of file"
    );
    if options.fadvise_hint {
        let random = options.rw.random.then_some(Advice::Random);
        advise(&file, region, random.unwrap_or(Advice::Sequential))?;
    }
    Ok(file)
}

fn advise(file: &File, region: &Region, advice: Advice) -> std::io::Result<()> {
    match NonZero::new(region.len) {
        len @ Some(_) if region.kind != Kind::CharacterDevice => {
            Ok(fadvise(file, region.start, len, advice)?)
        }
        _ => Ok(()),
    }
}

struct Worker<'a> {
    job: &'a Job,
    files: &'a [File],
    engine: Box<dyn Engine + 'a>,
    pass: Pass<'a>,
}

impl Worker<'_> {
    fn work(&mut self) {
        let (spec, options) = (&self.job.spec, &self.job.spec.options);
        let goes_round = self.pass.sequence.goes_round();
        let (mut bytes_read_back, mut is_over) = (0, self.pass.is_cut_short());
        while !is_over && self.pass.sequence.start_pass(bytes_read_back) {
            if !goes_round {
                self.close_files();
            }
            let bytes_before = self.pass.sequence.bytes();
            self.pass.content.start_pass();
            self.pass.written = spec.reads_back().then(Vec::new);
            self.run_pass();
            is_over = self.pass.is_cut_short() || self.pass.sequence.bytes() == bytes_before;
            let has_ended = is_over || !goes_round;
            if has_ended && spec.syncs_at_end() && !self.pass.sequence.has_just_synced() {
                self.sync(0..self.files.len() as u32);
            }
            self.pass.meter.book([options.rw.reads, options.rw.writes]);
            if let Some(writes) = self.pass.written.take()
                && self.pass.sequence.bytes() != bytes_before
            {
                self.close_files();
                bytes_read_back += self.read_back(writes);
            }
            // A job that goes round must come to its sync, so it notices the end in a pass.
            is_over |= !goes_round && self.pass.is_cut_short();
        }
    }

    fn run_pass(&mut self) {
        let mut ran = self.invalidate();
        while ran.is_ok() {
            ran = self.engine.run(&mut self.pass);
            match self.pass.sequence.take_closing() {
                Some(file) => self.sync([file]),
                None if self.pass.rest() => {}
                None => break,
            }
        }
        if let Err(error) = ran {
            self.pass.failure.get_or_insert(error.into());
        }
    }

    fn invalidate(&self) -> Result<()> {
        if self.job.spec.options.invalidate && !self.pass.is_cut_short() {
            for (file, region) in self.files.iter().zip(&self.pass.layout.regions) {
                advise(file, region, Advice::DontNeed)
                    .with_context(|| format!("cannot invalidate {}", region.path.display()))?;
            }
        }
        Ok(())
    }

    /// The files stay open, but get the syncs that fio's get when it closes them between passes.
    fn close_files(&mut self) {
        let files = self.pass.sequence.close_all();
        if self.job.spec.syncs_on_close() {
            self.sync(files);
        }
    }

    /// As in fio, these syncs are in no statistic, and a job that has failed has none.
    fn sync(&mut self, files: impl IntoIterator<Item = u32>) {
        for file in files {
            if self.pass.failure.is_none()
                && let Err(errno) = rustix::fs::fsync(&self.files[file as usize])
            {
                let io = Io::sync(Operation::Fsync, file);
                self.pass.fail(&io, errno.raw_os_error());
            }
        }
    }

    /// Checks what a pass has written, and returns the number of bytes.
    fn read_back(&mut self, writes: Vec<Io>) -> u64 {
        let reads = read_back(writes, self.job.spec.may_overlap());
        let bytes = reads.iter().map(|io| u64::from(io.len)).sum();
        let files = BTreeSet::from_iter(reads.iter().map(|io| io.file));
        (self.pass.listed, self.pass.checks) = (Some(reads.into()), true);
        self.run_pass();
        if self.job.spec.syncs_on_close() && !self.pass.is_cut_short() {
            self.sync(files);
        }
        self.pass.meter.book([true, false]);
        let unread = self.pass.listed.take().map_or(0, |unread| unread.len());
        if unread != 0 && self.pass.meter.is_over() {
            let text = format!("runtime ended before {unread} writes were verified");
            note(self.job, &text);
        }
        self.pass.checks = false;
        bytes
    }
}
