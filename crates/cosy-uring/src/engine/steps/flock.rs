//! `flock`.
//!
//! Nothing but a sleeping thread can wait for such a lock. Waiters that each kept a worker could leave
//! none for the run that holds it, so they try at intervals.

use cosy_isa::machine::Slot;

use super::attempt::Attempt;
use super::stop::{Stop, Tried};
use crate::engine::pause::Pause;
use crate::os::clock::now;
use crate::os::syscalls;

/// Each pause is longer than the last by this part of it, within these bounds.
const PAUSE_PART: u64 = 8;
const MIN_PAUSE_NS: u64 = 100_000;
const MAX_PAUSE_NS: u64 = 20_000_000;

impl Attempt<'_, '_> {
    pub(super) fn flock(&mut self, slot: Slot, operation: i32) -> Tried {
        let (fd, at_once) = (self.quick_fd(slot)?, operation | libc::LOCK_NB);
        if operation == at_once || self.may_sleep {
            return Ok(syscalls::flock(fd, operation)?);
        }
        match syscalls::flock(fd, at_once) {
            Err(libc::EAGAIN) => {
                let refusals = &mut self.progress.false_alarms;
                let longer = |pause, _| MAX_PAUSE_NS.min(pause + pause / PAUSE_PART);
                let pause = (0..*refusals).fold(MIN_PAUSE_NS, longer);
                *refusals += u8::from(pause < MAX_PAUSE_NS);
                self.progress.resume = now() + pause;
                Err(Stop::Wait(Pause::Sleep))
            }
            outcome => Ok(outcome?),
        }
    }
}
