//! What an attempt at a step may do, and what it works on.

use std::os::fd::RawFd;
use std::sync::RwLockReadGuard;
use std::sync::atomic::AtomicBool;

use cosy_isa::machine::{Name, Regions, Slot};

use super::progress::Progress;
use super::stop::{Stop, Tried};
use crate::engine::file::File;
use crate::engine::leash::Leash;
use crate::engine::sharing::Held;
use crate::engine::slots::Slots;
use crate::os::poller::Identity;
use crate::os::request::Request;
use crate::os::syscalls::{self, ADDRESS_BYTES, CPath, Outcome, STATX_BYTES};
use crate::sync::ticket::Ticket;

/// Memory that a syscall or a request points to, apart from the window.
pub(in crate::engine) struct Scratch {
    /// What the run has last paused for.
    pub(in crate::engine) request: Request,
    pub(super) paths: [Vec<u8>; 2],
    pub(super) peer: [u8; ADDRESS_BYTES],
    pub(super) peer_len: libc::socklen_t,
    /// A FIFO whose open waits for a writer.
    pub(in crate::engine) opening: Option<File>,
    /// The wait of a step on a word.
    pub(in crate::engine) ticket: Option<Ticket>,
    /// The socket from which a receive has come back short since the run last paused.
    pub(in crate::engine) drained: Option<Identity>,
    /// The file that the last step has opened, if `status` is what that found.
    pub(super) just_opened: Option<RawFd>,
    pub(super) status: [u8; STATX_BYTES],
}

impl Scratch {
    pub(in crate::engine) fn new() -> Scratch {
        Scratch {
            request: Request::default(),
            paths: Default::default(),
            peer: [0; ADDRESS_BYTES],
            peer_len: 0,
            opening: None,
            ticket: None,
            drained: None,
            just_opened: None,
            status: [0; STATX_BYTES],
        }
    }

    /// The steps of other strands have come between that and the next.
    #[inline]
    pub(in crate::engine) fn forget_last_step(&mut self) {
        (self.drained, self.just_opened) = (None, None);
    }
}

pub(in crate::engine) struct Attempt<'a, 'm> {
    /// The thread may block on a disk.
    pub(in crate::engine) may_block: bool,
    /// It may also block on a socket or pipe, for any time.
    pub(in crate::engine) may_sleep: bool,
    /// The step may become a request on an io_uring.
    pub(in crate::engine) may_request: bool,
    /// It may become one before it is known whether that has to wait for a disk.
    pub(in crate::engine) may_batch: bool,
    /// The step has neither timed out nor is it in an undo block.
    pub(in crate::engine) may_wait: bool,
    pub(in crate::engine) is_undoing: bool,
    /// It is there if another thread may cancel the run during the attempt.
    pub(in crate::engine) leash: Option<&'a Leash>,
    /// The program has opened a file on a server before.
    pub(in crate::engine) opens_remotely: &'a AtomicBool,
    pub(in crate::engine) memory: &'a mut Regions<'m>,
    pub(in crate::engine) slots: &'a mut Slots,
    pub(in crate::engine) held: &'a mut Held,
    pub(in crate::engine) progress: &'a mut Progress,
    pub(in crate::engine) scratch: &'a mut Scratch,
}

impl Attempt<'_, '_> {
    #[inline]
    pub(super) fn fd(&mut self, slot: Slot) -> Outcome<RawFd> {
        self.slots.get(slot.into()).map(|file| file.fd)
    }

    /// The fd for a syscall that may block on a disk.
    pub(super) fn disk_fd(&mut self, slot: Slot) -> Tried<RawFd> {
        let fd = self.fd(slot)?;
        self.need_disk().map(|()| fd)
    }

    /// Whether a step that is served from the kernel's caches is best made a request.
    #[inline(always)]
    pub(super) fn batches(&self) -> bool {
        self.may_request && self.may_batch && !syscalls::are_cheap()
    }

    /// Keeps the drop of the run's future waiting while the step may move bytes of a socket or pipe.
    #[inline(always)]
    pub(super) fn fence(leash: Option<&Leash>) -> Tried<Option<RwLockReadGuard<'_, ()>>> {
        leash
            .map(|leash| leash.begin_attempt().ok_or(Stop::Again))
            .transpose()
    }

    pub(super) fn need_disk(&self) -> Tried<()> {
        if self.may_block {
            Ok(())
        } else {
            Err(Stop::BLOCK)
        }
    }
}

/// The directory and the path of `name`. The path is put in `copy`, to end it with a NUL.
#[inline(always)]
pub(super) fn resolve<'p>(
    name: Name,
    slots: &mut Slots,
    memory: &Regions<'_>,
    copy: &'p mut Vec<u8>,
) -> Outcome<(RawFd, CPath<'p>)> {
    let directory = slots.directory(name.dir)?;
    Ok((directory, CPath::new(memory.bytes(name.bytes), copy)))
}
