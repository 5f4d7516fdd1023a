//! The name of a run in its driver.

/// The driver's owner chooses it, from small numbers. It lasts until the run's job is taken.
pub(crate) type Key = u32;
