//! The way back to a local ring's pool for leases, which any thread may drop.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

use crate::engine::job::Job;
use crate::lease::Home;
use crate::os::unwind::{lock, wake};

#[derive(Default)]
pub(super) struct Returns {
    inbox: Mutex<Inbox>,
    /// Spares a ring without leases the lock.
    any: AtomicBool,
}

#[derive(Default)]
struct Inbox {
    #[expect(clippy::vec_box, reason = "a job is moved from owner to owner")]
    jobs: Vec<Box<Job>>,
    /// It is woken for the first of the `jobs`.
    task: Option<Waker>,
}

impl Returns {
    /// Has `task` woken by returns from now on. It must call `collect` next.
    pub(super) fn watch(&self, task: Waker) {
        let _replaced = lock(&self.inbox).task.replace(task);
    }

    #[inline]
    pub(super) fn collect(&self, each: impl FnMut(Box<Job>)) {
        if self.any.load(Ordering::Relaxed) {
            let mut inbox = lock(&self.inbox);
            self.any.store(false, Ordering::Relaxed);
            inbox.jobs.drain(..).for_each(each);
        }
    }
}

impl Home for Returns {
    fn give_back(&self, job: Box<Job>) {
        let mut inbox = lock(&self.inbox);
        inbox.jobs.push(job);
        self.any.store(true, Ordering::Relaxed);
        let is_first = inbox.jobs.len() == 1;
        let task = inbox.task.as_ref().filter(|_| is_first).cloned();
        drop(inbox);
        task.into_iter().for_each(wake);
    }
}
