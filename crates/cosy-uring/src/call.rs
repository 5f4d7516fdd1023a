//! How a compound gets into a window.

use std::os::fd::RawFd;
use std::sync::Arc;

use cosy_sys::COSY_MAX_WINDOW;

use crate::arguments::Arguments;
use crate::engine::job::Job;
use crate::engine::pause::Pause;
use crate::error::Error;
use crate::execution::Execution;
use crate::frame::Frame;
use crate::heap::Need;
use crate::lease::{HEADROOM, Home, Lease};
use crate::limits::Limits;
use crate::pool::Pool;
use crate::program::{Handle, Program};
use crate::stats::ledger::Ledger;
use crate::stats::tally::Tally;

/// Copying this much takes as long as an attempt in the task that comes to nothing.
const WORTH_BORROWING_BYTES: usize = 8 << 10;

/// The part of a compound that does not depend on the type of its result.
pub(crate) struct Call<'a> {
    pub(crate) program: &'a Program,
    /// The macro has made the arguments, so they are what the compiled program takes.
    pub(crate) is_compiled: bool,
    pub(crate) arguments: Arguments<'a>,
    pub(crate) limits: Limits,
    pub(crate) heap_limit: u32,
    /// The lease from which arguments are lent. It has its job unless this call's run has that.
    pub(crate) lease: Option<&'a mut Lease>,
}

/// How a compound lies in a window.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    program: &'a Handle,
    frame: Frame,
    /// Its `bytes` make a window that is aligned for the program.
    pub(crate) need: Need,
    /// The window is that of the call's lease.
    in_place: bool,
    /// The window has room for the run's counts.
    pub(crate) is_counted: bool,
    /// Without it the run stays in this process.
    kernel_fd: Option<RawFd>,
}

impl Plan<'_> {
    /// The plan for a run that goes to the kernel, if one in a window of `pool` can.
    #[inline(always)]
    pub(crate) fn loaded(self, pool: &Pool, arguments: &Arguments<'_>) -> Result<Self, Error> {
        let (mut kernel_fd, reach) = (pool.kernel_fd(self.program)?, self.need.reach);
        let locks_more = reach != 0 || self.frame.shared_count != 0;
        if locks_more && kernel_fd.is_some() && !pool.admit(reach, arguments.memories())? {
            kernel_fd = None;
        }
        Ok(Plan { kernel_fd, ..self })
    }

    #[inline(always)]
    pub(crate) fn has_strands(self) -> bool {
        self.program.profile.has_strands
    }

    /// The tally for a run of `call` by this plan, if that [is counted](Self::is_counted).
    #[inline(always)]
    pub(crate) fn tally(self, call: &Call<'_>, ledger: &Arc<Ledger>) -> Option<Box<Tally>> {
        self.is_counted.then(|| {
            let here = Execution::in_process(call.is_compiled && call.program.compiled.is_some());
            let executions = (here, self.program.execution(self.kernel_fd));
            Tally::new(self.program.outline(), ledger, executions)
        })
    }

    /// Readies `job` for any call of this plan's [`Shape`].
    #[inline(always)]
    pub(crate) fn lay_out(self, job: &mut Job) {
        job.program_fd = job.origin.buffer.and(self.kernel_fd).unwrap_or(-1);
        job.program = Some(self.program.clone());
        job.frame = self.frame;
        job.window
            .set_len(self.frame.window_bytes().max(self.need.reach));
    }
}

