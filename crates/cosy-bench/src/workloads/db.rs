//! `db`: random reads of a block, of which every second is written to its place in another file.

use std::fs::File;
use std::os::fd::AsFd;

use anyhow::Result;
use cosy::cosy;

use super::peer::{BATCH, SYSCALLS, URING, batches, finish_blocks, read_exact_at, write_all_at};
use crate::fixture::{self, BLOCK, first_word};
use crate::measure::{Bench, COSY, MMAP, Measured, Row};
use crate::os::{self, uring::Uring};

const BLOCKS: usize = 4096;
const READS: usize = 4096;

cosy! {
    // Knuth's linear congruential generator.
    const MULTIPLIER: u64 = 6364136223846793005;
    const INCREMENT: u64 = 1442695040888963407;

    /// Returns the sum of the first word of each block that it reads.
    fn transact(from: &File, to: &File, blocks: u64, reads: u64) -> Result<u64> {
        let mut block = [0u8; 4096];
        let mut state = 0u64;
        let mut sum = 0u64;
        for turn in 0..reads {
            state = state.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT);
            let offset = (state >> 33) % blocks * 4096;
            from.read_exact_at(&mut block, offset)?;
            sum = sum.wrapping_add(u64::from_le_bytes(block[..8].try_into().unwrap()));
            if turn & 1 == 1 {
                to.write_all_at(&block, offset)?;
            }
        }
        Ok(sum)
    }
}

struct Database {
    from: File,
    to: File,
    blocks: u64,
    reads: usize,
}

impl Database {
    /// The offsets that the compound draws.
    fn offsets(&self) -> impl Iterator<Item = u64> {
        let mut state = 0u64;
        (0..self.reads).map(move |_| {
            state = state.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT);
            (state >> 33) % self.blocks * BLOCK as u64
        })
    }

    fn with_syscalls(&self, block: &mut [u8]) -> Result<u64> {
        let mut sum = 0u64;
        for (turn, offset) in self.offsets().enumerate() {
            read_exact_at(&self.from, block, offset)?;
            sum = sum.wrapping_add(first_word(block));
            if turn & 1 == 1 {
                write_all_at(&self.to, block, offset)?;
            }
        }
        Ok(sum)
    }

    fn with_uring(&self, uring: &mut Uring<'_>) -> Result<u64> {
        let (mut offsets, mut drawn) = (self.offsets(), [0; BATCH]);
        let mut sum = 0u64;
        for batch in batches(self.reads) {
            for (cell, offset) in offsets.by_ref().take(BATCH).enumerate() {
                drawn[cell] = offset;
                uring.read(0, cell, BLOCK, offset);
            }
            finish_blocks(uring, batch.len())?;
            for (cell, &offset) in drawn[..batch.len()].iter().enumerate() {
                sum = sum.wrapping_add(first_word(uring.cell(cell)));
                if cell & 1 == 1 {
                    uring.write(1, cell, BLOCK, offset);
                }
            }
            finish_blocks(uring, batch.len() / 2)?;
        }
        Ok(sum)
    }

    /// Reads through a lasting map, and writes with `pwrite`.
    fn with_map(&self, map: &[u8]) -> Result<u64> {
        let mut sum = 0u64;
        for (turn, offset) in self.offsets().enumerate() {
            let block = &map[offset as usize..][..BLOCK];
            sum = sum.wrapping_add(first_word(block));
            if turn & 1 == 1 {
                write_all_at(&self.to, block, offset)?;
            }
        }
        Ok(sum)
    }
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let (blocks, reads) = (bench.scaled(BLOCKS) as u64, bench.scaled(READS));
    let db = &Database {
        from: fixture::block_file(&bench.dir.join("from"), blocks)?,
        to: fixture::block_file(&bench.dir.join("to"), blocks)?,
        blocks,
        reads,
    };
    let Database { from, to, .. } = db;
    let uring = || Uring::new(&[from.as_fd(), to.as_fd()], BATCH, BLOCK);
    let compound = || transact(from, to, blocks, reads as u64);
    Row::new(reads)
        .reset(|| fixture::fill(to, blocks, 2))
        .digest(|| fixture::digest(to, 0))
        .variant(COSY, || Ok(bench.ring.run_blocking(compound())?))
        .variant_with(
            SYSCALLS,
            || os::buffer(BLOCK),
            |block| db.with_syscalls(block),
        )
        .variant_with(URING, uring, |uring| db.with_uring(uring))
        .variant_with(MMAP, || os::map(from), |map| db.with_map(map))
        .measure(bench)
}
