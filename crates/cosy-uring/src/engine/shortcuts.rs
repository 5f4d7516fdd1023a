//! The first attempt at a common step, made from inside the machine's loop.

use std::sync::atomic::AtomicBool;

use cosy_isa::machine::{Action, Shortcuts};

use super::leash::Leash;
use super::pause::Context;
use super::slots::Slots;
use super::steps::attempt::{Attempt, Scratch};
use super::steps::progress::Progress;
use super::steps::stop::Stop;

/// It is for a run that has no deadline or loan, and is neither careful nor traced.
pub(super) struct FirstAttempts<'a> {
    pub(super) context: Context,
    /// How many more steps the run may do in this turn.
    pub(super) rounds: u32,
    pub(super) leash: &'a Leash,
    pub(super) opens_remotely: &'a AtomicBool,
    pub(super) slots: &'a mut Slots,
    pub(super) progress: &'a mut Progress,
    pub(super) scratch: &'a mut Scratch,
    /// Why the last attempt gave no value. It stands for the interpreter's own first attempt.
    pub(super) stop: Option<Stop>,
}

impl FirstAttempts<'_> {
    #[inline(always)]
    fn attempt<const KIND: u8>(
        &mut self,
        context: Context,
        action: &Action,
        window: &mut [u8],
        data: &[u8],
    ) -> Option<u64> {
        let mut progress = Progress::NONE;
        let mut attempt = Attempt {
            may_block: context.may_block(),
            may_sleep: context == Context::Caller,
            may_request: context == Context::Queue,
            may_wait: true,
            leash: (context == Context::Worker).then_some(self.leash),
            opens_remotely: self.opens_remotely,
            window,
            data,
            slots: self.slots,
            progress: &mut progress,
            scratch: self.scratch,
        };
        match attempt.perform_common::<KIND>(action) {
            Ok(value) => Some(value),
            Err(stop) => {
                std::hint::cold_path();
                (*self.progress, self.stop) = (progress, Some(stop));
                None
            }
        }
    }
}

impl Shortcuts for FirstAttempts<'_> {
    #[inline(always)]
    fn take<const KIND: u8>(
        &mut self,
        action: &Action,
        window: &mut [u8],
        data: &[u8],
    ) -> Option<u64> {
        self.rounds = self.rounds.checked_sub(1)?;
        match self.context {
            // Nothing cancels a blocking run. Its steps are compiled apart, to bare syscalls.
            Context::Caller => self.attempt::<KIND>(Context::Caller, action, window, data),
            _ if self.leash.is_canceled() => None,
            context => self.attempt::<KIND>(context, action, window, data),
        }
    }
}
