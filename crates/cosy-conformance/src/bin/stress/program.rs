//! Random programs that do I/O on a [`World`].
//!
//! Only a program that is left as it was built names a path or an address, so nothing outside the world is reached.

use crate::world::{FILE_BYTES, Slot, World};
use cosy_conformance::{R0, R1, R2, R3, R4, build};
use cosy_isa::{
    AluOp, Builder, Catch, Cond, Instruction, Intrinsic, Operand, Path, Reg, Span, Sqe, Step, Type,
    view_address,
};
use cosy_sys as sys;
use fastrand::Rng;
use io_uring::opcode;
use std::mem::offset_of;

const PAGE: u64 = 4096;
const AREA_BYTES: u64 = 18 * PAGE;
/// The window's bytes that these programs use: two areas, which views may cover.
pub const MEMORY_BYTES: u64 = 2 * AREA_BYTES;
/// Addresses of bytes that a program sets to [`MARK`] when it gets somewhere.
pub const UNDONE: u64 = MEMORY_BYTES;
pub const TIMED_OUT: u64 = MEMORY_BYTES + 1;
pub const DIRECT: u64 = MEMORY_BYTES + 2;
pub const MARK: u8 = 0xc5;

const NAMES: [&str; 5] = ["a", "b", "c", "fifo", "b/c"];
const STORAGE: [Slot; 6] = [
    Slot::Ext4,
    Slot::Ext4,
    Slot::Tmpfs,
    Slot::Direct,
    Slot::Precious,
    Slot::Own,
];
const STREAMS: [Slot; 9] = [
    Slot::PipeReader,
    Slot::PipeWriter,
    Slot::Unix,
    Slot::Tcp,
    Slot::Datagram,
    Slot::Terminal,
    Slot::Event,
    Slot::Own,
    Slot::Own,
];

/// A program, which may be invalid.
pub fn random(rng: &mut Rng, world: &World) -> Vec<Sqe> {
    if rng.u8(..4) > 0 {
        return generate(rng, Some(world));
    }
    loop {
        let sqes = if rng.u8(..4) == 0 {
            let dice = Vec::from_iter((0..400).map(|_| rng.u8(..)));
            cosy_fuzz::generate(&dice, PAGE as usize).sqes
        } else {
            let mut sqes = generate(rng, None);
            for _ in 0..rng.u8(1..3) {
                let at = rng.usize(..sqes.len());
                sqes[at].0[rng.usize(..Sqe::BYTES)] = rng.u8(..) >> rng.u8(..8);
            }
            sqes
        };
        if sqes.iter().all(is_contained) {
            return sqes;
        }
    }
}

/// Whether `sqe`, whatever its operands, names nothing, fills no disk and returns no witness.
fn is_contained(sqe: &Sqe) -> bool {
    let unbounded = [
        opcode::OpenAt::CODE,
        opcode::OpenAt2::CODE,
        opcode::RenameAt::CODE,
        opcode::UnlinkAt::CODE,
        opcode::MkDirAt::CODE,
        opcode::Socket::CODE,
        opcode::Connect::CODE,
        opcode::Fallocate::CODE,
    ];
    let (reg, imm) = (
        offset_of!(sys::cosy_insn, reg_b),
        offset_of!(sys::cosy_insn, imm_b),
    );
    if u32::from(sqe.opcode()) == sys::COSY_OP_EXIT {
        return [sqe.0[reg], sqe.0[imm], sqe.0[imm + 1]] == [0; 3];
    }
    !unbounded.contains(&sqe.opcode())
}

fn generate(rng: &mut Rng, world: Option<&World>) -> Vec<Sqe> {
    build(|b| Generator { rng, b, world }.program())
}

