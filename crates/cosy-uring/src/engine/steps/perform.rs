//! From an action to the step that performs it.

use cosy_isa::machine::Action;
use rustix::time::{ClockId, clock_gettime};

use super::attempt::Attempt;
use super::open::How;
use super::stop::{Stop, Tried};
use crate::engine::pause::Pause;
use crate::os::clock::{NEVER, now};
use crate::os::syscalls;

impl Attempt<'_, '_> {
    #[inline(never)]
    pub(in crate::engine) fn perform(&mut self, action: &Action) -> Tried {
        self.perform_here(action)
    }

    /// As [`perform`](Self::perform), with one return less after the syscall.
    #[inline(always)]
    pub(in crate::engine) fn perform_here(&mut self, action: &Action) -> Tried {
        if !matches!(action, Action::Fstat { .. }) {
            self.scratch.just_opened = None;
        }
        match *action {
            Action::Read {
                file,
                buffer,
                offset,
                all,
            } => self.read(file, buffer, offset, all),
            Action::Write {
                file,
                buffer,
                offset,
                all,
            } => self.write(file, buffer, offset, all),
            Action::Send {
                file,
                buffer,
                flags,
                all,
            } => self.send(file, buffer, flags as i32, all),
            Action::Open {
                path,
                flags,
                mode,
                slot,
            } => {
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
            } => self.open(
                path,
                How {
                    flags,
                    mode,
                    resolve,
                    strict: true,
                },
                slot,
            ),
            Action::Close { file } => self.close(file),
            Action::Statx {
                path,
                flags,
                mask,
                to,
            } => self.statx(path, flags, mask, to),
            Action::Fstat { file, to } => self.fstat(file, to),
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
                self.memory.bytes_mut(buffer),
            )?),
            Action::Fsync { file, data_only } => {
                Ok(syscalls::fsync(self.disk_fd(file)?, data_only)?)
            }
            Action::Truncate { file, len } => Ok(syscalls::ftruncate(self.disk_fd(file)?, len)?),
            Action::Fallocate {
                file,
                offset,
                len,
                mode,
            } => Ok(syscalls::fallocate(self.disk_fd(file)?, mode, offset, len)?),
            Action::Fadvise {
                file,
                offset,
                len,
                advice,
            } => Ok(syscalls::fadvise(self.disk_fd(file)?, offset, len, advice)?),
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
            Action::ReadVectored {
                file,
                ref parts,
                offset,
            } => self.vectored(file, parts, offset, false),
            Action::WriteVectored {
                file,
                ref parts,
                offset,
            } => self.vectored(file, parts, offset, true),
            Action::Bind { file, address } => self.bind(file, address),
            Action::Listen { file, backlog } => Ok(syscalls::listen(self.fd(file)?, backlog)?),
            Action::RecvFrom {
                file,
                buffer,
                peer,
                flags,
            } => self.recv_from(file, buffer, peer, flags as i32),
            Action::SendTo {
                file,
                buffer,
                peer,
                flags,
            } => self.send_to(file, buffer, peer, flags as i32),
            Action::SocketName { file, of_peer, to } => self.socket_name(file, of_peer, to),
            Action::ReuseAddress { file, on } => {
                Ok(syscalls::set_reuse_address(self.fd(file)?, on)?)
            }
            Action::Flock { file, operation } => self.flock(file, operation as i32),
            Action::Link { from, to, follows } => self.link(from, to, follows),
            Action::Symlink { target, path } => self.symlink(target, path),
            Action::Readlink { path, buffer } => self.read_link(path, buffer),
            Action::Chmod { path, mode } => self.chmod(path, mode),
            Action::Fchmod { file, mode } => Ok(syscalls::fchmod(self.disk_fd(file)?, mode)?),
            Action::Futimens { file, times } => self.set_times(file, times),
            Action::Poll { file, events } => self.poll(file, events),
            Action::Sleep { nanoseconds } => self.sleep(nanoseconds),
            Action::Clock { clock } => Ok(read_clock(clock)),
            Action::Getpid => Ok(std::process::id().into()),
            Action::Nop => Ok(0),
            Action::Join => Err(libc::ECHILD.into()),
            Action::Spawn { .. } | Action::Stop { .. } => Ok(0),
            Action::Lock { word, waits } => self.lock(word, waits),
            Action::Unlock { word, poison } => self.unlock(word, poison),
            Action::Wait { word, value } => self.wait(word, value),
            Action::Wake { word, count } => self.wake(word, count),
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
