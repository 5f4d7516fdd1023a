//! What instructions do with the memory that their arguments point to.

use crate::ir::{Inst, Intrinsic, Op, Operation, field};

/// How many bytes an access covers.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    Bytes(u64),
    /// As many as the argument at this position says.
    Argument(usize),
    /// As many as the instruction's result says, unless that is "none".
    Result,
    Unknown,
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Inspects(Extent),
    Changes(Extent),
    /// Reads a file into it, which a view can do without a copy.
    ReadsInto(Extent),
    /// Hands the address to someone whom no pass can follow.
    Escapes,
    /// Hands the address to a helper.
    Passes,
}

/// What `inst` would do through its argument at `position`, if that is an address.
pub(super) fn access(inst: &Inst, position: usize) -> Option<Access> {
    use Access::{Changes, Escapes, Inspects, Passes};
    use Extent::{Argument, Bytes, Unknown};
    use Intrinsic::{Atomic, Compare, Copy, Fill, Find, Format, Search};
    Some(match (inst.op, position) {
        (Op::Load(ty, _), _) => Inspects(Bytes(ty.bytes().into())),
        (Op::Store(..), 2) | (Op::Exit | Op::Return | Op::Spawn(_), _) => Escapes,
        (Op::Store(ty, _), _) => Changes(Bytes(ty.bytes().into())),
        // It reads and writes, and so may other strands.
        (Op::Intrinsic(Atomic(..)), 0) => Escapes,
        (Op::Intrinsic(Copy | Fill), 0) => Changes(Argument(1)),
        (Op::Intrinsic(Format(_)), 0) => Changes(Extent::Result),
        (Op::Intrinsic(Search(..)), 0) => Inspects(Unknown),
        (Op::Intrinsic(_), 0) | (Op::Intrinsic(Copy), 2) => Inspects(Argument(1)),
        (Op::Intrinsic(Compare | Find), 2) => Inspects(Argument(3)),
        (Op::Call(_), _) => Passes,
        (Op::Step(kind), _) => return step_access(kind.operation, position),
        _ => return None,
    })
}

fn step_access(operation: Operation, position: usize) -> Option<Access> {
    use Operation::{Accept, Fstat, GetDents, Read, Recv, Send, SendZc, Statx, Write};
    use Operation::{Lock, ReadLink, RecvFrom, SendTo, SocketName, Unlock, Wait, Wake};
    // What a vectored step reaches through its list has escaped when its address was stored there.
    Some(match (operation, position) {
        (Lock | Unlock | Wait | Wake, field::ADDR) => Access::Escapes,
        (Wait, field::OFF) => return None,
        (RecvFrom, field::ADDR) => Access::Changes(Extent::Result),
        (SendTo, field::ADDR) => Access::Inspects(Extent::Argument(field::LEN)),
        (SocketName, field::ADDR) | (RecvFrom | ReadLink, field::OFF) => {
            Access::Changes(Extent::Unknown)
        }
        (Read, field::ADDR) => Access::ReadsInto(Extent::Result),
        (Recv | GetDents, field::ADDR) => Access::Changes(Extent::Result),
        (Write | Send | SendZc, field::ADDR) => Access::Inspects(Extent::Argument(field::LEN)),
        (Fstat | Accept, field::ADDR) | (Statx, field::OFF) => Access::Changes(Extent::Unknown),
        (_, field::ADDR | field::OFF) => Access::Inspects(Extent::Unknown),
        _ => return None,
    })
}
