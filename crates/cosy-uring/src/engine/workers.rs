//! Threads for runs that would block a driver's thread, on a disk or by computing.
//!
//! A worker takes the whole run and keeps it until it ends or waits for a socket, pipe or timer,
//! so a run pays for the hand-off once and not for each step. Of a run whose other strands go on,
//! it takes one step.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use super::job::Job;
use super::key::Key;
use super::pause::Pause;
use super::strands::errand::Errand;
use crate::os::clock::now;
use crate::os::fork::Process;
use crate::os::poller::Bell;
use crate::os::unwind::{lock, wake};

/// More would not make a disk or a processor faster. They are started only if all are stuck.
const USUAL_THREADS: usize = 64;
/// The workers are stuck, as on FIFOs, if none has taken a run for this long.
const STUCK_AFTER: Duration = Duration::from_millis(20);
/// A task that was woken often sends its next run within this time. Looking out for that costs about
/// what falling asleep and being woken does, and spares the run that wait.
const LOOKOUT_NS: u64 = 30_000;
/// After each lookout in vain, twice as many are left out, up to this many.
const MAX_RESTS: u32 = 1024;
const IDLE_LIFE: Duration = Duration::from_secs(5);

pub(super) enum Load {
    Run(Box<Job>),
    Step(Box<Errand>),
}

impl Load {
    /// Returns whether it wants a worker again.
    fn work(&mut self) -> bool {
        match self {
            Load::Run(job) => matches!(job.advance_on_worker(), Pause::Yield),
            Load::Step(errand) => {
                errand.perform();
                false
            }
        }
    }
}

#[derive(Default)]
struct State {
    waiting: VecDeque<(Key, Load)>,
    done: Vec<(Key, Load)>,
    threads: usize,
    idle: usize,
    /// The threads that are waking the listener, and will look at `waiting` next.
    returning: usize,
    /// How many more lookouts are left out, and how many were after the last one.
    rests: (u32, u32),
    /// It is woken for the first errand in `done`. Without it, the bell is rung.
    listener: Option<Waker>,
    /// How many errands have been taken from `waiting`.
    taken: u64,
    /// Whether a thread looks out for the workers being stuck.
    watched: bool,
    closed: bool,
}

impl State {
    /// A listener can drop the ring and wait for its runs. That ends the listening first.
    fn returning(&self) -> usize {
        self.listener.as_ref().map_or(0, |_| self.returning)
    }
}

/// Wakes an idle worker when it is dropped.
pub(crate) struct Call(Arc<Common>);

impl Drop for Call {
    fn drop(&mut self) {
        self.0.work.notify_one();
    }
}

struct Common {
    state: Mutex<State>,
    work: Condvar,
    /// It changes whenever a run is sent.
    sent: AtomicU32,
    /// Threads can outlive the driver, and must not keep its fd open.
    bell: Weak<Bell>,
}

pub(crate) struct Workers {
    common: Arc<Common>,
    bell: Arc<Bell>,
    away: usize,
    process: Process,
}

impl Workers {
    pub(crate) fn new(bell: Arc<Bell>) -> Workers {
        Workers {
            common: Arc::new(Common {
                state: Mutex::default(),
                work: Condvar::new(),
                sent: AtomicU32::new(0),
                bell: Arc::downgrade(&bell),
            }),
            bell,
            away: 0,
            process: Process::current(),
        }
    }

    pub(crate) fn bell(&self) -> Arc<Bell> {
        self.bell.clone()
    }

    pub(crate) fn set_listener(&mut self, listener: Option<Waker>) {
        let mut state = lock(&self.common.state);
        let _replaced = std::mem::replace(&mut state.listener, listener);
        let is_due = !state.done.is_empty();
        drop(state);
        if is_due {
            self.bell.ring();
        }
    }

    /// Whether another job would be begun at once, with no new thread.
    pub(crate) fn has_free(&self) -> bool {
        let state = lock(&self.common.state);
        state.waiting.len() < state.idle + state.returning()
    }

