//! Duplicates of borrowed fds. Runs that borrow one fd at the same time share its duplicate.
//!
//! Closing any fd of a file drops the process's record locks on it. So a locked file is not
//! duplicated unless its run outlives the borrow, and the duplicate of one is closed only once the
//! process has no lock left on it.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::fork::PerProcess;
use super::{closing, syscalls};

const FIRST_LOOK: Duration = Duration::from_millis(1);
const RAREST_LOOK: Duration = Duration::from_millis(250);

/// By the fd that was borrowed, whose number may have been reused since.
static IN_USE: PerProcess<BTreeMap<RawFd, Weak<Duplicate>>> = PerProcess::new();

/// The duplicates that wait for locks to go, and whether a thread looks after them.
static KEPT: PerProcess<(Vec<OwnedFd>, bool)> = PerProcess::new();

pub(crate) struct Duplicate {
    fd: Option<OwnedFd>,
    original: RawFd,
    is_socket: bool,
}

impl Duplicate {
    pub(crate) fn of(original: RawFd, is_socket: bool) -> io::Result<Arc<Duplicate>> {
        let is_same = |other: RawFd| syscalls::is_same_file(original, other);
        let known = IN_USE.lock().get(&original).and_then(Weak::upgrade);
        if let Some(known) = known.filter(|known| is_same(known.fd())) {
            return Ok(known);
        }
        let kept = &mut KEPT.lock().0;
        let fd = match kept.iter().position(|kept| is_same(kept.as_raw_fd())) {
            Some(index) => kept.swap_remove(index),
            None => syscalls::duplicate(original)?,
        };
        let duplicate = Arc::new(Duplicate {
            fd: Some(fd),
            original,
            is_socket,
        });
        IN_USE.lock().insert(original, Arc::downgrade(&duplicate));
        Ok(duplicate)
    }

    pub(crate) fn fd(&self) -> RawFd {
        self.fd.as_ref().map_or(-1, AsRawFd::as_raw_fd)
    }
}

impl Drop for Duplicate {
    fn drop(&mut self) {
        let mut in_use = IN_USE.lock();
        if (in_use.get(&self.original)).is_some_and(|entry| entry.strong_count() == 0) {
            in_use.remove(&self.original);
        }
        drop(in_use);
        match (self.fd(), self.fd.take()) {
            (number, Some(fd)) if self.is_socket => closing::close(number, fd),
            (number, Some(fd)) if syscalls::record_lock_owner(number).is_some() => keep(fd),
            _ => {}
        }
    }
}

fn keep(fd: OwnedFd) {
    let (kept, keeper) = &mut *KEPT.lock();
    kept.push(fd);
    if !*keeper {
        let builder = std::thread::Builder::new().name("cosy-locks".into());
        *keeper = builder.spawn(close_kept).is_ok();
    }
}

fn close_kept() {
    let mut pause = FIRST_LOOK;
    loop {
        let mut waiting = std::mem::take(&mut KEPT.lock().0);
        waiting.retain(|fd| is_locked_by_us(fd.as_raw_fd()));
        {
            let (kept, keeper) = &mut *KEPT.lock();
            kept.append(&mut waiting);
            if kept.is_empty() {
                return *keeper = false;
            }
        }
        std::thread::sleep(pause);
        pause = RAREST_LOOK.min(2 * pause);
    }
}

/// Another process's lock can hide one of ours from `fcntl`, but not from `/proc/locks`.
fn is_locked_by_us(fd: RawFd) -> bool {
    let us = std::process::id();
    match syscalls::record_lock_owner(fd) {
        None => return false,
        Some(owner) if owner as u32 == us => return true,
        Some(_) => {}
    }
    let (Ok(status), Ok(locks)) = (syscalls::status(fd), std::fs::read_to_string("/proc/locks"))
    else {
        return true;
    };
    // A line is like "1: POSIX ADVISORY READ 4242 08:01:1234 0 EOF". Its device need not be `stat`'s.
    let (owner, inode) = (format!(" {us} "), format!(":{} ", status.inode.1));
    let parts = [" POSIX ", &owner, &inode];
    (locks.lines()).any(|line| parts.iter().all(|part| line.contains(part)))
}
