//! The runs that the kernel engine takes whole.

use std::mem::ManuallyDrop;

use cosy_sys::COSY_RUN_BLOCKING;

use super::completions::end_in_kernel;
use super::state::{BLOCKING, Driver};
use crate::engine::job::Job;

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
        self.start(0, job);
        while self.next_ended().is_none() {
            self.turn(true);
        }
        self.rest();
        self.take(0)
    }
}
