//! Opening a file. A thread that may not block opens only what is cached, with `O_NONBLOCK`.

use std::sync::atomic::Ordering;

use cosy_isa::machine::{Name, Slot};

use super::attempt::Attempt;
use super::stop::{Stop, Tried};
use super::waits::Want;
use crate::engine::file::{File, Kind};
use crate::engine::pause::Pause;
use crate::engine::traits::Traits;
use crate::os::clock::now;
use crate::os::syscalls;

/// An open with one of these flags always blocks.
const WRITING_FLAGS: i32 = libc::O_CREAT | libc::O_TRUNC | (libc::O_TMPFILE & !libc::O_DIRECTORY);

/// Nothing tells of a FIFO's writer until it writes, so it is looked for at growing intervals.
const FIRST_LOOK_NS: u64 = 250_000;
const MAX_DOUBLINGS: u8 = 7;

/// The fields of a `struct open_how`.
#[derive(Clone, Copy)]
pub(super) struct How {
    pub(super) flags: u64,
    pub(super) mode: u64,
    pub(super) resolve: u64,
    /// It is `openat2`, which refuses what `openat` ignores.
    pub(super) strict: bool,
}

impl Attempt<'_, '_> {
    #[inline(always)]
    pub(super) fn open(&mut self, name: Name, how: How, slot: Option<Slot>) -> Tried {
        let slot = self.slots.place(slot)?;
        let file = match self.scratch.opening.take() {
            Some(fifo) => self.meet_writer(fifo)?,
            None if self.may_block => self.open_blocking(name, how)?,
            None => self.open_cached(name, how)?,
        };
        Ok(self.slots.install(slot, file))
    }

    #[inline(always)]
    fn open_blocking(&mut self, name: Name, how: How) -> Tried<File> {
        let (directory, path) = self.path(name)?;
        let plain = || syscalls::openat(directory, path, how.flags as i32, how.mode as u32);
        let fields = [how.flags | libc::O_CLOEXEC as u64, how.mode, how.resolve];
        let fd = match how
            .strict
            .then(|| syscalls::openat2(directory, path, &fields))
        {
            // These are the answers of seccomp filters that do not know `openat2`.
            Some(Err(libc::ENOSYS | libc::EPERM)) if how.resolve == 0 => plain(),
            Some(opened) => opened,
            None => plain(),
        };
        Ok(File::made(fd?, traits_of_opened(how.flags as i32)))
    }

    /// What this leaves to a worker includes every doubt about the flags.
    #[inline(always)]
    fn open_cached(&mut self, name: Name, how: How) -> Tried<File> {
        let (flags, opens_remotely) = (how.flags as i32, self.opens_remotely);
        if flags & WRITING_FLAGS != 0 || opens_remotely.load(Ordering::Relaxed) {
            return Err(Stop::BLOCK);
        }
        let fields = [
            how.flags | (libc::O_NONBLOCK | libc::O_CLOEXEC) as u64,
            if how.strict { how.mode } else { 0 },
            how.resolve | libc::RESOLVE_CACHED,
        ];
        let (directory, path) = self.path(name)?;
        let mut file = match syscalls::openat2(directory, path, &fields) {
            Ok(fd) => File::made(fd, traits_of_opened(flags)),
            Err(libc::ENOENT) => return Err(libc::ENOENT.into()),
            Err(_) => return Err(Stop::BLOCK),
        };
        let is_known = file.full_status(&mut self.scratch.status).is_ok();
        if file.is(Traits::REMOTE) {
            opens_remotely.store(true, Ordering::Relaxed);
        } else if is_known && file.kind()? == Kind::Storage {
            self.scratch.just_opened = Some(file.fd);
        }
        if flags & libc::O_NONBLOCK != 0 {
            return Ok(file);
        }
        file.learn(Traits::HASTY);
        if file.kind()? == Kind::Stream {
            file.settle()?;
            if file.is(Traits::PIPE) && flags & libc::O_ACCMODE == libc::O_RDONLY {
                return self.meet_writer(file);
            }
        }
        Ok(file)
    }

    /// Waits as the open of a FIFO for reading does.
    fn meet_writer(&mut self, fifo: File) -> Tried<File> {
        if syscalls::has_met_writer(fifo.fd) == Ok(true) {
            return Ok(fifo);
        }
        let looks = &mut self.progress.false_alarms;
        self.progress.resume = now() + (FIRST_LOOK_NS << *looks);
        *looks = MAX_DOUBLINGS.min(*looks + 1);
        let fd = self.scratch.opening.insert(fifo).fd;
        Err(Stop::Disk(Pause::Poll(Want::Peek.of(fd))))
    }
}

#[inline]
pub(super) fn traits_of_opened(flags: i32) -> Traits {
    Traits::of_open_flags(flags) | Traits::NO_SOCKET
}
