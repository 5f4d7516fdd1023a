//! Files, their names and their fds.

use std::io;
use std::os::fd::{IntoRawFd, OwnedFd, RawFd};
use std::ptr;

use super::raw::{Outcome, own, syscall};
use crate::os::clock::timespec;

pub(crate) const STATX_BYTES: usize = 256;

/// Bytes that end with a NUL. Unlike a `CStr`, they need not be searched for it.
#[derive(Clone, Copy)]
pub(crate) struct CPath<'a>(&'a [u8]);

impl<'a> CPath<'a> {
    pub(crate) const EMPTY: Self = CPath(b"\0");

    /// Ends a copy of `path` with a NUL.
    #[inline(always)]
    pub(crate) fn new(path: &[u8], copy: &'a mut Vec<u8>) -> Self {
        copy.clear();
        copy.extend_from_slice(path);
        copy.push(0);
        CPath(copy)
    }

    pub(crate) fn as_ptr(self) -> *const libc::c_char {
        self.0.as_ptr().cast()
    }
}

#[inline(always)]
pub(crate) fn read(fd: RawFd, into: &mut [u8], offset: Option<u64>) -> Outcome {
    match offset {
        Some(offset) => syscall!(SYS_pread64, fd, into.as_mut_ptr(), into.len(), offset),
        None => syscall!(SYS_read, fd, into.as_mut_ptr(), into.len()),
    }
}

#[inline(always)]
pub(crate) fn write(fd: RawFd, from: &[u8], offset: Option<u64>) -> Outcome {
    match offset {
        Some(offset) => syscall!(SYS_pwrite64, fd, from.as_ptr(), from.len(), offset),
        None => syscall!(SYS_write, fd, from.as_ptr(), from.len()),
    }
}

#[inline(always)]
pub(crate) fn read_nowait(fd: RawFd, into: &mut [u8], offset: Option<u64>) -> Outcome {
    let iovec = [into.as_mut_ptr() as usize, into.len()];
    let offset = offset.unwrap_or(u64::MAX);
    syscall!(
        SYS_preadv2,
        fd,
        &raw const iovec,
        1,
        offset,
        0,
        libc::RWF_NOWAIT
    )
}

pub(crate) fn write_nowait(fd: RawFd, from: &[u8], offset: Option<u64>) -> Outcome {
    let iovec = [from.as_ptr() as usize, from.len()];
    let offset = offset.unwrap_or(u64::MAX);
    syscall!(
        SYS_pwritev2,
        fd,
        &raw const iovec,
        1,
        offset,
        0,
        libc::RWF_NOWAIT
    )
}

#[inline(always)]
pub(crate) fn openat(directory: RawFd, path: CPath<'_>, flags: i32, mode: u32) -> Outcome<OwnedFd> {
    syscall!(
        SYS_openat,
        directory,
        path.as_ptr(),
        flags | libc::O_CLOEXEC,
        mode
    )
    .map(own)
}

/// `how` is a `struct open_how`: flags, mode and resolve.
#[inline(always)]
pub(crate) fn openat2(directory: RawFd, path: CPath<'_>, how: &[u64; 3]) -> Outcome<OwnedFd> {
    syscall!(
        SYS_openat2,
        directory,
        path.as_ptr(),
        how.as_ptr(),
        size_of_val(how)
    )
    .map(own)
}

#[inline(always)]
pub(crate) fn close(file: OwnedFd) -> Outcome {
    // The fd is gone even if a signal interrupted the flush.
    syscall!(SYS_close, file.into_raw_fd()).or_else(|errno| match errno {
        libc::EINTR => Ok(0),
        _ => Err(errno),
    })
}

#[inline(always)]
pub(crate) fn statx(
    directory: RawFd,
    path: CPath<'_>,
    flags: u32,
    mask: u32,
    into: &mut [u8; STATX_BYTES],
) -> Outcome {
    syscall!(
        SYS_statx,
        directory,
        path.as_ptr(),
        flags,
        mask,
        into.as_mut_ptr()
    )
}

pub(crate) fn seek(fd: RawFd, offset: u64, whence: u32) -> Outcome {
    syscall!(SYS_lseek, fd, offset, whence)
}

pub(crate) fn getdents(fd: RawFd, into: &mut [u8]) -> Outcome {
    syscall!(SYS_getdents64, fd, into.as_mut_ptr(), into.len())
}

pub(crate) fn fsync(fd: RawFd, only_data: bool) -> Outcome {
    match only_data {
        true => syscall!(SYS_fdatasync, fd),
        false => syscall!(SYS_fsync, fd),
    }
}

pub(crate) fn ftruncate(fd: RawFd, len: u64) -> Outcome {
    syscall!(SYS_ftruncate, fd, len)
}

pub(crate) fn fallocate(fd: RawFd, mode: u32, offset: u64, len: u64) -> Outcome {
    syscall!(SYS_fallocate, fd, mode, offset, len)
}

