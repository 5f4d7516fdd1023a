//! From the record of a run that has failed to its error.

use std::io;

use cosy_isa::machine::Failure;
use cosy_isa::{BoundsCheck, Reason, Step, panic};

use super::{END_OF_FILE, Error, ErrorKind, Location, WRITE_ZERO};

const INVALID_DATA: i32 = cosy_sys::COSY_ERROR_INVALID_DATA as i32;
const OTHER: i32 = cosy_sys::COSY_ERROR_OTHER as i32;
pub(crate) const PANIC: i32 = cosy_sys::COSY_ERROR_PANIC as i32;

/// What a program has at one of its SQEs.
pub(crate) struct Site<'a> {
    pub(crate) step: Option<&'a Step>,
    pub(crate) bounds_check: Option<BoundsCheck>,
    pub(crate) operation: Option<&'a str>,
    pub(crate) location: Option<Location<'a>>,
}

impl Error {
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
