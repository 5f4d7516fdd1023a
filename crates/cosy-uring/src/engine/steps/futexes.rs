//! The steps on the word of a mutex or a wait.

use std::ptr::NonNull;

use cosy_isa::machine::Extent;
use cosy_sys::COSY_REGION_WINDOW;

use super::attempt::Attempt;
use super::stop::{Stop, Tried};
use crate::engine::pause::Pause;
use crate::sync::ticket::{self, Ticket};
use crate::sync::word::{Locking, Word};

impl Attempt<'_, '_> {
    #[inline]
    fn word(&self, extent: Extent) -> Word<'static> {
        let start = NonNull::new(self.memory.word(extent)).expect("a region is not at address 0");
        // SAFETY: the job keeps its window and memories in place until it has let go of all words.
        // The machine has checked the alignment of a shared one, and strands take turns.
        unsafe { Word::new(start.cast(), extent.region != COSY_REGION_WINDOW) }
    }

    /// Whether the step has a ticket that is still to be woken. One that has been is used up.
    #[inline]
    fn still_waits(&mut self) -> bool {
        if let Some(ticket) = self.scratch.ticket.take_if(|ticket| ticket.is_woken()) {
            ticket.redeem();
            self.progress.waited = true;
        }
        self.scratch.ticket.is_some()
    }

    #[inline(never)]
    pub(super) fn lock(&mut self, word: Extent, waits: bool) -> Tried {
        let word = self.word(word);
        if self.is_undoing && self.held.take_again(word) {
            return Ok(1);
        }
        while !self.still_waits() {
            if self.held.is_full() {
                // Other strands may have taken the last places while this one waited.
                ticket::wake(word, self.progress.waited.into());
                return Err(libc::ENOLCK.into());
            }
            let locking = match waits {
                true => word.lock(self.progress.waited),
                false => Locking::Locked {
                    is_poisoned: word.try_lock().ok_or(libc::EAGAIN)?,
                },
            };
            match locking {
                Locking::Locked { is_poisoned } => {
                    self.held.add(word);
                    return Ok(is_poisoned.into());
                }
                Locking::Wait(value) => self.scratch.ticket = Ticket::take(word, value),
            }
            if self.scratch.ticket.is_some() {
                break;
            }
        }
        Err(match self.is_undoing {
            true => Stop::Disk(Pause::Ticket),
            false => Stop::Wait(Pause::Ticket),
        })
    }

    #[inline(never)]
    pub(super) fn unlock(&mut self, word: Extent, poisons: bool) -> Tried {
        match self.held.unlock(self.word(word), poisons) {
            true => Ok(0),
            false => Err(libc::EPERM.into()),
        }
    }

    #[inline(never)]
    pub(super) fn wait(&mut self, word: Extent, value: u32) -> Tried {
        if !self.still_waits() && !self.progress.waited {
            self.scratch.ticket = Ticket::take(self.word(word), value);
        }
        match self.scratch.ticket {
            Some(_) => Err(Stop::Wait(Pause::Ticket)),
            None => Ok(0),
        }
    }

    #[inline(never)]
    pub(super) fn wake(&mut self, word: Extent, count: u32) -> Tried {
        ticket::wake(self.word(word), count);
        Ok(0)
    }
}
