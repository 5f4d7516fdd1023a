//! Joins the machine of `cosy-isa` to the steps, and applies timeouts, the deadline and cancels.

use std::sync::Arc;

use cosy_isa::argument_address;
use cosy_isa::machine::compiled::Code;
use cosy_isa::machine::{Abort, DueStep, Event, Exit, Failure, Machine, Regions, StepError};

use super::first_attempts::FirstAttempts;
use super::leash::Leash;
use super::pause::{Context, Pause};
use super::sharing::Held;
use super::slots::Slots;
use super::staging::{Room, Staged};
use super::steps::attempt::Scratch;
use super::steps::bare::Sequel;
use super::steps::progress::Progress;
use super::steps::stop::Stop;
use crate::arguments::bits;
use crate::frame::Record;
use crate::limits::Limits;
use crate::os::clock::{NEVER, now};
use crate::os::syscalls::Outcome;
use crate::program::{Compiled, Loaded};
use crate::results::ResultFiles;
use crate::stats::tally::Tally;
use crate::trace::{Trace, Tracer};

/// A run that shares its thread gives way after this many attempts and slices of fuel.
const ROUNDS_PER_TURN: u32 = 128;
/// How long after a cancel or the deadline a step of an undo block may still sleep.
const UNDO_GRACE_NS: u64 = 1_000_000_000;

/// What a run works on.
pub(super) struct Surroundings<'j> {
    pub(super) program: &'j Loaded,
    /// Without it the run is interpreted.
    pub(super) code: Option<Code>,
    pub(super) regions: Regions<'j>,
    /// It is there if the run works on the caller's slices.
    pub(super) room: Option<Room>,
    pub(super) slots: &'j mut Slots,
    pub(super) held: &'j mut Held,
    /// It is there if the run is counted. Its steps then come to the runner one by one, and wait
    /// where that sees it.
    pub(super) tally: Option<&'j mut Tally>,
}

pub(super) struct Runner {
    pub(super) machine: Machine,
    /// The step that has begun and not ended.
    pub(super) due: Option<DueStep>,
    pub(super) progress: Progress,
    /// Its bytes go to the caller before the run goes on.
    pub(super) staged: Option<Staged>,
    /// When that step times out, once it has waited.
    pub(super) timeout: u64,
    pub(super) deadline: u64,
    /// When a step of an undo block gives up its sleep.
    pub(super) grace: u64,
    /// A careful run has taken its data, and so is not to leave its task.
    pub(super) has_taken: bool,
    pub(super) scratch: Scratch,
    pub(super) leash: Arc<Leash>,
}

impl Runner {
    pub(super) fn new() -> Box<Runner> {
        Box::new(Runner::on(Arc::default()))
    }

    /// The strands of a run share a leash.
    pub(super) fn on(leash: Arc<Leash>) -> Runner {
        Runner {
            machine: Machine::new(&[], 0),
            due: None,
            progress: Progress::NONE,
            staged: None,
            timeout: NEVER,
            deadline: NEVER,
            grace: NEVER,
            has_taken: false,
            scratch: Scratch::new(),
            leash,
        }
    }

    #[inline]
    pub(super) fn begin(
        &mut self,
        record: &Record<'_>,
        value_count: u16,
        limits: Limits,
        compiled: Option<Compiled>,
    ) {
        self.machine.reset(limits.budget, compiled.is_some());
        let registers = self.machine.arguments().iter_mut().take(value_count.into());
        for (index, register) in registers.enumerate() {
            *register = record.value(index);
        }
        for (index, number) in bits(compiled.map_or(0, |it| it.slices)).zip(0..) {
            self.machine.arguments()[index] = argument_address(number);
        }
        self.forget_step();
        self.deadline = match limits.deadline_ns {
            0 => NEVER,
            after => now() + after,
        };
        (self.grace, self.has_taken, self.staged) = (NEVER, false, None);
    }

    /// From when on a step that sleeps is to be interrupted.
    #[inline]
    pub(super) fn alarm_time(&self) -> u64 {
        if self.grace == NEVER {
            self.deadline
        } else {
            self.grace
        }
    }

    /// The most bytes that the latest step has moved. Of one that has ended, that is not known.
    pub(super) fn moved(&self) -> u64 {
        self.due.map_or(u64::MAX, |_| self.progress.moved())
    }

    pub(super) fn results(&self) -> &[u64] {
        self.machine.results()
    }

    #[inline]
    pub(super) fn wake_time(&self) -> u64 {
        // The deadline ends a run once.
        let deadline = if self.grace == NEVER {
            self.deadline
        } else {
            NEVER
        };
        deadline.min(self.timeout).min(self.progress.wake_time())
    }

