//! What the ioengines need from Linux. All of the crate's `unsafe` code is here.

pub(crate) mod aio;
pub mod cells;
pub mod queue;
pub mod ring;
pub(crate) mod usage;

use anyhow::Result;
use memmap2::{MmapMut, MmapOptions};
use rustix::time::{ClockId, clock_gettime};

pub(crate) const PAGE: usize = 4096;

/// A page-aligned buffer.
pub fn buffer(len: usize) -> Result<MmapMut> {
    Ok(MmapOptions::new().len(len).populate().map_anon()?)
}

/// The clock that a compound reads too, in nanoseconds.
#[inline]
pub(crate) fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
