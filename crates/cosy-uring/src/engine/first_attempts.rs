//! The first attempt at a step, which compiled code makes without stopping.

use std::sync::atomic::AtomicBool;

use cosy_isa::machine::compiled::{Begun, Steps, Syscalls, Transfer};
use cosy_isa::machine::{Action, Regions};

use super::file::Traits;
use super::leash::Leash;
use super::pause::Context;
use super::slots::Slots;
use super::steps::attempt::{Attempt, Scratch};
use super::steps::progress::Progress;
use super::steps::stop::{Stop, Tried};
use crate::os::syscalls::{self, Outcome};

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
    #[inline(always)]
    fn may_try(&mut self) -> bool {
        let rounds = self.rounds.checked_sub(1);
        self.rounds = rounds.unwrap_or(0);
        rounds.is_some() && !self.leash.is_canceled()
    }

    #[inline(always)]
    fn attempt(
        &mut self,
        regions: &mut Regions<'_>,
        step: impl FnOnce(&mut Attempt<'_, '_>) -> Tried,
    ) -> Option<u64> {
        let (context, mut progress) = (self.context, Progress::NONE);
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
        self.conclude(tried, progress)
    }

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
    fn transfer(&mut self, regions: &mut Regions<'_>, transfer: &Transfer) -> Begun {
        let Transfer {
            writes,
            file,
            buffer,
            offset,
            all,
        } = *transfer;
        if !self.may_try() {
            return Begun::Tried(None);
        }
        let expects_hits = self.slots.expects_hits;
        if let Ok(file) = self.slots.get(file.into()) {
            let is_plain = match self.context {
                // A write at the position may be one to a socket, which is a `send`.
                Context::Caller => !writes || offset.is_some() || file.is(Traits::NO_SOCKET),
                _ => expects_hits && !writes && offset.is_some() && file.is_cached_locally(),
            };
            if is_plain {
                self.scratch.just_opened = None;
                return Begun::Plain(file.fd);
            }
        }
        Begun::Tried(self.attempt(
            regions,
            #[inline(always)]
            |attempt| match writes {
                true => attempt.write(file, buffer, offset, all),
                false => attempt.read(file, buffer, offset, all),
            },
        ))
    }

    #[inline(always)]
    fn fell_short(&mut self, transfer: &Transfer, outcome: Outcome) -> Option<u64> {
        let (mut progress, len) = (Progress::NONE, transfer.buffer.len);
        let file = self.slots.get(transfer.file.into()).ok()?;
        let tried = progress
            .slept(file, outcome)
            .and_then(|count| match transfer.writes {
                true => progress.wrote(count, len, transfer.all),
                false => progress.read(count, len, transfer.all),
            });
        self.conclude(tried, progress)
    }

    #[inline(always)]
    fn other(&mut self, regions: &mut Regions<'_>, action: &Action) -> Option<u64> {
        self.may_try().then_some(())?;
        self.attempt(
            regions,
            #[inline(always)]
            |attempt| attempt.perform_here(action),
        )
    }
}

/// The syscalls that compiled code makes itself.
#[derive(Debug)]
pub struct Os;

impl Syscalls for Os {
    #[inline(always)]
    fn read(fd: i32, into: &mut [u8], offset: Option<u64>) -> Result<u64, i32> {
        syscalls::read(fd, into, offset)
    }

    #[inline(always)]
    fn write(fd: i32, from: &[u8], offset: Option<u64>) -> Result<u64, i32> {
        syscalls::write(fd, from, offset)
    }
}
