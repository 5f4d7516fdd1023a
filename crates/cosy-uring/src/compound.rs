//! A program with its arguments, ready to be run.

use std::cell::Cell;
use std::fmt;
use std::os::fd::AsFd;
use std::task::Waker;
use std::time::Duration;

use crate::arguments::Arguments;
use crate::engine::job::Job;
use crate::error::{Error, ErrorKind};
use crate::frame::Frame;
use crate::pool::{Place, Pool};
use crate::program::{Loaded, Program};
use crate::results::Results;

/// A program with its arguments and a way to read its results. A `cosy!` function returns one, and
/// a [`Ring`](crate::Ring) runs it.
#[must_use = "a compound does nothing until a ring runs it"]
pub struct Compound<'a, T> {
    pub(crate) call: Call<'a>,
    decode: fn(&mut Results<'_>) -> T,
    pub(crate) finish_on_drop: bool,
}

impl<'a, T> Compound<'a, T> {
    /// A compound whose result is what `decode` makes of the program's results.
    #[inline]
    pub fn new(
        program: &'a Program,
        arguments: Arguments<'a>,
        decode: fn(&mut Results<'_>) -> T,
    ) -> Self {
        let call = Call {
            program,
            arguments,
            limits: Limits::default(),
        };
        Compound {
            call,
            decode,
            finish_on_drop: false,
        }
    }

    /// Ends the run with [`Deadline`](ErrorKind::Deadline) if it is still going this long after its
    /// start. By default there is no deadline.
    #[inline]
    pub fn deadline(mut self, after: Duration) -> Self {
        self.call.limits.set_deadline(after);
        self
    }

    /// Ends the run with [`OutOfFuel`](ErrorKind::OutOfFuel) if it spends more than `fuel` between
    /// two I/O steps. An instruction in a loop spends about 1. The default is 2^28.
    #[inline]
    pub fn budget(mut self, fuel: u64) -> Self {
        self.call.limits.set_budget(fuel);
        self
    }

    /// Lets a run that has started go on when its future is dropped, instead of cancelling it.
    #[inline]
    pub fn finish_on_drop(mut self) -> Self {
        self.finish_on_drop = true;
        self
    }

    /// The program.
    pub fn program(&self) -> &'a Program {
        self.call.program
    }

    /// Takes the result from a job that was filled from this compound and has ended.
    #[inline]
    pub(crate) fn finish(&mut self, job: &mut Job) -> Result<T, Error> {
        let (memory, record) = job.frame.split(job.window.bytes());
        self.call
            .arguments
            .copy_out(memory, job.memory_bytes as usize);
        if let Some(failure) = job.failure {
            return Err(Error::of_run(self.call.program.loaded()?, failure));
        }
        let mut results = Results {
            memory,
            record,
            files: &mut job.result_files,
            out_of_range: Cell::new(false),
        };
        let value = (self.decode)(&mut results);
        if results.out_of_range.get() {
            let cause = "a result lies outside of the run's memory";
            return Err(Error::new(
                ErrorKind::BadAddress,
                libc::EFAULT,
                cause.into(),
            ));
        }
        Ok(value)
    }
}

impl<T> fmt::Debug for Compound<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compound")
            .field("program", self.call.program)
            .field("arguments", &self.call.arguments)
            .finish_non_exhaustive()
    }
}

/// As in the head SQE, zero means that a limit is not set.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) deadline_ns: u64,
    pub(crate) budget: u64,
}

impl Limits {
    #[inline]
    pub(crate) fn set_deadline(&mut self, after: Duration) {
        // About 146 years, so that adding the time cannot overflow.
        self.deadline_ns = after.as_nanos().clamp(1, 1 << 62) as u64;
    }

    #[inline]
    pub(crate) fn set_budget(&mut self, fuel: u64) {
        self.budget = fuel.max(1);
    }

    #[inline]
    fn or(self, defaults: Limits) -> Limits {
        let pick = |own, default| if own == 0 { default } else { own };
        Limits {
            deadline_ns: pick(self.deadline_ns, defaults.deadline_ns),
            budget: pick(self.budget, defaults.budget),
        }
    }
}

/// The part of a compound that does not depend on the type of its result.
pub(crate) struct Call<'a> {
    program: &'a Program,
    arguments: Arguments<'a>,
    limits: Limits,
}

impl Call<'_> {
    /// The program, its frame, and the size of a window that is aligned for it.
    #[inline]
    fn plan(&self) -> Result<(&Loaded, Frame, usize), Error> {
        let program = self.program.loaded()?;
        let frame = self.arguments.frame(program.code.memory_bytes() as usize)?;
        let align = program.code.memory_align() as usize;
        Ok((program, frame, frame.window_bytes().max(align)))
    }

    /// A job to [`fill`](Self::fill), or `None` if the pool is used up.
    #[inline]
    pub(crate) fn lease(&self, pool: &mut Pool) -> Result<Option<Box<Job>>, Error> {
        let (program, frame, bytes) = self.plan()?;
        if let Some(ring) = pool.ring().filter(|_| program.kernel_fd().is_none()) {
            program.load(ring.as_fd())?;
        }
        let mut job = pool.lease(bytes)?;
        if let Some(job) = &mut job {
            job.frame = frame;
            job.memory_bytes = program.code.memory_bytes();
            job.program_fd = program.kernel_fd().unwrap_or(-1);
        }
        Ok(job)
    }

    /// As [`lease`](Self::lease), and with `None` it has queued at `place`.
    #[inline]
    pub(crate) fn lease_or_wait(
        &self,
        pool: &mut Pool,
        place: &mut Option<Place>,
        waker: &Waker,
    ) -> Result<Option<Box<Job>>, Error> {
        let job = self.lease(pool)?;
        if job.is_none() {
            pool.wait(self.plan()?.2, place, waker);
        }
        Ok(job)
    }

    #[inline]
    pub(crate) fn fill(&self, job: &mut Job, defaults: Limits) {
        job.program = self.program.handle();
        job.limits = self.limits.or(defaults);
        job.window.set_len(job.frame.window_bytes());
        let window = job.window.bytes();
        self.arguments
            .copy_in(window, job.memory_bytes as usize, job.frame);
    }
}
