//! Many runs at once, for a caller that blocks.

use std::sync::atomic::{AtomicUsize, Ordering};

use slab::Slab;

use super::setup::Setup;
use super::streak::Streak;
use crate::call::{Call, Shape};
use crate::compound::{Compound, Rest};
use crate::engine::acquaintances::Acquaintances;
use crate::engine::driver::state::Driver;
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::error::Error;
use crate::heap::Need;
use crate::os::clock::{NEVER, now};
use crate::pool::Pool;

/// A batch has room for this many runs from its start, if it may need it.
const USUAL_IN_FLIGHT: usize = 64;
/// However many may be in flight, those that are get a turn after this many starts.
const MAX_UNATTENDED: usize = 1024;

/// The runs of a batch. Their files are borrowed, so none of them outlives this.
pub(super) struct Batch<'l, 'a, T> {
    setup: &'l Setup,
    driver: &'l mut Driver,
    pool: &'l mut Pool,
    streak: &'l mut Streak,
    /// By key.
    started: Slab<Started<'a, T>>,
    /// Runs that have been reported. The driver keeps their jobs, since the next compound
    /// probably has the same shape.
    idle: Vec<Key>,
    in_flight: usize,
    /// The runs that have been started outside the kernel since the driver last had a turn.
    unattended: usize,
    known: Acquaintances,
}

struct Started<'a, T> {
    position: usize,
    shape: Option<Shape<'a>>,
    rest: Rest<'a, T>,
}

impl<'l, 'a, T> Batch<'l, 'a, T> {
    pub(super) fn new(
        setup: &'l Setup,
        driver: &'l mut Driver,
        pool: &'l mut Pool,
        streak: &'l mut Streak,
        in_flight: usize,
    ) -> Self {
        let expected = in_flight.min(USUAL_IN_FLIGHT);
        Batch {
            setup,
            driver,
            pool,
            streak,
            started: Slab::with_capacity(expected),
            idle: Vec::with_capacity(expected),
            in_flight: 0,
            unattended: 0,
            known: Acquaintances::new(),
        }
    }

    pub(super) fn in_flight(&self) -> usize {
        self.in_flight
    }

    #[inline(always)]
    pub(super) fn start(
        &mut self,
        position: usize,
        compound: &mut Compound<'a, T>,
        each: &mut impl FnMut(usize, Result<T, Error>),
    ) -> Result<(), Error> {
        let counts = self.setup.counts();
        let shape = compound.call.shape().filter(|_| !counts);
        let key = match self.idle.pop() {
            Some(key) if shape.is_some() && self.started[key as usize].shape == shape => key,
            unfit => {
                unfit.into_iter().for_each(|key| self.give_back(key));
                self.prepare(&mut compound.call, shape, counts, each)?
            }
        };
        let started = &mut self.started[key as usize];
        started.position = position;
        let (is_alone, mut is_here) = (self.in_flight == 0, false);
        self.in_flight += 1;
        self.driver.restart(key, |job| {
            // SAFETY: the batch is dropped within `'a`, and waits for its runs then.
            unsafe { compound.call.fill_blocking(job, self.setup.limits) };
            is_here = !job.is_for_kernel();
            if is_here {
                job.hold_files();
                job.slots.expects_hits = is_alone && self.streak.expects_hits();
                job.slots.recall(&mut self.known);
            }
        });
        if is_here {
            self.unattended = if is_alone { 1 } else { self.unattended + 1 };
            let has_ended = self.driver.unreport(key);
            self.streak.count(has_ended);
            if let Some(job) = self.driver.job_at_hand(key) {
                job.slots.remember(&mut self.known);
                // Its window is then the next run's, and so stays in the processor's cache.
                if has_ended {
                    let result = compound.finish(job);
                    job.reset();
                    self.in_flight -= 1;
                    self.idle.push(key);
                    each(position, result);
                    return Ok(());
                }
            }
        }
        compound.leave_rest(&mut started.rest);
        Ok(())
    }

    /// Whether all runs since the last turn have gone to the kernel.
    #[inline(always)]
    pub(super) fn is_in_kernel(&self) -> bool {
        self.unattended == 0
    }

