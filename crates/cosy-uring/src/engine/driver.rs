//! Keeps many runs going from one thread. It knows nothing of tasks or wakers: its owner starts
//! jobs, turns it, and takes the jobs that have ended.

use std::collections::VecDeque;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cosy_sys::COSY_RUN_BLOCKING;
use io_uring::squeue::Entry;
use io_uring::{opcode, types};

use super::job::Job;
use super::timers::{NEVER, Timers};
use super::workers::Workers;
use super::{Context, Pause};
use crate::os::fork::Process;
use crate::os::now;
use crate::os::poller::{Bell, Poller};
use crate::os::queue::Queue;

/// Names a run from its start until its job is taken.
pub(crate) type Key = u32;

// The `user_data` of requests that belong to no key.
const IGNORED: u64 = u64::MAX;
const POLLER: u64 = u64::MAX - 1;
const BLOCKING: u64 = u64::MAX - 2;

/// How long a driver that is closed waits for a worker that is stuck in a syscall.
const PATIENCE_NS: u64 = 1_000_000_000;

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Vacant,
    /// The kernel has the whole run, or one step of it, and so its window.
    Submitted,
    Ready,
    Polling(RawFd),
    Sleeping,
    /// A worker has the job.
    Away,
    Ended,
}

#[derive(Default)]
struct Run {
    job: Option<Box<Job>>,
    state: State,
    /// Cancels the job while it is away.
    canceled: Option<Arc<AtomicBool>>,
}

impl Run {
    #[inline]
    fn ended(&mut self) -> &mut Job {
        match (self.state, &mut self.job) {
            (State::Ended, Some(job)) => job,
            _ => panic!("the run is in flight"),
        }
    }
}

pub(crate) struct Driver {
    queue: Option<Queue>,
    poller: Poller,
    /// Whether the queue has a request that waits for the poller.
    poller_watched: bool,
    poller_due: bool,
    workers: Workers,
    timers: Timers,
    runs: Vec<Run>,
    vacant: Vec<Key>,
    ready: VecDeque<Key>,
    ended: VecDeque<Key>,
    process: Process,
}

impl Driver {
    pub(crate) fn new(queue: Option<Queue>) -> io::Result<Driver> {
        let bell = Arc::new(Bell::new()?);
        Ok(Driver {
            queue,
            poller: Poller::new(&bell)?,
            poller_watched: false,
            poller_due: false,
            workers: Workers::new(bell),
            timers: Timers::default(),
            runs: Vec::new(),
            vacant: Vec::new(),
            ready: VecDeque::new(),
            ended: VecDeque::new(),
            process: Process::current(),
        })
    }

    /// Ends a wait in [`turn`](Self::turn), once [`watch_poller`](Self::watch_poller) was called.
    pub(crate) fn bell(&self) -> Arc<Bell> {
        self.workers.bell()
    }

    /// Starts `job`, whose files must stay open until it ends. For the kernel engine it is enough
    /// that they stay open until [`submit_all`](Self::submit_all) returns.
    #[inline]
    pub(crate) fn start(&mut self, job: Box<Job>) -> Key {
        let key = self.adopt(job);
        self.restart(key, |_| {});
        key
    }

    /// Keeps `job` as that of a run that has ended.
    #[inline]
    pub(crate) fn adopt(&mut self, job: Box<Job>) -> Key {
        let key = self.vacant.pop().unwrap_or_else(|| self.add_key());
        let run = &mut self.runs[key as usize];
        (run.job, run.state) = (Some(job), State::Ended);
        key
    }

    /// As [`start`](Self::start), for the job of an ended run, once `fill` has readied it.
    #[inline(always)]
    pub(crate) fn restart(&mut self, key: Key, fill: impl FnOnce(&mut Job)) {
        let run = &mut self.runs[key as usize];
        let job = run.ended();
        fill(job);
        match job.head(key.into(), 0) {
            Some(head) => {
                run.state = State::Submitted;
                self.push(&head);
            }
            None => self.advance(key),
        }
    }

    #[cold]
    fn add_key(&mut self) -> Key {
        self.runs.push(Run::default());
        self.runs.len() as Key - 1
    }

    /// Runs a job of the kernel engine in this thread. No other run may be in flight.
    #[inline]
    pub(crate) fn run_blocking(&mut self, job: Box<Job>) -> Box<Job> {
        // If the wait unwinds, the window in flight is leaked.
        let mut job = ManuallyDrop::new(job);
        let head = job.head(BLOCKING, COSY_RUN_BLOCKING);
        self.push(&head.expect("the job is for the kernel engine"));
        let mut ended = None;
        while let (Some(queue), None) = (&mut self.queue, ended) {
            queue.submit(true);
            queue.drain(|user_data, result| match user_data {
                BLOCKING => ended = Some(result),
                POLLER => (self.poller_watched, self.poller_due) = (false, true),
                _ => {}
            });
        }
        ended
            .into_iter()
            .for_each(|result| job.end_in_kernel(result));
        ManuallyDrop::into_inner(job)
    }

