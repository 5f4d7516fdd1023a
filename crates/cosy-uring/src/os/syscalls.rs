//! The syscalls behind steps.
//!
//! A program's flags and constants reach the kernel unchanged, and its bytes come back unparsed,
//! which typed wrappers do not allow. Every fd passed here is kept open by a run's slot.

use std::ffi::CStr;
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::ptr;

/// A result, or a positive errno.
pub(crate) type Outcome<T = u64> = Result<T, i32>;

pub(crate) const STATX_BYTES: usize = 256;
pub(crate) const ADDRESS_BYTES: usize = 128;

macro_rules! syscall {
    ($name:ident $(, $argument:expr)*) => {{
        let arguments = [$($argument as usize),*];
        let argument = |index: usize| arguments.get(index).copied().unwrap_or(0);
        let [a, b, c, d, e, f] = std::array::from_fn(argument);
        // SAFETY: every use in this file passes pointers only together with the length of the
        // memory behind them, and that memory is borrowed until the call returns.
        outcome(unsafe { libc::syscall(libc::$name, a, b, c, d, e, f) })
    }};
}

#[inline]
fn outcome(result: libc::c_long) -> Outcome {
    match result {
        -1 => Err(io::Error::last_os_error()
            .raw_os_error()
            .unwrap_or(libc::EIO)),
        _ => Ok(result as u64),
    }
}

/// Takes the fd that a syscall of this file has just made.
fn own(fd: u64) -> OwnedFd {
    // SAFETY: the fd is new, so nothing else owns it.
    unsafe { OwnedFd::from_raw_fd(fd as RawFd) }
}

#[inline]
pub(crate) fn read(fd: RawFd, into: &mut [u8], offset: Option<u64>) -> Outcome {
    match offset {
        Some(offset) => syscall!(SYS_pread64, fd, into.as_mut_ptr(), into.len(), offset),
        None => syscall!(SYS_read, fd, into.as_mut_ptr(), into.len()),
    }
}

#[inline]
pub(crate) fn write(fd: RawFd, from: &[u8], offset: Option<u64>) -> Outcome {
    match offset {
        Some(offset) => syscall!(SYS_pwrite64, fd, from.as_ptr(), from.len(), offset),
        None => syscall!(SYS_write, fd, from.as_ptr(), from.len()),
    }
}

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

pub(crate) fn recv(fd: RawFd, into: &mut [u8], flags: i32) -> Outcome {
    syscall!(SYS_recvfrom, fd, into.as_mut_ptr(), into.len(), flags)
}

pub(crate) fn send(fd: RawFd, from: &[u8], flags: i32) -> Outcome {
    let flags = flags | libc::MSG_NOSIGNAL;
    syscall!(SYS_sendto, fd, from.as_ptr(), from.len(), flags)
}

