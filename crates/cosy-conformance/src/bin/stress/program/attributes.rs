//! Steps on lists of buffers, datagrams, file locks, links and attributes.

use super::{AREA_BYTES, Generator};
use crate::world::Slot;
use cosy_conformance::R3;
use cosy_isa::{Operand, Step, Type};

impl Generator<'_> {
    /// Stores a list of parts, which another step may overwrite at any time.
    fn parts(&mut self) -> (Operand, Operand) {
        let (list, count) = (AREA_BYTES - 1024, self.pick(&[0, 1, 2, 3, 12]));
        for entry in (0..count).map(|index| list + 16 * index) {
            let part = self.span();
            for (at, value) in [(entry, part.addr), (entry + 8, part.len)] {
                self.b.mov(R3, value);
                self.b.store(Type::U64, at, R3);
            }
        }
        (list.into(), count.into())
    }

    pub(super) fn vectored(&mut self) {
        use Slot::{Datagram, Direct, Ext4, Own, PipeReader, PipeWriter, Tcp, Terminal};
        let file = self.slot(&[
            Ext4, Direct, PipeReader, PipeWriter, Tcp, Datagram, Terminal, Own,
        ]);
        let ((parts, count), offset) = (self.parts(), self.one_in(4).then(|| self.offset()));
        let step = match self.rng.bool() {
            true => Step::ReadVectored {
                file,
                parts,
                count,
                offset,
            },
            false => Step::WriteVectored {
                file,
                parts,
                count,
                offset,
            },
        };
        self.step(step);
    }

    pub(super) fn attribute(&mut self) {
        let file = self.slot(&[Slot::Ext4, Slot::Direct, Slot::Own]);
        let socket = self.slot(&[Slot::Datagram, Slot::Tcp, Slot::Own]);
        let (buffer, to, path) = (self.span(), self.span().addr, self.name());
        let step = match self.rng.u8(..8) {
            0..2 => {
                let operation = self.pick(&[libc::LOCK_SH, libc::LOCK_EX, libc::LOCK_UN]) as u32;
                Step::Flock { file, operation }
            }
            2 => Step::RecvFrom {
                file: socket,
                buffer,
                peer: to,
                flags: 0,
            },
            3 => Step::SocketName {
                file: socket,
                of_peer: self.rng.u8(..2).into(),
                to,
            },
            4 => Step::Link {
                from: self.name(),
                to: path,
                follows: self.rng.bool(),
            },
            5 => Step::Readlink { path, buffer },
            6 => Step::Chmod {
                path,
                mode: 0o700.into(),
            },
            _ => Step::Futimens { file, times: to },
        };
        self.step(step);
    }
}