    /// Has the kernel take everything that was started, and notes what ends at once.
    #[cfg(feature = "tokio")]
    pub(crate) fn submit_all(&mut self) {
        self.queue.iter_mut().for_each(Queue::submit_all);
        self.reap();
    }

    /// Asks a run to end. It still has to be waited for.
    pub(crate) fn cancel(&mut self, key: Key) {
        let run = &mut self.runs[key as usize];
        if let (State::Away, Some(canceled)) = (run.state, &run.canceled) {
            canceled.store(true, Ordering::Relaxed);
        } else if let Some(job) = &mut run.job {
            job.cancel();
            self.interrupt(key);
        }
    }

    /// Does what can be done now. With `wait` it first sleeps until there is something, or a signal.
    #[inline]
    pub(crate) fn turn(&mut self, wait: bool) {
        let wait = wait && self.ready.is_empty() && self.ended.is_empty() && !self.poller_due;
        match &mut self.queue {
            Some(queue) => {
                queue.submit(wait);
                self.reap();
                if self.poller_due {
                    self.collect(false);
                }
            }
            None => self.collect(wait),
        }
        for _ in 0..self.ready.len() {
            if let Some(key) = self.ready.pop_front() {
                self.advance(key);
            }
        }
    }

    /// Whether a turn is due although the driver's fd may not be readable.
    #[cfg(feature = "tokio")]
    #[inline]
    pub(crate) fn has_work(&mut self) -> bool {
        !self.ready.is_empty()
            || self.poller_due
            || self.queue.as_mut().is_some_and(Queue::has_work)
    }

    /// Reports each run that has ended, once.
    #[inline]
    pub(crate) fn next_ended(&mut self) -> Option<Key> {
        self.ended.pop_front()
    }

    /// The job of a run that [`next_ended`](Self::next_ended) has reported.
    #[inline]
    pub(crate) fn ended(&mut self, key: Key) -> &mut Job {
        self.runs[key as usize].ended()
    }

    /// Takes the job of a run that has [ended](Self::ended).
    #[inline]
    pub(crate) fn take(&mut self, key: Key) -> Box<Job> {
        self.release_key(key);
        self.take_keeping_key(key)
    }

    /// Lets another run have the key of one whose job is taken.
    #[inline]
    pub(crate) fn release_key(&mut self, key: Key) {
        self.vacant.push(key);
    }

    #[inline]
    pub(crate) fn take_keeping_key(&mut self, key: Key) -> Box<Job> {
        let run = &mut self.runs[key as usize];
        assert!(matches!(run.state, State::Ended), "the run is in flight");
        run.state = State::Vacant;
        run.job.take().expect("an ended run has its job")
    }

    /// Cancels every run and waits for it. A worker's job owns all that it uses, so unless the
    /// runs have `borrowed` files it is left behind if it does not come back soon.
    pub(crate) fn cancel_all(&mut self, borrowed: bool) {
        (0..self.runs.len() as Key).for_each(|key| self.cancel(key));
        let patience = if borrowed { NEVER } else { now() + PATIENCE_NS };
        let mut ended = std::mem::take(&mut self.ended);
        loop {
            let patient = now() < patience;
            let in_flight = |run: &Run| match run.state {
                State::Vacant | State::Ended => false,
                State::Away => patient,
                _ => true,
            };
            if !self.runs.iter().any(in_flight) {
                break;
            }
            if patient && !borrowed {
                self.timers.wake_at(patience, &self.poller);
                self.watch_poller();
            }
            self.turn(true);
            ended.append(&mut self.ended);
        }
        self.ended = ended;
    }

    #[inline(always)]
    fn push(&mut self, entry: &Entry) {
        let queue = self
            .queue
            .as_mut()
            .expect("only a driver with a queue gets entries");
        // SAFETY: an entry names the poller or what a job owns. The job stays untouched in `runs`,
        // or in `run_blocking`, until the completion, and `drop` waits for that.
        unsafe { queue.push(entry) }
    }

