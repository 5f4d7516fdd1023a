//! Copies a file, and XORs each word with a key stream on the way.

use cosy::prelude::*;

twins! {
    /// The bytes that are read and written at once.
    pub const PIECE: usize = 8192;

    /// Marsaglia's xorshift.
    fn next_key(mut key: u64) -> u64 {
        key ^= key << 13;
        key ^= key >> 7;
        key ^ key << 17
    }

    /// Filters `len` bytes, which are whole pieces. Gives the last key.
    pub fn filter(from: &File, to: &File, len: u64, mut key: u64) -> Result<u64> {
        let mut piece = [0u8; PIECE];
        let mut offset = 0;
        while offset < len {
            from.read_exact_at(&mut piece, offset)?;
            for word in piece.chunks_exact_mut(8) {
                key = next_key(key);
                let plain = u64::from_le_bytes(word[..].try_into().unwrap());
                word.copy_from_slice(&(plain ^ key).to_le_bytes());
            }
            to.write_all_at(&piece, offset)?;
            offset += PIECE as u64;
        }
        Ok(key)
    }
}

/// As [`filter`], from a mapped file.
pub fn filter_mapped(from: &[u8], to: &File, mut key: u64) -> Result<u64> {
    let mut piece = [[0; 8]; PIECE / 8];
    for (index, source) in from.as_chunks::<PIECE>().0.iter().enumerate() {
        for (word, &plain) in piece.iter_mut().zip(source.as_chunks().0) {
            key = next_key(key);
            *word = (u64::from_le_bytes(plain) ^ key).to_le_bytes();
        }
        to.write_all_at(piece.as_flattened(), (index * PIECE) as u64)?;
    }
    Ok(key)
}
