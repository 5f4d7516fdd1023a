//! Decides a job's I/Os, one after the other. Every ioengine gets the same ones.

mod blocks;
mod cursor;
mod io;
mod lfsr;
mod skew;
mod throttle;

use std::collections::VecDeque;
use std::mem::take;

pub use self::io::{Io, Operation};

use self::cursor::Cursor;
use self::throttle::Throttle;
use crate::config::{Job, Options};
use crate::layout::{Layout, Region};
use crate::os::now;
use crate::random::{Stream, Streams};

pub struct Sequence<'a> {
    job: &'a Job,
    options: &'a Options,
    layout: &'a Layout,
    streams: Streams,
    cursors: Vec<Cursor<'a>>,
    throttle: Option<Throttle<'a>>,
    /// Counts down the I/Os to the next one whose offset is drawn.
    until_draw: u64,
    /// The files that this pass has not finished, the next one first.
    waiting: VecDeque<u32>,
    last_file: Option<u32>,
    /// A finished file that must be synced before the pass goes on.
    closing: Option<u32>,
    /// A mix keeps its direction until that has had so many I/Os.
    streak: (Operation, u64),
    /// The reads and the writes so far.
    counts: [u64; 2],
    bytes: u64,
    /// The values of `bytes` and of the sum of `counts` at which this pass ends.
    pass_end: (u64, u64),
    may_sync: bool,
    passes: u64,
}

