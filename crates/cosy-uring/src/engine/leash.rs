//! How the owner of a run in this process reaches it, also while a worker has the job.

use std::os::fd::RawFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, TryLockError};
use std::time::Duration;

use crate::os::alarm::Alarm;
use crate::os::clock::now;
use crate::os::duplicate::Duplicate;
use crate::os::unwind::lock;

/// Most steps on a disk end by themselves in less, and then no signal is sent.
const INTERRUPT_AFTER_NS: u64 = 500_000;

/// What the owner of an async run wants of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parting {
    /// It is to end, and the owner waits for that.
    Cancel,
    /// It is to end, and the owner's borrows end now.
    Drop,
    /// It is to go on, and the owner's borrows end now.
    Detach,
}

/// A borrowed fd that a run uses as it is.
pub(crate) struct Loan {
    pub(crate) fd: RawFd,
    pub(crate) is_socket: bool,
    /// The borrow is over. Without a duplicate the file is lost.
    pub(crate) ended: bool,
    pub(crate) duplicate: Option<Arc<Duplicate>>,
}

#[derive(Default)]
pub(crate) struct Leash {
    canceled: AtomicBool,
    /// The run takes its data only inside a poll of its future.
    careful: AtomicBool,
    /// Those of the threads that have the run or one of its steps, if they may sleep there.
    alarms: Mutex<Vec<Arc<Alarm>>>,
    /// A worker reads it from its look at `canceled` until it has tried a socket or pipe.
    attempt: RwLock<()>,
    /// It is read during each attempt of a run that has loans.
    loans: RwLock<Vec<Loan>>,
    /// The owner waits for `loans`.
    loans_wanted: AtomicBool,
}

/// The time in which a thread that may sleep has a run.
pub(crate) struct Stay<'l>(&'l Leash, Arc<Alarm>);

impl Leash {
    #[inline]
    pub(crate) fn reset(&self) {
        self.canceled.store(false, Ordering::Relaxed);
        self.set_careful(false);
    }

    #[inline]
    pub(crate) fn is_canceled(&self) -> bool {
        self.canceled.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn is_careful(&self) -> bool {
        self.careful.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn set_careful(&self, careful: bool) {
        self.careful.store(careful, Ordering::Relaxed);
    }

    /// Tells the run. It does not wait.
    pub(crate) fn pull(&self, parting: Parting) {
        if parting == Parting::Detach {
            return self.set_careful(false);
        }
        let alarms = lock(&self.alarms);
        if !self.canceled.swap(true, Ordering::Relaxed) {
            (alarms.iter()).for_each(|alarm| alarm.ring_by(now() + INTERRUPT_AFTER_NS));
        }
    }

    /// The run has begun to undo, and its steps may sleep until `time`.
    pub(crate) fn grant_grace(&self, time: u64) {
        for alarm in &*lock(&self.alarms) {
            alarm.stop();
            alarm.ring_by(time);
        }
    }

    /// Follows [`pull`](Self::pull) before the owner's borrows end. It waits for an attempt that
    /// is under way, so that afterwards the run takes nothing it should not, and uses no borrowed
    /// fd. Returns false if a run that `goes_on`, be it to undo, has lost a file.
    pub(crate) fn let_go(&self, goes_on: bool) -> bool {
        if self.is_canceled() {
            drop(self.attempt.write());
        }
        let mut complete = true;
        for loan in self.seize_loans().iter_mut().filter(|loan| !loan.ended) {
            loan.ended = true;
            if goes_on {
                loan.duplicate = Duplicate::of(loan.fd, loan.is_socket).ok();
                complete &= loan.duplicate.is_some();
            }
        }
        complete
    }

    /// Interrupts a step that sleeps, which is then tried again.
    fn seize_loans(&self) -> RwLockWriteGuard<'_, Vec<Loan>> {
        self.loans_wanted.store(true, Ordering::Relaxed);
        let loans = loop {
            match self.loans.try_write() {
                Ok(loans) => break loans,
                Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => {}
            }
            std::thread::sleep(Duration::from_nanos(INTERRUPT_AFTER_NS));
            lock(&self.alarms).iter().for_each(|alarm| alarm.ring());
        };
        self.loans_wanted.store(false, Ordering::Relaxed);
        loans
    }

    /// Lets a worker try a socket or pipe, unless the run is cancelled.
    pub(crate) fn begin_attempt(&self) -> Option<RwLockReadGuard<'_, ()>> {
        Some(read(&self.attempt)).filter(|_| !self.is_canceled())
    }

    pub(crate) fn set_loans(&self, loans: Vec<Loan>) {
        *self.loans.write().unwrap_or_else(PoisonError::into_inner) = loans;
    }

    pub(crate) fn loans(&self) -> RwLockReadGuard<'_, Vec<Loan>> {
        while self.loans_wanted.load(Ordering::Relaxed) {
            std::thread::yield_now();
        }
        read(&self.loans)
    }

    /// Has a cancel end this thread's sleep in a step, and so `time`. One that has come already is
    /// seen before the next step.
    pub(crate) fn stay(&self, time: u64) -> Stay<'_> {
        let (mut alarms, alarm) = (lock(&self.alarms), Alarm::of_this_thread());
        alarm.ring_by(time);
        alarms.push(alarm.clone());
        Stay(self, alarm)
    }
}

fn read<T>(lock: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Stay<'_> {
    fn drop(&mut self) {
        lock(&self.0.alarms).retain(|alarm| !Arc::ptr_eq(alarm, &self.1));
        self.1.stop();
    }
}
