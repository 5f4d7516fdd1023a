//! `read-ahead`: hashes random blocks of a cold file, and prefetches those that come next.

use std::fs::File;
use std::{io, slice};

use anyhow::{Result, ensure};
use cosy_bench_twins::read_ahead::{AHEAD, compound, hash_block, with_prefetch};
use cosy_jobs::os::queue::Queue;
use rustix::fs::{Advice, fadvise};

use super::peer::{SYSCALLS, URING, whole};
use crate::fixture::{self, BLOCK};
use crate::measure::{Bench, COSY, Measured, Row};
use crate::os;
use crate::unavailable::Unavailable;

/// cosy itself, without the prefetching.
const ON_DEMAND: &str = "shown-on-demand";

const READS: usize = 512;
/// The blocks in the file for each that is read.
const SPREAD: usize = 8;
/// The present block, and those ahead of it.
const CELLS: usize = AHEAD + 1;

/// Drops `file` from the page cache, and tells whether all of it has gone.
fn evict(file: &File) -> Result<bool> {
    fadvise(file, 0, None, Advice::DontNeed)?;
    Ok(os::cached_pages(file)? == 0)
}

fn queue(file: &File) -> Result<Queue<'_>> {
    let set_up = || {
        let mut queue = Queue::new(slice::from_ref(file), CELLS, BLOCK)?;
        queue.register_cells()?;
        queue.register_files()?;
        Ok(queue)
    };
    Ok(set_up().map_err(|error| Unavailable::uring(&error))?)
}

/// Keeps the reads themselves in flight, so it needs no advice, and one syscall for a block.
fn with_uring(queue: &mut Queue<'_>, offsets: &[u64]) -> Result<u64> {
    let (mut hash, mut asked, mut has_arrived) = (0, 0, [false; CELLS]);
    for index in 0..offsets.len() {
        while asked < offsets.len().min(index + CELLS) {
            queue.read(asked % CELLS, 0, 0..BLOCK as u32, offsets[asked]);
            asked += 1;
        }
        let cell = index % CELLS;
        loop {
            queue.enter(usize::from(!has_arrived[cell]))?;
            while let Some((cell, result)) = queue.completion() {
                ensure!(result >= 0, io::Error::from_raw_os_error(-result));
                whole(result as usize, BLOCK)?;
                has_arrived[cell] = true;
            }
            if std::mem::take(&mut has_arrived[cell]) {
                break;
            }
        }
        hash = hash_block(queue.cell(cell)[..].try_into()?, hash);
    }
    Ok(hash)
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let reads = bench.scaled(READS);
    let blocks = (reads * SPREAD) as u64;
    let file = &fixture::block_file(&bench.dir.join("cold"), blocks)?;
    if !evict(file)? {
        return Ok(Measured::without("the file system keeps its files cached"));
    }
    // Otherwise the kernel's own guesses would bring in blocks that come later.
    fadvise(file, 0, None, Advice::Random)?;
    let mut offsets = Vec::from_iter((0..blocks).map(|block| block * BLOCK as u64));
    fastrand::Rng::with_seed(1).shuffle(&mut offsets);
    let (offsets, ring) = (&offsets[..reads], bench.ring);
    Row::new(reads)
        .reset(|| {
            ensure!(evict(file)?, "a part of the file stays cached");
            Ok(())
        })
        .variant(COSY, || {
            Ok(ring.run_blocking(compound::with_prefetch(file, offsets))?)
        })
        .variant(SYSCALLS, || Ok(with_prefetch(file, offsets)?))
        .variant_with(URING, || queue(file), |queue| with_uring(queue, offsets))
        .variant(ON_DEMAND, || {
            Ok(ring.run_blocking(compound::on_demand(file, offsets))?)
        })
        .measure(bench)
}
