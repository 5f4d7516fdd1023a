//! The addresses that runs in the kernel can reach.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::os::fork::PerProcess;

/// The end of each range, by its start.
static RANGES: PerProcess<BTreeMap<usize, usize>> = PerProcess::new();
/// It spares the lock where there is no kernel engine.
static IS_USED: AtomicBool = AtomicBool::new(false);

pub(super) fn add(range: Range<usize>) {
    IS_USED.store(true, Ordering::Relaxed);
    RANGES.lock().insert(range.start, range.end);
}

pub(super) fn remove(start: usize) {
    RANGES.lock().remove(&start);
}

pub(super) fn contains(address: usize) -> bool {
    IS_USED.load(Ordering::Relaxed)
        && (RANGES.lock().range(..=address).next_back()).is_some_and(|(_, &end)| address < end)
}
