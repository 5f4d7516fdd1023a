//! Steps on names, and those that make and close files.

use std::os::fd::{AsRawFd, RawFd};

use cosy_isa::machine::{Extent, Name, Slot};
use io_uring::{opcode, types::Fd};

use super::{Attempt, Stop, Tried, resolve};
use crate::engine::slots::Traits;
use crate::os::syscalls::{self, CPath, Outcome, STATX_BYTES};

/// An open with one of these flags always blocks, also on an io_uring.
const WRITING_FLAGS: i32 = libc::O_CREAT | libc::O_TRUNC | (libc::O_TMPFILE & !libc::O_DIRECTORY);

pub(super) fn traits_of_opened(flags: i32) -> Traits {
    Traits::of_open_flags(flags).and(Traits::NO_SOCKET)
}

fn status(window: &mut [u8], at: Extent) -> Outcome<&mut [u8; STATX_BYTES]> {
    window[at.range()].first_chunk_mut().ok_or(libc::EFAULT)
}

impl Attempt<'_> {
    #[inline(always)]
    fn path(&mut self, name: Name) -> Outcome<(RawFd, CPath<'_>)> {
        resolve(
            name,
            self.slots,
            (self.window, self.data),
            &mut self.scratch.paths[0],
        )
    }

    /// Opens a file whose path is cached, without blocking. `None` leaves it to another route, which
    /// also judges the flags.
    #[inline(always)]
    fn open_cached(&mut self, name: Name, how: [u64; 3], slot: usize) -> Option<Tried> {
        let [flags, mode, resolve] = how;
        if self.may_block || self.batches() || flags as i32 & WRITING_FLAGS != 0 {
            return None;
        }
        let hasty_flags = flags | (libc::O_NONBLOCK | libc::O_CLOEXEC) as u64;
        let how = [hasty_flags, mode, resolve | libc::RESOLVE_CACHED];
        let (directory, path) = self.path(name).ok()?;
        let file = match syscalls::openat2(directory, path, &how) {
            Ok(file) => file,
            Err(libc::ENOENT) => return Some(Err(libc::ENOENT.into())),
            Err(_) => return None,
        };
        let mut traits = traits_of_opened(flags as i32);
        if flags as i32 & libc::O_NONBLOCK == 0 {
            traits = traits.and(Traits::HASTY);
        }
        Some(Ok(self.slots.install(slot, file, traits)))
    }

    /// Whether an open is to be a request. If not, this thread may block on it.
    fn requests_open(&self, flags: i32) -> Tried<bool> {
        match self.may_request && flags & WRITING_FLAGS == 0 {
            true => Ok(true),
            false => self.need_disk().map(|()| false),
        }
    }

    #[inline(always)]
    pub(super) fn open(&mut self, name: Name, flags: i32, mode: u32, slot: Option<Slot>) -> Tried {
        let slot = self.slots.place(slot)?;
        if let Some(opened) = self.open_cached(name, [(flags as u32).into(), 0, 0], slot) {
            return opened;
        }
        let request = self.requests_open(flags)?;
        let (directory, path) = self.path(name)?;
        if request {
            let open = opcode::OpenAt::new(Fd(directory), path.as_ptr());
            return Err(Stop::disk_request(
                open.flags(flags | libc::O_CLOEXEC).build(),
            ));
        }
        let file = syscalls::openat(directory, path, flags, mode)?;
        Ok(self.slots.install(slot, file, traits_of_opened(flags)))
    }

    #[inline(always)]
    pub(super) fn open2(&mut self, name: Name, mut how: [u64; 3], slot: Option<Slot>) -> Tried {
        let (slot, flags) = (self.slots.place(slot)?, how[0] as i32);
        if let Some(opened) = self.open_cached(name, how, slot) {
            return opened;
        }
        how[0] |= libc::O_CLOEXEC as u64;
        self.scratch.how = how;
        let stable_how = (&raw const self.scratch.how).cast();
        let request = self.requests_open(flags)?;
        let (directory, path) = self.path(name)?;
        if request {
            let open = opcode::OpenAt2::new(Fd(directory), path.as_ptr(), stable_how);
            return Err(Stop::disk_request(open.build()));
        }
        let file = syscalls::openat2(directory, path, &how)?;
        Ok(self.slots.install(slot, file, traits_of_opened(flags)))
    }

    #[inline(always)]
    pub(super) fn close(&mut self, slot: Slot) -> Tried {
        let Some(file) = self.slots.take(slot.into())?.into_owned() else {
            return Ok(0);
        };
        if self.batches() {
            let fd = self.scratch.closing.insert(file).as_raw_fd();
            return Err(Stop::disk_request(opcode::Close::new(Fd(fd)).build()));
        }
        Ok(syscalls::close(file)?)
    }

    #[inline(always)]
    pub(super) fn statx(&mut self, name: Name, flags: u32, mask: u32, to: Extent) -> Tried {
        self.need_disk()?;
        let copy = &mut self.scratch.paths[0];
        let (directory, path) = resolve(name, self.slots, (self.window, self.data), copy)?;
        Ok(syscalls::statx(
            directory,
            path,
            flags,
            mask,
            status(self.window, to)?,
        )?)
    }

    #[inline(always)]
    pub(super) fn fstat(&mut self, slot: Slot, to: Extent) -> Tried {
        let file = self.slots.get(slot.into())?;
        let status = status(self.window, to)?;
        let flags = libc::AT_EMPTY_PATH as u32;
        syscalls::statx(
            file.fd,
            CPath::EMPTY,
            flags,
            libc::STATX_BASIC_STATS,
            status,
        )?;
        file.learn(Traits::of_type(syscalls::file_type_in(status)));
        Ok(0)
    }

    pub(super) fn rename(&mut self, from: Name, to: Name, flags: u32) -> Tried {
        self.need_disk()?;
        let memory = (&*self.window, self.data);
        let [first, second] = &mut self.scratch.paths;
        let from = resolve(from, self.slots, memory, first)?;
        let to = resolve(to, self.slots, memory, second)?;
        Ok(syscalls::rename(from, to, flags)?)
    }

    pub(super) fn unlink(&mut self, name: Name, is_directory: bool) -> Tried {
        self.need_disk()?;
        let (directory, path) = self.path(name)?;
        let flags = if is_directory { libc::AT_REMOVEDIR } else { 0 };
        Ok(syscalls::unlink(directory, path, flags as u32)?)
    }

    pub(super) fn mkdir(&mut self, name: Name, mode: u32) -> Tried {
        self.need_disk()?;
        let (directory, path) = self.path(name)?;
        Ok(syscalls::mkdir(directory, path, mode)?)
    }

    pub(super) fn pipe(&mut self) -> Tried {
        let first = self.slots.lowest_free(0)?;
        let second = self.slots.lowest_free(first + 1)?;
        let [reader, writer] = syscalls::pipe()?;
        let reader = self.slots.install(first, reader, Traits::STREAM);
        Ok(reader | self.slots.install(second, writer, Traits::STREAM) << 32)
    }
}
