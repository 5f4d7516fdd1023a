//! Checks and decodes a step, together with its `FORWARD`.

use super::reader::{Fault, Reader};
use crate::codes::{Reason, StepCode as Code};
use crate::operand::{Operand, Path, Span};
use crate::sqe::step::*;
use crate::sqe::{Field, OperandFields, Sqe};
use crate::step::Step;
use cosy_sys as sys;
use linux_raw_sys::general::{
    AT_REMOVEDIR, AT_SYMLINK_FOLLOW, CLOCK_BOOTTIME, CLOCK_MONOTONIC, CLOCK_REALTIME, LOCK_EX,
    LOCK_NB, LOCK_SH, LOCK_UN, POLLERR, POLLHUP, POLLIN, POLLOUT, POLLPRI, POLLRDHUP,
};
use linux_raw_sys::io_uring::{IORING_FILE_INDEX_ALLOC, IORING_FSYNC_DATASYNC};
use linux_raw_sys::net::{MSG_DONTWAIT, MSG_MORE, MSG_NOSIGNAL, MSG_PEEK};

const POLL_EVENTS: u32 = POLLIN | POLLPRI | POLLOUT | POLLERR | POLLHUP | POLLRDHUP;

/// Checks a `FORWARD` by itself.
pub(super) fn check_forward(forward: &Sqe) -> Result<(), Fault> {
    let mut r = Reader::new(forward);
    r.flags(STEP_FLAGS, sys::COSY_STEP_ALL | sys::COSY_STEP_STOPPABLE)?;
    for fields in FORWARDED {
        r.reg(fields.reg);
    }
    r.finish(&[])
}

impl Step {
    /// The step whose SQE would have these fields, in the order of `enum cosy_field`, or why none has.
    #[doc(hidden)]
    pub fn from_fields(
        code: Code,
        operands: [Operand; FORWARDED.len()],
        op_flags: u32,
        all: bool,
    ) -> Result<Step, String> {
        let (mut forward, mut sqe) = (Sqe::new(0), Sqe::new(code as u8));
        forward.set(STEP_FLAGS, if all { sys::COSY_STEP_ALL } else { 0 });
        sqe.set(OP_FLAGS, op_flags);
        for (fields, Operand { reg, imm }) in FORWARDED.iter().zip(operands) {
            let is_short = u32::try_from(imm).is_ok() || i32::try_from(imm as i64).is_ok();
            if fields.imm.size != 8 && !is_short {
                return Err(format!("has no room for {imm} in `{}`", fields.imm.name));
            }
            forward.set_reg(fields.reg, reg);
            sqe.set(fields.imm, imm);
        }
        match decode(code, forward, &sqe) {
            Ok((step, _)) => Ok(step),
            Err((_, why)) => Err(why),
        }
    }
}

/// `forward` has passed [`check_forward`]. Also says whether the step is stoppable.
pub(super) fn decode(code: Code, mut forward: Sqe, sqe: &Sqe) -> Result<(Step, bool), Fault> {
    let flags = forward.get(STEP_FLAGS) as u32;
    let is_stoppable = flags & sys::COSY_STEP_STOPPABLE != 0;
    let mut r = StepReader {
        forward: Reader::new(forward.set(STEP_FLAGS, flags & sys::COSY_STEP_ALL)),
        sqe: Reader::new(sqe),
    };
    // liburing sets these fields, which mean nothing here.
    match code {
        Code::ReadFixed | Code::WriteFixed => _ = r.sqe.get(BUF_INDEX),
        Code::Nop => _ = r.sqe.get(FD.imm),
        _ => {}
    }
    let step = fields(code, &mut r)?;
    r.sqe.finish(FIELDS)?;
    if let Some(fields) = FORWARDED
        .iter()
        .find(|fields| r.forward.is_left(fields.reg))
    {
        return Err((
            Reason::BadField,
            format!("takes no register in `{}`", fields.reg.name),
        ));
    }
    if r.forward.is_left(STEP_FLAGS) {
        return Err((
            Reason::BadField,
            "does not support COSY_STEP_ALL".to_owned(),
        ));
    }
    if is_stoppable && !step.is_io() {
        return Err((
            Reason::BadField,
            "does not support COSY_STEP_STOPPABLE".to_owned(),
        ));
    }
    Ok((step, is_stoppable))
}

