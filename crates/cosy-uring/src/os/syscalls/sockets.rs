//! The syscalls on sockets.

use std::os::fd::{OwnedFd, RawFd};

use super::files::poll;
use super::raw::{Outcome, own, syscall};

pub(crate) const ADDRESS_BYTES: usize = 128;

#[inline(always)]
pub(crate) fn recv(fd: RawFd, into: &mut [u8], flags: i32) -> Outcome {
    syscall!(SYS_recvfrom, fd, into.as_mut_ptr(), into.len(), flags)
}

#[inline(always)]
pub(crate) fn send(fd: RawFd, from: &[u8], flags: i32) -> Outcome {
    let flags = flags | libc::MSG_NOSIGNAL;
    syscall!(SYS_sendto, fd, from.as_ptr(), from.len(), flags)
}

pub(crate) fn recv_from(
    fd: RawFd,
    into: &mut [u8],
    flags: i32,
    peer: &mut [u8; ADDRESS_BYTES],
) -> Outcome {
    let (start, peer, mut len) = (
        into.as_mut_ptr(),
        peer.as_mut_ptr(),
        ADDRESS_BYTES as libc::socklen_t,
    );
    syscall!(
        SYS_recvfrom,
        fd,
        start,
        into.len(),
        flags,
        peer,
        &raw mut len
    )
}

/// An empty `peer` is none.
pub(crate) fn send_to(fd: RawFd, from: &[u8], flags: i32, peer: &[u8]) -> Outcome {
    if peer.is_empty() {
        return send(fd, from, flags);
    }
    let (start, flags) = (from.as_ptr(), flags | libc::MSG_NOSIGNAL);
    syscall!(
        SYS_sendto,
        fd,
        start,
        from.len(),
        flags,
        peer.as_ptr(),
        peer.len()
    )
}

pub(crate) fn bind(fd: RawFd, address: &[u8]) -> Outcome {
    syscall!(SYS_bind, fd, address.as_ptr(), address.len())
}

pub(crate) fn listen(fd: RawFd, backlog: i32) -> Outcome {
    syscall!(SYS_listen, fd, backlog)
}

/// Gives the length of the address.
pub(crate) fn socket_name(fd: RawFd, of_peer: bool, into: &mut [u8; ADDRESS_BYTES]) -> Outcome {
    let mut len = ADDRESS_BYTES as libc::socklen_t;
    match of_peer {
        true => syscall!(SYS_getpeername, fd, into.as_mut_ptr(), &raw mut len),
        false => syscall!(SYS_getsockname, fd, into.as_mut_ptr(), &raw mut len),
    }?;
    Ok(len.into())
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
    Ok(option::<i32>(fd, libc::SO_ACCEPTCONN)? != 0)
}

pub(crate) fn is_tcp(fd: RawFd) -> bool {
    let is = |name, values: &[i32]| option(fd, name).is_ok_and(|value| values.contains(&value));
    is(libc::SO_DOMAIN, &[libc::AF_INET, libc::AF_INET6])
        && is(libc::SO_TYPE, &[libc::SOCK_STREAM])
        && is(libc::SO_PROTOCOL, &[libc::IPPROTO_TCP])
}

pub(crate) fn low_water_mark(fd: RawFd) -> usize {
    option::<i32>(fd, libc::SO_RCVLOWAT).map_or(1, |mark| mark as usize)
}

/// Whether a stream has no error to report, and fewer bytes than `len` and its low-water mark.
pub(crate) fn is_below_mark(fd: RawFd, len: usize) -> bool {
    let mut queued = 0i32;
    option(fd, libc::SO_TYPE) == Ok(libc::SOCK_STREAM)
        && syscall!(SYS_ioctl, fd, libc::FIONREAD, &raw mut queued).is_ok()
        && (queued as usize) < len.min(low_water_mark(fd))
        && poll(fd, 0, Some(0)) == Ok(0)
}

/// Whether the last close of `fd` may sleep. It need not be a socket.
pub(crate) fn lingers(fd: RawFd) -> bool {
    option::<[i32; 2]>(fd, libc::SO_LINGER).is_ok_and(|[on, seconds]| on != 0 && seconds != 0)
}

fn option<T: bytemuck::Pod>(fd: RawFd, name: i32) -> Outcome<T> {
    let mut value = T::zeroed();
    let mut len = size_of_val(&value) as libc::socklen_t;
    let level = libc::SOL_SOCKET;
    syscall!(
        SYS_getsockopt,
        fd,
        level,
        name,
        &raw mut value,
        &raw mut len
    )?;
    Ok(value)
}

pub(crate) fn shutdown(fd: RawFd, how: i32) -> Outcome {
    syscall!(SYS_shutdown, fd, how)
}

pub(crate) fn set_nodelay(fd: RawFd, on: bool) -> Outcome {
    set_flag(fd, libc::IPPROTO_TCP, libc::TCP_NODELAY, on)
}

pub(crate) fn set_reuse_address(fd: RawFd, on: bool) -> Outcome {
    set_flag(fd, libc::SOL_SOCKET, libc::SO_REUSEADDR, on)
}

fn set_flag(fd: RawFd, level: i32, name: i32, on: bool) -> Outcome {
    let value = i32::from(on);
    syscall!(
        SYS_setsockopt,
        fd,
        level,
        name,
        &raw const value,
        size_of_val(&value)
    )
}

fn timeout_option(sending: bool) -> i32 {
    if sending {
        libc::SO_SNDTIMEO
    } else {
        libc::SO_RCVTIMEO
    }
}

/// In nanoseconds, or 0 if there is none.
pub(crate) fn timeout(fd: RawFd, sending: bool) -> u64 {
    let [seconds, micros] = option::<[u64; 2]>(fd, timeout_option(sending)).unwrap_or_default();
    (seconds.saturating_mul(1_000_000_000)).saturating_add(micros * 1000)
}

/// With 0 there is no timeout.
pub(crate) fn set_timeout(fd: RawFd, sending: bool, nanoseconds: u64) -> Outcome {
    let micros = (nanoseconds / 1000).max((nanoseconds != 0).into());
    let time = [micros / 1_000_000, micros % 1_000_000];
    let (level, name) = (libc::SOL_SOCKET, timeout_option(sending));
    syscall!(
        SYS_setsockopt,
        fd,
        level,
        name,
        &raw const time,
        size_of_val(&time)
    )
}
