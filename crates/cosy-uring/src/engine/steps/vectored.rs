//! Reads and writes of several parts. Each is one syscall, and none is a request.

use cosy_isa::machine::{Parts, Slot};

use super::attempt::Attempt;
use super::datagrams::Exchange;
use super::stop::{Stop, Tried};
use super::storage;
use super::storage::try_nowait;
use super::transfer::{read_stream_with, takes_little, without_nowait};
use super::waits::Want;
use crate::engine::file::{File, Kind};
use crate::os::syscalls::Vector;

impl Attempt<'_, '_> {
    pub(super) fn vectored(
        &mut self,
        slot: Slot,
        parts: &Parts,
        offset: Option<u64>,
        writes: bool,
    ) -> Tried {
        let file = self.slots.get(slot.into())?;
        let (fd, moved, kind) = (file.fd, self.progress.moved, file.kind()?);
        let parts = parts.extents(self.memory).ok_or(libc::EFAULT)?;
        let (mut vector, len) = Vector::new(self.memory, &parts, moved, writes);
        if moved != 0 && len <= moved {
            return Ok(moved.into());
        }
        let count = match (offset, kind) {
            _ if len == 0 => return Ok(vector.transfer(fd, offset, 0)?),
            (None, Kind::Socket) => {
                let exchange = Exchange {
                    socket: file,
                    progress: self.progress,
                    leash: self.leash,
                    may_sleep: self.may_sleep,
                };
                let call = |flags| vector.message(fd, flags);
                return match writes {
                    true => exchange.send(len, 0, call),
                    false => exchange.receive(vector.len(), 0, call),
                };
            }
            _ if self.may_sleep => (self.progress).slept(file, vector.transfer(fd, offset, 0))?,
            (None, Kind::Stream) => {
                let _attempt = Attempt::fence(self.leash)?;
                if writes {
                    let count = write_stream(file, &mut vector, self.may_block)?;
                    return self.progress.wrote_some(file, count, len, false);
                }
                read_stream_with(file, self.may_block, |at_once| {
                    vector.transfer(fd, None, if at_once { libc::RWF_NOWAIT } else { 0 })
                })?
            }
            _ if self.may_block => storage::blocked(file, vector.transfer(fd, offset, 0))?,
            _ => return Err(Stop::BLOCK),
        };
        match writes {
            // A signal may have cut it short.
            true if kind == Kind::Stream => self.progress.wrote_some(file, count, len, false),
            true => self.progress.wrote(count, len, false),
            false => Ok(count),
        }
    }
}

fn write_stream(file: &mut File, vector: &mut Vector<'_>, may_block: bool) -> Tried {
    let fd = file.fd;
    if let Some(count) = try_nowait(file, || vector.transfer(fd, None, libc::RWF_NOWAIT)) {
        return Want::Room.or_wait(count, fd);
    }
    if takes_little(file)? {
        vector.truncate(libc::PIPE_BUF);
    }
    without_nowait(file, Want::Room, may_block, || vector.transfer(fd, None, 0))
}
