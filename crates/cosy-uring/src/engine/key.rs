//! The names of a run in its driver, and of a strand in its run.

/// The driver's owner chooses it, from small numbers. It lasts until the run's job is taken.
pub(crate) type Key = u32;

/// The keys from here on are the driver's own. Each is the token of a strand's wait.
pub(crate) const TOKEN: Key = 1 << 31;

/// A strand's place in its run. It is used again once the strand has been joined.
pub(super) type Id = u32;
