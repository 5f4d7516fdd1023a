//! The name of a run in its driver.

/// The driver's owner chooses it, from small numbers. It lasts until the run's job is taken.
pub(crate) type Key = u32;

/// The keys from here on are the driver's own, for the waits of strands.
pub(crate) const TOKEN: Key = 1 << 31;
