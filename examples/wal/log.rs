//! The log's file: [`MAGIC`], then one batch for each commit.
//!
//! A batch is [`MARK`], the length of its records and a checksum, each in four bytes, and then the
//! records, each with its newline. The checksum is the CRC32C of the batch's offset and its records.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

const MAGIC: &[u8] = b"cosy-wal1\n";
const MARK: &[u8] = b"\xffwal";
const HEADER_BYTES: usize = 12;
/// The most bytes of records in a batch.
pub const MAX_BATCH_BYTES: usize = 2 << 20;
/// A server that was killed keeps its lock until the kernel has ended its last commit.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);

/// A log that is open for appending.
pub struct Log {
    pub file: File,
    pub end: u64,
    pub records: u64,
}

impl Log {
    /// Opens or creates a log, and drops a last batch that a crash has torn.
    pub fn recover(path: &Path) -> io::Result<Log> {
        let file = open(path, File::options().write(true).create(true))?;
        lock(&file)?;
        let mut batches = Batches::new(&file)?;
        let mut records = 0;
        while let Some(batch) = batches.next()? {
            records += count_records(&batch);
        }
        let end = batches.offset;
        if file.metadata()?.len() < end {
            file.write_all_at(MAGIC, 0)?;
        }
        file.set_len(end)?;
        file.sync_all()?;
        File::open(path.canonicalize()?.with_file_name(""))?.sync_all()?;
        Ok(Log { file, end, records })
    }
}

/// Opens a regular file, for reading and for whatever `options` add.
pub fn open(path: &Path, options: &mut std::fs::OpenOptions) -> io::Result<File> {
    let file = options
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(io::Error::other("not a regular file")),
    }
}

fn lock(file: &File) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(Duration::from_millis(10));
            }
            Err(TryLockError::WouldBlock) => return Err(io::Error::other("another server has it")),
            result => return Ok(result?),
        }
    }
}

pub fn count_records(records: &[u8]) -> u64 {
    records.iter().filter(|&&byte| byte == b'\n').count() as u64
}

fn header(offset: u64, records: &[u8]) -> Vec<u8> {
    let checksum = crc32c::crc32c_append(crc32c::crc32c(&offset.to_le_bytes()), records);
    [
        MARK,
        &(records.len() as u32).to_le_bytes(),
        &checksum.to_le_bytes(),
    ]
    .concat()
}

/// The batch that holds `records` at `offset`.
pub fn batch(offset: u64, records: &[u8]) -> Vec<u8> {
    [&header(offset, records), records].concat()
}

/// Reads a log's batches.
pub struct Batches<'a> {
    file: &'a File,
    offset: u64,
    size: u64,
}

impl<'a> Batches<'a> {
    pub fn new(file: &'a File) -> io::Result<Self> {
        let mut magic = [0; MAGIC.len()];
        let len = file.read_at(&mut magic, 0)?;
        if len != 0 && magic != MAGIC {
            return Err(io::Error::other("not a wal file"));
        }
        let (offset, size) = (MAGIC.len() as u64, file.metadata()?.len());
        Ok(Batches { file, offset, size })
    }

    /// The records of the next batch. A crash can tear only the last batch, so a bad one ends the
    /// log, unless more follows it than that.
    pub fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        if let Some(records) = self.batch_at(self.offset)? {
            self.offset += (HEADER_BYTES + records.len()) as u64;
            return Ok(Some(records));
        }
        match self.is_last()? {
            true => Ok(None),
            false => Err(io::Error::other(format!("damaged at byte {}", self.offset))),
        }
    }

    fn is_last(&self) -> io::Result<bool> {
        let left = self.size.saturating_sub(self.offset) as usize;
        if left > HEADER_BYTES + MAX_BATCH_BYTES {
            return Ok(false);
        }
        let rest = self.read(self.offset, left)?.unwrap_or_default();
        for (offset, mark) in (self.offset..).zip(rest.windows(MARK.len())) {
            if mark == MARK && self.batch_at(offset)?.is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn batch_at(&self, offset: u64) -> io::Result<Option<Vec<u8>>> {
        let Some(found) = self.read(offset, HEADER_BYTES)? else {
            return Ok(None);
        };
        let len = u32::from_le_bytes([found[4], found[5], found[6], found[7]]) as usize;
        if len > MAX_BATCH_BYTES {
            return Ok(None);
        }
        let records = self.read(offset + HEADER_BYTES as u64, len)?;
        Ok(records.filter(|records| header(offset, records) == found))
    }

    /// It reads nothing past the size that the file had, since a server may be appending.
    fn read(&self, offset: u64, len: usize) -> io::Result<Option<Vec<u8>>> {
        if offset + len as u64 > self.size {
            return Ok(None);
        }
        let mut bytes = vec![0; len];
        match self.file.read_exact_at(&mut bytes, offset) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
            result => result.map(|()| Some(bytes)),
        }
    }
}
