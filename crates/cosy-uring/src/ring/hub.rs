//! What the tasks of a [`Ring`](crate::Ring) share with the threads that drive their runs.
//!
//! A request dies with the thread that submitted it, and an executor's threads come and go. So a
//! thread of the ring's own submits, and a hub passes jobs to it and back.

use std::os::fd::RawFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use slab::Slab;

use super::supply::Supply;
use super::waiter::Waiter;
use crate::engine::driver::state::Driver;
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::lease::Home;
use crate::os::poller::Bell;
use crate::os::unwind::lock;
use crate::pool::Pool;

/// Names a run in a hub.
pub(super) type Ticket = Key;

pub(super) struct Desk {
    pub(super) waiter: Waiter,
    /// The job, until the ring's thread has fetched it.
    pub(super) job: Option<Box<Job>>,
}

pub(super) struct State {
    pub(super) supply: Supply,
    /// By ticket.
    pub(super) desks: Slab<Desk>,
    /// The desks that have got a job.
    pub(super) starts: Vec<Ticket>,
    /// The [turns](Job::turn) that have ended.
    pub(super) turns: Vec<RawFd>,
    pub(super) closed: bool,
    /// Whether the thread has been told anything since it last looked.
    pub(super) news: bool,
    pub(super) asleep: bool,
}

/// A driver, and the keys that it has for tickets.
pub(super) struct Controls {
    pub(super) driver: Driver,
    pub(super) keys: Vec<Option<Key>>,
}

pub(super) struct Hub {
    /// It is locked before `state`. The ring's thread holds it except while it sleeps or wakes
    /// tasks, and leaves nothing in its queue, so another thread submits only its own cancels.
    pub(super) controls: Mutex<Option<Controls>>,
    /// How many other threads wait for `controls`.
    pub(super) contenders: AtomicUsize,
    pub(super) state: Mutex<State>,
    bell: Arc<Bell>,
}

impl Hub {
    pub(super) fn new(driver: Driver, pool: Pool) -> Hub {
        let state = Mutex::new(State {
            supply: Supply::new(pool),
            desks: Slab::new(),
            starts: Vec::new(),
            turns: Vec::new(),
            closed: false,
            news: false,
            asleep: false,
        });
        let (bell, keys) = (driver.bell(), Vec::new());
        Hub {
            controls: Mutex::new(Some(Controls { driver, keys })),
            contenders: AtomicUsize::new(0),
            state,
            bell,
        }
    }

    /// Changes the state, and has the ring's thread look at it.
    #[inline]
    pub(super) fn tell<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = lock(&self.state);
        let result = change(&mut state);
        state.news = true;
        let asleep = std::mem::take(&mut state.asleep);
        drop(state);
        if asleep {
            self.bell.ring();
        }
        result
    }

    #[inline]
    pub(super) fn supply<R>(&self, work: impl FnOnce(&mut Supply) -> R) -> R {
        let mut state = lock(&self.state);
        let before = state.supply.waiting();
        let result = work(&mut state.supply);
        let (_wakers, joined) = (state.supply.wakers(), state.supply.waiting() > before);
        drop(state);
        if joined {
            // The thread keeps the deadlines of those who wait.
            self.tell(|_| {});
        }
        result
    }

    /// Locks the controls from another thread than the ring's.
    pub(super) fn seize_controls(&self) -> MutexGuard<'_, Option<Controls>> {
        self.contenders.fetch_add(1, Ordering::Relaxed);
        let controls = lock(&self.controls);
        self.contenders.fetch_sub(1, Ordering::Relaxed);
        controls
    }
}

impl Home for Hub {
    fn give_back(&self, mut job: Box<Job>) {
        // This closes files, which should not happen under the lock.
        job.clear();
        self.supply(|supply| supply.give_back(job));
    }
}
