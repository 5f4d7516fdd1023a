//! `copy`: a folder of files from 4 KiB to 1 MiB, into an empty folder.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::os::fd::{AsFd, OwnedFd};

use anyhow::{Result, ensure};
use cosy::cosy;
use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

use super::peer::{COPY_FILE_RANGE, SYSCALLS, URING, map_at, open_at, whole, write_all_at};
use crate::fixture::{self, Folder};
use crate::measure::{Bench, COSY, MMAP, Measured, Row};
use crate::os::{self, uring::Uring};

const FILES: usize = 1000;
/// The logarithms of the sizes are spread evenly between these.
const SIZE_BITS: (f64, f64) = (12.0, 20.0);
const BUFFER: usize = 128 << 10;
const FILES_IN_FLIGHT: usize = 16;
const CREATE: OFlags = OFlags::WRONLY.union(OFlags::CREATE).union(OFlags::TRUNC);

cosy! {
    /// Returns the number of bytes.
    fn copy_files(from: &File, to: &File, names: &[&Path]) -> Result<u64> {
        let mut total = 0u64;
        for name in names {
            let source = from.open_at(name)?;
            let target = to.create_at(name)?;
            let len = source.metadata()?.len();
            let mut done = 0u64;
            while done < len {
                let moved = source.copy_range(done, &target, done, (len - done) as usize)?;
                if moved == 0 {
                    return Err(ErrorKind::UnexpectedEof.into());
                }
                done += moved as u64;
            }
            total += len;
        }
        Ok(total)
    }
}

fn create_at(dir: &File, name: &CStr) -> Result<OwnedFd> {
    let mode = Mode::from_raw_mode(0o666);
    Ok(rustix::fs::openat(
        dir,
        name,
        CREATE | OFlags::CLOEXEC,
        mode,
    )?)
}

/// A short read is the end of a regular file, which saves the read that would return 0.
fn with_read_and_write(from: &Folder, to: &File, buffer: &mut [u8]) -> Result<u64> {
    let mut total = 0;
    for name in &from.c_names {
        let (source, target) = (open_at(&from.handle, name)?, create_at(to, name)?);
        let mut done = 0;
        loop {
            let len = rustix::io::pread(&source, &mut *buffer, done)?;
            write_all_at(&target, &buffer[..len], done)?;
            done += len as u64;
            if len < buffer.len() {
                break;
            }
        }
        total += done;
    }
    Ok(total)
}

fn with_copy_file_range(from: &Folder, to: &File) -> Result<u64> {
    let mut total = 0;
    for name in &from.c_names {
        let (source, target) = (open_at(&from.handle, name)?, create_at(to, name)?);
        let mut left = rustix::fs::fstat(&source)?.st_size as usize;
        total += left as u64;
        while left != 0 {
            let moved = rustix::fs::copy_file_range(&source, None, &target, None, left)?;
            ensure!(moved != 0, "{name:?} has shrunk");
            left -= moved;
        }
    }
    Ok(total)
}

fn with_maps(from: &Folder, to: &File) -> Result<u64> {
    let copy = |name: &CString| {
        let source = map_at(&from.handle, name)?;
        write_all_at(create_at(to, name)?, &source, 0).map(|()| source.len() as u64)
    };
    from.c_names.iter().map(copy).sum()
}

/// File `i` of a batch uses cell `i`, and slots `2 * i` and `2 * i + 1`.
fn with_uring<'a>(from: &'a Folder, to: &'a File, uring: &mut Uring<'a>) -> Result<u64> {
    let mut total = 0;
    let mut unfinished = Vec::new();
    for names in from.c_names.chunks(FILES_IN_FLIGHT) {
        for (i, name) in names.iter().enumerate() {
            uring.open(from.handle.as_fd(), name, libc::O_RDONLY, 2 * i);
            uring.open(to.as_fd(), name, CREATE.bits() as i32, 2 * i + 1);
            unfinished.push((i, 0));
        }
        uring.finish()?;
        let mut offset = 0;
        while !unfinished.is_empty() {
            for &(i, _) in &unfinished {
                uring.read(2 * i, i, BUFFER, offset);
            }
            uring.finish()?;
            for (position, (i, len)) in unfinished.iter_mut().enumerate() {
                *len = uring.result(position);
                uring.write(2 * *i + 1, *i, *len, offset);
            }
            uring.finish()?;
            for (position, &(_, len)) in unfinished.iter().enumerate() {
                whole(uring.result(position), len)?;
                total += len as u64;
            }
            unfinished.retain(|&(_, len)| len == BUFFER);
            offset += BUFFER as u64;
        }
        for slot in 0..2 * names.len() {
            uring.close(slot);
        }
        uring.finish()?;
    }
    Ok(total)
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let (count, (least, most)) = (bench.scaled(FILES), SIZE_BITS);
    let noise = fixture::noise(1, most.exp2() as usize + count);
    let mut sizes = fastrand::Rng::with_seed(1);
    let from = &Folder::create(bench.dir.join("from"), count, |index| {
        let size = (least + sizes.f64() * (most - least)).exp2() as usize;
        (format!("file-{index:05}"), &noise[index..][..size])
    })?;
    fs::create_dir(bench.dir.join("to"))?;
    let to = &File::open(bench.dir.join("to"))?;
    let remove_copies = || {
        for name in &from.c_names {
            match rustix::fs::unlinkat(to, name, AtFlags::empty()) {
                Ok(()) | Err(Errno::NOENT) => {}
                Err(error) => return Err(error.into()),
            }
        }
        // Each pass starts with an empty journal, so that none pays for another's commit.
        Ok(rustix::fs::syncfs(to)?)
    };
    let digest = |crc, name: &CString| fixture::digest(&open_at(to, name)?.into(), crc);
    let uring = || Uring::new(&[], FILES_IN_FLIGHT, BUFFER);
    let compound = || copy_files(&from.handle, to, &from.names);
    Row::new(count)
        .long()
        .reset(remove_copies)
        .digest(|| from.c_names.iter().try_fold(0, digest))
        .variant(COSY, || Ok(bench.ring.run_blocking(compound())?))
        .variant_with(
            SYSCALLS,
            || os::buffer(BUFFER),
            |buffer| with_read_and_write(from, to, buffer),
        )
        .variant(COPY_FILE_RANGE, || with_copy_file_range(from, to))
        .variant_with(URING, uring, |uring| with_uring(from, to, uring))
        .variant(MMAP, || with_maps(from, to))
        .measure(bench)
}
