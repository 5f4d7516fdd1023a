//! The first attempt at a step, which compiled code makes without stopping.

use std::sync::atomic::AtomicBool;

use cosy_isa::machine::compiled::{Begun, Steps};
use cosy_isa::machine::{Action, Regions};

use super::leash::Leash;
use super::pause::Context;
use super::sharing::Held;
use super::slots::Slots;
use super::steps::attempt::{Attempt, Scratch};
use super::steps::bare::Sequel;
use super::steps::progress::Progress;
use super::steps::stop::{Stop, Tried};
use crate::os::syscalls::Outcome;

/// It is for a run that has no deadline or loan, and is neither careful nor counted.
pub(super) struct FirstAttempts<'a> {
    pub(super) context: Context,
    /// How many more steps the run may do in this turn.
    pub(super) rounds: u32,
    pub(super) leash: &'a Leash,
    pub(super) opens_remotely: &'a AtomicBool,
    pub(super) slots: &'a mut Slots,
    pub(super) held: &'a mut Held,
    pub(super) progress: &'a mut Progress,
    pub(super) scratch: &'a mut Scratch,
    /// That of the bare syscall that is being made.
    pub(super) sequel: Sequel,
    /// Why the last attempt gave no value. It stands for the runner's own first attempt.
    pub(super) stop: Option<Stop>,
}

impl FirstAttempts<'_> {
    #[inline(always)]
    fn conclude(&mut self, tried: Tried, progress: Progress) -> Option<u64> {
        match tried {
            Ok(value) => Some(value),
            Err(stop) => {
                std::hint::cold_path();
                (*self.progress, self.stop) = (progress, Some(stop));
                None
            }
        }
    }
}

impl Steps for FirstAttempts<'_> {
    #[inline(always)]
    fn begin(&mut self, regions: &mut Regions<'_>, action: &Action) -> Begun {
        if self.rounds == 0 || self.leash.is_canceled() || matches!(action, Action::Join) {
            return Begun::Tried(None);
        }
        self.rounds -= 1;
        let (context, mut progress) = (self.context, Progress::NONE);
        let mut attempt = Attempt {
            may_block: context.may_block(),
            may_sleep: context == Context::Caller,
            may_request: context.may_request(action),
            may_batch: true,
            may_wait: true,
            is_undoing: false,
            leash: (context == Context::Worker).then_some(self.leash),
            opens_remotely: self.opens_remotely,
            memory: regions,
            slots: self.slots,
            held: self.held,
            progress: &mut progress,
            scratch: self.scratch,
        };
        if let Some((call, sequel)) = attempt.bare(action) {
            self.sequel = sequel;
            return Begun::Bare(call);
        }
        let tried = attempt.perform_here(action);
        Begun::Tried(self.conclude(tried, progress))
    }

    #[inline(always)]
    fn end(&mut self, outcome: Outcome) -> Option<u64> {
        let mut progress = Progress::NONE;
        let tried = self.sequel.follow(outcome, self.slots, &mut progress);
        self.conclude(tried, progress)
    }
}
