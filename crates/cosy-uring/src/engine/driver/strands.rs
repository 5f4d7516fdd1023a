//! Following the orders of strands, and ending their waits.

use std::collections::VecDeque;
use std::os::fd::{AsFd, RawFd};

use io_uring::opcode;

use super::state::{Driver, IGNORED, Run, State};
use super::waits::{On, Wait, Waits};
use crate::engine::job::Job;
use crate::engine::key::{Id, Key, TOKEN};
use crate::engine::leash::Parting;
use crate::engine::pause::Context;
use crate::engine::strands::table::{News, Order};
use crate::engine::workers::Load;
use crate::os::clock::NEVER;
use crate::trace::Tracer;

/// Ends a strand's wait, and readies its run.
#[inline]
pub(super) fn end_wait(
    token: Key,
    news: News,
    (waits, runs, ready): (&mut Waits, &mut [Run], &mut VecDeque<Key>),
) {
    let wait = waits.remove(token);
    let run = &mut runs[wait.run as usize];
    run.job().strands().wake(wait.strand, news);
    if matches!(run.state, State::Sleeping) {
        run.state = State::Ready;
        ready.push_back(wait.run);
    }
}

/// Readies the run or the strand that the poller has reported.
#[inline]
pub(super) fn end_poll(
    key: Key,
    turn: Option<RawFd>,
    (waits, runs, ready): (&mut Waits, &mut [Run], &mut VecDeque<Key>),
) {
    if key >= TOKEN {
        waits.turns.extend(turn);
        return end_wait(key, News::Nothing, (waits, runs, ready));
    }
    let run = &mut runs[key as usize];
    (run.state, run.turn) = (State::Ready, turn);
    ready.push_back(key);
}

impl Driver {
    /// Follows the orders of a run that has paused for its strands. Returns whether all were requests
    /// on one file.
    #[inline(never)]
    pub(super) fn follow_strands(&mut self, key: Key) -> bool {
        let (mut file, mut is_uniform, mut needs_poller) = (None, true, false);
        self.runs[key as usize].state = State::Ready;
        while let Some((strand, order)) = self.job(key).strands().orders.pop_front() {
            match &order {
                Order::Request(request) => {
                    is_uniform &= *file.get_or_insert(request.fd()) == request.fd();
                }
                _ => needs_poller = true,
            }
            self.follow(key, strand, order);
        }
        let job = self.job(key);
        let (is_ready, deadline) = (job.strands().is_ready(), job.deadline_of_strands());
        if self.timers.set(key, deadline, &self.poller) || needs_poller {
            self.watch_poller();
        }
        match is_ready {
            true => self.ready.push_back(key),
            false => self.runs[key as usize].state = State::Sleeping,
        }
        is_uniform && !needs_poller
    }

    #[inline]
    fn job(&mut self, key: Key) -> &mut Job {
        self.runs[key as usize].job()
    }

    #[inline]
    fn follow(&mut self, run: Key, strand: Id, order: Order) {
        let (on, until) = match &order {
            Order::Request(_) => (On::Request, NEVER),
            Order::Poll(interest, until) => (On::File(interest.fd), *until),
            Order::Sleep(until) | Order::Ticket(until) => (On::Time, *until),
            Order::Errand(errand) => (On::Worker(errand.halt.clone()), NEVER),
            Order::Recall => {
                let token = *self.job(run).strands().token(strand);
                return token.into_iter().for_each(|token| self.recall(token));
            }
        };
        let token = self.waits.insert(Wait { run, strand, on });
        *self.job(run).strands().token(strand) = Some(token);
        self.timers.set(token, until, &self.poller);
        match order {
            Order::Request(request) => {
                let window = &self.runs[run as usize].job().window;
                let entry = request.entry(|address, len| {
                    (self.pins).buffer(self.queue.as_ref()?.as_fd(), window, address, len)
                });
                self.push(&entry.user_data(token.into()));
            }
            Order::Poll(interest, _) => {
                if let Err(errno) = self.poller.watch(interest, token) {
                    self.end_wait(token, News::Failed(errno.raw_os_error()));
                }
            }
            Order::Errand(errand) => drop(self.workers.send(token, Load::Step(errand))),
            Order::Ticket(_) => {
                let (waker, job) = (self.wakes.waker(token), &*self.job(run));
                let runner = job.strands.as_ref().and_then(|it| it.runner(strand));
                let ticket =
                    runner.map_or_else(|| Some(job.ticket()), |it| it.scratch.ticket.as_ref());
                if ticket.is_none_or(|ticket| ticket.poll(&waker).is_ready()) {
                    self.end_wait(token, News::Nothing);
                }
            }
            Order::Sleep(_) | Order::Recall => {}
        }
    }

