//! Steps in typed form.

use crate::codes::StepCode;
use crate::operand::{Operand, Path, Span};

/// A request to the kernel, which behaves as the syscall that it names.
///
/// - `file` is a slot of the run's private file table.
/// - A step that makes a file puts it in `slot`, or with `None` in the lowest free one. Its result is the slot.
/// - An `offset` of `None` means the file's position.
/// - With `all`, a transfer is repeated until the whole buffer has moved. An earlier end of file fails with
///   `COSY_ERROR_END_OF_FILE`, and a write of nothing with `COSY_ERROR_WRITE_ZERO`.
/// - The immediate of a slot or a socket's domain must fit an `i32`. That of a buffer's length, a mode, `how`, `on`,
///   `sending`, `count`, `backlog`, `of_peer` and the `len` of `Fadvise` and `CopyRange` must fit a `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the syscall's arguments")]
pub enum Step {
    /// Nothing.
    Nop,
    /// `read` or `pread`.
    Read {
        file: Operand,
        buffer: Span,
        offset: Option<Operand>,
        all: bool,
    },
    /// `write` or `pwrite`.
    Write {
        file: Operand,
        buffer: Span,
        offset: Option<Operand>,
        all: bool,
    },
    /// `openat`.
    Open {
        path: Path,
        flags: u32,
        mode: Operand,
        slot: Option<u16>,
    },
    /// `openat2`. `how` is the address of a `struct open_how`.
    Open2 {
        path: Path,
        how: Operand,
        slot: Option<u16>,
    },
    /// Empties a slot.
    Close { file: Operand },
    /// `statx`, into the `struct statx` at address `to`.
    Statx {
        path: Path,
        flags: u32,
        mask: u32,
        to: Operand,
    },
    /// `statx` of an open file, into the `struct statx` at address `to`.
    Fstat { file: Operand, to: Operand },
    /// `lseek`.
    Seek {
        file: Operand,
        offset: Operand,
        whence: u32,
    },
    /// `getdents64`.
    Getdents { file: Operand, buffer: Span },
    /// `fsync`, or with `data_only` `fdatasync`.
    Fsync { file: Operand, data_only: bool },
    /// `ftruncate`.
    Truncate { file: Operand, len: Operand },
    /// `fallocate`.
    Fallocate {
        file: Operand,
        offset: Operand,
        len: Operand,
        mode: u32,
    },
    /// `posix_fadvise`.
    Fadvise {
        file: Operand,
        offset: Operand,
        len: Operand,
        advice: u32,
    },
    /// `copy_file_range`. It may copy less than `len`.
    CopyRange {
        from: Operand,
        from_offset: Option<Operand>,
        to: Operand,
        to_offset: Option<Operand>,
        len: Operand,
    },
    /// `renameat2`.
    Rename { from: Path, to: Path, flags: u32 },
    /// `unlinkat`, with `AT_REMOVEDIR` if `directory`.
    Unlink { path: Path, directory: bool },
    /// `mkdirat`.
    Mkdir { path: Path, mode: Operand },
    /// `pipe`. The result is the reading slot plus 2^32 times the writing slot.
    Pipe,
    /// `socket`.
    Socket {
        domain: Operand,
        kind: u64,
        protocol: u32,
        slot: Option<u16>,
    },
    /// `connect`, to a `struct sockaddr` of at most 128 bytes.
    Connect { file: Operand, address: Span },
    /// `accept`. Unless the address `peer` is zero, the 128 bytes there receive the peer's address.
    Accept {
        file: Operand,
        peer: Operand,
        slot: Option<u16>,
    },
    /// `recv`. The flags are `MSG_PEEK` and `MSG_DONTWAIT`.
    Recv {
        file: Operand,
        buffer: Span,
        flags: u32,
        all: bool,
    },
    /// `send`. The flags are `MSG_MORE` and `MSG_DONTWAIT`. With `zero_copy`, a view's pages may go by reference.
    Send {
        file: Operand,
        buffer: Span,
        flags: u32,
        all: bool,
        zero_copy: bool,
    },
    /// `shutdown`.
    Shutdown { file: Operand, how: Operand },
    /// `setsockopt(TCP_NODELAY)`.
    Nodelay { file: Operand, on: Operand },
    /// `setsockopt(SO_RCVTIMEO)`, or `SO_SNDTIMEO` unless `sending` is 0. With 0 `nanoseconds` there is no timeout.
    SocketTimeout {
        file: Operand,
        sending: Operand,
        nanoseconds: Operand,
    },
    /// `readv` or `preadv`. `parts` is the address of `count` pairs of an address and a length, of 64 bits each.
    ReadVectored {
        file: Operand,
        parts: Operand,
        count: Operand,
        offset: Option<Operand>,
    },
    /// `writev` or `pwritev`, with such a list.
    WriteVectored {
        file: Operand,
        parts: Operand,
        count: Operand,
        offset: Option<Operand>,
    },
    /// `bind`, to a `struct sockaddr` of at most 128 bytes.
    Bind { file: Operand, address: Span },
    /// `listen`.
    Listen { file: Operand, backlog: Operand },
    /// `recvfrom`, with the flags of `Recv`. The 128 bytes at address `peer` receive the sender's address.
    RecvFrom {
        file: Operand,
        buffer: Span,
        peer: Operand,
        flags: u32,
    },
    /// `sendto`, with the flags of `Send`, to a `struct sockaddr` of at most 128 bytes.
    SendTo {
        file: Operand,
        buffer: Span,
        peer: Span,
        flags: u32,
    },
    /// `getsockname`, or `getpeername` unless `of_peer` is 0, into the 128 bytes at address `to`. The result is the length.
    SocketName {
        file: Operand,
        of_peer: Operand,
        to: Operand,
    },
    /// `setsockopt(SO_REUSEADDR)`.
    ReuseAddress { file: Operand, on: Operand },
    /// `flock`. The operation is `LOCK_SH`, `LOCK_EX` or `LOCK_UN`, with or without `LOCK_NB`.
    Flock { file: Operand, operation: u32 },
    /// `linkat`, with `AT_SYMLINK_FOLLOW` if it `follows`.
    Link { from: Path, to: Path, follows: bool },
    /// `symlinkat`. The directory of `target` means nothing.
    Symlink { target: Path, path: Path },
    /// `readlinkat`.
    Readlink { path: Path, buffer: Span },
    /// `fchmodat`.
    Chmod { path: Path, mode: Operand },
    /// `fchmod`.
    Fchmod { file: Operand, mode: Operand },
    /// `futimens`. `times` is the address of two `struct timespec`.
    Futimens { file: Operand, times: Operand },
    /// `poll`. The result is the ready events.
    Poll { file: Operand, events: u32 },
    /// `nanosleep`.
    Sleep { nanoseconds: Operand },
    /// `clock_gettime` in nanoseconds, of `CLOCK_REALTIME`, `CLOCK_MONOTONIC` or `CLOCK_BOOTTIME`.
    Clock { clock: u32 },
    /// `getpid`.
    Getpid,
    /// Waits until a child of this strand has ended. The result is its tag. With no child left it fails with `ECHILD`.
    Join,
    /// Locks the mutex at `address`. The result is 1 if that is poisoned. Unless it `waits`, a locked one gives `EAGAIN`.
    Lock { address: Operand, waits: bool },
    /// Unlocks a mutex that the run holds, and poisons it unless `poison` is 0.
    Unlock { address: Operand, poison: Operand },
    /// `futex`, to wait for a wake-up if the 32 bits at `address` are `value`. It may also end for no reason.
    Wait { address: Operand, value: Operand },
    /// `futex`, to wake up to `count` of those who wait at `address`.
    Wake { address: Operand, count: Operand },
}

