//! Random choices that favour the awkward.

pub struct Random(pub u64);

impl Random {
    /// SplitMix64.
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.word() % bound as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A size of at most `most`, which is often at or next to the edge of a sector or a page.
    pub fn size(&mut self, most: usize) -> usize {
        let size = match self.below(16) {
            0 => 0,
            1..=4 => 1 + self.below(64),
            5 => 511 + self.below(3),
            6..=8 => 4096 * (1 + self.below(2)),
            9..=10 => 4096 * (1 + self.below(4)) + self.below(3) - 1,
            11..=14 => self.below(6000),
            _ => self.below(most + 1),
        };
        size.min(most)
    }

    /// A size that direct I/O nearly always takes. The others are short, since how much of a long
    /// transfer is done before it is refused depends on where the file's blocks lie.
    pub fn aligned_size(&mut self, most: usize) -> usize {
        match self.below(12) {
            0 => self.size(most.min(511)),
            1 => (512 * self.below(12)).min(most),
            _ => (4096 * self.below(4)).min(most),
        }
    }

    /// An offset at which no file can be written.
    pub fn impossible_offset(&mut self) -> u64 {
        self.pick(&[u64::MAX, u64::MAX - 4095, 1 << 63, (1 << 63) - 1])
    }
}