struct Generator<'a> {
    rng: &'a mut Rng,
    b: &'a mut Builder,
    /// Without it there are no steps that take a name.
    world: Option<&'a World>,
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    fn program(&mut self) {
        (0..2).for_each(|view| self.bind(view));
        let undos = Vec::from_iter((0..self.rng.u8(..3)).map(|_| self.b.label()));
        undos
            .iter()
            .for_each(|&target| self.b.push(Instruction::Arm { target }));
        let top = self.b.here();
        (0..self.rng.u8(1..10)).for_each(|_| self.action());
        let turns = self.pick(&[1, 1, 2, 3, 10, 100, u64::MAX]);
        self.b.repeat(R4, turns, top);
        let files = self.world.is_some() && self.one_in(8);
        self.b.mov(R1, Slot::Own as u8);
        self.b.push(Instruction::Exit {
            results: 1,
            files: u8::from(files).into(),
        });
        for undo in undos {
            self.b.bind(undo);
            self.mark(UNDONE);
            (0..self.rng.u8(..4)).for_each(|_| self.action());
            self.b.push(Instruction::Return);
        }
    }

    fn mark(&mut self, address: u64) {
        self.b.mov(R3, MARK);
        self.b.store(Type::U8, address, R3);
    }

    /// Views may overlap.
    fn bind(&mut self, view: u8) {
        let range = Span::new(self.pick(&[0, AREA_BYTES]), AREA_BYTES);
        self.b.push(Instruction::View { view, range });
    }

    fn action(&mut self) {
        match (self.rng.u8(..32), self.world) {
            (0..9, _) => self.storage(),
            (9..17, _) => self.stream(),
            (17..22, _) => self.compute(),
            (22..24, _) => self.pipe(),
            (24..26, Some(_)) => self.path(),
            (26..28, Some(world)) => self.connection(world),
            _ => self.other(),
        }
    }

    /// Most steps have a timeout and are caught, so that runs get far.
    fn step(&mut self, step: Step) {
        self.marked_step(step, None);
    }

    fn marked_step(&mut self, step: Step, mark: Option<u64>) {
        let (target, after) = (self.b.label(), self.b.label());
        let timeout = self.pick(&[0, 1, 50_000, 500_000, 3_000_000]).into();
        let catch = (!self.one_in(12)).then_some(Catch {
            progress: R2,
            target,
        });
        self.b.push(Instruction::Step {
            step,
            timeout: Some(timeout),
            dst: R1,
            catch,
        });
        if let Some(address) = mark {
            self.mark(address);
        }
        self.b.bind(target);
        self.b
            .branch(Cond::Ne, Type::I64, R1, -libc::ETIMEDOUT, after);
        self.mark(TIMED_OUT);
        self.b.bind(after);
    }

    fn slot(&mut self, slots: &[Slot]) -> Operand {
        match self.pick(slots) {
            Slot::Own => (Slot::Own as u8 + self.pick(&[0, 0, 1, 2])).into(),
            slot => (slot as u8).into(),
        }
    }

    fn amount(&mut self, limit: u64) -> u64 {
        match self.rng.u8(..4) {
            0 => self.rng.u64(..=limit),
            1 => self.rng.u64(..200),
            2 => PAGE,
            _ => PAGE * self.rng.u64(..=limit / PAGE),
        }
    }

    fn span(&mut self) -> Span {
        let base = self.pick(&[0, view_address(0), view_address(0), view_address(1)]);
        let offset = if self.one_in(4) {
            self.amount(AREA_BYTES / 2)
        } else {
            0
        };
        match self.rng.u8(..100) {
            0 => Span::new(base + offset, self.rng.u32(..1 << 20)),
            1 => Span::new(MEMORY_BYTES + PAGE - self.rng.u64(..16), self.rng.u32(..32)),
            _ => Span::new(base + offset, self.amount(AREA_BYTES - offset)),
        }
    }

    fn source(&mut self) -> Span {
        if self.one_in(8) {
            self.b.data(b"a line\n\0")
        } else {
            self.span()
        }
    }

    fn offset(&mut self) -> Operand {
        self.amount(FILE_BYTES as u64).into()
    }

    fn position(&mut self) -> Option<Operand> {
        (!self.one_in(4)).then(|| self.offset())
    }

    fn storage(&mut self) {
        let (file, offset, all) = (self.slot(&STORAGE), self.position(), self.one_in(4));
        let step = match self.one_in(3) {
            true => Step::Write {
                file,
                buffer: self.source(),
                offset,
                all,
            },
            false => Step::Read {
                file,
                buffer: self.span(),
                offset,
                all,
            },
        };
        self.marked_step(
            step,
            (file == (Slot::Direct as u8).into()).then_some(DIRECT),
        );
    }

    fn stream(&mut self) {
        let (file, all, offset) = (self.slot(&STREAMS), self.one_in(3), None);
        let socket = self.slot(&[Slot::Unix, Slot::Tcp, Slot::Datagram, Slot::Own]);
        let step = match self.rng.u8(..8) {
            0..2 => Step::Read {
                file,
                buffer: self.span(),
                offset,
                all,
            },
            2..4 => Step::Write {
                file,
                buffer: self.source(),
                offset,
                all,
            },
            4 => {
                let flags = self.pick(&[0, 0, libc::MSG_PEEK, libc::MSG_DONTWAIT]) as u32;
                Step::Recv {
                    file: socket,
                    buffer: self.span(),
                    flags,
                    all,
                }
            }
            5..7 => {
                let flags = self.pick(&[0, 0, libc::MSG_MORE, libc::MSG_DONTWAIT]) as u32;
                Step::Send {
                    file: socket,
                    buffer: self.source(),
                    flags,
                    all,
                    zero_copy: self.rng.bool(),
                }
            }
            _ => Step::Poll {
                file,
                events: self.pick(&[libc::POLLIN, libc::POLLOUT, libc::POLLRDHUP]) as u32,
            },
        };
        self.step(step);
    }

    fn compute(&mut self) {
        let (range, other, dst) = (self.span(), self.span(), R1);
        let intrinsic = match self.rng.u8(..9) {
            0 => Intrinsic::Copy {
                to: range,
                from: view_address(self.rng.u8(..2)).into(),
            },
            1 => Intrinsic::Fill {
                to: range,
                byte: R4.into(),
            },
            2 => Intrinsic::Compare {
                dst,
                left: range,
                right: other,
            },
            3 => Intrinsic::Find {
                dst,
                haystack: range,
                needle: Span::new(other.addr, self.rng.u8(..)),
            },
            4 => Intrinsic::Crc32c {
                dst,
                bytes: range,
                seed: R4.into(),
            },
            5 => return self.b.load(Type::U64, dst, range.addr),
            6 => return self.b.store(Type::U64, range.addr, R4),
            7 => {
                let view = self.rng.u8(..2);
                return self.bind(view);
            }
            _ => {
                let turns = self.pick(&[100, 100_000, 100_000, u64::MAX]);
                self.b.mov(R3, R0);
                let top = self.b.here();
                return self.b.repeat(R3, turns, top);
            }
        };
        self.b.intrinsic(intrinsic);
    }

    /// Passes bytes through a pipe of the run's own.
    fn pipe(&mut self) {
        let (reader, writer) = (Reg::new(5), Reg::new(6));
        self.b.step(reader, Step::Pipe);
        self.b.wrapping(AluOp::Shr, Type::U64, writer, reader, 32);
        self.b.wrapping(AluOp::Mov, Type::U32, reader, R0, reader);
        let (from, to) = (self.source(), self.span());
        self.step(Step::write_all(writer, from));
        self.step(Step::read(reader, to));
        for end in [reader, writer] {
            if !self.one_in(4) {
                self.step(Step::Close { file: end.into() });
            }
        }
    }

    fn name(&mut self) -> Path {
        let (name, dir) = (
            self.pick(&NAMES),
            self.pick(&[Operand::CWD, (Slot::Folder as u8).into()]),
        );
        Path::at(dir, self.b.data(name.as_bytes()))
    }

    fn path(&mut self) {
        let (path, mode) = (self.name(), 0o700.into());
        let slot = self.pick(&[
            None,
            Some(Slot::Own as u16),
            Some(Slot::Own as u16),
            Some(1000),
        ]);
        let flags = self.pick(&[
            libc::O_RDONLY,
            libc::O_WRONLY,
            libc::O_RDWR,
            libc::O_PATH,
            libc::O_RDWR | libc::O_CREAT,
            libc::O_RDWR | libc::O_TRUNC,
            libc::O_RDWR | libc::O_APPEND,
            libc::O_RDWR | libc::O_DIRECT,
        ]) as u32;
        let step = match self.rng.u8(..10) {
            0..4 => Step::Open {
                path,
                flags,
                mode,
                slot,
            },
            4 => {
                // This name is whatever the window holds just then, so it is kept beneath the folder.
                let how = [0, 0, libc::RESOLVE_BENEATH].map(u64::to_ne_bytes).concat();
                let path = Path {
                    addr: self.span().addr,
                    len: self.rng.bool().then(|| self.rng.u16(..5000).into()),
                    ..path
                };
                Step::Open2 {
                    path,
                    how: self.b.data(&how).addr,
                    slot,
                }
            }
            5 => Step::Statx {
                path,
                flags: 0,
                mask: libc::STATX_BASIC_STATS,
                to: self.span().addr,
            },
            6 => Step::Rename {
                from: path,
                to: self.name(),
                flags: 0,
            },
            7 => Step::Unlink {
                path,
                directory: self.rng.bool(),
            },
            8 => Step::Mkdir { path, mode },
            _ => {
                let mode =
                    self.pick(&[0, libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE]) as u32;
                Step::Fallocate {
                    file: self.slot(&STORAGE),
                    offset: self.offset(),
                    len: self.offset(),
                    mode,
                }
            }
        };
        self.step(step);
    }

    fn connection(&mut self, world: &World) {
        let (file, slot) = ((Slot::Own as u8).into(), Some(Slot::Own as u16));
        if self.rng.bool() {
            let peer = self.span().addr;
            return self.step(Step::Accept {
                file: (Slot::Listener as u8).into(),
                peer,
                slot,
            });
        }
        let (domain, kind) = (libc::AF_INET.into(), libc::SOCK_STREAM as u64);
        let address = self.b.data(&world.listener_address);
        self.b.step(
            R0,
            Step::Socket {
                domain,
                kind,
                protocol: 0,
                slot,
            },
        );
        self.step(Step::Connect { file, address });
    }

    fn other(&mut self) {
        let (file, socket) = (
            self.slot(&STORAGE),
            self.slot(&[Slot::Own, Slot::Own, Slot::Tcp]),
        );
        let step = match self.rng.u8(..13) {
            0 => Step::Close { file },
            1 => Step::Fstat {
                file,
                to: self.span().addr,
            },
            2 => Step::Seek {
                file,
                offset: self.offset(),
                whence: self.rng.u32(..5),
            },
            3 => Step::Getdents {
                file: (Slot::Folder as u8).into(),
                buffer: self.span(),
            },
            4 => Step::Fsync {
                file,
                data_only: self.rng.bool(),
            },
            5 => Step::Truncate {
                file,
                len: self.offset(),
            },
            6 => Step::Fadvise {
                file,
                offset: self.offset(),
                len: self.offset(),
                advice: self.rng.u32(..6),
            },
            7 => Step::CopyRange {
                from: file,
                from_offset: self.position(),
                to: self.slot(&STORAGE),
                to_offset: self.position(),
                len: self.offset(),
            },
            8 => Step::Shutdown {
                file: socket,
                how: self.rng.u8(..3).into(),
            },
            9 => Step::Nodelay {
                file: socket,
                on: R4.into(),
            },
            10 => self.pick(&[
                Step::Nop,
                Step::Getpid,
                Step::Clock {
                    clock: libc::CLOCK_MONOTONIC as u32,
                },
            ]),
            _ => Step::Sleep {
                nanoseconds: self.pick(&[1, 100_000, 2_000_000, u64::MAX]).into(),
            },
        };
        self.step(step);
    }
}
