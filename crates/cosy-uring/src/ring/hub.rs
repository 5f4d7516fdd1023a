//! What the tasks of a [`Ring`](crate::Ring) share with the threads that drive their runs.
//!
//! A request dies with the thread that submitted it, and an executor's threads come and go. So a
//! thread of the ring's own submits, and a hub passes jobs to it and back.

use std::os::fd::RawFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::{self, JoinHandle};

use super::builder::{Setup, cannot_set_up};
use super::server::Server;
use super::supply::Supply;
use super::waiter::Waiter;
use crate::engine::driver::{Driver, Key};
use crate::engine::job::Job;
use crate::error::Error;
use crate::lease::{Home, Lease};
use crate::os::lock;
use crate::os::poller::Bell;
use crate::pool::Pool;

/// A ring's hubs, each started on first use.
pub(super) struct Hubs {
    hubs: Box<[OnceLock<Arc<Hub>>]>,
    /// With the equipment of the first hub, which is made ahead since it takes fds.
    threads: Mutex<(Vec<JoinHandle<()>>, Option<Equipment>)>,
    next: AtomicUsize,
}

type Equipment = (Driver, Pool);

impl Hubs {
    pub(super) fn new(setup: &Setup) -> Hubs {
        Hubs {
            hubs: (0..setup.threads).map(|_| OnceLock::new()).collect(),
            threads: Mutex::new((Vec::new(), setup.equip(None).ok())),
            next: AtomicUsize::new(0),
        }
    }

    fn started(&self) -> impl Iterator<Item = &Arc<Hub>> {
        self.hubs.iter().filter_map(OnceLock::get)
    }

    /// The hub of `lease`, or else each in turn.
    #[inline]
    pub(super) fn pick(&self, setup: &Setup, lease: Option<&Lease>) -> Result<&Arc<Hub>, Error> {
        let home = lease.and_then(|lease| self.started().find(|hub| lease.belongs_to(&***hub)));
        let cell = match (home, &*self.hubs) {
            (Some(hub), _) => return Ok(hub),
            (_, [only]) => only,
            (_, hubs) => &hubs[self.next.fetch_add(1, Ordering::Relaxed) % hubs.len()],
        };
        let hub = cell.get().map_or_else(|| self.start(setup, cell), Ok);
        hub.or_else(|error| self.started().next().ok_or(error))
    }

    #[cold]
    fn start<'h>(
        &self,
        setup: &Setup,
        cell: &'h OnceLock<Arc<Hub>>,
    ) -> Result<&'h Arc<Hub>, Error> {
        let (threads, ahead) = &mut *lock(&self.threads);
        if let Some(hub) = cell.get() {
            return Ok(hub);
        }
        let hub = Arc::new(Hub::new(
            ahead.take().map_or_else(|| setup.equip(None), Ok)?,
        ));
        let server = Server::new(hub.clone());
        let builder = thread::Builder::new().name("cosy-ring".into());
        let thread = builder.spawn(move || server.serve());
        threads.push(thread.map_err(|error| cannot_set_up(&error))?);
        Ok(cell.get_or_init(|| hub))
    }

    pub(super) fn waiting_for_memory(&self) -> usize {
        self.started()
            .map(|hub| lock(&hub.state).supply.waiting())
            .sum()
    }

    pub(super) fn close(&mut self) {
        for hub in self.started() {
            hub.tell(|state| state.closed = true);
        }
        for thread in lock(&self.threads).0.drain(..) {
            // A ring's thread drops the ring if it drops the last waker of a task that owns it.
            if thread.thread().id() != thread::current().id() {
                let _ = thread.join();
            }
        }
    }

    /// For a forked child, which does not have the threads.
    pub(super) fn abandon(&mut self) {
        std::mem::forget(std::mem::take(&mut self.threads));
    }
}

/// Names a run in a hub.
pub(super) type Ticket = Key;

#[derive(Default)]
pub(super) struct Desk {
    pub(super) waiter: Waiter,
    /// The job, until the ring's thread has fetched it.
    pub(super) job: Option<Box<Job>>,
}

pub(super) struct State {
    pub(super) supply: Supply,
    /// By ticket.
    pub(super) desks: Vec<Desk>,
    pub(super) vacant: Vec<Ticket>,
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
    fn new((driver, pool): Equipment) -> Hub {
        let state = Mutex::new(State {
            supply: Supply::new(pool),
            desks: Vec::new(),
            vacant: Vec::new(),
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
