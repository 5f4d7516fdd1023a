//! The steps of the user-space engines.
//!
//! An attempt does as much of a step as its thread allows, and otherwise says what the step needs.
//! It is made again, on any thread, until it gives a result.

mod careful;
mod files;
mod messages;
mod open;
mod progress;
mod requests;
mod sockets;
mod storage;
mod transfer;
mod waits;

use std::os::fd::RawFd;
use std::sync::MutexGuard;
use std::sync::atomic::AtomicBool;

use cosy_isa::machine::{Action, Name, Slot, shortcut};
use io_uring::squeue::Entry;
use rustix::time::{ClockId, clock_gettime};

pub(super) use self::careful::taken_from;
pub(super) use self::progress::Progress;
pub(super) use self::requests::absorb;

use self::open::How;
use super::Pause;
use super::file::File;
use super::leash::Leash;
use super::slots::Slots;
use crate::os::poller::Identity;
use crate::os::syscalls::{self, ADDRESS_BYTES, CPath, Outcome};
use crate::os::{NEVER, now};

/// Why an attempt gave no value.
pub(super) enum Stop {
    Errno(i32),
    /// It has made progress, and can go on at once.
    Again,
    /// It waits for a socket, pipe or timer, so its timeout applies.
    Wait(Pause),
    /// It waits for something else, and does so in an undo block too.
    Disk(Pause),
}

impl From<i32> for Stop {
    #[inline]
    fn from(errno: i32) -> Stop {
        Stop::Errno(errno)
    }
}

impl Stop {
    const BLOCK: Stop = Stop::Disk(Pause::Block);

    fn waiting_request(entry: Entry) -> Stop {
        Stop::Wait(Pause::Request(entry))
    }

    fn disk_request(entry: Entry) -> Stop {
        Stop::Disk(Pause::Request(entry))
    }
}

pub(super) type Tried<T = u64> = Result<T, Stop>;

/// Memory that a syscall or a request points to, apart from the window.
pub(super) struct Scratch {
    paths: [Vec<u8>; 2],
    peer: [u8; ADDRESS_BYTES],
    peer_len: libc::socklen_t,
    /// A FIFO whose open waits for a writer.
    pub(super) opening: Option<File>,
    /// The socket from which a receive has come back short since the run last paused.
    pub(super) drained: Option<Identity>,
}

impl Scratch {
    pub(super) fn new() -> Scratch {
        Scratch {
            paths: Default::default(),
            peer: [0; ADDRESS_BYTES],
            peer_len: 0,
            opening: None,
            drained: None,
        }
    }
}

pub(super) struct Attempt<'a> {
    /// The thread may block on a disk.
    pub(super) may_block: bool,
    /// It may also block on a socket or pipe, for any time.
    pub(super) may_sleep: bool,
    /// The step may become a request on an io_uring.
    pub(super) may_request: bool,
    /// The step has neither timed out nor is it in an undo block.
    pub(super) may_wait: bool,
    /// It is there if another thread may cancel the run during the attempt.
    pub(super) leash: Option<&'a Leash>,
    /// The program has opened a file on a server before.
    pub(super) opens_remotely: &'a AtomicBool,
    pub(super) window: &'a mut [u8],
    pub(super) data: &'a [u8],
    pub(super) slots: &'a mut Slots,
    pub(super) progress: &'a mut Progress,
    pub(super) scratch: &'a mut Scratch,
}

