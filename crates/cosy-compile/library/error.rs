// `io::Error`. Lowering relies on the order of its fields.

pub struct Error {
    errno: i32,
    // What `FAIL` needs to blame the place where the error arose.
    detail: u64,
    // It was made from a kind, so its errno only stands in.
    is_made: bool,
}

impl Error {
    pub fn from(kind: ErrorKind) -> Error { Error { errno: kind.errno, detail: sys::blame(), is_made: true } }
    pub fn new<T>(kind: ErrorKind, _cause: T) -> Error { Error::from(kind) }
    pub fn other<T>(_cause: T) -> Error { Error::from(ErrorKind::Other) }
    pub fn from_raw_os_error(errno: i32) -> Error { Error { errno, detail: sys::blame(), is_made: false } }
    pub fn raw_os_error(&self) -> Option<i32> { if self.is_made || self.errno >= libc::COSY_ERROR_END_OF_FILE { None } else { Some(self.errno) } }
    pub fn kind(&self) -> ErrorKind {
        match self.errno {
            libc::EPERM => ErrorKind::PermissionDenied,
            libc::ENOSYS => ErrorKind::Unsupported,
            errno => ErrorKind { errno },
        }
    }
}

impl<T> Result<T, ErrorKind> {
    // The conversion that `?` makes.
    fn question_mark(self) -> Result<T> { self.map_err(Error::from) }
}

// A kind is an errno that is of that kind. The last four have none, so the ABI gives them numbers.
pub struct ErrorKind {
    errno: i32,
}

impl ErrorKind {
    pub fn into(self) -> Error { Error::from(self) }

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
