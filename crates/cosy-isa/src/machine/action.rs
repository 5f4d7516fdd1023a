//! What the interpreter asks of its engine: a step with every operand resolved.

use super::parts::Parts;
use super::regions::Extent;

/// An index of the run's file table. It may be empty or past the table's end, both of which mean `EBADF`.
pub type Slot = u32;

/// A checked path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    /// The directory, or `None` for the current one.
    pub dir: Option<Slot>,
    /// Fewer than 4,096 bytes, none of them NUL.
    pub bytes: Extent,
}

/// A step to be done, as [`Step`](crate::Step) describes it. An `offset` is never above `i64::MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants and fields are those of `Step`")]
pub enum Action {
    Read {
        file: Slot,
        buffer: Extent,
        offset: Option<u64>,
        all: bool,
    },
    Write {
        file: Slot,
        buffer: Extent,
        offset: Option<u64>,
        all: bool,
    },
    Open {
        path: Name,
        flags: u32,
        mode: u32,
        slot: Option<Slot>,
    },
    /// The fields of the `struct open_how` have been read.
    Open2 {
        path: Name,
        flags: u64,
        mode: u64,
        resolve: u64,
        slot: Option<Slot>,
    },
    Close {
        file: Slot,
    },
    /// `to` is 256 bytes long, and may be unaligned.
    Statx {
        path: Name,
        flags: u32,
        mask: u32,
        to: Extent,
    },
    /// `to` is 256 bytes long, and may be unaligned.
    Fstat {
        file: Slot,
        to: Extent,
    },
    Seek {
        file: Slot,
        offset: i64,
        whence: u32,
    },
    Getdents {
        file: Slot,
        buffer: Extent,
    },
    Fsync {
        file: Slot,
        data_only: bool,
    },
    Truncate {
        file: Slot,
        len: u64,
    },
    Fallocate {
        file: Slot,
        offset: u64,
        len: u64,
        mode: u32,
    },
    Fadvise {
        file: Slot,
        offset: u64,
        len: u64,
        advice: u32,
    },
    CopyRange {
        from: Slot,
        from_offset: Option<u64>,
        to: Slot,
        to_offset: Option<u64>,
        len: u64,
    },
    Rename {
        from: Name,
        to: Name,
        flags: u32,
    },
    Unlink {
        path: Name,
        directory: bool,
    },
    Mkdir {
        path: Name,
        mode: u32,
    },
    Pipe,
    Socket {
        domain: i32,
        kind: i32,
        protocol: i32,
        slot: Option<Slot>,
    },
    /// `address` is at most 128 bytes long.
    Connect {
        file: Slot,
        address: Extent,
    },
    /// `peer` is 128 bytes long.
    Accept {
        file: Slot,
        peer: Option<Extent>,
        slot: Option<Slot>,
    },
    Recv {
        file: Slot,
        buffer: Extent,
        flags: u32,
        all: bool,
    },
    /// Stands for `SEND_ZC` too, since views here are only aliases.
    Send {
        file: Slot,
        buffer: Extent,
        flags: u32,
        all: bool,
    },
    Shutdown {
        file: Slot,
        how: i32,
    },
    Nodelay {
        file: Slot,
        on: bool,
    },
    SocketTimeout {
        file: Slot,
        sending: bool,
        nanoseconds: u64,
    },
    ReadVectored {
        file: Slot,
        parts: Parts,
        offset: Option<u64>,
    },
    WriteVectored {
        file: Slot,
        parts: Parts,
        offset: Option<u64>,
    },
    /// `address` is at most 128 bytes long.
    Bind {
        file: Slot,
        address: Extent,
    },
    Listen {
        file: Slot,
        backlog: i32,
    },
    /// `peer` is 128 bytes long.
    RecvFrom {
        file: Slot,
        buffer: Extent,
        peer: Extent,
        flags: u32,
    },
    /// `peer` is at most 128 bytes long.
    SendTo {
        file: Slot,
        buffer: Extent,
        peer: Extent,
        flags: u32,
    },
    /// `to` is 128 bytes long.
    SocketName {
        file: Slot,
        of_peer: bool,
        to: Extent,
    },
    ReuseAddress {
        file: Slot,
        on: bool,
    },
    Flock {
        file: Slot,
        operation: u32,
    },
    Link {
        from: Name,
        to: Name,
        follows: bool,
    },
    /// `target` has been checked as a path is.
    Symlink {
        target: Extent,
        path: Name,
    },
    Readlink {
        path: Name,
        buffer: Extent,
    },
    Chmod {
        path: Name,
        mode: u32,
    },
    Fchmod {
        file: Slot,
        mode: u32,
    },
    /// `times` is 32 bytes long, and may be unaligned.
    Futimens {
        file: Slot,
        times: Extent,
    },
    Poll {
        file: Slot,
        events: u32,
    },
    Sleep {
        nanoseconds: u64,
    },
    Clock {
        clock: u32,
    },
    Getpid,
    Nop,
    /// This and the next are no steps of the program, and no strand gives way at them.
    Spawn {
        tag: u32,
        target: u32,
    },
    Stop {
        tag: u32,
    },
    Join,
    /// Each `word` is 4 bytes long. In the window it may be unaligned.
    Lock {
        word: Extent,
        waits: bool,
    },
    Unlock {
        word: Extent,
        poison: bool,
    },
    Wait {
        word: Extent,
        value: u32,
    },
    Wake {
        word: Extent,
        count: u32,
    },
}

