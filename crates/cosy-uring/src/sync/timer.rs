//! A thread that ends the naps of tasks, since executors have no timer in common.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::Waker;
use std::{io, thread};

use crate::os::clock::now;
use crate::os::fork::PerProcess;
use crate::os::futex;
use crate::os::unwind::wake;

const IDLE_LIFE_NS: u64 = 5_000_000_000;

#[derive(Default)]
struct Naps {
    /// By their ends.
    wakers: BTreeMap<u64, Vec<Waker>>,
    /// When the thread looks next, if there is one.
    next_look: Option<u64>,
}

static NAPS: PerProcess<Naps> = PerProcess::new();
/// It changes when the thread is to look sooner.
static BELL: AtomicU32 = AtomicU32::new(0);

pub(super) fn wake_at(time: u64, waker: &Waker) -> io::Result<()> {
    let waker = waker.clone();
    let mut naps = NAPS.lock();
    if naps.next_look.is_none() {
        let builder = thread::Builder::new().name("cosy-timer".into());
        builder.spawn(serve)?;
    }
    naps.wakers.entry(time).or_default().push(waker);
    if naps.next_look.is_none_or(|next| time < next) {
        naps.next_look = Some(time);
        BELL.fetch_add(1, Ordering::Relaxed);
        drop(naps);
        futex::wake(BELL.as_ptr().addr(), 1);
    }
    Ok(())
}

fn serve() {
    let mut last_use = now();
    loop {
        let (mut naps, now) = (NAPS.lock(), now());
        let next = match naps.wakers.first_entry() {
            Some(due) if *due.key() <= now => {
                let due = due.remove();
                drop(naps);
                due.into_iter().for_each(wake);
                last_use = now;
                continue;
            }
            Some(first) => *first.key(),
            None if now - last_use < IDLE_LIFE_NS => last_use + IDLE_LIFE_NS,
            None => return naps.next_look = None,
        };
        naps.next_look = Some(next);
        let seen = BELL.load(Ordering::Relaxed);
        drop(naps);
        futex::wait(BELL.as_ptr().addr(), seen, next);
    }
}
