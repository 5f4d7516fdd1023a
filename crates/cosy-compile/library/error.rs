// `io::Error`. Lowering relies on the order of its fields.

pub struct Error {
    errno: i32,
    // What `FAIL` needs to blame the place where the error arose.
    detail: u64,
    // It was made from a kind, so its errno only stands in.
    is_made: bool,
}

impl Error {
    pub fn from<T>(cause: T) -> Error { cause.io_error() }
    fn io_error(self) -> Error { self }
    pub fn new<T>(kind: ErrorKind, _cause: T) -> Error { Error::from(kind) }
    pub fn other<T>(_cause: T) -> Error { Error::from(ErrorKind::Other) }
    pub fn from_raw_os_error(errno: i32) -> Error {
        assert!(errno > 0 && errno < libc::COSY_ERROR_END_OF_FILE, "in cosy!, an errno is 1 to 4,087");
        Error { errno, detail: sys::blame(), is_made: false }
    }
    // The bytes that the failed step had moved.
    fn progress(&self) -> usize { self.detail as u32 as usize }
    pub fn raw_os_error(&self) -> Option<i32> { if self.is_made || self.errno >= libc::COSY_ERROR_END_OF_FILE { None } else { Some(self.errno) } }
    pub fn kind(&self) -> ErrorKind {
        match self.errno {
            libc::EPERM => ErrorKind::PermissionDenied,
            libc::ENOSYS => ErrorKind::Unsupported,
            errno if self.is_made || ErrorKind::has_own(errno) => ErrorKind { errno },
            // `std` gives all others one kind, which a program cannot name.
            _ => ErrorKind { errno: libc::EPROTO },
        }
    }
}

// A kind is an errno that is of that kind. The last four have none, so the ABI gives them numbers.
#[derive(PartialEq)]
pub struct ErrorKind {
    errno: i32,
}

impl ErrorKind {
    pub fn into(self) -> Error { self.io_error() }
    fn io_error(self) -> Error { Error { errno: self.errno, detail: sys::blame(), is_made: true } }
    fn debug<W, S>(self, out: &mut W, _style: S) -> Result<()> { out.write_all(self.words().0.as_bytes()) }
    fn show<W, S>(self, out: &mut W, _style: S) -> Result<()> { out.write_all(self.words().1.as_bytes()) }
    // Its name and its description.
    #[inline(never)]
    fn words(self) -> (&str, &str) {
        let row = sys::error_kinds().split_terminator('\n').find_map(|row| row.split_once(' ').filter(|row| i32::from_str(row.0) == Ok(self.errno)));
        row.and_then(|row| row.1.split_once(' ')).unwrap_or(("Uncategorized", "uncategorized error"))
    }
    // Whether an errno stands for a kind.
    fn has_own(errno: i32) -> bool {
        let low: u64 = 1 << libc::E2BIG | 1 << libc::EACCES | 1 << libc::EAGAIN | 1 << libc::EBUSY | 1 << libc::EDEADLK | 1 << libc::EEXIST
            | 1 << libc::EFBIG | 1 << libc::EINTR | 1 << libc::EINVAL | 1 << libc::EISDIR | 1 << libc::ELOOP | 1 << libc::EMLINK
            | 1 << libc::ENAMETOOLONG | 1 << libc::ENOENT | 1 << libc::ENOMEM | 1 << libc::ENOSPC | 1 << libc::ENOTDIR
            | 1 << libc::ENOTEMPTY | 1 << libc::EPIPE | 1 << libc::EROFS | 1 << libc::ESPIPE | 1 << libc::ETXTBSY
            | 1 << libc::EXDEV;
        let high: u64 = 1 << libc::EADDRINUSE - 64 | 1 << libc::EADDRNOTAVAIL - 64 | 1 << libc::ECONNABORTED - 64
            | 1 << libc::ECONNREFUSED - 64 | 1 << libc::ECONNRESET - 64 | 1 << libc::EDQUOT - 64 | 1 << libc::EHOSTUNREACH - 64
            | 1 << libc::EINPROGRESS - 64 | 1 << libc::ENETDOWN - 64 | 1 << libc::ENETUNREACH - 64 | 1 << libc::ENOTCONN - 64
            | 1 << libc::EOPNOTSUPP - 64 | 1 << libc::ESTALE - 64 | 1 << libc::ETIMEDOUT - 64;
        let mask = if errno < 64 { low } else { high };
        if errno < 128 { mask.wrapping_shr(errno as u32) & 1 == 1 } else { errno >= libc::COSY_ERROR_END_OF_FILE }
    }

