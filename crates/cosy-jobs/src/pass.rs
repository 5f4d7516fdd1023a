//! One pass over a job's files, as an ioengine sees it: I/Os go out, and results come back.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;
use std::{io, thread};

use anyhow::{Error, Result, anyhow};

use crate::config::Job;
use crate::content::Content;
use crate::crew::Halt;
use crate::layout::Layout;
use crate::meter::{Meter, Times};
use crate::os::now;
use crate::pace::{Pace, Pause};
use crate::sequence::{Io, Operation, Sequence};

/// What a read or a write that moves nothing fails with. No errno has these numbers.
pub const END_OF_FILE: i32 = cosy_sys::COSY_ERROR_END_OF_FILE as i32;
const WRITE_ZERO: i32 = cosy_sys::COSY_ERROR_WRITE_ZERO as i32;

/// How soon a job that waits notices that it may start, or must end.
pub const NAP: Duration = Duration::from_millis(10);

/// Why a job ended early.
pub struct Failure {
    pub errno: i32,
    pub error: Error,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let of_io = error.downcast_ref().and_then(io::Error::raw_os_error);
        let of_cosy = error.downcast_ref().map(cosy::Error::errno);
        let errno = of_io.or(of_cosy).unwrap_or(libc::EIO);
        Failure { errno, error }
    }
}

pub trait Engine {
    /// Does the I/Os of `pass` until it has no more, and waits for all of them. The pass is told
    /// of an I/O that fails; an error is the ioengine's own.
    fn run(&mut self, pass: &mut Pass<'_>) -> Result<()>;
}

pub struct Pass<'a> {
    pub sequence: Sequence<'a>,
    pub meter: Meter<'a>,
    pub content: Content,
    pub layout: &'a Layout,
    pub pace: Option<Pace<'a>>,
    halt: Halt<'a>,
    is_direct: bool,
    /// Whether the data of each read is to be checked.
    pub checks: bool,
    /// The writes so far, if they are to be read back.
    pub written: Option<Vec<Io>>,
    /// The I/Os to do instead of the sequence's, as when reading back. Nothing paces them.
    pub listed: Option<VecDeque<Io>>,
    /// Those of the last I/O that succeeded.
    pub last: Option<Times>,
    pub failure: Option<Failure>,
}

impl<'a> Pass<'a> {
    /// This starts the job's clock.
    pub fn new(job: &'a Job, layout: &'a Layout, sequence: Sequence<'a>, halt: Halt<'a>) -> Self {
        let options = &job.spec.options;
        Pass {
            sequence,
            content: Content::new(job),
            layout,
            pace: None,
            halt,
            is_direct: options.direct,
            checks: options.verify.is_some() && !options.rw.writes,
            written: None,
            listed: None,
            last: None,
            failure: None,
            meter: Meter::start(&job.spec),
        }
    }

    /// Whether the job must start no more I/O.
    #[inline]
    pub fn is_cut_short(&self) -> bool {
        self.meter.is_over() || self.failure.is_some() || self.halt.is_due()
    }

    /// `None` at the end of the pass, and also when the job has to [`rest`](Self::rest).
    #[inline]
    pub fn next(&mut self) -> Option<Io> {
        if self.is_cut_short() {
            return None;
        }
        if let Some(listed) = &mut self.listed {
            return listed.pop_front();
        }
        if self.pace.is_some() && !self.keeps_pace() {
            return None;
        }
        let io = self.sequence.next()?;
        if let Some(pace) = &mut self.pace {
            pace.issue(io.len != 0);
        }
        if let (Some(written), Operation::Write) = (&mut self.written, io.operation) {
            written.push(io);
        }
        Some(io)
    }

    #[inline(never)]
    fn keeps_pace(&mut self) -> bool {
        let Some(pace) = &mut self.pace else {
            return true;
        };
        if let Some(floor) = &mut pace.floor
            && let Err(error) =
                floor.check(self.meter.measured_ns(now()), &self.meter.stats.transfers)
        {
            self.failure = Some(error.into());
            return false;
        }
        pace.admits()
    }

