//! Code for steps and for the errors that they catch.

use cosy_isa::{self as isa, AluOp, Catch, Instruction, Label, Path, Reg, Span, Step, Type};
use linux_raw_sys::{general::AT_REMOVEDIR, io_uring::IORING_FSYNC_DATASYNC};

use super::hints::Hint;
use super::places::{Place, scratch};
use super::writer::{BLAME_SHIFT, Handler, Writer};
use crate::ir::{Inst, Operand, Operation, StepKind, field};

impl Writer<'_> {
    pub fn step(&mut self, inst: &Inst, kind: StepKind, otherwise: Option<Label>) {
        let kept = self.announce(inst, kind.fills);
        let fields = std::array::from_fn(|position| {
            self.field(kind.operation, position, inst.args[position])
        });
        let step = typed_step(kind, fields);
        let timeout = Some(fields[field::TIMEOUT]).filter(|&timeout| timeout != isa::Operand::ZERO);
        let mut dst = self.destination(inst.defs[0]);
        let mut progress = Reg::ZERO;
        if let Some(kept) = kept {
            [dst, progress] = kept;
        }
        let mut catch = otherwise.map(|target| Catch { progress, target });
        if let (Some(catch), &[_, errno, detail]) = (&mut catch, &inst.defs[..])
            && [errno, detail].map(|var| self.place(var)) != [Place::NOWHERE; 2]
        {
            if dst == Reg::ZERO {
                dst = Reg::new(scratch(0));
            }
            if self.place(detail) != Place::NOWHERE && kept.is_none() {
                catch.progress = Reg::new(scratch(1));
            }
            let forwards = kind.all
                || fields[..field::TIMEOUT]
                    .iter()
                    .any(|field| field.reg != Reg::ZERO);
            let label = self.builder.label();
            self.handlers.push(Handler {
                label,
                location: inst.location,
                step: (
                    self.builder.here(),
                    u64::from(timeout.is_some()) + u64::from(forwards),
                ),
                errno: (errno, dst),
                detail: (detail, catch.progress),
                onward: std::mem::replace(&mut catch.target, label),
            });
        }
        self.hint(reads(&fields));
        self.builder.stoppable(kind.is_stoppable);
        self.builder.push(Instruction::Step {
            step,
            timeout,
            dst,
            catch,
        });
        self.builder.stoppable(false);
        match kept {
            Some(_) => self.take_arrival(inst.defs[0]),
            None => self.save(inst.defs[0]),
        }
    }

    pub fn handler(&mut self, handler: Handler) {
        self.begin(handler.location);
        self.builder.bind(handler.label);
        let (errno, captured) = handler.errno;
        if self.place(errno) != Place::NOWHERE {
            self.builder.wrapping(
                AluOp::Sub,
                Type::U64,
                self.destination(errno),
                Reg::ZERO,
                captured,
            );
            self.save(errno);
        }
        let (detail, reg) = handler.detail;
        if self.place(detail) != Place::NOWHERE {
            let (first, before) = handler.step;
            let moved = isa::Operand {
                reg,
                imm: before << BLAME_SHIFT,
            };
            self.move_with_blame(self.destination(detail), moved, first);
            self.save(detail);
        }
        self.builder.jump(handler.onward);
    }

    pub fn release(&mut self, slot: Operand) {
        let file = self.field(Operation::Close, field::FD, slot);
        let next = self.builder.label();
        self.hint(reads(&[file]));
        self.builder.try_step(Reg::ZERO, Step::Close { file }, next);
        self.builder.bind(next);
    }

    /// A field as an operand whose immediate fits the SQE.
    fn field(&mut self, operation: Operation, position: usize, value: Operand) -> isa::Operand {
        if value == Operand::ZERO {
            return isa::Operand::ZERO;
        }
        let offset = self.source(value).offset;
        let fits = match (position, operation) {
            (field::FD | field::FD_IN, _)
            | (field::LEN, Operation::RenameAt | Operation::LinkAt) => {
                i32::try_from(offset as i64).is_ok()
            }
            (field::LEN, _) => u32::try_from(offset).is_ok(),
            _ => true,
        };
        if fits {
            self.operand(value)
        } else {
            self.register(value).into()
        }
    }
}

fn reads(fields: &[isa::Operand]) -> Hint {
    Hint::Reads(fields.iter().fold(0, |set, it| set | 1 << it.reg.number()))
}

