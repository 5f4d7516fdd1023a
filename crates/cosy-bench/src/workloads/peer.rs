//! What the peers have in common. Their syscalls are inlined, with no C library in between.

use std::ffi::CStr;
use std::fs::File;
use std::ops::Range;
use std::os::fd::{AsFd, OwnedFd};

use anyhow::{Result, ensure};
use memmap2::Mmap;
use rustix::fs::{Mode, OFlags};

use crate::fixture::BLOCK;
use crate::os::{self, uring::Uring};

/// The variant that makes one syscall for each step.
pub const SYSCALLS: &str = "syscalls";
/// The variant of an async row that blocks the async thread.
pub const PREAD: &str = "pread";
/// The variant that is a block's own text, where that makes no syscall.
pub const RUST: &str = "rust";
pub const URING: &str = "io_uring";
pub const COPY_FILE_RANGE: &str = "copy_file_range";
pub const TOKIO: &str = "tokio";
pub const TOKIO_URING: &str = "tokio-uring";
pub const SPAWN_BLOCKING: &str = "spawn_blocking";
/// io_uring driven by a BPF program, as Linux 7.3 allows.
pub const BPF_LOOP: &str = "bpf-loop";
pub const NGINX: &str = "nginx";
/// cosy itself, on a cached file of the disk.
pub const ON_DISK: &str = "on-disk";
/// cosy itself, with a buffer that just holds the answer.
pub const SMALL_BUFFER: &str = "small-buffer";

/// The operations that the io_uring peers submit at once, unless the workload sets a number.
pub const BATCH: usize = 64;

/// Cuts `0..count` into ranges of at most [`BATCH`].
pub fn batches(count: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = (0..count).step_by(BATCH);
    starts.map(move |start| start..count.min(start + BATCH))
}

#[inline]
pub fn open_at(dir: &File, name: &CStr) -> Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(dir, name, flags, Mode::empty())?)
}

/// Maps a file of a folder.
pub fn map_at(dir: &File, name: &CStr) -> Result<Mmap> {
    os::map(&open_at(dir, name)?.into())
}

#[inline]
pub fn read_exact_at(file: impl AsFd, buffer: &mut [u8], offset: u64) -> Result<()> {
    let len = buffer.len();
    whole(rustix::io::pread(file, buffer, offset)?, len)
}

#[inline]
pub fn write_all_at(file: impl AsFd, bytes: &[u8], offset: u64) -> Result<()> {
    whole(rustix::io::pwrite(file, bytes, offset)?, bytes.len())
}

/// Regular files give a short count only at their end, or on a full disk.
#[inline]
pub fn whole(moved: usize, wanted: usize) -> Result<()> {
    ensure!(moved == wanted, "only {moved} of {wanted} bytes moved");
    Ok(())
}

/// Runs the `count` queued reads or writes, each of a block.
#[inline]
pub fn finish_blocks(uring: &mut Uring<'_>, count: usize) -> Result<()> {
    uring.finish()?;
    (0..count).try_for_each(|position| whole(uring.result(position), BLOCK))
}
