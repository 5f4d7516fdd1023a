// Open files.

impl File {
    pub fn open<P>(path: P) -> Result<File> { fs::open(libc::AT_FDCWD, path.path_bytes(), libc::O_RDONLY) }
    pub fn create<P>(path: P) -> Result<File> { fs::open(libc::AT_FDCWD, path.path_bytes(), libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC) }
    pub fn create_new<P>(path: P) -> Result<File> { fs::open(libc::AT_FDCWD, path.path_bytes(), libc::O_RDWR | libc::O_CREAT | libc::O_EXCL) }
    pub fn options() -> OpenOptions { OpenOptions::new() }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> { self.read_from(buffer, offset, false) }
    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<usize> { self.write_to(bytes, offset, false) }
    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        if !buffer.is_empty() {
            self.read_from(buffer, offset, true)?;
        }
        Ok(())
    }
    pub fn write_all_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        if !bytes.is_empty() {
            self.write_to(bytes, offset, true)?;
        }
        Ok(())
    }
    fn read_from(&self, buffer: &mut [u8], offset: u64, all: bool) -> Result<usize> {
        Ok(step::Read { fd: sys::slot(self), addr: sys::address(buffer), len: buffer.len(), offset, all }? as usize)
    }
    fn write_to(&self, bytes: &[u8], offset: u64, all: bool) -> Result<usize> {
        Ok(step::Write { fd: sys::slot(self), addr: sys::address(bytes), len: bytes.len(), offset, all }? as usize)
    }

    pub fn seek(&self, to: SeekFrom) -> Result<u64> {
        let fd = sys::slot(self);
        match to {
            SeekFrom::Start(off) => step::Seek { fd, off, len: libc::SEEK_SET },
            SeekFrom::Current(off) => step::Seek { fd, off, len: libc::SEEK_CUR },
            SeekFrom::End(off) => step::Seek { fd, off, len: libc::SEEK_END },
        }
    }
    pub fn stream_position(&self) -> Result<u64> { self.seek(SeekFrom::Current(0)) }
    pub fn rewind(&self) -> Result<()> { io::done(self.seek(SeekFrom::Start(0))?) }

    pub fn metadata(&self) -> Result<Metadata> {
        let statx = sys::address(sys::scratch());
        step::Fstat { fd: sys::slot(self), addr: statx }?;
        Ok(Metadata::load(statx))
    }
    pub fn set_len(&self, len: u64) -> Result<()> {
        if len > i64::MAX as u64 {
            return Err(ErrorKind::InvalidInput.into());
        }
        io::done(step::Truncate { fd: sys::slot(self), off: len }?)
    }
    pub fn sync_all(&self) -> Result<()> { io::done(step::Fsync { fd: sys::slot(self) }?) }
    // The flag is `IORING_FSYNC_DATASYNC`.
    pub fn sync_data(&self) -> Result<()> { io::done(step::Fsync { fd: sys::slot(self), flags: 1 }?) }
    pub fn allocate(&self, offset: u64, len: u64) -> Result<()> { io::done(step::Fallocate { fd: sys::slot(self), off: offset, addr: len }?) }
    pub fn advise(&self, offset: u64, len: u32, advice: i32) -> Result<()> {
        io::done(step::Fadvise { fd: sys::slot(self), off: offset, len, flags: advice }?)
    }
    pub fn copy_range(&self, offset: u64, to: &File, to_offset: u64, len: usize) -> Result<usize> {
        // An offset of -1 would mean the file's position.
        let (addr, off) = (offset.min(u64::MAX - 1), to_offset.min(u64::MAX - 1));
        Ok(step::CopyRange { fd: sys::slot(to), off, fd_in: sys::slot(self), addr, len: len.min(1 << 30) }? as usize)
    }

    fn copy_to<W>(&self, to: &mut W, left: &mut u64) -> Result<()> { to.copy_from_file(self, left) }
    // Reading and writing takes over where the kernel will not copy, or copies nothing, as from /proc.
    fn copy_from_file(&self, from: &File, left: &mut u64) -> Result<()> {
        let (mut has_copied, mut appends) = (false, false);
        while *left > 0 {
            match (step::CopyRange { fd: sys::slot(self), off: -1, fd_in: sys::slot(from), addr: -1, len: (*left).min(1 << 30) }) {
                Ok(0) if has_copied => return Ok(()),
                Ok(0) => break,
                Ok(count) => unsafe { *left -= count },
                Err(error) => {
                    appends = error.errno == libc::EBADF;
                    match error.errno {
                        libc::EOVERFLOW => break,
                        libc::EXDEV | libc::EINVAL | libc::EISDIR | libc::ENOSYS | libc::EOPNOTSUPP | libc::EPERM | libc::EBADF if !has_copied => break,
                        _ => return Err(error),
                    }
                }
            }
            has_copied = true;
        }
        // `EBADF` is also for a file that is not open for writing, which `sendfile` refuses even with nothing to send.
        if appends && from.gives_sendfile() {
            self.write(b"")?;
        }
        let mut buffer: [u8; 8192] = sys::uninit();
        while *left > 0 {
            let count = from.read(unsafe { &mut buffer[..(*left).min(8192) as usize] })?;
            if count == 0 {
                break;
            }
            unsafe { *left -= count as u64 };
            if let Err(error) = self.write_all(unsafe { &buffer[..count] }) {
                // Where `std` uses `sendfile`, it takes from the source only what it has written.
                let unwritten = unsafe { count - error.progress() };
                if self.takes_sendfile(appends, error.errno) && from.gives_sendfile() && from.seek(SeekFrom::Current(-(unwritten as i64))).is_ok() {
                    unsafe { *left += unwritten as u64 };
                }
                return Err(error);
            }
        }
        Ok(())
    }
    fn gives_sendfile(&self) -> bool { self.metadata().is_ok_and(|it| it.is_file() && it.len() > 0 || it.file_type().is_block_device()) }
    // `sendfile` leaves a file that appends to the fallback, but itself refuses one that is not open for writing.
    fn takes_sendfile(&self, appends: bool, errno: i32) -> bool {
        self.metadata().is_ok_and(|it| match errno {
            libc::EBADF => !it.file_type().is_fifo(),
            _ => !appends && (it.is_file() || it.file_type().is_block_device()),
        })
    }

    // As a directory.
    fn directory(&self) -> i32 { sys::cast(sys::slot(self)) }
    pub fn open_at<P>(&self, path: P) -> Result<File> { fs::open(self.directory(), path.path_bytes(), libc::O_RDONLY) }
    pub fn create_at<P>(&self, path: P) -> Result<File> { fs::open(self.directory(), path.path_bytes(), libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC) }
    pub fn open_at_with<P>(&self, path: P, flags: i32, mode: u32) -> Result<File> { fs::open_how(self.directory(), path.path_bytes(), flags, mode, 0) }
    pub fn open_beneath<P>(&self, path: P) -> Result<File> { self.open_beneath_with(path, libc::O_RDONLY, 0) }
    pub fn open_beneath_with<P>(&self, path: P, flags: i32, mode: u32) -> Result<File> {
        fs::open_how(self.directory(), path.path_bytes(), flags, mode, libc::RESOLVE_BENEATH | libc::RESOLVE_NO_MAGICLINKS)
    }
    pub fn metadata_at<P>(&self, path: P) -> Result<Metadata> { fs::statx(self.directory(), path.path_bytes(), 0) }
    pub fn symlink_metadata_at<P>(&self, path: P) -> Result<Metadata> { fs::statx(self.directory(), path.path_bytes(), libc::AT_SYMLINK_NOFOLLOW) }
    pub fn remove_file_at<P>(&self, path: P) -> Result<()> { fs::unlink(self.directory(), path.path_bytes(), 0) }
    pub fn remove_dir_at<P>(&self, path: P) -> Result<()> { fs::unlink(self.directory(), path.path_bytes(), libc::AT_REMOVEDIR) }
    pub fn create_dir_at<P>(&self, path: P) -> Result<()> { fs::mkdir(self.directory(), path.path_bytes()) }
    pub fn rename_at<P, Q>(&self, from: P, to_directory: &File, to: Q) -> Result<()> {
        fs::rename_between(self.directory(), from.path_bytes(), to_directory.directory(), to.path_bytes())
    }
}

