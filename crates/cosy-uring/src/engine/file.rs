//! A file in a slot: what keeps it open, and what is known about it.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::traits::Traits;
use crate::os::clock::now;
use crate::os::closing;
use crate::os::duplicate::Duplicate;
use crate::os::poller::Identity;
use crate::os::syscalls::{self, Inode, Outcome, STATX_BYTES, Status};
use crate::shared::Hold;

/// Another thread may change a socket's timeouts, so what is known of them is this old at most.
const TIMEOUT_FRESH_NS: u64 = 100_000_000;

/// What keeps a slot's fd open.
pub(super) enum Owner {
    /// The caller's borrow, which is certain only until the caller gets control back.
    Borrow,
    /// The borrow that a future holds. Since the future may have been forgotten, the fd is used
    /// only while it is this file.
    Loan(Inode),
    Shared(Hold),
    Duplicate(#[expect(dead_code, reason = "it is held for its drop")] Arc<Duplicate>),
    Run(Made),
}

/// A file that the run has made.
pub(super) struct Made {
    fd: Option<OwnedFd>,
    identity: Option<Identity>,
    /// It has its listener's options, `SO_LINGER` among them.
    accepted: bool,
}

impl Drop for Made {
    #[inline]
    fn drop(&mut self) {
        if let Some(fd) = self.fd.take_if(|_| self.accepted) {
            closing::close(fd.as_raw_fd(), fd);
        }
    }
}

/// What a file's steps may block on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A disk: a regular file, a folder or a block device.
    Storage,
    Socket,
    /// A pipe, a terminal, or anything else that can be polled.
    Stream,
}

pub(crate) struct File {
    pub(crate) fd: RawFd,
    pub(super) traits: Traits,
    pub(super) owner: Owner,
    /// It is there while strands have paused in steps on it.
    pub(super) grip: Option<u16>,
    /// For receiving and for sending: a socket's timeout, and until when that is believed.
    timeouts: [(u64, u64); 2],
}

impl File {
    #[inline]
    fn new(fd: RawFd, traits: Traits, owner: Owner) -> File {
        let timeouts = [(0, 0); 2];
        File {
            fd,
            traits,
            owner,
            grip: None,
            timeouts,
        }
    }

    /// An argument, which is held if it is shared.
    #[inline]
    pub(super) fn argument(fd: RawFd) -> File {
        match Hold::acquire(fd) {
            Some(hold) => {
                let traits = Traits::from_bits_retain(hold.traits().load(Ordering::Relaxed));
                File::new(fd, traits, Owner::Shared(hold))
            }
            None => File::new(fd, Traits::default(), Owner::Borrow),
        }
    }

    #[inline]
    pub(crate) fn made(fd: OwnedFd, traits: Traits) -> File {
        let number = fd.as_raw_fd();
        let made = Made {
            fd: Some(fd),
            identity: None,
            accepted: traits == Traits::ACCEPTED,
        };
        File::new(number, traits, Owner::Run(made))
    }

    /// The same fd, which `self` keeps open.
    pub(super) fn alias(&self) -> File {
        let owner = match self.owner {
            Owner::Loan(inode) => Owner::Loan(inode),
            _ => Owner::Borrow,
        };
        File::new(self.fd, self.traits, owner)
    }

    #[inline]
    pub(crate) fn is(&self, traits: Traits) -> bool {
        self.traits.contains(traits)
    }

    pub(crate) fn learn(&mut self, traits: Traits) {
        self.traits |= traits;
        if let Owner::Shared(hold) = &self.owner {
            hold.traits().fetch_or(traits.bits(), Ordering::Relaxed);
        }
    }

    pub(crate) fn status(&mut self) -> Outcome<Status> {
        self.full_status(&mut [0; STATX_BYTES])
    }

    /// As [`status`](Self::status), and leaves the whole `struct statx` in `bytes`.
    pub(crate) fn full_status(&mut self, bytes: &mut [u8; STATX_BYTES]) -> Outcome<Status> {
        let status = syscalls::full_status(self.fd, bytes)?;
        self.learn(Traits::of_status(self.fd, status));
        Ok(status)
    }

    #[inline]
    pub(crate) fn kind(&mut self) -> Outcome<Kind> {
        loop {
            if self.is(Traits::STORAGE) {
                return Ok(Kind::Storage);
            } else if self.is(Traits::SOCKET) {
                return Ok(Kind::Socket);
            } else if self.is(Traits::STREAM) {
                return Ok(Kind::Stream);
            }
            self.status()?;
        }
    }

    #[inline]
    pub(crate) fn is_remote(&mut self) -> bool {
        self.kind().is_ok() && self.is(Traits::REMOTE)
    }

