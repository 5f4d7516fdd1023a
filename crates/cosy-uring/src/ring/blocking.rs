//! Runs for callers that block.

use std::sync::Mutex;

use super::batch::Batch;
use super::setup::Setup;
use super::streak::Streak;
use crate::compound::Compound;
use crate::engine::Engine;
use crate::engine::driver::state::Driver;
use crate::error::Error;
use crate::os::clock::NEVER;
use crate::os::queue::Queue;
use crate::os::unwind::lock;
use crate::pool::Pool;
use crate::trace::Tracer;

/// What one blocking caller uses. Nothing is in flight between calls, so any thread can be next.
pub(super) struct Lane {
    /// A blocking run outside the kernel needs none, unless it has strands.
    driver: Option<Driver>,
    pub(super) pool: Pool,
    streak: Streak,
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
        let (driver, pool) = setup.equip(queue)?;
        let driver = Some(driver);
        Ok(Lanes {
            first: Mutex::new(Lane {
                driver,
                pool,
                streak: Streak::default(),
            }),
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
            None => &mut **spare.insert(self.take_spare(setup)),
        };
        let result = work(lane);
        if let Some(lane) = spare {
            lock(&self.spare).push(lane);
        }
        result
    }

    #[cold]
    fn take_spare(&self, setup: &Setup) -> Box<Lane> {
        let spare = lock(&self.spare).pop();
        let mut lane = spare.unwrap_or_else(|| {
            let pool = setup.plain_pool();
            Box::new(Lane {
                driver: None,
                pool,
                streak: Streak::default(),
            })
        });
        if setup.engine() == Engine::Kernel {
            // With no fd to spare, this run stays in the process.
            let _ = lane.equipped(setup);
        }
        lane
    }
}

impl Lane {
    fn equipped(&mut self, setup: &Setup) -> Result<(&mut Driver, &mut Pool, &mut Streak), Error> {
        let driver = match &mut self.driver {
            Some(driver) => driver,
            none => {
                let driver;
                (driver, self.pool) = setup.equip(None)?;
                none.insert(driver)
            }
        };
        Ok((driver, &mut self.pool, &mut self.streak))
    }

    #[inline(always)]
    pub(super) fn run<T>(
        &mut self,
        setup: &Setup,
        compound: &mut Compound<'_, T>,
        tracer: Option<Tracer<'_>>,
    ) -> Result<T, Error> {
        let plan = compound.call.plan(setup.counts())?;
        if plan.has_strands() {
            self.equipped(setup)?;
        }
        let plan = match tracer {
            None => plan.loaded(&self.pool, &compound.call.arguments)?,
            Some(_) => plan,
        };
        let job = self.pool.lease(plan.need)?;
        let mut job = job.expect("a pool with nothing in flight makes nobody wait");
        compound.call.is_compiled &= tracer.is_none();
        plan.lay_out(&mut job);
        job.count_in(plan.tally(&compound.call, &setup.ledger));
        // SAFETY: the run ends below, or else its job is dropped by a panic.
        unsafe { compound.call.fill_blocking(&mut job, setup.limits) };
        if let Some(driver) = &mut self.driver
            && job.is_for_kernel()
        {
            job = driver.run_blocking(job);
        }
        match &mut self.driver {
            _ if job.has_ended() => {}
            Some(driver) if plan.has_strands() => job = driver.run_strands(job, tracer),
            _ => job.run_blocking(tracer),
        }
        let result = compound.finish(&mut job);
        self.pool.give_back(job);
        result
    }

    pub(super) fn run_batch<'a, T>(
        &mut self,
        setup: &Setup,
        mut compounds: impl Iterator<Item = Compound<'a, T>>,
        in_flight: usize,
        mut each: impl FnMut(usize, Result<T, Error>),
    ) -> Result<(), Error> {
        let (driver, pool, streak) = self.equipped(setup)?;
        let mut batch = Batch::new(setup, driver, pool, streak, in_flight);
        for position in 0.. {
            // It stays where the iterator has made it, since it is large.
            let Some(compound) = &mut compounds.next() else {
                break;
            };
            // The iterator or `each` may have forked.
            setup.check_process()?;
            if let Err(error) = batch.start(position, compound, &mut each) {
                each(position, Err(error));
            }
            if batch.in_flight() >= in_flight.max(1) {
                batch.finish_some(NEVER, &mut each)?;
            } else if !batch.is_in_kernel() {
                batch.keep_up(in_flight, &mut each)?;
            }
        }
        while batch.in_flight() != 0 {
            batch.finish_some(NEVER, &mut each)?;
        }
        Ok(())
    }
}
