//! Where tasks wait for the jobs of their runs. A run has its desk's key in the driver too.
//!
//! Waking or dropping a waker can come back to the ring. So wakers are handed to the caller, who
//! deals with them once the desks are free again.

use std::sync::Arc;
use std::task::{Poll, Waker};

use slab::Slab;

use crate::engine::driver::state::Driver;
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::engine::leash::{Leash, Parting};

pub(super) enum Desk {
    /// Nobody waits, and the run goes on.
    Abandoned,
    Waiting(Waker),
    Served(Box<Job>),
}

#[derive(Default)]
pub(super) struct Desks(Slab<Desk>);

impl Desks {
    #[inline(always)]
    pub(super) fn open(&mut self, waker: &Waker) -> Key {
        self.0.insert(Desk::Waiting(waker.clone())) as Key
    }

    /// Takes back an [`open`](Self::open) whose run has not left its task after all.
    #[inline]
    pub(super) fn close(&mut self, key: Key) {
        self.0.remove(key as usize);
    }

    /// Takes the job, or else waits for it. A waker that is replaced goes to `stale`.
    #[inline(always)]
    pub(super) fn poll(
        &mut self,
        key: Key,
        waker: &Waker,
        stale: &mut Option<Desk>,
    ) -> Poll<Box<Job>> {
        match &mut self.0[key as usize] {
            Desk::Served(_) => {
                let job = self.0.remove(key as usize).into_job();
                return job.map_or(Poll::Pending, Poll::Ready);
            }
            Desk::Waiting(old) if old.will_wake(waker) => {}
            desk => *stale = Some(std::mem::replace(desk, Desk::Waiting(waker.clone()))),
        }
        Poll::Pending
    }

    /// Gives the task that waits for `job` and is now due, or the job if there is none.
    #[inline(always)]
    pub(super) fn serve(&mut self, key: Key, job: Box<Job>) -> Result<Waker, Box<Job>> {
        let desk = &mut self.0[key as usize];
        if let Desk::Waiting(waker) = std::mem::replace(desk, Desk::Abandoned) {
            *desk = Desk::Served(job);
            return Ok(waker);
        }
        self.0.remove(key as usize);
        Err(job)
    }

    /// Puts a job that has been `withdrawn` on its desk, and tells the job that is then there what its
    /// owner wants. Returns whether one is.
    pub(super) fn recall(
        &mut self,
        key: Key,
        withdrawn: Option<Box<Job>>,
        parting: Parting,
        stale: &mut Option<Desk>,
    ) -> bool {
        let desk = &mut self.0[key as usize];
        if let Some(job) = withdrawn {
            *stale = Some(std::mem::replace(desk, Desk::Served(job)));
        }
        let Desk::Served(job) = desk else {
            return false;
        };
        job.part(parting);
        true
    }

    /// Tells a run that `driver` was given what its owner wants. A careful one comes back to its desk.
    /// Gives the leash of one that the driver or a worker still has.
    pub(super) fn part(
        &mut self,
        driver: &mut Driver,
        key: Key,
        parting: Parting,
        stale: &mut Option<Desk>,
    ) -> Option<Arc<Leash>> {
        match self.recall(key, driver.withdraw(key, Job::is_careful), parting, stale) {
            true => None,
            false => driver.part(key, parting),
        }
    }

    /// Nobody will ask for the run's result. Gives what was on its desk.
    pub(super) fn abandon(&mut self, key: Key) -> Desk {
        match &mut self.0[key as usize] {
            Desk::Served(_) => self.0.remove(key as usize),
            desk => std::mem::replace(desk, Desk::Abandoned),
        }
    }
}

impl Desk {
    #[inline]
    pub(super) fn into_job(self) -> Option<Box<Job>> {
        match self {
            Desk::Served(job) => Some(job),
            _ => None,
        }
    }
}
