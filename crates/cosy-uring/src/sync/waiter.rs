//! What one who waits shares with the one who ends the wait.

use std::mem;
use std::sync::Mutex;
use std::task::{Poll, Waker};

use super::deferral;
use crate::os::unwind::lock;

enum State {
    Waiting(Option<Waker>),
    Woken,
    Left,
}

/// No waker is woken or dropped under its lock, since that can drop the future that waits.
pub(super) struct Waiter(Mutex<State>);

impl Waiter {
    pub(super) fn new() -> Waiter {
        Waiter(Mutex::new(State::Waiting(None)))
    }

    pub(super) fn is_woken(&self) -> bool {
        matches!(*lock(&self.0), State::Woken)
    }

    pub(super) fn poll(&self, waker: &Waker) -> Poll<()> {
        let mut waker = Some(waker.clone());
        let mut state = lock(&self.0);
        let State::Waiting(earlier) = &mut *state else {
            return Poll::Ready(());
        };
        mem::swap(earlier, &mut waker);
        Poll::Pending
    }

    /// Returns false if it has left, so that the wake is still to be given to somebody.
    pub(super) fn wake(&self) -> bool {
        let before = mem::replace(&mut *lock(&self.0), State::Woken);
        let State::Waiting(waker) = before else {
            return false;
        };
        waker.into_iter().for_each(deferral::wake);
        true
    }

    /// Returns whether it had been woken.
    pub(super) fn leave(&self) -> bool {
        let before = mem::replace(&mut *lock(&self.0), State::Left);
        matches!(before, State::Woken)
    }
}