pub(crate) fn openat(directory: RawFd, path: &CStr, flags: i32, mode: u32) -> Outcome<OwnedFd> {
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
pub(crate) fn openat2(directory: RawFd, path: &CStr, how: &[u64; 3]) -> Outcome<OwnedFd> {
    syscall!(
        SYS_openat2,
        directory,
        path.as_ptr(),
        how.as_ptr(),
        size_of_val(how)
    )
    .map(own)
}

pub(crate) fn close(file: OwnedFd) -> Outcome {
    // The fd is gone even if a signal interrupted the flush.
    syscall!(SYS_close, file.into_raw_fd()).or_else(|errno| match errno {
        libc::EINTR => Ok(0),
        _ => Err(errno),
    })
}

pub(crate) fn statx(
    directory: RawFd,
    path: &CStr,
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

/// What is cached of a file's status, which never takes a round trip to a server.
fn cached_status(fd: RawFd) -> Outcome<[u8; STATX_BYTES]> {
    let mut status = [0; STATX_BYTES];
    let flags = (libc::AT_EMPTY_PATH | libc::AT_STATX_DONT_SYNC) as u32;
    statx(
        fd,
        c"",
        flags,
        libc::STATX_TYPE | libc::STATX_INO,
        &mut status,
    )?;
    Ok(status)
}

pub(crate) fn inode(fd: RawFd) -> Outcome {
    let status = cached_status(fd)?;
    let offset = std::mem::offset_of!(rustix::fs::Statx, stx_ino);
    Ok(u64::from_ne_bytes(status.as_chunks().0[offset / 8]))
}

/// The `S_IFMT` bits of a file.
pub(crate) fn file_type(fd: RawFd) -> Outcome<u32> {
    cached_status(fd).map(|status| file_type_in(&status))
}

pub(crate) fn file_type_in(status: &[u8; STATX_BYTES]) -> u32 {
    let offset = std::mem::offset_of!(rustix::fs::Statx, stx_mode);
    u32::from(u16::from_ne_bytes([status[offset], status[offset + 1]])) & libc::S_IFMT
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

pub(crate) fn rename(old: (RawFd, &CStr), new: (RawFd, &CStr), flags: u32) -> Outcome {
    syscall!(
        SYS_renameat2,
        old.0,
        old.1.as_ptr(),
        new.0,
        new.1.as_ptr(),
        flags
    )
}

pub(crate) fn unlink(directory: RawFd, path: &CStr, flags: u32) -> Outcome {
    syscall!(SYS_unlinkat, directory, path.as_ptr(), flags)
}

pub(crate) fn mkdir(directory: RawFd, path: &CStr, mode: u32) -> Outcome {
    syscall!(SYS_mkdirat, directory, path.as_ptr(), mode)
}

/// The reading end and the writing end.
pub(crate) fn pipe() -> Outcome<[OwnedFd; 2]> {
    let mut ends: [RawFd; 2] = [-1; 2];
    syscall!(SYS_pipe2, &raw mut ends, libc::O_CLOEXEC)?;
    Ok(ends.map(|end| own(end as u64)))
}

pub(crate) fn socket(domain: i32, kind: i32, protocol: i32) -> Outcome<OwnedFd> {
    syscall!(SYS_socket, domain, kind | libc::SOCK_CLOEXEC, protocol).map(own)
}

pub(crate) fn connect(fd: RawFd, address: &[u8]) -> Outcome {
    syscall!(SYS_connect, fd, address.as_ptr(), address.len())
}

pub(crate) fn accept(fd: RawFd, peer: &mut [u8; ADDRESS_BYTES]) -> Outcome<OwnedFd> {
    let mut len = ADDRESS_BYTES as libc::socklen_t;
    syscall!(
        SYS_accept4,
        fd,
        peer.as_mut_ptr(),
        &raw mut len,
        libc::SOCK_CLOEXEC
    )
    .map(own)
}

pub(crate) fn is_listening(fd: RawFd) -> Outcome<bool> {
    let mut value = 0i32;
    let mut len = size_of_val(&value) as libc::socklen_t;
    let (level, name) = (libc::SOL_SOCKET, libc::SO_ACCEPTCONN);
    syscall!(
        SYS_getsockopt,
        fd,
        level,
        name,
        &raw mut value,
        &raw mut len
    )?;
    Ok(value != 0)
}

pub(crate) fn shutdown(fd: RawFd, how: i32) -> Outcome {
    syscall!(SYS_shutdown, fd, how)
}

pub(crate) fn set_nodelay(fd: RawFd, on: bool) -> Outcome {
    let value = i32::from(on);
    let (level, name) = (libc::IPPROTO_TCP, libc::TCP_NODELAY);
    syscall!(
        SYS_setsockopt,
        fd,
        level,
        name,
        &raw const value,
        size_of_val(&value)
    )
}

/// The events that `fd` has within the timeout. A negative `fd` never has any.
pub(crate) fn poll(fd: RawFd, events: u32, timeout_ns: Option<u64>) -> Outcome {
    let mut request = libc::pollfd {
        fd,
        events: events as i16,
        revents: 0,
    };
    let mut timeout = timeout_ns.map(super::timespec);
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

/// Whether two fds are known to share one open file description.
pub(crate) fn is_same_file(one: RawFd, other: RawFd) -> bool {
    const F_DUPFD_QUERY: i32 = 1027;
    const KCMP_FILE: i32 = 0;
    match syscall!(SYS_fcntl, one, F_DUPFD_QUERY, other) {
        Ok(same) => same == 1,
        Err(_) => {
            let pid = std::process::id();
            syscall!(SYS_kcmp, pid, pid, KCMP_FILE, one, other) == Ok(0)
        }
    }
}

/// Whether any process, this one included, has a POSIX lock on the file.
pub(crate) fn has_record_lock(fd: RawFd) -> bool {
    let mut query = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    let asked = syscall!(SYS_fcntl, fd, libc::F_OFD_GETLK, &raw mut query);
    asked.is_ok() && i32::from(query.l_type) != libc::F_UNLCK
}