    fn reap(&mut self) {
        let Some(queue) = &mut self.queue else {
            return;
        };
        queue.drain(
            |user_data, result| match self.runs.get_mut(user_data as usize) {
                Some(Run {
                    job: Some(job),
                    state,
                    ..
                }) if job.is_for_kernel() => {
                    job.end_in_kernel(result);
                    *state = State::Ended;
                    self.ended.push_back(user_data as Key);
                }
                Some(Run {
                    job: Some(job),
                    state,
                    ..
                }) => {
                    job.complete_request(result);
                    *state = State::Ready;
                    self.ready.push_back(user_data as Key);
                }
                _ if user_data == POLLER => (self.poller_watched, self.poller_due) = (false, true),
                _ => {}
            },
        );
    }

    /// Makes the poller's events end a wait on the queue.
    pub(crate) fn watch_poller(&mut self) {
        if self.queue.is_some() && !self.poller_watched {
            self.poller_watched = true;
            let poller = types::Fd(self.poller.as_fd().as_raw_fd());
            let poll = opcode::PollAdd::new(poller, libc::POLLIN as u32);
            self.push(&poll.build().user_data(POLLER));
        }
    }

    /// Readies the runs whose files have events, whose workers are done or whose time has come.
    fn collect(&mut self, wait: bool) {
        let mut ready = |runs: &mut [Run], key: Key| {
            runs[key as usize].state = State::Ready;
            self.ready.push_back(key);
        };
        self.poller_due = self.poller.collect(wait, |key| ready(&mut self.runs, key));
        self.workers.collect(|key, job| {
            self.runs[key as usize].job = Some(job);
            ready(&mut self.runs, key);
        });
        if self.timers.is_set() {
            let now = now();
            while let Some(key) = self.timers.next_due(now, &self.poller) {
                self.interrupt(key);
            }
        }
        self.watch_poller();
    }

    /// Ends a run's wait. The job itself finds out why.
    fn interrupt(&mut self, key: Key) {
        let run = &mut self.runs[key as usize];
        match run.state {
            State::Submitted => {
                // Entries are issued in order, so this cannot hit a later request of the same key.
                let cancel = opcode::AsyncCancel::new(key.into());
                return self.push(&cancel.build().user_data(IGNORED));
            }
            State::Polling(fd) => self.poller.forget(fd, key),
            State::Sleeping => {}
            _ => return,
        }
        run.state = State::Ready;
        self.ready.push_back(key);
    }

    /// Interprets a run until it has to wait.
    fn advance(&mut self, key: Key) {
        let run = &mut self.runs[key as usize];
        let job = run.job.as_mut().expect("a ready run has its job");
        let context = match self.queue {
            Some(_) => Context::Queue,
            None => Context::Inline,
        };
        let pause = job.advance(context);
        let until = job.wake_time();
        let mut needs_poller = true;
        run.state = match pause {
            Pause::Ended => {
                needs_poller = false;
                self.ended.push_back(key);
                State::Ended
            }
            Pause::Request(entry) => {
                run.state = State::Submitted;
                self.push(&entry.user_data(key.into()));
                if self.timers.set(key, until, &self.poller) {
                    self.watch_poller();
                }
                return;
            }
            Pause::Poll(fd, events) | Pause::Edge(fd, _, events) => {
                match self.poller.watch((fd, pause.identity()), events, key) {
                    Ok(()) => State::Polling(fd),
                    Err(errno) => {
                        job.fail_step(errno.raw_os_error());
                        self.ready.push_back(key);
                        State::Ready
                    }
                }
            }
            Pause::Sleep => State::Sleeping,
            Pause::Yield => {
                self.ready.push_back(key);
                State::Ready
            }
            Pause::Block => {
                run.canceled = Some(job.cancel_flag());
                run.job
                    .take()
                    .into_iter()
                    .for_each(|job| self.workers.send(key, job));
                State::Away
            }
        };
        self.timers.set(key, until, &self.poller);
        if needs_poller {
            self.watch_poller();
        }
    }
}

impl AsFd for Driver {
    /// Becomes readable when a turn is due.
    fn as_fd(&self) -> BorrowedFd<'_> {
        let queue = self.queue.as_ref();
        queue.map_or_else(|| self.poller.as_fd(), Queue::as_fd)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // If the wait unwinds, or in a forked child, the windows in flight are leaked.
        struct Leak<'d>(&'d mut Driver);
        impl Drop for Leak<'_> {
            fn drop(&mut self) {
                let runs = self.0.runs.iter_mut();
                let submitted = runs.filter(|run| matches!(run.state, State::Submitted));
                submitted.for_each(|run| std::mem::forget(run.job.take()));
            }
        }
        let guard = Leak(self);
        if guard.0.process.is_current() {
            guard.0.cancel_all(false);
        }
    }
}