    /// Whether it is known that a read of it goes through the page cache, to a disk of this machine.
    #[inline]
    pub(crate) fn is_cached_locally(&self) -> bool {
        self.is(Traits::ON_DISK | Traits::BUFFERED) && !self.is(Traits::REMOTE)
    }

    /// Makes a [hasty](Traits::HASTY) file what the program asked for.
    pub(crate) fn settle(&mut self) -> Outcome<()> {
        if self.is(Traits::HASTY) {
            let flags = syscalls::status_flags(self.fd)?;
            syscalls::set_status_flags(self.fd, flags & !libc::O_NONBLOCK)?;
            self.traits.remove(Traits::HASTY);
        }
        Ok(())
    }

    /// A socket has one if its fd is not a passing duplicate or borrow.
    #[inline]
    pub(crate) fn identity(&mut self) -> Option<Identity> {
        match &mut self.owner {
            Owner::Shared(hold) => hold.identity(),
            Owner::Run(made) => Some(*made.identity.get_or_insert_with(Identity::new)),
            Owner::Borrow | Owner::Loan(_) | Owner::Duplicate(_) => None,
        }
    }

    #[inline]
    pub(crate) fn is_tcp(&mut self) -> bool {
        if !self.is(Traits::TCP) && !self.is(Traits::NO_TCP) {
            let tcp = syscalls::is_tcp(self.fd);
            self.learn(if tcp { Traits::TCP } else { Traits::NO_TCP });
        }
        self.is(Traits::TCP)
    }

    #[inline]
    pub(crate) fn is_direct(&mut self) -> Outcome<bool> {
        if !self.is(Traits::DIRECT) && !self.is(Traits::BUFFERED) {
            self.learn(Traits::of_open_flags(syscalls::status_flags(self.fd)?));
        }
        Ok(self.is(Traits::DIRECT))
    }

    pub(crate) fn is_in_memory(&mut self) -> bool {
        if !self.is(Traits::IN_MEMORY) && !self.is(Traits::NOT_IN_MEMORY) {
            let in_memory = syscalls::is_in_memory(self.fd);
            self.hint().store(in_memory, Ordering::Relaxed);
            self.learn(if in_memory {
                Traits::IN_MEMORY
            } else {
                Traits::NOT_IN_MEMORY
            });
        }
        self.is(Traits::IN_MEMORY)
    }

    /// As [`is_in_memory`](Self::is_in_memory), but it asks only if the answer was yes for the last file
    /// that had this number. A borrowed file is a stranger to each of its runs.
    #[inline(always)]
    pub(crate) fn seems_in_memory(&mut self) -> bool {
        !self.is(Traits::NOT_IN_MEMORY)
            && (self.is(Traits::IN_MEMORY)
                || self.hint().load(Ordering::Relaxed) && self.is_in_memory())
    }

    #[inline]
    fn hint(&self) -> &'static AtomicBool {
        static WAS_IN_MEMORY: [AtomicBool; 256] = [const { AtomicBool::new(false) }; 256];
        &WAS_IN_MEMORY[self.fd as usize % WAS_IN_MEMORY.len()]
    }

    #[inline]
    pub(crate) fn has_mark(&mut self) -> bool {
        if !self.is(Traits::NO_MARK) && syscalls::low_water_mark(self.fd) <= 1 {
            self.learn(Traits::NO_MARK);
        }
        !self.is(Traits::NO_MARK)
    }

    pub(crate) fn is_blocking(&self) -> Outcome<bool> {
        Ok(syscalls::status_flags(self.fd)? & libc::O_NONBLOCK == 0)
    }

    /// When a wait for this socket that begins now is to give up, if ever.
    #[inline]
    pub(crate) fn expiry(&mut self, sending: bool) -> Option<u64> {
        let (now, (timeout, fresh_until)) = (now(), &mut self.timeouts[usize::from(sending)]);
        if now >= *fresh_until {
            (*timeout, *fresh_until) =
                (syscalls::timeout(self.fd, sending), now + TIMEOUT_FRESH_NS);
        }
        (*timeout != 0).then(|| now.saturating_add(*timeout))
    }

    pub(super) fn forget_timeouts(&mut self) {
        self.timeouts = [(0, 0); 2];
    }

    #[inline]
    pub(crate) fn is_made_by_run(&self) -> bool {
        matches!(self.owner, Owner::Run(..))
    }

    /// The fd, if it is the run's own.
    #[inline]
    pub(crate) fn into_owned(self) -> Option<OwnedFd> {
        match self.owner {
            Owner::Run(mut made) => made.fd.take(),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn close(self) -> Outcome {
        if self.is(Traits::ACCEPTED) {
            return Ok(0);
        }
        self.into_owned().map_or(Ok(0), syscalls::close)
    }
}
