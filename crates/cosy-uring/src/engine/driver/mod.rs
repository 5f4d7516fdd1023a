//! Keeps many runs going from one thread. It knows nothing of tasks or wakers: its owner starts
//! jobs, turns it, and takes the jobs that have ended, or that are careful and need their task.

mod heads;
mod parting;
mod turns;

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;

use io_uring::squeue::Entry;
use io_uring::{opcode, types};

use self::heads::end_in_kernel;
use super::job::Job;
use super::leash::Leash;
use super::timers::Timers;
use super::workers::Workers;
use super::{Context, Pause};
use crate::os::fork::Process;
use crate::os::poller::{Bell, Poller};
use crate::os::queue::Queue;
use crate::os::{NEVER, now, syscalls};
use crate::permit::Permit;

/// Names a run from its start until its job is taken.
pub(crate) type Key = u32;

// The `user_data` of requests that belong to no key.
const IGNORED: u64 = u64::MAX;
const POLLER: u64 = u64::MAX - 1;
const BLOCKING: u64 = u64::MAX - 2;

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
    /// The job is for the driver's owner.
    Ended,
}

#[derive(Default)]
struct Run {
    job: Option<Box<Job>>,
    state: State,
    /// That of the job, while it is away.
    leash: Option<Arc<Leash>>,
    /// The file for which it was woken ahead of other runs.
    turn: Option<RawFd>,
    /// It counts if the kernel turns out not to have taken the run.
    canceled: bool,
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
    /// The files that are left to a task, each with when that ends.
    turns: VecDeque<(u64, RawFd)>,
    /// The runs whose fds are to be closed once the kernel has pinned their files.
    handing_over: Vec<Key>,
    /// Whether runs may wait for something else than a disk.
    idles: bool,
    permit: Arc<Permit>,
    process: Process,
}