    /// Goes on until the run ends, or with an `Err` until it has to pause.
    #[inline(always)]
    pub(super) fn advance(
        &mut self,
        around: &mut Surroundings<'_>,
        context: Context,
        tracer: &mut Option<Tracer<'_>>,
    ) -> Result<Result<ResultFiles, Failure>, Pause> {
        self.scratch.drained = None;
        let mut rounds = match context {
            Context::Caller => u32::MAX,
            _ => ROUNDS_PER_TURN,
        };
        let mut overtime = 0;
        while rounds != 0 || self.stays(context) || around.held.grants_overtime(&mut overtime) {
            rounds = rounds.saturating_sub(1);
            // A step that ends at its first attempt is never copied.
            let (event, stop) = match self.due.take() {
                Some(due) => (Event::Step(due), None),
                None => self.run(around, context, &mut rounds),
            };
            let due = match &event {
                Event::Step(due) => due,
                Event::Yield if self.abort_if_due() || context.may_block() => continue,
                Event::Yield if self.stays(context) => continue,
                Event::Yield => return Err(Pause::Block),
                Event::End(_) if !context.may_block() && around.slots.closes_remotely() => {
                    self.deadline = NEVER;
                    return Err(Pause::Block);
                }
                Event::End(Err(failure)) => return Ok(Err(*failure)),
                Event::End(Ok(Exit { files: 0, .. })) => return Ok(Ok(Vec::new())),
                Event::End(Ok(exit)) => match self.export(*exit, around.slots) {
                    Ok(files) => return Ok(Ok(files)),
                    Err(errno) => {
                        self.fail_on_file(errno);
                        continue;
                    }
                },
            };
            // A deadline is not to come between a careful run's data and its result.
            let delivering = self.stays(context) && rounds != 0;
            if stop.is_none() && !delivering && self.abort_if_due() {
                continue;
            }
            match self.attempt(due, stop, around, context) {
                Ok(Some(Err(libc::EINVAL))) if self.stage(*due, around) => {}
                Ok(Some(outcome)) => {
                    let outcome = self.progress.settle(outcome);
                    if let Some(tracer) = tracer {
                        trace(tracer, around.program, due, outcome);
                    }
                    self.end_step(due, outcome, around);
                }
                unfinished => {
                    self.due = Some(*due);
                    unfinished?;
                }
            }
        }
        Err(Pause::Yield)
    }

    #[inline(always)]
    fn stays(&self, context: Context) -> bool {
        self.has_taken && context == Context::Task
    }

    /// Runs the machine, whose first attempts use up `rounds`. A step that was attempted comes with its stop.
    #[inline(always)]
    pub(super) fn run(
        &mut self,
        around: &mut Surroundings<'_>,
        context: Context,
        rounds: &mut u32,
    ) -> (Event, Option<Stop>) {
        let (program, regions) = (&around.program.verified, &mut around.regions);
        if let Some(staged) = self.staged.take() {
            staged.deliver(regions);
        }
        let Some(code) = around.code else {
            return (self.machine.interpret(program, regions), None);
        };
        let special = self.deadline != NEVER
            || self.leash.is_careful()
            || around.slots.has_loans()
            || around.tally.is_some();
        let granted = if special { 0 } else { *rounds };
        let mut engine = FirstAttempts {
            context,
            rounds: granted,
            leash: &self.leash,
            opens_remotely: &around.program.opens_remotely,
            slots: around.slots,
            held: around.held,
            progress: &mut self.progress,
            scratch: &mut self.scratch,
            sequel: Sequel::Nothing,
            stop: None,
        };
        let event = self
            .machine
            .run_compiled(program, code, regions, &mut engine);
        *rounds -= granted - engine.rounds;
        (event, engine.stop)
    }

    #[inline(always)]
    pub(super) fn end_step(
        &mut self,
        due: &DueStep,
        outcome: Outcome,
        around: &mut Surroundings<'_>,
    ) {
        if let Some(tally) = &mut around.tally {
            tally.count_end(due.index, outcome);
        }
        let progress = self.forget_step();
        self.machine
            .complete(outcome.map_err(|errno| StepError { errno, progress }));
    }

    pub(super) fn fail_on_file(&mut self, errno: i32) {
        self.abort(Abort::BadFile(errno));
    }

    #[inline(always)]
    pub(super) fn reason_to_abort(&self) -> Option<Abort> {
        if self.leash.is_canceled() {
            return Some(Abort::Canceled);
        }
        (self.deadline != NEVER && now() >= self.deadline).then_some(Abort::Deadline)
    }

    /// Fails a run that is cancelled or past its deadline. Undo blocks are left to finish.
    #[inline(always)]
    pub(super) fn abort_if_due(&mut self) -> bool {
        let Some(why) = self.reason_to_abort() else {
            return false;
        };
        if self.grace == NEVER {
            self.grace = now() + UNDO_GRACE_NS;
            self.leash.grant_grace(self.grace);
        }
        let due = !self.machine.has_failed();
        if due {
            self.abort(why);
        }
        due
    }

    #[cold]
    pub(super) fn abort(&mut self, why: Abort) {
        let progress = self.forget_step();
        self.machine.abort(why, progress);
    }

    /// Returns the bytes that the step had moved.
    #[inline]
    pub(super) fn forget_step(&mut self) -> u64 {
        (self.due, self.timeout) = (None, NEVER);
        if self.scratch.opening.is_some() {
            self.scratch.opening = None;
        }
        if self.scratch.ticket.is_some() {
            self.scratch.ticket = None;
        }
        let moved = std::mem::replace(&mut self.progress, Progress::NONE).moved();
        if let Some(staged) = &mut self.staged {
            staged.arrived = staged.arrived.max(moved as u32);
        }
        moved
    }

    fn export(&self, exit: Exit, slots: &mut Slots) -> Outcome<ResultFiles> {
        let wanted: Vec<u64> = bits(exit.files)
            .map(|index| self.results()[index])
            .collect();
        Ok(bits(exit.files).zip(slots.export(&wanted)?).collect())
    }
}

#[cold]
pub(super) fn trace(tracer: &mut Tracer<'_>, program: &Loaded, &due: &DueStep, outcome: Outcome) {
    let result = outcome.map_err(StepError::new);
    tracer(&Trace {
        program,
        due,
        result,
    });
}