    pub const NotFound: ErrorKind = ErrorKind { errno: libc::ENOENT };
    pub const PermissionDenied: ErrorKind = ErrorKind { errno: libc::EACCES };
    pub const ConnectionRefused: ErrorKind = ErrorKind { errno: libc::ECONNREFUSED };
    pub const ConnectionReset: ErrorKind = ErrorKind { errno: libc::ECONNRESET };
    pub const HostUnreachable: ErrorKind = ErrorKind { errno: libc::EHOSTUNREACH };
    pub const NetworkUnreachable: ErrorKind = ErrorKind { errno: libc::ENETUNREACH };
    pub const ConnectionAborted: ErrorKind = ErrorKind { errno: libc::ECONNABORTED };
    pub const NotConnected: ErrorKind = ErrorKind { errno: libc::ENOTCONN };
    pub const AddrInUse: ErrorKind = ErrorKind { errno: libc::EADDRINUSE };
    pub const AddrNotAvailable: ErrorKind = ErrorKind { errno: libc::EADDRNOTAVAIL };
    pub const NetworkDown: ErrorKind = ErrorKind { errno: libc::ENETDOWN };
    pub const BrokenPipe: ErrorKind = ErrorKind { errno: libc::EPIPE };
    pub const AlreadyExists: ErrorKind = ErrorKind { errno: libc::EEXIST };
    pub const WouldBlock: ErrorKind = ErrorKind { errno: libc::EAGAIN };
    pub const NotADirectory: ErrorKind = ErrorKind { errno: libc::ENOTDIR };
    pub const IsADirectory: ErrorKind = ErrorKind { errno: libc::EISDIR };
    pub const DirectoryNotEmpty: ErrorKind = ErrorKind { errno: libc::ENOTEMPTY };
    pub const ReadOnlyFilesystem: ErrorKind = ErrorKind { errno: libc::EROFS };
    pub const StaleNetworkFileHandle: ErrorKind = ErrorKind { errno: libc::ESTALE };
    pub const InvalidInput: ErrorKind = ErrorKind { errno: libc::EINVAL };
    pub const TimedOut: ErrorKind = ErrorKind { errno: libc::ETIMEDOUT };
    pub const StorageFull: ErrorKind = ErrorKind { errno: libc::ENOSPC };
    pub const NotSeekable: ErrorKind = ErrorKind { errno: libc::ESPIPE };
    pub const QuotaExceeded: ErrorKind = ErrorKind { errno: libc::EDQUOT };
    pub const FileTooLarge: ErrorKind = ErrorKind { errno: libc::EFBIG };
    pub const ResourceBusy: ErrorKind = ErrorKind { errno: libc::EBUSY };
    pub const ExecutableFileBusy: ErrorKind = ErrorKind { errno: libc::ETXTBSY };
    pub const Deadlock: ErrorKind = ErrorKind { errno: libc::EDEADLK };
    pub const CrossesDevices: ErrorKind = ErrorKind { errno: libc::EXDEV };
    pub const TooManyLinks: ErrorKind = ErrorKind { errno: libc::EMLINK };
    pub const InvalidFilename: ErrorKind = ErrorKind { errno: libc::ENAMETOOLONG };
    pub const ArgumentListTooLong: ErrorKind = ErrorKind { errno: libc::E2BIG };
    pub const Interrupted: ErrorKind = ErrorKind { errno: libc::EINTR };
    pub const Unsupported: ErrorKind = ErrorKind { errno: libc::EOPNOTSUPP };
    pub const OutOfMemory: ErrorKind = ErrorKind { errno: libc::ENOMEM };
    pub const UnexpectedEof: ErrorKind = ErrorKind { errno: libc::COSY_ERROR_END_OF_FILE };
    pub const InvalidData: ErrorKind = ErrorKind { errno: libc::COSY_ERROR_INVALID_DATA };
    pub const WriteZero: ErrorKind = ErrorKind { errno: libc::COSY_ERROR_WRITE_ZERO };
    pub const Other: ErrorKind = ErrorKind { errno: libc::COSY_ERROR_OTHER };
}
