//! Which blocks of a file random I/O has visited.

/// A bit for each block, and above that a bit for each full word, and so on. Finding the next free
/// block thus takes logarithmic time, also when few are left.
pub struct Visited {
    blocks: u64,
    levels: Vec<Vec<u64>>,
}

impl Visited {
    pub fn new(blocks: u64) -> Visited {
        let mut levels = Vec::new();
        let mut words = blocks;
        while levels.is_empty() || words > 1 {
            words = words.div_ceil(64);
            levels.push(vec![0; words as usize]);
        }
        Visited { blocks, levels }
    }

    pub fn clear(&mut self) {
        // Fresh zeros take no memory until they are written.
        *self = Visited::new(self.blocks);
    }

    /// The first free block from `block` on, going round at the end.
    #[inline]
    pub fn free_from(&self, block: u64) -> Option<u64> {
        let from = |block| self.first_zero(0, block).filter(|&free| free < self.blocks);
        from(block).or_else(|| from(0))
    }

    fn first_zero(&self, level: usize, from: u64) -> Option<u64> {
        let words = self.levels.get(level)?;
        let zeros = !words.get((from / 64) as usize)? >> (from % 64);
        if zeros != 0 {
            return Some(from + u64::from(zeros.trailing_zeros()));
        }
        let word = self.first_zero(level + 1, from / 64 + 1)?;
        Some(word * 64 + u64::from(words.get(word as usize)?.trailing_ones()))
    }

    /// Visits up to `count` blocks from `first` on, until one is not free. Returns their number.
    #[inline]
    pub fn visit(&mut self, first: u64, count: u64) -> u64 {
        let blocks = first..self.blocks.min(first + count);
        blocks.take_while(|&block| self.set(block)).count() as u64
    }

    #[inline]
    fn set(&mut self, mut bit: u64) -> bool {
        if self.levels[0][(bit / 64) as usize] >> (bit % 64) & 1 == 1 {
            return false;
        }
        for words in &mut self.levels {
            let word = &mut words[(bit / 64) as usize];
            *word |= 1 << (bit % 64);
            if *word != u64::MAX {
                break;
            }
            bit /= 64;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_finds_the_same_blocks_as_an_ordered_set() {
        let mut random = fastrand::Rng::with_seed(1);
        for blocks in [1, 63, 64, 65, 4095, 4096, 4097, 9000] {
            let mut visited = Visited::new(blocks);
            let mut free = BTreeSet::from_iter(0..blocks);
            while !free.is_empty() {
                let from = random.u64(..blocks);
                let first = *free.range(from..).next().or(free.first()).unwrap();
                assert_eq!(visited.free_from(from), Some(first));
                let taken = (first..first + 3).take_while(|block| free.remove(block));
                assert_eq!(visited.visit(first, 3), taken.count() as u64);
            }
            assert_eq!(visited.free_from(0), None);
        }
    }
}
