//! The task that drives a local ring.

use std::io;
use std::pin::Pin;
use std::rc::Weak;
use std::task::{Context, Poll, Waker};

use super::state::{Local, State};
use crate::sync::deferral::Deferral;

/// The driver's task gives way after this many turns.
const TURNS_PER_POLL: u32 = 16;

/// Turns the driver whenever a run was started, a worker is done or its fd is readable.
pub(super) struct Task<W> {
    pub(super) ring: Weak<Local>,
    /// The driver's fd, as the runtime has it.
    pub(super) watched: W,
    pub(super) poll_readable: fn(&W, &mut Context<'_>) -> Poll<io::Result<()>>,
    /// The waker that workers and leases have. Its owner may poll the task with another.
    pub(super) listener: Option<Waker>,
}

/// `watched` is never pinned.
impl<W> Unpin for Task<W> {}

impl<W> Future for Task<W> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let ring = self.ring.upgrade();
        let Some(ring) = ring.filter(|ring| ring.setup.process.is_current()) else {
            return Poll::Ready(());
        };
        let mut was_readable = false;
        while let Poll::Ready(readable) = (self.poll_readable)(&self.watched, cx) {
            if readable.is_err() {
                // The task may be dropped much later, and no run must wait for it.
                ring.with(State::close);
                return Poll::Ready(());
            }
            // A runtime that reports levels is ready until the turns below are over.
            if std::mem::replace(&mut was_readable, true) {
                cx.waker().wake_by_ref();
                break;
            }
        }
        let is_new = !(self.listener.as_ref()).is_some_and(|known| known.will_wake(cx.waker()));
        if is_new {
            self.listener = Some(cx.waker().clone());
            ring.returns.watch(cx.waker().clone());
        }
        let _deferral = Deferral::new();
        ring.with(|state| {
            ring.returns.collect(|job| state.supply.give_back(job));
            state.task = Some(cx.waker().clone());
            if is_new {
                state.driver.have_workers_wake(cx.waker().clone());
            }
            state.company.end_pass();
            for _ in 0..TURNS_PER_POLL {
                state.driver.turn_as_told(std::mem::take(&mut was_readable));
                state.wake_ended(None);
                state.supply.expire();
                if let Some(time) = state.supply.next_deadline() {
                    state.driver.wake_at(time);
                    state.driver.watch_poller();
                }
                if !state.driver.has_work() {
                    return;
                }
            }
            state.schedule();
        });
        Poll::Pending
    }
}

impl<W> Drop for Task<W> {
    fn drop(&mut self) {
        let ring = self.ring.upgrade();
        if let Some(ring) = ring.filter(|ring| ring.setup.process.is_current()) {
            ring.with(State::close);
        }
    }
}