fn fields(code: Code, r: &mut StepReader) -> Result<Step, Fault> {
    Ok(match code {
        Code::Nop => Step::Nop,
        Code::Read | Code::ReadFixed => Step::Read {
            file: r.file(),
            buffer: r.buffer(),
            offset: r.offset(OFF),
            all: r.all(),
        },
        Code::Write | Code::WriteFixed => Step::Write {
            file: r.file(),
            buffer: r.buffer(),
            offset: r.offset(OFF),
            all: r.all(),
        },
        Code::Open => Step::Open {
            path: r.path(PATH),
            flags: r.word(OP_FLAGS),
            mode: r.operand(LEN),
            slot: r.slot()?,
        },
        Code::Open2 => {
            r.sqe
                .checked(LEN.imm, |len| (len == OPEN_HOW_BYTES).then_some(()))?;
            Step::Open2 {
                path: r.path(PATH),
                how: r.operand(OFF),
                slot: r.slot()?,
            }
        }
        Code::Close => match r.sqe.checked(FILE_INDEX, |index| {
            (index <= sys::COSY_MAX_SLOTS).then_some(index)
        })? {
            0 => Step::Close { file: r.file() },
            index => Step::Close {
                file: (index - 1).into(),
            },
        },
        Code::Statx => Step::Statx {
            path: r.path(PATH),
            flags: r.word(OP_FLAGS),
            mask: r.word(LEN.imm),
            to: r.operand(OFF),
        },
        Code::Fstat => Step::Fstat {
            file: r.file(),
            to: r.operand(ADDR),
        },
        Code::Seek => Step::Seek {
            file: r.file(),
            offset: r.operand(OFF),
            whence: r.word(LEN.imm),
        },
        Code::Getdents => Step::Getdents {
            file: r.file(),
            buffer: r.buffer(),
        },
        Code::Fsync => Step::Fsync {
            file: r.file(),
            data_only: r.flags(IORING_FSYNC_DATASYNC)? != 0,
        },
        Code::Truncate => Step::Truncate {
            file: r.file(),
            len: r.operand(OFF),
        },
        Code::Fallocate => Step::Fallocate {
            file: r.file(),
            offset: r.operand(OFF),
            len: r.operand(ADDR),
            mode: r.word(LEN.imm),
        },
        Code::Fadvise => Step::Fadvise {
            file: r.file(),
            offset: r.operand(OFF),
            len: r.operand(LEN),
            advice: r.word(OP_FLAGS),
        },
        Code::CopyRange => Step::CopyRange {
            from: r.signed(FD_IN),
            from_offset: r.offset(ADDR),
            to: r.file(),
            to_offset: r.offset(OFF),
            len: r.operand(LEN),
        },
        Code::Rename => Step::Rename {
            from: r.path(PATH),
            to: r.path(NEW_PATH),
            flags: r.word(OP_FLAGS),
        },
        Code::Unlink => Step::Unlink {
            path: r.path(PATH),
            directory: r.flags(AT_REMOVEDIR)? != 0,
        },
        Code::Mkdir => Step::Mkdir {
            path: r.path(PATH),
            mode: r.operand(LEN),
        },
        Code::Pipe => Step::Pipe,
        Code::Socket => Step::Socket {
            domain: r.signed(FD),
            kind: r.sqe.get(OFF.imm),
            protocol: r.word(LEN.imm),
            slot: r.slot()?,
        },
        Code::Connect => Step::Connect {
            file: r.file(),
            address: r.span(ADDR, OFF),
        },
        Code::Accept => Step::Accept {
            file: r.file(),
            peer: r.operand(ADDR),
            slot: r.slot()?,
        },
        Code::Recv => Step::Recv {
            file: r.file(),
            buffer: r.buffer(),
            flags: r.flags(MSG_PEEK | MSG_DONTWAIT)?,
            all: r.all(),
        },
        Code::Send | Code::SendZc => Step::Send {
            file: r.file(),
            buffer: r.buffer(),
            flags: r.flags(MSG_MORE | MSG_DONTWAIT | MSG_NOSIGNAL)?,
            all: r.all(),
            zero_copy: code == Code::SendZc,
        },
        Code::Shutdown => Step::Shutdown {
            file: r.file(),
            how: r.operand(LEN),
        },
        Code::Nodelay => Step::Nodelay {
            file: r.file(),
            on: r.operand(LEN),
        },
        Code::SocketTimeout => Step::SocketTimeout {
            file: r.file(),
            nanoseconds: r.operand(OFF),
            sending: r.operand(LEN),
        },
        Code::ReadVectored => Step::ReadVectored {
            file: r.file(),
            parts: r.operand(ADDR),
            count: r.operand(LEN),
            offset: r.offset(OFF),
        },
        Code::WriteVectored => Step::WriteVectored {
            file: r.file(),
            parts: r.operand(ADDR),
            count: r.operand(LEN),
            offset: r.offset(OFF),
        },
        Code::Bind => Step::Bind {
            file: r.file(),
            address: r.span(ADDR, OFF),
        },
        Code::Listen => Step::Listen {
            file: r.file(),
            backlog: r.operand(LEN),
        },
        Code::RecvFrom => Step::RecvFrom {
            file: r.file(),
            buffer: r.buffer(),
            peer: r.operand(OFF),
            flags: r.flags(MSG_PEEK | MSG_DONTWAIT)?,
        },
        Code::SendTo => Step::SendTo {
            file: r.file(),
            buffer: r.buffer(),
            peer: r.span(OFF, ADDR3),
            flags: r.flags(MSG_MORE | MSG_DONTWAIT | MSG_NOSIGNAL)?,
        },
        Code::SocketName => Step::SocketName {
            file: r.file(),
            of_peer: r.operand(LEN),
            to: r.operand(ADDR),
        },
        Code::ReuseAddress => Step::ReuseAddress {
            file: r.file(),
            on: r.operand(LEN),
        },
        Code::Flock => {
            let known = |it| matches!(it & !LOCK_NB, LOCK_SH | LOCK_EX | LOCK_UN).then_some(it);
            Step::Flock {
                file: r.file(),
                operation: r.sqe.checked(LEN.imm, known)?,
            }
        }
        Code::Link => Step::Link {
            from: r.path(PATH),
            to: r.path(NEW_PATH),
            follows: r.flags(AT_SYMLINK_FOLLOW)? != 0,
        },
        Code::Symlink => {
            let (target, path) = (r.path(PATH), r.path(LINK_PATH));
            Step::Symlink {
                target: Path {
                    dir: Operand::CWD,
                    ..target
                },
                path: Path {
                    dir: target.dir,
                    ..path
                },
            }
        }
        Code::Readlink => Step::Readlink {
            path: r.path(PATH),
            buffer: r.span(OFF, LEN),
        },
        Code::Chmod => Step::Chmod {
            path: r.path(PATH),
            mode: r.operand(LEN),
        },
        Code::Fchmod => Step::Fchmod {
            file: r.file(),
            mode: r.operand(LEN),
        },
        Code::Futimens => Step::Futimens {
            file: r.file(),
            times: r.operand(ADDR),
        },
        Code::Poll => Step::Poll {
            file: r.file(),
            events: r.flags(POLL_EVENTS)?,
        },
        Code::Sleep => Step::Sleep {
            nanoseconds: r.operand(OFF),
        },
        Code::Clock => {
            let known = |clock| {
                matches!(clock, CLOCK_REALTIME | CLOCK_MONOTONIC | CLOCK_BOOTTIME).then_some(clock)
            };
            Step::Clock {
                clock: r.sqe.checked(LEN.imm, known)?,
            }
        }
        Code::Getpid => Step::Getpid,
        Code::Join => Step::Join,
        Code::Lock => Step::Lock {
            address: r.operand(ADDR),
            waits: r.flags(sys::COSY_LOCK_TRY)? == 0,
        },
        Code::Unlock => Step::Unlock {
            address: r.operand(ADDR),
            poison: r.operand(LEN),
        },
        Code::Wait => Step::Wait {
            address: r.operand(ADDR),
            value: r.operand(OFF),
        },
        Code::Wake => Step::Wake {
            address: r.operand(ADDR),
            count: r.operand(LEN),
        },
    })
}

