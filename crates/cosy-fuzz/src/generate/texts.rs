//! Random bytes for windows and files, in which searches and parsers find something.

const RANDOM_BYTES: usize = 1021;

pub(super) const RARE_BYTE: u8 = 0xfe;

pub(super) const TEXTS: [&[u8]; 6] = [
    b"01",
    b"-128",
    b"255",
    b"18446744073709551616",
    b"+9223372036854775807",
    b"0\x001a-00000001",
];

/// Bytes from so few that searches find something, and that some are numbers.
pub(super) fn text(rng: &mut fastrand::Rng, len: usize) -> Vec<u8> {
    let alphabet = &b"0101a-\0\xff"[..rng.usize(1..=8)];
    let letters: [u8; 8] = std::array::from_fn(|i| alphabet[i % alphabet.len()]);
    // A long text repeats, which is quicker to make.
    let mut bytes = vec![0; len.min(RANDOM_BYTES)];
    rng.fill(&mut bytes);
    bytes
        .iter_mut()
        .for_each(|byte| *byte = letters[usize::from(*byte) % letters.len()]);
    while bytes.len() < len {
        bytes.extend_from_within(..bytes.len().min(len - bytes.len()));
    }
    for _ in 0..len.min(4) {
        bytes[rng.usize(..len)] = RARE_BYTE;
    }
    bytes
}
