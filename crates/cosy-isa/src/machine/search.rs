//! The search of sorted keys.

use super::memory::reorder;
use crate::codes::Type;
use crate::instruction::Endian;
use std::hint::select_unpredictable;

/// `count` keys that all lie in `keys`.
pub(super) struct Search<'a> {
    pub keys: &'a [u8],
    pub count: usize,
    pub stride: usize,
    pub ty: Type,
    pub endian: Endian,
}

impl Search<'_> {
    /// How many keys are less than `key`, or with `inclusive` not greater.
    #[inline(always)]
    pub fn find(&self, key: u64, inclusive: bool) -> usize {
        // With the sign bit flipped, signed numbers are in unsigned order.
        let flip = u64::from(self.ty.is_signed()) << 63;
        match (key ^ flip).checked_add(inclusive.into()) {
            None => self.count,
            Some(limit) if (self.ty, self.endian) == (Type::U64, Endian::Little) => {
                self.halve::<8>(|raw| raw < limit)
            }
            Some(limit) => self.find_decoded(flip, limit),
        }
    }

    fn find_decoded(&self, flip: u64, limit: u64) -> usize {
        let decoded = |raw| self.ty.fit(reorder(self.ty, self.endian, raw)) ^ flip < limit;
        match (self.ty.bytes(), self.endian) {
            (8, Endian::Little) => self.halve::<8>(|raw| raw ^ flip < limit),
            (8, Endian::Big) => self.halve::<8>(|raw| raw.swap_bytes() ^ flip < limit),
            (4, _) => self.halve::<4>(decoded),
            (2, _) => self.halve::<2>(decoded),
            _ => self.halve::<1>(decoded),
        }
    }

    /// No predictor can guess these comparisons, so they are not branches.
    #[inline(always)]
    fn halve<const N: usize>(&self, before: impl Fn(u64) -> bool) -> usize {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = (low + high) / 2;
            let at = middle * self.stride;
            let mut word = [0; 8];
            word[..N].copy_from_slice(&self.keys[at..at + N]);
            let is_before = before(u64::from_le_bytes(word));
            low = select_unpredictable(is_before, middle + 1, low);
            high = select_unpredictable(is_before, high, middle);
        }
        low
    }
}
