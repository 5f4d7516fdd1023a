//! A strand's pause while others go on: what its driver is told, and what that answers.

use cosy_isa::machine::{Action, DueStep};

use super::errand::Errand;
use super::table::{News, Order, State, Strands};
use crate::engine::key::{Id, Key};
use crate::engine::pause::Pause;
use crate::engine::runner::{Runner, Surroundings, trace};
use crate::engine::slots::Slots;
use crate::os::syscalls::Outcome;
use crate::trace::Tracer;

/// Ends the step of `runner`, unless it is to be made again in the window.
#[inline]
pub(super) fn conclude(
    due: DueStep,
    outcome: Outcome,
    runner: &mut Runner,
    around: &mut Surroundings<'_>,
    tracer: &mut Option<Tracer<'_>>,
) {
    if outcome == Err(libc::EINVAL) && runner.stage(due, around) {
        return;
    }
    let outcome = runner.progress.settle(outcome);
    // If the tracer panics, the run has to be fit for its cancel.
    runner.end_step(&due, outcome, around);
    if let Some(tracer) = tracer {
        trace(tracer, around.program, &due, outcome);
    }
}

impl Strands {
    /// Ends the current strand's turn in front of or during a step.
    #[inline]
    pub(super) fn give_way(&mut self, mut due: DueStep, runner: &mut Runner, slots: &mut Slots) {
        (runner.due, self.turn) = (Some(due), None);
        let strand = self.this();
        strand.is_stoppable = due.is_stoppable;
        strand.joins = matches!(due.action, Action::Join);
        if !matches!(due.action, Action::Close { .. } | Action::Join) {
            strand.grips = due.action.slots_mut().map(|slot| slots.grip(*slot?));
        }
    }

    /// Leaves the current strand to the driver.
    #[inline]
    pub(super) fn wait(
        &mut self,
        due: DueStep,
        pause: Pause,
        runner: &mut Runner,
        around: &mut Surroundings<'_>,
    ) {
        let until = runner.timeout.min(runner.progress.wake_time());
        let order = match pause {
            Pause::Request => Order::Request(std::mem::take(&mut runner.scratch.request)),
            Pause::Poll(interest) => Order::Poll(interest, until),
            Pause::Sleep => Order::Sleep(until),
            Pause::Ticket => Order::Ticket(until),
            Pause::Block | Pause::BlockOrRequest => {
                if let Some(tally) = &mut around.tally {
                    tally.count_hand_off(Some(due.index));
                }
                let spare = self.spare_errands.pop();
                let mut errand = spare.unwrap_or_else(|| Errand::new(runner));
                // SAFETY: the strand waits from here on, so the job stays with its driver as it is,
                // and the step grips its files.
                unsafe { errand.take_over(due, runner, around) };
                Order::Errand(errand)
            }
            Pause::Ended | Pause::Yield | Pause::Task | Pause::Strands => {
                unreachable!("no step of a strand pauses so")
            }
        };
        self.give_way(due, runner, around.slots);
        self.this().state = State::Waiting;
        self.waiting += 1;
        self.orders.push_back((self.current, order));
    }

    /// Goes back to the step at which the current strand has given way. Returns whether that has ended.
    #[inline]
    pub(super) fn resume(
        &mut self,
        runner: &mut Runner,
        around: &mut Surroundings<'_>,
        tracer: &mut Option<Tracer<'_>>,
    ) -> bool {
        let (mut has_files, strand) = (true, self.this());
        for grip in std::mem::take(&mut strand.grips).into_iter().flatten() {
            has_files &= around.slots.release(grip);
        }
        let outcome = match std::mem::take(&mut strand.news) {
            News::Nothing => None,
            News::Completed(result) => {
                runner.complete_request(around, result);
                None
            }
            News::Failed(errno) => Some(Err(errno)),
            News::Errand(mut errand) => {
                let outcome = errand.hand_back(runner, around.slots);
                self.spare_errands.push(errand);
                outcome
            }
        };
        if let (Some(outcome), Some(due)) = (outcome, runner.due) {
            conclude(due, outcome, runner, around, tracer);
        }
        if let (false, Some(due)) = (has_files, runner.due) {
            conclude(due, Err(libc::EBADF), runner, around, tracer);
        }
        runner.due.is_none()
    }

    /// The driver's name for the wait of strand `id`, for as long as that lasts.
    #[inline]
    pub(in crate::engine) fn token(&mut self, id: Id) -> &mut Option<Key> {
        &mut self.at(id).token
    }

    /// The runner of strand `id`, unless the job has that.
    pub(in crate::engine) fn runner(&self, id: Id) -> Option<&Runner> {
        self.all[id as usize].runner.as_deref()
    }

    pub(in crate::engine) fn tokens(&self) -> impl Iterator<Item = Key> {
        self.all[..self.used]
            .iter()
            .filter_map(|strand| strand.token)
    }

    /// Ends the wait of strand `id`. The driver, the kernel and the workers are done with its step.
    #[inline]
    pub(in crate::engine) fn wake(&mut self, id: Id, news: News) {
        let strand = self.at(id);
        (strand.state, strand.token, strand.news) = (State::Active, None, news);
        self.waiting -= 1;
        self.ready.push_back(id);
    }
}
