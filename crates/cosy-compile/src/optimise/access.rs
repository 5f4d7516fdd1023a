//! What instructions do with the memory that their arguments point to.

use crate::ir::{Inst, Intrinsic, Op, StepCode, field};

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
        (Op::Step(kind), _) => return step_access(kind.code, position),
        _ => return None,
    })
}

/// There is no arm for all the rest, since a step that wrote unnoticed would be miscompiled.
fn step_access(code: StepCode, position: usize) -> Option<Access> {
    use StepCode::*;
    let read = Some(Access::Inspects(Extent::Unknown));
    let sent = Some(Access::Inspects(Extent::Argument(field::LEN)));
    let written = Some(Access::Changes(Extent::Unknown));
    let received = Some(Access::Changes(Extent::Result));
    let (addr, off) = match code {
        Read | ReadFixed => (Some(Access::ReadsInto(Extent::Result)), read),
        Recv | Getdents => (received, read),
        RecvFrom => (received, written),
        Write | WriteFixed | Send | SendZc | SendTo => (sent, read),
        Fstat | Accept | SocketName => (written, read),
        Statx | Readlink => (read, written),
        Lock | Unlock | Wake => (Some(Access::Escapes), read),
        Wait => (Some(Access::Escapes), None),
        // What these reach through their list has escaped when its address was stored there.
        ReadVectored | WriteVectored => (read, read),
        Nop | Open | Open2 | Close | Seek | Fsync | Truncate | Fallocate | Fadvise | CopyRange
        | Rename | Unlink | Mkdir | Pipe | Socket | Connect | Shutdown | Nodelay
        | SocketTimeout | Bind | Listen | ReuseAddress | Flock | Link | Symlink | Chmod
        | Fchmod | Futimens | Poll | Sleep | Clock | Getpid | Join => (read, read),
    };
    match position {
        field::ADDR => addr,
        field::OFF => off,
        _ => None,
    }
}