struct StepReader<'a> {
    forward: Reader<'a>,
    sqe: Reader<'a>,
}

impl StepReader<'_> {
    fn word(&mut self, field: Field) -> u32 {
        self.sqe.get(field) as u32
    }

    fn flags(&mut self, allowed: u32) -> Result<u32, Fault> {
        self.sqe.flags(OP_FLAGS, allowed)
    }

    fn operand(&mut self, fields: OperandFields) -> Operand {
        Operand {
            reg: self.forward.reg(fields.reg),
            imm: self.sqe.get(fields.imm),
        }
    }

    fn signed(&mut self, fields: OperandFields) -> Operand {
        let operand = self.operand(fields);
        Operand {
            imm: operand.imm as i32 as u64,
            ..operand
        }
    }

    fn file(&mut self) -> Operand {
        self.signed(FD)
    }

    fn buffer(&mut self) -> Span {
        self.span(ADDR, LEN)
    }

    fn span(&mut self, addr: OperandFields, len: OperandFields) -> Span {
        Span {
            addr: self.operand(addr),
            len: self.operand(len),
        }
    }

    fn offset(&mut self, fields: OperandFields) -> Option<Operand> {
        Some(self.operand(fields)).filter(|&offset| offset != POSITION)
    }

    fn path(&mut self, [dir, addr, len]: [OperandFields; 3]) -> Path {
        let len = self.operand(len);
        Path {
            dir: self.signed(dir),
            addr: self.operand(addr),
            len: (len != Operand::ZERO).then(|| len + -1),
        }
    }

    fn slot(&mut self) -> Result<Option<u16>, Fault> {
        self.sqe.checked(FILE_INDEX, |index| match index {
            1..=sys::COSY_MAX_SLOTS => Some(Some(index as u16 - 1)),
            _ if index == 0 || index as i32 == IORING_FILE_INDEX_ALLOC => Some(None),
            _ => None,
        })
    }

    fn all(&mut self) -> bool {
        self.forward.get(STEP_FLAGS) != 0
    }
}
