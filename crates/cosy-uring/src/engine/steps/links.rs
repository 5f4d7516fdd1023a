//! Steps on links, and those that set a file's mode and times.

use cosy_isa::machine::{Extent, Name, Slot};

use super::attempt::{Attempt, resolve};
use super::stop::Tried;
use crate::os::syscalls::{self, CPath};

impl Attempt<'_, '_> {
    pub(super) fn link(&mut self, from: Name, to: Name, follows: bool) -> Tried {
        self.need_disk()?;
        let [first, second] = &mut self.scratch.paths;
        let from = resolve(from, self.slots, self.memory, first)?;
        let to = resolve(to, self.slots, self.memory, second)?;
        Ok(syscalls::link(from, to, follows)?)
    }

    pub(super) fn symlink(&mut self, target: Extent, path: Name) -> Tried {
        self.need_disk()?;
        let [first, second] = &mut self.scratch.paths;
        let target = CPath::new(self.memory.bytes(target), first);
        let (directory, path) = resolve(path, self.slots, self.memory, second)?;
        Ok(syscalls::symlink(target, directory, path)?)
    }

    pub(super) fn read_link(&mut self, name: Name, buffer: Extent) -> Tried {
        self.need_disk()?;
        let copy = &mut self.scratch.paths[0];
        let (directory, path) = resolve(name, self.slots, self.memory, copy)?;
        let into = self.memory.bytes_mut(buffer);
        Ok(syscalls::read_link(directory, path, into)?)
    }

    pub(super) fn chmod(&mut self, name: Name, mode: u32) -> Tried {
        self.need_disk()?;
        let (directory, path) = self.path(name)?;
        Ok(syscalls::chmod(directory, path, mode)?)
    }

    pub(super) fn set_times(&mut self, slot: Slot, times: Extent) -> Tried {
        let fd = self.disk_fd(slot)?;
        let times = self.memory.bytes(times).first_chunk().ok_or(libc::EFAULT)?;
        Ok(syscalls::set_times(fd, times)?)
    }
}
