//! Waits on a word that end with a waker, and the wakes that serve these and the futex alike.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, MutexGuard};
use std::task::{Poll, Wake, Waker};

use super::waiter::Waiter;
use super::word::Word;
use super::{pinned, relay};
use crate::os::clock::{NEVER, now};
use crate::os::fork::{PerProcess, Process};
use crate::os::futex;

const BUCKET_BITS: u32 = 6;

#[derive(Default)]
#[repr(align(64))]
struct Bucket {
    /// By the word's address and the order of their coming.
    waiters: BTreeMap<(usize, u64), Arc<Waiter>>,
    turns: u64,
}

static TABLE: [PerProcess<Bucket>; 1 << BUCKET_BITS] = [const { PerProcess::new() }; _];

fn bucket(address: usize) -> MutexGuard<'static, Bucket> {
    let hash = address.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    TABLE[hash >> (usize::BITS - BUCKET_BITS)].lock()
}

/// Wakes up to `count` tickets for `word`, and as many threads and runs in the kernel.
pub(crate) fn wake(word: Word<'_>, count: u32) {
    wake_at(word.address(), word.is_shared(), count);
}

/// Unlocks a mutex, and wakes one who waits for it.
#[inline]
pub(crate) fn unlock(word: Word<'_>, poisons: bool) {
    if word.unlock(poisons) {
        wake(word, 1);
    }
}

#[cold]
fn wake_at(address: usize, is_shared: bool, mut count: u32) {
    if is_shared && count != 0 {
        futex::wake(address, count);
    }
    let mut last = None;
    while count != 0 {
        let mut bucket = bucket(address);
        // Those who are woken may come again at once.
        let turns = (address, 0)..=(address, *last.get_or_insert(bucket.turns));
        let first = bucket.waiters.extract_if(turns, |_, _| true).next();
        drop(bucket);
        match first {
            Some((_, waiter)) => count -= u32::from(waiter.wake()),
            None => break,
        }
    }
}

/// Wakes the tickets for `addresses`, which have been [pinned], so that they are taken anew.
pub(super) fn move_to_futexes(addresses: Range<usize>) {
    let mut all = Vec::new();
    for bucket in &TABLE {
        let places = (addresses.start, 0)..(addresses.end, 0);
        all.extend(bucket.lock().waiters.extract_if(places, |_, _| true));
    }
    all.into_iter().for_each(|(_, waiter)| _ = waiter.wake());
}

enum Place {
    Table(u64),
    Relay,
    Nowhere,
}

/// A wait on a word. One that is dropped after its wake passes that on, unless it is
/// [redeemed](Self::redeem). As on a futex, a wake can come for no reason.
pub(crate) struct Ticket {
    waiter: Arc<Waiter>,
    place: Place,
    address: usize,
    is_shared: bool,
    process: Process,
}

impl Ticket {
    /// Begins to wait, unless `word` has another value than `expected`.
    pub(crate) fn take(word: Word<'_>, expected: u32) -> Option<Ticket> {
        let (address, waiter) = (word.address(), Arc::new(Waiter::new()));
        // Under this lock, a wake and a pinning come either before the looks or after the entry.
        let mut bucket = bucket(address);
        if word.load() != expected {
            return None;
        }
        let place = if pinned::contains(address) {
            drop(bucket);
            if relay::wait(waiter.clone(), address, expected).is_err() {
                // With no thread or fd to be had, polling is all that is left.
                waiter.wake();
            }
            Place::Relay
        } else {
            bucket.turns += 1;
            let turn = bucket.turns;
            bucket.waiters.insert((address, turn), waiter.clone());
            Place::Table(turn)
        };
        Some(Ticket {
            waiter,
            place,
            address,
            is_shared: word.is_shared(),
            process: Process::current(),
        })
    }

    pub(crate) fn is_woken(&self) -> bool {
        self.waiter.is_woken()
    }

    /// Has the wake go to `waker`, on any thread, unless it has come.
    pub(crate) fn poll(&self, waker: &Waker) -> Poll<()> {
        self.waiter.poll(waker)
    }

    /// Ends a wait that has been woken, and whose owner acts on that.
    pub(crate) fn redeem(mut self) {
        self.place = Place::Nowhere;
    }

    /// Ends when it is woken.
    pub(super) async fn woken(self) {
        std::future::poll_fn(|cx| self.poll(cx.waker())).await;
        self.redeem();
    }

    /// Sleeps up to the wake, or the time `until`.
    pub(crate) fn sleep(&self, until: u64) {
        struct Flag(AtomicU32);
        impl Wake for Flag {
            fn wake(self: Arc<Self>) {
                self.0.store(1, Ordering::Release);
                futex::wake(self.0.as_ptr().addr(), 1);
            }
        }
        let flag = Arc::new(Flag(AtomicU32::new(0)));
        let waker = Waker::from(flag.clone());
        while self.poll(&waker).is_pending() && (until == NEVER || now() < until) {
            futex::wait(flag.0.as_ptr().addr(), 0, until);
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if matches!(self.place, Place::Nowhere) || !self.process.is_current() {
            return;
        }
        match (self.waiter.leave(), &self.place) {
            (true, _) => wake_at(self.address, self.is_shared, 1),
            (false, &Place::Table(turn)) => {
                bucket(self.address).waiters.remove(&(self.address, turn));
            }
            (false, _) => relay::cancel(self.waiter.clone()),
        }
    }
}
