//! Puts off the wakes that runs cause while their ring is locked, since a waker can come back to that.

use std::cell::{Cell, RefCell};
use std::task::Waker;

use crate::os::unwind;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    AtOnce,
    Later,
    Due,
}

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode::AtOnce) };
    static DUE: RefCell<Vec<Waker>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn wake(waker: Waker) {
    let mut waker = Some(waker);
    if MODE.get() != Mode::AtOnce {
        MODE.set(Mode::Due);
        // The list is gone only while the thread exits.
        let _ = DUE.try_with(|due| due.borrow_mut().extend(waker.take()));
    }
    waker.into_iter().for_each(unwind::wake);
}

/// This thread's wakes of tickets wait for its drop.
#[must_use]
pub(crate) struct Deferral {
    is_outermost: bool,
}

impl Deferral {
    #[inline]
    pub(crate) fn new() -> Deferral {
        let is_outermost = MODE.get() == Mode::AtOnce;
        if is_outermost {
            MODE.set(Mode::Later);
        }
        Deferral { is_outermost }
    }
}

impl Drop for Deferral {
    #[inline]
    fn drop(&mut self) {
        if self.is_outermost && MODE.replace(Mode::AtOnce) == Mode::Due {
            wake_due();
        }
    }
}

#[cold]
fn wake_due() {
    let due = DUE.try_with(RefCell::take).unwrap_or_default();
    due.into_iter().for_each(unwind::wake);
}
