//! Reads, writes, receives and sends.

use std::os::fd::RawFd;

use cosy_isa::machine::{Extent, Slot, Source};
use io_uring::{opcode, types::Fd};

use super::{Attempt, Progress, READABLE, Stop, Tried, WRITABLE, or_wait, when_ready};
use crate::engine::Pause;
use crate::engine::slots::{File, Kind, Traits};
use crate::error::{END_OF_FILE, WRITE_ZERO};
use crate::os::syscalls::{self, Outcome};

/// The file's position, as an io_uring's offset.
const POSITION: u64 = u64::MAX;

pub(super) fn len_of(source: Source) -> u32 {
    let (Source::Window(extent) | Source::Data(extent)) = source;
    extent.len
}

impl Progress {
    /// Counts the bytes of one call in a transfer of `len`. `None` means that another is needed.
    #[inline]
    pub(super) fn count(
        &mut self,
        moved: u64,
        len: u32,
        all: bool,
        end_errno: i32,
    ) -> Option<Outcome> {
        self.moved += moved as u32;
        match moved {
            _ if self.moved == len => Some(Ok(len.into())),
            0 if all => Some(Err(end_errno)),
            1.. if all || self.topping_up => None,
            _ => Some(Ok(self.moved.into())),
        }
    }

    #[inline]
    fn after(&mut self, moved: u64, len: u32, all: bool, end_errno: i32) -> Tried {
        Ok(self
            .count(moved, len, all, end_errno)
            .ok_or(Stop::Again)??)
    }
}

impl Attempt<'_> {
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        slot: Slot,
        buffer: Extent,
        offset: Option<u64>,
        all: bool,
    ) -> Tried {
        let batches = !self.may_block && self.batches();
        let file = self.slots.get(slot.into())?;
        let (fd, moved) = (file.fd, self.progress.moved);
        let into = &mut self.window[buffer.range()][moved as usize..];
        let offset = offset.map(|offset| offset + u64::from(moved));
        // Whatever takes an offset is treated as a disk. A pipe or socket refuses it at once.
        let plain = self.may_sleep || into.is_empty() || self.may_block && offset.is_some();
        let count = if plain {
            or_wait(syscalls::read(fd, into, offset), fd, READABLE)
        } else if offset.is_some()
            && !batches
            && let Some(count) = read_cached(file, into, offset, self.progress)
        {
            count
        } else if offset.is_some() && !self.may_request {
            Err(Stop::BLOCK)
        } else {
            match (file.kind()?, offset) {
                (Kind::Storage, _) if self.may_request => {
                    let read = opcode::Read::new(Fd(fd), into.as_mut_ptr(), into.len() as u32);
                    Err(Stop::disk_request(
                        read.offset(offset.unwrap_or(POSITION)).build(),
                    ))
                }
                (Kind::Storage, _) if self.may_block => {
                    or_wait(syscalls::read(fd, into, offset), fd, READABLE)
                }
                (Kind::Storage, _) | (_, Some(_)) => {
                    read_cached(file, into, offset, self.progress).unwrap_or(Err(Stop::BLOCK))
                }
                (Kind::Socket, None) => return self.recv(slot, buffer, 0, all),
                (Kind::Stream, None) => read_stream(file, into, self.may_block),
            }
        };
        match count {
            // What a plain read would have given is a short count.
            Err(Stop::Errno(errno)) if moved != 0 && !all && errno != libc::EINTR => {
                Ok(moved.into())
            }
            count => self.progress.after(count?, buffer.len, all, END_OF_FILE),
        }
    }

    #[inline(always)]
    pub(super) fn write(
        &mut self,
        slot: Slot,
        buffer: Source,
        offset: Option<u64>,
        all: bool,
    ) -> Tried {
        let file = self.slots.get(slot.into())?;
        let (fd, moved) = (file.fd, self.progress.moved);
        let from = &buffer.bytes(self.window, self.data)[moved as usize..];
        let offset = offset.map(|offset| offset + u64::from(moved));
        let count = if self.may_sleep && offset.is_none() && !file.is(Traits::NO_SOCKET) {
            // Only `send` can do without SIGPIPE, and trying it is the cheapest test for a socket.
            match syscalls::send(fd, from, 0) {
                Err(libc::ENOTSOCK) => {
                    file.learn(Traits::NO_SOCKET);
                    Err(Stop::Again)
                }
                sent => or_wait(sent, fd, WRITABLE),
            }
        } else if self.may_sleep || self.may_block && offset.is_some() {
            or_wait(syscalls::write(fd, from, offset), fd, WRITABLE)
        } else {
            match (file.kind()?, offset) {
                (Kind::Storage, _) if self.may_block => {
                    or_wait(syscalls::write(fd, from, offset), fd, WRITABLE)
                }
                // An io_uring would hand each buffered write to a worker of its own.
                (Kind::Storage, _) if self.may_request && file.is_direct()? => {
                    let write = opcode::Write::new(Fd(fd), from.as_ptr(), from.len() as u32);
                    Err(Stop::disk_request(
                        write.offset(offset.unwrap_or(POSITION)).build(),
                    ))
                }
                (Kind::Storage, _) | (_, Some(_)) => Err(Stop::BLOCK),
                (Kind::Socket, None) => return self.send(slot, buffer, 0, all),
                (Kind::Stream, None) => write_stream(file, from, self.may_block),
            }
        };
        self.progress.after(count?, len_of(buffer), all, WRITE_ZERO)
    }

    #[inline(always)]
    pub(super) fn recv(&mut self, slot: Slot, buffer: Extent, flags: i32, all: bool) -> Tried {
        let file = self.slots.get(slot.into())?;
        let fd = file.fd;
        let into = &mut self.window[buffer.range()][self.progress.moved as usize..];
        // With no room to fill, a receive would wait for data only to leave it there.
        let count = if into.is_empty() {
            syscalls::recv(fd, into, flags | libc::MSG_DONTWAIT)
                .or_else(|e| if e == libc::EAGAIN { Ok(0) } else { Err(e) })?
        } else if flags & libc::MSG_DONTWAIT != 0 {
            syscalls::recv(fd, into, flags)?
        } else if self.may_request {
            let recv = opcode::Recv::new(Fd(fd), into.as_mut_ptr(), into.len() as u32);
            return Err(Stop::waiting_request(recv.flags(flags).build()));
        } else if self.may_block {
            let received = syscalls::recv(fd, into, flags | dont_wait(self.may_sleep));
            or_wait(received, fd, READABLE)?
        } else {
            let identity = file.identity();
            let drained = identity.is_some() && self.scratch.drained.take() == identity;
            // After a short receive from TCP, another would only say to wait.
            let received = match drained && self.may_wait && file.is_tcp() {
                true => Err(libc::EAGAIN),
                false => syscalls::recv(fd, into, flags | libc::MSG_DONTWAIT),
            };
            let count = or_wait_for_edge(received, file, READABLE)?;
            if (1..into.len()).contains(&(count as usize)) && flags & libc::MSG_PEEK == 0 {
                self.scratch.drained = identity;
            }
            count
        };
        self.progress.after(count, buffer.len, all, END_OF_FILE)
    }

    #[inline(always)]
    pub(super) fn send(&mut self, slot: Slot, buffer: Source, flags: i32, all: bool) -> Tried {
        let file = self.slots.get(slot.into())?;
        let fd = file.fd;
        let from = &buffer.bytes(self.window, self.data)[self.progress.moved as usize..];
        let count = if flags & libc::MSG_DONTWAIT != 0 {
            syscalls::send(fd, from, flags)?
        } else if self.may_request {
            let send = opcode::Send::new(Fd(fd), from.as_ptr(), from.len() as u32);
            return Err(Stop::waiting_request(
                send.flags(flags | libc::MSG_NOSIGNAL).build(),
            ));
        } else {
            let sent = syscalls::send(fd, from, flags | dont_wait(self.may_sleep));
            or_wait_for_edge(sent, file, WRITABLE)?
        };
        self.progress.after(count, len_of(buffer), all, WRITE_ZERO)
    }
}

