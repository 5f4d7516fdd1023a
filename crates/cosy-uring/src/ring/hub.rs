//! What the tasks of a [`Ring`](crate::Ring) share with a thread that drives their runs.
//!
//! A request dies with the thread that submitted it, and an executor's threads come and go. So a
//! thread of the ring's own submits, and a hub passes jobs to it and back. A run that only needs a
//! worker makes no request, so it passes that thread by whenever the driver is free.

use std::os::fd::RawFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::{Wake, Waker};

use super::desks::Desks;
use super::supply::Supply;
use crate::engine::driver::state::Driver;
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::lease::Home;
use crate::os::poller::Bell;
use crate::os::unwind::{lock, wake};
use crate::pool::Pool;

pub(super) struct State {
    pub(super) supply: Supply,
    pub(super) desks: Desks,
    /// The jobs that the ring's thread has yet to fetch.
    pub(super) starts: Vec<(Key, Box<Job>)>,
    /// The [turns](Job::turn) that have ended.
    pub(super) turns: Vec<RawFd>,
    pub(super) closed: bool,
    /// Whether the thread has been told anything since it last looked.
    pub(super) news: bool,
    pub(super) asleep: bool,
}

pub(super) struct Hub {
    /// It is locked before `state`. The ring's thread holds it except while it sleeps or wakes
    /// tasks, and leaves nothing in its queue, so another thread submits only its own cancels.
    pub(super) driver: Mutex<Option<Driver>>,
    /// How many other threads wait for `driver`.
    pub(super) contenders: AtomicUsize,
    pub(super) state: Mutex<State>,
    bell: Arc<Bell>,
}

impl Hub {
    pub(super) fn new(mut driver: Driver, pool: Pool) -> Arc<Hub> {
        let state = Mutex::new(State {
            supply: Supply::new(pool),
            desks: Desks::default(),
            starts: Vec::new(),
            turns: Vec::new(),
            closed: false,
            news: false,
            asleep: false,
        });
        Arc::new_cyclic(|hub| {
            driver.have_workers_wake(Arc::new(Errands(hub.clone())).into());
            Hub {
                bell: driver.bell(),
                driver: Mutex::new(Some(driver)),
                contenders: AtomicUsize::new(0),
                state,
            }
        })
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
        let joined = state.supply.waiting() > before;
        if joined || state.supply.has_wakers() {
            self.attend_to_line(state, joined);
        }
        result
    }

    /// Follows a change among those who wait for a window.
    #[cold]
    fn attend_to_line(&self, mut state: MutexGuard<'_, State>, joined: bool) {
        let _wakers = state.supply.wakers();
        drop(state);
        if joined {
            // The thread keeps the deadlines of those who wait.
            self.tell(|_| {});
        }
    }

    /// Has the driver go on with `job`, and `waker` woken when that is on its desk.
    pub(super) fn start(&self, job: Box<Job>, needs_worker: bool, waker: &Waker) -> Key {
        if needs_worker
            && let Ok(mut locked) = self.driver.try_lock()
            && let Some(driver) = locked.as_mut().filter(|driver| driver.has_free_worker())
        {
            let key = lock(&self.state).desks.open(waker);
            let call = driver.start_on_worker(key, job);
            // The worker will want the driver.
            drop(locked);
            drop(call);
            return key;
        }
        self.tell(|state| {
            let key = state.desks.open(waker);
            state.starts.push((key, job));
            key
        })
    }

    /// Locks the driver from another thread than the ring's.
    pub(super) fn seize_driver(&self) -> MutexGuard<'_, Option<Driver>> {
        self.contenders.fetch_add(1, Ordering::Relaxed);
        let driver = lock(&self.driver);
        self.contenders.fetch_sub(1, Ordering::Relaxed);
        driver
    }
}

impl Home for Hub {
    fn give_back(&self, mut job: Box<Job>) {
        // This closes files, which should not happen under the lock.
        Pool::clear(&mut job);
        self.supply(|supply| supply.put_away(job));
    }
}

/// What is left to do for runs that have ended, once nothing is locked.
#[derive(Default)]
pub(super) struct Endings(Vec<Result<Waker, Box<Job>>>);

impl Endings {
    /// Serves the tasks whose jobs `driver` is done with.
    pub(super) fn collect(&mut self, driver: &mut Driver, desks: &mut Desks) {
        while let Some(key) = driver.next_ended() {
            self.0.push(desks.serve(key, driver.take(key)));
        }
    }

    pub(super) fn settle(&mut self, hub: &Hub) {
        for served in self.0.drain(..) {
            served.map_or_else(|job| hub.give_back(job), wake);
        }
    }
}

/// Lets a worker that is done serve its run's task itself.
struct Errands(Weak<Hub>);

impl Wake for Errands {
    fn wake(self: Arc<Self>) {
        let Some(hub) = self.0.upgrade() else {
            return;
        };
        let (mut endings, mut needs_thread) = (Endings::default(), true);
        if let Ok(Some(driver)) = hub.driver.try_lock().as_deref_mut() {
            driver.collect_workers();
            endings.collect(driver, &mut lock(&hub.state).desks);
            needs_thread = driver.has_work();
        }
        if needs_thread {
            hub.bell.ring();
        }
        endings.settle(&hub);
    }
}
