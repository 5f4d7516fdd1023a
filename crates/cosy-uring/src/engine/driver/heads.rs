//! The runs that the kernel engine takes whole.

use std::mem::ManuallyDrop;

use cosy_sys::COSY_RUN_BLOCKING;

use super::{BLOCKING, Driver, Run, State};
use crate::engine::job::Job;
use crate::engine::leash::Parting;
use crate::permit::Permit;

impl Driver {
    /// Runs a job of the kernel engine in this thread, unless the kernel forbids that. No other run
    /// may be in flight.
    #[inline]
    pub(crate) fn run_blocking(&mut self, job: Box<Job>) -> Box<Job> {
        if job.closes_arguments {
            return self.run_handing_over(job);
        }
        // If the wait unwinds, the window in flight is leaked.
        let mut job = ManuallyDrop::new(job);
        let head = job.head(BLOCKING, COSY_RUN_BLOCKING);
        self.push(&head.expect("the job is for the kernel engine"));
        let mut ended = None;
        while let (Some(queue), None) = (&mut self.queue, ended) {
            queue.submit(true);
            queue.drain(|user_data, result| {
                if user_data == BLOCKING {
                    ended = Some(result);
                }
            });
        }
        if let Some(result) = ended {
            end_in_kernel(&mut job, result, &self.permit, false);
        }
        ManuallyDrop::into_inner(job)
    }

    /// The fds can be closed only if the submission returns while the run goes on.
    #[cold]
    fn run_handing_over(&mut self, job: Box<Job>) -> Box<Job> {
        let key = self.start(job);
        while self.next_ended().is_none() {
            self.turn(true);
        }
        self.rest();
        self.take(key)
    }

    /// Has the kernel take everything that was started, and notes what ends at once.
    pub(crate) fn submit_all(&mut self) {
        self.flush();
        self.reap();
        for key in self.handing_over.drain(..) {
            let Run { job, state, .. } = &mut self.runs[key as usize];
            if let (Some(job), State::Submitted) = (job, state)
                && job.is_for_kernel()
            {
                job.slots.release_unlocked();
            }
        }
    }
}

/// Takes the completion of a job's head. A run that the kernel has forbidden has not ended.
#[inline]
pub(super) fn end_in_kernel(job: &mut Job, result: i32, permit: &Permit, canceled: bool) {
    job.end_in_kernel(result);
    if result < 0 && job.was_forbidden() && permit.lose() {
        job.leave_kernel();
        if canceled {
            job.part(Parting::Cancel);
        }
    }
}
