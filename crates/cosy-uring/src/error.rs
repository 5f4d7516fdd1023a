//! The one error type.

use std::{fmt, io};

use cosy_isa::machine::Failure;
use cosy_isa::{BoundsCheck, Reason, Step, panic};

pub(crate) const END_OF_FILE: i32 = cosy_sys::COSY_ERROR_END_OF_FILE as i32;
pub(crate) const WRITE_ZERO: i32 = cosy_sys::COSY_ERROR_WRITE_ZERO as i32;
const INVALID_DATA: i32 = cosy_sys::COSY_ERROR_INVALID_DATA as i32;
const OTHER: i32 = cosy_sys::COSY_ERROR_OTHER as i32;
pub(crate) const PANIC: i32 = cosy_sys::COSY_ERROR_PANIC as i32;

/// Why a run failed or could not start, or why a ring or a program could not be made.
///
/// It converts to an [`io::Error`] of the [matching kind](Self::io_kind), from which
/// `get_ref` and `downcast` give it back.
///
/// ```
/// use cosy::{ErrorKind, Ring, cosy};
/// use std::path::Path;
///
/// cosy! {
///     fn size(path: &Path) -> Result<u64> {
///         Ok(File::open(path)?.metadata()?.len())
///     }
/// }
///
/// let error = Ring::new()?.run_blocking(size(Path::new("/no/such/file"))).unwrap_err();
/// assert_eq!((error.kind(), error.operation()), (ErrorKind::Io, Some("File::open")));
/// assert_eq!(std::io::Error::from(error).kind(), std::io::ErrorKind::NotFound);
/// # Ok::<(), cosy::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    io_kind: io::ErrorKind,
    errno: i32,
    cause: String,
    instruction: Option<u32>,
    operation: Option<String>,
    place: Option<(String, u32, u32)>,
    progress: u64,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A step failed, or the program returned an error. See [`Error::errno`] and [`Error::io_kind`].
    Io,
    /// The file or stream ended before a buffer was full.
    UnexpectedEof,
    /// A step waited for longer than its own timeout, or its socket's.
    TimedOut,
    /// The run went past its deadline.
    Deadline,
    /// The run was cancelled.
    Canceled,
    /// Arithmetic overflowed.
    Overflow,
    /// A division or remainder by zero.
    DivideByZero,
    /// An index or a range was out of bounds.
    BadIndex,
    /// The program panicked, or an assertion in it failed.
    Panic,
    /// The program reached outside of its memory.
    BadAddress,
    /// The program or its arguments went past one of the fixed limits.
    Limit,
    /// The run computed for longer than its budget without doing I/O.
    OutOfFuel,
    /// The verifier refused the program. None of it ran.
    Refused,
    /// There was no memory, or no locked memory, for the run's window.
    OutOfMemory,
    /// The engine or the ring cannot be used here.
    Unavailable,
    /// A setting of the ring is invalid.
    InvalidSetting,
}

/// A place in a program's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The source file.
    pub file: &'a str,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// What a program has at one of its SQEs.
