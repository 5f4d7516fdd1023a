//! `filter`: reads 8 KiB, XORs each word with a key stream, and writes it over another file.

use anyhow::Result;
use cosy_bench_twins::filter::{PIECE, compound, filter, filter_mapped};

use super::peer::SYSCALLS;
use crate::fixture::{self, BLOCK};
use crate::measure::{Bench, COSY, MMAP, Measured, Row};
use crate::os;

const PIECES: usize = 512;
const KEY: u64 = 0x2545_f491_4f6c_dd1d;

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let pieces = bench.scaled(PIECES);
    let (len, blocks) = ((pieces * PIECE) as u64, (pieces * PIECE / BLOCK) as u64);
    let from = &fixture::block_file(&bench.dir.join("from"), blocks)?;
    let to = &fixture::block_file(&bench.dir.join("to"), blocks)?;
    let compound = || compound::filter(from, to, len, KEY);
    Row::new(pieces)
        .reset(|| fixture::fill(to, blocks, 2))
        .digest(|| fixture::digest(to, 0))
        .variant(COSY, || Ok(bench.ring.run_blocking(compound())?))
        .variant(SYSCALLS, || Ok(filter(from, to, len, KEY)?))
        .variant(MMAP, || Ok(filter_mapped(&os::map(from)?, to, KEY)?))
        .measure(bench)
}
