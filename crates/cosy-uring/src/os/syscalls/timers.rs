//! Signals for one thread, at once or from a POSIX timer on the monotonic clock, and what a
//! syscall costs.

use std::sync::LazyLock;

use super::raw::{Outcome, syscall};
use crate::os::clock::{now, timespec};

pub(crate) fn create_timer(thread: i32, signal: i32) -> Outcome<i32> {
    // SAFETY: all zeros is a valid `sigevent`.
    let mut event: libc::sigevent = unsafe { std::mem::zeroed() };
    event.sigev_notify = libc::SIGEV_THREAD_ID;
    (event.sigev_signo, event.sigev_notify_thread_id) = (signal, thread);
    let (clock, mut timer) = (libc::CLOCK_MONOTONIC, 0i32);
    syscall!(SYS_timer_create, clock, &raw const event, &raw mut timer)?;
    Ok(timer)
}

/// A `time` of 0 stops the timer.
pub(crate) fn set_timer(timer: i32, time: u64, interval_ns: u64) {
    let setting = [interval_ns, time].map(timespec);
    let _ = syscall!(
        SYS_timer_settime,
        timer,
        libc::TIMER_ABSTIME,
        &raw const setting,
        0
    );
}

pub(crate) fn delete_timer(timer: i32) {
    let _ = syscall!(SYS_timer_delete, timer);
}

pub(crate) fn signal_thread(thread: i32, signal: i32) {
    let _ = syscall!(SYS_tgkill, std::process::id(), thread, signal);
}

/// Whether entering the kernel costs less here than a request on an io_uring adds to a step. The
/// processor and its mitigations decide that, so it is timed once.
#[inline]
pub(crate) fn are_cheap() -> bool {
    const REQUEST_NS: u64 = 300;
    const CALLS: u64 = 8;
    static CHEAP: LazyLock<bool> = LazyLock::new(|| {
        (0..16).any(|_| {
            let start = now();
            (0..CALLS).for_each(|_| _ = syscall!(SYS_getppid, 0));
            now() - start < CALLS * REQUEST_NS
        })
    });
    *CHEAP
}
