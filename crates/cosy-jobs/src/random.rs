//! The random numbers of a job. They equal fio's, so a job does the same I/Os under both tools.

use crate::config::Job;

const DEFAULT_SEED: u64 = 0x89;
/// What fio seeds the offsets of a job from, unless the run is not to repeat.
const OFFSET_SEED: u64 = 0xb189_9bed;
const SEED_MULTIPLIER: u64 = 0x9e37_0001;

/// For each component of L'Ecuyer's taus88: its degree `k`, and the shifts `q` and `s`.
const COMPONENTS: [(u32, u32, u32); 3] = [(31, 13, 12), (29, 2, 4), (28, 3, 17)];

/// A combined Tausworthe generator.
pub struct Stream([u32; 3]);

impl Stream {
    fn new(seed: u64) -> Stream {
        let mut previous = 53u32;
        let mut stream = Stream([1, 7, 15].map(|least| {
            previous = previous.wrapping_mul(69069) ^ seed as u32;
            previous += if previous < least { least } else { 0 };
            previous
        }));
        for _warm_up in 0..6 {
            stream.word();
        }
        stream
    }

    #[inline]
    pub fn word(&mut self) -> u32 {
        let mut word = 0;
        for (state, (k, q, s)) in self.0.iter_mut().zip(COMPONENTS) {
            let feedback = (*state << q ^ *state) >> (k - s);
            *state = (*state & u32::MAX << (32 - k)) << s ^ feedback;
            word ^= *state;
        }
        word
    }

    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        let mut fraction = u64::from(self.word()) << 32;
        if bound > u32::MAX.into() {
            fraction |= u64::from(self.word());
        }
        ((u128::from(fraction) * u128::from(bound)) >> 64) as u64
    }
}

/// A stream for each choice, so that one does not disturb another.
pub struct Streams {
    /// Of reads and of writes.
    pub lengths: [Stream; 2],
    pub mix: Stream,
    pub offsets: Stream,
    pub file_sizes: Stream,
}

impl Streams {
    pub fn new(job: &Job) -> Streams {
        let options = &job.spec.options;
        let base = match options.randseed {
            Some(seed) => seed,
            None if options.randrepeat => DEFAULT_SEED,
            None => fastrand::u64(..),
        };
        let stream = |index: u32| {
            let scrambled = base.wrapping_mul(SEED_MULTIPLIER.wrapping_pow(4 + index));
            let seed = scrambled.wrapping_mul(job.number);
            Stream::new(seed.wrapping_add(index.into()))
        };
        Streams {
            // A job that verifies reads the lengths that one which writes has drawn.
            lengths: [stream(0), stream(options.verify.is_none().into())],
            mix: stream(4),
            offsets: match Streams::repeat(job) {
                true => Stream::new(OFFSET_SEED * job.number),
                false => stream(6),
            },
            file_sizes: stream(7),
        }
    }

    /// Whether every pass of the job starts from the same seeds.
    pub fn repeat(job: &Job) -> bool {
        job.spec.options.randrepeat && job.spec.options.randseed.is_none()
    }
}
