//! One step of a strand, as a worker takes it while the other strands go on.

use std::mem::swap;
use std::sync::Arc;

use cosy_isa::machine::{Action, DueStep, Regions, Slot};

use crate::engine::leash::Leash;
use crate::engine::pause::Context;
use crate::engine::runner::{Runner, Surroundings};
use crate::engine::sharing::Held;
use crate::engine::slots::Slots;
use crate::os::clock::NEVER;
use crate::os::syscalls::Outcome;
use crate::program::Loaded;

pub(in crate::engine) struct Errand {
    /// It stands in for the strand's, and has the run's leash.
    runner: Runner,
    /// The step's files, which its action names by their places here.
    slots: Slots,
    /// What it uses of the job, for as long as it is out.
    lent: Option<(&'static Loaded, Regions<'static>)>,
    /// Without it the step has not ended.
    outcome: Option<Outcome>,
    /// It ends this step alone.
    pub(in crate::engine) halt: Arc<Leash>,
}

impl Errand {
    /// `sibling` is any runner of the run.
    pub(super) fn new(sibling: &Runner) -> Box<Errand> {
        Box::new(Errand {
            runner: Runner::on(sibling.leash.clone()),
            slots: Slots::default(),
            lent: None,
            outcome: None,
            halt: Arc::default(),
        })
    }

    /// Takes the step of a strand's `runner`.
    ///
    /// # Safety
    /// The program, the regions and the step's files must last until [`hand_back`](Self::hand_back),
    /// or else the errand must not be [performed](Self::perform).
    pub(super) unsafe fn take_over(
        &mut self,
        mut due: DueStep,
        runner: &mut Runner,
        around: &mut Surroundings<'_>,
    ) {
        let closes = matches!(due.action, Action::Close { .. });
        for (slot, place) in due.action.slots_mut().into_iter().flatten().zip(0..) {
            let file = match closes {
                true => around.slots.take((*slot).into()),
                false => around.slots.get((*slot).into()).map(|file| file.alias()),
            };
            *slot = file.map_or(Slot::MAX, |file| self.slots.admit(place, file));
        }
        if let Some(slot) = due.action.new_slot_mut() {
            *slot = None;
        }
        self.runner.due = Some(due);
        self.trade(runner);
        self.halt.reset();
        // SAFETY: the caller's promise.
        self.lent = Some(unsafe { (&*std::ptr::from_ref(around.program), around.regions.alias()) });
    }

    /// Exchanges all that a step remembers between its attempts.
    fn trade(&mut self, runner: &mut Runner) {
        swap(&mut self.runner.progress, &mut runner.progress);
        swap(&mut self.runner.scratch, &mut runner.scratch);
        swap(&mut self.runner.timeout, &mut runner.timeout);
    }

    /// Goes on with the step until it ends, is halted, or has no more use for a thread that may block.
    pub(in crate::engine) fn perform(&mut self) {
        let (Some((program, regions)), Some(due)) = (self.lent.take(), self.runner.due) else {
            return;
        };
        let mut around = Surroundings {
            program,
            code: None,
            regions,
            room: None,
            slots: &mut self.slots,
            held: &mut Held::default(),
            tally: None,
        };
        let leash = self.runner.leash.clone();
        let _stays = (leash.stay(NEVER), self.halt.stay(NEVER));
        while self.outcome.is_none() && !leash.is_canceled() && !self.halt.is_canceled() {
            match (self.runner).attempt(&due, None, &mut around, Context::Worker) {
                Ok(outcome) => self.outcome = outcome,
                Err(_) => break,
            }
        }
    }

    /// Gives the step back to the strand's `runner`, and a file that it has made to the run's `slots`.
    pub(super) fn hand_back(&mut self, runner: &mut Runner, slots: &mut Slots) -> Option<Outcome> {
        self.trade(runner);
        self.lent = None;
        let mut action = runner.due.expect("the strand is at a step").action;
        let outcome = match (self.outcome.take(), action.new_slot_mut().copied()) {
            (Some(Ok(place)), Some(slot)) => Some(self.slots.take(place).and_then(|file| {
                let slot = slots.place(slot)?;
                Ok(slots.install(slot, file))
            })),
            // The file has left its slot, and is closed below.
            (None, _) if matches!(action, Action::Close { .. }) => Some(Ok(0)),
            (outcome, _) => outcome,
        };
        self.slots.clear();
        outcome
    }
}
