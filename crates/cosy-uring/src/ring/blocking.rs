//! Runs for callers that block.

use std::sync::Mutex;

use super::batch::Batch;
use super::builder::Setup;
use crate::compound::Compound;
use crate::engine::Engine;
use crate::engine::driver::Driver;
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
        let mut batch = Batch::new(setup, driver, &mut self.pool);
        for (position, compound) in compounds.enumerate() {
            // The iterator or `each` may have forked.
            setup.check_process()?;
            if let Err(error) = batch.start(position, compound, &mut each) {
                each(position, Err(error));
            }
            if batch.in_flight() >= in_flight.max(1) {
                batch.finish_some(&mut each)?;
            }
        }
        while batch.in_flight() != 0 {
            batch.finish_some(&mut each)?;
        }
        Ok(())
    }
}
