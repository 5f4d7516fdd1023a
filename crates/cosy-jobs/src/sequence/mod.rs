//! Decides a job's I/Os, one after the other. Every ioengine gets the same ones.

mod blocks;

use std::collections::VecDeque;
use std::mem::take;

use self::blocks::Visited;
use crate::config::{IoEngine, Job, Lengths, Options};
use crate::layout::{Layout, Region};
use crate::random::{Stream, Streams};

/// A read or a write indexes the pairs of this crate.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Read,
    Write,
    Fsync,
    Fdatasync,
}

#[derive(Clone, Copy)]
pub struct Io {
    pub operation: Operation,
    /// An index into the job's files.
    pub file: u32,
    pub offset: u64,
    pub len: u32,
}

impl Io {
    pub fn sync(operation: Operation, file: u32) -> Io {
        Io {
            operation,
            file,
            offset: 0,
            len: 0,
        }
    }
}

/// How far a pass has come in one file.
struct Cursor<'a> {
    region: &'a Region,
    /// The bytes of the region that sequential reads, and writes, have passed.
    passed: [u64; 2],
    /// The offsets that a random read, and write, can have.
    choices: [u64; 2],
    visited: Option<Visited>,
    /// Whether fio would have the file open.
    is_open: bool,
}

pub struct Sequence<'a> {
    job: &'a Job,
    options: &'a Options,
    layout: &'a Layout,
    streams: Streams,
    cursors: Vec<Cursor<'a>>,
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
        let (spec, options) = (&job.spec, &job.spec.options);
        let cursor = |region: &'a Region| {
            let blocks = |length: u32| region.usable() / u64::from(length);
            let is_mapped = options.rw.random && !options.norandommap;
            Cursor {
                region,
                passed: [0; 2],
                choices: spec.lengths.each_ref().map(|lengths| blocks(lengths.min)),
                visited: is_mapped.then(|| Visited::new(blocks(spec.shortest()))),
                is_open: false,
            }
        };
        Sequence {
            job,
            options,
            layout,
            streams: Streams::new(job),
            cursors: layout.regions.iter().map(cursor).collect(),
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
        let may_repeat = options.io_size.is_some() || !self.waiting.is_empty();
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
        if options.ioengine == IoEngine::Uring {
            let is_boundless = options.rw.writes && options.rw.random && options.norandommap;
            let most = if is_boundless { io_bytes } else { 0 };
            end = end.min(self.bytes + bytes.max(most));
        }
        let ios = Some(options.number_ios).filter(|&ios| ios != 0);
        (end, ios.unwrap_or(u64::MAX).saturating_mul(options.loops))
    }

    fn rewind(&mut self) {
        for cursor in &mut self.cursors {
            cursor.passed = [0; 2];
            cursor.visited.iter_mut().for_each(Visited::clear);
        }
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
        if !options.time_based || drops_cache || syncs || self.job.spec.reads_back() {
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
                None => self.transfer(file),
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

    #[inline]
    fn direction(&mut self) -> Operation {
        let Options { rw, rwmixread, .. } = *self.options;
        let pick = |reads| match reads {
            true => Operation::Read,
            false => Operation::Write,
        };
        if rw.reads != rw.writes {
            return pick(rw.reads);
        }
        let (current, until) = self.streak;
        let done = self.counts[current as usize];
        if done >= until {
            let drawn = pick(self.streams.mix.below(100) < rwmixread);
            if drawn != current {
                let share = [rwmixread, 100 - rwmixread][drawn as usize];
                self.streak = (drawn, done * share / 100);
            }
        }
        self.streak.0
    }

    /// The next read or write in `file`, or `None` if the pass is done with it.
    #[inline]
    fn transfer(&mut self, file: u32) -> Option<Io> {
        let operation = self.direction();
        let direction = operation as usize;
        let lengths = &self.job.spec.lengths[direction];
        let cursor = &mut self.cursors[file as usize];
        let (region, unit) = (cursor.region, u64::from(lengths.min));
        let (mut block, mut position) = (0, cursor.passed[direction]);
        if self.options.rw.random {
            let choices = Some(cursor.choices[direction]).filter(|&choices| choices != 0)?;
            block = self.streams.offsets.below(choices);
            if let Some(visited) = &cursor.visited {
                block = visited.free_from(block)?;
            }
            position = block * unit;
        }
        let room = region.len.checked_sub(position).filter(|&room| room != 0)?;
        let mut len = draw_length(lengths, &mut self.streams.lengths[direction], room)?;
        let offset = region.start + position;
        if offset + len > region.file_size {
            return None;
        }
        if let Some(visited) = &mut cursor.visited {
            let blocks = if len == unit { 1 } else { len.div_ceil(unit) };
            len = len.min(visited.visit(block, blocks) * unit);
        }
        cursor.passed[direction] = position + len;
        cursor.is_open = true;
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

/// As in fio, a fixed length may reach past the region's `room`, and a drawn one may not.
#[inline]
fn draw_length(lengths: &Lengths, stream: &mut Stream, room: u64) -> Option<u64> {
    let (min, max) = (u64::from(lengths.min), u64::from(lengths.max));
    if min == max {
        return Some(min);
    }
    if room < min {
        return None;
    }
    loop {
        let drawn = match lengths.split.as_slice() {
            [] => min + stream.below(max),
            split => pick(split, stream.word(), room).into(),
        };
        let len = (drawn - drawn % min).min(max);
        if len <= room {
            return Some(len);
        }
    }
}

/// The length in whose share of the 32-bit numbers `word` lies, or the next that fits in `room`.
fn pick(split: &[(u32, u32)], word: u32, room: u64) -> u32 {
    let mut percent = 0;
    let found = split.iter().find(|&&(length, share)| {
        percent += share;
        word / percent <= u32::MAX / 100 && u64::from(length) <= room
    });
    found.unwrap_or(&split[split.len() - 1]).0
}
