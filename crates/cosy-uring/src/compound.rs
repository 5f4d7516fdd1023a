//! A program with its arguments, ready to be run.

use std::cell::Cell;
use std::fmt;
use std::os::fd::AsFd;
use std::time::Duration;

use crate::arguments::Arguments;
use crate::engine::job::Job;
use crate::error::{Error, ErrorKind};
use crate::frame::Frame;
use crate::pool::Pool;
use crate::program::{Handle, Program};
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
    #[inline(always)]
    pub(crate) fn finish(&mut self, job: &mut Job) -> Result<T, Error> {
        finish(job, Some(&mut self.call.arguments), self.decode)
    }

    /// What is still needed of a compound that has filled a job.
    #[inline(always)]
    pub(crate) fn into_rest(self, rest: &mut Rest<'a, T>) {
        rest.decode = self.decode;
        if self.call.arguments.outlast_start() {
            rest.arguments = Some(self.call.arguments);
        }
    }
}

/// A compound whose run has started. It is cheaper to keep than the whole.
pub(crate) struct Rest<'a, T> {
    decode: fn(&mut Results<'_>) -> T,
    arguments: Option<Arguments<'a>>,
}

impl<T> Rest<'_, T> {
    pub(crate) fn empty() -> Self {
        Rest {
            decode: |_| unreachable!("no run has started"),
            arguments: None,
        }
    }

    /// As [`Compound::finish`].
    #[inline(always)]
    pub(crate) fn finish(&mut self, job: &mut Job) -> Result<T, Error> {
        let result = finish(job, self.arguments.as_mut(), self.decode);
        if self.arguments.is_some() {
            self.arguments = None;
        }
        result
    }
}

#[inline(always)]
fn finish<T>(
    job: &mut Job,
    arguments: Option<&mut Arguments<'_>>,
    decode: fn(&mut Results<'_>) -> T,
) -> Result<T, Error> {
    let (memory, record) = job.frame.split(job.window.bytes());
    if let Some(arguments) = arguments {
        arguments.copy_out(memory, job.memory_bytes as usize);
    }
    if let (Some(failure), Some(program)) = (&job.failure, &job.program) {
        return Err(Error::of_run(program, *failure));
    }
    let mut results = Results {
        memory,
        record,
        files: &mut job.result_files,
        out_of_range: Cell::new(false),
    };
    let value = decode(&mut results);
    if results.out_of_range.get() {
        return Err(out_of_range());
    }
    Ok(value)
}

#[cold]
fn out_of_range() -> Error {
    let cause = "a result lies outside of the run's memory";
    Error::new(ErrorKind::BadAddress, libc::EFAULT, cause.into())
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

/// How a compound lies in a window.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    program: &'a Handle,
    frame: Frame,
    /// The size of a window that is aligned for the program.
    pub(crate) bytes: usize,
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub(crate) fn plan(&self) -> Result<Plan<'a>, Error> {
        let program = self.program.loaded()?;
        let frame = self.arguments.frame(program.code.memory_bytes() as usize)?;
        let bytes = frame
            .window_bytes()
            .max(program.code.memory_align() as usize);
        Ok(Plan {
            program,
            frame,
            bytes,
        })
    }

    /// Makes a job that was leased for `plan` ready to start.
    #[inline(always)]
    pub(crate) fn fill(&self, plan: Plan<'_>, job: &mut Job, defaults: Limits) {
        let Plan { program, frame, .. } = plan;
        let memory_bytes = program.code.memory_bytes();
        job.program_fd = program.kernel_fd().unwrap_or(-1);
        job.program = Some(program.clone());
        (job.frame, job.memory_bytes) = (frame, memory_bytes);
        job.limits = self.limits.or(defaults);
        job.window.set_len(frame.window_bytes());
        self.arguments
            .copy_in(job.window.bytes(), memory_bytes as usize, frame);
    }
}

impl Plan<'_> {
    /// A job to [`fill`](Call::fill), or `None` if the pool is used up.
    #[inline(always)]
    pub(crate) fn lease(self, pool: &mut Pool) -> Result<Option<Box<Job>>, Error> {
        if let (None, Some(ring)) = (self.program.kernel_fd(), pool.ring()) {
            self.program.load(ring.as_fd())?;
        }
        pool.lease(self.bytes)
    }
}
