//! Ending a run's wait before its time: for a cancel, a detach or a timer.

use std::sync::Arc;

use io_uring::opcode;

use super::state::{Driver, IGNORED, State};
use crate::engine::job::Job;
use crate::engine::key::{Key, TOKEN};
use crate::engine::leash::{Leash, Parting};
use crate::engine::workers::Load;
use crate::os::clock::NEVER;

impl Driver {
    /// Tells a run what its owner wants, which the kernel learns with the next submission. Gives
    /// the leash of one that runs in this process.
    pub(crate) fn part(&mut self, key: Key, parting: Parting) -> Option<Arc<Leash>> {
        let run = &mut self.runs[key as usize];
        let leash = match &mut run.job {
            Some(job) if job.is_for_kernel() => None,
            Some(job) => Some(job.leash().clone()),
            None => run.leash.clone(),
        };
        run.canceled |= parting != Parting::Detach;
        leash.iter().for_each(|leash| leash.pull(parting));
        if parting != Parting::Detach || matches!(run.state, State::Polling(_)) {
            self.interrupt(key);
        }
        self.recall_polls(key);
        leash
    }

    /// Takes the job of a run that is neither the kernel's nor a worker's, if it `suits`.
    pub(crate) fn withdraw(
        &mut self,
        key: Key,
        suits: impl FnOnce(&Job) -> bool,
    ) -> Option<Box<Job>> {
        let run = &mut self.runs[key as usize];
        match run.state {
            _ if !run.job.as_deref().is_some_and(suits) => return None,
            State::Polling(fd) => self.poller.forget(fd, key),
            State::Ready => self.ready.retain(|&ready| ready != key),
            State::Sleeping => {}
            _ => return None,
        }
        run.state = State::Ended;
        self.timers.set(key, NEVER, &self.poller);
        self.leave_turn_to_task(key);
        Some(self.take(key))
    }

    /// Ends a run's wait. The job itself finds out why.
    pub(super) fn interrupt(&mut self, key: Key) {
        if key >= TOKEN {
            return self.recall(key);
        }
        let run = &mut self.runs[key as usize];
        match run.state {
            State::Submitted => {
                // Entries are issued in order, so this cannot hit a later request of the same key.
                let cancel = opcode::AsyncCancel::new(key.into());
                return self.push(&cancel.build().user_data(IGNORED));
            }
            State::Polling(fd) => self.poller.forget(fd, key),
            State::Sleeping => {}
            State::Away if let Some(Load::Run(job)) = self.workers.recall(key) => {
                (run.job, run.leash) = (Some(job), None);
            }
            _ => return,
        }
        run.state = State::Ready;
        self.ready.push_back(key);
    }
}
