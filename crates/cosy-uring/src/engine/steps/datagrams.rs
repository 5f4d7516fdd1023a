//! Messages that carry an address, and the steps that set and get a socket's own.

use cosy_isa::machine::{Extent, Slot};

use super::attempt::Attempt;
use super::progress::Progress;
use super::stop::Tried;
use super::waits::Want;
use crate::engine::file::File;
use crate::engine::leash::Leash;
use crate::os::syscalls::{self, ADDRESS_BYTES, Outcome};

/// A receive or send that is never a request. Its `call` takes the `MSG_` flags.
pub(super) struct Exchange<'a> {
    pub(super) socket: &'a mut File,
    pub(super) progress: &'a mut Progress,
    pub(super) leash: Option<&'a Leash>,
    pub(super) may_sleep: bool,
}

impl Exchange<'_> {
    pub(super) fn receive(
        self,
        len: usize,
        flags: i32,
        call: impl FnOnce(i32) -> Outcome,
    ) -> Tried {
        let (socket, progress, at_once) = (self.socket, self.progress, flags | libc::MSG_DONTWAIT);
        let want = match flags & libc::MSG_PEEK {
            0 => Want::Take,
            _ => Want::Peek,
        };
        let _attempt = Attempt::fence(self.leash)?;
        if flags == at_once {
            return Ok(call(flags)?);
        } else if self.may_sleep {
            return progress.slept(socket, call(flags));
        } else if progress.is_below_mark(socket, len) {
            return progress.wait_for(socket, want, false).map_or(Ok(0), Err);
        }
        match call(at_once) {
            Err(libc::EAGAIN) => progress.wait_for(socket, want, true).map_or(Ok(0), Err),
            count => Ok(count?),
        }
    }

    /// `len` counts the bytes that earlier attempts have sent.
    pub(super) fn send(self, len: u32, flags: i32, call: impl FnOnce(i32) -> Outcome) -> Tried {
        let (socket, progress, at_once) = (self.socket, self.progress, flags | libc::MSG_DONTWAIT);
        let _attempt = Attempt::fence(self.leash)?;
        if flags == at_once {
            return Ok(call(flags)?);
        } else if self.may_sleep {
            let count = progress.slept(socket, call(flags))?;
            // What a signal has cut short goes on, but not what a timeout may have.
            let is_short = u64::from(progress.moved) + count < len.into();
            return match is_short && socket.expiry(true).is_none() {
                true => progress.wrote_some(socket, count, len, false),
                false => progress.wrote(count, len, false),
            };
        }
        match call(at_once) {
            Err(libc::EAGAIN) => {
                Err((progress.wait_for(socket, Want::Room, true)).unwrap_or(libc::EPIPE.into()))
            }
            sent => progress.wrote_some(socket, sent?, len, false),
        }
    }
}

impl Attempt<'_, '_> {
    pub(super) fn recv_from(
        &mut self,
        slot: Slot,
        buffer: Extent,
        peer: Extent,
        flags: i32,
    ) -> Tried {
        let socket = self.slots.get(slot.into())?;
        let (fd, into, mut address) =
            (socket.fd, self.memory.bytes_mut(buffer), [0; ADDRESS_BYTES]);
        let exchange = Exchange {
            socket,
            progress: self.progress,
            leash: self.leash,
            may_sleep: self.may_sleep,
        };
        let count = exchange.receive(into.len(), flags, |flags| {
            syscalls::recv_from(fd, into, flags, &mut address)
        })?;
        self.memory.bytes_mut(peer).copy_from_slice(&address);
        Ok(count)
    }

    pub(super) fn send_to(
        &mut self,
        slot: Slot,
        buffer: Extent,
        peer: Extent,
        flags: i32,
    ) -> Tried {
        let socket = self.slots.get(slot.into())?;
        let (fd, peer) = (socket.fd, self.memory.bytes(peer));
        let from = &self.memory.bytes(buffer)[self.progress.moved as usize..];
        let exchange = Exchange {
            socket,
            progress: self.progress,
            leash: self.leash,
            may_sleep: self.may_sleep,
        };
        exchange.send(buffer.len, flags, |flags| {
            syscalls::send_to(fd, from, flags, peer)
        })
    }

    pub(super) fn bind(&mut self, slot: Slot, address: Extent) -> Tried {
        let (fd, address) = (self.fd(slot)?, self.memory.bytes(address));
        // That of a Unix socket makes a file.
        if address.starts_with(&(libc::AF_UNIX as u16).to_ne_bytes()) {
            self.need_disk()?;
        }
        Ok(syscalls::bind(fd, address)?)
    }

    pub(super) fn socket_name(&mut self, slot: Slot, of_peer: bool, to: Extent) -> Tried {
        let mut address = [0; ADDRESS_BYTES];
        let len = syscalls::socket_name(self.fd(slot)?, of_peer, &mut address)?;
        self.memory.bytes_mut(to).copy_from_slice(&address);
        Ok(len)
    }
}