    pub(super) fn send(&mut self, key: Key, load: Load) -> Option<Call> {
        self.away += 1;
        let mut state = lock(&self.common.state);
        state.waiting.push_back((key, load));
        self.common.sent.fetch_add(1, Ordering::Relaxed);
        let unserved = state.waiting.len().saturating_sub(state.returning());
        if unserved <= state.idle {
            return (unserved != 0).then(|| Call(self.common.clone()));
        }
        if state.threads < USUAL_THREADS && self.common.spawn(Common::serve) {
            state.threads += 1;
        } else if state.threads != 0 {
            state.watched = state.watched || self.common.spawn(Common::watch);
        } else {
            // With no thread to be had, blocking this one for a while is better than failing.
            let mut errands = std::mem::take(&mut state.waiting);
            drop(state);
            for (_, load) in &mut errands {
                load.work();
            }
            lock(&self.common.state).done.extend(errands);
            self.bell.ring();
        }
        None
    }

    /// Takes back a job that no worker has begun.
    pub(super) fn recall(&mut self, key: Key) -> Option<Load> {
        let waiting = &mut lock(&self.common.state).waiting;
        let index = waiting.iter().position(|errand| errand.0 == key)?;
        self.away -= 1;
        waiting.remove(index).map(|errand| errand.1)
    }

    /// Gives `back` the jobs that the workers are done with.
    #[inline]
    pub(super) fn collect(&mut self, mut back: impl FnMut(Key, Load)) {
        if self.away != 0 {
            for (key, load) in lock(&self.common.state).done.drain(..) {
                self.away -= 1;
                back(key, load);
            }
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        if self.process.is_current() {
            lock(&self.common.state).closed = true;
            self.common.work.notify_all();
        }
    }
}

impl Common {
    fn spawn(self: &Arc<Self>, task: fn(&Arc<Common>)) -> bool {
        let (common, builder) = (
            self.clone(),
            thread::Builder::new().name("cosy-worker".into()),
        );
        builder.spawn(move || task(&common)).is_ok()
    }

    /// Doubles the workers whenever they are stuck, for as long as runs wait for them.
    fn watch(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        while !state.waiting.is_empty() && !state.closed {
            let before = state.taken;
            drop(state);
            thread::sleep(STUCK_AFTER);
            state = lock(&self.state);
            if state.taken == before {
                let wanted = state.waiting.len().min(state.threads);
                drop(state);
                for _ in 0..wanted {
                    // The count must be right by the time that the thread can end.
                    let mut state = lock(&self.state);
                    state.threads += usize::from(self.spawn(Common::serve));
                }
                state = lock(&self.state);
            }
        }
        state.watched = false;
    }

    fn serve(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        loop {
            while let Some(errand) = state.waiting.pop_front() {
                state.taken += 1;
                drop(state);
                state = self.run(errand);
            }
            if state.closed {
                break;
            }
            state.idle += 1;
            let waited = self.work.wait_timeout(state, IDLE_LIFE);
            let timeout;
            (state, timeout) = waited.unwrap_or_else(PoisonError::into_inner);
            state.idle -= 1;
            if timeout.timed_out() && state.waiting.is_empty() {
                break;
            }
        }
        state.threads -= 1;
    }

    fn run(&self, (key, mut load): (Key, Load)) -> MutexGuard<'_, State> {
        let goes_on = load.work();
        let mut state = lock(&self.state);
        // A long run takes turns with those that have no worker.
        if goes_on {
            state.waiting.push_back((key, load));
            return state;
        }
        state.done.push((key, load));
        if state.done.len() != 1 {
            return state;
        }
        let Some(listener) = state.listener.clone() else {
            self.bell.upgrade().inspect(|bell| bell.ring());
            return state;
        };
        state.returning += 1;
        let is_spare = state.returning == 1 && state.waiting.is_empty();
        let looks_out = is_spare && state.rests.0 == 0;
        state.rests.0 = state.rests.0.saturating_sub(is_spare.into());
        let sent = self.sent.load(Ordering::Relaxed);
        drop(state);
        wake(listener);
        let found = looks_out.then(|| self.look_out(sent));
        state = lock(&self.state);
        state.returning -= 1;
        if let Some(found) = found {
            let rests = if found {
                state.rests.1 / 2
            } else {
                MAX_RESTS.min(2 * state.rests.1 + 1)
            };
            state.rests = (if found { 0 } else { rests }, rests);
        }
        state
    }

    /// Returns whether another run has been sent in time.
    fn look_out(&self, sent: u32) -> bool {
        let end = now() + LOOKOUT_NS;
        while self.sent.load(Ordering::Relaxed) == sent {
            if now() >= end {
                return false;
            }
            std::hint::spin_loop();
        }
        true
    }
}
