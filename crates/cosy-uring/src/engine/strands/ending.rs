//! The end of a run whose strands have failed or been cancelled.

use cosy_isa::machine::Event;

use super::table::{Cause, FIRST, Stage, State, Strands};
use crate::engine::key::Id;
use crate::engine::pause::Context;
use crate::engine::runner::{Runner, Surroundings};

impl Strands {
    /// Takes the turn from the current strand, and ends all waits.
    #[cold]
    pub(super) fn halt(&mut self, cause: Cause) {
        (self.stage, self.turn) = (Stage::Halting(cause), None);
        for id in 0..self.used as Id {
            if self.at(id).state == State::Waiting {
                self.rouse(id);
            }
        }
    }

    /// Has a strand whose step has ended in flight compute up to its next one, as it would have if
    /// that step had ended sooner. So an undo block is armed for whatever the step has made.
    #[cold]
    pub(super) fn run_out(&mut self, runner: &mut Runner, around: &mut Surroundings<'_>) {
        if runner.machine.has_failed() {
            return;
        }
        let (event, _) = runner.run(around, Context::Inline, &mut 0);
        if matches!(event, Event::End(Ok(_))) && self.current != FIRST && self.this().children == 0
        {
            self.this().state = State::Ended;
        }
    }

    /// Gives the turn to the newest strand that has not run its undo blocks. Nothing is in flight.
    #[cold]
    pub(super) fn undo_next(&mut self, runner: &mut Box<Runner>) {
        let cause = match self.stage {
            Stage::Halting(cause) => {
                let all = &self.all;
                let living =
                    (0..self.used as Id).filter(|&id| all[id as usize].state != State::Ended);
                self.doomed.extend(living);
                self.doomed
                    .sort_unstable_by_key(|&id| all[id as usize].birth);
                cause
            }
            Stage::Undoing(failure) => Cause::Failure(failure),
            Stage::Working | Stage::Over(_) => unreachable!("a strand that joins has a child"),
        };
        let id = self.doomed.pop().expect("the first strand undoes last");
        self.switch(id, runner);
        let failure = match cause {
            Cause::Abort(why) => {
                runner.abort(why);
                runner.machine.failure().expect("it has been aborted")
            }
            Cause::Failure(failure) => {
                runner.forget_step();
                runner.machine.abort_with(failure);
                failure
            }
        };
        (self.stage, self.turn) = (Stage::Undoing(failure), Some(0));
    }
}
