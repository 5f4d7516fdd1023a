//! `multi-get`: fetches eight random blocks at once with `O_DIRECT`, and gives a word of each.

use std::fs::File;
use std::os::fd::AsFd;

use anyhow::Result;
use cosy::{Shared, cosy};

use super::peer::{SYSCALLS, URING, finish_blocks, read_exact_at};
use crate::fixture::{self, BLOCK, first_word};
use crate::measure::{Bench, COSY, Measured, Row};
use crate::os::{self, uring::Uring};

const BLOCKS: usize = 4096;
const GETS: usize = 128;

cosy! {
    const AT_ONCE: usize = 8;

    fn get(file: &File, offsets: [u64; AT_ONCE]) -> Result<[u64; AT_ONCE]> {
        let mut words = [0; AT_ONCE];
        thread::scope(|s| {
            let reads = offsets.map(|offset| s.spawn(move || -> Result<u64> {
                let mut block = Aligned::new([0u8; 4096]);
                file.read_exact_at(&mut block, offset)?;
                Ok(u64::from_le_bytes(block[..8].try_into().unwrap()))
            }));
            for (word, read) in words.iter_mut().zip(reads) {
                *word = read.join().unwrap()?;
            }
            Ok(words)
        })
    }
}

type Words = [u64; AT_ONCE];

fn with_syscalls(file: &File, mut words: Words, block: &mut [u8]) -> Result<Words> {
    for word in &mut words {
        read_exact_at(file, block, *word)?;
        *word = first_word(block);
    }
    Ok(words)
}

fn with_uring(offsets: Words, uring: &mut Uring<'_>) -> Result<Words> {
    for (cell, offset) in offsets.into_iter().enumerate() {
        uring.read(0, cell, BLOCK, offset);
    }
    finish_blocks(uring, AT_ONCE)?;
    Ok(std::array::from_fn(|cell| first_word(uring.cell(cell))))
}

/// Makes one get after another. The checksum depends on the order of the words.
fn get_all(gets: &[Words], mut get: impl FnMut(Words) -> Result<Words>) -> Result<u64> {
    let mix = |sum: u64, word| sum.wrapping_mul(31).wrapping_add(word);
    let add = |sum, &offsets| Ok(get(offsets)?.into_iter().fold(sum, mix));
    gets.iter().try_fold(0, add)
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let (path, blocks) = (bench.dir.join("blocks"), bench.scaled(BLOCKS) as u64);
    fixture::block_file(&path, blocks)?;
    let Some(file) = fixture::open_direct(&path)? else {
        return Ok(Measured::without(fixture::NO_DIRECT));
    };
    let file = &Shared::new(file);
    let mut random = fastrand::Rng::with_seed(1);
    let draw = |_| [(); AT_ONCE].map(|()| random.u64(..blocks) * BLOCK as u64);
    let gets = &Vec::from_iter((0..bench.scaled(GETS)).map(draw));
    let with_cosy = |offsets| Ok(bench.ring.run_blocking(get(file, offsets))?);
    Row::new(gets.len())
        .variant(COSY, || get_all(gets, with_cosy))
        .variant_with(
            SYSCALLS,
            || os::buffer(BLOCK),
            |block| get_all(gets, |offsets| with_syscalls(file, offsets, block)),
        )
        .variant_with(
            URING,
            || Uring::new(&[file.as_fd()], AT_ONCE, BLOCK),
            |uring| get_all(gets, |offsets| with_uring(offsets, uring)),
        )
        .measure(bench)
}
