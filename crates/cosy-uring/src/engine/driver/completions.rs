//! Taking the completions of heads and of steps from the io_uring.

use io_uring::opcode;

use super::state::{Driver, IGNORED, POLLER, Run, State};
use super::strands::end_wait;
use crate::engine::job::Job;
use crate::engine::key::{Key, TOKEN};
use crate::engine::leash::Parting;
use crate::engine::strands::table::News;
use crate::permit::Permit;

impl Driver {
    pub(super) fn reap(&mut self) {
        let Some(queue) = &mut self.queue else {
            return;
        };
        queue.drain(|user_data, result| {
            let Some(Run {
                job: Some(job),
                state,
                canceled,
                ..
            }) = self.runs.get_mut(user_data as usize)
            else {
                if user_data == POLLER {
                    (self.poller_watched, self.poller_due) = (false, true);
                } else if let Ok(token @ TOKEN..) = Key::try_from(user_data) {
                    let tables = (&mut self.waits, &mut self.runs[..], &mut self.ready);
                    end_wait(token, News::Completed(result), tables);
                }
                return;
            };
            match job.is_for_kernel() {
                true => end_in_kernel(job, result, &self.permit, *canceled),
                false => job.complete_request(result),
            }
            if job.has_ended() {
                *state = State::Ended;
                self.ended.push_back(user_data as Key);
            } else {
                *state = State::Ready;
                self.ready.push_back(user_data as Key);
            }
        });
    }

    /// Has the kernel take everything that was started, and notes what ends at once.
    pub(crate) fn submit_all(&mut self) {
        self.flush();
        self.reap();
        for key in self.handing_over.drain(..) {
            if let Some(Run {
                job: Some(job),
                state: State::Submitted,
                ..
            }) = self.runs.get_mut(key as usize)
                && job.is_for_kernel()
            {
                job.slots.release_unlocked();
            }
        }
    }

    /// Leaves nothing in the queue of a driver that has no runs. The completion of a request would
    /// interrupt whatever syscall its thread is in by then.
    pub(crate) fn rest(&mut self) {
        if self.poller_watched {
            self.push(&opcode::AsyncCancel::new(POLLER).build().user_data(IGNORED));
        }
        while let (Some(queue), true) = (&mut self.queue, self.poller_watched) {
            queue.submit(true);
            self.reap();
        }
        self.poller_due = false;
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