/// Calls of equal shape have the same [plan](Call::plan), unless they have heaps.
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

    /// A plan that copies all arguments. A run whose counts would pass the limit on windows has none.
    #[inline(always)]
    pub(crate) fn plan(&self, counts: bool) -> Result<Plan<'a>, Error> {
        let program = self.program.loaded()?;
        let (mut frame, mut is_counted) = (self.arguments.frame(&program.code)?, false);
        if counts
            && let Some(moved) =
                frame.behind(program.outline().record_bytes(), COSY_MAX_WINDOW as usize)
        {
            (frame, is_counted) = (moved, true);
        }
        let bytes = frame
            .window_bytes()
            .max(program.code.memory_align() as usize);
        let need = match program.code.heap {
            Some(_) => Need::plain(bytes).with_heap(frame, self.heap_limit),
            None => Need::plain(bytes),
        };
        Ok(Plan {
            program,
            frame,
            need,
            in_place: false,
            is_counted,
            kernel_fd: None,
        })
    }

    /// A plan that leaves lent arguments in place if their lease is from `home`.
    #[inline(always)]
    pub(crate) fn plan_at(&mut self, home: &impl Home, counts: bool) -> Result<Plan<'a>, Error> {
        let mut plan = self.plan(counts)?;
        if let Some(lease) = self.lease.as_ref().filter(|lease| lease.belongs_to(home))
            && plan.need.reach == 0
        {
            let (lent, code) = (lease.addresses(), &plan.program.code);
            let records = match plan.is_counted {
                true => plan.program.outline().record_bytes(),
                false => 0,
            };
            if let Some(frame) = (self.arguments).keep_in_place(lent, HEADROOM, records, code) {
                (plan.frame, plan.in_place) = (frame, true);
            }
        }
        Ok(plan)
    }

    /// The job to fill, if it is that of the call's lease.
    #[inline(always)]
    pub(crate) fn own_job(&mut self, plan: Plan<'_>) -> Option<Box<Job>> {
        let lease = self.lease.as_mut().filter(|_| plan.in_place);
        lease.and_then(|lease| lease.job.take())
    }

    /// Makes the job for `plan` ready to start, as an async run. One with much to copy begins on the
    /// caller's slices if it can, and gets as far as the task can take it.
    #[inline(always)]
    pub(crate) fn fill_in_task(
        &mut self,
        (plan, tally): (Plan<'_>, Option<Box<Tally>>),
        job: &mut Job,
        defaults: Limits,
        careful: bool,
    ) {
        let leased_bytes = job.window.len();
        // A list of slices is always copied, and may be borrowed from the rest of a lease's window.
        plan.lay_out(job);
        job.count_in(tally);
        self.describe(job, defaults);
        // Only the latest step of a run is known when it moves to copies.
        let borrows = job.can_borrow(&self.arguments)
            && !plan.has_strands()
            && self.arguments.bytes_to_copy(&plan.program.code) > WORTH_BORROWING_BYTES;
        match borrows {
            // SAFETY: the borrowing ends below, and a task makes no request and wakes no worker.
            true => unsafe { job.borrow_arguments(&self.arguments, false) },
            false => job.copy_arguments(&self.arguments),
        }
        self.hand_over(job);
        if plan.in_place {
            job.window.set_len(leased_bytes);
        }
        job.hold_for_task();
        if careful {
            job.leash().set_careful(true);
        }
        if borrows && !matches!(job.try_in_task(), Some(Pause::Ended)) {
            job.stop_borrowing(&self.arguments);
        }
    }

    /// Makes a job that is laid out ready to start, for a caller that blocks.
    ///
    /// # Safety
    /// The run must end within `'a`.
    #[inline(always)]
    pub(crate) unsafe fn fill_blocking(&mut self, job: &mut Job, defaults: Limits) {
        self.describe(job, defaults);
        match job.can_borrow(&self.arguments) {
            // SAFETY: the slices are borrowed for `'a`.
            true => unsafe { job.borrow_arguments(&self.arguments, true) },
            false => job.copy_arguments(&self.arguments),
        }
        self.hand_over(job);
    }

    #[inline(always)]
    fn describe(&self, job: &mut Job, defaults: Limits) {
        job.limits = self.limits.or(defaults);
        job.compiled = self.program.compiled.filter(|_| self.is_compiled);
    }

    #[inline(always)]
    fn hand_over(&mut self, job: &mut Job) {
        if job.frame.shared_count != 0 {
            // A call that got the arguments themselves would keep every compound out of registers.
            job.hold_memories(self.arguments.take_memories());
        }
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
