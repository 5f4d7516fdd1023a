//! The files that workloads work on. Their content is the same in every run.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub const BLOCK: usize = 4096;
pub const NO_DIRECT: &str = "the file system lacks O_DIRECT";

/// Bytes that depend only on `seed`.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// The little-endian word at the start of `bytes`.
#[inline]
pub fn first_word(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*bytes.first_chunk().expect("a block holds a word"))
}

/// A new, empty file, open for reading and writing.
pub fn empty_file(path: &Path) -> Result<File> {
    File::create_new(path).with_context(|| format!("cannot create {}", path.display()))
}

/// Opens a file for direct reads, unless its file system has none.
pub fn open_direct(path: &Path) -> Result<Option<File>> {
    match File::options()
        .read(true)
        .custom_flags(libc::O_DIRECT)
        .open(path)
    {
        Err(error) if error.raw_os_error() == Some(libc::EINVAL) => Ok(None),
        file => file
            .map(Some)
            .with_context(|| format!("cannot open {}", path.display())),
    }
}

/// A cached file of `blocks` blocks, of which none is dirty.
pub fn block_file(path: &Path, blocks: u64) -> Result<File> {
    let file = empty_file(path)?;
    fill(&file, blocks, 1)?;
    file.sync_all()?;
    Ok(file)
}

/// Overwrites `file` with blocks that differ in their first word.
pub fn fill(file: &File, blocks: u64, seed: u64) -> Result<()> {
    let mut block = noise(seed, BLOCK);
    let mut words = fastrand::Rng::with_seed(seed);
    for index in 0..blocks {
        block[..8].copy_from_slice(&words.u64(..).to_le_bytes());
        file.write_all_at(&block, index * BLOCK as u64)?;
    }
    Ok(())
}

/// The checksum of all of `file`, continuing from `crc`.
pub fn digest(file: &File, mut crc: u32) -> Result<u32> {
    let mut buffer = [0; 8 * BLOCK];
    let mut offset = 0;
    loop {
        match file.read_at(&mut buffer, offset)? {
            0 => return Ok(crc),
            len => {
                crc = crc32c::crc32c_append(crc, &buffer[..len]);
                offset += len as u64;
            }
        }
    }
}

/// A folder of files, with their names in the form that each variant wants.
pub struct Folder {
    pub path: PathBuf,
    pub handle: File,
    pub names: Vec<PathBuf>,
    pub c_names: Vec<CString>,
}

impl Folder {
    /// Makes `count` cached files, of which `file` gives the name and content.
    pub fn create<C: AsRef<[u8]>>(
        path: PathBuf,
        count: usize,
        mut file: impl FnMut(usize) -> (String, C),
    ) -> Result<Folder> {
        fs::create_dir(&path)?;
        let mut folder = Folder {
            handle: File::open(&path)?,
            path,
            names: Vec::new(),
            c_names: Vec::new(),
        };
        for index in 0..count {
            let (name, content) = file(index);
            if let Some((parent, _)) = name.rsplit_once('/') {
                fs::create_dir_all(folder.path.join(parent))?;
            }
            empty_file(&folder.path.join(&name))?.write_all(content.as_ref())?;
            folder.c_names.push(CString::new(name.as_str())?);
            folder.names.push(name.into());
        }
        // Otherwise the writeback would be charged to whichever variant it meets.
        rustix::fs::syncfs(&folder.handle)?;
        Ok(folder)
    }
}

/// A checksum that depends on the order of `list`.
pub fn checksum_of_list(list: &[u32]) -> u64 {
    let mix = |sum: u64, &item| sum.wrapping_mul(31).wrapping_add(u64::from(item));
    list.iter().fold(1, mix)
}
