//! Locks and calls that a panic does not spread through.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Waker;

/// Locks `mutex`. No update under a lock of this crate is left half done by a panic.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls code of the crate's user, such as a waker, from a place on which other runs depend. A panic
/// in it is reported by the panic hook, and goes no further.
#[inline]
pub(crate) fn contain(call: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(call)) {
        // Its drop could panic too.
        std::mem::forget(payload);
    }
}

#[inline]
pub(crate) fn wake(waker: Waker) {
    contain(|| waker.wake());
}