impl Step {
    /// Whether it gives a run its budget anew.
    #[doc(hidden)]
    #[inline]
    pub fn is_io(&self) -> bool {
        !matches!(self, Step::Nop | Step::Clock { .. } | Step::Getpid)
    }

    /// One read at the file's position.
    pub fn read(file: impl Into<Operand>, buffer: Span) -> Self {
        Self::Read {
            file: file.into(),
            buffer,
            offset: None,
            all: false,
        }
    }

    /// One read at `offset`.
    pub fn read_at(file: impl Into<Operand>, buffer: Span, offset: impl Into<Operand>) -> Self {
        Self::Read {
            file: file.into(),
            buffer,
            offset: Some(offset.into()),
            all: false,
        }
    }

    /// Writes all of `buffer` at the file's position.
    pub fn write_all(file: impl Into<Operand>, buffer: Span) -> Self {
        Self::Write {
            file: file.into(),
            buffer,
            offset: None,
            all: true,
        }
    }

    /// Writes all of `buffer` at `offset`.
    pub fn write_all_at(
        file: impl Into<Operand>,
        buffer: Span,
        offset: impl Into<Operand>,
    ) -> Self {
        Self::Write {
            file: file.into(),
            buffer,
            offset: Some(offset.into()),
            all: true,
        }
    }

