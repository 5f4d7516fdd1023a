//! A runner's attempts at its step, and what each means: an outcome, another try or a pause.

use cosy_isa::machine::{DueStep, Wait};

use super::pause::{Context, Pause};
use super::runner::{Runner, Surroundings};
use super::steps::attempt::Attempt;
use super::steps::careful::taken_from;
use super::steps::requests::absorb;
use super::steps::stop::{Stop, Tried};
use crate::os::clock::{NEVER, now};
use crate::os::syscalls::{self, Outcome};

impl Runner {
    /// Tries a step once, unless that has given `stop` already. With `None` it is to be tried again.
    #[inline(always)]
    pub(super) fn attempt(
        &mut self,
        due: &DueStep,
        stop: Option<Stop>,
        around: &mut Surroundings<'_>,
        context: Context,
    ) -> Result<Option<Outcome>, Pause> {
        let wait = &due.wait;
        let expired = self.timeout != NEVER && now() >= self.timeout;
        let tried = match stop {
            Some(stop) => Err(stop),
            None => self.perform(due, around, context, expired),
        };
        let pause = match tried {
            Ok(value) => return Ok(Some(Ok(value))),
            Err(Stop::Errno(libc::EINTR)) if self.is_past_grace() => {
                return Ok(Some(Err(libc::EAGAIN)));
            }
            Err(Stop::Again | Stop::Errno(libc::EINTR)) => return Ok(None),
            Err(Stop::Errno(errno)) => return Ok(Some(Err(errno))),
            Err(Stop::Disk(Pause::Poll(_) | Pause::Ticket)) if self.is_past_grace() => {
                return Ok(Some(Err(libc::EAGAIN)));
            }
            Err(Stop::Disk(Pause::Ticket)) => {
                self.timeout = self.grace;
                self.count_wait(due, &Pause::Ticket, around);
                return Err(Pause::Ticket);
            }
            Err(Stop::Disk(pause)) => {
                self.count_wait(due, &pause, around);
                return Err(pause);
            }
            Err(Stop::Wait(pause)) => pause,
        };
        match *wait {
            Wait::Never => return Ok(Some(Err(libc::EAGAIN))),
            _ if expired => return Ok(Some(Err(libc::ETIMEDOUT))),
            Wait::Nanoseconds(limit) if self.timeout == NEVER => {
                self.timeout = now().saturating_add(limit);
            }
            _ => {}
        }
        self.count_wait(due, &pause, around);
        Err(pause)
    }

    /// Counts the first wait of a step, and each request that it makes of a disk.
    #[inline(always)]
    pub(super) fn count_wait(
        &mut self,
        due: &DueStep,
        pause: &Pause,
        around: &mut Surroundings<'_>,
    ) {
        let Some(tally) = &mut around.tally else {
            return;
        };
        let is_new = !self.progress.is_wait_counted;
        let waits = match pause {
            Pause::Poll(_) | Pause::Sleep | Pause::Ticket => is_new,
            // It is made without a look at its socket.
            Pause::Request => self.scratch.request.events().is_none_or(|events| {
                is_new && syscalls::poll(self.scratch.request.fd(), events, Some(0)) == Ok(0)
            }),
            _ => false,
        };
        if waits {
            self.progress.is_wait_counted = true;
            tally.count_wait(due.index);
        }
    }

    #[inline(always)]
    fn perform(
        &mut self,
        due: &DueStep,
        around: &mut Surroundings<'_>,
        context: Context,
        expired: bool,
    ) -> Tried {
        let DueStep { wait, action, .. } = due;
        let undoing = matches!(wait, Wait::Never);
        let unlimited = matches!(wait, Wait::Forever) && self.deadline == NEVER;
        let may_wait = !expired && !undoing;
        let (may_sleep, may_request) = self.progress.liberties(context, action);
        let loans = around.slots.has_loans().then(|| self.leash.loans());
        if let Some(loans) = &loans {
            // The future's drop may have ended the loans since the last look.
            if self.leash.is_canceled() && !undoing {
                return Err(Stop::Again);
            }
            around.slots.review_loans(loans);
        }
        let mut attempt = Attempt {
            may_block: context.may_block(),
            may_sleep: may_sleep && unlimited && around.tally.is_none(),
            may_request: may_request && may_wait && loans.is_none(),
            may_batch: around.tally.is_none(),
            may_wait,
            is_undoing: undoing,
            leash: (context == Context::Worker && !undoing).then_some(&self.leash),
            opens_remotely: &around.program.opens_remotely,
            memory: &mut around.regions,
            slots: around.slots,
            held: around.held,
            progress: &mut self.progress,
            scratch: &mut self.scratch,
        };
        let careful = self.leash.is_careful() && !undoing;
        let Some(slot) = taken_from(action).filter(|_| careful) else {
            return attempt.perform(action);
        };
        let taken = attempt.take_carefully(action, slot, context == Context::Task)?;
        self.has_taken = true;
        Ok(taken)
    }

    /// Has a step that was refused made again in the window, if that may help.
    #[cold]
    pub(super) fn stage(&mut self, mut due: DueStep, around: &mut Surroundings<'_>) -> bool {
        let room = around.room.filter(|_| self.progress.moved() == 0);
        let Some(staged) = room.and_then(|room| room.stage(&mut due.action, &mut around.regions))
        else {
            return false;
        };
        (self.due, self.staged) = (Some(due), staged);
        true
    }

    fn is_past_grace(&self) -> bool {
        self.grace != NEVER && now() >= self.grace
    }

    #[inline]
    pub(super) fn complete_request(&mut self, around: &mut Surroundings<'_>, result: i32) {
        let due = self.due.expect("a step made the request");
        let (progress, scratch) = (&mut self.progress, &mut self.scratch);
        match absorb(
            &due.action,
            result,
            &mut around.regions,
            around.slots,
            progress,
            scratch,
        ) {
            Ok(value) => self.end_step(&due, Ok(value), around),
            Err(Stop::Errno(libc::EINVAL)) if self.stage(due, around) => {}
            Err(Stop::Errno(errno)) => {
                self.end_step(&due, self.progress.settle(Err(errno)), around)
            }
            Err(_) => {}
        }
    }
}
