//! Ends a thread's sleep in a syscall, which only a signal can do.
//!
//! The signal is the highest real-time one that the process does not use. Its handler does nothing
//! and has no `SA_RESTART`. An alarm repeats, since one signal may come just before the syscall.

use std::cell::RefCell;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::{mem, ptr};

use super::clock::{NEVER, now};
use super::fork::Process;
use super::syscalls;
use super::unwind::lock;

const REPEAT_NS: u64 = 2_000_000;
/// How long [`briefly`] lets a call sleep.
const BRIEF_NS: u64 = 500_000;

extern "C" fn do_nothing(_: i32) {}

fn handler_of(signal: i32) -> libc::sighandler_t {
    // SAFETY: all zeros is a valid `sigaction`, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        action.sa_sigaction
    }
}

fn is_blocked(signal: i32) -> bool {
    // SAFETY: all zeros is a valid set, and the calls only fill and read it.
    unsafe {
        let mut blocked: libc::sigset_t = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &raw mut blocked);
        libc::sigismember(&raw const blocked, signal) == 1
    }
}

/// One that is blocked may be in use by `sigwait` or a signalfd, so it is the second choice.
fn free_signal() -> Option<i32> {
    let signals = (libc::SIGRTMIN()..=libc::SIGRTMAX()).rev();
    let unhandled = signals.filter(|&signal| handler_of(signal) == libc::SIG_DFL);
    unhandled.min_by_key(|&signal| is_blocked(signal))
}

/// 0 if there is none.
static SIGNAL: LazyLock<AtomicI32> = LazyLock::new(|| free_signal().unwrap_or(0).into());

/// The signal, with its handler. Another is chosen if the process has taken it since.
fn handled_signal() -> Option<i32> {
    let signal = SIGNAL.load(Ordering::Relaxed);
    if signal != 0 && handle(signal) {
        return Some(signal);
    }
    let signal = free_signal().filter(|&signal| handle(signal))?;
    SIGNAL.store(signal, Ordering::Relaxed);
    Some(signal)
}

/// Returns whether `signal` now has the handler. One that the process has taken is left to it.
fn handle(signal: i32) -> bool {
    let ours = do_nothing as extern "C" fn(i32) as libc::sighandler_t;
    match handler_of(signal) {
        // SAFETY: all zeros is a valid `sigaction`, and the handler does nothing.
        libc::SIG_DFL => unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (ours, libc::SA_ONSTACK);
            libc::sigaction(signal, &raw const action, ptr::null_mut()) == 0
        },
        handler => handler == ours,
    }
}

fn unblock(signal: i32) {
    // SAFETY: all zeros is an empty set, which the calls fill and read.
    unsafe {
        let mut set: libc::sigset_t = mem::zeroed();
        libc::sigaddset(&raw mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const set, ptr::null_mut());
    }
}

/// Interrupts one thread. Any thread may set it.
pub(crate) struct Alarm {
    thread: i32,
    process: Process,
    /// The timer, which is made when it is first needed, and its time.
    state: Mutex<(Option<Timer>, u64)>,
}

#[derive(Clone, Copy)]
struct Timer {
    id: i32,
    signal: i32,
}

thread_local! {
    /// That of the thread's run, and that of [`briefly`].
    static ALARMS: RefCell<[Option<Arc<Alarm>>; 2]> = const { RefCell::new([None, None]) };
}

impl Alarm {
    pub(crate) fn of_this_thread() -> Arc<Alarm> {
        Alarm::kept(0)
    }

    fn kept(index: usize) -> Arc<Alarm> {
        let kept = ALARMS.try_with(|alarms| {
            let alarm = &mut alarms.borrow_mut()[index];
            // A forked child inherits no timer.
            alarm.take_if(|alarm| !alarm.process.is_current());
            alarm.get_or_insert_with(Alarm::new).clone()
        });
        kept.unwrap_or_else(|_| Alarm::new())
    }

    fn new() -> Arc<Alarm> {
        unblock(SIGNAL.load(Ordering::Relaxed));
        Arc::new(Alarm {
            thread: rustix::thread::gettid().as_raw_nonzero().get(),
            process: Process::current(),
            state: Mutex::new((None, NEVER)),
        })
    }

    /// Interrupts the thread from `time` on, or from an earlier setting, until [`stop`](Self::stop).
    pub(crate) fn ring_by(&self, time: u64) {
        let (timer, set) = &mut *lock(&self.state);
        let Some(signal) = (time < *set).then(handled_signal).flatten() else {
            return;
        };
        if let Some(stale) = timer.take_if(|timer| timer.signal != signal) {
            syscalls::delete_timer(stale.id);
        }
        let create = || syscalls::create_timer(self.thread, signal).ok();
        *timer = timer.or_else(|| create().map(|id| Timer { id, signal }));
        if let Some(timer) = *timer {
            syscalls::set_timer(timer.id, time.max(1), REPEAT_NS);
            *set = time;
        }
    }

    /// Interrupts the thread once, now. It must not have ended.
    pub(crate) fn ring(&self) {
        if let Some(signal) = handled_signal() {
            syscalls::signal_thread(self.thread, signal);
        }
    }

    /// No signal comes after its own thread has called this.
    pub(crate) fn stop(&self) {
        let (timer, set) = &mut *lock(&self.state);
        if let Some(timer) = timer.filter(|_| mem::replace(set, NEVER) != NEVER) {
            syscalls::set_timer(timer.id, 0, 0);
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        if self.process.is_current() {
            let timer = lock(&self.state).0;
            timer.inspect(|timer| syscalls::delete_timer(timer.id));
        }
    }
}

/// Makes a syscall that should not sleep, and interrupts it if it does.
pub(crate) fn briefly<T>(call: impl FnOnce() -> T) -> T {
    let alarm = Alarm::kept(1);
    alarm.ring_by(now() + BRIEF_NS);
    let result = call();
    alarm.stop();
    result
}
