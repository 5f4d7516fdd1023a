//! Async runs from any thread: a task's side of a hub.

use std::sync::Arc;
use std::task::{Poll, Waker};

use super::hub::{Controls, Desk, Hub, Ticket};
use super::inner::Inner;
use super::run::{Flight, Host, Stage, Started, lease, leave_task, run_future};
use super::setup::Setup;
use super::supply::Supply;
use super::waiter::Waiter;
use crate::call::{Call, Plan};
use crate::compound::Compound;
use crate::engine::job::Job;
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
    fn hub(&self) -> &Arc<Hub> {
        self.hub.expect("the host has been opened")
    }

    /// Gives the job of a run to its waiter, if it is `withdrawn` or the driver does not have it.
    /// Returns whether it did.
    fn recall(&self, ticket: Ticket, parting: Parting, withdrawn: Option<Box<Job>>) -> bool {
        let mut _stale = None;
        let mut state = lock(&self.hub().state);
        let Desk { waiter, job } = &mut state.desks[ticket as usize];
        waiter.recall(withdrawn.or_else(|| job.take()), parting, &mut _stale)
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
    fn plan<'a>(&self, call: &mut Call<'a>) -> Result<Plan<'a>, Error> {
        call.plan_at(&**self.hub())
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
        let started = leave_task(job, may_borrow, |job| {
            let desk = Desk {
                waiter: Waiter::Waiting(waker.clone()),
                job: Some(job),
            };
            Stage::Running(self.hub().tell(|state| {
                let ticket = state.desks.insert(desk) as Ticket;
                state.starts.push(ticket);
                ticket
            }))
        });
        if let Some(fd) = turn {
            self.hub().tell(|state| state.turns.push(fd));
        }
        started
    }

    fn poll_back(&self, ticket: Ticket, waker: &Waker) -> Poll<Box<Job>> {
        let mut stale = None;
        let mut state = lock(&self.hub().state);
        let polled = state.desks[ticket as usize].waiter.poll(waker, &mut stale);
        if polled.is_ready() {
            state.desks.remove(ticket as usize);
        }
        polled
    }

    fn part(&self, ticket: Ticket, parting: Parting) -> Option<Arc<Leash>> {
        if self.recall(ticket, parting, None) {
            return None;
        }
        let mut controls = self.hub().seize_controls();
        let Controls { driver, keys } = controls.as_mut()?;
        let key = keys.get(ticket as usize).copied().flatten();
        let withdrawn = key.and_then(|key| driver.withdraw(key, Job::is_careful));
        if let Some(key) = key.filter(|_| withdrawn.is_none()) {
            let leash = driver.part(key, parting);
            driver.flush();
            drop(controls);
            self.hub().tell(|_| {});
            return leash;
        }
        if let Some(key) = key {
            driver.release_key(key);
            keys[ticket as usize] = None;
        }
        drop(controls);
        self.recall(ticket, parting, withdrawn);
        None
    }

    fn abandon(&self, ticket: Ticket) -> Option<Box<Job>> {
        let mut state = lock(&self.hub().state);
        let waiter = std::mem::take(&mut state.desks[ticket as usize].waiter);
        if matches!(waiter, Waiter::Served(_)) {
            state.desks.remove(ticket as usize);
        }
        drop(state);
        waiter.into_job()
    }

    fn give_back(&self, job: Box<Job>) {
        self.hub().give_back(job);
    }
}
