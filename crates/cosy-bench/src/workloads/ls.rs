//! `ls` and `ls-large`: a line `SIZE NAME` for each file of a folder.

use std::cell::RefCell;
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::fd::AsFd;

use anyhow::Result;
use cosy::cosy;
use rustix::fs::{AtFlags, RawDir, StatxFlags};

use super::peer::{BATCH, SYSCALLS, URING};
use crate::fixture::Folder;
use crate::measure::{Bench, COSY, Measured, Row};
use crate::os::uring::Uring;

const LINE_BYTES: usize = 20;
/// One file in this many has content. The others are empty, which makes the folder quick to fill.
const FILL_EVERY: usize = 16;
/// Room for a `statx` and the longest name.
const CELL_BYTES: usize = 512;

cosy! {
    /// Returns the length of the text.
    fn list(dir: &Path, out: &mut [u8]) -> Result<usize> {
        let mut out = Cursor::new(out);
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            write!(out, "{} ", entry.metadata()?.len())?;
            out.write_all(entry.file_name().as_bytes())?;
            out.write_all(b"\n")?;
        }
        Ok(out.position() as usize)
    }
}

#[inline]
fn add_line(text: &mut Vec<u8>, size: u64, name: &[u8]) {
    text.extend_from_slice(itoa::Buffer::new().format(size).as_bytes());
    text.push(b' ');
    text.extend_from_slice(name);
    text.push(b'\n');
}

#[inline]
fn each_name(folder: &Folder, mut each: impl FnMut(&CStr) -> Result<()>) -> Result<()> {
    let mut buffer = [MaybeUninit::uninit(); 32 << 10];
    let mut entries = RawDir::new(std::fs::File::open(&folder.path)?, &mut buffer);
    while let Some(entry) = entries.next() {
        match entry?.file_name() {
            name if matches!(name.to_bytes(), b"." | b"..") => {}
            name => each(name)?,
        }
    }
    Ok(())
}

fn with_syscalls(folder: &Folder, text: &mut Vec<u8>) -> Result<u64> {
    text.clear();
    each_name(folder, |name| {
        let flags = AtFlags::SYMLINK_NOFOLLOW;
        let status = rustix::fs::statx(&folder.handle, name, flags, StatxFlags::SIZE)?;
        add_line(text, status.stx_size, name.to_bytes());
        Ok(())
    })?;
    Ok(text.len() as u64)
}

fn with_uring<'a>(folder: &'a Folder, uring: &mut Uring<'a>, text: &mut Vec<u8>) -> Result<u64> {
    text.clear();
    let mut finish = |uring: &mut Uring<'_>, queued: usize| -> Result<()> {
        uring.finish()?;
        for cell in 0..queued {
            let (size, name) = uring.size(cell);
            add_line(text, size, name);
        }
        Ok(())
    };
    let mut queued = 0;
    each_name(folder, |name| {
        uring.stat(folder.handle.as_fd(), name, queued);
        queued += 1;
        if queued == BATCH {
            finish(uring, std::mem::take(&mut queued))?;
        }
        Ok(())
    })?;
    finish(uring, queued)?;
    Ok(text.len() as u64)
}

/// The order of a folder differs from one file system to the next, so it is left out.
fn digest(text: &[u8]) -> u32 {
    let lines = text.split(|&byte| byte == b'\n');
    lines.map(crc32c::crc32c).fold(0, u32::wrapping_add)
}

fn measure(bench: &Bench<'_>, count: usize, is_long: bool) -> Result<Measured> {
    let content = [0; 4000];
    let folder = &Folder::create(bench.dir.join("files"), count, |index| {
        let size = if index % FILL_EVERY == 0 {
            index % content.len()
        } else {
            0
        };
        (format!("file-{index:05}"), &content[..size])
    })?;
    let text = &RefCell::new(Vec::new());
    let uring = || Uring::new(&[], BATCH, CELL_BYTES);
    let row = Row::new(count)
        .reset(|| {
            *text.borrow_mut() = vec![b'?'; count * LINE_BYTES];
            Ok(())
        })
        .digest(|| Ok(digest(&text.borrow())))
        .variant(COSY, || {
            let mut text = text.borrow_mut();
            let len = bench.ring.run_blocking(list(&folder.path, &mut text))?;
            text.truncate(len);
            Ok(len as u64)
        })
        .variant(SYSCALLS, || with_syscalls(folder, &mut text.borrow_mut()))
        .variant_with(URING, uring, |uring| {
            with_uring(folder, uring, &mut text.borrow_mut())
        });
    if is_long { row.long() } else { row }.measure(bench)
}

pub fn small(bench: &Bench<'_>) -> Result<Measured> {
    measure(bench, bench.scaled(5_000), false)
}

pub fn large(bench: &Bench<'_>) -> Result<Measured> {
    measure(bench, bench.scaled(50_000), true)
}
