//! What an async run or a lease needs of its ring, whichever thread drives that.

use std::sync::Arc;
use std::task::{Poll, Waker};

use super::setup::Setup;
use super::supply::{Demand, Place, Supply};
use crate::call::{Call, Plan};
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::engine::leash::{Leash, Parting};
use crate::engine::pause::Pause;
use crate::error::Error;
use crate::heap::Need;
use crate::lease::{Home, Lease};

/// The ring of an async run.
pub(super) trait Host {
    /// Its check of the process fails in a forked child, where no other method may be called.
    fn setup(&self) -> &Setup;

    /// Comes before all methods below.
    fn open(&mut self, lease: Option<&Lease>) -> Result<(), Error>;

    fn plan<'a>(&self, call: &mut Call<'a>, counts: bool) -> Result<Plan<'a>, Error>;

    /// Works on the pool, and then wakes whom that concerns.
    fn supply<R>(&self, work: impl FnOnce(&mut Supply) -> R) -> R;

    /// Where the window of a lease returns to.
    fn home(&self) -> Arc<dyn Home>;

    /// Goes on with a run whose job the task has, and has the task woken when it has that again.
    /// The run's files are safe from then on: while its future lives if it `may_borrow`.
    fn start(&self, job: Box<Job>, may_borrow: bool, waker: &Waker) -> Started;

    fn poll_back(&self, key: Key, waker: &Waker) -> Poll<Box<Job>>;

    /// Tells a run what its owner wants, and returns when the kernel knows too. Gives the leash of
    /// a run that the driver or a worker has.
    fn part(&self, key: Key, parting: Parting) -> Option<Arc<Leash>>;

    /// Nobody will ask for the run's result. Gives its job if that is back.
    fn abandon(&self, key: Key) -> Option<Box<Job>>;

    fn give_back(&self, job: Box<Job>);
}

/// An error comes with the job, which has ended.
pub(super) type Started = Result<Stage, (Box<Job>, Error)>;

pub(super) enum Stage {
    Unstarted,
    Running(Key),
    /// The task has the job. It has ended, or it is careful and its file is ready.
    Back(Box<Job>),
    Over,
}

/// Does in the task what a run outside the kernel can do there, and readies any run to leave the task.
/// `leave` is told whether only a worker can go on with it.
#[inline]
pub(super) fn leave_task(
    mut job: Box<Job>,
    may_borrow: bool,
    leave: impl FnOnce(Box<Job>, bool) -> Stage,
) -> Started {
    let needs_worker = match job.try_in_task() {
        Some(Pause::Ended) => return Ok(Stage::Back(job)),
        pause => matches!(pause, Some(Pause::Block)),
    };
    match job.secure_files(may_borrow) {
        Ok(()) => Ok(leave(job, needs_worker)),
        Err(error) => Err((job, error)),
    }
}

/// Waits for a buffer of `len` bytes from the pool of `host`.
pub(super) async fn lease<H: Host>(host: H, len: usize) -> Result<Lease, Error> {
    struct InLine<H: Host>(H, Option<Place>);
    impl<H: Host> Drop for InLine<H> {
        fn drop(&mut self) {
            if let Some(place) = self.1.filter(|_| self.0.setup().check_process().is_ok()) {
                self.0.supply(|supply| supply.leave(place));
            }
        }
    }
    let (bytes, mut in_line) = (Lease::window_bytes(len)?, InLine(host, None));
    std::future::poll_fn(|cx| {
        let (InLine(host, place), waker) = (&mut in_line, cx.waker());
        host.setup().check_process()?;
        host.open(None)?;
        let demand = Demand {
            need: Need::plain(bytes),
            deadline_ns: 0,
            place,
            waker,
        };
        match host.supply(|supply| supply.take(demand))? {
            Some(job) => Poll::Ready(Ok(Lease::new(job, bytes, host.home()))),
            None => Poll::Pending,
        }
    })
    .await
}
