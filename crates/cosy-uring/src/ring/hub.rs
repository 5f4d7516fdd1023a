//! Async runs from any thread.
//!
//! A request dies with the thread that submitted it, and an executor's threads come and go. So a
//! thread of the ring's own submits, and a hub passes jobs to it and back.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::task::{Poll, Waker};
use std::thread::{self, JoinHandle};

use super::Inner;
use super::builder::{Setup, cannot_set_up};
use super::line::{Line, Place};
use super::run::{Flight, Host, Stage, Waiter, lease, run_future};
use crate::call::Call;
use crate::compound::Compound;
use crate::engine::driver::{Driver, Key};
use crate::engine::job::Job;
use crate::error::Error;
use crate::lease::{Home, Lease};
use crate::os::poller::Bell;
use crate::os::{lock, wake};
use crate::pool::Pool;

/// The future of [`Ring::run`](crate::Ring::run). Dropping it cancels the run.
#[must_use = "a run starts when it is awaited"]
pub struct Run<'a, T>(Flight<'a, T, Client<'a>>);

run_future!(Run);

impl<'a, T> Run<'a, T> {
    #[inline]
    pub(super) fn new(ring: &'a Inner, compound: Compound<'a, T>) -> Self {
        Run(Flight::new(Client { ring, hub: None }, compound))
    }
}

impl Inner {
    pub(super) async fn lease(&self, len: usize) -> Result<Lease, Error> {
        lease(
            Client {
                ring: self,
                hub: None,
            },
            len,
        )
        .await
    }
}

/// A ring's hubs, each started on first use.
pub(super) struct Hubs {
    hubs: Box<[OnceLock<Arc<Hub>>]>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    next: AtomicUsize,
}

impl Hubs {
    pub(super) fn new(count: usize) -> Hubs {
        Hubs {
            hubs: (0..count).map(|_| OnceLock::new()).collect(),
            threads: Mutex::default(),
            next: AtomicUsize::new(0),
        }
    }

    /// The hub of `lease`, or else each in turn.
    fn pick(&self, setup: &Setup, lease: Option<&Lease>) -> Result<&Arc<Hub>, Error> {
        let mut started = self.hubs.iter().filter_map(OnceLock::get);
        if let Some(hub) = lease.and_then(|lease| started.find(|hub| lease.belongs_to(&***hub))) {
            return Ok(hub);
        }
        let cell = match &*self.hubs {
            [only] => only,
            hubs => &hubs[self.next.fetch_add(1, Ordering::Relaxed) % hubs.len()],
        };
        if let Some(hub) = cell.get() {
            return Ok(hub);
        }
        let mut threads = lock(&self.threads);
        if let Some(hub) = cell.get() {
            return Ok(hub);
        }
        let driver = setup.driver(None)?;
        let hub = Arc::new(Hub::new(setup.pool(Some(&driver))?, driver.bell()));
        let server = Server::new(hub.clone(), driver);
        let builder = thread::Builder::new().name("cosy-ring".into());
        let thread = builder.spawn(move || server.serve());
        threads.push(thread.map_err(|error| cannot_set_up(&error))?);
        Ok(cell.get_or_init(|| hub))
    }

    pub(super) fn close(&mut self) {
        for hub in self.hubs.iter().filter_map(OnceLock::get) {
            hub.send(lock(&hub.state), Request::Close);
        }
        for thread in lock(&self.threads).drain(..) {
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

/// Names a run in a hub. The driver's key is known only to the ring's thread.
type Ticket = Key;

enum Request {
    Start(Ticket, Box<Job>),
    Cancel(Ticket),
    Close,
}

struct State {
    pool: Pool,
    line: Line,
    waiters: Vec<Waiter>,
    vacant: Vec<Ticket>,
    requests: Vec<Request>,
    /// Whether the thread has to be woken for a new request.
    asleep: bool,
}

struct Hub {
    state: Mutex<State>,
    bell: Arc<Bell>,
}

impl Hub {
    fn new(pool: Pool, bell: Arc<Bell>) -> Hub {
        let state = Mutex::new(State {
            pool,
            line: Line::default(),
            waiters: Vec::new(),
            vacant: Vec::new(),
            requests: Vec::new(),
            asleep: false,
        });
        Hub { state, bell }
    }

    fn send(&self, mut state: MutexGuard<'_, State>, request: Request) {
        state.requests.push(request);
        let asleep = std::mem::take(&mut state.asleep);
        drop(state);
        if asleep {
            self.bell.ring();
        }
    }
}

impl Home for Hub {
    fn give_back(&self, mut job: Box<Job>) {
        // This closes files, which should not happen under the lock.
        job.clear();
        let mut state = lock(&self.state);
        state.pool.give_back(job);
        if !state.line.is_empty() {
            let called = state.line.call_next();
            drop(state);
            called.into_iter().for_each(wake);
        }
    }
}

struct Client<'a> {
    ring: &'a Inner,
    hub: Option<&'a Arc<Hub>>,
}

impl<'a> Client<'a> {
    #[inline]
    fn choose_hub(&mut self, lease: Option<&Lease>) -> Result<&'a Hub, Error> {
        let Inner { setup, hubs, .. } = self.ring;
        match self.hub {
            Some(hub) => Ok(hub),
            None => Ok(*self.hub.insert(hubs.pick(setup, lease)?)),
        }
    }

    fn hub(&self) -> &Arc<Hub> {
        self.hub.expect("the run has been launched")
    }
}

impl Host for Client<'_> {
    #[inline]
    fn check_process(&self) -> Result<(), Error> {
        self.ring.setup.check_process()
    }

