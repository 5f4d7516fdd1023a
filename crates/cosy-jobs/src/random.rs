//! The random numbers of a job. They equal fio's, so a job does the same I/Os under both tools.

use crate::config::{Generator, Job};

const DEFAULT_SEED: u64 = 0x89;
/// What fio seeds the offsets of a job from, unless the run is not to repeat.
const OFFSET_SEED: u64 = 0xb189_9bed;
const SEED_MULTIPLIER: u64 = 0x9e37_0001;
const WARM_UP_WORDS: usize = 6;

/// For each component of L'Ecuyer's taus88: its degree `k`, and the shifts `q` and `s`.
const NARROW: [(u32, u32, u32); 3] = [(31, 13, 12), (29, 2, 4), (28, 3, 17)];
/// The same for his lfsr258.
const WIDE: [(u32, u32, u32); 5] = [
    (63, 1, 10),
    (55, 24, 5),
    (52, 3, 29),
    (47, 5, 23),
    (41, 3, 8),
];

/// A combined Tausworthe generator, of 32-bit words or of 64-bit ones.
pub enum Stream {
    Narrow([u32; 3]),
    Wide([u64; 5]),
}

macro_rules! seeded {
    ($word:ty, $seed:expr, $multiplier:expr, $least:expr) => {{
        let mut previous: $word = 53;
        $least.map(|least| {
            previous = previous.wrapping_mul($multiplier) ^ $seed as $word;
            previous += if previous < least { least } else { 0 };
            previous
        })
    }};
}

macro_rules! step {
    ($word:ty, $states:expr, $components:expr) => {{
        let mut word = 0;
        for (state, (k, q, s)) in $states.iter_mut().zip($components) {
            let feedback = (*state << q ^ *state) >> (k - s);
            *state = (*state & <$word>::MAX << (<$word>::BITS - k)) << s ^ feedback;
            word ^= *state;
        }
        word
    }};
}

impl Stream {
    pub fn narrow(seed: u64) -> Stream {
        Stream::Narrow(seeded!(u32, seed, 69069, [1, 7, 15])).warmed_up()
    }

    fn wide(seed: u64) -> Stream {
        Stream::Wide(seeded!(u64, seed, 6_906_969_069, [1, 7, 15, 33, 49])).warmed_up()
    }

    fn warmed_up(mut self) -> Stream {
        for _ in 0..WARM_UP_WORDS {
            self.word();
        }
        self
    }

    #[inline]
    pub fn word(&mut self) -> u64 {
        match self {
            Stream::Narrow(states) => u64::from(step!(u32, states, NARROW)),
            Stream::Wide(states) => step!(u64, states, WIDE),
        }
    }

    #[inline]
    pub fn max_word(&self) -> u64 {
        match self {
            Stream::Narrow(_) => u32::MAX.into(),
            Stream::Wide(_) => u64::MAX,
        }
    }

    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        let mut fraction = self.word();
        if let Stream::Narrow(_) = self {
            fraction <<= 32;
            if bound > u32::MAX.into() {
                fraction |= self.word();
            }
        }
        ((u128::from(fraction) * u128::from(bound)) >> 64) as u64
    }
}

/// A stream for each choice, so that one does not disturb another. A pair is for reads and writes.
pub struct Streams {
    pub lengths: [Stream; 2],
    pub mix: Stream,
    pub offsets: Stream,
    pub file_sizes: Stream,
    /// Whether an I/O is random, for `percentage_random`.
    pub randomness: [Stream; 2],
    pub zones: Stream,
    /// The times between I/Os, for `rate_process=poisson`.
    pub arrivals: [Stream; 2],
    /// That of `offsets`.
    pub offset_seed: u64,
}

impl Streams {
    pub fn new(job: &Job) -> Streams {
        let options = &job.spec.options;
        let base = match options.randseed {
            Some(seed) => seed,
            None if options.randrepeat => DEFAULT_SEED,
            None => fastrand::u64(..),
        };
        let seed = |index: u32| {
            let scrambled = base.wrapping_mul(SEED_MULTIPLIER.wrapping_pow(4 + index));
            let seed = scrambled.wrapping_mul(job.number);
            seed.wrapping_add(index.into())
        };
        let chosen = match options.random_generator {
            Generator::Tausworthe64 => Stream::wide,
            Generator::Tausworthe | Generator::Lfsr => Stream::narrow,
        };
        let offset_seed = match Streams::repeat(job) {
            true => OFFSET_SEED * job.number,
            false => seed(6),
        };
        Streams {
            // A job that verifies reads the lengths that one which writes has drawn.
            lengths: [0, options.verify.is_none().into()].map(seed).map(chosen),
            mix: Stream::narrow(seed(4)),
            offsets: chosen(offset_seed),
            file_sizes: chosen(seed(7)),
            randomness: [10, 10].map(seed).map(Stream::narrow),
            zones: Stream::narrow(seed(16)),
            arrivals: [15, 17].map(seed).map(Stream::narrow),
            offset_seed,
        }
    }

    /// Whether every pass of the job starts from the same seeds.
    pub fn repeat(job: &Job) -> bool {
        job.spec.options.randrepeat && job.spec.options.randseed.is_none()
    }
}
