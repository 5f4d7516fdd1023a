//! The names that are in scope inside [`cosy!`](crate::cosy).
//!
//! Most are those of `std`. The traits and functions of this module add what `std` lacks. They also
//! work in ordinary Rust, with blocking syscalls, so code can move into a block and out again.

mod bytes;
mod files;
mod race;
mod sealed;
mod sockets;
#[doc(hidden)]
pub mod support;
mod undo;

#[doc(no_inline)]
pub use std::{
    cmp::{self, Ordering, max, min},
    ffi::{self, OsStr},
    fs::{self, DirEntry, File, FileTimes, FileType, Metadata, OpenOptions, Permissions, ReadDir},
    io::{
        self, Cursor, Error, ErrorKind, IoSlice, IoSliceMut, PipeReader, PipeWriter, Read, Seek,
        SeekFrom, Write,
    },
    mem,
    net::{
        self, IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket,
    },
    ops::Range,
    option::Option,
    os::unix::ffi::OsStrExt,
    os::unix::fs::{
        DirEntryExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt,
    },
    os::unix::net::{UnixListener, UnixStream},
    path::{Path, PathBuf},
    primitive::{bool, char, f32, f64, str},
    primitive::{i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize},
    process,
    string::String,
    sync::atomic::{self, AtomicBool, AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize},
    sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize},
    sync::{LockResult, PoisonError, TryLockError, TryLockResult},
    thread,
    time::{self, Duration, Instant, SystemTime, UNIX_EPOCH},
    vec::Vec,
};

#[doc(no_inline)]
pub use crate::sync::{
    Memory, Mutex, MutexGuard, Receiver, RecvError, RecvTimeoutError, SendError, Sender, Shareable,
    TryRecvError, TrySendError, channel,
};
pub use bytes::{Aligned, BytesExt, Integer};
pub use files::{DescriptorExt, DirectoryExt, RangeExt};
pub use race::race;
pub use sockets::SocketExt;
pub use undo::{Undo, undo};

/// `io::Result<T>`, unless another error is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Compiles blocking Rust into compounds.
///
#[doc = include_str!("language.md")]
#[macro_export]
macro_rules! cosy {
    ($($block:tt)*) => {
        $crate::prelude::support::compile! { $crate $($block)* }
    };
}

/// Errno values, the flags of `open`, and the advice of `posix_fadvise`.
pub mod libc {
    #[doc(no_inline)]
    pub use libc::{
        E2BIG, EACCES, EADDRINUSE, EADDRNOTAVAIL, EAFNOSUPPORT, EAGAIN, EALREADY, EBADF, EBADMSG,
        EBUSY, ECANCELED, ECONNABORTED, ECONNREFUSED, ECONNRESET, EDEADLK, EDOM, EDQUOT, EEXIST,
        EFAULT, EFBIG, EHOSTDOWN, EHOSTUNREACH, EILSEQ, EINPROGRESS, EINTR, EINVAL, EIO, EISCONN,
        EISDIR, ELOOP, EMFILE, EMLINK, EMSGSIZE, ENAMETOOLONG, ENETDOWN, ENETRESET, ENETUNREACH,
        ENFILE, ENOBUFS, ENODATA, ENODEV, ENOENT, ENOMEM, ENOSPC, ENOSYS, ENOTCONN, ENOTDIR,
        ENOTEMPTY, ENOTSOCK, ENXIO, EOPNOTSUPP, EOVERFLOW, EPERM, EPIPE, EPROTO, ERANGE, EROFS,
        ESHUTDOWN, ESPIPE, ESTALE, ETIMEDOUT, ETXTBSY, EUCLEAN, EWOULDBLOCK, EXDEV, O_APPEND,
        O_CLOEXEC, O_CREAT, O_DIRECT, O_DIRECTORY, O_DSYNC, O_EXCL, O_NOATIME, O_NOCTTY,
        O_NOFOLLOW, O_NONBLOCK, O_PATH, O_RDONLY, O_RDWR, O_SYNC, O_TMPFILE, O_TRUNC, O_WRONLY,
        POSIX_FADV_DONTNEED, POSIX_FADV_NOREUSE, POSIX_FADV_NORMAL, POSIX_FADV_RANDOM,
        POSIX_FADV_SEQUENTIAL, POSIX_FADV_WILLNEED,
    };
}
