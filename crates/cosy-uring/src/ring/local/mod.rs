//! Async runs that stay on one thread, driven by a tokio task beside the tasks that await them.

mod company;
mod returns;
mod state;
mod task;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use self::company::Company;
use self::state::{Local, State};
use self::task::Task;
use super::builder::RingBuilder;
use super::desks::Desks;
use super::host::lease;
use super::run::{Flight, run_future};
use super::setup::{Setup, cannot_set_up};
use super::supply::Supply;
use crate::compound::Compound;
use crate::engine::Engine;
use crate::error::Error;
use crate::execution::Execution;
use crate::lease::Lease;
use crate::os::queue::Queue;
use crate::program::Program;
use crate::stats::report::Stats;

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

impl LocalRing {
    /// A ring on the best engine that is available, or on the one that `COSY_ENGINE` names.
    ///
    /// # Errors
    ///
    /// As for [`Ring::new`](crate::Ring::new).
    ///
    /// # Panics
    ///
    /// It spawns a local task, so it panics outside of `tokio_uring::start` or a tokio `LocalSet`,
    /// and if the runtime has no I/O driver.
    pub fn new() -> Result<LocalRing, Error> {
        RingBuilder::default().build_local()
    }

    fn with(setup: Setup, queue: Option<Queue>) -> Result<LocalRing, Error> {
        let (driver, pool) = setup.equip(queue)?;
        let fd = driver.as_fd().try_clone_to_owned();
        // SAFETY: an `OwnedFd` keeps one fd open for as long as it lives.
        let register = |fd| unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) };
        let fd = fd.and_then(|fd| Ok(register(fd)?));
        let fd = fd.map_err(|error| cannot_set_up(&error))?;
        let state = RefCell::new(State {
            supply: Supply::new(pool),
            desks: Desks::default(),
            company: Company::new(driver.has_queue()),
            driver,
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

    /// See [`Ring::fallback_reason`](crate::Ring::fallback_reason).
    pub fn fallback_reason(&self) -> Option<&Error> {
        self.0.setup.fallback_reason()
    }

    /// See [`Ring::execution`](crate::Ring::execution).
    ///
    /// # Errors
    ///
    /// The program was refused, or could not be loaded.
    pub fn execution(&self, program: &Program) -> Result<Execution, Error> {
        self.0.setup.check_process()?;
        self.0.state.borrow().supply.pool.execution(program)
    }

    /// See [`Ring::waiting_for_memory`](crate::Ring::waiting_for_memory).
    pub fn waiting_for_memory(&self) -> usize {
        self.0.state.borrow().supply.waiting()
    }

    /// See [`Ring::stats`](crate::Ring::stats).
    pub fn stats(&self) -> Stats {
        self.0.setup.ledger.read()
    }

    /// See [`Ring::stop_stats`](crate::Ring::stop_stats).
    pub fn stop_stats(&self) -> Stats {
        self.0.setup.ledger.close()
    }

    /// Runs `compound` without blocking. The run starts when the future is first polled.
    #[inline]
    pub fn run<'a, T>(&'a self, compound: Compound<'a, T>) -> LocalRun<'a, T> {
        LocalRun(Flight::new(&*self.0, compound))
    }

    /// As [`Ring::lease`](crate::Ring::lease), for this ring's runs.
    ///
    /// # Errors
    ///
    /// As for [`Ring::lease`](crate::Ring::lease).
    pub async fn lease(&self, len: usize) -> Result<Lease, Error> {
        lease(&*self.0, len).await
    }
}

impl RingBuilder {
    /// Makes a ring for this thread. See [`LocalRing::new`].
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build).
    pub fn build_local(self) -> Result<LocalRing, Error> {
        let (setup, queue) = Setup::choose(self)?;
        LocalRing::with(setup, queue)
    }
}

impl fmt::Debug for LocalRing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ring = f.debug_struct("LocalRing");
        ring.field("engine", &self.engine()).finish_non_exhaustive()
    }
}