    /// Opens `path` into the lowest free slot. A file that it creates has mode 0o666, less the umask.
    pub fn open(path: Path, flags: u32) -> Self {
        Self::Open {
            path,
            flags,
            mode: 0o666.into(),
            slot: None,
        }
    }

    /// The step's name in listings and messages.
    pub fn name(&self) -> &'static str {
        self.code().name()
    }

    pub(crate) fn code(&self) -> StepCode {
        match self {
            Self::Nop => StepCode::Nop,
            Self::Read { .. } => StepCode::Read,
            Self::Write { .. } => StepCode::Write,
            Self::Open { .. } => StepCode::Open,
            Self::Open2 { .. } => StepCode::Open2,
            Self::Close { .. } => StepCode::Close,
            Self::Statx { .. } => StepCode::Statx,
            Self::Fstat { .. } => StepCode::Fstat,
            Self::Seek { .. } => StepCode::Seek,
            Self::Getdents { .. } => StepCode::Getdents,
            Self::Fsync { .. } => StepCode::Fsync,
            Self::Truncate { .. } => StepCode::Truncate,
            Self::Fallocate { .. } => StepCode::Fallocate,
            Self::Fadvise { .. } => StepCode::Fadvise,
            Self::CopyRange { .. } => StepCode::CopyRange,
            Self::Rename { .. } => StepCode::Rename,
            Self::Unlink { .. } => StepCode::Unlink,
            Self::Mkdir { .. } => StepCode::Mkdir,
            Self::Pipe => StepCode::Pipe,
            Self::Socket { .. } => StepCode::Socket,
            Self::Connect { .. } => StepCode::Connect,
            Self::Accept { .. } => StepCode::Accept,
            Self::Recv { .. } => StepCode::Recv,
            Self::Send {
                zero_copy: false, ..
            } => StepCode::Send,
            Self::Send {
                zero_copy: true, ..
            } => StepCode::SendZc,
            Self::Shutdown { .. } => StepCode::Shutdown,
            Self::Nodelay { .. } => StepCode::Nodelay,
            Self::SocketTimeout { .. } => StepCode::SocketTimeout,
            Self::ReadVectored { .. } => StepCode::ReadVectored,
            Self::WriteVectored { .. } => StepCode::WriteVectored,
            Self::Bind { .. } => StepCode::Bind,
            Self::Listen { .. } => StepCode::Listen,
            Self::RecvFrom { .. } => StepCode::RecvFrom,
            Self::SendTo { .. } => StepCode::SendTo,
            Self::SocketName { .. } => StepCode::SocketName,
            Self::ReuseAddress { .. } => StepCode::ReuseAddress,
            Self::Flock { .. } => StepCode::Flock,
            Self::Link { .. } => StepCode::Link,
            Self::Symlink { .. } => StepCode::Symlink,
            Self::Readlink { .. } => StepCode::Readlink,
            Self::Chmod { .. } => StepCode::Chmod,
            Self::Fchmod { .. } => StepCode::Fchmod,
            Self::Futimens { .. } => StepCode::Futimens,
            Self::Poll { .. } => StepCode::Poll,
            Self::Sleep { .. } => StepCode::Sleep,
            Self::Clock { .. } => StepCode::Clock,
            Self::Getpid => StepCode::Getpid,
            Self::Join => StepCode::Join,
            Self::Lock { .. } => StepCode::Lock,
            Self::Unlock { .. } => StepCode::Unlock,
            Self::Wait { .. } => StepCode::Wait,
            Self::Wake { .. } => StepCode::Wake,
        }
    }
}
