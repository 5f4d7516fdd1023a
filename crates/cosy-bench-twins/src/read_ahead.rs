//! Hashes blocks of a file in an order that the program knows and the kernel cannot guess.

use cosy::prelude::*;

twins! {
    const BLOCK: usize = 4096;
    /// How many blocks are asked for beyond the present one.
    pub const AHEAD: usize = 8;

    /// FNV-1a, continuing from `hash`.
    fn work_on(block: &[u8], mut hash: u64) -> u64 {
        for &byte in block {
            hash = (hash ^ byte as u64).wrapping_mul(0x100_0000_01b3);
        }
        hash
    }

    pub fn with_prefetch(file: &File, offsets: &[u64]) -> Result<u64> {
        let mut block = [0u8; BLOCK];
        let mut hash = 0;
        for &offset in offsets.iter().take(AHEAD) {
            file.advise(offset, BLOCK as u32, libc::POSIX_FADV_WILLNEED)?;
        }
        for (index, &offset) in offsets.iter().enumerate() {
            if let Some(&later) = offsets.get(index + AHEAD) {
                file.advise(later, BLOCK as u32, libc::POSIX_FADV_WILLNEED)?;
            }
            file.read_exact_at(&mut block, offset)?;
            hash = work_on(&block, hash);
        }
        Ok(hash)
    }

    pub fn on_demand(file: &File, offsets: &[u64]) -> Result<u64> {
        let mut block = [0u8; BLOCK];
        let mut hash = 0;
        for &offset in offsets {
            file.read_exact_at(&mut block, offset)?;
            hash = work_on(&block, hash);
        }
        Ok(hash)
    }
}

/// The work on one block, for a peer that reads in its own way.
pub fn hash_block(block: &[u8; BLOCK], hash: u64) -> u64 {
    work_on(block, hash)
}
