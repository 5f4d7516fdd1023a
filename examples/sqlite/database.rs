//! A database file: its header, its locks and its journals.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::Damage;
use crate::format::page::{FILE_HEADER_BYTES, MAX_PAGE_BYTES};
use crate::tree::walk::{Geometry, Tree};

const MAGIC: &[u8] = b"SQLite format 3\0";
const WAL_HEADER_BYTES: u64 = 32;

// The ranges of the file on which SQLite's connections take their locks.
const LOCKS: i64 = 1 << 30;
const PENDING: Range<i64> = LOCKS..LOCKS + 1;
const RESERVED: Range<i64> = LOCKS + 1..LOCKS + 2;
const SHARED: Range<i64> = LOCKS + 2..LOCKS + 512;

pub struct Database {
    file: File,
    path: PathBuf,
    modified: SystemTime,
    geometry: Geometry,
}

fn refuse<T>(cause: &str) -> io::Result<T> {
    Err(io::Error::other(cause))
}

impl Database {
    /// Opens the file, and keeps writers out as a reading connection does.
    pub fn open(path: &Path) -> io::Result<Database> {
        // A FIFO is refused, not waited for.
        let file = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)?;
        if !file.metadata()?.is_file() {
            return refuse("not an SQLite database");
        }
        if is_locked(&file, PENDING)? || lock(&file, libc::F_OFD_SETLK, SHARED).is_err_and(is_busy)
        {
            return refuse("the database is locked");
        }
        let (metadata, mut header) = (file.metadata()?, Vec::new());
        (&file)
            .take(FILE_HEADER_BYTES as u64)
            .read_to_end(&mut header)?;
        let mut database = Database {
            file,
            path: path.canonicalize()?,
            modified: metadata.modified()?,
            geometry: Geometry::default(),
        };
        if database.has_hot_journal()? {
            return refuse("it has a hot journal; open it once with sqlite3 to roll that back");
        }
        if database.has_frames()? {
            return refuse("its WAL has frames; run \"pragma wal_checkpoint(truncate)\" first");
        }
        if !header.is_empty() {
            database.geometry = geometry(&header, metadata.len())?;
        }
        Ok(database)
    }

    /// An empty file is a database that has no tables.
    pub fn is_empty(&self) -> bool {
        self.geometry.page_count == 0
    }

    /// The tree that begins at page `root`, for plain Rust to read.
    pub fn tree(&self, root: u32) -> Tree<'_> {
        Tree {
            file: &self.file,
            geometry: self.geometry,
            root,
            max_record_bytes: u64::MAX,
        }
    }

    /// In WAL mode the lock does not stop a checkpoint.
    pub fn check_unchanged(&self) -> io::Result<()> {
        match self.file.metadata()?.modified()? == self.modified {
            true => Ok(()),
            false => refuse("it changed while it was read"),
        }
    }

    fn beside(&self, suffix: &str) -> io::Result<Option<File>> {
        let mut path = self.path.clone().into_os_string();
        path.push(suffix);
        match File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)
        {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => refuse(&format!("cannot read its {suffix} file: {error}")),
            file => file.map(Some),
        }
    }

    /// A journal that is not hot is empty, begins with a zero, or has a writer that is alive.
    fn has_hot_journal(&self) -> io::Result<bool> {
        let mut first = [0];
        let Some(mut journal) = self.beside("-journal")? else {
            return Ok(false);
        };
        Ok(journal.read(&mut first)? == 1 && first != [0] && !is_locked(&self.file, RESERVED)?)
    }

    fn has_frames(&self) -> io::Result<bool> {
        let wal = self.beside("-wal")?.map(|wal| wal.metadata()).transpose()?;
        Ok(wal.is_some_and(|wal| wal.len() > WAL_HEADER_BYTES))
    }
}

fn geometry(header: &[u8], file_bytes: u64) -> io::Result<Geometry> {
    if !header.starts_with(MAGIC) {
        return refuse("not an SQLite database");
    }
    let Some(header) = header.first_chunk::<FILE_HEADER_BYTES>() else {
        return Err(Damage::CutShort.into());
    };
    let word = |at: usize| u32::from_be_bytes(header.as_chunks().0[at / 4]);
    // A size of 65,536 is stored as 1.
    let page_bytes = usize::from(header[16]) << 8 | usize::from(header[17]) << 16;
    let usable_bytes = page_bytes.saturating_sub(header[20].into());
    let is_size = page_bytes.is_power_of_two() && (512..=MAX_PAGE_BYTES).contains(&page_bytes);
    if !is_size || usable_bytes < 480 || header[21..24] != [64, 32, 32] || word(56) > 3 {
        return Err(Damage::MalformedHeader.into());
    }
    if header[19] > 2 || word(44) > 4 {
        return refuse("its format is newer than this tool");
    }
    if word(56) > 1 {
        return refuse("its text is UTF-16, and only UTF-8 can be read");
    }
    let present = u32::try_from(file_bytes / page_bytes as u64).unwrap_or(u32::MAX);
    // Old versions of SQLite do not keep the count, which shows in two counters that differ.
    let counted = Some(word(28)).filter(|&pages| pages != 0 && word(24) == word(92));
    match counted.unwrap_or(present.max(1)) {
        pages if pages > present => Err(Damage::CutShort.into()),
        page_count => Ok(Geometry {
            page_bytes,
            usable_bytes,
            page_count,
        }),
    }
}

fn is_busy(error: io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES))
}

/// Whether a writer has `range`. On a file system without locks none has.
fn is_locked(file: &File, range: Range<i64>) -> io::Result<bool> {
    match lock(file, libc::F_OFD_GETLK, range) {
        Err(error) if error.raw_os_error() == Some(libc::ENOLCK) => Ok(false),
        found => Ok(found? != libc::F_UNLCK),
    }
}

/// Takes a read lock, or asks for what is in its way.
fn lock(file: &File, command: i32, range: Range<i64>) -> io::Result<i32> {
    let (l_type, l_whence) = (libc::F_RDLCK as _, libc::SEEK_SET as _);
    let mut lock = libc::flock {
        l_type,
        l_whence,
        l_start: range.start,
        l_len: range.end - range.start,
        l_pid: 0,
    };
    // SAFETY: both commands take one `struct flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock.l_type.into()),
    }
}
