//! How an attempt at a step ends without a value.

use crate::engine::pause::Pause;

/// Why an attempt gave no value.
pub(in crate::engine) enum Stop {
    Errno(i32),
    /// It has made progress, and can go on at once.
    Again,
    /// It waits for a socket, pipe or timer, so its timeout applies.
    Wait(Pause),
    /// It waits for something else, and does so in an undo block too.
    Disk(Pause),
}

impl From<i32> for Stop {
    #[inline]
    fn from(errno: i32) -> Stop {
        Stop::Errno(errno)
    }
}

impl Stop {
    pub(super) const BLOCK: Stop = Stop::Disk(Pause::Block);
    pub(super) const WAITING_REQUEST: Stop = Stop::Wait(Pause::Request);
    pub(super) const DISK_REQUEST: Stop = Stop::Disk(Pause::Request);
}

pub(in crate::engine) type Tried<T = u64> = Result<T, Stop>;
