//! What a driver has: its queue, its poller, and a table of runs.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;
use std::task::Waker;

use io_uring::squeue::Entry;
use io_uring::{opcode, types};

use super::waits::Waits;
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::engine::leash::Leash;
use crate::engine::timers::Timers;
use crate::engine::wakes::Wakes;
use crate::engine::workers::Workers;
use crate::os::fork::Process;
use crate::os::pins::Pins;
use crate::os::poller::{Bell, Poller};
use crate::os::queue::Queue;
use crate::permit::Permit;

// The `user_data` of requests that belong to no key.
pub(super) const IGNORED: u64 = u64::MAX;
pub(super) const POLLER: u64 = u64::MAX - 1;
pub(super) const BLOCKING: u64 = u64::MAX - 2;

#[derive(Clone, Copy, Default)]
pub(super) enum State {
    #[default]
    Vacant,
    /// The kernel has the whole run, or one step of it, and so its window.
    Submitted,
    Ready,
    Polling(RawFd),
    /// It waits for its time, or for one of its strands' waits to end.
    Sleeping,
    /// A worker has the job.
    Away,
    /// The job is for the driver's owner.
    Ended,
}

#[derive(Default)]
pub(super) struct Run {
    pub(super) job: Option<Box<Job>>,
    pub(super) state: State,
    /// That of the job, while it is away.
    pub(super) leash: Option<Arc<Leash>>,
    /// The file for which it was woken ahead of other runs.
    pub(super) turn: Option<RawFd>,
    /// It counts if the kernel turns out not to have taken the run.
    pub(super) canceled: bool,
}

impl Run {
    #[inline]
    pub(super) fn job(&mut self) -> &mut Job {
        self.job.as_mut().expect("no worker has the job")
    }

    #[inline]
    pub(super) fn ended(&mut self) -> &mut Job {
        match (self.state, &mut self.job) {
            (State::Ended, Some(job)) => job,
            _ => panic!("the run is in flight"),
        }
    }
}

pub(crate) struct Driver {
    pub(super) queue: Option<Queue>,
    pub(super) pins: Pins,
    pub(super) poller: Poller,
    /// Whether the queue has a request that waits for the poller.
    pub(super) poller_watched: bool,
    pub(super) poller_due: bool,
    pub(super) wakes: Wakes,
    pub(super) workers: Workers,
    pub(super) timers: Timers,
    /// By key.
    pub(super) runs: Vec<Run>,
    pub(super) waits: Waits,
    pub(super) ready: VecDeque<Key>,
    pub(super) ended: VecDeque<Key>,
    /// The files that are left to a task, each with when that ends.
    pub(super) turns: VecDeque<(u64, RawFd)>,
    /// The runs whose fds are to be closed once the kernel has pinned their files.
    pub(super) handing_over: Vec<Key>,
    /// Whether runs may wait for something else than a disk.
    pub(super) idles: bool,
    pub(super) permit: Arc<Permit>,
    pub(super) process: Process,
}

impl Driver {
    pub(crate) fn new(queue: Option<Queue>, permit: Arc<Permit>) -> io::Result<Driver> {
        let bell = Arc::new(Bell::new()?);
        Ok(Driver {
            queue,
            pins: Pins::default(),
            poller: Poller::new(&bell)?,
            poller_watched: false,
            poller_due: false,
            wakes: Wakes::new(&bell),
            workers: Workers::new(bell),
            timers: Timers::default(),
            runs: Vec::new(),
            waits: Waits::default(),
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

    /// Has workers wake `listener` when they are done, and not ring the bell. It must see to a turn,
    /// or to [`collect_workers`](Self::collect_workers).
    pub(crate) fn have_workers_wake(&mut self, listener: Waker) {
        self.workers.set_listener(Some(listener));
    }

    pub(crate) fn has_free_worker(&self) -> bool {
        self.workers.has_free()
    }

    pub(crate) fn has_queue(&self) -> bool {
        self.queue.is_some()
    }

    /// Keeps `job` as that of a run that has ended.
    #[inline]
    pub(crate) fn adopt(&mut self, key: Key, job: Box<Job>) {
        self.idles |= job.profile().idles;
        if key as usize >= self.runs.len() {
            self.add_keys(key);
        }
        let run = &mut self.runs[key as usize];
        assert!(run.job.is_none(), "the key is in use");
        (run.job, run.state) = (Some(job), State::Ended);
    }

    #[cold]
    fn add_keys(&mut self, last: Key) {
        self.runs.resize_with(last as usize + 1, Run::default);
    }

    /// Has the kernel take what is queued, which the driver does not follow up.
    pub(crate) fn flush(&mut self) {
        self.queue.iter_mut().for_each(Queue::submit_all);
    }

    /// Makes a turn due at `time`, once [`watch_poller`](Self::watch_poller) was called.
    pub(crate) fn wake_at(&mut self, time: u64) {
        self.timers.wake_at(time, &self.poller);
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

    /// Whether a run that has just been started has ended. [`next_ended`](Self::next_ended) then leaves it out.
    #[inline]
    pub(crate) fn unreport(&mut self, key: Key) -> bool {
        self.ended.pop_back_if(|last| *last == key).is_some()
    }

    /// The job of a run outside the kernel, unless a worker has it. A request may be using its memory.
    #[inline]
    pub(crate) fn job_at_hand(&mut self, key: Key) -> Option<&mut Job> {
        self.runs[key as usize].job.as_deref_mut()
    }

    /// The job of a run that [`next_ended`](Self::next_ended) has reported.
    #[inline]
    pub(crate) fn ended(&mut self, key: Key) -> &mut Job {
        self.runs[key as usize].ended()
    }

    /// Takes the job of a run that has [ended](Self::ended).
    #[inline]
    pub(crate) fn take(&mut self, key: Key) -> Box<Job> {
        let run = &mut self.runs[key as usize];
        assert!(matches!(run.state, State::Ended), "the run is in flight");
        run.state = State::Vacant;
        run.job.take().expect("an ended run has its job")
    }

    #[inline(always)]
    pub(super) fn push(&mut self, entry: &Entry) {
        let queue = self
            .queue
            .as_mut()
            .expect("only a driver with a queue gets entries");
        // SAFETY: an entry names the poller or what a job owns. The job stays untouched in `runs`,
        // or in `run_blocking`, until the completion, and `drop` waits for that.
        unsafe { queue.push(entry) }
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
}

impl AsFd for Driver {
    /// Becomes readable when a turn is due.
    fn as_fd(&self) -> BorrowedFd<'_> {
        let queue = self.queue.as_ref();
        queue.map_or_else(|| self.poller.as_fd(), Queue::as_fd)
    }
}
