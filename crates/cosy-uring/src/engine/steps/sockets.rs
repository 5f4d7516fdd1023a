//! Steps that make and connect sockets, and `poll`.

use std::os::fd::{OwnedFd, RawFd};

use cosy_isa::machine::{Extent, Regions, Slot};

use super::attempt::{Attempt, Scratch};
use super::stop::{Stop, Tried};
use super::waits::{READABLE, Want};
use crate::engine::file::File;
use crate::engine::pause::Pause;
use crate::engine::slots::Slots;
use crate::engine::traits::Traits;
use crate::os::clock::now;
use crate::os::poller::Interest;
use crate::os::request::{Operation, Request};
use crate::os::syscalls::{self, ADDRESS_BYTES, Outcome};

/// Nothing tells when a Unix listener has room again, so a connect to a full one is retried.
const CONNECT_RETRY_NS: u64 = 1_000_000;

/// Ends an accept that has put the peer's address in `scratch`.
pub(super) fn accepted(
    socket: OwnedFd,
    (peer, slot): (Option<Extent>, Option<Slot>),
    memory: &mut Regions<'_>,
    slots: &mut Slots,
    scratch: &Scratch,
) -> Outcome {
    if let Some(peer) = peer {
        memory.bytes_mut(peer).copy_from_slice(&scratch.peer);
    }
    Ok(slots.install(slots.place(slot)?, File::made(socket, Traits::ACCEPTED)))
}

/// `connect` has no flag that keeps it from blocking, so the socket's own is set for the call.
fn connect_without_blocking(fd: RawFd, address: &[u8]) -> Outcome {
    let flags = syscalls::status_flags(fd)?;
    if flags & libc::O_NONBLOCK != 0 {
        return syscalls::connect(fd, address);
    }
    syscalls::set_status_flags(fd, flags | libc::O_NONBLOCK)?;
    let outcome = syscalls::connect(fd, address);
    syscalls::set_status_flags(fd, flags)?;
    outcome
}

impl Attempt<'_, '_> {
    pub(super) fn socket(
        &mut self,
        domain: i32,
        kind: i32,
        protocol: i32,
        slot: Option<Slot>,
    ) -> Tried {
        let slot = self.slots.place(slot)?;
        let socket = syscalls::socket(domain, kind, protocol)?;
        Ok(self.slots.install(slot, File::made(socket, Traits::SOCKET)))
    }

    pub(super) fn connect(&mut self, slot: Slot, address: Extent) -> Tried {
        let file = self.slots.get(slot.into())?;
        let address = self.memory.bytes(address);
        let outcome = match self.may_sleep {
            true => syscalls::connect(file.fd, address),
            false => connect_without_blocking(file.fd, address),
        };
        let is_unix = address.starts_with(&(libc::AF_UNIX as u16).to_ne_bytes());
        let (pause, errno) = match outcome {
            Err(libc::EISCONN) if self.progress.connecting => return Ok(0),
            Err(libc::EINPROGRESS | libc::EALREADY | libc::EINTR) if !is_unix => {
                self.progress.connecting = true;
                (Pause::Poll(Want::Room.of(file.fd)), libc::EINPROGRESS)
            }
            Err(libc::EAGAIN) if is_unix => (Pause::Sleep, libc::EAGAIN),
            outcome => return Ok(outcome?),
        };
        let has_slept = self.may_sleep && outcome != Err(libc::EINTR) && file.is_blocking()?;
        if has_slept || !self.progress.may_wait_for(file, Want::Room) {
            return Err(errno.into());
        }
        self.progress.wakeful = true;
        if is_unix {
            self.progress.resume = now() + CONNECT_RETRY_NS;
        }
        Err(Stop::Wait(pause))
    }

    pub(super) fn accept(
        &mut self,
        listener: Slot,
        peer: Option<Extent>,
        slot: Option<Slot>,
    ) -> Tried {
        self.fd(listener)?;
        self.slots.place(slot)?;
        let (file, scratch) = (self.slots.get(listener.into())?, &mut *self.scratch);
        let fd = file.fd;
        scratch.peer.fill(0);
        if self.may_request && self.progress.may_wait_for(file, Want::Take) {
            scratch.peer_len = ADDRESS_BYTES as libc::socklen_t;
            let count = (&raw mut scratch.peer_len).expose_provenance() as u64;
            scratch.request = Request::new(Operation::Accept, fd, &raw mut scratch.peer[..], count);
            return Err(Stop::WAITING_REQUEST);
        }
        let mut accept = || syscalls::accept(fd, &mut scratch.peer);
        let socket = if self.may_sleep {
            self.progress.slept(file, accept())?
        } else {
            let _attempt = Attempt::fence(self.leash)?;
            let outcome = match file.is_blocking()? && syscalls::is_listening(fd)? {
                true => Want::Take.if_ready(fd, accept),
                false => accept(),
            };
            outcome.map_err(|errno| match errno {
                libc::EAGAIN => {
                    (self.progress.wait_for(file, Want::Take, false)).unwrap_or(libc::EINVAL.into())
                }
                errno => errno.into(),
            })?
        };
        Ok(accepted(
            socket,
            (peer, slot),
            self.memory,
            self.slots,
            scratch,
        )?)
    }

    pub(super) fn poll(&mut self, slot: Slot, events: u32) -> Tried {
        let fd = self.fd(slot)?;
        // An io_uring always reports `POLLRDHUP`, which is harmless only beside `POLLIN`.
        if self.may_request && events & READABLE != 0 {
            self.scratch.request = Request::new(Operation::Poll, fd, &[], events.into());
            return Err(Stop::WAITING_REQUEST);
        }
        match syscalls::poll(fd, events, (!self.may_sleep).then_some(0))? {
            0 => Err(Stop::Wait(Pause::Poll(Interest {
                events,
                ..Want::Peek.of(fd)
            }))),
            ready => Ok(ready),
        }
    }
}
