// Paths in the file system, metadata and directories.

mod fs {
    // `flags` is a constant.
    fn open(directory: i32, path: &[u8], flags: i32) -> Result<File> {
        let mode = if flags & libc::O_CREAT != 0 { 0o666 } else { 0 };
        Ok(sys::own(step::Open { fd: directory, addr: sys::address(path), addr3: fs::end(path), flags: flags | libc::O_CLOEXEC, len: mode }?))
    }
    // Unlike `openat`, `openat2` refuses a mode and flags that it would not use. Linux has bits 0, 1 and 6 to 22.
    fn open_how(directory: i32, path: &[u8], flags: i32, mode: u32, resolve: i32) -> Result<File> {
        let flags = if flags & libc::O_PATH != 0 { flags & (libc::O_PATH | libc::O_DIRECTORY | libc::O_NOFOLLOW) } else { flags & 0x7f_ffc3 };
        let creates = flags & (libc::O_CREAT | libc::O_TMPFILE & !libc::O_DIRECTORY) != 0;
        let how = &[(flags | libc::O_CLOEXEC) as u32 as u64, if creates { mode as u64 & 0o7777 } else { 0 }, resolve as u64];
        Ok(sys::own(step::Open2 { fd: directory, addr: sys::address(path), addr3: fs::end(path), off: sys::address(sys::cast(how.as_slice())), len: 24 }?))
    }
    // The mask is `STATX_BASIC_STATS`.
    fn statx(directory: i32, path: &[u8], flags: i32) -> Result<Metadata> {
        let statx = sys::address(sys::scratch());
        step::Statx { fd: directory, addr: sys::address(path), addr3: fs::end(path), flags, len: 0x7ff, off: statx }?;
        Ok(Metadata::load(statx))
    }
    fn unlink(directory: i32, path: &[u8], flags: i32) -> Result<()> {
        io::done(step::Unlink { fd: directory, addr: sys::address(path), addr3: fs::end(path), flags }?)
    }
    fn mkdir(directory: i32, path: &[u8]) -> Result<()> {
        io::done(step::Mkdir { fd: directory, addr: sys::address(path), addr3: fs::end(path), len: 0o777 }?)
    }
    fn rename_between(directory: i32, from: &[u8], to_directory: i32, to: &[u8]) -> Result<()> {
        let (addr, off) = (sys::address(from), sys::address(to));
        io::done(step::Rename { fd: directory, addr, addr3: fs::end(from), len: to_directory, off, addr4: fs::end(to) }?)
    }
    // How a step is told the length of a path.
    fn end(path: &[u8]) -> usize { unsafe { path.len() + 1 } }

    pub fn metadata<P>(path: P) -> Result<Metadata> { fs::statx(libc::AT_FDCWD, path.path_bytes(), 0) }
    pub fn symlink_metadata<P>(path: P) -> Result<Metadata> { fs::statx(libc::AT_FDCWD, path.path_bytes(), libc::AT_SYMLINK_NOFOLLOW) }
    pub fn remove_file<P>(path: P) -> Result<()> { fs::unlink(libc::AT_FDCWD, path.path_bytes(), 0) }
    pub fn remove_dir<P>(path: P) -> Result<()> { fs::unlink(libc::AT_FDCWD, path.path_bytes(), libc::AT_REMOVEDIR) }
    pub fn create_dir<P>(path: P) -> Result<()> { fs::mkdir(libc::AT_FDCWD, path.path_bytes()) }
    pub fn rename<P, Q>(from: P, to: Q) -> Result<()> { fs::rename_between(libc::AT_FDCWD, from.path_bytes(), libc::AT_FDCWD, to.path_bytes()) }
    pub fn write<P, C>(path: P, content: C) -> Result<()> { File::create(path)?.write_all(content.content_bytes()) }
    pub fn exists<P>(path: P) -> Result<bool> {
        match fs::metadata(path) {
            Ok(_) => Ok(true),
            Err(error) if error.errno == libc::ENOENT => Ok(false),
            Err(error) => Err(error),
        }
    }
    pub fn read_dir<P>(path: P) -> Result<ReadDir> {
        let path = path.path_bytes();
        let file = fs::open(libc::AT_FDCWD, path, libc::O_RDONLY | libc::O_DIRECTORY)?;
        let (mut root, mut buffer): ([u8; 4096], [u8; 32768]) = (sys::uninit(), sys::uninit());
        sys::copy(&mut root, path);
        Ok(ReadDir { file, root: sys::cast(&root[..path.len()]), buffer: &mut buffer, next: 0, end: 0, done: false })
    }
}

impl [u8] {
    fn content_bytes(&self) -> &[u8] { self }
}

impl str {
    fn content_bytes(&self) -> &[u8] { self.as_bytes() }
}

pub struct Metadata {
    blksize: u32,
    nlink: u32,
    uid: u32,
    gid: u32,
    mode: u16,
    ino: u64,
    size: u64,
    blocks: u64,
    atime: i64,
    atime_nsec: u32,
    ctime: i64,
    ctime_nsec: u32,
    mtime: i64,
    mtime_nsec: u32,
}

