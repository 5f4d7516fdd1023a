//! The shared memories of a run, and the mutexes that it holds.

use std::sync::Arc;

use cosy_isa::machine::Region;

use crate::sync::pages::Lendable;
use crate::sync::ticket;
use crate::sync::word::Word;

#[derive(Default)]
pub(crate) struct Sharing {
    memories: Vec<Arc<dyn Lendable>>,
    regions: Vec<Region>,
    /// They lie in the window or in `memories`. An undo block may have taken one a second time.
    pub(super) held: Vec<Word<'static>>,
}

impl Sharing {
    pub(super) fn add(&mut self, memory: Arc<dyn Lendable>) {
        self.regions.push(memory.pages().region());
        self.memories.push(memory);
    }

    /// They are valid until [`release`](Self::release).
    #[inline]
    pub(super) fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// Gives up the mutex that the run has taken at this index of `held`.
    #[inline]
    pub(super) fn unlock(&mut self, index: usize, poisons: bool, may_repeat: bool) {
        let word = self.held.remove(index);
        if may_repeat && self.held.contains(&word) {
            if poisons {
                word.set_poisoned(true);
            }
        } else if word.unlock(poisons) {
            ticket::wake(word, 1);
        }
    }

    /// Poisons and unlocks the mutexes of a run that has ended.
    #[inline]
    pub(super) fn abandon_mutexes(&mut self) {
        while let Some(last) = self.held.len().checked_sub(1) {
            std::hint::cold_path();
            self.unlock(last, true, true);
        }
    }

    /// Lets the memories go, once nothing can use them for the run.
    #[inline(never)]
    pub(super) fn release(&mut self, has_failed: bool) {
        self.abandon_mutexes();
        self.regions.clear();
        for memory in self.memories.drain(..) {
            if has_failed {
                memory.recover();
            }
        }
    }
}

impl Drop for Sharing {
    /// A panic can drop a job in the middle of its run. The window may be gone already.
    fn drop(&mut self) {
        self.held.retain(|word| word.is_shared());
        self.release(true);
    }
}