mod io {
    fn done(_result: u64) -> Result<()> { Ok(()) }
}

#[derive(PartialEq, Debug)]
pub enum SeekFrom {
    Start(u64),
    End(i64),
    Current(i64),
}

pub struct OpenOptions {
    read: bool,
    write: bool,
    append: bool,
    truncate: bool,
    create: bool,
    create_new: bool,
    flags: i32,
    mode: u32,
}

impl OpenOptions {
    pub fn new() -> Self {
        OpenOptions { read: false, write: false, append: false, truncate: false, create: false, create_new: false, flags: 0, mode: 0o666 }
    }
    pub fn read(&mut self, on: bool) -> &mut Self { self.read = on; self }
    pub fn write(&mut self, on: bool) -> &mut Self { self.write = on; self }
    pub fn append(&mut self, on: bool) -> &mut Self { self.append = on; self }
    pub fn truncate(&mut self, on: bool) -> &mut Self { self.truncate = on; self }
    pub fn create(&mut self, on: bool) -> &mut Self { self.create = on; self }
    pub fn create_new(&mut self, on: bool) -> &mut Self { self.create_new = on; self }
    pub fn custom_flags(&mut self, flags: i32) -> &mut Self { self.flags = flags; self }
    pub fn mode(&mut self, mode: u32) -> &mut Self { self.mode = mode; self }

    pub fn open<P>(&self, path: P) -> Result<File> {
        let writes = self.write || self.append;
        let is_invalid = match writes {
            true => self.append && self.truncate && !self.create_new,
            false => !self.read || self.truncate || self.create || self.create_new,
        };
        if is_invalid {
            return Err(ErrorKind::InvalidInput.into());
        }
        let access = if !writes { libc::O_RDONLY } else if self.read { libc::O_RDWR } else { libc::O_WRONLY };
        let creation = match self.create_new {
            true => libc::O_CREAT | libc::O_EXCL,
            false => self.create as i32 * libc::O_CREAT | self.truncate as i32 * libc::O_TRUNC,
        };
        let flags = access | creation | self.append as i32 * libc::O_APPEND | self.flags & !libc::O_ACCMODE;
        fs::open_how(libc::AT_FDCWD, path.path_bytes(), flags, self.mode, 0)
    }
}
