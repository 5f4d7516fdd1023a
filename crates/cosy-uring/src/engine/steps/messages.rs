//! Receives and sends.

use cosy_isa::machine::{Extent, Slot};

use super::attempt::Attempt;
use super::stop::{Stop, Tried};
use super::waits::Want;
use crate::os::request::{Operation, Request};
use crate::os::syscalls;

impl Attempt<'_, '_> {
    pub(super) fn recv(&mut self, slot: Slot, buffer: Extent, flags: i32, all: bool) -> Tried {
        let file = self.slots.get(slot.into())?;
        let (fd, at_once) = (file.fd, flags | libc::MSG_DONTWAIT);
        let into = &mut self.memory.bytes_mut(buffer)[self.progress.moved as usize..];
        let want = if flags & libc::MSG_PEEK == 0 {
            Want::Take
        } else {
            Want::Peek
        };
        let _attempt = Attempt::fence(self.leash)?;
        let count = if into.is_empty() && all {
            0
        } else if flags == at_once {
            syscalls::recv(fd, into, flags)?
        } else if self.may_sleep {
            self.progress.slept(file, syscalls::recv(fd, into, flags))?
        } else if self.progress.is_below_mark(file, into.len()) {
            self.progress
                .wait_for(file, want, false)
                .map_or(Ok(0), Err)?
        } else if self.may_request && !file.has_mark() && self.progress.may_wait_for(file, want) {
            self.scratch.request = Request::new(Operation::Recv, fd, &raw mut *into, flags as u64);
            return Err(Stop::WAITING_REQUEST);
        } else {
            let identity = file.identity().filter(|_| !self.may_block);
            let drained = identity.is_some() && self.scratch.drained.take() == identity;
            // After a short receive from TCP, another would only say to wait.
            let received = match drained && self.may_wait && file.is_tcp() {
                true => Err(libc::EAGAIN),
                false => syscalls::recv(fd, into, at_once),
            };
            let count = match received {
                Err(libc::EAGAIN) => self
                    .progress
                    .wait_for(file, want, true)
                    .map_or(Ok(0), Err)?,
                received => received?,
            };
            if (1..into.len()).contains(&(count as usize)) && want == Want::Take {
                self.scratch.drained = identity;
            }
            count
        };
        self.progress.read(count, buffer.len, all)
    }

    #[inline(always)]
    pub(super) fn send(&mut self, slot: Slot, buffer: Extent, flags: i32, all: bool) -> Tried {
        let file = self.slots.get(slot.into())?;
        let (fd, len, at_once) = (file.fd, buffer.len, flags | libc::MSG_DONTWAIT);
        let from = &self.memory.bytes(buffer)[self.progress.moved as usize..];
        if flags == at_once {
            return self
                .progress
                .wrote(syscalls::send(fd, from, flags)?, len, all);
        }
        if self.may_sleep {
            let count = self.progress.slept(file, syscalls::send(fd, from, flags))?;
            return self.progress.wrote(count, len, all);
        }
        // Few sends wait, so the request does not, and the socket's timeout need not be known.
        if self.may_request {
            let flags = at_once | libc::MSG_NOSIGNAL;
            self.scratch.request = Request::new(Operation::Send, fd, from, flags as u64);
            return Err(Stop::DISK_REQUEST);
        }
        let _attempt = Attempt::fence(self.leash)?;
        match syscalls::send(fd, from, at_once) {
            Err(libc::EAGAIN) => {
                Err((self.progress.wait_for(file, Want::Room, true)).unwrap_or(libc::EPIPE.into()))
            }
            sent => self.progress.wrote_some(file, sent?, len, all),
        }
    }
}
