//! The shared memory of a channel: a header, and a ring of slots. `library/channel.rs` of the
//! compiler does the same with it.
//!
//! Senders take turns under a mutex, and publish items by raising `sent`. The receiver copies items
//! and then raises `received`, unless another has: a run can outlive its borrow of the receiver.
//! So a run that is aborted anywhere leaves the channel whole, and poison means nothing.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use cosy_sys::COSY_MAX_WINDOW;

use crate::error::{Error, ErrorKind};
use crate::sync::mutex::{Mutex, MutexGuard};
use crate::sync::pages::Pages;
use crate::sync::ticket;

const MAX_CAPACITY: usize = COSY_MAX_WINDOW as usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Sending,
    Receiving,
}

impl Side {
    pub(super) fn other(self) -> Side {
        match self {
            Side::Sending => Side::Receiving,
            Side::Receiving => Side::Sending,
        }
    }
}

/// Gives what is written often a cache line of its own.
#[repr(C, align(64))]
struct Line<T>(T);

#[repr(C)]
struct Header {
    capacity: u64,
    /// By side: for how many free slots, or items, it wants a wake. It waits on this word, which is
    /// cleared by the wake.
    bells: [AtomicU32; 2],
    /// By side: 1 once it is gone.
    closed: [AtomicU32; 2],
    /// What `received` was at the receiver's last wait.
    streak_start: AtomicU64,
    mutex: Line<Mutex<()>>,
    sent: Line<AtomicU64>,
    received: Line<AtomicU64>,
}

pub(super) struct Ring {
    pub(super) pages: Pages,
    /// Nothing in the shared memory decides which bytes are touched without being reduced to these.
    pub(super) capacity: usize,
    stride: usize,
}

impl Ring {
    pub(super) fn new(capacity: usize, stride: usize) -> Result<Ring, Error> {
        if !(1..=MAX_CAPACITY).contains(&capacity) {
            let message = format!("a channel holds 1 to {MAX_CAPACITY} items, and not {capacity}");
            return Err(Error::new(ErrorKind::Limit, libc::EINVAL, message));
        }
        let slots = capacity.saturating_mul(stride);
        let pages = Pages::new(slots.saturating_add(size_of::<Header>()))?;
        // SAFETY: the pages hold a header, and nothing else knows them yet.
        unsafe { pages.start().cast::<Header>().as_mut() }.capacity = capacity as u64;
        Ok(Ring {
            pages,
            capacity,
            stride,
        })
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: the pages begin with one, of which only the atomics change.
        unsafe { self.pages.start().cast().as_ref() }
    }

    #[inline]
    pub(super) fn mutex(&self) -> &Mutex<()> {
        &self.header().mutex.0
    }

    #[inline]
    pub(super) fn bell(&self, side: Side) -> &AtomicU32 {
        &self.header().bells[side as usize]
    }

    #[inline]
    pub(super) fn is_closed(&self, side: Side) -> bool {
        self.header().closed[side as usize].load(SeqCst) != 0
    }

    pub(super) fn close(&self, side: Side) {
        self.header().closed[side as usize].store(1, SeqCst);
        if self.bell(side.other()).load(SeqCst) != 0 {
            self.wake(side.other());
        }
    }

    /// How many items have been received, and how many follow them.
    #[inline]
    fn items(&self) -> (u64, usize) {
        let received = self.header().received.0.load(SeqCst);
        let len = self.header().sent.0.load(SeqCst).wrapping_sub(received);
        (received, self.capacity.min(len as usize))
    }

    /// The free slots for senders, or the items for the receiver. It errs only towards more.
    #[inline]
    pub(super) fn available(&self, side: Side) -> usize {
        match side {
            Side::Sending => self.room().1,
            Side::Receiving => self.items().1,
        }
    }

    /// How many items have been sent, and how many slots follow them.
    #[inline]
    fn room(&self) -> (u64, usize) {
        let sent = self.header().sent.0.load(SeqCst);
        let len = sent.saturating_sub(self.header().received.0.load(SeqCst));
        (sent, self.capacity.saturating_sub(len as usize))
    }

    /// How many items have been received since the last call.
    pub(super) fn end_streak(&self) -> u64 {
        let received = self.header().received.0.load(SeqCst);
        received.wrapping_sub(self.header().streak_start.swap(received, SeqCst))
    }

    /// Wakes `side` if it has as much as it has asked for.
    #[inline]
    pub(super) fn notify(&self, side: Side) {
        let wanted = self.bell(side).load(SeqCst);
        if wanted != 0 && self.available(side) >= wanted as usize {
            self.wake(side);
        }
    }

    #[cold]
    pub(super) fn wake(&self, side: Side) {
        self.bell(side).store(0, SeqCst);
        ticket::wake(self.bell(side).into(), u32::MAX);
    }

    /// The slots of `count` items from `position` on, up to the ring's end and behind it.
    #[inline]
    fn pieces(
        &self,
        position: u64,
        count: usize,
    ) -> impl Iterator<Item = (Range<usize>, *mut [u8])> {
        assert!(count <= self.capacity);
        let index = position as usize % self.capacity;
        let split = count.min(self.capacity - index);
        let pieces = [(0..split, index), (split..count, 0)].into_iter();
        let pieces = pieces.filter(|(items, _)| !items.is_empty());
        pieces.map(|(items, index)| {
            let offset = size_of::<Header>() + index * self.stride;
            let start = self.pages.start().as_ptr().wrapping_add(offset);
            let bytes = ptr::slice_from_raw_parts_mut(start, items.len() * self.stride);
            (items, bytes)
        })
    }

    /// Sends as many of `count` items as fit, and returns their number. `write` fills the slots of some of them.
    #[inline]
    pub(super) fn push(
        &self,
        turn: MutexGuard<'_, ()>,
        count: usize,
        mut write: impl FnMut(Range<usize>, &mut [u8]),
    ) -> usize {
        let (sent, room) = self.room();
        let count = count.min(room);
        for (items, bytes) in self.pieces(sent, count) {
            // SAFETY: the slots are in the pages. They are free, and only the turn's holder writes them.
            write(items, unsafe { &mut *bytes });
        }
        (self.header().sent.0).store(sent.wrapping_add(count as u64), SeqCst);
        drop(turn);
        self.notify(Side::Receiving);
        count
    }

    /// Receives up to `limit` items into the front of `to`, which has room for them, and returns their number.
    #[inline]
    pub(super) fn pop(&self, limit: usize, to: &mut [u8]) -> usize {
        loop {
            let (received, len) = self.items();
            let count = len.min(limit);
            if count == 0 {
                return 0;
            }
            for (items, bytes) in self.pieces(received, count) {
                let to = &mut to[items.start * self.stride..][..bytes.len()];
                // SAFETY: the slots are in the pages. If a sender writes them meanwhile, the copy is not used.
                unsafe { ptr::copy_nonoverlapping(bytes.cast(), to.as_mut_ptr(), to.len()) };
            }
            let (counter, next) = (
                &self.header().received.0,
                received.wrapping_add(count as u64),
            );
            if (counter.compare_exchange(received, next, SeqCst, SeqCst)).is_ok() {
                self.notify(Side::Sending);
                return count;
            }
        }
    }
}
