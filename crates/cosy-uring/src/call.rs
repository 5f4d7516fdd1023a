//! How a compound gets into a window.

use std::os::fd::RawFd;

use crate::arguments::Arguments;
use crate::engine::job::Job;
use crate::error::Error;
use crate::frame::Frame;
use crate::lease::{HEADROOM, Home, Lease};
use crate::limits::Limits;
use crate::pool::Pool;
use crate::program::{Handle, Program};

/// The part of a compound that does not depend on the type of its result.
pub(crate) struct Call<'a> {
    pub(crate) program: &'a Program,
    /// The macro has made the arguments, so they are what the compiled program takes.
    pub(crate) is_compiled: bool,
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
    /// Without it the run is interpreted.
    kernel_fd: Option<RawFd>,
}

impl Plan<'_> {
    /// The plan for a run that goes to the kernel, if one in a window of `pool` can.
    #[inline(always)]
    pub(crate) fn loaded(self, pool: &Pool) -> Result<Self, Error> {
        let kernel_fd = pool.kernel_fd(self.program)?;
        Ok(Plan { kernel_fd, ..self })
    }

    /// Readies `job` for any call of this plan's [`Shape`].
    #[inline(always)]
    pub(crate) fn lay_out(self, job: &mut Job) {
        job.program_fd = job.origin.buffer.and(self.kernel_fd).unwrap_or(-1);
        job.program = Some(self.program.clone());
        job.frame = self.frame;
        job.window.set_len(self.frame.window_bytes());
    }
}

/// Calls of equal shape have the same [plan](Call::plan).
#[derive(Clone, Copy)]
pub(crate) struct Shape<'a> {
    program: &'a Program,
    sizes: [u64; 3],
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
        let frame = self.arguments.frame(&program.code)?;
        let bytes = frame
            .window_bytes()
            .max(program.code.memory_align() as usize);
        Ok(Plan {
            program,
            frame,
            bytes,
            in_place: false,
            kernel_fd: None,
        })
    }

    /// A plan that leaves lent arguments in place if their lease is from `home`.
    #[inline(always)]
    pub(crate) fn plan_at(&mut self, home: &impl Home) -> Result<Plan<'a>, Error> {
        let mut plan = self.plan()?;
        if let Some(lease) = self.lease.as_ref().filter(|lease| lease.belongs_to(home)) {
            let (lent, code) = (lease.addresses(), &plan.program.code);
            let arguments = &mut self.arguments;
            if let Some(frame) = arguments.keep_in_place(lent, HEADROOM, code) {
                (plan.frame, plan.in_place) = (frame, true);
            }
        }
        Ok(plan)
    }

    /// The job to [`fill`](Self::fill), if it is that of the call's lease.
    #[inline(always)]
    pub(crate) fn own_job(&mut self, plan: Plan<'_>) -> Option<Box<Job>> {
        let lease = self.lease.as_mut().filter(|_| plan.in_place);
        lease.and_then(|lease| lease.job.take())
    }

    /// Makes the job for `plan` ready to start.
    #[inline(always)]
    pub(crate) fn fill(&mut self, plan: Plan<'_>, job: &mut Job, defaults: Limits) {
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
    pub(crate) fn refill(&mut self, job: &mut Job, defaults: Limits) {
        job.limits = self.limits.or(defaults);
        job.compiled = self.program.compiled.filter(|_| self.is_compiled);
        let code = &job.program.as_ref().expect("the job is laid out").code;
        self.arguments.lay_out(job.window.bytes(), code, job.frame);
        self.arguments.copy_in(job.window.bytes(), code, 0);
        if let Some(_owned) = self.arguments.take_owned() {
            job.hold_files();
            job.closes_arguments = job.profile().closes;
        }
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