/// As [`or_wait`], for a call that only a socket can refuse for now.
#[inline(always)]
fn or_wait_for_edge(outcome: Outcome, socket: &mut File, events: u32) -> Tried {
    match outcome {
        Err(libc::EAGAIN) if let Some(identity) = socket.identity() => {
            Err(Stop::Wait(Pause::Edge(socket.fd, identity, events)))
        }
        _ => or_wait(outcome, socket.fd, events),
    }
}

fn dont_wait(may_sleep: bool) -> i32 {
    if may_sleep { 0 } else { libc::MSG_DONTWAIT }
}

/// Reads what the page cache has. With `None`, that is nothing.
#[inline(always)]
fn read_cached(
    file: &mut File,
    into: &mut [u8],
    offset: Option<u64>,
    progress: &mut Progress,
) -> Option<Tried> {
    // With `O_DIRECT`, `RWF_NOWAIT` still waits for the disk.
    if file.is(Traits::NO_NOWAIT) || file.is_direct() != Ok(false) {
        return None;
    }
    match syscalls::read_nowait(file.fd, into, offset) {
        Ok(count) => {
            progress.topping_up = true;
            Some(Ok(count))
        }
        Err(libc::EOPNOTSUPP) => {
            file.learn(Traits::NO_NOWAIT);
            None
        }
        // A folder refuses the flag before it is found to be a folder.
        Err(libc::EAGAIN | libc::EINVAL) => None,
        Err(errno) => Some(Err(errno.into())),
    }
}

fn read_stream(file: &mut File, into: &mut [u8], may_block: bool) -> Tried {
    let fd = file.fd;
    try_nowait(file, READABLE, || syscalls::read_nowait(fd, into, None)).unwrap_or_else(|| {
        without_nowait(fd, READABLE, may_block, || syscalls::read(fd, into, None))
    })
}

fn write_stream(file: &mut File, from: &[u8], may_block: bool) -> Tried {
    let fd = file.fd;
    // A pipe that is ready promises room for this much and no more.
    let some = &from[..from.len().min(libc::PIPE_BUF)];
    try_nowait(file, WRITABLE, || syscalls::write_nowait(fd, from, None)).unwrap_or_else(|| {
        without_nowait(fd, WRITABLE, may_block, || syscalls::write(fd, some, None))
    })
}

/// Makes a call with `RWF_NOWAIT`, unless the file refuses that.
fn try_nowait(file: &mut File, events: u32, call: impl FnOnce() -> Outcome) -> Option<Tried> {
    if file.is(Traits::NO_NOWAIT) {
        return None;
    }
    let outcome = call();
    if outcome == Err(libc::EOPNOTSUPP) {
        file.learn(Traits::NO_NOWAIT);
        return None;
    }
    Some(or_wait(outcome, file.fd, events))
}

fn without_nowait(
    fd: RawFd,
    events: u32,
    may_block: bool,
    call: impl FnOnce() -> Outcome,
) -> Tried {
    let flags = syscalls::status_flags(fd)?;
    let wrong_mode = if events == READABLE {
        libc::O_WRONLY
    } else {
        libc::O_RDONLY
    };
    if flags & libc::O_NONBLOCK != 0 || flags & libc::O_ACCMODE == wrong_mode {
        return or_wait(call(), fd, events);
    }
    when_ready(fd, events, may_block, call)
}
