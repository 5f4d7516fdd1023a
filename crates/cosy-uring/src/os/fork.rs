//! Tells a forked child from the process that made a ring, without a syscall.
//!
//! The child shares the parent's queues, so it must neither submit to them nor cancel on them.

use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, Once};

static FORKS: AtomicU32 = AtomicU32::new(0);

extern "C" fn count_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// The process in which something was made.
#[derive(Clone, Copy)]
pub(crate) struct Process(u32);

impl Process {
    pub(crate) fn current() -> Process {
        static WATCH: Once = Once::new();
        // SAFETY: the handler only changes an atomic, which is allowed in a forked child.
        WATCH.call_once(|| unsafe {
            libc::pthread_atfork(None, None, Some(count_fork));
        });
        Process(FORKS.load(Ordering::Relaxed))
    }

    pub(crate) fn number(self) -> u32 {
        self.0
    }

    #[inline]
    pub(crate) fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}

/// A mutex for a `static`. A forked child gets a new one, since a thread that it lacks may hold the old.
pub(crate) struct PerProcess<T>(AtomicPtr<(Process, Mutex<T>)>);

impl<T: Default + Send + 'static> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        PerProcess(AtomicPtr::new(ptr::null_mut()))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'static, T> {
        loop {
            let old = self.0.load(Ordering::Acquire);
            // SAFETY: the pointer is null, or that of a box which is never freed.
            if let Some((process, mutex)) = unsafe { old.as_ref() }
                && process.is_current()
            {
                return super::unwind::lock(mutex);
            }
            let new = Box::into_raw(Box::new((Process::current(), Mutex::default())));
            let _ = (self.0).compare_exchange(old, new, Ordering::Release, Ordering::Relaxed);
        }
    }
}
