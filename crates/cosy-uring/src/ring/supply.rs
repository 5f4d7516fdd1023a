//! A pool, and the tasks that wait for its windows. They are served in the order of their coming.
//!
//! A window is set aside for a task when its turn comes, so one that is slow to poll holds up nobody.
//! Waking or dropping a waker can drop a task, and with it a run that comes back here. So wakers are
//! handed to the caller, who deals with them after unlocking.

use std::collections::{BTreeMap, BTreeSet};
use std::task::Waker;

use crate::engine::job::Job;
use crate::error::Error;
use crate::heap::Need;
use crate::os::clock::{NEVER, now};
use crate::os::unwind::wake;
use crate::pool::Pool;

/// A task's place in the line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) deadline: u64,
    turn: u64,
}

/// A window that a task wants.
pub(super) struct Demand<'d> {
    pub(super) need: Need,
    /// How long it may wait, or 0 for ever.
    pub(super) deadline_ns: u64,
    pub(super) place: &'d mut Option<Place>,
    pub(super) waker: &'d Waker,
}

struct Waiting {
    place: Place,
    need: Need,
    waker: Waker,
}

pub(super) struct Supply {
    pub(super) pool: Pool,
    /// By turn.
    line: BTreeMap<u64, Waiting>,
    served: BTreeMap<u64, Result<Box<Job>, Error>>,
    deadlines: BTreeSet<Place>,
    next_turn: u64,
    /// The wakers for the caller. One that is not due is only to be dropped.
    wakers: Vec<(Waker, bool)>,
}

impl Supply {
    pub(super) fn new(pool: Pool) -> Supply {
        Supply {
            pool,
            line: BTreeMap::new(),
            served: BTreeMap::new(),
            deadlines: BTreeSet::new(),
            next_turn: 0,
            wakers: Vec::new(),
        }
    }

    pub(super) fn waiting(&self) -> usize {
        self.line.len()
    }

    /// Gives a job, or `None` after which the task has a place and will be woken.
    #[inline(always)]
    pub(super) fn take(&mut self, demand: Demand<'_>) -> Result<Option<Box<Job>>, Error> {
        if self.line.is_empty()
            && demand.place.is_none()
            && let Some(job) = self.pool.lease(demand.need)?
        {
            return Ok(Some(job));
        }
        self.queue(demand)
    }

    #[cold]
    fn queue(&mut self, demand: Demand<'_>) -> Result<Option<Box<Job>>, Error> {
        let (need, waker) = (demand.need, demand.waker.clone());
        let Some(place) = *demand.place else {
            self.next_turn += 1;
            let deadline = Some(demand.deadline_ns).filter(|&after| after != 0);
            let place = Place {
                deadline: deadline.map_or(NEVER, |after| now() + after),
                turn: self.next_turn,
            };
            self.deadlines.extend(deadline.map(|_| place));
            self.line.insert(place.turn, Waiting { place, need, waker });
            *demand.place = Some(place);
            return Ok(None);
        };
        match self.line.get_mut(&place.turn) {
            Some(waiting) => {
                let stale = std::mem::replace(&mut waiting.waker, waker);
                self.wakers.push((stale, false));
                Ok(None)
            }
            None => self.served.remove(&place.turn).transpose(),
        }
    }

    #[cold]
    pub(super) fn leave(&mut self, place: Place) {
        self.deadlines.remove(&place);
        self.wakers
            .extend(self.line.remove(&place.turn).map(|own| (own.waker, false)));
        match self.served.remove(&place.turn) {
            Some(Ok(job)) => self.give_back(job),
            _ => self.serve(),
        }
    }

    #[inline(always)]
    pub(super) fn give_back(&mut self, mut job: Box<Job>) {
        Pool::clear(&mut job);
        self.put_away(job);
    }

    /// Takes a job that has been through [`Pool::clear`].
    #[inline(always)]
    pub(super) fn put_away(&mut self, job: Box<Job>) {
        self.pool.put_away(job);
        if !self.line.is_empty() {
            self.serve();
        }
    }

    fn serve(&mut self) {
        while let Some((&turn, first)) = self.line.first_key_value()
            && let Some(answer) = self.pool.lease(first.need).transpose()
        {
            self.answer(turn, |_| answer);
        }
    }

    fn answer(&mut self, turn: u64, answer: impl FnOnce(usize) -> Result<Box<Job>, Error>) {
        if let Some(waiting) = self.line.remove(&turn) {
            self.deadlines.remove(&waiting.place);
            self.served.insert(turn, answer(waiting.need.bytes));
            self.wakers.push((waiting.waker, true));
        }
    }

    #[inline]
    pub(super) fn next_deadline(&self) -> Option<u64> {
        self.deadlines.first().map(|place| place.deadline)
    }

    /// Fails those whose deadline has passed.
    #[inline]
    pub(super) fn expire(&mut self) {
        while let Some(&place) = self
            .deadlines
            .first()
            .filter(|place| place.deadline <= now())
        {
            self.answer(place.turn, |bytes| {
                Err(Error::deadline_without_memory(bytes))
            });
            self.serve();
        }
    }

    /// Fails all who wait.
    pub(super) fn close(&mut self, error: &Error) {
        while let Some(&turn) = self.line.keys().next() {
            self.answer(turn, |_| Err(error.clone()));
        }
    }

    #[inline]
    pub(super) fn has_wakers(&self) -> bool {
        !self.wakers.is_empty()
    }

    /// Takes the wakers that the last calls have left.
    #[inline]
    pub(super) fn wakers(&mut self) -> Option<Wakers> {
        (!self.wakers.is_empty()).then(|| Wakers(std::mem::take(&mut self.wakers)))
    }
}

/// Wakes those that are due when it is dropped.
pub(super) struct Wakers(Vec<(Waker, bool)>);

impl Drop for Wakers {
    fn drop(&mut self) {
        let due = self.0.drain(..).filter(|&(_, due)| due);
        due.for_each(|(waker, _)| wake(waker));
    }
}
