//! The sizes in which windows come.

const SMALLEST_WINDOW: usize = 256;
pub(super) const PAGE: usize = 4096;
/// Up to here windows come in powers of two, and above in four sizes for each doubling.
const COARSE_LIMIT: usize = 4 * PAGE;
/// The number of size classes. A pool has as many again, for windows with heaps.
pub(super) const CLASSES: usize = class_of(cosy_sys::COSY_MAX_WINDOW as usize).0 + 1;

/// The size class for `bytes`, and its capacity. A window is aligned to its capacity or to a page.
#[inline]
pub(super) const fn class_of(bytes: usize) -> (usize, usize) {
    let last = bytes.saturating_sub(SMALLEST_WINDOW) + SMALLEST_WINDOW - 1;
    let bits = last.ilog2();
    if last < COARSE_LIMIT {
        return (bits as usize, 2 << bits);
    }
    let quarters = last >> (bits - 2);
    (
        4 * bits as usize + quarters - 46,
        (quarters + 1) << (bits - 2),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_ordered_aligned_and_waste_at_most_a_quarter() {
        let mut previous = class_of(1);
        for bytes in (1..1 << 22).step_by(127).chain([1 << 30]) {
            let (class, capacity) = class_of(bytes);
            assert!(capacity >= bytes);
            assert!(capacity.is_power_of_two() || capacity.is_multiple_of(PAGE));
            assert!(capacity <= COARSE_LIMIT || capacity <= bytes + bytes / 4);
            assert_eq!(class.cmp(&previous.0), capacity.cmp(&previous.1));
            previous = (class, capacity);
        }
    }
}
