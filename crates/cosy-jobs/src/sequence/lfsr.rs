//! `random_generator=lfsr`: a shift register that visits each block once, and needs no map.

/// For each width from 3 bits on, the other taps of a register with the longest period.
#[rustfmt::skip]
const TAPS: [&[u8]; 59] = [
    &[2], &[3], &[3], &[5], &[6], &[6, 5, 4], &[5], &[7], &[9], &[6, 4, 1], &[4, 3, 1], &[5, 3, 1],
    &[14], &[15, 13, 4], &[14], &[11], &[6, 2, 1], &[17], &[19], &[21], &[18], &[23, 22, 17], &[22],
    &[6, 2, 1], &[5, 2, 1], &[25], &[27], &[6, 4, 1], &[28], &[31, 29, 1], &[20], &[27, 2, 1],
    &[33], &[25], &[5, 4, 3, 2, 1], &[6, 5, 1], &[35], &[38, 21, 19], &[38], &[41, 20, 19],
    &[42, 38, 37], &[43, 18, 17], &[44, 42, 41], &[45, 26, 25], &[42], &[47, 21, 20], &[40],
    &[49, 24, 23], &[50, 36, 35], &[49], &[52, 38, 37], &[53, 18, 17], &[31], &[55, 35, 34], &[50],
    &[39], &[58, 38, 37], &[59], &[60, 46, 45],
];
const MIN_BITS: u32 = 3;

pub struct Lfsr {
    blocks: u64,
    top_bit: u64,
    taps: u64,
    first: u64,
    state: u64,
    left: u64,
}

impl Lfsr {
    pub fn new(blocks: u64, seed: u64) -> Lfsr {
        let bits = (u64::BITS - blocks.leading_zeros()).max(MIN_BITS);
        let (top_bit, all) = (1 << (bits - 1), (1 << bits) - 1);
        let others = TAPS[(bits - MIN_BITS) as usize].iter();
        // The feedback is inverted, so the state that never changes is that of all ones.
        let first = (seed & all) % all;
        let mut lfsr = Lfsr {
            blocks,
            top_bit,
            taps: others.fold(top_bit, |taps, tap| taps | 1 << (tap - 1)),
            first,
            state: first,
            left: blocks,
        };
        // Only fio's first pass starts a step further.
        lfsr.step();
        lfsr
    }

    pub fn rewind(&mut self) {
        if self.left != self.blocks {
            (self.state, self.left) = (self.first, self.blocks);
        }
    }

    #[inline]
    fn step(&mut self) -> u64 {
        let feedback = if self.state & 1 == 0 { self.taps } else { 0 };
        self.state = (self.state >> 1 | self.top_bit) ^ feedback;
        self.state
    }

    #[inline]
    pub fn block(&mut self) -> Option<u64> {
        self.left = self.left.checked_sub(1)?;
        while self.step() >= self.blocks {}
        Some(self.state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_block_comes_once_from_any_seed() {
        for blocks in (0..=16).flat_map(|bits| [(1 << bits) - 1, 1 << bits]) {
            for seed in [0, u64::MAX] {
                let mut lfsr = Lfsr::new(blocks, seed);
                let mut visits = vec![0; blocks as usize];
                std::iter::from_fn(|| lfsr.block()).for_each(|block| visits[block as usize] += 1);
                assert!(visits.iter().all(|&count| count == 1), "{blocks} blocks");
            }
        }
        assert!(Lfsr::new(crate::config::MAX_BYTES, 1).block().is_some());
    }
}
