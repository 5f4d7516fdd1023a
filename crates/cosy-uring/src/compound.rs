//! A program with its arguments, ready to be run.

use std::cell::Cell;
use std::fmt;
use std::time::Duration;

use crate::arguments::Arguments;
use crate::call::Call;
use crate::engine::job::Job;
use crate::error::{Error, ErrorKind};
use crate::limits::Limits;
use crate::program::Program;
use crate::results::Results;

/// A program with its arguments and a way to read its results. A `cosy!` function returns one, and
/// a [`Ring`](crate::Ring) runs it.
///
/// ```
/// use cosy::{ErrorKind, Ring, cosy};
/// use std::time::Duration;
///
/// cosy! {
///     fn nap(time: Duration) {
///         thread::sleep(time);
///     }
/// }
///
/// let compound = nap(Duration::from_secs(3600)).deadline(Duration::from_millis(10));
/// let error = Ring::new()?.run_blocking(compound).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Deadline);
/// # Ok::<(), cosy::Error>(())
/// ```
#[must_use = "a compound does nothing until a ring runs it"]
pub struct Compound<'a, T> {
    pub(crate) call: Call<'a>,
    decode: Decode<T>,
    pub(crate) finish_on_drop: bool,
}

/// What makes a value of a run's results.
pub(crate) enum Decode<T> {
    Total(fn(&mut Results<'_>) -> T),
    /// It gives `None` for results that are no value of the type.
    Checked(fn(&mut Results<'_>) -> Option<T>),
}

impl<T> Clone for Decode<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Decode<T> {}

impl<'a, T> Compound<'a, T> {
    /// A compound whose result is what `decode` makes of the program's results.
    #[inline]
    pub fn new(
        program: &'a Program,
        arguments: Arguments<'a>,
        decode: fn(&mut Results<'_>) -> T,
    ) -> Self {
        Compound::with(program, arguments, Decode::Total(decode))
    }

    #[inline]
    pub(crate) fn with(program: &'a Program, arguments: Arguments<'a>, decode: Decode<T>) -> Self {
        let call = Call {
            program,
            is_compiled: false,
            arguments,
            limits: Limits::default(),
            heap_limit: crate::heap::DEFAULT_LIMIT,
            lease: None,
        };
        Compound {
            call,
            decode,
            finish_on_drop: false,
        }
    }

    /// Ends the run with [`Deadline`](ErrorKind::Deadline) if it is still going this long after its
    /// start, a wait for memory included. By default there is no deadline.
    #[inline]
    pub fn deadline(mut self, after: Duration) -> Self {
        self.call.limits.set_deadline(after);
        self
    }

    /// Ends the run with [`OutOfFuel`](ErrorKind::OutOfFuel) if it spends more than `fuel` between
    /// two I/O steps. An instruction in a loop spends about 1. By default there is no budget.
    #[inline]
    pub fn budget(mut self, fuel: u64) -> Self {
        self.call.limits.set_budget(fuel);
        self
    }

    /// Ends the run with [`Limit`](ErrorKind::Limit) if its `Vec`s and `String`s need more than
    /// `bytes` at once. The default is 256 MiB, and all memory of a run ends at 1 GiB.
    #[inline]
    pub fn heap_limit(mut self, bytes: usize) -> Self {
        self.call.heap_limit = bytes.try_into().unwrap_or(u32::MAX);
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

    /// Moves out what is still needed of a compound that has filled a job.
    #[inline(always)]
    pub(crate) fn leave_rest(&mut self, rest: &mut Rest<'a, T>) {
        rest.decode = self.decode;
        if self.call.arguments.outlast_start() {
            rest.arguments = Some(std::mem::take(&mut self.call.arguments));
        }
    }
}

/// A compound whose run has started. It is cheaper to keep than the whole.
pub(crate) struct Rest<'a, T> {
    decode: Decode<T>,
    arguments: Option<Arguments<'a>>,
}

impl<T> Rest<'_, T> {
    pub(crate) fn empty() -> Self {
        Rest {
            decode: Decode::Checked(|_| None),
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
    decode: Decode<T>,
) -> Result<T, Error> {
    let (memory, values) = job.frame.results(job.window.contents());
    if let (Some(arguments), Some(program)) = (arguments, &job.program) {
        if !job.is_in_place {
            arguments.copy_out(memory, &program.code, job.failure.as_ref());
        }
        arguments.unpack();
    }
    if let (Some(failure), Some(program)) = (&job.failure, &job.program) {
        return Err(program.error(*failure, memory));
    }
    let mut results = Results {
        memory,
        values,
        files: &mut job.result_files,
        program: &job.program,
        out_of_range: Cell::new(false),
    };
    let value = match decode {
        Decode::Total(decode) => Some(decode(&mut results)),
        Decode::Checked(decode) => decode(&mut results),
    };
    if results.out_of_range.get() {
        return Err(out_of_range());
    }
    value.ok_or_else(invalid)
}

#[cold]
fn invalid() -> Error {
    let cause = "the run's result is not a value of its type";
    Error::new(ErrorKind::BadAddress, libc::EFAULT, cause.into())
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
