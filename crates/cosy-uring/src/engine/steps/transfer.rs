//! Reads and writes, which go their way by the kind of file.

use cosy_isa::machine::{Extent, Slot};

use super::attempt::Attempt;
use super::stop::{Stop, Tried};
use super::storage::{self, try_nowait};
use super::waits::Want;
use crate::engine::file::{File, Kind};
use crate::engine::traits::Traits;
use crate::os::syscalls::{self, Outcome};

impl Attempt<'_, '_> {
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
        let into = &mut self.memory.bytes_mut(buffer)[moved as usize..];
        let offset = offset.map(|offset| offset + u64::from(moved));
        let count = match offset {
            _ if self.may_sleep => self
                .progress
                .slept(file, syscalls::read(fd, into, offset))?,
            _ if into.is_empty() => syscalls::read(fd, into, offset)?,
            // Whatever takes an offset is treated as a disk. A pipe or socket refuses it at once.
            Some(_) if self.may_block => storage::blocked(file, syscalls::read(fd, into, offset))?,
            Some(offset) => {
                let request = self.may_request.then_some(&mut self.scratch.request);
                storage::read_at(file, into, offset, request, batches)?
            }
            None => match file.kind()? {
                Kind::Storage if self.may_block => {
                    storage::blocked(file, syscalls::read(fd, into, None))?
                }
                Kind::Storage => storage::read_own(file, into)?,
                Kind::Socket => return self.recv(slot, buffer, 0, all),
                Kind::Stream => {
                    let _attempt = Attempt::fence(self.leash)?;
                    read_stream(file, into, self.may_block)?
                }
            },
        };
        self.progress.read(count, buffer.len, all)
    }

    #[inline(always)]
    pub(super) fn write(
        &mut self,
        slot: Slot,
        buffer: Extent,
        offset: Option<u64>,
        all: bool,
    ) -> Tried {
        let file = self.slots.get(slot.into())?;
        let (fd, moved, len) = (file.fd, self.progress.moved, buffer.len);
        let from = &self.memory.bytes(buffer)[moved as usize..];
        let offset = offset.map(|offset| offset + u64::from(moved));
        let count = match offset {
            // Only `send` can do without SIGPIPE, and trying it is the cheapest test for a socket.
            None if self.may_sleep && !file.is(Traits::NO_SOCKET) => {
                match syscalls::send(fd, from, 0) {
                    Err(libc::ENOTSOCK) => {
                        file.learn(Traits::NO_SOCKET);
                        return Err(Stop::Again);
                    }
                    sent => self.progress.slept(file, sent)?,
                }
            }
            _ if self.may_sleep => self
                .progress
                .slept(file, syscalls::write(fd, from, offset))?,
            Some(_) if self.may_block => storage::blocked(file, syscalls::write(fd, from, offset))?,
            Some(offset) => {
                let request = self.may_request.then_some(&mut self.scratch.request);
                return Err(storage::write_at(file, from, offset, request));
            }
            None => match file.kind()? {
                Kind::Storage if self.may_block => {
                    storage::blocked(file, syscalls::write(fd, from, None))?
                }
                Kind::Storage => return Err(Stop::BLOCK),
                Kind::Socket => return self.send(slot, buffer, 0, all),
                Kind::Stream => {
                    let _attempt = Attempt::fence(self.leash)?;
                    let count = write_stream(file, from, self.may_block)?;
                    return self.progress.wrote_some(file, count, len, all);
                }
            },
        };
        self.progress.wrote(count, len, all)
    }
}

/// Reads a pipe or a device. It stops at [`Stop::BLOCK`] only for a device that is ready.
pub(super) fn read_stream(file: &mut File, into: &mut [u8], may_block: bool) -> Tried {
    let fd = file.fd;
    read_stream_with(file, may_block, |at_once| match at_once {
        true => syscalls::read_nowait(fd, into, None),
        false => syscalls::read(fd, into, None),
    })
}

/// `read` is told whether to use `RWF_NOWAIT`.
#[inline(always)]
pub(super) fn read_stream_with(
    file: &mut File,
    may_block: bool,
    mut read: impl FnMut(bool) -> Outcome,
) -> Tried {
    let fd = file.fd;
    if let Some(count) = try_nowait(file, || read(true)) {
        return Want::Take.or_wait(count, fd);
    }
    if file.is(Traits::PIPE) && !file.is(Traits::MET_WRITER) {
        match syscalls::has_met_writer(fd) {
            Ok(false) => return Ok(0),
            Ok(true) => file.learn(Traits::MET_WRITER),
            Err(_) => {}
        }
    }
    without_nowait(file, Want::Take, may_block, || read(false))
}

fn write_stream(file: &mut File, from: &[u8], may_block: bool) -> Tried {
    let fd = file.fd;
    if let Some(count) = try_nowait(file, || syscalls::write_nowait(fd, from, None)) {
        return Want::Room.or_wait(count, fd);
    }
    let some = match takes_little(file)? {
        true => &from[..from.len().min(libc::PIPE_BUF)],
        false => from,
    };
    without_nowait(file, Want::Room, may_block, || {
        syscalls::write(fd, some, None)
    })
}

/// Whether it is a blocking pipe, which when ready promises room for `PIPE_BUF` bytes and no more.
pub(super) fn takes_little(file: &File) -> Outcome<bool> {
    Ok(file.is(Traits::PIPE) && file.is_blocking()?)
}

pub(super) fn without_nowait(
    file: &File,
    want: Want,
    may_block: bool,
    call: impl FnOnce() -> Outcome,
) -> Tried {
    let flags = syscalls::status_flags(file.fd)?;
    let wrong_mode = if want == Want::Room {
        libc::O_RDONLY
    } else {
        libc::O_WRONLY
    };
    let outcome = if flags & libc::O_NONBLOCK != 0 || flags & libc::O_ACCMODE == wrong_mode {
        call()
    } else if file.is(Traits::PIPE) {
        want.if_ready(file.fd, call)
    } else if syscalls::poll(file.fd, want.events(), Some(0))? == 0
        && !(want == Want::Take && syscalls::reads_without_input(file.fd))
    {
        Err(libc::EAGAIN)
    } else if may_block {
        call()
    } else {
        return Err(Stop::BLOCK);
    };
    want.or_wait(outcome, file.fd)
}