impl<'a> Sequence<'a> {
    pub fn new(job: &'a Job, layout: &'a Layout) -> Sequence<'a> {
        Sequence::over(&layout.regions, job, layout)
    }

    /// One that has no I/Os, and costs nothing to make.
    pub fn without_files(job: &'a Job, layout: &'a Layout) -> Sequence<'a> {
        Sequence::over(&[], job, layout)
    }

    fn over(regions: &'a [Region], job: &'a Job, layout: &'a Layout) -> Sequence<'a> {
        let streams = Streams::new(job);
        Sequence {
            job,
            options: &job.spec.options,
            layout,
            cursors: cursor::cursors(job, regions, streams.offset_seed),
            streams,
            throttle: Throttle::new(&job.spec),
            until_draw: 1,
            waiting: VecDeque::new(),
            last_file: None,
            closing: None,
            streak: (Operation::Read, 0),
            counts: [0; 2],
            bytes: 0,
            pass_end: (0, 0),
            may_sync: false,
            passes: 0,
        }
    }

    /// The bytes of all I/Os so far.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether the job is timed and goes round its files without closing them. In fio it is then
    /// one long pass, so what is due at the end of a pass is due only once.
    pub fn goes_round(&self) -> bool {
        let stays_open = self.options.rw.random || self.cursors.len() == 1;
        self.options.time_based && stays_open && !self.job.spec.reads_back()
    }

    /// Whether a sync was the last I/O. fio then leaves out those for a close or the end of a pass.
    pub fn has_just_synced(&self) -> bool {
        !self.may_sync
    }

    /// The file for whose sync [`next`](Self::next) has paused, if it has.
    pub fn take_closing(&mut self) -> Option<u32> {
        self.closing.take()
    }

    /// When [`next`](Self::next) will have an I/O again, if a rate has made it pause.
    pub fn held_until(&self) -> Option<u64> {
        self.throttle.as_ref()?.held_until()
    }

    /// The files that have had I/O and are not finished. They count as closed from now on.
    pub fn close_all(&mut self) -> Vec<u32> {
        let files = (0..).zip(&mut self.cursors);
        let close = |(file, cursor): (u32, &mut Cursor)| take(&mut cursor.is_open).then_some(file);
        files.filter_map(close).collect()
    }

    /// Starts a pass over the files, unless the job has done enough. It has also `read_back` bytes.
    pub fn start_pass(&mut self, read_back: u64) -> bool {
        let (options, spec) = (self.options, &self.job.spec);
        let left = self.layout.io_bytes.saturating_sub(self.bytes + read_back);
        // Reading back makes fio forget that it has finished the files.
        let may_repeat = options.io_size.is_some() || !self.waiting.is_empty() || spec.reads_back();
        let is_due = options.time_based
            || self.passes < options.loops
            || may_repeat && left >= spec.longest().into();
        if !is_due {
            return false;
        }
        if self.passes != 0 && !options.time_based && Streams::repeat(self.job) {
            self.streams = Streams::new(self.job);
        }
        self.passes += 1;
        self.streak.1 = 0;
        self.may_sync = true;
        self.pass_end = self.end_of_pass();
        self.rewind();
        true
    }

    fn end_of_pass(&self) -> (u64, u64) {
        let options = self.options;
        let Layout {
            bytes, io_bytes, ..
        } = *self.layout;
        if options.time_based {
            let is_checked = self.job.spec.reads_back();
            let end = is_checked.then(|| self.bytes + bytes);
            return (end.unwrap_or(u64::MAX), u64::MAX);
        }
        let mut end = io_bytes.saturating_mul(options.loops);
        // fio ends a pass at `size` only on ioengines that queue. Others go on to a file's end.
        if self.job.spec.queues() {
            let is_boundless = options.rw.writes && options.rw.random && options.norandommap;
            let most = if is_boundless { io_bytes } else { 0 };
            end = end.min(self.bytes + bytes.max(most));
        }
        let ios = Some(options.number_ios).filter(|&ios| ios != 0);
        (end, ios.unwrap_or(u64::MAX).saturating_mul(options.loops))
    }

    fn rewind(&mut self) {
        self.cursors.iter_mut().for_each(Cursor::rewind);
        let files = self.cursors.len() as u32;
        let first = self.last_file.map_or(0, |file| file + 1);
        self.waiting.clear();
        self.waiting.extend((first..files).chain(0..first));
    }

    /// The next I/O of this pass.
    #[inline]
    pub fn next(&mut self) -> Option<Io> {
        if self.bytes >= self.pass_end.0 || self.counts[0] + self.counts[1] >= self.pass_end.1 {
            return None;
        }
        self.next_in_files().or_else(|| self.wrap())
    }

    /// A timed job goes round without emptying its queue, unless something is due between passes.
    #[cold]
    fn wrap(&mut self) -> Option<Io> {
        let options = self.options;
        let drops_cache = options.invalidate && !options.direct;
        let syncs = self.job.spec.syncs_at_end() && !self.goes_round();
        let is_held = self.held_until().is_some();
        if !options.time_based || is_held || drops_cache || syncs || self.job.spec.reads_back() {
            return None;
        }
        self.rewind();
        self.next_in_files()
    }

    #[inline]
    fn next_in_files(&mut self) -> Option<Io> {
        while self.closing.is_none() {
            let file = *self.waiting.front()?;
            self.last_file = Some(file);
            let io = match self.due_sync() {
                Some(operation) => Some(Io::sync(operation, file)),
                None => {
                    let operation = self.direction()?;
                    self.transfer(operation, file)
                }
            };
            let Some(io) = io else {
                self.finish(file);
                continue;
            };
            if self.waiting.len() > 1 && !self.options.file_by_file {
                self.waiting.rotate_left(1);
            }
            self.may_sync = io.len != 0;
            return Some(io);
        }
        None
    }

    #[cold]
    fn finish(&mut self, file: u32) {
        self.waiting.pop_front();
        if !self.goes_round() {
            self.cursors[file as usize].is_open = false;
            let syncs = self.job.spec.syncs_on_close() && self.may_sync;
            self.closing = syncs.then_some(file);
        }
    }

    /// As in fio, each read of a mix is followed by a sync too, until the next write.
    #[inline]
    fn due_sync(&self) -> Option<Operation> {
        let writes = self.counts[Operation::Write as usize];
        if writes == 0 || !self.may_sync {
            None
        } else if writes.is_multiple_of(self.options.fsync) {
            Some(Operation::Fsync)
        } else {
            let is_due = writes.is_multiple_of(self.options.fdatasync);
            is_due.then_some(Operation::Fdatasync)
        }
    }

    /// Whether to read or to write next, or `None` if neither is due yet.
    #[inline]
    fn direction(&mut self) -> Option<Operation> {
        let (streak, mix) = (&mut self.streak, &mut self.streams.mix);
        let mut wanted = || wanted_direction(self.options, self.counts, streak, mix);
        let Some(throttle) = &mut self.throttle else {
            return Some(wanted());
        };
        self.streak.0 = throttle.admit(now(), wanted)?;
        Some(self.streak.0)
    }

    /// The next read or write in `file`, or `None` if the pass is done with it.
    #[inline]
    fn transfer(&mut self, operation: Operation, file: u32) -> Option<Io> {
        let direction = operation as usize;
        self.until_draw -= 1;
        let draws = self.until_draw == 0;
        if draws {
            self.until_draw = self.options.rw.ios_per_draw;
        }
        let cursor = &mut self.cursors[file as usize];
        let (offset, len) = cursor.next(direction, draws, &mut self.streams)?;
        if let Some(throttle) = &mut self.throttle {
            throttle.charge(direction, len, &mut self.streams.arrivals[direction]);
        }
        self.counts[direction] += 1;
        self.bytes += len;
        Some(Io {
            operation,
            file,
            offset,
            len: len as u32,
        })
    }
}

/// The direction that the job's mix asks for, after `counts` reads and writes.
#[inline]
fn wanted_direction(
    options: &Options,
    counts: [u64; 2],
    streak: &mut (Operation, u64),
    mix: &mut Stream,
) -> Operation {
    let Options { rw, rwmixread, .. } = *options;
    let pick = |reads| match reads {
        true => Operation::Read,
        false => Operation::Write,
    };
    if rw.reads != rw.writes {
        return pick(rw.reads);
    }
    let (current, until) = *streak;
    let done = counts[current as usize];
    if done >= until {
        let drawn = pick(mix.below(100) < rwmixread);
        if drawn != current {
            let share = [rwmixread, 100 - rwmixread][drawn as usize];
            *streak = (drawn, done * share / 100);
        }
    }
    streak.0
}
