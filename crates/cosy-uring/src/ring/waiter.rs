//! Where a task waits for the job of its run.

use std::task::{Poll, Waker};

use crate::engine::job::Job;
use crate::engine::leash::Parting;

/// The owner's side of a started run.
#[derive(Default)]
pub(super) enum Waiter {
    /// Nobody waits.
    #[default]
    Gone,
    Waiting(Waker),
    Served(Box<Job>),
}

impl Waiter {
    /// Takes the job, or else waits for it. A waker that is replaced goes to `stale`, to be dropped
    /// after unlocking.
    #[inline]
    pub(super) fn poll(&mut self, waker: &Waker, stale: &mut Option<Waker>) -> Poll<Box<Job>> {
        match std::mem::take(self) {
            Waiter::Served(job) => return Poll::Ready(job),
            Waiter::Waiting(old) if old.will_wake(waker) => *self = Waiter::Waiting(old),
            Waiter::Waiting(old) => (*self, *stale) = (Waiter::Waiting(waker.clone()), Some(old)),
            Waiter::Gone => *self = Waiter::Waiting(waker.clone()),
        }
        Poll::Pending
    }

    /// Serves the waiter `job` if there is one, and tells the job that the waiter then has what its
    /// owner wants. Returns whether it has one.
    pub(super) fn recall(
        &mut self,
        job: Option<Box<Job>>,
        parting: Parting,
        stale: &mut Option<Waker>,
    ) -> bool {
        if let Some(Waiter::Waiting(waker)) =
            job.map(|job| std::mem::replace(self, Waiter::Served(job)))
        {
            *stale = Some(waker);
        }
        let Waiter::Served(job) = self else {
            return false;
        };
        job.part(parting);
        true
    }

    pub(super) fn into_job(self) -> Option<Box<Job>> {
        match self {
            Waiter::Served(job) => Some(job),
            _ => None,
        }
    }
}
