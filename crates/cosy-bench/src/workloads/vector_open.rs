//! `vector-open`: opens and closes a list of files.

use std::os::fd::AsFd;

use anyhow::Result;
use cosy::cosy;

use super::peer::{BATCH, SYSCALLS, URING, open_at};
use crate::fixture::Folder;
use crate::measure::{Bench, COSY, Measured, Row};
use crate::os::uring::Uring;

const FILES: usize = 300;
const REPEATS: usize = 8;

cosy! {
    /// Returns the number of files.
    fn open_each(dir: &File, names: &[&Path]) -> Result<u64> {
        let mut opened = 0u64;
        for name in names {
            drop(dir.open_at(name)?);
            opened += 1;
        }
        Ok(opened)
    }
}

fn with_syscalls(folder: &Folder) -> Result<u64> {
    let open = |name: &std::ffi::CString| open_at(&folder.handle, name).map(|_| 1);
    folder.c_names.iter().map(open).sum()
}

/// Two plain batches cost less than one of links.
fn with_uring<'a>(folder: &'a Folder, uring: &mut Uring<'a>) -> Result<u64> {
    let mut opened = 0;
    for names in folder.c_names.chunks(BATCH) {
        for (slot, name) in names.iter().enumerate() {
            uring.open(folder.handle.as_fd(), name, libc::O_RDONLY, slot);
        }
        uring.finish()?;
        for slot in 0..names.len() {
            uring.close(slot);
            opened += 1;
        }
        uring.finish()?;
    }
    Ok(opened)
}

fn repeat(mut once: impl FnMut() -> Result<u64>) -> Result<u64> {
    (0..REPEATS).map(|_| once()).sum()
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let count = bench.scaled(FILES);
    let file = |index| (format!("file-{index:05}"), b"");
    let folder = &Folder::create(bench.dir.join("files"), count, file)?;
    let with_cosy = || {
        Ok(bench
            .ring
            .run_blocking(open_each(&folder.handle, &folder.names))?)
    };
    Row::new(count * REPEATS)
        .variant(COSY, || repeat(with_cosy))
        .variant(SYSCALLS, || repeat(|| with_syscalls(folder)))
        .variant_with(
            URING,
            || Uring::new(&[], 1, 1),
            |uring| repeat(|| with_uring(folder, uring)),
        )
        .measure(bench)
}
