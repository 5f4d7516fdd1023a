//! The completions of steps that became requests on an io_uring.

use std::os::fd::{FromRawFd, OwnedFd};

use cosy_isa::machine::{Action, Regions};

use super::attempt::Scratch;
use super::progress::Progress;
use super::sockets::accepted;
use super::stop::{Stop, Tried};
use crate::engine::slots::Slots;

/// Takes the `result` of the request for `action`.
#[inline]
pub(in crate::engine) fn absorb(
    action: &Action,
    result: i32,
    memory: &mut Regions<'_>,
    slots: &mut Slots,
    progress: &mut Progress,
    scratch: &mut Scratch,
) -> Tried {
    let value = match -result {
        ..=0 => result as u64,
        // The runner knows whether it has a reason to stop. A request also ends so if its
        // worker cannot be started, and some do not wait for an `O_NONBLOCK` file.
        libc::ECANCELED | libc::EINTR | libc::EAGAIN => {
            progress.unrequestable = true;
            return Err(Stop::Again);
        }
        errno => return Err(errno.into()),
    };
    match *action {
        Action::Read { buffer, all, .. } | Action::Recv { buffer, all, .. } => {
            progress.read(value, buffer.len, all)
        }
        Action::Write {
            file,
            buffer,
            offset: None,
            all,
        }
        | Action::Send {
            file, buffer, all, ..
        } => progress.wrote_some(slots.get(file.into())?, value, buffer.len, all),
        Action::Write { buffer, all, .. } => progress.wrote(value, buffer.len, all),
        Action::Accept { peer, slot, .. } => {
            // SAFETY: the result of an accept is a new fd.
            let socket = unsafe { OwnedFd::from_raw_fd(result) };
            Ok(accepted(socket, (peer, slot), memory, slots, scratch)?)
        }
        Action::Poll { events, .. } => {
            progress.unrequestable = true;
            match value & u64::from(events | (libc::POLLERR | libc::POLLHUP) as u32) {
                0 => Err(Stop::Again),
                ready => Ok(ready),
            }
        }
        _ => Ok(value),
    }
}
