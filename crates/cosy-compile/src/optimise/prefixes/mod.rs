//! Proves that what looks at a buffer stays within a prefix that has been written.
//!
//! A **buffer** is an array that is zeroed, or one of the run's slices. A window holds an earlier
//! run's bytes, so the proof must be complete. It is made while values are propagated.

mod bounds;
mod claims;
mod guesses;
mod joins;
mod parts;
mod watch;

pub(super) use self::joins::Join;
pub(super) use self::parts::Parts;
pub use self::watch::{Buffer, MIN_FOLLOWED_BYTES, Subject, Watch};
