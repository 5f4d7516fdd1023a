//! Duplicates of borrowed fds, closed without dropping the process's POSIX locks.
//!
//! Closing any fd of a file drops all such locks on it. So the duplicate of a locked file is kept
//! instead, serves later runs on the same file, and is closed once the locks are gone.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::Mutex;

use super::{lock, syscalls};

/// Reached only where the kernel cannot compare fds, or with this many locked files.
const MAX_KEPT: usize = 256;

static KEPT: Mutex<VecDeque<OwnedFd>> = Mutex::new(VecDeque::new());

pub(crate) struct Duplicate(Option<OwnedFd>);

impl Duplicate {
    pub(crate) fn new(fd: RawFd) -> io::Result<Duplicate> {
        let mut kept = lock(&KEPT);
        let same = |other: &OwnedFd| syscalls::is_same_file(fd, other.as_raw_fd());
        if let Some(index) = kept.iter().position(same) {
            return Ok(Duplicate(kept.remove(index)));
        }
        if let Some(oldest) = kept.pop_front().filter(is_locked) {
            kept.push_back(oldest);
        }
        if kept.len() >= MAX_KEPT && syscalls::has_record_lock(fd) {
            return Err(io::Error::other(format!(
                "{MAX_KEPT} duplicates of locked files are open; wrap the file in cosy::Shared"
            )));
        }
        drop(kept);
        Ok(Duplicate(Some(syscalls::duplicate(fd)?)))
    }

    pub(crate) fn fd(&self) -> RawFd {
        self.0.as_ref().map_or(-1, AsRawFd::as_raw_fd)
    }
}

impl Drop for Duplicate {
    fn drop(&mut self) {
        if let Some(fd) = self.0.take().filter(is_locked) {
            lock(&KEPT).push_back(fd);
        }
    }
}

/// Another process's lock can hide one of ours, so any lock counts.
fn is_locked(fd: &OwnedFd) -> bool {
    syscalls::has_record_lock(fd.as_raw_fd())
}

/// Closes the kept duplicates whose files are no longer locked.
pub(crate) fn sweep() {
    lock(&KEPT).retain(is_locked);
}
