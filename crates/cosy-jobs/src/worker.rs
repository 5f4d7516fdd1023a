//! Runs one job, in a thread of its own.

use std::collections::BTreeSet;
use std::fs::File;
use std::num::NonZero;
use std::os::unix::fs::OpenOptionsExt;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Advice, fadvise};

use crate::config::{Job, Options};
use crate::content::Content;
use crate::engine;
use crate::interrupt::Interrupt;
use crate::layout::{Kind, Layout, Region, kind_of};
use crate::message::note;
use crate::meter::Meter;
use crate::pass::{Engine, Failure, Pass, read_back};
use crate::sequence::{Io, Operation, Sequence};
use crate::stats::Stats;

/// How soon a job that waits to start notices an interrupt.
const NAP: Duration = Duration::from_millis(50);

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
pub fn run(
    job: &Job,
    layout: &Layout,
    cosy: Option<cosy::Engine>,
    interrupt: &Interrupt,
) -> Result<Outcome> {
    let options = &job.spec.options;
    let start = Instant::now() + options.startdelay;
    while !interrupt.has_come() && Instant::now() < start {
        thread::sleep(NAP.min(start.saturating_duration_since(Instant::now())));
    }
    if interrupt.has_come() {
        return Ok(Outcome::default());
    }
    let files = layout.regions.iter().map(|region| {
        open(region, options).with_context(|| format!("cannot open {}", region.path.display()))
    });
    let files: Vec<File> = files.collect::<Result<_>>()?;
    let mut worker = Worker {
        job,
        files: &files,
        engine: engine::new(&job.spec, &files, cosy)?,
        pass: Pass {
            sequence: Sequence::new(job, layout),
            content: Content::new(job),
            layout,
            interrupt,
            is_direct: options.direct,
            checks: options.verify.is_some() && !options.rw.writes,
            written: None,
            unread: None,
            failure: None,
            meter: Meter::start(options),
        },
    };
    worker.work();
    let Pass { meter, failure, .. } = worker.pass;
    if meter.is_ramping() {
        note(job, "it ended within ramp_time, so the ramp is reported");
    }
    Ok(Outcome {
        stats: meter.finish(),
        has_started: true,
        failure,
    })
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
        let options = &self.job.spec.options;
        let reads = read_back(writes, options.rw.random && options.norandommap);
        let bytes = reads.iter().map(|io| u64::from(io.len)).sum();
        let files = BTreeSet::from_iter(reads.iter().map(|io| io.file));
        (self.pass.unread, self.pass.checks) = (Some(reads.into_iter()), true);
        self.run_pass();
        if self.job.spec.syncs_on_close() && !self.pass.is_cut_short() {
            self.sync(files);
        }
        self.pass.meter.book([true, false]);
        let unread = self.pass.unread.take().map_or(0, |unread| unread.len());
        if unread != 0 && self.pass.meter.is_over() {
            let text = format!("runtime ended before {unread} writes were verified");
            note(self.job, &text);
        }
        self.pass.checks = false;
        bytes
    }
}
