//! Steps that make and connect sockets, and `poll`.

use std::os::fd::{OwnedFd, RawFd};

use cosy_isa::machine::{Extent, Slot, Source};
use io_uring::{opcode, types::Fd};

use super::{Attempt, READABLE, Scratch, Stop, Tried, WRITABLE, or_wait, when_ready};
use crate::engine::Pause;
use crate::engine::slots::{Slots, Traits};
use crate::engine::timers::NEVER;
use crate::os::now;
use crate::os::syscalls::{self, ADDRESS_BYTES, Outcome};

/// Nothing tells when a Unix listener has room again, so a connect to a full one is retried.
const CONNECT_RETRY_NS: u64 = 1_000_000;

/// Ends an accept that has put the peer's address in `scratch`.
pub(super) fn accepted(
    socket: OwnedFd,
    (peer, slot): (Option<Extent>, Option<Slot>),
    window: &mut [u8],
    slots: &mut Slots,
    scratch: &Scratch,
) -> Outcome {
    if let Some(peer) = peer {
        window[peer.range()].copy_from_slice(&scratch.peer);
    }
    Ok(slots.install(slots.place(slot)?, socket, Traits::SOCKET))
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

impl Attempt<'_> {
    pub(super) fn socket(
        &mut self,
        domain: i32,
        kind: i32,
        protocol: i32,
        slot: Option<Slot>,
    ) -> Tried {
        let slot = self.slots.place(slot)?;
        let socket = syscalls::socket(domain, kind, protocol)?;
        Ok(self.slots.install(slot, socket, Traits::SOCKET))
    }

    pub(super) fn connect(&mut self, slot: Slot, address: Source) -> Tried {
        let fd = self.fd(slot)?;
        let address = address.bytes(self.window, self.data);
        let outcome = match self.may_sleep {
            true => syscalls::connect(fd, address),
            false => connect_without_blocking(fd, address),
        };
        self.progress.resume = NEVER;
        match outcome {
            Err(libc::EISCONN) if self.progress.connecting => Ok(0),
            Err(libc::EINPROGRESS | libc::EALREADY | libc::EINTR) => {
                self.progress.connecting = true;
                Err(Stop::poll(fd, WRITABLE))
            }
            Err(libc::EAGAIN) if address.starts_with(&(libc::AF_UNIX as u16).to_ne_bytes()) => {
                self.progress.resume = now() + CONNECT_RETRY_NS;
                Err(Stop::Wait(Pause::Sleep))
            }
            outcome => Ok(outcome?),
        }
    }

    pub(super) fn accept(
        &mut self,
        listener: Slot,
        peer: Option<Extent>,
        slot: Option<Slot>,
    ) -> Tried {
        let fd = self.fd(listener)?;
        self.slots.place(slot)?;
        let scratch = &mut *self.scratch;
        scratch.peer.fill(0);
        if self.may_request {
            scratch.peer_len = ADDRESS_BYTES as libc::socklen_t;
            let address = scratch.peer.as_mut_ptr().cast();
            let accept = opcode::Accept::new(Fd(fd), address, &raw mut scratch.peer_len);
            return Err(Stop::waiting_request(
                accept.flags(libc::SOCK_CLOEXEC).build(),
            ));
        }
        let mut accept = || syscalls::accept(fd, &mut scratch.peer);
        let harmless = self.may_sleep
            || syscalls::status_flags(fd)? & libc::O_NONBLOCK != 0
            || !syscalls::is_listening(fd)?;
        let socket = match harmless {
            true => or_wait(accept(), fd, READABLE),
            false => when_ready(fd, READABLE, self.may_block, accept),
        }?;
        Ok(accepted(
            socket,
            (peer, slot),
            self.window,
            self.slots,
            scratch,
        )?)
    }

    pub(super) fn poll(&mut self, slot: Slot, events: u32) -> Tried {
        let fd = self.fd(slot)?;
        // An io_uring always reports `POLLRDHUP`, which is harmless only beside `POLLIN`.
        if self.may_request && events & READABLE != 0 {
            return Err(Stop::waiting_request(
                opcode::PollAdd::new(Fd(fd), events).build(),
            ));
        }
        match syscalls::poll(fd, events, (!self.may_sleep).then_some(0))? {
            0 => Err(Stop::poll(fd, events)),
            ready => Ok(ready),
        }
    }
}
