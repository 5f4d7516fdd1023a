//! From a syscall that would block to a wait.

use std::os::fd::RawFd;

use super::progress::Progress;
use super::stop::{Stop, Tried};
use crate::engine::file::{File, Kind};
use crate::engine::pause::Pause;
use crate::os::alarm;
use crate::os::clock::{NEVER, now};
use crate::os::poller::Interest;
use crate::os::syscalls::{self, Outcome};

pub(super) const READABLE: u32 = libc::POLLIN as u32;
pub(super) const WRITABLE: u32 = libc::POLLOUT as u32;

/// A socket can poll as ready and still refuse a step, as with something in its error queue. After
/// this many times it is tried at intervals.
const MAX_FALSE_ALARMS: u8 = 8;
const FALSE_ALARM_NS: u64 = 10_000_000;

/// What a step wants of a socket or pipe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Want {
    Take,
    Peek,
    Room,
}

impl Want {
    pub(super) fn events(self) -> u32 {
        if self == Want::Room {
            WRITABLE
        } else {
            READABLE
        }
    }

    pub(super) fn of(self, fd: RawFd) -> Interest {
        Interest {
            fd,
            events: self.events(),
            takes: self == Want::Take,
            identity: None,
        }
    }

    /// Turns the `EAGAIN` of a file that is not ready into a wait.
    #[inline]
    pub(super) fn or_wait<T>(self, outcome: Outcome<T>, fd: RawFd) -> Tried<T> {
        outcome.map_err(|errno| match errno {
            libc::EAGAIN => Stop::Wait(Pause::Poll(self.of(fd))),
            errno => Stop::Errno(errno),
        })
    }

    /// Makes a `call` that has no way not to block, if `fd` is ready for it. Someone else can still
    /// come first, so the call is interrupted if it sleeps.
    pub(super) fn if_ready<T>(self, fd: RawFd, call: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        match syscalls::poll(fd, self.events(), Some(0))? {
            0 => Err(libc::EAGAIN),
            _ => alarm::briefly(call),
        }
    }
}

impl Progress {
    /// Takes the outcome of a syscall that was free to sleep.
    #[inline(always)]
    pub(super) fn slept<T>(&mut self, file: &mut File, outcome: Outcome<T>) -> Tried<T> {
        outcome.map_err(|errno| self.woke(file, errno))
    }

    /// From a blocking file `EAGAIN` is final: its timeout has ended. Each signal would start that
    /// timeout anew, so after one the step waits in the other way.
    #[cold]
    fn woke(&mut self, file: &mut File, errno: i32) -> Stop {
        self.wakeful = match errno {
            libc::EAGAIN => file.is_blocking() == Ok(false),
            libc::EINTR => file.kind() == Ok(Kind::Socket),
            _ => false,
        };
        if self.wakeful {
            Stop::Again
        } else {
            errno.into()
        }
    }

    /// Starts the socket's timeout if this is the step's first wait. Returns whether time is left.
    #[inline]
    pub(super) fn may_wait_for(&mut self, socket: &mut File, want: Want) -> bool {
        self.resume = NEVER;
        if std::mem::replace(&mut self.waited, true) {
            return self.expiry == NEVER || now() < self.expiry;
        }
        self.expiry = socket.expiry(want == Want::Room).unwrap_or(NEVER);
        true
    }

    /// Whether a receive of `len` that may sleep would, for want of `SO_RCVLOWAT` bytes.
    #[inline]
    pub(super) fn is_below_mark(&self, socket: &mut File, len: usize) -> bool {
        socket.has_mark()
            && !self.shut
            && now() < self.expiry
            && socket.is_blocking() == Ok(true)
            && syscalls::is_below_mark(socket.fd, len)
    }

    /// Follows an `EAGAIN` from `socket`, which was full or empty at an `edge` if that is set. Gives
    /// `None` if it is shut down, which a datagram socket tells only those who would sleep.
    pub(super) fn wait_for(&mut self, socket: &mut File, want: Want, edge: bool) -> Option<Stop> {
        const SHUT: u32 = libc::POLLRDHUP as u32;
        if self.shut {
            // TCP does tell, unless a signal comes at urgent data. More may follow that.
            return (edge && want != Want::Room && socket.is_tcp()).then_some(Stop::Again);
        }
        if self.waited {
            let asked = want.events() | if want == Want::Room { 0 } else { SHUT };
            let ready = syscalls::poll(socket.fd, asked, Some(0)).unwrap_or(0) as u32;
            // Data may have come in front of the end.
            self.shut = ready & SHUT != 0;
            if self.shut {
                return Some(Stop::Again);
            }
            self.false_alarms = self.false_alarms.saturating_add((ready != 0).into());
        }
        if !self.may_wait_for(socket, want) {
            return Some(libc::EAGAIN.into());
        }
        if self.false_alarms > MAX_FALSE_ALARMS {
            (self.resume, self.false_alarms) = (now() + FALSE_ALARM_NS, MAX_FALSE_ALARMS);
            return Some(Stop::Wait(Pause::Sleep));
        }
        let identity = socket.identity().filter(|_| edge);
        Some(Stop::Wait(Pause::Poll(Interest {
            identity,
            ..want.of(socket.fd)
        })))
    }
}
