//! Async runs that stay on one thread, driven by a tokio task beside the tasks that await them.

mod task;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, Waker};

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use self::task::Task;
use super::Ring;
use super::builder::{Setup, cannot_set_up};
use super::returns::Returns;
use super::run::{Flight, Host, Stage, Started, lease, leave_task, run_future};
use super::supply::Supply;
use super::waiter::Waiter;
use crate::call::{Call, Plan};
use crate::compound::Compound;
use crate::engine::Engine;
use crate::engine::driver::{Driver, Key};
use crate::engine::job::Job;
use crate::engine::leash::{Leash, Parting};
use crate::error::{Error, ErrorKind};
use crate::execution::Execution;
use crate::lease::{Home, Lease};
use crate::os::queue::Queue;
use crate::os::wake;
use crate::program::Program;

/// A ring for one thread of current-thread tokio or tokio-uring, with no locks and no hand-offs.
///
/// The runs that tasks start in one pass of the scheduler go to the kernel together. Clones share
/// one ring. Dropping the last, or the runtime, cancels the runs that are still in flight and
/// waits for them.
///
/// ```
/// use cosy::{LocalRing, Shared, cosy};
///
/// cosy! {
///     fn size(file: &File) -> Result<u64> {
///         Ok(file.metadata()?.len())
///     }
/// }
///
/// let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
/// tokio::task::LocalSet::new().block_on(&runtime, async {
///     let (ring, file) = (LocalRing::new()?, Shared::new(std::fs::File::open("/dev/null")?));
///     assert_eq!(ring.run(size(&file)).await?, 0);
///     std::io::Result::Ok(())
/// })?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone)]
pub struct LocalRing(Rc<Local>);

/// The future of [`LocalRing::run`]. Dropping it cancels the run, as it does a [`Run`](crate::Run).
#[must_use = "a run starts when it is awaited"]
pub struct LocalRun<'a, T>(Flight<'a, T, &'a Local>);

run_future!(LocalRun);

struct Local {
    setup: Setup,
    state: RefCell<State>,
    returns: Arc<Returns>,
}

struct State {
    driver: Driver,
    supply: Supply,
    /// By key.
    waiters: Vec<Waiter>,
    /// The driver's task, unless it has been woken.
    task: Option<Waker>,
    /// To be woken once the state is no longer borrowed, since a waker may come back here.
    due: VecDeque<Waker>,
    closed: bool,
}

impl LocalRing {
    /// A ring on the best engine that is available, or on the one that `COSY_ENGINE` names.
    ///
    /// # Errors
    ///
    /// As for [`Ring::new`].
    ///
    /// # Panics
    ///
    /// It spawns a local task, so it panics outside of `tokio_uring::start` or a tokio `LocalSet`,
    /// and if the runtime has no I/O driver.
    pub fn new() -> Result<LocalRing, Error> {
        Ring::builder().build_local()
    }

    pub(super) fn with(setup: Setup, queue: Option<Queue>) -> Result<LocalRing, Error> {
        let (driver, pool) = setup.equip(queue)?;
        let fd = driver.as_fd().try_clone_to_owned();
        // SAFETY: an `OwnedFd` keeps one fd open for as long as it lives.
        let register = |fd| unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) };
        let fd = fd.and_then(|fd| Ok(register(fd)?));
        let fd = fd.map_err(|error| cannot_set_up(&error))?;
        let state = RefCell::new(State {
            driver,
            supply: Supply::new(pool),
            waiters: Vec::new(),
            task: None,
            due: VecDeque::new(),
            closed: false,
        });
        let local = Rc::new(Local {
            setup,
            state,
            returns: Arc::default(),
        });
        let ring = Rc::downgrade(&local);
        tokio::task::spawn_local(Task { ring, fd });
        Ok(LocalRing(local))
    }

    /// The engine that runs this ring's compounds.
    pub fn engine(&self) -> Engine {
        self.0.setup.engine()
    }

    /// See [`Ring::fallback_reason`].
    pub fn fallback_reason(&self) -> Option<&Error> {
        self.0.setup.fallback_reason()
    }

    /// See [`Ring::execution`].
    ///
    /// # Errors
    ///
    /// The program was refused, or could not be loaded.
    pub fn execution(&self, program: &Program) -> Result<Execution, Error> {
        self.0.setup.check_process()?;
        self.0.state.borrow().supply.pool.execution(program)
    }

    /// See [`Ring::waiting_for_memory`].
    pub fn waiting_for_memory(&self) -> usize {
        self.0.state.borrow().supply.waiting()
    }

    /// Runs `compound` without blocking. The run starts when the future is first polled.
    #[inline]
    pub fn run<'a, T>(&'a self, compound: Compound<'a, T>) -> LocalRun<'a, T> {
        LocalRun(Flight::new(&*self.0, compound))
    }

    /// As [`Ring::lease`], for this ring's runs.
    ///
    /// # Errors
    ///
    /// As for [`Ring::lease`].
    pub async fn lease(&self, len: usize) -> Result<Lease, Error> {
        lease(&*self.0, len).await
    }
}

impl fmt::Debug for LocalRing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ring = f.debug_struct("LocalRing");
        ring.field("engine", &self.engine()).finish_non_exhaustive()
    }
}

impl Local {
    /// Changes the state, and then wakes whom that concerns.
    #[inline(always)]
    fn with<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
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
    fn schedule(&mut self) {
        if let Some(task) = self.task.take() {
            self.due.push_back(task);
        }
    }

    /// Ends every run, and has those that wait for a window find out that none will start.
    fn close(&mut self) {
        self.closed = true;
        self.driver.cancel_all();
        self.wake_ended(None);
        self.supply.close(&closed());
        self.schedule();
    }

    /// Wakes the tasks whose runs have ended, but for that of `own`. Returns whether that has ended.
    #[inline]
    fn wake_ended(&mut self, own: Option<Key>) -> bool {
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
