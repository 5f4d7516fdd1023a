//! Writes the tree that the `btree` workloads search, and chooses their keys.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;

use crate::fixture::{self, BLOCK};
use crate::measure::Bench;

const DEPTH: u32 = 4;

const LEAVES: usize = 8000;

const ENTRIES_PER_LEAF: usize = 255;

/// A tree's file, and the keys to look up.
pub struct Tree {
    pub path: PathBuf,
    pub file: File,
    pub keys: Vec<u64>,
}

impl Tree {
    /// The tree holds the even keys, and one lookup in eight is for an odd one.
    pub fn create(bench: &Bench<'_>, lookups: usize) -> Result<Tree> {
        let fanout = (bench.scaled(LEAVES) as f64).cbrt().round().max(2.0) as usize;
        let path = bench.dir.join("tree");
        let file = fixture::empty_file(&path)?;
        write_pages(&file, fanout)?;
        file.sync_all()?;
        let records = (fanout.pow(DEPTH - 1) * ENTRIES_PER_LEAF) as u64;
        let mut random = fastrand::Rng::with_seed(1);
        let key = |turn| 2 * random.u64(..records) + u64::from(turn % 8 == 7);
        let keys = (0..bench.scaled(lookups)).map(key).collect();
        Ok(Tree { path, file, keys })
    }
}

/// Writes the levels from the root down, so that page `n`'s children follow page `n * fanout`.
fn write_pages(file: &File, fanout: usize) -> Result<()> {
    let mut out = BufWriter::with_capacity(16 * BLOCK, file);
    let mut child = 0;
    for height in (0..DEPTH).rev() {
        let (count, keys_apart) = match height {
            0 => (ENTRIES_PER_LEAF, 2),
            _ => (fanout, 2 * ENTRIES_PER_LEAF * fanout.pow(height - 1)),
        };
        for number in 0..fanout.pow(DEPTH - 1 - height) {
            let mut page = [[[0; 8]; 2]; BLOCK / 16];
            page[0] = [count as u64, height.into()].map(u64::to_le_bytes);
            for (index, entry) in page[1..=count].iter_mut().enumerate() {
                let key = ((number * count + index) * keys_apart) as u64;
                child += BLOCK as u64;
                let value = if height == 0 {
                    key.wrapping_mul(key)
                } else {
                    child
                };
                *entry = [key, value].map(u64::to_le_bytes);
            }
            out.write_all(page.as_flattened().as_flattened())?;
        }
    }
    Ok(out.flush()?)
}