impl Attempt<'_> {
    /// As [`perform`](Self::perform), for an action whose [kind](shortcut) is `KIND`.
    #[inline(always)]
    pub(super) fn perform_common<const KIND: u8>(&mut self, action: &Action) -> Tried {
        match *action {
            Action::Read {
                file,
                buffer,
                offset,
                all,
            } if const { KIND == shortcut::READ } => self.read(file, buffer, offset, all),
            Action::Write {
                file,
                buffer,
                offset,
                all,
            } if const { KIND == shortcut::WRITE } => self.write(file, buffer, offset, all),
            Action::Send {
                file,
                buffer,
                flags,
                all,
            } if const { KIND == shortcut::SEND } => self.send(file, buffer, flags as i32, all),
            Action::Open {
                path,
                flags,
                mode,
                slot,
            } if const { KIND == shortcut::OPEN } => {
                let (flags, mode) = (flags.into(), mode.into());
                self.open(
                    path,
                    How {
                        flags,
                        mode,
                        resolve: 0,
                        strict: false,
                    },
                    slot,
                )
            }
            Action::Open2 {
                path,
                flags,
                mode,
                resolve,
                slot,
            } if const { KIND == shortcut::OPEN2 } => self.open(
                path,
                How {
                    flags,
                    mode,
                    resolve,
                    strict: true,
                },
                slot,
            ),
            Action::Close { file } if const { KIND == shortcut::CLOSE } => self.close(file),
            Action::Statx {
                path,
                flags,
                mask,
                to,
            } if const { KIND == shortcut::STATX } => self.statx(path, flags, mask, to),
            Action::Fstat { file, to } if const { KIND == shortcut::FSTAT } => self.fstat(file, to),
            _ => unreachable!("the action is of its kind"),
        }
    }

    pub(super) fn perform(&mut self, action: &Action) -> Tried {
        match *action {
            Action::Read { .. } => self.perform_common::<{ shortcut::READ }>(action),
            Action::Write { .. } => self.perform_common::<{ shortcut::WRITE }>(action),
            Action::Send { .. } => self.perform_common::<{ shortcut::SEND }>(action),
            Action::Open { .. } => self.perform_common::<{ shortcut::OPEN }>(action),
            Action::Open2 { .. } => self.perform_common::<{ shortcut::OPEN2 }>(action),
            Action::Close { .. } => self.perform_common::<{ shortcut::CLOSE }>(action),
            Action::Statx { .. } => self.perform_common::<{ shortcut::STATX }>(action),
            Action::Fstat { .. } => self.perform_common::<{ shortcut::FSTAT }>(action),
            Action::Recv {
                file,
                buffer,
                flags,
                all,
            } => self.recv(file, buffer, flags as i32, all),
            Action::Seek {
                file,
                offset,
                whence,
            } => Ok(syscalls::seek(
                self.position_fd(file)?,
                offset as u64,
                whence,
            )?),
            Action::Getdents { file, buffer } => Ok(syscalls::getdents(
                self.disk_fd(file)?,
                &mut self.window[buffer.range()],
            )?),
            Action::Fsync { file, data_only } => {
                Ok(syscalls::fsync(self.disk_fd(file)?, data_only)?)
            }
            Action::Truncate { file, len } => Ok(syscalls::ftruncate(self.disk_fd(file)?, len)?),
            Action::Fallocate {
                file,
                start,
                len,
                mode,
            } => Ok(syscalls::fallocate(self.disk_fd(file)?, mode, start, len)?),
            Action::Fadvise {
                file,
                start,
                len,
                advice,
            } => Ok(syscalls::fadvise(self.disk_fd(file)?, start, len, advice)?),
            Action::CopyRange {
                from,
                from_offset,
                to,
                to_offset,
                len,
            } => {
                let (from, to) = (self.fd(from)?, self.disk_fd(to)?);
                Ok(syscalls::copy_range(
                    (from, from_offset),
                    (to, to_offset),
                    len,
                )?)
            }
            Action::Rename { from, to, flags } => self.rename(from, to, flags),
            Action::Unlink { path, directory } => self.unlink(path, directory),
            Action::Mkdir { path, mode } => self.mkdir(path, mode),
            Action::Pipe => self.pipe(),
            Action::Socket {
                domain,
                kind,
                protocol,
                slot,
            } => self.socket(domain, kind, protocol, slot),
            Action::Connect { file, address } => self.connect(file, address),
            Action::Accept { file, peer, slot } => self.accept(file, peer, slot),
            Action::Shutdown { file, how } => Ok(syscalls::shutdown(self.fd(file)?, how)?),
            Action::Nodelay { file, on } => Ok(syscalls::set_nodelay(self.fd(file)?, on)?),
            Action::SocketTimeout {
                file,
                sending,
                nanoseconds,
            } => {
                self.slots.forget_timeouts();
                Ok(syscalls::set_timeout(self.fd(file)?, sending, nanoseconds)?)
            }
            Action::Poll { file, events } => self.poll(file, events),
            Action::Sleep { nanoseconds } => self.sleep(nanoseconds),
            Action::Clock { clock } => Ok(read_clock(clock)),
            Action::Getpid => Ok(std::process::id().into()),
            Action::Nop => Ok(0),
        }
    }

    #[inline]
    fn fd(&mut self, slot: Slot) -> Outcome<RawFd> {
        self.slots.get(slot.into()).map(|file| file.fd)
    }

    /// The fd for a syscall that may block on a disk.
    fn disk_fd(&mut self, slot: Slot) -> Tried<RawFd> {
        let fd = self.fd(slot)?;
        self.need_disk().map(|()| fd)
    }

    /// Whether a step that is served from the kernel's caches is best made a request.
    #[inline(always)]
    fn batches(&self) -> bool {
        self.may_request && !syscalls::are_cheap()
    }

    /// Keeps the drop of the run's future waiting while the step may move bytes of a socket or pipe.
    #[inline(always)]
    fn fence(leash: Option<&Leash>) -> Tried<Option<MutexGuard<'_, ()>>> {
        leash
            .map(|leash| leash.begin_attempt().ok_or(Stop::Again))
            .transpose()
    }

    fn need_disk(&self) -> Tried<()> {
        if self.may_block {
            Ok(())
        } else {
            Err(Stop::BLOCK)
        }
    }

    fn sleep(&mut self, nanoseconds: u64) -> Tried {
        let now = now();
        if self.progress.resume == NEVER {
            self.progress.resume = now.saturating_add(nanoseconds);
        }
        match now >= self.progress.resume {
            true => Ok(0),
            false => Err(Stop::Wait(Pause::Sleep)),
        }
    }
}

fn read_clock(clock: u32) -> u64 {
    let time = clock_gettime(match clock as i32 {
        libc::CLOCK_REALTIME => ClockId::Realtime,
        libc::CLOCK_BOOTTIME => ClockId::Boottime,
        _ => ClockId::Monotonic,
    });
    (time.tv_sec as u64)
        .wrapping_mul(1_000_000_000)
        .wrapping_add(time.tv_nsec as u64)
}

/// The directory and the path of `name`. The path is put in `copy`, to end it with a NUL.
#[inline(always)]
fn resolve<'p>(
    name: Name,
    slots: &mut Slots,
    (window, data): (&[u8], &[u8]),
    copy: &'p mut Vec<u8>,
) -> Outcome<(RawFd, CPath<'p>)> {
    let directory = slots.directory(name.dir)?;
    Ok((directory, CPath::new(name.bytes.bytes(window, data), copy)))
}
