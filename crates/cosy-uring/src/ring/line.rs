//! The tasks that wait for a window.
//!
//! Waking or dropping a waker can drop a task, and with it a run that comes back here. So wakers are
//! handed to the caller, who deals with them after unlocking.

use std::collections::BTreeMap;
use std::task::Waker;

use crate::pool::class_of;

/// The size class that a task waits for, and its turn.
pub(super) type Place = (usize, u64);

#[derive(Default)]
pub(super) struct Line {
    waiters: BTreeMap<Place, Waker>,
    next_turn: u64,
}

impl Line {
    /// Queues for a window of `bytes`, or keeps the `place` that the task has. Returns the waker
    /// that it replaces.
    #[cold]
    pub(super) fn join(
        &mut self,
        bytes: usize,
        place: &mut Option<Place>,
        waker: &Waker,
    ) -> Option<Waker> {
        self.next_turn += 1;
        let place = place.get_or_insert((class_of(bytes).0, self.next_turn));
        self.waiters.insert(*place, waker.clone())
    }

    /// Returns the task's own waker, and those whose turn it now is.
    #[cold]
    pub(super) fn leave(&mut self, place: Place) -> (Option<Waker>, Vec<Waker>) {
        (self.waiters.remove(&place), self.call_next())
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.waiters.is_empty()
    }

    /// The oldest waiter of each size, who calls the next on leaving. A waiter is called once, so
    /// one whose task has stopped polling does not hold up the line for long.
    pub(super) fn call_next(&mut self) -> Vec<Waker> {
        let (mut called, mut first) = (Vec::new(), (0, 0));
        while let Some((&place, _)) = self.waiters.range(first..).next() {
            called.extend(self.waiters.remove(&place));
            first = (place.0 + 1, 0);
        }
        called
    }
}