    fn end_wait(&mut self, token: Key, news: News) {
        end_wait(
            token,
            news,
            (&mut self.waits, &mut self.runs, &mut self.ready),
        );
    }

    /// Ends a strand's wait, or has the kernel or its worker do so. A timer can outlast its token.
    pub(super) fn recall(&mut self, token: Key) {
        let Some(wait) = self.waits.get(token) else {
            return;
        };
        let news = match &wait.on {
            On::Request => {
                // Entries are issued in order, so this cannot hit a later request of the same token.
                let cancel = opcode::AsyncCancel::new(token.into());
                return self.push(&cancel.build().user_data(IGNORED));
            }
            On::File(fd) => {
                self.poller.forget(*fd, token);
                News::Nothing
            }
            On::Time => News::Nothing,
            On::Worker(halt) => match self.workers.recall(token) {
                Some(Load::Step(errand)) => News::Errand(errand),
                _ => return halt.pull(Parting::Cancel),
            },
        };
        self.end_wait(token, news);
    }

    /// Has the poller let go of the files of a run's strands, which may be loans that end.
    pub(super) fn recall_polls(&mut self, key: Key) {
        let job = self.runs[key as usize].job.as_ref();
        let Some(strands) = job.and_then(|job| job.strands.as_ref()) else {
            return;
        };
        let polls = |&token: &Key| {
            matches!(
                self.waits.get(token),
                Some(Wait {
                    on: On::File(_),
                    ..
                })
            )
        };
        for token in strands.tokens().filter(polls).collect::<Vec<_>>() {
            self.recall(token);
        }
    }

    /// The strands that were woken to take something have had their chance.
    #[inline]
    pub(super) fn pass_on_for_strands(&mut self) {
        while let Some(fd) = self.waits.turns.pop() {
            self.pass_on(fd);
        }
    }

    /// Takes a job with strands to its end in this thread. No other run may be in flight.
    #[inline(never)]
    pub(crate) fn run_strands(
        &mut self,
        mut job: Box<Job>,
        mut tracer: Option<Tracer<'_>>,
    ) -> Box<Job> {
        /// The caller's borrows end with a panic of the tracer.
        struct Cancel<'d>(&'d mut Driver);
        impl Drop for Cancel<'_> {
            fn drop(&mut self) {
                if self.0.process.is_current() {
                    self.0.ready.clear();
                    self.0.ready.push_back(0);
                    self.0.runs[0].state = State::Ready;
                    self.0.cancel_all();
                    self.0.rest();
                    drop(self.0.take(0));
                }
            }
        }
        job.strands().in_caller = match (&self.queue, &tracer) {
            (Some(_), None) => Context::Strands,
            _ => Context::Inline,
        };
        let idles = job.profile().idles;
        self.adopt(0, job);
        let guard = Cancel(self);
        for pauses in 0u64.. {
            let driver = &mut *guard.0;
            (driver.job(0)).run_blocking(tracer.as_mut().map(|tracer| &mut **tracer as _));
            if driver.job(0).has_ended() {
                break;
            }
            driver.pass_on_for_strands();
            // Strands that begin with a request each on one file are woken together. Doing that
            // again and again would keep the disk's queue from staying full.
            let together = driver.follow_strands(0) && pauses == 0 && !driver.poller_watched;
            if let (true, Some(queue)) = (together && driver.ready.is_empty(), &mut driver.queue) {
                queue.submit_and_await(driver.waits.len());
                driver.reap();
            } else {
                driver.gather(true, idles);
            }
            driver.collect_workers();
            while driver.ready.pop_front().is_none() {
                driver.gather(true, idles);
                driver.collect_workers();
            }
        }
        std::mem::forget(guard);
        self.timers.set(0, NEVER, &self.poller);
        self.waits.turns.clear();
        self.runs[0].state = State::Ended;
        self.rest();
        self.take(0)
    }
}
