//! What the tasks of a local ring share with the task that drives their runs.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Poll, Waker};

use crate::call::{Call, Plan};
use crate::engine::driver::state::Driver;
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::engine::leash::{Leash, Parting};
use crate::error::{Error, ErrorKind};
use crate::lease::{Home, Lease};
use crate::os::unwind::wake;
use crate::ring::returns::Returns;
use crate::ring::run::{Host, Stage, Started, leave_task};
use crate::ring::setup::Setup;
use crate::ring::supply::Supply;
use crate::ring::waiter::Waiter;

pub(super) struct Local {
    pub(super) setup: Setup,
    pub(super) state: RefCell<State>,
    pub(super) returns: Arc<Returns>,
}

pub(super) struct State {
    pub(super) driver: Driver,
    pub(super) supply: Supply,
    /// By key.
    pub(super) waiters: Vec<Waiter>,
    /// The driver's task, unless it has been woken.
    pub(super) task: Option<Waker>,
    /// To be woken once the state is no longer borrowed, since a waker may come back here.
    pub(super) due: VecDeque<Waker>,
    pub(super) closed: bool,
}

impl Local {
    /// Changes the state, and then wakes whom that concerns.
    #[inline(always)]
    pub(super) fn with<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.state.borrow_mut();
        let result = change(&mut state);
        if !state.due.is_empty() || state.supply.has_wakers() {
            drop(state);
            self.wake_due();
        }
        result
    }

    #[inline(never)]
    fn wake_due(&self) {
        let mut state = self.state.borrow_mut();
        let line = state.supply.wakers();
        while let Some(waker) = state.due.pop_front() {
            drop(state);
            wake(waker);
            state = self.state.borrow_mut();
        }
        drop((state, line));
    }

    /// [`Host::start`] for any job.
    #[inline(never)]
    fn start_any(&self, mut job: Box<Job>, may_borrow: bool, waker: &Waker) -> Started {
        let to_driver = |job| self.with(|state| state.start(job, waker));
        loop {
            if self.state.borrow().closed {
                job.part(Parting::Cancel);
                job.interpret_blocking(None);
            }
            let turn = job.turn.take();
            // The driver is on this thread, and can do more with a run than its task can.
            let needs_task = job.is_careful() || job.slots.has_borrows() && !job.is_for_kernel();
            let started = match needs_task || job.has_ended() {
                true => leave_task(job, may_borrow, to_driver),
                false => Ok(to_driver(job)),
            };
            if let Some(fd) = turn {
                self.with(|state| {
                    state.driver.pass_on(fd);
                    state.schedule_if_due();
                });
            }
            match started {
                Ok(Stage::Back(back)) if !back.has_ended() => job = back,
                started => return started,
            }
        }
    }
}

impl State {
    /// The task runs after those that are ready now, so their submissions are batched.
    #[inline]
    pub(super) fn schedule(&mut self) {
        if let Some(task) = self.task.take() {
            self.due.push_back(task);
        }
    }

    /// Ends every run, and has those that wait for a window find out that none will start.
    pub(super) fn close(&mut self) {
        self.closed = true;
        self.driver.cancel_all();
        self.wake_ended(None);
        self.supply.close(&closed());
        self.schedule();
    }

    /// Wakes the tasks whose runs have ended, but for that of `own`. Returns whether that has ended.
    #[inline]
    pub(super) fn wake_ended(&mut self, own: Option<Key>) -> bool {
        let mut own_ended = false;
        while let Some(key) = self.driver.next_ended() {
            if Some(key) == own {
                own_ended = true;
                continue;
            }
            let waiter = &mut self.waiters[key as usize];
            if let Waiter::Waiting(waker) = std::mem::take(waiter) {
                *waiter = Waiter::Served(self.driver.take_keeping_key(key));
                self.due.push_back(waker);
            } else {
                self.supply.give_back(self.driver.take(key));
            }
        }
        own_ended
    }

    #[inline]
    fn schedule_if_due(&mut self) {
        if self.task.is_some() && self.driver.has_work() {
            self.schedule();
        }
    }

