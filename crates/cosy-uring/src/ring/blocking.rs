//! Runs for callers that block.

use std::sync::Mutex;

use super::builder::Setup;
use crate::compound::{Compound, Rest};
use crate::engine::Engine;
use crate::engine::driver::Driver;
use crate::engine::slots::Acquaintances;
use crate::error::Error;
use crate::os::lock;
use crate::os::queue::Queue;
use crate::pool::Pool;
use crate::trace::Tracer;

/// What one blocking caller uses. Nothing is in flight between calls, so any thread can be next.
pub(super) struct Lane {
    /// The user-space engines need one only for a batch.
    driver: Option<Driver>,
    pool: Pool,
}

/// As many lanes as there have been callers at one time.
pub(super) struct Lanes {
    first: Mutex<Lane>,
    #[expect(
        clippy::vec_box,
        reason = "a lane is large, and is moved for every run"
    )]
    spare: Mutex<Vec<Box<Lane>>>,
}

impl Lanes {
    pub(super) fn new(setup: &Setup, queue: Option<Queue>) -> Result<Lanes, Error> {
        Ok(Lanes {
            first: Mutex::new(Lane::new(setup, queue)?),
            spare: Mutex::default(),
        })
    }

    /// A lane that a panic has passed through is not used again.
    #[inline(always)]
    pub(super) fn with<R>(
        &self,
        setup: &Setup,
        work: impl FnOnce(&mut Lane) -> Result<R, Error>,
    ) -> Result<R, Error> {
        setup.check_process()?;
        let mut first = self.first.try_lock().ok();
        let mut spare = None;
        let lane = match &mut first {
            Some(lane) => &mut **lane,
            None => &mut **spare.insert(self.take_spare(setup)?),
        };
        let result = work(lane);
        if let Some(lane) = spare {
            lock(&self.spare).push(lane);
        }
        result
    }

    #[cold]
    fn take_spare(&self, setup: &Setup) -> Result<Box<Lane>, Error> {
        let spare = lock(&self.spare).pop();
        spare.map_or_else(|| Lane::new(setup, None).map(Box::new), Ok)
    }
}

impl Lane {
    fn new(setup: &Setup, queue: Option<Queue>) -> Result<Lane, Error> {
        let driver = (setup.engine == Engine::Kernel).then(|| setup.driver(queue));
        let driver = driver.transpose()?;
        let pool = setup.pool(driver.as_ref())?;
        Ok(Lane { driver, pool })
    }

    #[inline(always)]
    pub(super) fn run<T>(
        &mut self,
        setup: &Setup,
        compound: &mut Compound<'_, T>,
        tracer: Option<Tracer<'_>>,
    ) -> Result<T, Error> {
        let plan = compound.call.plan()?;
        let job = compound.call.job(plan, &mut self.pool)?;
        let mut job = job.expect("a pool with nothing in flight makes nobody wait");
        compound.call.fill(plan, &mut job, setup.limits);
        match &mut self.driver {
            Some(driver) if job.is_for_kernel() && tracer.is_none() => {
                job = driver.run_blocking(job);
            }
            _ => job.interpret_blocking(tracer),
        }
        let result = compound.finish(&mut job);
        self.pool.give_back(job);
        result
    }

    pub(super) fn run_batch<'a, T>(
        &mut self,
        setup: &Setup,
        compounds: impl Iterator<Item = Compound<'a, T>>,
        in_flight: usize,
        mut each: impl FnMut(usize, Result<T, Error>),
    ) -> Result<(), Error> {
        let driver = match &mut self.driver {
            Some(driver) => driver,
            none => none.insert(setup.driver(None)?),
        };
        let mut batch = Batch {
            setup,
            driver,
            pool: &mut self.pool,
            started: Vec::new(),
            in_flight: 0,
            known: Acquaintances::new(),
        };
        for (position, compound) in compounds.enumerate() {
            // The iterator or `each` may have forked.
            setup.check_process()?;
            if let Err(error) = batch.start(position, compound, &mut each) {
                each(position, Err(error));
            }
            if batch.in_flight >= in_flight.max(1) {
                batch.finish_some(&mut each)?;
            }
        }
        while batch.in_flight != 0 {
            batch.finish_some(&mut each)?;
        }
        Ok(())
    }
}

/// The runs of a batch. Their files are borrowed, so none of them outlives this.
struct Batch<'l, 'a, T> {
    setup: &'l Setup,
    driver: &'l mut Driver,
    pool: &'l mut Pool,
    /// By key: each run's position and compound.
    started: Vec<(usize, Rest<'a, T>)>,
    in_flight: usize,
    known: Acquaintances,
}

impl<'a, T> Batch<'_, 'a, T> {
    #[inline(always)]
    fn start(
        &mut self,
        position: usize,
        mut compound: Compound<'a, T>,
        each: &mut impl FnMut(usize, Result<T, Error>),
    ) -> Result<(), Error> {
        let plan = compound.call.plan()?;
        let mut job = loop {
            match compound.call.job(plan, self.pool)? {
                Some(job) => break job,
                None => self.finish_some(each)?,
            }
        };
        compound.call.fill(plan, &mut job, self.setup.limits);
        if !job.is_for_kernel() {
            job.hold_files();
            job.slots.recall(&mut self.known);
        }
        self.in_flight += 1;
        let key = self.driver.start(job) as usize;
        if key >= self.started.len() {
            self.started.resize_with(key + 1, || (0, Rest::empty()));
        }
        let started = &mut self.started[key];
        started.0 = position;
        compound.into_rest(&mut started.1);
        Ok(())
    }

    /// Waits for at least one run, and reports all that have ended.
    fn finish_some(&mut self, each: &mut impl FnMut(usize, Result<T, Error>)) -> Result<(), Error> {
        self.setup.check_process()?;
        let before = self.in_flight;
        while self.in_flight == before {
            self.driver.turn(true);
            while let Some(key) = self.driver.next_ended() {
                let mut job = self.driver.take(key);
                let (position, rest) = &mut self.started[key as usize];
                self.in_flight -= 1;
                if job.slots.has_borrows() {
                    job.slots.remember(&mut self.known);
                }
                let result = rest.finish(&mut job);
                self.pool.give_back(job);
                each(*position, result);
                self.setup.check_process()?;
            }
        }
        Ok(())
    }
}

impl<T> Drop for Batch<'_, '_, T> {
    fn drop(&mut self) {
        if self.in_flight != 0 && self.setup.process.is_current() {
            self.driver.cancel_all(true);
            while let Some(key) = self.driver.next_ended() {
                self.pool.give_back(self.driver.take(key));
            }
        }
    }
}
