//! Async runs that stay on one thread, driven by a task beside the tasks that await them.

mod company;
mod returns;
mod state;
mod task;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, io};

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
use crate::program::Program;
use crate::stats::report::Stats;

/// A ring for one thread of an async runtime, with no locks and no hand-offs. `LocalRing::new` makes
/// one on current-thread tokio or tokio-uring, and [`RingBuilder::build_local_on`] on any other.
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
    /// Makes a ring for this thread on any runtime, and the task that drives it. The caller spawns
    /// that on this thread. It ends with the ring, and its drop closes the ring.
    ///
    /// `register` hands the runtime an fd to watch. `poll_readable` is ready once after that has
    /// become readable, and otherwise sees to a wake.
    ///
    /// | Runtime | `register` | `poll_readable` |
    /// |---|---|---|
    /// | compio | `PollFd::new` | `PollFd::poll_read_ready` |
    /// | smol | `Async::new` | `Async::poll_readable` |
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build), or `register` has failed.
    pub fn build_local_on<W, R: FnOnce(OwnedFd) -> io::Result<W>>(
        self,
        register: R,
        poll_readable: fn(&W, &mut Context<'_>) -> Poll<io::Result<()>>,
    ) -> Result<(LocalRing, impl Future<Output = ()> + use<W, R>), Error> {
        let (setup, queue) = Setup::choose(self)?;
        let (driver, pool) = setup.equip(queue)?;
        let watched = driver.as_fd().try_clone_to_owned().and_then(register);
        let watched = watched.map_err(|error| cannot_set_up(&error))?;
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
        let task = Task {
            ring: Rc::downgrade(&local),
            watched,
            poll_readable,
            listener: None,
        };
        Ok((LocalRing(local), task))
    }
}

impl fmt::Debug for LocalRing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ring = f.debug_struct("LocalRing");
        ring.field("engine", &self.engine()).finish_non_exhaustive()
    }
}