impl Metadata {
    // From a `struct statx`. The optimiser drops the loads that a program does not use.
    fn load(statx: u64) -> Metadata {
        unsafe {
            Metadata {
                blksize: sys::load(statx + 4),
                nlink: sys::load(statx + 16),
                uid: sys::load(statx + 20),
                gid: sys::load(statx + 24),
                mode: sys::load(statx + 28),
                ino: sys::load(statx + 32),
                size: sys::load(statx + 40),
                blocks: sys::load(statx + 48),
                atime: sys::load(statx + 64),
                atime_nsec: sys::load(statx + 72),
                ctime: sys::load(statx + 96),
                ctime_nsec: sys::load(statx + 104),
                mtime: sys::load(statx + 112),
                mtime_nsec: sys::load(statx + 120),
            }
        }
    }
    pub fn len(&self) -> u64 { self.size }
    pub fn file_type(&self) -> FileType { FileType { kind: (self.mode >> 12) as i32 } }
    pub fn is_file(&self) -> bool { self.file_type().is_file() }
    pub fn is_dir(&self) -> bool { self.file_type().is_dir() }
    pub fn is_symlink(&self) -> bool { self.file_type().is_symlink() }
    pub fn modified(&self) -> Result<SystemTime> { Ok(SystemTime { seconds: self.mtime, nanos: self.mtime_nsec }) }
    pub fn blksize(&self) -> u64 { self.blksize as u64 }
    pub fn nlink(&self) -> u64 { self.nlink as u64 }
    pub fn uid(&self) -> u32 { self.uid }
    pub fn gid(&self) -> u32 { self.gid }
    pub fn mode(&self) -> u32 { self.mode as u32 }
    pub fn ino(&self) -> u64 { self.ino }
    pub fn size(&self) -> u64 { self.size }
    pub fn blocks(&self) -> u64 { self.blocks }
    pub fn atime(&self) -> i64 { self.atime }
    pub fn atime_nsec(&self) -> i64 { self.atime_nsec as i64 }
    pub fn ctime(&self) -> i64 { self.ctime }
    pub fn ctime_nsec(&self) -> i64 { self.ctime_nsec as i64 }
    pub fn mtime(&self) -> i64 { self.mtime }
    pub fn mtime_nsec(&self) -> i64 { self.mtime_nsec as i64 }
}

#[derive(PartialEq)]
pub struct FileType {
    kind: i32,
}

impl FileType {
    pub fn is_file(&self) -> bool { self.kind == libc::DT_REG }
    pub fn is_dir(&self) -> bool { self.kind == libc::DT_DIR }
    pub fn is_symlink(&self) -> bool { self.kind == libc::DT_LNK }
    pub fn is_fifo(&self) -> bool { self.kind == libc::DT_FIFO }
    pub fn is_socket(&self) -> bool { self.kind == libc::DT_SOCK }
    pub fn is_block_device(&self) -> bool { self.kind == libc::DT_BLK }
    pub fn is_char_device(&self) -> bool { self.kind == libc::DT_CHR }
}

// Its buffers belong to the call of `read_dir`, so the checker keeps it from outliving the next.
pub struct ReadDir {
    file: File,
    root: &Path,
    buffer: &mut [u8; 32768],
    next: usize,
    end: usize,
    done: bool,
}

impl ReadDir {
    // A `struct linux_dirent64` has its inode at 0, length at 16, type at 18 and name at 19.
    fn next(&mut self) -> Option<Result<DirEntry>> {
        loop {
            if self.next == self.end {
                if self.done {
                    return None;
                }
                match (step::Getdents { fd: sys::slot(&self.file), addr: sys::address(self.buffer), len: 32768 }) {
                    Ok(count) => (self.next, self.end, self.done) = (0, count as usize, count == 0),
                    Err(error) => {
                        self.done = true;
                        // `ENOENT` says that the directory has been removed, which ends its listing.
                        return (error.errno != libc::ENOENT).then_some(Err(error));
                    }
                }
                if self.done {
                    return None;
                }
            }
            unsafe {
                let record = &self.buffer[self.next..self.end];
                let (address, name) = (sys::address(record), &record[19..]);
                self.next += sys::load::<u16>(address + 16) as usize;
                let name = &name[..sys::find_byte(name, 0)];
                if name[0] != b'.' || !matches!(name, [_] | [_, b'.']) {
                    let (directory, kind) = (self.file.directory(), record[18] as i32);
                    return Some(Ok(DirEntry { directory, root: self.root, name, ino: sys::load(address), kind }));
                }
            }
        }
    }
}

pub struct DirEntry {
    directory: i32,
    root: &Path,
    name: &[u8],
    ino: u64,
    kind: i32,
}

impl DirEntry {
    pub fn file_name(&self) -> OsString { OsString { text: OsStr::from_bytes(self.name) } }
    pub fn path(&self) -> PathBuf { self.root.join(self.file_name()) }
    pub fn ino(&self) -> u64 { self.ino }
    pub fn metadata(&self) -> Result<Metadata> { fs::statx(self.directory, self.name, libc::AT_SYMLINK_NOFOLLOW) }
    pub fn file_type(&self) -> Result<FileType> {
        if self.kind == libc::DT_UNKNOWN { Ok(self.metadata()?.file_type()) } else { Ok(FileType { kind: self.kind }) }
    }
}
