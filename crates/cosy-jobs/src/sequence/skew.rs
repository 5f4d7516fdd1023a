//! Draws blocks of which a few are hot, by the curves of `random_distribution`.

use crate::config::Curve;
use crate::random::Stream;

/// Scatters the hot blocks over the file: 2^64 divided by the square of the golden ratio.
const SCATTER: u64 = 0x61c8_8646_80b5_83eb;
/// Zipf's sum is cut off after this many terms, as in fio.
const MAX_TERMS: u64 = 10_000_000;
/// A normal number is the mean of this many uniform ones.
const ADDENDS: u64 = 12;

/// What a curve comes to for some number of blocks.
#[derive(Clone, Copy)]
pub struct Shape {
    pub blocks: u64,
    law: Law,
}

#[derive(Clone, Copy)]
enum Law {
    /// The method and names of Gray et al., "Quickly generating billion-record synthetic databases".
    Zipf {
        alpha: f64,
        eta: f64,
        zeta_2: f64,
        zeta_n: f64,
    },
    Pareto {
        power: f64,
    },
    Normal {
        spread: u64,
    },
}

impl Shape {
    pub fn new(curve: Curve, blocks: u64) -> Shape {
        let n = blocks as f64;
        let law = match curve {
            Curve::Zipf { theta } => {
                let term = |rank: u64| (1.0 / rank as f64).powf(theta);
                let zeta_2 = term(1) + term(2);
                let zeta_n = (1..=blocks.min(MAX_TERMS)).map(term).sum();
                Law::Zipf {
                    alpha: 1.0 / (1.0 - theta),
                    eta: (1.0 - (2.0 / n).powf(1.0 - theta)) / (1.0 - zeta_2 / zeta_n),
                    zeta_2,
                    zeta_n,
                }
            }
            Curve::Pareto { h } => Law::Pareto {
                power: h.ln() / (1.0 - h).ln(),
            },
            Curve::Normal { deviation } => Law::Normal {
                spread: ((n * deviation / 100.0).ceil() as u64).min(blocks / 2),
            },
        };
        Shape { blocks, law }
    }
}

/// The draws of one file.
pub struct Skew {
    shape: Shape,
    stream: Stream,
    shift: u64,
}

impl Skew {
    pub fn new(shape: Shape, centre: Option<f64>, seed: u64) -> Skew {
        let mut stream = Stream::narrow(seed);
        let at = |part: f64| (shape.blocks as f64 * part) as i64;
        let shift = match shape.law {
            Law::Normal { .. } => centre.map_or(0, |centre| (at(centre - 0.5) as u32).into()),
            _ => {
                let drawn = stream.word();
                centre.map_or(drawn, |centre| at(centre) as u64)
            }
        };
        Skew {
            shape,
            stream,
            shift,
        }
    }

    pub fn block(&mut self) -> u64 {
        let scattered = self.rank().wrapping_mul(SCATTER);
        scattered.wrapping_add(self.shift) % self.shape.blocks
    }

    fn rank(&mut self) -> u64 {
        let (blocks, stream) = (self.shape.blocks, &mut self.stream);
        let mut uniform = || stream.word() as f64 / f64::from(u32::MAX);
        match self.shape.law {
            Law::Zipf {
                alpha,
                eta,
                zeta_2,
                zeta_n,
            } => match uniform() {
                u if u * zeta_n < 1.0 => 0,
                u if u * zeta_n < zeta_2 => 1,
                u => (blocks as f64 * (eta * u - eta + 1.0).powf(alpha)) as u64,
            },
            Law::Pareto { power } => ((blocks - 1) as f64 * uniform().powf(power)) as u64,
            Law::Normal { spread } => {
                let sum: u64 = (0..ADDENDS).map(|_| stream.word() % (blocks + 1)).sum();
                let mean = sum.div_ceil(ADDENDS);
                let mut jitter = match spread {
                    0 => 0,
                    _ => stream.below(spread) as i64 - (spread / 2) as i64,
                };
                while jitter != 0 && mean.wrapping_add_signed(jitter) >= blocks {
                    jitter /= 2;
                }
                mean.wrapping_add_signed(jitter)
            }
        }
    }
}

/// What fio seeds a file's draws from. It is Jenkins's lookup3, except that it starts from another
/// constant, and takes only the low byte of each word before the last twelve bytes.
pub fn hash_of_name(name: &[u8]) -> u32 {
    let mut state = [0x61c8_8647u32.wrapping_add(name.len() as u32); 3];
    let mut chunks = name.chunks(12).peekable();
    while let Some(chunk) = chunks.next() {
        let is_last = chunks.peek().is_none();
        for (index, &byte) in chunk.iter().enumerate() {
            if is_last || index % 4 == 0 {
                let word = &mut state[index / 4];
                *word = word.wrapping_add(u32::from(byte) << (index % 4 * 8));
            }
        }
        if is_last {
            for (round, bits) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
                let (to, from) = ((round + 2) % 3, state[(round + 1) % 3]);
                state[to] = (state[to] ^ from).wrapping_sub(from.rotate_left(bits));
            }
        } else {
            for (round, bits) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
                let [to, other, from] = [0, 1, 2].map(|step| (round + step) % 3);
                state[to] = state[to].wrapping_sub(state[from]) ^ state[from].rotate_left(bits);
                state[from] = state[from].wrapping_add(state[other]);
            }
        }
    }
    state[2]
}
