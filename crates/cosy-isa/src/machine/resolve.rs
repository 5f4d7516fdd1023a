//! From a step to the action that its engine performs.

use super::action::{Action, Name, Slot};
use super::memory::{BadAddress, Memory};
use super::parts::Parts;
use super::{regions::Extent, registers::Registers};
use crate::operand::{Operand, Path, Span};
use crate::sqe::step::OPEN_HOW_BYTES;
use crate::step::Step;
use linux_raw_sys::errno::{EINVAL, ENAMETOOLONG};
use linux_raw_sys::general::{PATH_MAX, statx};
use linux_raw_sys::net::__kernel_sockaddr_storage;

const STATX_BYTES: u64 = size_of::<statx>() as u64;
const SOCKADDR_BYTES: u64 = size_of::<__kernel_sockaddr_storage>() as u64;
const TIMES_BYTES: u64 = 32;

pub(super) struct Resolver<'r, 'm, 'a> {
    pub regs: &'r Registers,
    pub memory: &'r Memory<'m, 'a>,
    /// The errno of a step that fails before it reaches the engine. A bad address still comes first.
    pub errno: Option<u32>,
}

/// No slot has the number that stands for those past 32 bits.
#[inline(always)]
pub(super) fn slot(value: u64) -> Slot {
    Slot::try_from(value).unwrap_or(Slot::MAX)
}

