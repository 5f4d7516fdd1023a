//! `magic`: lists the files of a source tree that begin with a magic value.

use std::os::fd::AsFd;

use anyhow::Result;
use cosy::cosy;

use super::peer::{BATCH, SYSCALLS, URING, map_at, open_at};
use crate::fixture::{self, Folder, checksum_of_list};
use crate::measure::{Bench, COSY, MMAP, Measured, Row};
use crate::os::uring::Uring;

const FILES: usize = 2000;
const MATCH_EVERY: usize = 10;

cosy! {
    const MAGIC: &[u8] = b"#!/bin/sh";

    /// Lists the positions of the matching paths, and returns their number.
    fn find_magic(root: &File, paths: &[&Path], matches: &mut [u32]) -> Result<usize> {
        let mut head = [0u8; 9];
        let mut count = 0;
        for (position, path) in paths.iter().enumerate() {
            let len = root.open_at(path)?.read_at(&mut head, 0)?;
            if head[..len] == *MAGIC {
                matches[count] = position as u32;
                count += 1;
            }
        }
        Ok(count)
    }
}

fn with_syscalls(tree: &Folder) -> Result<u64> {
    let mut head = [0; MAGIC.len()];
    let mut matches = Vec::with_capacity(tree.names.len());
    for (position, path) in tree.c_names.iter().enumerate() {
        let len = rustix::io::pread(open_at(&tree.handle, path)?, &mut head, 0)?;
        if head[..len] == *MAGIC {
            matches.push(position as u32);
        }
    }
    Ok(checksum_of_list(&matches))
}

fn with_uring<'a>(tree: &'a Folder, uring: &mut Uring<'a>) -> Result<u64> {
    let mut matches = Vec::with_capacity(tree.names.len());
    for (batch, paths) in tree.c_names.chunks(BATCH).enumerate() {
        for (i, path) in paths.iter().enumerate() {
            uring
                .open(tree.handle.as_fd(), path, libc::O_RDONLY, i)
                .then();
            uring.read(i, i, MAGIC.len(), 0).then_anyway().close(i);
        }
        uring.finish()?;
        for i in 0..paths.len() {
            let len = uring.result(3 * i + 1);
            if uring.cell(i)[..len] == *MAGIC {
                matches.push((batch * BATCH + i) as u32);
            }
        }
    }
    Ok(checksum_of_list(&matches))
}

fn with_maps(tree: &Folder) -> Result<u64> {
    let mut matches = Vec::with_capacity(tree.names.len());
    for (position, path) in tree.c_names.iter().enumerate() {
        if map_at(&tree.handle, path)?.starts_with(MAGIC) {
            matches.push(position as u32);
        }
    }
    Ok(checksum_of_list(&matches))
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let count = bench.scaled(FILES);
    let tree = &Folder::create(bench.dir.join("tree"), count, |index| {
        let mut content = fixture::noise(index as u64, 100 + index % 3000);
        if index % MATCH_EVERY == 1 {
            content[..MAGIC.len()].copy_from_slice(MAGIC);
        }
        let (part, module) = (index / 400, index / 20 % 20);
        (format!("part{part}/module{module}/file{index}.c"), content)
    })?;
    let mut matches = vec![0; count];
    Row::new(count)
        .variant(COSY, || {
            let found =
                bench
                    .ring
                    .run_blocking(find_magic(&tree.handle, &tree.names, &mut matches))?;
            Ok(checksum_of_list(&matches[..found]))
        })
        .variant(SYSCALLS, || with_syscalls(tree))
        .variant_with(
            URING,
            || Uring::new(&[], BATCH, 64),
            |uring| with_uring(tree, uring),
        )
        .variant(MMAP, || with_maps(tree))
        .measure(bench)
}
