//! How the owner of an interpreted run reaches it, also while a worker has the job.

use std::os::fd::RawFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::os::alarm::Alarm;
use crate::os::duplicate::Duplicate;
use crate::os::{NEVER, lock, now};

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
    /// That of the thread which has the run, if it may sleep in a step.
    alarm: Mutex<Option<Arc<Alarm>>>,
    /// A worker holds it from its look at `canceled` until it has tried to take something.
    taking: Mutex<()>,
    /// It is held during each attempt of a run that has loans.
    loans: Mutex<Vec<Loan>>,
}

/// The time in which a thread that may sleep has a run.
pub(crate) struct Stay<'l>(&'l Leash);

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
        self.canceled.store(true, Ordering::Relaxed);
        if let Some(alarm) = &*lock(&self.alarm) {
            alarm.ring_by(now() + INTERRUPT_AFTER_NS);
        }
    }

    /// Follows [`pull`](Self::pull) before the owner's borrows end. It waits for an attempt that
    /// is under way, so that afterwards the run takes nothing it should not, and uses no borrowed
    /// fd. Returns false if a run that `goes_on`, be it to undo, has lost a file.
    pub(crate) fn let_go(&self, goes_on: bool) -> bool {
        drop(lock(&self.taking));
        let mut complete = true;
        for loan in self.loans().iter_mut().filter(|loan| !loan.ended) {
            loan.ended = true;
            if goes_on {
                loan.duplicate = Duplicate::of(loan.fd, loan.is_socket).ok();
                complete &= loan.duplicate.is_some();
            }
        }
        complete
    }

    /// Lets a worker try to take something, unless the run is cancelled.
    pub(crate) fn begin_taking(&self) -> Option<MutexGuard<'_, ()>> {
        Some(lock(&self.taking)).filter(|_| !self.is_canceled())
    }

    pub(crate) fn loans(&self) -> MutexGuard<'_, Vec<Loan>> {
        lock(&self.loans)
    }

    /// Has a cancel, or the `deadline`, end this thread's sleep in a step.
    pub(crate) fn stay(&self, deadline: u64) -> Stay<'_> {
        let mut alarm = lock(&self.alarm);
        let alarm = alarm.insert(Alarm::of_this_thread());
        match self.is_canceled() {
            true => alarm.ring_by(now() + INTERRUPT_AFTER_NS),
            false if deadline != NEVER => alarm.ring_by(deadline),
            false => {}
        }
        Stay(self)
    }
}

impl Drop for Stay<'_> {
    fn drop(&mut self) {
        lock(&self.0.alarm).take().inspect(|alarm| alarm.stop());
    }
}
