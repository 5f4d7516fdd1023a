//! One side of a channel: how it waits, and how it closes.
//!
//! A wake is for a batch. So a side first naps, with a wake only at half of the capacity. After a
//! nap in vain it asks for a wake at the first item or slot, so that nothing is left lying.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Poll;

use super::ring::{Ring, Side};
use crate::os::clock::{NEVER, now};
use crate::os::futex;
use crate::sync::pages::{Lendable, Pages};
use crate::sync::ticket::Ticket;
use crate::sync::timer;

const RECEIVER_NAP_NS: u64 = 200_000;
/// While a sender naps the receiver has work, so this can be longer.
const SENDER_NAP_NS: u64 = 1_000_000;
/// A receiver that has got fewer items since its last wait is in a dialogue, and does not nap.
const STREAK: u64 = 4;

/// The side is closed when this is dropped, which runs that have it put off.
pub(super) struct End {
    pub(super) ring: Arc<Ring>,
    side: Side,
}

impl End {
    pub(super) fn new(ring: Arc<Ring>, side: Side) -> Arc<End> {
        Arc::new(End { ring, side })
    }

    #[inline]
    pub(super) fn is_alone(&self) -> bool {
        self.ring.is_closed(self.side.other())
    }

    /// Asks for a wake, and gives the bell's value and the end of the nap, unless there is no need to wait.
    fn ask(&self, is_first_wait: bool) -> Option<(u32, u64)> {
        let (bell, half) = (
            self.ring.bell(self.side),
            self.ring.capacity.div_ceil(2) as u32,
        );
        let nap = match self.side {
            Side::Sending => is_first_wait.then_some(SENDER_NAP_NS),
            Side::Receiving => (self.ring.end_streak() >= STREAK).then_some(RECEIVER_NAP_NS),
        };
        let wait = match nap.filter(|_| half > 1) {
            // Another may have asked for less.
            Some(nap) => {
                let other = bell.compare_exchange(0, half, SeqCst, SeqCst).err();
                (other.unwrap_or(half), now() + nap)
            }
            None => {
                bell.store(1, SeqCst);
                (1, NEVER)
            }
        };
        (self.ring.available(self.side) == 0 && !self.is_alone()).then_some(wait)
    }

    /// Sleeps until it is worth another try, and no longer than `until`.
    pub(super) fn wait(&self, is_first_wait: bool, until: u64) {
        if let Some((value, nap_end)) = self.ask(is_first_wait) {
            let bell = self.ring.bell(self.side).as_ptr().addr();
            futex::wait(bell, value, until.min(nap_end));
        }
    }

    pub(super) async fn wait_async(&self, is_first_wait: bool) {
        let Some((value, nap_end)) = self.ask(is_first_wait) else {
            return;
        };
        let Some(ticket) = Ticket::take(self.ring.bell(self.side).into(), value) else {
            return;
        };
        let is_woken = poll_fn(|cx| {
            if ticket.poll(cx.waker()).is_ready() {
                return Poll::Ready(true);
            }
            match nap_end != NEVER
                && (now() >= nap_end || timer::wake_at(nap_end, cx.waker()).is_err())
            {
                true => Poll::Ready(false),
                false => Poll::Pending,
            }
        });
        if is_woken.await {
            ticket.redeem();
        }
    }
}

impl Lendable for End {
    fn pages(&self) -> &Pages {
        &self.ring.pages
    }

    /// The run may have ended between an item and its wake.
    fn recover(&self) {
        self.ring.wake(self.side.other());
    }
}

impl Drop for End {
    fn drop(&mut self) {
        self.ring.close(self.side);
    }
}
