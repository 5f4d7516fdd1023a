//! Data wakes one of the runs that wait to take it. A careful run takes it in its task, and until
//! then the file is left to that task.

use std::os::fd::RawFd;

use super::state::{Driver, Run};
use super::strands::end_poll;
use crate::engine::key::Key;
use crate::os::clock::now;

/// A task that has been woken need not poll, so its turn ends by itself.
const TURN_NS: u64 = 20_000_000;

impl Driver {
    /// The job that a task took from the driver with this [turn](crate::engine::job::Job::turn) has had its chance.
    pub(crate) fn pass_on(&mut self, fd: RawFd) {
        self.poller.pass_on(fd, |key| {
            end_poll(
                key,
                None,
                (&mut self.waits, &mut self.runs, &mut self.ready),
            );
        });
    }

    pub(super) fn leave_turn_to_task(&mut self, key: Key) {
        if let Run {
            job: Some(job),
            turn: turn @ Some(_),
            ..
        } = &mut self.runs[key as usize]
        {
            let end = now() + TURN_NS;
            job.turn = turn.take();
            self.turns.extend(job.turn.map(|fd| (end, fd)));
            self.timers.wake_at(end, &self.poller);
        }
    }

    pub(super) fn end_turns(&mut self, now: u64) {
        while let Some((_, fd)) = self.turns.pop_front_if(|turn| turn.0 <= now) {
            self.pass_on(fd);
        }
        if let Some(&(end, _)) = self.turns.front() {
            self.timers.wake_at(end, &self.poller);
        }
    }
}
