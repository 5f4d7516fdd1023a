//! When a batch stops asking whether its reads are cached.
//!
//! A read that must not block costs an eighth more than a plain one. So once many runs in a row have
//! ended without a wait, a run that has the thread to itself reads plainly. If it misses the cache
//! after all, it keeps no other run waiting, and the batch loses only the chance to start more.

/// A miss in this many runs costs less than asking in each of them.
const TRUSTED_AFTER: u32 = 1024;
/// These runs still ask, so that few misses go by unseen.
const ASKS_EVERY: u32 = 16;

/// The runs in a row that have ended as soon as they had started.
#[derive(Default)]
pub(super) struct Streak(u32);

impl Streak {
    /// Whether the next run may do without asking.
    #[inline]
    pub(super) fn expects_hits(&self) -> bool {
        self.0 >= TRUSTED_AFTER && !self.0.is_multiple_of(ASKS_EVERY)
    }

    #[inline]
    pub(super) fn count(&mut self, ended_at_once: bool) {
        self.0 = if ended_at_once {
            self.0.wrapping_add(1)
        } else {
            0
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trust_takes_a_streak_is_checked_often_and_ends_at_a_miss() {
        let mut streak = Streak::default();
        let mut run = |hit| (streak.expects_hits(), streak.count(hit)).0;
        assert!((0..TRUSTED_AFTER).all(|_| !run(true)));
        assert_eq!((0..160).filter(|_| !run(true)).count(), 10);
        run(false);
        assert!((0..TRUSTED_AFTER).all(|_| !run(true)));
    }
}
