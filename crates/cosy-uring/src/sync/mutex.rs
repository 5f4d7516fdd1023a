//! A mutex that runs, threads and tasks take alike.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::AtomicU32;
use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};
use std::{fmt, thread};

use super::ticket::{self, Ticket};
use super::word::{Locking, Word};
use crate::os::clock::{NEVER, now};
use crate::os::futex;

/// A mutex with the methods of [`std::sync::Mutex`], which runs can take too.
///
/// It is shared with runs as part of a [`Memory`](super::Memory). A run that waits for it blocks no
/// thread, unless it is a blocking run. One that ends while it holds the mutex poisons and unlocks it.
///
/// ```
/// use cosy::sync::{Memory, Mutex};
///
/// let totals = Memory::new(Mutex::new([0u64; 4]))?;
/// totals.lock().unwrap()[1] += 5;
/// assert_eq!(*totals.lock().unwrap(), [0, 5, 0, 0]);
/// # Ok::<(), cosy::Error>(())
/// ```
#[derive(Default)]
#[repr(C)]
pub struct Mutex<T: ?Sized> {
    word: AtomicU32,
    data: UnsafeCell<T>,
}

// SAFETY: one guard at a time has the data.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}
impl<T: ?Sized> UnwindSafe for Mutex<T> {}
impl<T: ?Sized> RefUnwindSafe for Mutex<T> {}

/// Holds a [`Mutex`] until it is dropped. Unlike std's it is `Send`, so a task can await with it.
#[must_use = "the mutex is unlocked when this is dropped"]
pub struct MutexGuard<'a, T: ?Sized> {
    mutex: &'a Mutex<T>,
    /// Only a panic that begins under the lock poisons it.
    was_panicking: bool,
    borrows: PhantomData<&'a mut T>,
}

fn judged<T>(value: T, is_poisoned: bool) -> LockResult<T> {
    match is_poisoned {
        true => Err(PoisonError::new(value)),
        false => Ok(value),
    }
}

impl<T> Mutex<T> {
    pub(crate) const DATA_OFFSET: usize = std::mem::offset_of!(Self, data);

    /// An unlocked mutex.
    pub const fn new(value: T) -> Self {
        Mutex {
            word: AtomicU32::new(0),
            data: UnsafeCell::new(value),
        }
    }

    /// The data.
    ///
    /// # Errors
    ///
    /// The mutex is poisoned. The error has the data.
    pub fn into_inner(self) -> LockResult<T> {
        let is_poisoned = self.is_poisoned();
        judged(self.data.into_inner(), is_poisoned)
    }
}

impl<T: ?Sized> Mutex<T> {
    #[inline]
    fn word(&self) -> Word<'_> {
        Word::from(&self.word)
    }

    /// Follows the locking of the word.
    #[inline]
    fn guard(&self, is_poisoned: bool) -> LockResult<MutexGuard<'_, T>> {
        let guard = MutexGuard {
            mutex: self,
            was_panicking: thread::panicking(),
            borrows: PhantomData,
        };
        judged(guard, is_poisoned)
    }

    /// Takes the mutex, and blocks the thread until it can. A thread that drives the run which holds
    /// it, as that of a `LocalRing` does, would wait for ever: tasks use [`lock_async`](Self::lock_async).
    ///
    /// # Errors
    ///
    /// The mutex is poisoned. The error has the guard.
    #[inline]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let word = self.word();
        let locked = word.try_lock().or_else(|| lock_contended(word, NEVER));
        self.guard(locked.expect("the wait has no limit"))
    }

    /// As [`lock`](Self::lock), for up to `patience_ns`, and whether it is poisoned or not.
    pub(super) fn lock_within(&self, patience_ns: u64) -> Option<MutexGuard<'_, T>> {
        let word = self.word();
        (word.try_lock()).or_else(|| lock_contended(word, now() + patience_ns))?;
        self.guard(false).ok()
    }

    /// Takes the mutex without blocking the thread, on any executor. The future may be dropped at any time.
    ///
    /// # Errors
    ///
    /// The mutex is poisoned. The error has the guard.
    pub async fn lock_async(&self) -> LockResult<MutexGuard<'_, T>> {
        let mut has_waited = false;
        loop {
            let value = match self.word().lock(has_waited) {
                Locking::Locked { is_poisoned } => return self.guard(is_poisoned),
                Locking::Wait(value) => value,
            };
            if let Some(ticket) = Ticket::take(self.word(), value) {
                ticket.woken().await;
                has_waited = true;
            }
        }
    }

    /// Takes the mutex if it is free.
    ///
    /// # Errors
    ///
    /// The mutex is held, or poisoned.
    #[inline]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let is_poisoned = self.word().try_lock().ok_or(TryLockError::WouldBlock)?;
        Ok(self.guard(is_poisoned)?)
    }

    /// Whether a thread has panicked, or a run has ended, while it held the mutex.
    pub fn is_poisoned(&self) -> bool {
        self.word().is_poisoned()
    }

    /// Declares the data whole again.
    pub fn clear_poison(&self) {
        self.word().set_poisoned(false);
    }

    /// The data, with no locking.
    ///
    /// # Errors
    ///
    /// The mutex is poisoned. The error has the data.
    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        let is_poisoned = self.is_poisoned();
        judged(self.data.get_mut(), is_poisoned)
    }
}

/// Gives whether the mutex is poisoned, if it was taken by the time `until`.
#[cold]
fn lock_contended(word: Word<'_>, until: u64) -> Option<bool> {
    let mut has_waited = false;
    loop {
        match word.lock(has_waited) {
            Locking::Locked { is_poisoned } => return Some(is_poisoned),
            // It has marked the word again, so the next unlock makes up for a wake that it has had.
            Locking::Wait(_) if until != NEVER && now() >= until => return None,
            Locking::Wait(value) => futex::wait(word.address(), value, until),
        }
        has_waited = true;
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Mutex::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut mutex = f.debug_struct("Mutex");
        match self.try_lock() {
            Ok(guard) => mutex.field("data", &guard),
            Err(TryLockError::Poisoned(error)) => mutex.field("data", error.get_ref()),
            Err(TryLockError::WouldBlock) => mutex.field("data", &format_args!("<locked>")),
        };
        (mutex.field("poisoned", &self.is_poisoned())).finish_non_exhaustive()
    }
}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the mutex.
        unsafe { &*self.mutex.data.get() }
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the mutex.
        unsafe { &mut *self.mutex.data.get() }
    }
}

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let poisons = !self.was_panicking && thread::panicking();
        ticket::unlock(self.mutex.word(), poisons);
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for MutexGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: ?Sized + fmt::Display> fmt::Display for MutexGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
