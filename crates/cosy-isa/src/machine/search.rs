//! The search of sorted keys.

use super::memory::reorder;
use crate::{Endian, Type};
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
    /// How many keys are less than `key`, or with `inclusive` not greater, and how many were looked at.
    #[inline]
    pub fn find(&self, key: u64, inclusive: bool) -> (usize, usize) {
        // With the sign bit flipped, signed numbers are in unsigned order.
        let flip = u64::from(self.ty.is_signed()) << 63;
        let limit = u128::from(key ^ flip) + u128::from(inclusive);
        let before = |value: u64| u128::from(value ^ flip) < limit;
        let decoded = |raw| before(self.ty.fit(reorder(self.ty, self.endian, raw)));
        match (self.ty.bytes(), self.endian) {
            (8, Endian::Little) => self.halve::<8>(before),
            (8, Endian::Big) => self.halve::<8>(|raw| before(raw.swap_bytes())),
            (4, _) => self.halve::<4>(decoded),
            (2, _) => self.halve::<2>(decoded),
            _ => self.halve::<1>(decoded),
        }
    }

    /// No predictor can guess these comparisons, so they are not branches.
    #[inline(always)]
    fn halve<const N: usize>(&self, before: impl Fn(u64) -> bool) -> (usize, usize) {
        let (mut low, mut len, mut looks) = (0, self.count, 0);
        while len != 0 {
            let middle = low + len / 2;
            let mut word = [0; 8];
            word[..N].copy_from_slice(&self.keys[middle * self.stride..][..N]);
            let is_before = before(u64::from_le_bytes(word));
            low = select_unpredictable(is_before, middle + 1, low);
            len = (len - usize::from(is_before)) / 2;
            looks += 1;
        }
        (low, looks)
    }
}
