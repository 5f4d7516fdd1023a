//! Thin layers over the operating system. Nearly all `unsafe` code is here.

pub(crate) mod alarm;
pub(crate) mod closing;
pub(crate) mod duplicate;
pub(crate) mod fork;
pub(crate) mod poller;
pub(crate) mod queue;
pub(crate) mod register;
pub(crate) mod syscalls;
pub(crate) mod window;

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

/// A time that [`now`] never reaches.
pub(crate) const NEVER: u64 = u64::MAX;

/// The monotonic clock, in nanoseconds.
pub(crate) fn now() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub(crate) fn timespec(nanoseconds: u64) -> rustix::time::Timespec {
    rustix::time::Timespec {
        tv_sec: (nanoseconds / 1_000_000_000) as i64,
        tv_nsec: (nanoseconds % 1_000_000_000) as _,
    }
}
