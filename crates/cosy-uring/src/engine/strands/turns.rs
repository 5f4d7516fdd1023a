//! Taking a run's strands from one step to the next, in turns.

use cosy_isa::machine::{Abort, Action, DueStep, Event, Failure, Wait};
use cosy_sys::COSY_ERROR_STOPPED;

use super::table::{Cause, FIRST, Stage, State, Strands};
use super::waits::conclude;
use crate::engine::pause::{Context, Pause};
use crate::engine::runner::{Runner, Surroundings};
use crate::engine::steps::stop::Stop;
use crate::results::ResultFiles;
use crate::trace::Tracer;

/// The run gives its driver a turn after this many steps and slices of fuel.
const ROUNDS_PER_RUN: u32 = 256;
/// A strand gives way to others after this many steps, or at the first one after a slice of fuel.
const STEPS_PER_TURN: u32 = 32;

impl Strands {
    /// As [`Runner::advance`]. `runner` is the job's.
    #[inline(never)]
    pub(in crate::engine) fn advance(
        &mut self,
        runner: &mut Box<Runner>,
        around: &mut Surroundings<'_>,
        context: Context,
        tracer: &mut Option<Tracer<'_>>,
    ) -> Result<Result<ResultFiles, Failure>, Pause> {
        runner.scratch.drained = None;
        around.slots.expects_hits = false;
        let (mut rounds, mut overtime) = (ROUNDS_PER_RUN, 0);
        loop {
            match (self.stage, self.turn) {
                (Stage::Over(failure), _) => {
                    let outcome = runner.advance(around, context, tracer)?;
                    self.clear();
                    return Ok(failure.map_or(outcome, Err));
                }
                (_, None) => self.pass_turn(runner, around, tracer)?,
                _ if rounds == 0 && around.held.grants_overtime(&mut overtime) => rounds = 1,
                _ if rounds == 0 && self.waiting == 0 => return Err(Pause::Yield),
                _ if rounds == 0 => return Err(Pause::Strands),
                _ => self.round(runner, around, context, tracer, &mut rounds)?,
            }
        }
    }

    /// Goes on to the next strand, which may be done with its turn at once.
    #[inline]
    fn pass_turn(
        &mut self,
        runner: &mut Box<Runner>,
        around: &mut Surroundings<'_>,
        tracer: &mut Option<Tracer<'_>>,
    ) -> Result<(), Pause> {
        let Some(id) = self.ready.pop_front() else {
            if self.waiting == 0 {
                self.undo_next(runner);
            } else if !self.halt_if_due(runner) {
                return Err(Pause::Strands);
            }
            return Ok(());
        };
        self.switch(id, runner);
        let has_ended_step = runner.due.is_some() && self.resume(runner, around, tracer);
        match self.stage {
            Stage::Working => self.turn = Some(STEPS_PER_TURN),
            _ if has_ended_step => self.run_out(runner, around),
            // It is not to use up a wake while it waits for the time to undo.
            _ => runner.scratch.ticket = None,
        }
        Ok(())
    }

    /// Returns whether the run has begun to end for a cancel or its deadline.
    #[inline]
    fn halt_if_due(&mut self, runner: &mut Runner) -> bool {
        match (self.stage, runner.reason_to_abort()) {
            (Stage::Working, Some(why)) => {
                runner.scratch.ticket = None;
                self.halt(Cause::Abort(why));
                true
            }
            // It only starts the time of grace.
            (Stage::Undoing(_), Some(_)) => runner.abort_if_due(),
            _ => false,
        }
    }

