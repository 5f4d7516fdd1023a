//! The things that a random program does.

use super::{DIRECT, Generator};
use crate::world::{Slot, World};
use cosy_conformance::{R0, R1, R3, R4};
use cosy_isa::{AluOp, Intrinsic, Operand, Path, Reg, Span, Step, Type, view_address};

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

impl Generator<'_> {
    pub(super) fn storage(&mut self) {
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

    pub(super) fn stream(&mut self) {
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

    pub(super) fn compute(&mut self) {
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
    pub(super) fn pipe(&mut self) {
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

    pub(super) fn name(&mut self) -> Path {
        let (name, dir) = (
            self.pick(&NAMES),
            self.pick(&[Operand::CWD, (Slot::Folder as u8).into()]),
        );
        Path::at(dir, self.b.data(name.as_bytes()))
    }

    pub(super) fn path(&mut self) {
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

    pub(super) fn connection(&mut self, world: &World) {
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

    pub(super) fn other(&mut self) {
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