pub(crate) struct Site<'a> {
    pub(crate) step: Option<&'a Step>,
    pub(crate) bounds_check: Option<BoundsCheck>,
    pub(crate) operation: Option<&'a str>,
    pub(crate) location: Option<Location<'a>>,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, in the terms of `std`.
    pub fn io_kind(&self) -> io::ErrorKind {
        self.0.io_kind
    }

    /// The positive errno of the failed step. Every other error has a stand-in, such as
    /// `EOVERFLOW` for an overflow.
    pub fn errno(&self) -> i32 {
        self.0.errno
    }

    /// What the source calls the operation that failed, such as `File::open`; or the text of the
    /// program's own error or panic.
    pub fn operation(&self) -> Option<&str> {
        self.0.operation.as_deref()
    }

    /// Where the source has that operation.
    pub fn location(&self) -> Option<Location<'_>> {
        let &(ref file, line, column) = self.0.place.as_ref()?;
        Some(Location { file, line, column })
    }

    /// The index of the SQE at which the run failed or the program was refused.
    pub fn instruction(&self) -> Option<u32> {
        self.0.instruction
    }

    /// The bytes that the failed step had already moved.
    pub fn progress(&self) -> u64 {
        self.0.progress
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, errno: i32, cause: String) -> Error {
        let io_kind = match kind {
            ErrorKind::Io => io::Error::from_raw_os_error(errno).kind(),
            ErrorKind::UnexpectedEof => io::ErrorKind::UnexpectedEof,
            ErrorKind::TimedOut | ErrorKind::Deadline => io::ErrorKind::TimedOut,
            ErrorKind::Refused | ErrorKind::InvalidSetting => io::ErrorKind::InvalidInput,
            ErrorKind::OutOfMemory => io::ErrorKind::OutOfMemory,
            ErrorKind::Unavailable => io::ErrorKind::Unsupported,
            _ => io::ErrorKind::Other,
        };
        Error(Box::new(Details {
            kind,
            io_kind,
            errno,
            cause,
            instruction: None,
            operation: None,
            place: None,
            progress: 0,
        }))
    }

    #[cold]
    pub(crate) fn from_io(kind: ErrorKind, what: &str, cause: &io::Error) -> Error {
        let errno = cause.raw_os_error().unwrap_or(libc::EIO);
        Error::new(kind, errno, format!("{what}: {cause}"))
    }

    pub(crate) fn canceled_outside_run() -> Error {
        let cause = "cancelled while it was not running".into();
        Error::new(ErrorKind::Canceled, libc::ECANCELED, cause)
    }

    pub(crate) fn deadline_without_memory(bytes: usize) -> Error {
        let cause =
            format!("the run's deadline passed while it waited for {bytes} bytes of the pool");
        Error::new(ErrorKind::Deadline, libc::ETIME, cause)
    }

    pub(crate) fn in_context(mut self, context: &str) -> Error {
        self.0.cause = format!("{context}: {}", self.0.cause);
        self
    }

    pub(crate) fn at(
        mut self,
        index: u32,
        operation: Option<&str>,
        place: Option<Location<'_>>,
    ) -> Error {
        self.0.instruction = Some(index);
        self.0.operation = operation.map(Into::into);
        self.0.place = place.map(|place| (place.file.into(), place.line, place.column));
        self
    }

    /// The error of a run, whose program has a `site` for each index.
    #[cold]
    pub(crate) fn of_run<'a>(failure: Failure, site: impl FnOnce(u32) -> Site<'a>) -> Error {
        let Failure {
            reason,
            errno,
            detail,
            ..
        } = failure;
        // A program that raises a caught error again blames the step in the high half.
        let (index, progress) = match (reason, (detail >> 32) as u32) {
            (Reason::Fail, blamed @ 1..) => (blamed - 1, detail & u64::from(u32::MAX)),
            (Reason::BadIndex, _) => (failure.index, 0),
            _ => (failure.index, detail),
        };
        let site = site(index);
        let of = |kind, cause: &str| Error::new(kind, errno, cause.into());
        let mut error = match reason {
            Reason::Fail if errno == cosy_sys::COSY_ERROR_HEAP_LIMIT as i32 => {
                let cause = format!(
                    "the run's heap would pass its limit of {progress} bytes; `heap_limit` sets that"
                );
                return Error::new(ErrorKind::Limit, libc::E2BIG, cause).at(
                    index,
                    site.operation,
                    site.location,
                );
            }
            Reason::NoMemory => of(
                ErrorKind::OutOfMemory,
                "cannot lock more of the run's heap, which counts against RLIMIT_MEMLOCK (see ulimit -l)",
            ),
            Reason::Step | Reason::Fail => match site.step {
                Some(step) => Error::of_step(step, errno),
                None => Error::of_code(errno),
            },
            Reason::Overflow => of(ErrorKind::Overflow, "arithmetic overflow"),
            Reason::DivideByZero => of(ErrorKind::DivideByZero, "division by zero"),
            Reason::BadIndex => match site.bounds_check {
                Some(check) => of(ErrorKind::BadIndex, &check.message(detail, failure.bound)),
                None => of(ErrorKind::BadIndex, "index out of range"),
            },
            Reason::Panic => of(ErrorKind::Panic, "panicked"),
            Reason::BadAddress => of(ErrorKind::BadAddress, "address outside of the run's memory"),
            Reason::Limit => of(
                ErrorKind::Limit,
                "too many calls or undo blocks, or too long a text",
            ),
            Reason::OutOfFuel => of(ErrorKind::OutOfFuel, "computed past its budget with no I/O"),
            Reason::Deadline => of(ErrorKind::Deadline, "the run's deadline passed"),
            Reason::Canceled => of(ErrorKind::Canceled, "the run was cancelled"),
            Reason::BadFile => Error::of_errno(errno).in_context("cannot pass a file in or out"),
            _ => return Error::of_errno(errno).in_context("the kernel did not start the run"),
        };
        error.0.progress = progress;
        error.at(index, site.operation, site.location)
    }

    /// The error of a run that has failed with [`PANIC`], and has left its values in `window`.
    #[cold]
    pub(crate) fn of_panic(failure: Failure, site: Site<'_>, window: &[u8]) -> Error {
        let text = |part| panic::text(window, failure.detail, part);
        let code = (failure.detail >> panic::ERROR_SHIFT) as i32;
        let cause = match (text(panic::LEFT), text(panic::RIGHT)) {
            (Some(left), Some(right)) => format!("panicked with left: {left}, right: {right}"),
            (Some(error), None) => format!("panicked on the error {error}"),
            _ if code != 0 => format!("panicked on the error {}", Error::of_code(code)),
            _ => "panicked".to_owned(),
        };
        let message = text(panic::MESSAGE);
        let operation = message.as_deref().or(site.operation);
        let error = Error::new(ErrorKind::Panic, libc::ENOTRECOVERABLE, cause);
        error.at(failure.index, operation, site.location)
    }

    fn of_errno(errno: i32) -> Error {
        let kind = if errno == libc::ETIMEDOUT {
            ErrorKind::TimedOut
        } else {
            ErrorKind::Io
        };
        Error::new(kind, errno, io::Error::from_raw_os_error(errno).to_string())
    }

    fn of_step(step: &Step, errno: i32) -> Error {
        let waits = match *step {
            Step::Recv { flags, .. }
            | Step::Send { flags, .. }
            | Step::RecvFrom { flags, .. }
            | Step::SendTo { flags, .. } => flags & libc::MSG_DONTWAIT as u32 == 0,
            Step::Read { .. }
            | Step::Write { .. }
            | Step::Accept { .. }
            | Step::ReadVectored { .. }
            | Step::WriteVectored { .. } => true,
            _ => false,
        };
        let mut error = Error::of_code(errno);
        // This is how Linux reports the end of a socket's timeout.
        if waits && errno == libc::EAGAIN {
            error.0.kind = ErrorKind::TimedOut;
        }
        error
    }

    /// `code` is an errno, or stands for a kind of `std` that has none.
    fn of_code(code: i32) -> Error {
        let (kind, io_kind, errno) = match code {
            END_OF_FILE => (
                ErrorKind::UnexpectedEof,
                io::ErrorKind::UnexpectedEof,
                libc::ENODATA,
            ),
            INVALID_DATA => (ErrorKind::Io, io::ErrorKind::InvalidData, libc::EBADMSG),
            WRITE_ZERO => (ErrorKind::Io, io::ErrorKind::WriteZero, libc::ENOBUFS),
            OTHER => (ErrorKind::Io, io::ErrorKind::Other, libc::EIO),
            errno => return Error::of_errno(errno),
        };
        let mut error = Error::new(kind, errno, io_kind.to_string());
        error.0.io_kind = io_kind;
        error
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(operation) = self.operation() {
            write!(f, "{operation}: ")?;
        }
        f.write_str(&self.0.cause)?;
        if self.progress() != 0 {
            write!(f, ", after {} bytes", self.progress())?;
        }
        match self.location() {
            Some(location) => write!(f, ", at {location}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({self})", self.kind())
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        io::Error::new(error.io_kind(), error)
    }
}
