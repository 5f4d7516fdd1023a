//! What the tasks of a local ring share with the task that drives their runs.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Poll, Waker};

use super::company::Company;
use super::returns::Returns;
use crate::call::{Call, Plan};
use crate::engine::driver::state::Driver;
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::engine::leash::{Leash, Parting};
use crate::error::{Error, ErrorKind};
use crate::lease::{Home, Lease};
use crate::os::unwind::wake;
use crate::ring::desks::Desks;
use crate::ring::host::{Host, Stage, Started, leave_task};
use crate::ring::setup::Setup;
use crate::ring::supply::Supply;
use crate::sync::deferral::Deferral;

pub(super) struct Local {
    pub(super) setup: Setup,
    pub(super) state: RefCell<State>,
    pub(super) returns: Arc<Returns>,
}

pub(super) struct State {
    pub(super) driver: Driver,
    pub(super) supply: Supply,
    pub(super) desks: Desks,
    pub(super) company: Company,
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
        let to_driver = |job, _| {
            let _deferral = Deferral::new();
            self.with(|state| state.start(job, waker))
        };
        loop {
            if self.state.borrow().closed {
                job.part(Parting::Cancel);
                job.run_blocking(None);
            }
            let turn = job.turn.take();
            // The driver is on this thread, and can batch steps that the task would make one by one.
            let needs_task = job.is_careful()
                || !job.is_for_kernel()
                    && (job.slots.has_borrows()
                        || !job.profile().idles && !self.state.borrow_mut().company.join());
            let started = match needs_task || job.has_ended() {
                true => leave_task(job, may_borrow, to_driver),
                false => Ok(to_driver(job, false)),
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
            match self.desks.serve(key, self.driver.take(key)) {
                Ok(waker) => self.due.push_back(waker),
                Err(job) => self.supply.give_back(job),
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
        let key = self.desks.open(waker);
        self.driver.start(key, job);
        let mut back = None;
        if borrows {
            self.driver.submit_all();
            back = self.driver.withdraw(key, |job| !job.is_for_kernel());
        }
        if self.wake_ended(Some(key)) {
            back = Some(self.driver.take(key));
        }
        self.schedule_if_due();
        let Some(job) = back else {
            return Stage::Running(key);
        };
        self.desks.close(key);
        Stage::Back(job)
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
    fn plan<'a>(&self, call: &mut Call<'a>, counts: bool) -> Result<Plan<'a>, Error> {
        call.plan_at(&*self.returns, counts)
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
            let key = state.desks.open(waker);
            state.driver.start(key, job);
            state.schedule_if_due();
            Stage::Running(key)
        }))
    }

    #[inline(always)]
    fn poll_back(&self, key: Key, waker: &Waker) -> Poll<Box<Job>> {
        let mut stale = None;
        let mut state = self.state.borrow_mut();
        state.desks.poll(key, waker, &mut stale)
    }

    fn part(&self, key: Key, parting: Parting) -> Option<Arc<Leash>> {
        let mut stale = None;
        self.with(|state| {
            let leash = state
                .desks
                .part(&mut state.driver, key, parting, &mut stale);
            state.driver.flush();
            state.schedule();
            leash
        })
    }

    fn abandon(&self, key: Key) -> Option<Box<Job>> {
        let desk = self.state.borrow_mut().desks.abandon(key);
        desk.into_job()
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