    /// When [`next`](Self::next) will have an I/O again, if only a rate holds it back.
    pub fn due(&self) -> Option<u64> {
        let pauses = self.pace.as_ref().is_some_and(|pace| pace.pause.is_some());
        let is_free = !pauses && self.listed.is_none() && !self.is_cut_short();
        self.sequence.held_until().filter(|_| is_free)
    }

    /// Waits for whatever has made [`next`](Self::next) pause. Returns whether there was anything.
    pub fn rest(&mut self) -> bool {
        let pause = self.pace.as_mut().and_then(|pace| {
            let (pause, options) = (pace.pause.take()?, pace.options);
            Some((pause, options, pace.member))
        });
        match (pause, self.due()) {
            (Some((Pause::Think, options, _)), _) => self.sleep(options.thinktime),
            (Some((Pause::Turn, options, member)), _) => {
                while member.is_ahead() && !self.is_cut_short() {
                    thread::yield_now();
                    self.sleep(options.flow_sleep);
                }
            }
            (None, Some(due)) => self.sleep(Duration::from_nanos(due.saturating_sub(now()))),
            (None, None) => return false,
        }
        true
    }

    /// Wakes early if the job ends.
    fn sleep(&mut self, time: Duration) {
        let end = now().saturating_add(time.as_nanos() as u64);
        loop {
            let now = now();
            self.meter.tick(now);
            if now >= end || self.is_cut_short() {
                return;
            }
            let left = end.min(self.meter.deadline).saturating_sub(now);
            thread::sleep(NAP.min(Duration::from_nanos(left)));
        }
    }

    /// Counts an I/O that has succeeded, without a look at its data.
    #[inline]
    pub fn count(&mut self, io: &Io, times: Times) {
        self.meter.record(io, times);
        self.last = Some(times);
        if let Some(pace) = &mut self.pace {
            pace.completed += u64::from(io.len != 0);
        }
    }

    /// Takes an I/O that has succeeded. Its `data` matters only if the pass [`checks`](Self::checks).
    #[inline]
    pub fn complete(&mut self, io: &Io, times: Times, data: &[u8]) {
        self.count(io, times);
        if self.checks
            && io.operation == Operation::Read
            && let Err(error) = self.content.check(&data[..io.len as usize], io.offset)
        {
            self.fail_in_file(io, libc::EILSEQ, error);
        }
    }

    /// Takes an I/O that has failed.
    #[cold]
    pub fn fail(&mut self, io: &Io, errno: i32) {
        let Io { len, offset, .. } = io;
        let what = match io.operation {
            Operation::Read => format!("cannot read {len} bytes at offset {offset}"),
            Operation::Write => format!("cannot write {len} bytes at offset {offset}"),
            Operation::Fsync | Operation::Fdatasync => "cannot sync".into(),
        };
        let cause = io::Error::from_raw_os_error(errno);
        let error = match errno {
            END_OF_FILE | WRITE_ZERO => {
                let error = anyhow!("{what}: the file ends before");
                return self.fail_in_file(io, libc::ENODATA, error);
            }
            libc::EINVAL if self.is_direct && *len != 0 => anyhow!(
                "{what}: {cause}; with direct=1, bs and offset must be multiples of the sector size"
            ),
            _ => anyhow!("{what}: {cause}"),
        };
        self.fail_in_file(io, errno, error);
    }

    #[cold]
    fn fail_in_file(&mut self, io: &Io, errno: i32, error: Error) {
        let path = self.layout.regions[io.file as usize].path.display();
        let error = error.context(path.to_string());
        self.failure.get_or_insert(Failure { errno, error });
    }
}

/// The reads that check `writes`. If some overlap, only the last ones count, in the files' order.
pub fn read_back(mut writes: Vec<Io>, may_overlap: bool) -> Vec<Io> {
    if may_overlap {
        let mut last = BTreeMap::<_, Io>::new();
        for write in writes {
            let end = (write.file, write.offset + u64::from(write.len));
            while let Some((&start, earlier)) = last.range((write.file, 0)..end).next_back()
                && earlier.offset + u64::from(earlier.len) > write.offset
            {
                last.remove(&start);
            }
            last.insert((write.file, write.offset), write);
        }
        writes = last.into_values().collect();
    }
    for io in &mut writes {
        io.operation = Operation::Read;
    }
    writes
}