impl Driver {
    pub(crate) fn new(queue: Option<Queue>, permit: Arc<Permit>) -> io::Result<Driver> {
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
            turns: VecDeque::new(),
            handing_over: Vec::new(),
            idles: false,
            permit,
            process: Process::current(),
        })
    }

    /// Ends a wait in [`turn`](Self::turn), once [`watch_poller`](Self::watch_poller) was called.
    pub(crate) fn bell(&self) -> Arc<Bell> {
        self.workers.bell()
    }

    /// Starts `job`, whose files must stay open until it ends. For the kernel engine it is enough
    /// that they stay open until [`submit_all`](Self::submit_all) returns.
    #[inline(always)]
    pub(crate) fn start(&mut self, mut job: Box<Job>) -> Key {
        if job.slots.has_loans() && job.is_for_kernel() {
            job.review_loans();
        }
        let key = self.adopt(job);
        self.restart(key, |_| {});
        key
    }

    /// Keeps `job` as that of a run that has ended.
    #[inline]
    pub(crate) fn adopt(&mut self, job: Box<Job>) -> Key {
        self.idles |= job.profile().idles;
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
                if job.closes_arguments {
                    self.handing_over.push(key);
                }
                (run.state, run.canceled) = (State::Submitted, false);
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

    /// Has the kernel take what is queued, which the driver does not follow up.
    pub(crate) fn flush(&mut self) {
        self.queue.iter_mut().for_each(Queue::submit_all);
    }

    /// Makes a turn due at `time`, once [`watch_poller`](Self::watch_poller) was called.
    pub(crate) fn wake_at(&mut self, time: u64) {
        self.timers.wake_at(time, &self.poller);
    }

    /// Does what can be done now. With `wait` it first sleeps until there is something, or a signal.
    #[inline]
    pub(crate) fn turn(&mut self, wait: bool) {
        if !self.handing_over.is_empty() {
            self.submit_all();
        }
        let wait = wait && self.ready.is_empty() && self.ended.is_empty() && !self.poller_due;
        match &mut self.queue {
            Some(queue) => {
                // A sleep in `io_uring_enter` counts as a wait for a disk.
                queue.submit(wait && !self.idles);
                if wait && self.idles && !queue.has_work() {
                    sleep_on(queue.as_fd().as_raw_fd());
                    queue.submit(false);
                }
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
    #[inline]
    pub(crate) fn has_work(&mut self) -> bool {
        !self.ready.is_empty()
            || self.poller_due
            || !self.handing_over.is_empty()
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

    /// Leaves nothing in the queue of a driver that has no runs. The completion of a request would
    /// interrupt whatever syscall its thread is in by then.
    pub(crate) fn rest(&mut self) {
        if self.poller_watched {
            self.push(&opcode::AsyncCancel::new(POLLER).build().user_data(IGNORED));
        }
        while let (Some(queue), true) = (&mut self.queue, self.poller_watched) {
            queue.submit(true);
            self.reap();
        }
        self.poller_due = false;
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
        queue.drain(|user_data, result| {
            let Some(Run {
                job: Some(job),
                state,
                canceled,
                ..
            }) = self.runs.get_mut(user_data as usize)
            else {
                if user_data == POLLER {
                    (self.poller_watched, self.poller_due) = (false, true);
                }
                return;
            };
            match job.is_for_kernel() {
                true => end_in_kernel(job, result, &self.permit, *canceled),
                false => job.complete_request(result),
            }
            if job.has_ended() {
                *state = State::Ended;
                self.ended.push_back(user_data as Key);
            } else {
                *state = State::Ready;
                self.ready.push_back(user_data as Key);
            }
        });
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
        self.poller_due = self.poller.collect(wait, |key, turn| {
            self.runs[key as usize].turn = turn;
            ready(&mut self.runs, key);
        });
        self.workers.collect(|key, job| {
            let run = &mut self.runs[key as usize];
            (run.job, run.leash) = (Some(job), None);
            ready(&mut self.runs, key);
        });
        if self.timers.is_set() {
            let now = now();
            while let Some(key) = self.timers.next_due(now, &self.poller) {
                self.interrupt(key);
            }
            self.end_turns(now);
        }
        self.watch_poller();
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
        match run.turn {
            Some(_) if matches!(pause, Pause::Task) => self.leave_turn_to_task(key),
            Some(fd) => {
                run.turn = None;
                self.pass_on(fd);
            }
            None => {}
        }
        let run = &mut self.runs[key as usize];
        let (state, until) = match pause {
            Pause::Ended | Pause::Task => (State::Ended, NEVER),
            Pause::Request(entry) => {
                run.state = State::Submitted;
                self.push(&entry.user_data(key.into()));
                if self.timers.set(key, until, &self.poller) {
                    self.watch_poller();
                }
                return;
            }
            Pause::Poll(interest) => match self.poller.watch(interest, key) {
                Ok(()) => (State::Polling(interest.fd), until),
                Err(errno) => {
                    run.job
                        .iter_mut()
                        .for_each(|job| job.fail_step(errno.raw_os_error()));
                    (State::Ready, until)
                }
            },
            Pause::Sleep => (State::Sleeping, until),
            Pause::Yield => (State::Ready, until),
            Pause::Block => {
                if let Some(mut job) = run.job.take() {
                    run.leash = Some(job.leash().clone());
                    self.workers.send(key, job);
                }
                (State::Away, until)
            }
        };
        run.state = state;
        self.timers.set(key, until, &self.poller);
        match state {
            State::Ended => self.ended.push_back(key),
            State::Ready => self.ready.push_back(key),
            _ => self.watch_poller(),
        }
    }
}

/// Sleeps until the fd of a driver is readable, or a signal comes.
pub(crate) fn sleep_on(fd: RawFd) {
    let _ = syscalls::poll(fd, libc::POLLIN as u32, None);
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
            guard.0.cancel_all();
        }
    }
}