    /// Takes the current strand through one event.
    #[inline]
    fn round(
        &mut self,
        runner: &mut Runner,
        around: &mut Surroundings<'_>,
        context: Context,
        tracer: &mut Option<Tracer<'_>>,
        rounds: &mut u32,
    ) -> Result<(), Pause> {
        let (is_alone, mut turn) = (self.is_alone(), self.turn.unwrap_or(0));
        if turn == 0 && self.ready.is_empty() {
            turn = STEPS_PER_TURN;
        }
        let (event, stop) = match runner.due.take() {
            Some(due) => (Event::Step(due), None),
            None => {
                // Compiled code does not know which steps are stoppable.
                let granted = match context {
                    _ if self.this().is_stopped => 0,
                    _ if is_alone => *rounds,
                    Context::Worker => 0,
                    _ => turn,
                };
                let mut left = granted;
                let ran = runner.run(around, self.context_of_step(context), &mut left);
                *rounds = rounds.saturating_sub(granted - left);
                turn = turn.saturating_sub(granted - left);
                ran
            }
        };
        (*rounds, self.turn) = (rounds.saturating_sub(1), Some(turn));
        match (event, self.stage) {
            (Event::Step(due), _) => {
                return self.step(due, stop, runner, around, context, tracer);
            }
            (Event::End(_), Stage::Undoing(failure)) if self.current == FIRST => {
                self.stage = Stage::Over(Some(failure));
            }
            (Event::End(_), Stage::Undoing(_)) => self.turn = None,
            (Event::Yield, Stage::Undoing(_)) => {}
            _ if let Some(failure) = runner.machine.failure() => self.halt(Cause::Failure(failure)),
            (Event::End(_), _) if self.this().children != 0 => runner.abort(Abort::Limit),
            (Event::End(_), _) if self.current == FIRST => self.stage = Stage::Over(None),
            (Event::End(_), _) => self.end(),
            (Event::Yield, _) => {
                self.turn = Some(0);
                match self.halt_if_due(runner) {
                    false if self.waiting != 0 => return Err(Pause::Strands),
                    false if !context.may_block() => return Err(Pause::Block),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// What a step may block on, when the run is being advanced in `context`.
    #[inline]
    fn context_of_step(&self, context: Context) -> Context {
        match context {
            _ if self.is_alone() => context,
            Context::Caller => self.in_caller,
            Context::Queue => Context::Strands,
            Context::Worker => Context::Inline,
            _ => context,
        }
    }

    /// Tries the current strand's step once, unless that has given `stop` already.
    #[inline]
    fn step(
        &mut self,
        due: DueStep,
        mut stop: Option<Stop>,
        runner: &mut Runner,
        around: &mut Surroundings<'_>,
        context: Context,
        tracer: &mut Option<Tracer<'_>>,
    ) -> Result<(), Pause> {
        if stop.is_none() && self.halt_if_due(runner) {
            return Ok(());
        }
        let (turn, action) = (self.turn.unwrap_or(0), &due.action);
        match *action {
            Action::Spawn { tag, target } => {
                match self.spawn(runner, (target, tag), around.program.profile.stops) {
                    Ok(()) => runner.machine.complete(Ok(0)),
                    Err(why) => runner.abort(why),
                }
                return Ok(());
            }
            Action::Stop { tag } => {
                self.stop(tag);
                runner.machine.complete(Ok(0));
                return Ok(());
            }
            Action::Nop | Action::Clock { .. } | Action::Getpid => {}
            _ if stop.is_some() => {}
            _ if turn == 0 && !self.ready.is_empty() => {
                self.give_way(due, runner, around.slots);
                self.ready.push_back(self.current);
                return Ok(());
            }
            _ if due.is_stoppable && self.this().is_stopped => {
                stop = Some(Stop::Errno(COSY_ERROR_STOPPED as i32));
            }
            Action::Join if due.wait == Wait::Never => stop = Some(Stop::Errno(libc::ECHILD)),
            Action::Join => match self.join() {
                Some(outcome) => {
                    self.turn = Some(turn.saturating_sub(1));
                    conclude(due, outcome, runner, around, tracer);
                    return Ok(());
                }
                None if due.wait == Wait::Forever => {
                    runner.count_wait(&due, &Pause::Sleep, around);
                    self.give_way(due, runner, around.slots);
                    self.this().state = State::Joining;
                    return Ok(());
                }
                None => stop = Some(Stop::Wait(Pause::Sleep)),
            },
            _ if context == Context::Worker && !self.is_alone() => {
                runner.due = Some(due);
                return Err(Pause::Strands);
            }
            _ => {}
        }
        self.turn = Some(turn.saturating_sub(1));
        match runner.attempt(&due, stop, around, self.context_of_step(context)) {
            Ok(Some(outcome)) => conclude(due, outcome, runner, around, tracer),
            Ok(None) => runner.due = Some(due),
            Err(pause) => {
                runner.due = Some(due);
                match context {
                    _ if self.is_alone() => return Err(pause),
                    Context::Task | Context::Worker => return Err(Pause::Strands),
                    _ => self.wait(due, pause, runner, around),
                }
            }
        }
        Ok(())
    }
}
