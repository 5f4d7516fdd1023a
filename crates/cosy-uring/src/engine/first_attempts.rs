//! The first attempt at a step, which compiled code makes without stopping.

use std::sync::atomic::AtomicBool;

use cosy_isa::machine::compiled::Steps;
use cosy_isa::machine::{Action, Extent, Regions, Slot};

use super::leash::Leash;
use super::pause::Context;
use super::slots::Slots;
use super::steps::attempt::{Attempt, Scratch};
use super::steps::progress::Progress;
use super::steps::stop::{Stop, Tried};

/// It is for a run that has no deadline or loan, and is not careful.
pub(super) struct FirstAttempts<'a> {
    pub(super) context: Context,
    /// How many more steps the run may do in this turn.
    pub(super) rounds: u32,
    pub(super) leash: &'a Leash,
    pub(super) opens_remotely: &'a AtomicBool,
    pub(super) slots: &'a mut Slots,
    pub(super) progress: &'a mut Progress,
    pub(super) scratch: &'a mut Scratch,
    /// Why the last attempt gave no value. It stands for the runner's own first attempt.
    pub(super) stop: Option<Stop>,
}

impl FirstAttempts<'_> {
    /// Nothing cancels a blocking run. Its steps are compiled apart, to bare syscalls.
    #[inline(always)]
    fn attempt(
        &mut self,
        regions: &mut Regions<'_>,
        step: impl FnOnce(&mut Attempt<'_, '_>) -> Tried,
    ) -> Option<u64> {
        self.rounds = self.rounds.checked_sub(1)?;
        match self.context {
            Context::Caller => self.attempt_in(Context::Caller, regions, step),
            _ if self.leash.is_canceled() => None,
            context => self.attempt_in(context, regions, step),
        }
    }

    #[inline(always)]
    fn attempt_in(
        &mut self,
        context: Context,
        regions: &mut Regions<'_>,
        step: impl FnOnce(&mut Attempt<'_, '_>) -> Tried,
    ) -> Option<u64> {
        let mut progress = Progress::NONE;
        let tried = step(&mut Attempt {
            may_block: context.may_block(),
            may_sleep: context == Context::Caller,
            may_request: context == Context::Queue,
            may_wait: true,
            leash: (context == Context::Worker).then_some(self.leash),
            opens_remotely: self.opens_remotely,
            memory: regions,
            slots: self.slots,
            progress: &mut progress,
            scratch: self.scratch,
        });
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
    fn read(
        &mut self,
        regions: &mut Regions<'_>,
        file: Slot,
        buffer: Extent,
        offset: Option<u64>,
        all: bool,
    ) -> Option<u64> {
        self.attempt(
            regions,
            #[inline(always)]
            |it| it.read(file, buffer, offset, all),
        )
    }

    #[inline(always)]
    fn write(
        &mut self,
        regions: &mut Regions<'_>,
        file: Slot,
        buffer: Extent,
        offset: Option<u64>,
        all: bool,
    ) -> Option<u64> {
        self.attempt(
            regions,
            #[inline(always)]
            |it| it.write(file, buffer, offset, all),
        )
    }

    #[inline(always)]
    fn other(&mut self, regions: &mut Regions<'_>, action: &Action) -> Option<u64> {
        self.attempt(regions, |it| it.perform(action))
    }
}