fn typed_step(kind: StepKind, fields: [isa::Operand; field::COUNT]) -> Step {
    let StepKind {
        operation,
        flags,
        all,
        ..
    } = kind;
    let [file, addr, len, off, fd_in, addr3, addr4, _] = fields;
    let named = |dir, addr, len: isa::Operand| Path {
        dir,
        addr,
        len: (len != isa::Operand::ZERO).then(|| len + -1),
    };
    let at = |offset: isa::Operand| (offset != u64::MAX.into()).then_some(offset);
    let (path, buffer, offset) = (named(file, addr, addr3), Span::new(addr, len), at(off));
    let (number, slot) = (len.imm as u32, None);
    match operation {
        Operation::Read => Step::Read {
            file,
            buffer,
            offset,
            all,
        },
        Operation::Write => Step::Write {
            file,
            buffer,
            offset,
            all,
        },
        Operation::OpenAt => Step::Open {
            path,
            flags,
            mode: len,
            slot,
        },
        Operation::OpenAt2 => Step::Open2 {
            path,
            how: off,
            slot,
        },
        Operation::Close => Step::Close { file },
        Operation::Statx => Step::Statx {
            path,
            flags,
            mask: number,
            to: off,
        },
        Operation::Fstat => Step::Fstat { file, to: addr },
        Operation::Seek => Step::Seek {
            file,
            offset: off,
            whence: number,
        },
        Operation::GetDents => Step::Getdents { file, buffer },
        Operation::Fsync => Step::Fsync {
            file,
            data_only: flags & IORING_FSYNC_DATASYNC != 0,
        },
        Operation::Ftruncate => Step::Truncate { file, len: off },
        Operation::Fallocate => Step::Fallocate {
            file,
            offset: off,
            len: addr,
            mode: number,
        },
        Operation::Fadvise => Step::Fadvise {
            file,
            offset: off,
            len,
            advice: flags,
        },
        Operation::CopyRange => Step::CopyRange {
            from: fd_in,
            from_offset: at(addr),
            to: file,
            to_offset: offset,
            len,
        },
        Operation::RenameAt => Step::Rename {
            from: path,
            to: named(len, off, addr4),
            flags,
        },
        Operation::UnlinkAt => Step::Unlink {
            path,
            directory: flags & AT_REMOVEDIR != 0,
        },
        Operation::MkdirAt => Step::Mkdir { path, mode: len },
        Operation::Pipe => Step::Pipe,
        Operation::Socket => Step::Socket {
            domain: file,
            kind: off.imm,
            protocol: number,
            slot,
        },
        Operation::Connect => Step::Connect {
            file,
            address: Span::new(addr, off),
        },
        Operation::Accept => Step::Accept {
            file,
            peer: addr,
            slot,
        },
        Operation::Recv => Step::Recv {
            file,
            buffer,
            flags,
            all,
        },
        Operation::Send | Operation::SendZc => Step::Send {
            file,
            buffer,
            flags,
            all,
            zero_copy: operation == Operation::SendZc,
        },
        Operation::Shutdown => Step::Shutdown { file, how: len },
        Operation::NoDelay => Step::Nodelay { file, on: len },
        Operation::SocketTimeout => Step::SocketTimeout {
            file,
            sending: len,
            nanoseconds: off,
        },
        Operation::ReadV => Step::ReadVectored {
            file,
            parts: addr,
            count: len,
            offset,
        },
        Operation::WriteV => Step::WriteVectored {
            file,
            parts: addr,
            count: len,
            offset,
        },
        Operation::Bind => Step::Bind {
            file,
            address: Span::new(addr, off),
        },
        Operation::Listen => Step::Listen { file, backlog: len },
        Operation::RecvFrom => Step::RecvFrom {
            file,
            buffer,
            peer: off,
            flags,
        },
        Operation::SendTo => Step::SendTo {
            file,
            buffer,
            peer: Span::new(off, addr3),
            flags,
        },
        Operation::SocketName => Step::SocketName {
            file,
            of_peer: len,
            to: addr,
        },
        Operation::ReuseAddress => Step::ReuseAddress { file, on: len },
        Operation::Flock => Step::Flock {
            file,
            operation: number,
        },
        Operation::LinkAt => Step::Link {
            from: path,
            to: named(len, off, addr4),
            follows: false,
        },
        Operation::SymlinkAt => Step::Symlink {
            target: path,
            path: named(file, off, addr4),
        },
        Operation::ReadLink => Step::Readlink {
            path,
            buffer: Span::new(off, len),
        },
        Operation::Chmod => Step::Chmod { path, mode: len },
        Operation::Fchmod => Step::Fchmod { file, mode: len },
        Operation::Futimens => Step::Futimens { file, times: addr },
        Operation::PollAdd => Step::Poll {
            file,
            events: flags,
        },
        Operation::Sleep => Step::Sleep { nanoseconds: off },
        Operation::Join => Step::Join,
        Operation::Clock => Step::Clock { clock: number },
        Operation::GetPid => Step::Getpid,
        Operation::Lock => Step::Lock {
            address: addr,
            waits: flags & cosy_sys::COSY_LOCK_TRY == 0,
        },
        Operation::Unlock => Step::Unlock {
            address: addr,
            poison: len,
        },
        Operation::Wait => Step::Wait {
            address: addr,
            value: off,
        },
        Operation::Wake => Step::Wake {
            address: addr,
            count: len,
        },
    }
}
