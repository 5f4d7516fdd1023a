//! The one read, receive or accept of a careful run.
//!
//! It takes its data only inside a poll of the run's future, which then goes on to give the result.
//! So no moment lies between the two at which the future could be dropped. The driver only waits
//! for the file, or has a worker read it without moving its position.

use cosy_isa::machine::{Action, Extent, Slot};

use super::attempt::Attempt;
use super::progress::Care;
use super::stop::{Stop, Tried};
use super::storage;
use super::transfer::read_stream;
use super::waits::Want;
use crate::engine::file::{File, Kind};
use crate::engine::pause::Pause;
use crate::os::clock::NEVER;
use crate::os::fork::PerProcess;
use crate::os::{alarm, syscalls};

const CURRENT: u32 = libc::SEEK_CUR as u32;

/// The file from which `action` takes something that cannot be put back.
pub(in crate::engine) fn taken_from(action: &Action) -> Option<Slot> {
    match *action {
        Action::Read {
            file, offset: None, ..
        }
        | Action::Accept { file, .. } => Some(file),
        Action::Recv { file, flags, .. } | Action::RecvFrom { file, flags, .. }
            if flags & libc::MSG_PEEK as u32 == 0 =>
        {
            Some(file)
        }
        _ => None,
    }
}

impl Attempt<'_, '_> {
    pub(in crate::engine) fn take_carefully(
        &mut self,
        action: &Action,
        slot: Slot,
        in_task: bool,
    ) -> Tried {
        let file = self.slots.get(slot.into())?;
        let (fd, kind) = (file.fd, file.kind()?);
        let tried = match (*action, kind, self.progress.care) {
            (.., Care::Impossible) => return self.perform(action),
            (.., Care::Empty) if !in_task => {
                self.progress.care = Care::Due;
                return Err(Stop::Wait(match self.progress.resume {
                    NEVER => Pause::Poll(Want::Take.of(fd)),
                    _ => Pause::Sleep,
                }));
            }
            (Action::Read { buffer, .. }, Kind::Storage, _) => {
                self.read_and_claim(slot, buffer, in_task)
            }
            _ if !in_task => Err(Stop::Disk(Pause::Task)),
            (Action::Read { buffer, .. }, Kind::Stream, _) if buffer.len != 0 => {
                self.read_device(slot, buffer)
            }
            _ => self.perform(action),
        };
        if let Err(Stop::Wait(_)) = tried {
            self.progress.care = Care::Empty;
        }
        tried
    }

    fn read_device(&mut self, slot: Slot, buffer: Extent) -> Tried {
        let (file, into) = (self.slots.get(slot.into())?, self.memory.bytes_mut(buffer));
        match read_stream(file, into, false) {
            Err(Stop::Disk(_)) => match alarm::briefly(|| syscalls::read(file.fd, into, None)) {
                Err(libc::EINTR) => self.give_up_care(),
                count => Want::Take.or_wait(count, file.fd),
            },
            tried => tried,
        }
    }

    fn give_up_care(&mut self) -> Tried {
        self.progress.care = Care::Impossible;
        Err(Stop::Again)
    }

    /// Reads at the file's position without moving it, on any thread, and moves it in the task.
    fn read_and_claim(&mut self, slot: Slot, buffer: Extent, in_task: bool) -> Tried {
        let (file, into) = (self.slots.get(slot.into())?, self.memory.bytes_mut(buffer));
        let (start, count) = match self.progress.care {
            Care::Unclaimed { start, count } => (start, count.into()),
            _ if !self.may_block && (!in_task || file.is_remote()) => return Err(Stop::BLOCK),
            _ => {
                let read = syscalls::seek(file.fd, 0, CURRENT).map(|start| match self.may_block {
                    true => (start, Some(syscalls::read(file.fd, into, Some(start)))),
                    false => (start, storage::read_cached(file, into, start)),
                });
                match read {
                    Ok((start, Some(Ok(count)))) => (start, count),
                    Ok((_, None)) => return Err(Stop::BLOCK),
                    Ok((_, Some(Err(libc::ESPIPE | libc::EAGAIN)))) | Err(_) => {
                        return self.give_up_care();
                    }
                    Ok((_, Some(Err(errno)))) => return Err(errno.into()),
                }
            }
        };
        if count == 0 {
            return Ok(0);
        }
        if !in_task {
            self.progress.care = Care::Unclaimed {
                start,
                count: count as u32,
            };
            return Err(Stop::Disk(Pause::Task));
        }
        self.progress.care = Care::Due;
        claim(file, &mut into[..count as usize], start)
    }
}

/// Moves the position over `bytes`, which were read at `start`, unless another reader has moved it.
fn claim(file: &mut File, bytes: &mut [u8], start: u64) -> Tried {
    static CLAIMS: [PerProcess<()>; 61] = [const { PerProcess::new() }; 61];
    let (fd, count, (_, inode)) = (file.fd, bytes.len() as u64, file.status()?.inode);
    let _alone = CLAIMS[inode as usize % CLAIMS.len()].lock();
    if syscalls::seek(fd, 0, CURRENT)? != start {
        return Err(Stop::Again);
    }
    // The position of a few of the kernel's own files never moves.
    let end = syscalls::seek(fd, count, CURRENT)?;
    if end == start + count || end == start {
        return Ok(count);
    }
    // A plain `read` came between the two calls. The range that was skipped is this run's.
    let read = syscalls::read(fd, bytes, Some(end.wrapping_sub(count)));
    if read != Ok(count) {
        syscalls::seek(fd, read.unwrap_or(0).wrapping_sub(count), CURRENT)?;
    }
    Ok(read?)
}
