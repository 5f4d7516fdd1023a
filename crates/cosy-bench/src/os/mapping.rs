//! Mappings of fixtures.

use std::fs::File;
use std::io;

use anyhow::Result;
use memmap2::{Mmap, MmapMut, MmapOptions};

/// Maps a fixture, with its page tables filled in.
pub fn map(file: &File) -> Result<Mmap> {
    // SAFETY: fixtures lie in a private folder, and no workload writes one that it maps.
    Ok(unsafe { MmapOptions::new().populate().map(file) }?)
}

/// As [`map`], for a workload that changes the fixture through it.
pub fn map_mut(file: &File) -> Result<MmapMut> {
    // SAFETY: fixtures lie in a private folder, and no workload uses one twice at once.
    Ok(unsafe { MmapOptions::new().populate().map_mut(file) }?)
}

/// How many pages of a fixture are in the page cache.
pub fn cached_pages(file: &File) -> Result<usize> {
    let map = MmapOptions::new().map_raw_read_only(file)?;
    let mut pages = vec![0u8; map.len().div_ceil(rustix::param::page_size())];
    // SAFETY: the range is mapped, and `pages` has a byte for each page of it.
    match unsafe { libc::mincore(map.as_mut_ptr().cast(), map.len(), pages.as_mut_ptr()) } {
        0 => Ok(pages.iter().filter(|&page| page & 1 != 0).count()),
        _ => Err(io::Error::last_os_error().into()),
    }
}