impl Resolver<'_, '_, '_> {
    #[inline(always)]
    pub fn action(&mut self, step: &Step) -> Result<Action, BadAddress> {
        let regs = self.regs;
        let value = |operand| regs.value(operand);
        let slot_of = |operand| slot(value(operand));
        Ok(match *step {
            Step::Nop => Action::Nop,
            Step::Read {
                file,
                buffer,
                offset,
                all,
            } => Action::Read {
                file: slot_of(file),
                buffer: self.destination(buffer)?,
                offset: self.offset(offset),
                all,
            },
            Step::Write {
                file,
                buffer,
                offset,
                all,
            } => Action::Write {
                file: slot_of(file),
                buffer: self.source(buffer)?,
                offset: self.offset(offset),
                all,
            },
            Step::Open {
                ref path,
                flags,
                mode,
                slot,
            } => Action::Open {
                path: self.name(path)?,
                flags,
                mode: value(mode) as u32,
                slot: slot.map(Slot::from),
            },
            Step::Open2 {
                ref path,
                how,
                slot,
            } => {
                self.source(Span::new(how, OPEN_HOW_BYTES))?;
                let word = |index: u64| self.memory.load::<8>(value(how) + 8 * index);
                let (flags, mode, resolve) = (word(0)?, word(1)?, word(2)?);
                Action::Open2 {
                    path: self.name(path)?,
                    flags,
                    mode,
                    resolve,
                    slot: slot.map(Slot::from),
                }
            }
            Step::Close { file } => Action::Close {
                file: slot_of(file),
            },
            Step::Statx {
                ref path,
                flags,
                mask,
                to,
            } => Action::Statx {
                path: self.name(path)?,
                flags,
                mask,
                to: self.destination(Span::new(to, STATX_BYTES))?,
            },
            Step::Fstat { file, to } => Action::Fstat {
                file: slot_of(file),
                to: self.destination(Span::new(to, STATX_BYTES))?,
            },
            Step::Seek {
                file,
                offset,
                whence,
            } => Action::Seek {
                file: slot_of(file),
                offset: value(offset) as i64,
                whence,
            },
            Step::Getdents { file, buffer } => Action::Getdents {
                file: slot_of(file),
                buffer: self.destination(buffer)?,
            },
            Step::Fsync { file, data_only } => Action::Fsync {
                file: slot_of(file),
                data_only,
            },
            Step::Truncate { file, len } => Action::Truncate {
                file: slot_of(file),
                len: value(len),
            },
            Step::Fallocate {
                file,
                offset,
                len,
                mode,
            } => Action::Fallocate {
                file: slot_of(file),
                offset: value(offset),
                len: value(len),
                mode,
            },
            Step::Fadvise {
                file,
                offset,
                len,
                advice,
            } => Action::Fadvise {
                file: slot_of(file),
                offset: value(offset),
                len: value(len),
                advice,
            },
            Step::CopyRange {
                from,
                from_offset,
                to,
                to_offset,
                len,
            } => Action::CopyRange {
                from: slot_of(from),
                from_offset: self.offset(from_offset),
                to: slot_of(to),
                to_offset: self.offset(to_offset),
                len: value(len),
            },
            Step::Rename {
                ref from,
                ref to,
                flags,
            } => Action::Rename {
                from: self.name(from)?,
                to: self.name(to)?,
                flags,
            },
            Step::Unlink {
                ref path,
                directory,
            } => Action::Unlink {
                path: self.name(path)?,
                directory,
            },
            Step::Mkdir { ref path, mode } => Action::Mkdir {
                path: self.name(path)?,
                mode: value(mode) as u32,
            },
            Step::Pipe => Action::Pipe,
            Step::Socket {
                domain,
                kind,
                protocol,
                slot,
            } => Action::Socket {
                domain: value(domain) as i32,
                kind: kind as i32,
                protocol: protocol as i32,
                slot: slot.map(Slot::from),
            },
            Step::Connect { file, address } => Action::Connect {
                file: slot_of(file),
                address: self.socket_address(address)?,
            },
            Step::Accept { file, peer, slot } => {
                let peer = (value(peer) != 0)
                    .then(|| self.destination(Span::new(peer, SOCKADDR_BYTES)))
                    .transpose()?;
                Action::Accept {
                    file: slot_of(file),
                    peer,
                    slot: slot.map(Slot::from),
                }
            }
            Step::Recv {
                file,
                buffer,
                flags,
                all,
            } => Action::Recv {
                file: slot_of(file),
                buffer: self.destination(buffer)?,
                flags,
                all,
            },
            Step::Send {
                file,
                buffer,
                flags,
                all,
                ..
            } => Action::Send {
                file: slot_of(file),
                buffer: self.source(buffer)?,
                flags,
                all,
            },
            Step::Shutdown { file, how } => Action::Shutdown {
                file: slot_of(file),
                how: value(how) as i32,
            },
            Step::Nodelay { file, on } => Action::Nodelay {
                file: slot_of(file),
                on: value(on) != 0,
            },
            Step::SocketTimeout {
                file,
                sending,
                nanoseconds,
            } => Action::SocketTimeout {
                file: slot_of(file),
                sending: value(sending) != 0,
                nanoseconds: value(nanoseconds),
            },
            Step::ReadVectored {
                file,
                parts,
                count,
                offset,
            } => Action::ReadVectored {
                file: slot_of(file),
                parts: self.parts(parts, count, true)?,
                offset: self.offset(offset),
            },
            Step::WriteVectored {
                file,
                parts,
                count,
                offset,
            } => Action::WriteVectored {
                file: slot_of(file),
                parts: self.parts(parts, count, false)?,
                offset: self.offset(offset),
            },
            Step::Bind { file, address } => Action::Bind {
                file: slot_of(file),
                address: self.socket_address(address)?,
            },
            Step::Listen { file, backlog } => Action::Listen {
                file: slot_of(file),
                backlog: value(backlog) as i32,
            },
            Step::RecvFrom {
                file,
                buffer,
                peer,
                flags,
            } => Action::RecvFrom {
                file: slot_of(file),
                buffer: self.destination(buffer)?,
                peer: self.destination(Span::new(peer, SOCKADDR_BYTES))?,
                flags,
            },
            Step::SendTo {
                file,
                buffer,
                peer,
                flags,
            } => Action::SendTo {
                file: slot_of(file),
                buffer: self.source(buffer)?,
                peer: self.socket_address(peer)?,
                flags,
            },
            Step::SocketName { file, of_peer, to } => Action::SocketName {
                file: slot_of(file),
                of_peer: value(of_peer) != 0,
                to: self.destination(Span::new(to, SOCKADDR_BYTES))?,
            },
            Step::ReuseAddress { file, on } => Action::ReuseAddress {
                file: slot_of(file),
                on: value(on) != 0,
            },
            Step::Flock { file, operation } => Action::Flock {
                file: slot_of(file),
                operation,
            },
            Step::Link {
                ref from,
                ref to,
                follows,
            } => Action::Link {
                from: self.rare_name(from)?,
                to: self.rare_name(to)?,
                follows,
            },
            Step::Symlink {
                ref target,
                ref path,
            } => Action::Symlink {
                target: self.rare_name(target)?.bytes,
                path: self.rare_name(path)?,
            },
            Step::Readlink { ref path, buffer } => Action::Readlink {
                path: self.rare_name(path)?,
                buffer: self.destination(buffer)?,
            },
            Step::Chmod { ref path, mode } => Action::Chmod {
                path: self.rare_name(path)?,
                mode: value(mode) as u32,
            },
            Step::Fchmod { file, mode } => Action::Fchmod {
                file: slot_of(file),
                mode: value(mode) as u32,
            },
            Step::Futimens { file, times } => Action::Futimens {
                file: slot_of(file),
                times: self.source(Span::new(times, TIMES_BYTES))?,
            },
            Step::Poll { file, events } => Action::Poll {
                file: slot_of(file),
                events,
            },
            Step::Sleep { nanoseconds } => Action::Sleep {
                nanoseconds: value(nanoseconds),
            },
            Step::Clock { clock } => Action::Clock { clock },
            Step::Getpid => Action::Getpid,
            Step::Join => Action::Join,
            Step::Lock { address, waits } => Action::Lock {
                word: self.futex(address)?,
                waits,
            },
            Step::Unlock { address, poison } => Action::Unlock {
                word: self.futex(address)?,
                poison: value(poison) != 0,
            },
            Step::Wait {
                address,
                value: expected,
            } => Action::Wait {
                word: self.futex(address)?,
                value: value(expected) as u32,
            },
            Step::Wake { address, count } => Action::Wake {
                word: self.futex(address)?,
                count: value(count).min(i32::MAX as u64) as u32,
            },
        })
    }

    #[inline]
    fn futex(&self, address: Operand) -> Result<Extent, BadAddress> {
        self.memory
            .atomic(self.regs.value(address), size_of::<u32>() as u32)
    }

    #[inline(never)]
    fn parts(
        &mut self,
        list: Operand,
        count: Operand,
        is_destination: bool,
    ) -> Result<Parts, BadAddress> {
        let count = self.regs.value(count);
        let fits = count <= cosy_sys::COSY_MAX_PARTS.into();
        self.require(fits, EINVAL);
        let count = if fits { count as u16 } else { 0 };
        Parts::new(self.memory, self.regs.value(list), count, is_destination)
    }

    #[inline]
    fn socket_address(&mut self, address: Span) -> Result<Extent, BadAddress> {
        self.require(self.regs.value(address.len) <= SOCKADDR_BYTES, EINVAL);
        self.source(address)
    }

    /// [`name`](Self::name), for a step that is not worth its own copy of that code.
    #[inline(never)]
    fn rare_name(&mut self, path: &Path) -> Result<Name, BadAddress> {
        self.name(path)
    }

    #[inline]
    fn require(&mut self, condition: bool, errno: u32) {
        if !condition {
            self.errno.get_or_insert(errno);
        }
    }

    #[inline(always)]
    fn source(&self, span: Span) -> Result<Extent, BadAddress> {
        self.memory
            .source(self.regs.value(span.addr), self.regs.value(span.len))
    }

    #[inline(always)]
    fn destination(&self, span: Span) -> Result<Extent, BadAddress> {
        self.memory
            .destination(self.regs.value(span.addr), self.regs.value(span.len))
    }

    #[inline(always)]
    fn offset(&mut self, offset: Option<Operand>) -> Option<u64> {
        let offset = self.regs.value(offset?);
        self.require(i64::try_from(offset).is_ok(), EINVAL);
        Some(offset)
    }

    #[inline(always)]
    fn name(&mut self, path: &Path) -> Result<Name, BadAddress> {
        let (memory, address) = (self.memory, self.regs.value(path.addr));
        // The SQE holds the length plus one, so the greatest length is the same as none.
        let given = path.len.map_or(u64::MAX, |len| self.regs.value(len));
        let len = if given == u64::MAX {
            length_at(memory, address)
        } else {
            given
        };
        let bytes = memory.source(address, len)?;
        let clean = || given == u64::MAX || !has_nul(memory.regions.bytes(bytes));
        self.require(len >= PATH_MAX.into() || clean(), EINVAL);
        self.require(len < PATH_MAX.into(), ENAMETOOLONG);
        let dir = self.regs.value(path.dir);
        Ok(Name {
            dir: (dir != Operand::CWD.imm).then(|| slot(dir)),
            bytes,
        })
    }
}

/// The length of the path that ends at a NUL, or `PATH_MAX`.
fn length_at(memory: &Memory, address: u64) -> u64 {
    let rest = memory.rest(address);
    let nul = memchr::memchr(0, &rest[..rest.len().min(PATH_MAX as usize)]);
    nul.map_or(PATH_MAX.into(), |len| len as u64)
}

/// Most paths are too short to be worth a call.
#[inline(always)]
fn has_nul(path: &[u8]) -> bool {
    let in_word = |word: &[u8; 8]| {
        let word = u64::from_ne_bytes(*word);
        word.wrapping_sub(u64::from_ne_bytes([1; 8])) & !word & u64::from_ne_bytes([0x80; 8]) != 0
    };
    match (path.first_chunk(), path.last_chunk()) {
        (Some(first), Some(last)) if path.len() <= 16 => in_word(first) | in_word(last),
        _ => memchr::memchr(0, path).is_some(),
    }
}
