//! The shared memories of a run, and the mutexes that it holds.

use std::sync::Arc;

use cosy_isa::machine::Region;
use cosy_sys::COSY_MAX_LOCKS;

use crate::sync::pages::Lendable;
use crate::sync::ticket;
use crate::sync::word::Word;

const OVERTIME_ROUNDS: u8 = 8;

#[derive(Default)]
pub(super) struct Sharing {
    memories: Vec<Arc<dyn Lendable>>,
    /// Those of `memories`.
    pub(super) regions: Vec<Region>,
    pub(super) held: Held,
}

impl Sharing {
    pub(super) fn add(&mut self, memory: Arc<dyn Lendable>) {
        self.regions.push(memory.pages().region());
        self.memories.push(memory);
    }

    /// Lets the memories go, once nothing can use them for the run.
    #[inline(never)]
    pub(super) fn release(&mut self) {
        self.held.abandon();
        self.regions.clear();
        self.memories.clear();
    }

    /// Follows the end of a run that has failed.
    #[cold]
    pub(super) fn recover(&self) {
        self.memories.iter().for_each(|memory| memory.recover());
    }
}

impl Drop for Sharing {
    /// A panic can drop a job in the middle of its run. The window may be gone already.
    fn drop(&mut self) {
        self.held.0.retain(|(word, _)| word.is_shared());
        self.held.abandon();
        self.recover();
    }
}

/// Mutexes in the run's window or memories, each with how many more times undo blocks have taken it.
#[derive(Default)]
pub(super) struct Held(Vec<(Word<'static>, u32)>);

impl Held {
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.0.len() == COSY_MAX_LOCKS as usize
    }

    /// Whether a run whose turn is over gets another round, since others would only wait for its mutex.
    #[inline]
    pub(super) fn grants_overtime(&self, used: &mut u8) -> bool {
        *used += 1;
        !self.0.is_empty() && *used <= OVERTIME_ROUNDS
    }

    #[inline]
    pub(super) fn add(&mut self, word: Word<'static>) {
        self.0.push((word, 0));
    }

    /// Returns false unless the run holds `word`.
    pub(super) fn take_again(&mut self, word: Word<'static>) -> bool {
        let found = self.0.iter_mut().rfind(|held| held.0 == word);
        found.map(|held| held.1 += 1).is_some()
    }

    /// Returns false unless the run holds `word`.
    #[inline]
    pub(super) fn unlock(&mut self, word: Word<'static>, poisons: bool) -> bool {
        let Some(index) = self.0.iter().rposition(|held| held.0 == word) else {
            return false;
        };
        if self.0[index].1 == 0 {
            self.0.remove(index);
            ticket::unlock(word, poisons);
        } else {
            self.0[index].1 -= 1;
            if poisons {
                word.set_poisoned(true);
            }
        }
        true
    }

    /// Poisons and unlocks the mutexes of a run that has ended.
    #[inline]
    pub(super) fn abandon(&mut self) {
        while let Some((word, _)) = self.0.pop() {
            std::hint::cold_path();
            ticket::unlock(word, true);
        }
    }
}
