//! The way back to a local ring's pool for leases, which any thread may drop.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};
use std::task::Waker;

use crate::engine::job::Job;
use crate::lease::Home;
use crate::os::unwind::lock;

#[derive(Default)]
pub(super) struct Returns {
    #[expect(clippy::vec_box, reason = "a job is moved from owner to owner")]
    jobs: Mutex<Vec<Box<Job>>>,
    /// Spares a ring without leases the lock.
    any: AtomicBool,
    task: OnceLock<Waker>,
}

impl Returns {
    /// Has the ring's task woken by each return. The task must call `collect` next. Returns
    /// whether this is the first time.
    #[inline]
    pub(super) fn watch(&self, task: &Waker) -> bool {
        let is_first = self.task.get().is_none();
        if is_first {
            // A return either finds the waker, or has been made by the time this has the lock.
            let _jobs = lock(&self.jobs);
            self.task.get_or_init(|| task.clone());
        }
        is_first
    }

    #[inline]
    pub(super) fn collect(&self, each: impl FnMut(Box<Job>)) {
        if self.any.load(Ordering::Relaxed) {
            let mut jobs = lock(&self.jobs);
            self.any.store(false, Ordering::Relaxed);
            jobs.drain(..).for_each(each);
        }
    }
}

impl Home for Returns {
    fn give_back(&self, job: Box<Job>) {
        let mut jobs = lock(&self.jobs);
        jobs.push(job);
        self.any.store(true, Ordering::Relaxed);
        drop(jobs);
        self.task.get().inspect(|task| task.wake_by_ref());
    }
}
