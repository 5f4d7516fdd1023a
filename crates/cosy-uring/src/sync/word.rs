//! The word of a mutex or a wait, and how a mutex changes it.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use cosy_sys::{
    COSY_MUTEX_CONTENDED as CONTENDED, COSY_MUTEX_LOCKED as LOCKED, COSY_MUTEX_POISONED as POISONED,
};

/// How often a locker looks at a mutex for which nobody waits yet.
const SPINS: u32 = 64;

/// 32 bits that any thread may use, or else that lie in a run's window, at any alignment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Word<'w> {
    start: NonNull<u32>,
    is_shared: bool,
    borrows: PhantomData<&'w AtomicU32>,
}

// SAFETY: a shared word is an atomic, and any other goes along with its run.
unsafe impl Send for Word<'_> {}
// SAFETY: as above.
unsafe impl Sync for Word<'_> {}

impl<'w> From<&'w AtomicU32> for Word<'w> {
    #[inline]
    fn from(word: &'w AtomicU32) -> Self {
        Word {
            start: NonNull::from(word).cast(),
            is_shared: true,
            borrows: PhantomData,
        }
    }
}

/// What has come of an attempt to lock.
pub(crate) enum Locking {
    Locked {
        is_poisoned: bool,
    },
    /// The mutex is marked as contended, and the locker is to wait while the word has this value.
    Wait(u32),
}

impl Word<'_> {
    /// # Safety
    /// The four bytes must be writable whenever the word is used. If it `is_shared` they are
    /// aligned, and otherwise nothing else uses them at the same time.
    #[inline]
    pub(crate) unsafe fn new(start: NonNull<u8>, is_shared: bool) -> Self {
        Word {
            start: start.cast(),
            is_shared,
            borrows: PhantomData,
        }
    }

    #[inline]
    pub(super) fn address(self) -> usize {
        self.start.addr().get()
    }

    #[inline]
    pub(crate) fn is_shared(self) -> bool {
        self.is_shared
    }

    /// Gives the value from before, as an error if `change` has left it.
    #[inline]
    fn update(self, change: impl Fn(u32) -> Option<u32>) -> Result<u32, u32> {
        // SAFETY: see `new`.
        unsafe {
            if self.is_shared {
                let word = AtomicU32::from_ptr(self.start.as_ptr());
                return word.try_update(SeqCst, SeqCst, change);
            }
            let old = self.start.read_unaligned();
            self.start.write_unaligned(change(old).ok_or(old)?);
            Ok(old)
        }
    }

    #[inline]
    pub(super) fn load(self) -> u32 {
        self.update(|_| None).unwrap_or_else(|value| value)
    }

    /// Gives whether the mutex is poisoned, if it was free.
    #[inline]
    pub(crate) fn try_lock(self) -> Option<bool> {
        let old = self.update(|old| (old & LOCKED == 0).then_some(old | LOCKED));
        old.ok().map(|old| old & POISONED != 0)
    }

    /// One who `has_waited` cannot know that no others wait.
    pub(crate) fn lock(self, has_waited: bool) -> Locking {
        let is_busy = |_: &u32| self.is_shared && self.load() & (LOCKED | CONTENDED) == LOCKED;
        (0..SPINS)
            .take_while(is_busy)
            .for_each(|_| std::hint::spin_loop());
        let taken = LOCKED | if has_waited { CONTENDED } else { 0 };
        let (Ok(old) | Err(old)) = self.update(|old| match old & LOCKED {
            0 => Some(old | taken),
            _ => (old & CONTENDED == 0).then_some(old | CONTENDED),
        });
        match old & LOCKED {
            0 => Locking::Locked {
                is_poisoned: old & POISONED != 0,
            },
            _ => Locking::Wait(old | CONTENDED),
        }
    }

    /// Returns whether a waiter is to be woken.
    #[inline]
    #[must_use]
    pub(super) fn unlock(self, poisons: bool) -> bool {
        let poison = if poisons { POISONED } else { 0 };
        let old = self.update(|old| Some(old & !(LOCKED | CONTENDED) | poison));
        old.is_ok_and(|old| old & CONTENDED != 0)
    }

    pub(super) fn is_poisoned(self) -> bool {
        self.load() & POISONED != 0
    }

    pub(crate) fn set_poisoned(self, is_poisoned: bool) {
        let poison = if is_poisoned { POISONED } else { 0 };
        let _ = self.update(|old| Some(old & !POISONED | poison));
    }
}
