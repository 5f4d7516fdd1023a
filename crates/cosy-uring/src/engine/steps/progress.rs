//! What a step remembers from one attempt to the next.

use cosy_isa::machine::Action;

use super::stop::{Stop, Tried};
use crate::engine::file::File;
use crate::engine::pause::Context;
use crate::error::{END_OF_FILE, WRITE_ZERO};
use crate::os::clock::NEVER;
use crate::os::syscalls::Outcome;

pub(in crate::engine) struct Progress {
    /// When a sleep ends, or a step that nothing will wake is tried again.
    pub(super) resume: u64,
    /// When the socket's own timeout ends the wait.
    pub(super) expiry: u64,
    pub(super) moved: u32,
    /// The io_uring has handed the step back.
    pub(super) unrequestable: bool,
    /// The step is not to sleep in its syscall, although its thread may.
    pub(super) wakeful: bool,
    /// One write goes on to its last byte, as it does on a blocking file.
    whole: bool,
    pub(super) connecting: bool,
    pub(super) waited: bool,
    /// The socket was found shut down for reading before the last attempt.
    pub(super) shut: bool,
    /// How often the file has polled as ready and refused the step, or has refused a lock.
    pub(super) false_alarms: u8,
    pub(super) care: Care,
    pub(in crate::engine) is_wait_counted: bool,
}

/// Where the one read, receive or accept of a careful run stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Care {
    /// The task is to try it.
    Due,
    /// The task has found nothing, and the driver is to wait.
    Empty,
    /// These bytes of the file are in the buffer, and its position has not moved over them.
    Unclaimed { start: u64, count: u32 },
    /// The file has no way to be read without taking, or without sleeping.
    Impossible,
}

impl Progress {
    pub(in crate::engine) const NONE: Progress = Progress {
        resume: NEVER,
        expiry: NEVER,
        moved: 0,
        unrequestable: false,
        wakeful: false,
        whole: false,
        connecting: false,
        waited: false,
        shut: false,
        false_alarms: 0,
        care: Care::Due,
        is_wait_counted: false,
    };

    /// Whether a step may sleep in its syscall, and whether it may become a request.
    #[inline(always)]
    pub(in crate::engine) fn liberties(&self, context: Context, action: &Action) -> (bool, bool) {
        (
            context == Context::Caller && !self.wakeful,
            context.may_request(action) && !self.unrequestable,
        )
    }

    #[inline]
    pub(in crate::engine) fn moved(&self) -> u64 {
        self.moved.into()
    }

    #[inline]
    pub(in crate::engine) fn wake_time(&self) -> u64 {
        self.resume.min(self.expiry)
    }

    /// A write that fails after some of its bytes gives their count.
    #[inline]
    pub(in crate::engine) fn settle(&self, outcome: Outcome) -> Outcome {
        outcome.or_else(|errno| self.whole.then_some(self.moved()).ok_or(errno))
    }

    /// Counts the bytes of one call in a read of `len`.
    #[inline]
    pub(super) fn read(&mut self, count: u64, len: u32, all: bool) -> Tried {
        self.count(count, len, all, END_OF_FILE)
    }

    /// Counts the bytes of one call in a write of `len`, which has waited for as long as it had to.
    #[inline]
    pub(super) fn wrote(&mut self, count: u64, len: u32, all: bool) -> Tried {
        self.count(count, len, all, WRITE_ZERO)
    }

    /// As [`wrote`](Self::wrote), for a call that was kept from waiting.
    #[inline]
    pub(super) fn wrote_some(&mut self, file: &File, count: u64, len: u32, all: bool) -> Tried {
        if !all && !self.whole && (1..len.into()).contains(&count) {
            self.whole = file.is_blocking() == Ok(true);
        }
        self.wrote(count, len, all)
    }

    #[inline]
    fn count(&mut self, count: u64, len: u32, all: bool, error_if_none: i32) -> Tried {
        self.moved += count as u32;
        self.false_alarms = 0;
        match count {
            _ if self.moved == len => Ok(len.into()),
            0 if all => Err(error_if_none.into()),
            // It would be another syscall, with a timeout of its own.
            1.. if all => {
                (self.waited, self.expiry, self.shut) = (false, NEVER, false);
                Err(Stop::Again)
            }
            1.. if self.whole => Err(Stop::Again),
            _ => Ok(self.moved.into()),
        }
    }
}