impl Action {
    /// The slots of the files and folders that it works on.
    #[inline]
    pub fn slots_mut(&mut self) -> [Option<&mut Slot>; 2] {
        match self {
            Action::Read { file, .. }
            | Action::Write { file, .. }
            | Action::Close { file }
            | Action::Fstat { file, .. }
            | Action::Seek { file, .. }
            | Action::Getdents { file, .. }
            | Action::Fsync { file, .. }
            | Action::Truncate { file, .. }
            | Action::Fallocate { file, .. }
            | Action::Fadvise { file, .. }
            | Action::Connect { file, .. }
            | Action::Accept { file, .. }
            | Action::Recv { file, .. }
            | Action::Send { file, .. }
            | Action::Shutdown { file, .. }
            | Action::Nodelay { file, .. }
            | Action::SocketTimeout { file, .. }
            | Action::ReadVectored { file, .. }
            | Action::WriteVectored { file, .. }
            | Action::Bind { file, .. }
            | Action::Listen { file, .. }
            | Action::RecvFrom { file, .. }
            | Action::SendTo { file, .. }
            | Action::SocketName { file, .. }
            | Action::ReuseAddress { file, .. }
            | Action::Flock { file, .. }
            | Action::Fchmod { file, .. }
            | Action::Futimens { file, .. }
            | Action::Poll { file, .. } => [Some(file), None],
            Action::CopyRange { from, to, .. } => [Some(from), Some(to)],
            Action::Open { path, .. }
            | Action::Open2 { path, .. }
            | Action::Statx { path, .. }
            | Action::Unlink { path, .. }
            | Action::Symlink { path, .. }
            | Action::Readlink { path, .. }
            | Action::Chmod { path, .. }
            | Action::Mkdir { path, .. } => [path.dir.as_mut(), None],
            Action::Rename { from, to, .. } | Action::Link { from, to, .. } => {
                [from.dir.as_mut(), to.dir.as_mut()]
            }
            Action::Pipe
            | Action::Socket { .. }
            | Action::Sleep { .. }
            | Action::Clock { .. }
            | Action::Getpid
            | Action::Nop
            | Action::Spawn { .. }
            | Action::Stop { .. }
            | Action::Join
            | Action::Lock { .. }
            | Action::Unlock { .. }
            | Action::Wait { .. }
            | Action::Wake { .. } => [None, None],
        }
    }

    /// The slot for the file which it makes, if it may need a worker for that.
    pub fn new_slot_mut(&mut self) -> Option<&mut Option<Slot>> {
        match self {
            Action::Open { slot, .. } | Action::Open2 { slot, .. } => Some(slot),
            _ => None,
        }
    }
}

/// How long a step may wait for a socket, pipe or timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Without limit.
    Forever,
    /// For this many nanoseconds from when it first waits. Then it fails with `ETIMEDOUT`.
    Nanoseconds(u64),
    /// Not at all, because it is in an undo block. It fails with `EAGAIN` instead.
    Never,
}

/// A step that waits for its engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DueStep {
    /// The index of the step's own SQE.
    pub index: u32,
    /// How long it may wait.
    pub wait: Wait,
    /// It fails with `COSY_ERROR_STOPPED` if its strand has been stopped.
    pub is_stoppable: bool,
    /// What to do.
    pub action: Action,
}

/// How a step failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepError {
    /// The positive errno.
    pub errno: i32,
    /// The bytes that it had moved.
    pub progress: u64,
}

impl StepError {
    /// A failure before anything was moved.
    pub const fn new(errno: i32) -> Self {
        Self { errno, progress: 0 }
    }
}
