//! From a step to its SQE and its `FORWARD`.

use crate::codes::Opcode;
use crate::operand::{Operand, Path, Span};
use crate::sqe::step::*;
use crate::sqe::{Field, OperandFields, Sqe};
use crate::step::Step;
use cosy_sys as sys;
use linux_raw_sys::{
    general::{AT_REMOVEDIR, AT_SYMLINK_FOLLOW},
    io_uring::IORING_FSYNC_DATASYNC,
};

/// The `FORWARD` that the step needs, if any, and the step's own SQE.
pub(super) fn encode(step: &Step, is_stoppable: bool) -> Result<(Option<Sqe>, Sqe), String> {
    let empty = Sqe::new(Opcode::Forward as u8);
    let mut w = Writer {
        forward: empty,
        sqe: Sqe::new(step.code() as u8),
        misfit: None,
    };
    match *step {
        Step::Nop | Step::Pipe | Step::Getpid | Step::Join => &mut w,
        Step::Read {
            file,
            buffer,
            offset,
            all,
        }
        | Step::Write {
            file,
            buffer,
            offset,
            all,
        } => w.file(file).buffer(buffer).offset(OFF, offset).all(all),
        Step::Open {
            path,
            flags,
            mode,
            slot,
        } => w
            .path(PATH, path)
            .set(OP_FLAGS, flags)
            .operand(LEN, mode)
            .slot(slot),
        Step::Open2 { path, how, slot } => w
            .path(PATH, path)
            .operand(OFF, how)
            .set(LEN.imm, OPEN_HOW_BYTES)
            .slot(slot),
        Step::Close { file } => w.file(file),
        Step::Statx {
            path,
            flags,
            mask,
            to,
        } => w
            .path(PATH, path)
            .set(OP_FLAGS, flags)
            .set(LEN.imm, mask)
            .operand(OFF, to),
        Step::Fstat { file, to } => w.file(file).operand(ADDR, to),
        Step::Seek {
            file,
            offset,
            whence,
        } => w.file(file).operand(OFF, offset).set(LEN.imm, whence),
        Step::Getdents { file, buffer } => w.file(file).buffer(buffer),
        Step::Fsync { file, data_only } => w.file(file).flag(data_only, IORING_FSYNC_DATASYNC),
        Step::Truncate { file, len } => w.file(file).operand(OFF, len),
        Step::Fallocate {
            file,
            offset,
            len,
            mode,
        } => w
            .file(file)
            .operand(OFF, offset)
            .operand(ADDR, len)
            .set(LEN.imm, mode),
        Step::Fadvise {
            file,
            offset,
            len,
            advice,
        } => w
            .file(file)
            .operand(OFF, offset)
            .operand(LEN, len)
            .set(OP_FLAGS, advice),
        Step::CopyRange {
            from,
            from_offset,
            to,
            to_offset,
            len,
        } => {
            w.signed(FD_IN, from).offset(ADDR, from_offset);
            w.file(to).offset(OFF, to_offset).operand(LEN, len)
        }
        Step::Rename { from, to, flags } => {
            w.path(PATH, from).path(NEW_PATH, to).set(OP_FLAGS, flags)
        }
        Step::Unlink { path, directory } => w.path(PATH, path).flag(directory, AT_REMOVEDIR),
        Step::Mkdir { path, mode } | Step::Chmod { path, mode } => {
            w.path(PATH, path).operand(LEN, mode)
        }
        Step::Socket {
            domain,
            kind,
            protocol,
            slot,
        } => w
            .signed(FD, domain)
            .set(OFF.imm, kind)
            .set(LEN.imm, protocol)
            .slot(slot),
        Step::Connect { file, address } | Step::Bind { file, address } => w
            .file(file)
            .operand(ADDR, address.addr)
            .operand(OFF, address.len),
        Step::Accept { file, peer, slot } => w.file(file).operand(ADDR, peer).slot(slot),
        Step::Recv {
            file,
            buffer,
            flags,
            all,
        }
        | Step::Send {
            file,
            buffer,
            flags,
            all,
            ..
        } => w.file(file).buffer(buffer).set(OP_FLAGS, flags).all(all),
        Step::Shutdown { file, how: len } | Step::Nodelay { file, on: len } => {
            w.file(file).operand(LEN, len)
        }
        Step::SocketTimeout {
            file,
            sending,
            nanoseconds,
        } => w.file(file).operand(OFF, nanoseconds).operand(LEN, sending),
        Step::ReadVectored {
            file,
            parts,
            count,
            offset,
        }
        | Step::WriteVectored {
            file,
            parts,
            count,
            offset,
        } => w
            .file(file)
            .buffer(Span::new(parts, count))
            .offset(OFF, offset),
        Step::RecvFrom {
            file,
            buffer,
            peer,
            flags,
        } => w
            .file(file)
            .buffer(buffer)
            .operand(OFF, peer)
            .set(OP_FLAGS, flags),
        Step::SendTo {
            file,
            buffer,
            peer,
            flags,
        } => {
            w.file(file).buffer(buffer).set(OP_FLAGS, flags);
            w.operand(OFF, peer.addr).operand(ADDR3, peer.len)
        }
        Step::SocketName { file, of_peer, to } => {
            w.file(file).operand(ADDR, to).operand(LEN, of_peer)
        }
        Step::Listen { file, backlog: len }
        | Step::ReuseAddress { file, on: len }
        | Step::Fchmod { file, mode: len } => w.file(file).operand(LEN, len),
        Step::Flock { file, operation } => w.file(file).set(LEN.imm, operation),
        Step::Link { from, to, follows } => w
            .path(PATH, from)
            .path(NEW_PATH, to)
            .flag(follows, AT_SYMLINK_FOLLOW),
        Step::Symlink { target, path } => w
            .path(
                PATH,
                Path {
                    dir: path.dir,
                    ..target
                },
            )
            .path(LINK_PATH, path),
        Step::Readlink { path, buffer } => w
            .path(PATH, path)
            .operand(OFF, buffer.addr)
            .operand(LEN, buffer.len),
        Step::Futimens { file, times } => w.file(file).operand(ADDR, times),
        Step::Poll { file, events } => w.file(file).set(OP_FLAGS, events),
        Step::Sleep { nanoseconds } => w.operand(OFF, nanoseconds),
        Step::Clock { clock } => w.set(LEN.imm, clock),
        Step::Lock { address, waits } => w.operand(ADDR, address).flag(!waits, sys::COSY_LOCK_TRY),
        Step::Unlock {
            address,
            poison: len,
        }
        | Step::Wake {
            address,
            count: len,
        } => w.operand(ADDR, address).operand(LEN, len),
        Step::Wait { address, value } => w.operand(ADDR, address).operand(OFF, value),
    };
    if is_stoppable && step.is_io() {
        let flags = w.forward.get(STEP_FLAGS) | u64::from(sys::COSY_STEP_STOPPABLE);
        w.forward.set(STEP_FLAGS, flags);
    }
    match w.misfit {
        Some((field, operand)) => Err(format!(
            "the immediate of {operand:?} does not fit `{}` of {}; put the value in a register",
            field.name,
            step.name()
        )),
        None => Ok(((w.forward != empty).then_some(w.forward), w.sqe)),
    }
}