    /// Gives a run to the driver. It comes straight back if it ends at once, and if it has borrowed
    /// files, which the kernel pins when it is submitted, and the kernel has forbidden it.
    #[inline]
    fn start(&mut self, job: Box<Job>, waker: &Waker) -> Stage {
        let borrows = job.slots.has_borrows();
        let key = self.driver.start(job);
        let mut back = None;
        if borrows {
            self.driver.submit_all();
            back = self.driver.withdraw(key, |job| !job.is_for_kernel());
        }
        if self.wake_ended(Some(key)) {
            back = Some(self.driver.take_keeping_key(key));
        }
        self.schedule_if_due();
        if let Some(job) = back {
            self.driver.release_key(key);
            return Stage::Back(job);
        }
        self.await_run(key, waker)
    }

    #[inline(always)]
    fn await_run(&mut self, key: Key, waker: &Waker) -> Stage {
        if key as usize >= self.waiters.len() {
            self.waiters.resize_with(key as usize + 1, Waiter::default);
        }
        self.waiters[key as usize] = Waiter::Waiting(waker.clone());
        Stage::Running(key)
    }
}

#[cold]
fn closed() -> Error {
    let message = "the runtime in which the ring was made has shut down";
    Error::new(ErrorKind::Unavailable, libc::ESHUTDOWN, message.into())
}

impl Host for &Local {
    #[inline]
    fn setup(&self) -> &Setup {
        &self.setup
    }

    #[inline]
    fn open(&mut self, _: Option<&Lease>) -> Result<(), Error> {
        match self.state.borrow().closed {
            true => Err(closed()),
            false => Ok(()),
        }
    }

    #[inline(always)]
    fn plan<'a>(&self, call: &mut Call<'a>) -> Result<Plan<'a>, Error> {
        call.plan_at(&*self.returns)
    }

    #[inline(always)]
    fn supply<R>(&self, work: impl FnOnce(&mut Supply) -> R) -> R {
        self.with(|state| {
            self.returns.collect(|job| state.supply.give_back(job));
            let result = work(&mut state.supply);
            if state.supply.next_deadline().is_some() {
                state.schedule();
            }
            result
        })
    }

    fn home(&self) -> Arc<dyn Home> {
        self.returns.clone()
    }

    #[inline(always)]
    fn start(&self, job: Box<Job>, may_borrow: bool, waker: &Waker) -> Started {
        if !job.is_self_contained() || self.state.borrow().closed {
            return self.start_any(job, may_borrow, waker);
        }
        Ok(self.with(|state| {
            let key = state.driver.start(job);
            state.schedule_if_due();
            state.await_run(key, waker)
        }))
    }

    #[inline(always)]
    fn poll_back(&self, key: Key, waker: &Waker) -> Poll<Box<Job>> {
        let mut stale = None;
        let mut state = self.state.borrow_mut();
        let polled = state.waiters[key as usize].poll(waker, &mut stale);
        if polled.is_ready() {
            state.driver.release_key(key);
        }
        polled
    }

    fn part(&self, key: Key, parting: Parting) -> Option<Arc<Leash>> {
        let mut _stale = None;
        self.with(|state| {
            let withdrawn = state.driver.withdraw(key, Job::is_careful);
            if state.waiters[key as usize].recall(withdrawn, parting, &mut _stale) {
                return None;
            }
            let leash = state.driver.part(key, parting);
            state.driver.flush();
            state.schedule();
            leash
        })
    }

    fn abandon(&self, key: Key) -> Option<Box<Job>> {
        let waiter = std::mem::take(&mut self.state.borrow_mut().waiters[key as usize]);
        let job = waiter.into_job()?;
        self.state.borrow_mut().driver.release_key(key);
        Some(job)
    }

    #[inline(always)]
    fn give_back(&self, job: Box<Job>) {
        self.with(|state| state.supply.give_back(job));
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        if self.setup.process.is_current() {
            self.with(State::close);
        }
    }
}
