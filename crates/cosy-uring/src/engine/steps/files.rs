//! Steps on names, and those that ask about, make and close files.

use std::os::fd::RawFd;

use cosy_isa::machine::{Extent, Name, Regions, Slot};

use super::attempt::{Attempt, resolve};
use super::stop::{Stop, Tried};
use crate::engine::file::{File, Kind};
use crate::engine::traits::Traits;
use crate::os::syscalls::{self, CPath, Outcome, STATX_BYTES};

fn status<'m>(memory: &'m mut Regions<'_>, at: Extent) -> Outcome<&'m mut [u8; STATX_BYTES]> {
    memory.bytes_mut(at).first_chunk_mut().ok_or(libc::EFAULT)
}

impl Attempt<'_, '_> {
    #[inline(always)]
    pub(super) fn path(&mut self, name: Name) -> Outcome<(RawFd, CPath<'_>)> {
        resolve(name, self.slots, self.memory, &mut self.scratch.paths[0])
    }

    /// The fd for a syscall that blocks only if it has to ask a server.
    #[inline(always)]
    pub(super) fn quick_fd(&mut self, slot: Slot) -> Tried<RawFd> {
        let file = self.slots.get(slot.into())?;
        match !self.may_block && file.is_remote() {
            true => Err(Stop::BLOCK),
            false => Ok(file.fd),
        }
    }

    /// The position of an argument is locked for as long as any read or write at it takes.
    pub(super) fn position_fd(&mut self, slot: Slot) -> Tried<RawFd> {
        let file = self.slots.get(slot.into())?;
        if !self.may_block && !file.is_made_by_run() && file.kind()? == Kind::Storage {
            return Err(Stop::BLOCK);
        }
        self.quick_fd(slot)
    }

    #[inline(always)]
    pub(super) fn close(&mut self, slot: Slot) -> Tried {
        if self.slots.get(slot.into())?.is_made_by_run() {
            self.quick_fd(slot)?;
        }
        Ok(self.slots.take(slot.into())?.close()?)
    }

    #[inline(always)]
    pub(super) fn statx(&mut self, name: Name, flags: u32, mask: u32, to: Extent) -> Tried {
        self.need_disk()?;
        let copy = &mut self.scratch.paths[0];
        let (directory, path) = resolve(name, self.slots, self.memory, copy)?;
        Ok(syscalls::statx(
            directory,
            path,
            flags,
            mask,
            status(self.memory, to)?,
        )?)
    }

    #[inline(always)]
    pub(super) fn fstat(&mut self, slot: Slot, to: Extent) -> Tried {
        let (fd, flags) = (self.quick_fd(slot)?, libc::AT_EMPTY_PATH as u32);
        let status = status(self.memory, to)?;
        // With no step in between, nothing can show that the status was taken a moment earlier.
        if self.scratch.just_opened.take() == Some(fd) {
            *status = self.scratch.status;
            return Ok(0);
        }
        Ok(syscalls::statx(
            fd,
            CPath::EMPTY,
            flags,
            libc::STATX_BASIC_STATS,
            status,
        )?)
    }

    pub(super) fn rename(&mut self, from: Name, to: Name, flags: u32) -> Tried {
        self.need_disk()?;
        let memory = &*self.memory;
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
        let [reader, writer] = syscalls::pipe()?.map(|end| File::made(end, Traits::PIPE));
        Ok(self.slots.install(first, reader) | self.slots.install(second, writer) << 32)
    }
}
