//! Threads for runs that would block a driver's thread, on a disk or by computing.
//!
//! A worker takes the whole run and keeps it until it ends or waits for a socket, pipe or timer,
//! so a run pays for the hand-off once and not for each step.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use super::driver::Key;
use super::job::Job;
use super::{Context, Pause};
use crate::os::fork::Process;
use crate::os::lock;
use crate::os::poller::Bell;

const MAX_THREADS: usize = 64;
const IDLE_LIFE: Duration = Duration::from_secs(5);

type Errand = (Key, Box<Job>);

#[derive(Default)]
struct State {
    waiting: VecDeque<Errand>,
    done: Vec<Errand>,
    threads: usize,
    idle: usize,
    closed: bool,
}

struct Common {
    state: Mutex<State>,
    work: Condvar,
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

    pub(crate) fn send(&mut self, key: Key, job: Box<Job>) {
        self.away += 1;
        let mut state = lock(&self.common.state);
        state.waiting.push_back((key, job));
        if state.waiting.len() <= state.idle || state.threads == MAX_THREADS {
            drop(state);
            return self.common.work.notify_one();
        }
        let common = self.common.clone();
        let builder = thread::Builder::new().name("cosy-worker".into());
        match builder.spawn(move || common.serve()) {
            Ok(_) => state.threads += 1,
            Err(_) if state.threads != 0 => {}
            // With no thread to be had, blocking this one for a while is better than failing.
            Err(_) => {
                let mut errands = std::mem::take(&mut state.waiting);
                drop(state);
                for (_, job) in &mut errands {
                    job.advance(Context::Worker);
                }
                lock(&self.common.state).done.extend(errands);
                self.bell.ring();
            }
        }
    }

    /// Gives `back` the jobs that the workers are done with.
    pub(crate) fn collect(&mut self, mut back: impl FnMut(Key, Box<Job>)) {
        if self.away != 0 {
            for (key, job) in lock(&self.common.state).done.drain(..) {
                self.away -= 1;
                back(key, job);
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
    fn serve(&self) {
        let mut state = lock(&self.state);
        loop {
            while let Some((key, mut job)) = state.waiting.pop_front() {
                drop(state);
                let pause = job.advance(Context::Worker);
                state = lock(&self.state);
                // A long run takes turns with those that have no worker.
                if matches!(pause, Pause::Yield) {
                    state.waiting.push_back((key, job));
                    continue;
                }
                state.done.push((key, job));
                if let Some(bell) = self.bell.upgrade().filter(|_| state.done.len() == 1) {
                    bell.ring();
                }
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
}
