//! The name of a run in its driver.

/// It lasts from the run's start until its job is taken.
pub(crate) type Key = u32;