pub(crate) fn fadvise(fd: RawFd, offset: u64, len: u64, advice: u32) -> Outcome {
    // SAFETY: the call takes no pointer.
    match unsafe { libc::posix_fadvise(fd, offset as _, len as _, advice as _) } {
        0 => Ok(0),
        errno => Err(errno),
    }
}

pub(crate) fn copy_range(
    (from, mut from_offset): (RawFd, Option<u64>),
    (to, mut to_offset): (RawFd, Option<u64>),
    len: u64,
) -> Outcome {
    let from_offset = from_offset.as_mut().map_or(ptr::null_mut(), ptr::from_mut);
    let to_offset = to_offset.as_mut().map_or(ptr::null_mut(), ptr::from_mut);
    syscall!(
        SYS_copy_file_range,
        from,
        from_offset,
        to,
        to_offset,
        len,
        0
    )
}

pub(crate) fn rename(old: (RawFd, CPath<'_>), new: (RawFd, CPath<'_>), flags: u32) -> Outcome {
    syscall!(
        SYS_renameat2,
        old.0,
        old.1.as_ptr(),
        new.0,
        new.1.as_ptr(),
        flags
    )
}

pub(crate) fn unlink(directory: RawFd, path: CPath<'_>, flags: u32) -> Outcome {
    syscall!(SYS_unlinkat, directory, path.as_ptr(), flags)
}

pub(crate) fn mkdir(directory: RawFd, path: CPath<'_>, mode: u32) -> Outcome {
    syscall!(SYS_mkdirat, directory, path.as_ptr(), mode)
}

pub(crate) fn link(old: (RawFd, CPath<'_>), new: (RawFd, CPath<'_>), follows: bool) -> Outcome {
    let flags = if follows { libc::AT_SYMLINK_FOLLOW } else { 0 };
    let (from, to) = (old.1.as_ptr(), new.1.as_ptr());
    syscall!(SYS_linkat, old.0, from, new.0, to, flags)
}

pub(crate) fn symlink(target: CPath<'_>, directory: RawFd, path: CPath<'_>) -> Outcome {
    syscall!(SYS_symlinkat, target.as_ptr(), directory, path.as_ptr())
}

pub(crate) fn read_link(directory: RawFd, path: CPath<'_>, into: &mut [u8]) -> Outcome {
    let (start, len) = (into.as_mut_ptr(), into.len());
    syscall!(SYS_readlinkat, directory, path.as_ptr(), start, len)
}

pub(crate) fn chmod(directory: RawFd, path: CPath<'_>, mode: u32) -> Outcome {
    syscall!(SYS_fchmodat, directory, path.as_ptr(), mode)
}

pub(crate) fn fchmod(fd: RawFd, mode: u32) -> Outcome {
    syscall!(SYS_fchmod, fd, mode)
}

/// `times` is two `struct timespec`.
pub(crate) fn set_times(fd: RawFd, times: &[u8; 32]) -> Outcome {
    syscall!(SYS_utimensat, fd, 0, times.as_ptr(), 0)
}

pub(crate) fn flock(fd: RawFd, operation: i32) -> Outcome {
    syscall!(SYS_flock, fd, operation)
}

/// The reading end and the writing end.
pub(crate) fn pipe() -> Outcome<[OwnedFd; 2]> {
    let mut ends: [RawFd; 2] = [-1; 2];
    syscall!(SYS_pipe2, &raw mut ends, libc::O_CLOEXEC)?;
    Ok(ends.map(|end| own(end as u64)))
}

/// The events that `fd` has within the timeout. A negative `fd` never has any.
pub(crate) fn poll(fd: RawFd, events: u32, timeout_ns: Option<u64>) -> Outcome {
    let mut request = libc::pollfd {
        fd,
        events: events as i16,
        revents: 0,
    };
    let mut timeout = timeout_ns.map(timespec);
    let timeout = timeout.as_mut().map_or(ptr::null_mut(), ptr::from_mut);
    syscall!(SYS_ppoll, &raw mut request, 1, timeout)?;
    match request.revents {
        libc::POLLNVAL => Err(libc::EBADF),
        events => Ok(u64::from(events as u16)),
    }
}

pub(crate) fn status_flags(fd: RawFd) -> Outcome<i32> {
    syscall!(SYS_fcntl, fd, libc::F_GETFL).map(|flags| flags as i32)
}

pub(crate) fn set_status_flags(fd: RawFd, flags: i32) -> Outcome {
    syscall!(SYS_fcntl, fd, libc::F_SETFL, flags)
}

pub(crate) fn duplicate(fd: RawFd) -> io::Result<OwnedFd> {
    let duplicate = syscall!(SYS_fcntl, fd, libc::F_DUPFD_CLOEXEC, 0);
    duplicate.map(own).map_err(io::Error::from_raw_os_error)
}

/// Takes `fd` out of an epoll instance. The number need not be open any more.
pub(crate) fn epoll_remove(epoll: RawFd, fd: RawFd) {
    let _ = syscall!(SYS_epoll_ctl, epoll, libc::EPOLL_CTL_DEL, fd);
}