    /// Gives the runs in flight a turn after every `period` starts, however many end at once.
    #[inline(always)]
    pub(super) fn keep_up(
        &mut self,
        period: usize,
        each: &mut impl FnMut(usize, Result<T, Error>),
    ) -> Result<(), Error> {
        self.setup.check_process()?;
        if self.unattended >= period.min(MAX_UNATTENDED) && self.in_flight != 0 {
            self.turn(false, each)?;
        }
        Ok(())
    }

    /// Gives the driver an idle job for `call`.
    #[inline(never)]
    fn prepare(
        &mut self,
        call: &mut Call<'a>,
        shape: Option<Shape<'a>>,
        counts: bool,
        each: &mut impl FnMut(usize, Result<T, Error>),
    ) -> Result<Key, Error> {
        let plan = call.plan(counts)?.loaded(self.pool, &call.arguments)?;
        let mut tally = plan.tally(call, &self.setup.ledger);
        self.give_back_idle();
        let mut job = match self.pool.lease(plan.need)? {
            Some(job) => job,
            None => {
                tally
                    .iter_mut()
                    .for_each(|it| it.has_waited_for_memory = true);
                self.wait_for_window(call, plan.need, each)?
            }
        };
        plan.lay_out(&mut job);
        job.count_in(tally);
        let shape = shape.filter(|_| !job.origin.passing && plan.need.reach == 0);
        let key = self.started.insert(Started {
            position: 0,
            shape,
            rest: Rest::empty(),
        }) as Key;
        self.driver.adopt(key, job);
        Ok(key)
    }

    #[cold]
    fn wait_for_window(
        &mut self,
        call: &mut Call<'a>,
        need: Need,
        each: &mut impl FnMut(usize, Result<T, Error>),
    ) -> Result<Box<Job>, Error> {
        struct Counted<'c>(&'c AtomicUsize);
        impl Drop for Counted<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Relaxed);
            }
        }
        self.setup.batches_waiting.fetch_add(1, Ordering::Relaxed);
        let _counted = Counted(&self.setup.batches_waiting);
        let deadline = match call.limits.or(self.setup.limits).deadline_ns {
            0 => NEVER,
            after => now() + after,
        };
        while now() < deadline {
            self.finish_some(deadline, each)?;
            self.give_back_idle();
            if let Some(job) = self.pool.lease(need)? {
                call.limits.end_by(deadline);
                return Ok(job);
            }
        }
        Err(Error::deadline_without_memory(need.bytes))
    }

    /// Waits for at least one run or `until` that time, and reports all that have ended.
    pub(super) fn finish_some(
        &mut self,
        until: u64,
        each: &mut impl FnMut(usize, Result<T, Error>),
    ) -> Result<(), Error> {
        self.setup.check_process()?;
        let before = self.in_flight;
        while self.in_flight == before {
            if until != NEVER {
                if now() >= until {
                    break;
                }
                self.driver.wake_at(until);
                self.driver.watch_poller();
            }
            self.turn(true, each)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn turn(
        &mut self,
        wait: bool,
        each: &mut impl FnMut(usize, Result<T, Error>),
    ) -> Result<(), Error> {
        self.unattended = 0;
        self.driver.turn(wait);
        while let Some(key) = self.driver.next_ended() {
            self.in_flight -= 1;
            self.idle.push(key);
            let (job, started) = (self.driver.ended(key), &mut self.started[key as usize]);
            if job.slots.has_borrows() {
                job.slots.remember(&mut self.known);
            }
            let result = started.rest.finish(job);
            job.reset();
            each(started.position, result);
            self.setup.check_process()?;
        }
        Ok(())
    }

    fn give_back(&mut self, key: Key) {
        self.pool.give_back(self.driver.take(key));
        self.started.remove(key as usize);
    }

    fn give_back_idle(&mut self) {
        while let Some(key) = self.idle.pop() {
            self.give_back(key);
        }
    }
}

impl<T> Drop for Batch<'_, '_, T> {
    fn drop(&mut self) {
        if !self.setup.process.is_current() {
            return;
        }
        self.give_back_idle();
        if self.in_flight != 0 {
            self.driver.cancel_all();
            while let Some(key) = self.driver.next_ended() {
                self.give_back(key);
            }
        }
        self.driver.rest();
    }
}
