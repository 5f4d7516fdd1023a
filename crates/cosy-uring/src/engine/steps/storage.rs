//! Reads and writes of a disk's files.
//!
//! On a thread that may not block, each is one syscall or request for all its bytes, or else is left whole to a worker. A part now
//! and the rest later would let another reader or writer come between. Nothing that uses a file's
//! position is a request, since io_uring neither locks the position nor moves it for direct I/O.

use super::stop::{Stop, Tried};
use crate::engine::file::{File, Kind};
use crate::engine::pause::Pause;
use crate::engine::traits::Traits;
use crate::os::request::{Operation, Request};
use crate::os::syscalls::{self, Outcome};

const PAGE: u64 = 4096;

/// Takes the outcome of a call on a thread that may block. Its `EAGAIN` is the file's own answer,
/// unless the program did not ask for `O_NONBLOCK`.
#[inline(always)]
pub(super) fn blocked(file: &mut File, outcome: Outcome) -> Tried {
    if outcome == Err(libc::EAGAIN) && file.is(Traits::HASTY) {
        file.settle()?;
        return Err(Stop::Again);
    }
    Ok(outcome?)
}

/// `request` is there if the step may become one.
#[inline(always)]
pub(super) fn read_at(
    file: &mut File,
    into: &mut [u8],
    offset: u64,
    request: Option<&mut Request>,
    batches: bool,
) -> Tried {
    // An io_uring reads a longer range of the page cache in parts.
    let in_one_page = offset % PAGE + into.len() as u64 <= PAGE;
    if (!(batches && in_one_page) || file.kind().is_ok() && file.is_in_memory())
        && let Some(count) = read_cached(file, into, offset)
    {
        return Ok(count?);
    }
    let request = request.ok_or(Stop::Disk(Pause::BlockOrRequest))?;
    if file.kind()? != Kind::Storage || file.is(Traits::IN_MEMORY) {
        return Err(Stop::BLOCK);
    }
    let operation = match file.is_direct()? {
        true => Operation::ReadDirect,
        false if in_one_page => Operation::Read,
        false => return Err(Stop::BLOCK),
    };
    *request = Request::new(operation, file.fd, &raw mut *into, offset);
    Err(Stop::DISK_REQUEST)
}

/// An io_uring would hand each buffered write to a worker of its own.
#[inline(always)]
pub(super) fn write_at(
    file: &mut File,
    from: &[u8],
    offset: u64,
    request: Option<&mut Request>,
) -> Stop {
    if file.is_direct() != Ok(true) || file.kind() != Ok(Kind::Storage) {
        return Stop::BLOCK;
    }
    let Some(request) = request else {
        return Stop::Disk(Pause::BlockOrRequest);
    };
    *request = Request::new(Operation::WriteDirect, file.fd, from, offset);
    Stop::DISK_REQUEST
}

/// Gives what `pread` would, if the page cache has all of that.
#[inline(always)]
pub(super) fn read_cached(file: &mut File, into: &mut [u8], offset: u64) -> Option<Outcome> {
    if file.seems_in_memory() {
        return read_memory(file, into, Some(offset));
    }
    match read_nowait(file, into, Some(offset)) {
        None if file.is_in_memory() => read_memory(file, into, Some(offset)),
        Some(Ok(count)) if count < into.len() as u64 && !is_all(file, offset, count) => None,
        outcome => outcome,
    }
}

/// Reads a file that is in memory, unless some of the bytes may be in swap.
#[inline(always)]
fn read_memory(file: &File, into: &mut [u8], offset: Option<u64>) -> Option<Outcome> {
    if syscalls::is_swap_in_use() {
        // An argument's position is locked for as long as another reader waits for swap.
        let position = || syscalls::seek(file.fd, 0, libc::SEEK_CUR as u32).ok();
        let start = offset.or_else(|| file.is_made_by_run().then(position)?)?;
        if !syscalls::is_resident(file.fd, start, into.len()) {
            return None;
        }
    }
    Some(syscalls::read(file.fd, into, offset))
}

/// Reads at the file's position, if the file is in memory or the position is the run's own: a short
/// read can then be taken back.
#[inline(always)]
pub(super) fn read_own(file: &mut File, into: &mut [u8]) -> Tried {
    if file.is_in_memory() {
        return Ok(read_memory(file, into, None).ok_or(Stop::BLOCK)??);
    }
    let attempt = file.is_made_by_run().then(|| read_nowait(file, into, None));
    let count = attempt.flatten().ok_or(Stop::BLOCK)??;
    if count < into.len() as u64
        && let Ok(end) = syscalls::seek(file.fd, 0, libc::SEEK_CUR as u32)
        && let Some(start) = end.checked_sub(count)
        && !is_all(file, start, count)
    {
        syscalls::seek(file.fd, start, libc::SEEK_SET as u32)?;
        return Err(Stop::BLOCK);
    }
    Ok(count)
}

#[inline(always)]
fn read_nowait(file: &mut File, into: &mut [u8], offset: Option<u64>) -> Option<Outcome> {
    // With `O_DIRECT`, `RWF_NOWAIT` still waits for the disk.
    if file.is(Traits::NO_NOWAIT) || file.is_direct() != Ok(false) {
        return None;
    }
    let fd = file.fd;
    match try_nowait(file, || syscalls::read_nowait(fd, into, offset))? {
        // A folder refuses the flag before it is found to be a folder.
        Err(libc::EAGAIN | libc::EINVAL) => None,
        outcome => Some(outcome),
    }
}

/// Makes a call with `RWF_NOWAIT`, unless the file refuses that.
#[inline(always)]
pub(super) fn try_nowait(file: &mut File, call: impl FnOnce() -> Outcome) -> Option<Outcome> {
    if file.is(Traits::NO_NOWAIT) {
        return None;
    }
    match call() {
        Err(libc::EOPNOTSUPP | libc::ENOSYS) => {
            file.learn(Traits::NO_NOWAIT);
            None
        }
        outcome => Some(outcome),
    }
}

/// Whether a short read with `RWF_NOWAIT` ended where the file does, and not where the cache does.
/// Linux 5.9 and 5.10 give even 0 for that.
fn is_all(file: &mut File, start: u64, count: u64) -> bool {
    file.status().is_ok_and(|status| match status.file_type {
        // Files of the kernel's own making have a size of 0.
        libc::S_IFREG => status.size.saturating_sub(start) == count && status.size != 0,
        libc::S_IFBLK => false,
        _ => count != 0,
    })
}
