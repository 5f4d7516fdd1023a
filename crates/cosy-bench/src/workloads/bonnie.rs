//! `bonnie-read`, `bonnie-rewrite` and `bonnie-write`: one file, block by block.

use std::fs::File;
use std::os::fd::AsFd;

use anyhow::Result;
use cosy::cosy;
use memmap2::MmapMut;

use super::peer::{BATCH, SYSCALLS, URING, batches, finish_blocks, read_exact_at, write_all_at};
use crate::fixture::{self, BLOCK, first_word};
use crate::measure::{Bench, COSY, MMAP, Measured, Row};
use crate::os::{self, uring::Uring};

const BLOCKS: usize = 4096;

cosy! {
    /// Adds up the first word of each block.
    fn read_blocks(file: &File, len: u64) -> Result<u64> {
        let mut block = [0u8; 4096];
        let mut sum = 0u64;
        let mut offset = 0;
        while offset < len {
            file.read_exact_at(&mut block, offset)?;
            sum = sum.wrapping_add(u64::from_le_bytes(block[..8].try_into().unwrap()));
            offset += 4096;
        }
        Ok(sum)
    }

    /// Inverts the first byte of each block.
    fn rewrite_blocks(file: &File, len: u64) -> Result<()> {
        let mut block = [0u8; 4096];
        let mut offset = 0;
        while offset < len {
            file.read_exact_at(&mut block, offset)?;
            block[0] ^= 0xff;
            file.write_all_at(&block, offset)?;
            offset += 4096;
        }
        Ok(())
    }

    /// Writes blocks that begin with their offset.
    fn write_blocks(file: &File, len: u64) -> Result<()> {
        let mut block = [0u8; 4096];
        let mut offset = 0u64;
        while offset < len {
            block[..8].copy_from_slice(&offset.to_le_bytes());
            file.write_all_at(&block, offset)?;
            offset += 4096;
        }
        Ok(())
    }
}

fn offset(block: usize) -> u64 {
    (block * BLOCK) as u64
}

fn uring(file: &File) -> Result<Uring<'static>> {
    Uring::new(&[file.as_fd()], BATCH, BLOCK)
}

fn read_batch(uring: &mut Uring<'_>, batch: std::ops::Range<usize>) -> Result<()> {
    let count = batch.len();
    for (cell, index) in batch.enumerate() {
        uring.read(0, cell, BLOCK, offset(index));
    }
    finish_blocks(uring, count)
}

pub fn read(bench: &Bench<'_>) -> Result<Measured> {
    let blocks = bench.scaled(BLOCKS);
    let file = &fixture::block_file(&bench.dir.join("data"), blocks as u64)?;
    let with_syscalls = |block: &mut MmapMut| {
        let mut sum = 0u64;
        for index in 0..blocks {
            read_exact_at(file, block, offset(index))?;
            sum = sum.wrapping_add(first_word(block));
        }
        Ok(sum)
    };
    let with_uring = |uring: &mut Uring<'_>| {
        let mut sum = 0u64;
        for batch in batches(blocks) {
            read_batch(uring, batch.clone())?;
            for cell in 0..batch.len() {
                sum = sum.wrapping_add(first_word(uring.cell(cell)));
            }
        }
        Ok(sum)
    };
    Row::new(blocks)
        .variant(COSY, || {
            Ok(bench.ring.run_blocking(read_blocks(file, offset(blocks)))?)
        })
        .variant_with(SYSCALLS, || os::buffer(BLOCK), with_syscalls)
        .variant_with(URING, || uring(file), with_uring)
        // A file that is read once is mapped for that one reading.
        .variant(MMAP, || {
            let map = os::map(file)?;
            Ok(map.chunks(BLOCK).map(first_word).fold(0, u64::wrapping_add))
        })
        .measure(bench)
}

pub fn rewrite(bench: &Bench<'_>) -> Result<Measured> {
    let blocks = bench.scaled(BLOCKS);
    let file = &fixture::block_file(&bench.dir.join("data"), blocks as u64)?;
    let with_syscalls = |block: &mut MmapMut| {
        for index in 0..blocks {
            read_exact_at(file, block, offset(index))?;
            block[0] ^= 0xff;
            write_all_at(file, block, offset(index))?;
        }
        Ok(0)
    };
    let with_uring = |uring: &mut Uring<'_>| {
        for batch in batches(blocks) {
            read_batch(uring, batch.clone())?;
            for (cell, index) in batch.clone().enumerate() {
                uring.cell(cell)[0] ^= 0xff;
                uring.write(0, cell, BLOCK, offset(index));
            }
            finish_blocks(uring, batch.len())?;
        }
        Ok(0)
    };
    Row::new(blocks)
        .reset(|| fixture::fill(file, blocks as u64, 1))
        .digest(|| fixture::digest(file, 0))
        .variant(COSY, || {
            bench
                .ring
                .run_blocking(rewrite_blocks(file, offset(blocks)))?;
            Ok(0)
        })
        .variant_with(SYSCALLS, || os::buffer(BLOCK), with_syscalls)
        .variant_with(URING, || uring(file), with_uring)
        .variant(MMAP, || {
            let mut map = os::map_mut(file)?;
            map.chunks_mut(BLOCK).for_each(|block| block[0] ^= 0xff);
            Ok(0)
        })
        .measure(bench)
}

pub fn write(bench: &Bench<'_>) -> Result<Measured> {
    let blocks = bench.scaled(BLOCKS);
    let file = &fixture::empty_file(&bench.dir.join("data"))?;
    let with_syscalls = |block: &mut MmapMut| {
        for index in 0..blocks {
            block[..8].copy_from_slice(&offset(index).to_le_bytes());
            write_all_at(file, block, offset(index))?;
        }
        Ok(0)
    };
    let with_uring = |uring: &mut Uring<'_>| {
        for batch in batches(blocks) {
            for (cell, index) in batch.clone().enumerate() {
                uring.cell(cell)[..8].copy_from_slice(&offset(index).to_le_bytes());
                uring.write(0, cell, BLOCK, offset(index));
            }
            finish_blocks(uring, batch.len())?;
        }
        Ok(0)
    };
    Row::new(blocks)
        .reset(|| Ok(file.set_len(0)?))
        .digest(|| fixture::digest(file, 0))
        .variant(COSY, || {
            bench
                .ring
                .run_blocking(write_blocks(file, offset(blocks)))?;
            Ok(0)
        })
        .variant_with(SYSCALLS, || os::buffer(BLOCK), with_syscalls)
        .variant_with(URING, || uring(file), with_uring)
        .measure(bench)
}
