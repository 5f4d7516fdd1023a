// A file's permissions, times and lock.

#[derive(PartialEq)]
pub struct Permissions {
    mode: u32,
}

impl Permissions {
    pub fn from_mode(mode: u32) -> Permissions { Permissions { mode } }
    pub fn mode(&self) -> u32 { self.mode }
    pub fn set_mode(&mut self, mode: u32) { self.mode = mode; }
    pub fn readonly(&self) -> bool { self.mode & 0o222 == 0 }
    pub fn set_readonly(&mut self, on: bool) { self.mode = if on { self.mode & !0o222 } else { self.mode | 0o222 }; }
}

mod PermissionsExt {
    pub fn from_mode(mode: u32) -> Permissions { Permissions { mode } }
}

impl Metadata {
    pub fn permissions(&self) -> Permissions { Permissions { mode: self.mode as u32 } }
    pub fn accessed(&self) -> Result<SystemTime> { Ok(SystemTime { seconds: self.atime, nanos: self.atime_nsec }) }
}

mod fs {
    pub fn set_permissions<P>(path: P, permissions: Permissions) -> Result<()> {
        let path = path.path_bytes();
        io::done(step::Chmod { fd: libc::AT_FDCWD, addr: sys::address(path), addr3: fs::end(path), len: permissions.mode }?)
    }
}

// A time that is not set has `UTIME_OMIT` for its nanoseconds.
pub struct FileTimes {
    accessed: SystemTime,
    modified: SystemTime,
}

impl FileTimes {
    pub fn new() -> FileTimes {
        let omitted = SystemTime { seconds: 0, nanos: libc::UTIME_OMIT as u32 };
        FileTimes { accessed: omitted, modified: omitted }
    }
    pub fn default() -> FileTimes { FileTimes::new() }
    pub fn set_accessed(self, accessed: SystemTime) -> FileTimes { FileTimes { accessed, modified: self.modified } }
    pub fn set_modified(self, modified: SystemTime) -> FileTimes { FileTimes { accessed: self.accessed, modified } }
}

// `fs::TryLockError`, whose name that of `sync` has too.
pub enum FileTryLockError {
    Error(Error),
    WouldBlock,
}

impl FileTryLockError {
    fn io_error(self) -> Error {
        match self {
            FileTryLockError::Error(error) => error,
            FileTryLockError::WouldBlock => Error::from(ErrorKind::WouldBlock),
        }
    }
}

impl File {
    pub fn set_permissions(&self, permissions: Permissions) -> Result<()> { io::done(step::Fchmod { fd: sys::slot(self), len: permissions.mode }?) }
    pub fn set_times(&self, times: FileTimes) -> Result<()> {
        let raw = &[times.accessed.seconds, times.accessed.nanos as i64, times.modified.seconds, times.modified.nanos as i64];
        io::done(step::Futimens { fd: sys::slot(self), addr: sys::address(sys::cast(raw.as_slice())) }?)
    }
    pub fn set_modified(&self, time: SystemTime) -> Result<()> { self.set_times(FileTimes::new().set_modified(time)) }

    pub fn lock(&self) -> Result<()> { io::done(step::Flock { fd: sys::slot(self), len: libc::LOCK_EX }?) }
    pub fn lock_shared(&self) -> Result<()> { io::done(step::Flock { fd: sys::slot(self), len: libc::LOCK_SH }?) }
    pub fn unlock(&self) -> Result<()> { io::done(step::Flock { fd: sys::slot(self), len: libc::LOCK_UN }?) }
    pub fn try_lock(&self) -> Result<(), FileTryLockError> { io::tried_lock(step::Flock { fd: sys::slot(self), len: libc::LOCK_EX | libc::LOCK_NB }) }
    pub fn try_lock_shared(&self) -> Result<(), FileTryLockError> { io::tried_lock(step::Flock { fd: sys::slot(self), len: libc::LOCK_SH | libc::LOCK_NB }) }
}

mod io {
    fn tried_lock(outcome: Result<u64>) -> Result<(), FileTryLockError> {
        match outcome {
            Ok(_) => Ok(()),
            Err(error) if error.errno == libc::EAGAIN => Err(FileTryLockError::WouldBlock),
            Err(error) => Err(FileTryLockError::Error(error)),
        }
    }
}
