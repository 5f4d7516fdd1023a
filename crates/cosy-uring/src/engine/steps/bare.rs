//! The common steps of a thread that may sleep, as syscalls that compiled code makes itself.

use std::os::fd::IntoRawFd;

use cosy_isa::machine::compiled::{Call, Syscalls};
use cosy_isa::machine::{Action, Slot};

use super::attempt::Attempt;
use super::open::traits_of_opened;
use super::progress::Progress;
use super::stop::Tried;
use crate::engine::file::File;
use crate::engine::slots::Slots;
use crate::engine::traits::Traits;
use crate::os::syscalls::{self, Outcome, STATX_BYTES};

/// What is left of a step once its syscall has returned.
#[derive(Clone, Copy)]
pub(in crate::engine) enum Sequel {
    Nothing,
    Transfer {
        writes: bool,
        slot: Slot,
        len: u32,
        all: bool,
    },
    Open {
        slot: usize,
        flags: i32,
    },
    Close,
}

/// The syscalls of compiled code.
#[derive(Debug)]
pub struct Os;

// SAFETY: it only makes the call.
unsafe impl Syscalls for Os {
    #[inline(always)]
    fn make(call: Call) -> Result<u64, i32> {
        let [number, a, b, c, d, e] = call.into_words();
        // SAFETY: whoever has made the call has promised that.
        unsafe { syscalls::raw(number as libc::c_long, [a, b, c, d, e, 0]) }
    }
}

impl Attempt<'_, '_> {
    /// After `None` nothing has happened, and the step is to be performed as usual.
    #[inline(always)]
    pub(in crate::engine) fn bare(&mut self, action: &Action) -> Option<(Call, Sequel)> {
        let (number, [a, b, c, d, e], complete, sequel) = match *action {
            Action::Read {
                file: slot,
                buffer,
                offset,
                all,
            } => {
                let expects_hit = self.slots.expects_hits && offset.is_some();
                let file = self.slots.get(slot.into()).ok()?;
                (self.may_sleep || expects_hit && file.is_cached_locally()).then_some(())?;
                let (fd, into, len) = (
                    file.fd,
                    self.memory.bytes_mut(buffer).as_mut_ptr(),
                    buffer.len,
                );
                let arguments = [
                    fd as usize,
                    into as usize,
                    len as usize,
                    offset.unwrap_or(0) as usize,
                    0,
                ];
                let sequel = Sequel::Transfer {
                    writes: false,
                    slot,
                    len,
                    all,
                };
                (
                    offset.map_or(libc::SYS_read, |_| libc::SYS_pread64),
                    arguments,
                    Some(len.into()),
                    sequel,
                )
            }
            _ if !self.may_sleep => return None,
            Action::Write {
                file: slot,
                buffer,
                offset,
                all,
            } => {
                // A write at the position may be one to a socket, which is a `send`.
                let file = self.slots.get(slot.into()).ok()?;
                (offset.is_some() || file.is(Traits::NO_SOCKET)).then_some(())?;
                let (fd, from, len) = (file.fd, self.memory.bytes(buffer).as_ptr(), buffer.len);
                let arguments = [
                    fd as usize,
                    from as usize,
                    len as usize,
                    offset.unwrap_or(0) as usize,
                    0,
                ];
                let sequel = Sequel::Transfer {
                    writes: true,
                    slot,
                    len,
                    all,
                };
                (
                    offset.map_or(libc::SYS_write, |_| libc::SYS_pwrite64),
                    arguments,
                    Some(len.into()),
                    sequel,
                )
            }
            Action::Open {
                path,
                flags,
                mode,
                slot,
            } => {
                let (slot, flags) = (self.slots.place(slot).ok()?, flags as i32);
                let (directory, path) = self.path(path).ok()?;
                let (path, all_flags) =
                    (path.as_ptr() as usize, (flags | libc::O_CLOEXEC) as usize);
                let arguments = [directory as usize, path, all_flags, mode as usize, 0];
                (
                    libc::SYS_openat,
                    arguments,
                    None,
                    Sequel::Open { slot, flags },
                )
            }
            Action::Close { file: slot } => {
                let file = self.slots.get(slot.into()).ok()?;
                (file.is_made_by_run() && !file.is(Traits::ACCEPTED)).then_some(())?;
                let fd = self
                    .slots
                    .take(slot.into())
                    .ok()?
                    .into_owned()?
                    .into_raw_fd();
                (
                    libc::SYS_close,
                    [fd as usize, 0, 0, 0, 0],
                    Some(0),
                    Sequel::Close,
                )
            }
            Action::Statx {
                path,
                flags,
                mask,
                to,
            } => {
                let (directory, path) = self.path(path).ok().map(|it| (it.0, it.1.as_ptr()))?;
                let into = self
                    .memory
                    .bytes_mut(to)
                    .get_mut(..STATX_BYTES)?
                    .as_mut_ptr();
                let arguments = [
                    directory as usize,
                    path as usize,
                    flags as usize,
                    mask as usize,
                    into as usize,
                ];
                (libc::SYS_statx, arguments, Some(0), Sequel::Nothing)
            }
            Action::Getpid => (libc::SYS_getpid, [0; 5], None, Sequel::Nothing),
            _ => return None,
        };
        self.scratch.just_opened = None;
        // SAFETY: each pointer comes with the length of its memory, in the regions or the scratch
        // space, and a slot keeps each fd open but that which is to be closed.
        let call = unsafe { Call::new([number as usize, a, b, c, d, e], complete) };
        Some((call, sequel))
    }
}

impl Sequel {
    #[inline(always)]
    pub(in crate::engine) fn follow(
        self,
        outcome: Outcome,
        slots: &mut Slots,
        progress: &mut Progress,
    ) -> Tried {
        match self {
            Sequel::Transfer {
                writes,
                slot,
                len,
                all,
            } => {
                let count = progress.slept(slots.get(slot.into())?, outcome)?;
                match writes {
                    true => progress.wrote(count, len, all),
                    false => progress.read(count, len, all),
                }
            }
            Sequel::Open { slot, flags } => {
                let file = File::made(syscalls::own(outcome?), traits_of_opened(flags));
                Ok(slots.install(slot, file))
            }
            // The fd is gone even if a signal interrupted the flush.
            Sequel::Close if outcome == Err(libc::EINTR) => Ok(0),
            Sequel::Close | Sequel::Nothing => Ok(outcome?),
        }
    }
}
