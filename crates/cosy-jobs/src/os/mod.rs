//! What the ioengines need from Linux. All of the crate's `unsafe` code is here.

pub mod cells;
pub mod queue;
pub mod ring;
pub(crate) mod usage;

use anyhow::Result;
use memmap2::{MmapMut, MmapOptions};

pub(crate) const PAGE: usize = 4096;

/// A page-aligned buffer.
pub fn buffer(len: usize) -> Result<MmapMut> {
    Ok(MmapOptions::new().len(len).populate().map_anon()?)
}