struct Writer {
    forward: Sqe,
    sqe: Sqe,
    misfit: Option<(Field, Operand)>,
}

impl Writer {
    fn set(&mut self, field: Field, value: impl Into<u64>) -> &mut Self {
        self.sqe.set(field, value);
        self
    }

    fn forwarded(&mut self, fields: OperandFields, operand: Operand, fits: bool) -> &mut Self {
        if !fits {
            self.misfit = Some((fields.imm, operand));
        }
        self.forward.set_reg(fields.reg, operand.reg);
        self.set(fields.imm, operand.imm)
    }

    fn operand(&mut self, fields: OperandFields, operand: Operand) -> &mut Self {
        self.forwarded(
            fields,
            operand,
            fields.imm.size == 8 || u32::try_from(operand.imm).is_ok(),
        )
    }

    fn signed(&mut self, fields: OperandFields, operand: Operand) -> &mut Self {
        self.forwarded(fields, operand, i32::try_from(operand.imm as i64).is_ok())
    }

    fn file(&mut self, file: Operand) -> &mut Self {
        self.signed(FD, file)
    }

    fn buffer(&mut self, buffer: Span) -> &mut Self {
        self.operand(ADDR, buffer.addr).operand(LEN, buffer.len)
    }

    fn offset(&mut self, fields: OperandFields, offset: Option<Operand>) -> &mut Self {
        let offset = match offset {
            None => POSITION,
            // This one would be read as the position. Any other negative offset fails as it should.
            Some(POSITION) => POSITION + -1,
            Some(offset) => offset,
        };
        self.operand(fields, offset)
    }

    fn path(&mut self, [dir, addr, len]: [OperandFields; 3], path: Path) -> &mut Self {
        self.signed(dir, path.dir)
            .operand(addr, path.addr)
            .operand(len, path.len.map_or(Operand::ZERO, |len| len + 1))
    }

    fn slot(&mut self, slot: Option<u16>) -> &mut Self {
        self.set(FILE_INDEX, slot.map_or(0, |slot| u32::from(slot) + 1))
    }

    fn flag(&mut self, on: bool, flag: u32) -> &mut Self {
        self.set(OP_FLAGS, if on { flag } else { 0 })
    }

    fn all(&mut self, all: bool) -> &mut Self {
        self.forward
            .set(STEP_FLAGS, if all { sys::COSY_STEP_ALL } else { 0 });
        self
    }
}
