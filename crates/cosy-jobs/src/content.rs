//! What a job writes, and how `verify` checks it.
//!
//! Verified blocks have fio's format, so either tool can check what the other wrote. Each piece of
//! a block starts with this, in little-endian:
//!
//! | Bytes | Hold |
//! |---|---|
//! | 0 to 4 | `0xacca`, and the kind of checksum |
//! | 4 to 8 | the piece's length |
//! | 8 to 16 | a number that tells this pass from earlier ones |
//! | 16 to 24 | the piece's offset in the file |
//! | 24 to 36 | a time and counters, which are zero here |
//! | 36 to 40 | the CRC32C of the above |
//! | from 40 | the checksum of all that follows it |

use std::sync::LazyLock;

use anyhow::{Result, ensure};

use crate::config::{Checksum, Job, Options};
use crate::os::PAGE;

const MAGIC: [u8; 2] = 0xacca_u16.to_le_bytes();
const HEADER_BYTES: usize = 40;
const SIGNED_BYTES: usize = 36;
const GENERATION: std::ops::Range<usize> = 8..16;

static FIRST_GENERATION: LazyLock<u64> = LazyLock::new(|| fastrand::u32(..).into());

/// What is done to a block before each write, unless it gets checksums.
#[derive(Clone, Copy, PartialEq)]
pub enum Refresh {
    Nothing,
    /// A word in each page changes, which is enough to defeat deduplication.
    Stamp,
    Noise,
    /// For a buffer that reads go to as well.
    Zeros,
}

impl Refresh {
    pub fn of(options: &Options) -> Refresh {
        match options {
            _ if options.zero_buffers && options.rw.reads => Refresh::Zeros,
            _ if options.zero_buffers => Refresh::Nothing,
            _ if options.refill_buffers => Refresh::Noise,
            _ if options.scramble_buffers => Refresh::Stamp,
            _ => Refresh::Nothing,
        }
    }
}

/// Gives a new buffer, which holds zeros, its first content.
pub fn fill(buffer: &mut [u8], options: &Options) {
    if !options.zero_buffers {
        fastrand::fill(buffer);
    }
}

pub struct Content {
    refresh: Refresh,
    checksum: Option<Checksum>,
    piece_bytes: usize,
    /// Tells the blocks of this pass from those of earlier ones.
    pub generation: u64,
    /// Clones that share a file are not in step, so all their passes are one generation.
    is_shared: bool,
    /// Whether the blocks that are read must be those of this generation.
    is_own: bool,
    random: fastrand::Rng,
}

impl Content {
    pub fn new(job: &Job) -> Content {
        let options = &job.spec.options;
        Content {
            refresh: Refresh::of(options),
            checksum: options.verify,
            piece_bytes: job.spec.verified_bytes() as usize,
            generation: *FIRST_GENERATION,
            is_shared: options.numjobs > 1 && !options.filename.is_empty(),
            is_own: options.rw.writes,
            random: fastrand::Rng::new(),
        }
    }

    pub fn start_pass(&mut self) {
        self.generation += u64::from(!self.is_shared);
    }

    /// Makes `block`, which [`fill`] has filled, ready to be written at `offset`.
    #[inline]
    pub fn prepare(&mut self, block: &mut [u8], offset: u64) {
        let Some(checksum) = self.checksum else {
            match self.refresh {
                Refresh::Nothing => {}
                Refresh::Stamp => {
                    for word in block.chunks_mut(PAGE).filter_map(|p| p.first_chunk_mut()) {
                        *word = self.random.u64(..).to_le_bytes();
                    }
                }
                Refresh::Noise => self.random.fill(block),
                Refresh::Zeros => block.fill(0),
            }
            return;
        };
        self.random.fill(block);
        let offsets = (offset..).step_by(self.piece_bytes);
        for (piece, offset) in block.chunks_exact_mut(self.piece_bytes).zip(offsets) {
            let (header, rest) = piece.split_at_mut(HEADER_BYTES);
            header.copy_from_slice(&self.header(checksum, offset));
            let (sum, data) = rest.split_at_mut(sum_bytes(checksum));
            sum.copy_from_slice(&digest(checksum, data)[..sum.len()]);
        }
    }

    fn header(&self, checksum: Checksum, offset: u64) -> [u8; HEADER_BYTES] {
        let mut header = [0; HEADER_BYTES];
        header[..2].copy_from_slice(&MAGIC);
        header[2] = match checksum {
            Checksum::Md5 => 2,
            Checksum::Crc32c => 5,
        };
        header[4..8].copy_from_slice(&(self.piece_bytes as u32).to_le_bytes());
        header[GENERATION].copy_from_slice(&self.generation.to_le_bytes());
        header[16..24].copy_from_slice(&offset.to_le_bytes());
        let crc = crc(&header[..SIGNED_BYTES]);
        header[SIGNED_BYTES..].copy_from_slice(&crc);
        header
    }

    pub fn check(&self, block: &[u8], offset: u64) -> Result<()> {
        let Some(checksum) = self.checksum else {
            return Ok(());
        };
        let offsets = (offset..).step_by(self.piece_bytes);
        for (piece, offset) in block.chunks_exact(self.piece_bytes).zip(offsets) {
            let (header, rest) = piece.split_at(HEADER_BYTES);
            let (sum, data) = rest.split_at(sum_bytes(checksum));
            let expected = self.header(checksum, offset);
            let agrees = |range: std::ops::Range<usize>| header[range.clone()] == expected[range];
            let is_signed = header[SIGNED_BYTES..] == crc(&header[..SIGNED_BYTES]);
            let is_intact = *sum == digest(checksum, data)[..sum.len()];
            for (holds, fault) in [
                (agrees(0..2), "was not written with verify"),
                (is_signed, "has a damaged header"),
                (agrees(2..4), "has another kind of checksum"),
                (agrees(4..8), "was written with another bs"),
                (agrees(16..24), "belongs at another offset"),
                (!self.is_own || agrees(GENERATION), "is from another pass"),
                (is_intact, "does not match its checksum"),
            ] {
                ensure!(holds, "verify: the block at offset {offset} {fault}");
            }
        }
        Ok(())
    }
}

/// fio leaves out the final inversion.
fn crc(bytes: &[u8]) -> [u8; 4] {
    (!crc32c::crc32c(bytes)).to_le_bytes()
}

fn sum_bytes(checksum: Checksum) -> usize {
    match checksum {
        Checksum::Crc32c => 4,
        Checksum::Md5 => 16,
    }
}

/// The checksum, padded with zeros.
fn digest(checksum: Checksum, data: &[u8]) -> [u8; 16] {
    match checksum {
        Checksum::Crc32c => u128::from(u32::from_le_bytes(crc(data))).to_le_bytes(),
        Checksum::Md5 => md5::compute(data).0,
    }
}
