//! Signals for one thread, at once or from a POSIX timer on the monotonic clock.

use super::Outcome;
use crate::os::timespec;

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
