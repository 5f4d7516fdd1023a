//! How the compiler and the code that it writes compare their layouts of a shared type.

/// A hash of a size, an alignment, and the offsets and hashes of the parts.
pub const fn layout_print(bytes: u64, align: u64, parts: &[u64]) -> u64 {
    const fn mix(hash: u64, word: u64) -> u64 {
        (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
    let (mut hash, mut index) = (mix(mix(1, bytes), align), 0);
    while index < parts.len() {
        (hash, index) = (mix(hash, parts[index]), index + 1);
    }
    hash
}
