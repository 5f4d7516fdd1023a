//! Async runs from any thread: a task's side of a hub.

use std::sync::Arc;
use std::task::{Poll, Waker};

use super::host::{Host, Stage, Started, lease, leave_task};
use super::hub::Hub;
use super::inner::Inner;
use super::run::{Flight, run_future};
use super::setup::Setup;
use super::supply::Supply;
use crate::call::{Call, Plan};
use crate::compound::Compound;
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::engine::leash::{Leash, Parting};
use crate::error::Error;
use crate::lease::{Home, Lease};
use crate::os::unwind::lock;

/// The future of [`Ring::run`](crate::Ring::run). Once its drop has returned, the run begins no
/// step but those of its undo blocks.
///
/// A run of one `read`, `recv` or `accept` is cancel-safe: it takes nothing that it does not give
/// as its result.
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
        let ring = self;
        lease(Client { ring, hub: None }, len).await
    }
}

struct Client<'a> {
    ring: &'a Inner,
    hub: Option<&'a Arc<Hub>>,
}

impl Client<'_> {
    #[inline]
    fn hub(&self) -> &Arc<Hub> {
        self.hub.expect("the host has been opened")
    }
}

impl Host for Client<'_> {
    #[inline]
    fn setup(&self) -> &Setup {
        &self.ring.setup
    }

    #[inline]
    fn open(&mut self, lease: Option<&Lease>) -> Result<(), Error> {
        if self.hub.is_none() {
            self.hub = Some(self.ring.hubs.pick(&self.ring.setup, lease)?);
        }
        Ok(())
    }

    #[inline]
    fn plan<'a>(&self, call: &mut Call<'a>, counts: bool) -> Result<Plan<'a>, Error> {
        call.plan_at(&**self.hub(), counts)
    }

    #[inline]
    fn supply<R>(&self, work: impl FnOnce(&mut Supply) -> R) -> R {
        self.hub().supply(work)
    }

    fn home(&self) -> Arc<dyn Home> {
        self.hub().clone()
    }

    fn start(&self, mut job: Box<Job>, may_borrow: bool, waker: &Waker) -> Started {
        let turn = job.turn.take();
        let started = leave_task(job, may_borrow, |job, needs_worker| {
            Stage::Running(self.hub().start(job, needs_worker, waker))
        });
        if let Some(fd) = turn {
            self.hub().tell(|state| state.turns.push(fd));
        }
        started
    }

    fn poll_back(&self, key: Key, waker: &Waker) -> Poll<Box<Job>> {
        let mut stale = None;
        let mut state = lock(&self.hub().state);
        state.desks.poll(key, waker, &mut stale)
    }

    fn part(&self, key: Key, parting: Parting) -> Option<Arc<Leash>> {
        let (hub, mut stale) = (self.hub(), None);
        let mut state = lock(&hub.state);
        let unfetched = state.starts.iter().rposition(|start| start.0 == key);
        let job = unfetched.map(|index| state.starts.remove(index).1);
        if state.desks.recall(key, job, parting, &mut stale) {
            return None;
        }
        drop(state);
        let mut locked = hub.seize_driver();
        let driver = locked.as_mut()?;
        let leash = lock(&hub.state)
            .desks
            .part(driver, key, parting, &mut stale);
        driver.flush();
        drop(locked);
        hub.tell(|_| {});
        leash
    }

    fn abandon(&self, key: Key) -> Option<Box<Job>> {
        let desk = lock(&self.hub().state).desks.abandon(key);
        desk.into_job()
    }

    #[inline]
    fn give_back(&self, job: Box<Job>) {
        self.hub().give_back(job);
    }
}
