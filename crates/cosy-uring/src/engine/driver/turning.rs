//! Starting runs, and taking each from one wait to the next.

use std::os::fd::{AsFd, AsRawFd, RawFd};

use super::state::{Driver, State};
use super::strands::{end_poll, end_wait};
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::engine::leash::Parting;
use crate::engine::pause::{Context, Pause};
use crate::engine::strands::table::News;
use crate::engine::workers::{Call, Load};
use crate::os::clock::{NEVER, now};
use crate::os::syscalls;

impl Driver {
    /// Starts `job`, whose files must stay open until it ends. For the kernel engine it is enough
    /// that they stay open until [`submit_all`](Self::submit_all) returns.
    #[inline(always)]
    pub(crate) fn start(&mut self, key: Key, mut job: Box<Job>) {
        if job.slots.has_loans() && job.is_for_kernel() {
            job.review_loans();
        }
        self.adopt(key, job);
        self.restart(key, |_| {});
    }

    /// As [`start`](Self::start), for a job that has paused for a worker, of which one
    /// [is free](Self::has_free_worker). It queues nothing, so any thread may do it.
    pub(crate) fn start_on_worker(&mut self, key: Key, job: Box<Job>) -> Option<Call> {
        self.timers.set(key, job.wake_time(), &self.poller);
        self.adopt(key, job);
        self.send_away(key)
    }

    fn send_away(&mut self, key: Key) -> Option<Call> {
        let run = &mut self.runs[key as usize];
        let mut job = run.job.take()?;
        job.count_hand_off();
        (run.leash, run.state) = (Some(job.leash().clone()), State::Away);
        self.workers.send(key, Load::Run(job))
    }

    /// Takes back the jobs that workers are done with. It queues nothing, so any thread may do it.
    #[inline]
    pub(crate) fn collect_workers(&mut self) {
        self.workers.collect(|key, load| {
            let job = match load {
                Load::Run(job) => job,
                Load::Step(errand) => {
                    let tables = (&mut self.waits, &mut self.runs[..], &mut self.ready);
                    return end_wait(key, News::Errand(errand), tables);
                }
            };
            let run = &mut self.runs[key as usize];
            if job.has_ended() {
                self.timers.set(key, NEVER, &self.poller);
                run.state = State::Ended;
                self.ended.push_back(key);
            } else {
                run.state = State::Ready;
                self.ready.push_back(key);
            }
            (run.job, run.leash) = (Some(job), None);
        });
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

    /// Does what can be done now. With `wait` it first sleeps until there is something, or a signal.
    #[inline]
    pub(crate) fn turn(&mut self, wait: bool) {
        if !self.handing_over.is_empty() {
            self.submit_all();
        }
        self.gather(wait, self.idles);
        self.advance_ready();
    }

    /// Submits what is queued, and readies the runs whose waits have ended, but for those on workers.
    #[inline(always)]
    pub(super) fn gather(&mut self, wait: bool, idles: bool) {
        let wait = wait && self.ready.is_empty() && self.ended.is_empty() && !self.poller_due;
        match &mut self.queue {
            Some(queue) => {
                // A sleep in `io_uring_enter` counts as a wait for a disk.
                queue.submit(wait && !idles);
                if wait && idles && !queue.has_work() {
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
    }

    /// As a [`turn`](Self::turn) that does not wait, for an owner who watches the edges of the driver's
    /// fd and knows whether there has been one.
    #[inline]
    pub(crate) fn turn_as_told(&mut self, was_readable: bool) {
        match was_readable || self.poller_due || self.queue.is_some() {
            true => self.turn(false),
            false => self.advance_ready(),
        }
    }

    #[inline]
    fn advance_ready(&mut self) {
        self.collect_workers();
        for _ in 0..self.ready.len() {
            if let Some(key) = self.ready.pop_front() {
                self.advance(key);
            }
        }
        self.pass_on_for_strands();
    }

    /// Readies the runs whose files have events or whose time has come.
    fn collect(&mut self, wait: bool) {
        self.poller_due = self.poller.collect(wait, |key, turn| {
            end_poll(
                key,
                turn,
                (&mut self.waits, &mut self.runs, &mut self.ready),
            );
        });
        for key in self.wakes.take().into_iter().flatten() {
            let sleeps = match self.runs.get(key as usize) {
                Some(run) => matches!(run.state, State::Sleeping),
                None => self.waits.sleeps(key),
            };
            if sleeps {
                self.interrupt(key);
            }
        }
        if self.timers.is_set() {
            let now = now();
            while let Some(key) = self.timers.next_due(now, &self.poller) {
                self.interrupt(key);
            }
            self.end_turns(now);
        }
        self.watch_poller();
    }

    #[inline(always)]
    fn request(&mut self, key: Key, until: u64) {
        let run = &mut self.runs[key as usize];
        let job = run.job.as_ref().expect("a paused run has its job");
        let entry = job.request().entry(|address, len| {
            self.pins
                .buffer(self.queue.as_ref()?.as_fd(), &job.window, address, len)
        });
        run.state = State::Submitted;
        self.push(&entry.user_data(key.into()));
        if self.timers.set(key, until, &self.poller) {
            self.watch_poller();
        }
    }

    /// Advances a run until it has to wait.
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
            Pause::Request => return self.request(key, until),
            Pause::Strands => {
                self.follow_strands(key);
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
            Pause::Ticket => {
                let job = run.job.as_ref().expect("a paused run has its job");
                match job.ticket().poll(&self.wakes.waker(key)).is_ready() {
                    true => (State::Ready, until),
                    false => (State::Sleeping, until),
                }
            }
            Pause::Yield => (State::Ready, until),
            Pause::Block | Pause::BlockOrRequest => {
                self.send_away(key);
                (State::Away, until)
            }
        };
        self.runs[key as usize].state = state;
        self.timers.set(key, until, &self.poller);
        match state {
            State::Ended => self.ended.push_back(key),
            State::Ready => self.ready.push_back(key),
            _ => self.watch_poller(),
        }
    }

    /// Cancels every run and waits for it.
    pub(crate) fn cancel_all(&mut self) {
        self.workers.set_listener(None);
        (0..self.runs.len() as Key).for_each(|key| _ = self.part(key, Parting::Cancel));
        let mut ended = std::mem::take(&mut self.ended);
        while (self.runs.iter()).any(|run| !matches!(run.state, State::Vacant | State::Ended)) {
            self.turn(true);
            ended.append(&mut self.ended);
        }
        self.ended = ended;
    }
}

/// Sleeps until the fd of a driver is readable, or a signal comes.
pub(crate) fn sleep_on(fd: RawFd) {
    let _ = syscalls::poll(fd, libc::POLLIN as u32, None);
}

impl Drop for Driver {
    fn drop(&mut self) {
        // If the wait unwinds, or in a forked child, the windows in flight are leaked.
        struct Leak<'d>(&'d mut Driver);
        impl Drop for Leak<'_> {
            fn drop(&mut self) {
                for run in &mut self.0.runs {
                    let strands = run.job.as_ref().and_then(|job| job.strands.as_ref());
                    if matches!(run.state, State::Submitted)
                        || strands.is_some_and(|it| it.has_waits())
                    {
                        std::mem::forget(run.job.take());
                    }
                }
            }
        }
        let guard = Leak(self);
        if guard.0.process.is_current() {
            guard.0.cancel_all();
            if let Some(queue) = &guard.0.queue {
                guard.0.pins.release(queue.as_fd());
            }
        }
    }
}
