//! The one error type.

pub(crate) mod failure;

use std::{fmt, io};

pub(crate) const END_OF_FILE: i32 = cosy_sys::COSY_ERROR_END_OF_FILE as i32;
pub(crate) const WRITE_ZERO: i32 = cosy_sys::COSY_ERROR_WRITE_ZERO as i32;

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
