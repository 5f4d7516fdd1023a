//! The completions of steps that became requests on an io_uring.

use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};

use cosy_isa::machine::{Action, Slot};

use super::files::traits_of_opened;
use super::sockets::accepted;
use super::transfer::len_of;
use super::{Progress, Scratch};
use crate::engine::interpreter::Surroundings;
use crate::engine::slots::{Slots, Traits};
use crate::error::{END_OF_FILE, WRITE_ZERO};
use crate::os::syscalls::{self, Outcome};

/// Takes the `result` of the request for `action`. With `None` the step is to be attempted again.
#[inline]
pub(in crate::engine) fn absorb(
    action: &Action,
    result: i32,
    around: &mut Surroundings<'_>,
    progress: &mut Progress,
    scratch: &mut Scratch,
) -> Option<Outcome> {
    if let Some(file) = scratch.closing.take() {
        return Some(closed(file, result));
    }
    let value = match -result {
        ..=0 => result as u64,
        // The interpreter knows whether it has a reason to stop.
        libc::ECANCELED | libc::EINTR => return None,
        // A request does not wait for an `O_NONBLOCK` file, or for the reader of a FIFO.
        libc::EAGAIN | libc::ENXIO => {
            progress.unrequestable = true;
            return None;
        }
        errno => return Some(Err(errno)),
    };
    // SAFETY: it is called only for the requests whose result is a new fd, and at most once.
    let file = || unsafe { OwnedFd::from_raw_fd(result) };
    match *action {
        Action::Read { buffer, all, .. } | Action::Recv { buffer, all, .. } => {
            progress.count(value, buffer.len, all, END_OF_FILE)
        }
        Action::Write { buffer, all, .. } | Action::Send { buffer, all, .. } => {
            progress.count(value, len_of(buffer), all, WRITE_ZERO)
        }
        Action::Open { flags, slot, .. } => Some(opened(file(), flags as i32, slot, around.slots)),
        Action::Open2 { flags, slot, .. } => Some(opened(file(), flags as i32, slot, around.slots)),
        Action::Accept { peer, slot, .. } => Some(accepted(
            file(),
            (peer, slot),
            around.window,
            around.slots,
            scratch,
        )),
        Action::Poll { events, .. } => {
            let ready = value & u64::from(events | (libc::POLLERR | libc::POLLHUP) as u32);
            progress.unrequestable = true;
            (ready != 0).then_some(Ok(ready))
        }
        _ => Some(Ok(value)),
    }
}

fn closed(file: OwnedFd, result: i32) -> Outcome {
    if result == -libc::ECANCELED {
        return syscalls::close(file);
    }
    let _closed = file.into_raw_fd();
    match -result {
        0 | libc::EINTR => Ok(0),
        errno => Err(errno),
    }
}

/// A request opens a FIFO without waiting for a writer, and a read would then find its end. Without
/// `RWF_NOWAIT` the read polls first, and that does wait for a writer.
fn opened(file: OwnedFd, flags: i32, slot: Option<Slot>, slots: &mut Slots) -> Outcome {
    let traits = traits_of_opened(flags).and(Traits::NO_NOWAIT);
    Ok(slots.install(slots.place(slot)?, file, traits))
}