    fn launch(
        &mut self,
        call: &mut Call<'_>,
        place: &mut Option<Place>,
        waker: &Waker,
    ) -> Result<Stage, Error> {
        let hub = self.choose_hub(call.lease.as_deref())?;
        let plan = call.plan_at(hub)?;
        let mut state = lock(&hub.state);
        let Some(mut job) = call.job(plan, &mut state.pool)? else {
            let _stale = state.line.join(plan.bytes, place, waker);
            drop(state);
            return Ok(Stage::Unstarted);
        };
        drop(state);
        call.fill(plan, &mut job, self.ring.setup.limits);
        job.hold_files();
        if job.try_inline() {
            return Ok(Stage::Ended(job));
        }
        if let Err(error) = job.duplicate_borrows() {
            call.reclaim(job)
                .into_iter()
                .for_each(|job| hub.give_back(job));
            return Err(error);
        }
        let waiter = Waiter::Waiting(waker.clone());
        let mut state = lock(&hub.state);
        let ticket = state.vacant.pop().unwrap_or_else(|| {
            state.waiters.push(Waiter::Gone);
            state.waiters.len() as Ticket - 1
        });
        state.waiters[ticket as usize] = waiter;
        hub.send(state, Request::Start(ticket, job));
        Ok(Stage::Running(ticket))
    }

    fn window(
        &mut self,
        bytes: usize,
        place: &mut Option<Place>,
        waker: &Waker,
    ) -> Result<Option<Box<Job>>, Error> {
        let mut state = lock(&self.choose_hub(None)?.state);
        let job = state.pool.lease(bytes)?;
        let _stale = job.is_none().then(|| state.line.join(bytes, place, waker));
        drop(state);
        Ok(job)
    }

    fn home(&self) -> Arc<dyn Home> {
        self.hub().clone()
    }

    fn leave(&self, place: Place) {
        let (_own, called) = lock(&self.hub().state).line.leave(place);
        called.into_iter().for_each(wake);
    }

    fn poll_ended(&self, ticket: Ticket, waker: &Waker) -> Poll<Box<Job>> {
        let mut stale = None;
        let mut state = lock(&self.hub().state);
        let polled = state.waiters[ticket as usize].poll(waker, &mut stale);
        if polled.is_ready() {
            state.vacant.push(ticket);
        }
        polled
    }

    fn cancel(&self, ticket: Ticket) {
        let hub = self.hub();
        hub.send(lock(&hub.state), Request::Cancel(ticket));
    }

    fn abandon(&self, ticket: Ticket) {
        let mut state = lock(&self.hub().state);
        let waiter = std::mem::take(&mut state.waiters[ticket as usize]);
        if let Waiter::Served(job) = waiter {
            state.vacant.push(ticket);
            drop(state);
            self.give_back(job);
        } else {
            drop(state);
        }
    }

    fn give_back(&self, job: Box<Job>) {
        self.hub().give_back(job);
    }
}

/// The ring's thread.
struct Server {
    driver: Driver,
    hub: Arc<Hub>,
    /// By ticket, for the runs that the driver has.
    keys: Vec<Option<Key>>,
    /// By key.
    tickets: Vec<Ticket>,
    requests: Vec<Request>,
    wakers: Vec<Waker>,
    #[expect(clippy::vec_box, reason = "a job is moved from owner to owner")]
    unwanted: Vec<Box<Job>>,
}

fn put<T: Clone + Default>(table: &mut Vec<T>, index: Key, value: T) {
    if index as usize >= table.len() {
        table.resize(index as usize + 1, T::default());
    }
    table[index as usize] = value;
}

impl Server {
    fn new(hub: Arc<Hub>, driver: Driver) -> Server {
        Server {
            driver,
            hub,
            keys: Vec::new(),
            tickets: Vec::new(),
            requests: Vec::new(),
            wakers: Vec::new(),
            unwanted: Vec::new(),
        }
    }

    fn serve(mut self) {
        self.driver.watch_poller();
        loop {
            self.exchange();
            let idle = self.requests.is_empty();
            for request in self.requests.drain(..) {
                match request {
                    Request::Start(ticket, job) => {
                        let key = self.driver.start(job);
                        put(&mut self.keys, ticket, Some(key));
                        put(&mut self.tickets, key, ticket);
                    }
                    // Requests keep their order, so the ticket has not been started again.
                    Request::Cancel(ticket) => {
                        if let Some(key) = self.keys[ticket as usize] {
                            self.driver.cancel(key);
                        }
                    }
                    Request::Close => return,
                }
            }
            self.driver.turn(idle);
        }
    }

    /// Hands back the runs that have ended, and fetches the new requests.
    fn exchange(&mut self) {
        let mut state = lock(&self.hub.state);
        while let Some(key) = self.driver.next_ended() {
            let job = self.driver.take(key);
            let ticket = self.tickets[key as usize];
            self.keys[ticket as usize] = None;
            let waiter = &mut state.waiters[ticket as usize];
            if let Waiter::Waiting(waker) = std::mem::take(waiter) {
                *waiter = Waiter::Served(job);
                self.wakers.push(waker);
            } else {
                state.vacant.push(ticket);
                self.unwanted.push(job);
            }
        }
        std::mem::swap(&mut state.requests, &mut self.requests);
        state.asleep = self.requests.is_empty();
        drop(state);
        self.wakers.drain(..).for_each(wake);
        for job in self.unwanted.drain(..) {
            self.hub.give_back(job);
        }
    }
}
