//! How a compound gets into a window.

use std::os::fd::AsFd;
use std::time::Duration;

use crate::arguments::Arguments;
use crate::engine::job::Job;
use crate::error::Error;
use crate::frame::Frame;
use crate::lease::{HEADROOM, Home, Lease};
use crate::pool::Pool;
use crate::program::{Handle, Program};

/// As in the head SQE, zero means that a limit is not set.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) deadline_ns: u64,
    pub(crate) budget: u64,
}

impl Limits {
    #[inline]
    pub(crate) fn set_deadline(&mut self, after: Duration) {
        // About 146 years, so that adding the time cannot overflow.
        self.deadline_ns = after.as_nanos().clamp(1, 1 << 62) as u64;
    }

    #[inline]
    pub(crate) fn set_budget(&mut self, fuel: u64) {
        self.budget = fuel.max(1);
    }

    #[inline]
    fn or(self, defaults: Limits) -> Limits {
        let pick = |own, default| if own == 0 { default } else { own };
        Limits {
            deadline_ns: pick(self.deadline_ns, defaults.deadline_ns),
            budget: pick(self.budget, defaults.budget),
        }
    }
}

/// The part of a compound that does not depend on the type of its result.
pub(crate) struct Call<'a> {
    pub(crate) program: &'a Program,
    pub(crate) arguments: Arguments<'a>,
    pub(crate) limits: Limits,
    /// The lease from which arguments are lent. It has its job unless this call's run has that.
    pub(crate) lease: Option<&'a mut Lease>,
}

/// How a compound lies in a window.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    program: &'a Handle,
    frame: Frame,
    /// The size of a window that is aligned for the program.
    pub(crate) bytes: usize,
    /// The window is that of the call's lease.
    in_place: bool,
}

impl Plan<'_> {
    /// A job from the pool, or `None` if that is used up.
    #[inline(always)]
    pub(crate) fn job(self, pool: &mut Pool) -> Result<Option<Box<Job>>, Error> {
        self.load(pool)?;
        pool.lease(self.bytes)
    }

    #[inline(always)]
    fn load(self, pool: &Pool) -> Result<(), Error> {
        match (self.program.kernel_fd(), pool.ring()) {
            (None, Some(ring)) => self.program.load(ring.as_fd()),
            _ => Ok(()),
        }
    }

    /// Readies `job` for any call of this plan's [`Shape`].
    #[inline(always)]
    pub(crate) fn lay_out(self, job: &mut Job) {
        job.program_fd = self.program.kernel_fd().unwrap_or(-1);
        job.program = Some(self.program.clone());
        (job.frame, job.memory_bytes) = (self.frame, self.program.code.memory_bytes());
        job.window.set_len(self.frame.window_bytes());
    }
}

/// Calls of equal shape have the same [plan](Call::plan).
#[derive(Clone, Copy)]
pub(crate) struct Shape<'a> {
    program: &'a Program,
    sizes: [u64; 2],
}

impl PartialEq for Shape<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.program, other.program) && self.sizes == other.sizes
    }
}

impl<'a> Call<'a> {
    /// `None` if it is as much work to compare as to plan.
    #[inline(always)]
    pub(crate) fn shape(&self) -> Option<Shape<'a>> {
        let program = self.program;
        self.arguments.sizes().map(|sizes| Shape { program, sizes })
    }

    /// A plan that copies all arguments.
    #[inline(always)]
    pub(crate) fn plan(&self) -> Result<Plan<'a>, Error> {
        let program = self.program.loaded()?;
        let frame = self.arguments.frame(program.code.memory_bytes() as usize)?;
        let bytes = frame
            .window_bytes()
            .max(program.code.memory_align() as usize);
        Ok(Plan {
            program,
            frame,
            bytes,
            in_place: false,
        })
    }

    /// A plan that leaves lent arguments in place if their lease is from `home`.
    #[inline(always)]
    pub(crate) fn plan_at(&mut self, home: &impl Home) -> Result<Plan<'a>, Error> {
        let mut plan = self.plan()?;
        if let Some(lease) = self.lease.as_ref().filter(|lease| lease.belongs_to(home)) {
            let (lent, memory_bytes) = (lease.addresses(), plan.program.code.memory_bytes());
            let arguments = &mut self.arguments;
            if let Some(frame) = arguments.keep_in_place(lent, HEADROOM, memory_bytes as usize) {
                (plan.frame, plan.in_place) = (frame, true);
            }
        }
        Ok(plan)
    }

    /// A job to [`fill`](Self::fill), or `None` if the pool is used up.
    #[inline(always)]
    pub(crate) fn job(
        &mut self,
        plan: Plan<'_>,
        pool: &mut Pool,
    ) -> Result<Option<Box<Job>>, Error> {
        match &mut self.lease {
            Some(lease) if plan.in_place => plan.load(pool).map(|()| lease.job.take()),
            _ => plan.job(pool),
        }
    }

    /// Makes the job for `plan` ready to start.
    #[inline(always)]
    pub(crate) fn fill(&self, plan: Plan<'_>, job: &mut Job, defaults: Limits) {
        let leased_bytes = job.window.len();
        // A list of slices is always copied, and may be borrowed from the rest of a lease's window.
        plan.lay_out(job);
        self.refill(job, defaults);
        if plan.in_place {
            job.window.set_len(leased_bytes);
        }
    }

    /// As [`fill`](Self::fill), for a job that is laid out already.
    #[inline(always)]
    pub(crate) fn refill(&self, job: &mut Job, defaults: Limits) {
        job.limits = self.limits.or(defaults);
        self.arguments
            .copy_in(job.window.bytes(), job.memory_bytes as usize, job.frame);
    }

    /// Gives a job that is no longer in flight back to its lease. Any other is for the pool.
    #[inline(always)]
    pub(crate) fn reclaim(&mut self, mut job: Box<Job>) -> Option<Box<Job>> {
        let Some(lease) = self.lease.as_mut().filter(|lease| lease.job.is_none()) else {
            return Some(job);
        };
        job.clear();
        lease.job = Some(job);
        None
    }
}
