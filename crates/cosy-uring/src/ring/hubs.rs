//! The threads behind [`Ring::run`](crate::Ring::run), each with its hub.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};

use super::hub::Hub;
use super::server::Server;
use super::setup::{Setup, cannot_set_up};
use crate::engine::driver::state::Driver;
use crate::error::Error;
use crate::lease::Lease;
use crate::os::unwind::lock;
use crate::pool::Pool;

/// A ring's hubs, each started on first use.
pub(super) struct Hubs {
    hubs: Box<[OnceLock<Arc<Hub>>]>,
    /// With the equipment of the first hub, which is made ahead since it takes fds.
    threads: Mutex<(Vec<JoinHandle<()>>, Option<Equipment>)>,
    next: AtomicUsize,
}

type Equipment = (Driver, Pool);

impl Hubs {
    pub(super) fn new(setup: &Setup) -> Hubs {
        Hubs {
            hubs: (0..setup.threads).map(|_| OnceLock::new()).collect(),
            threads: Mutex::new((Vec::new(), setup.equip(None).ok())),
            next: AtomicUsize::new(0),
        }
    }

    fn started(&self) -> impl Iterator<Item = &Arc<Hub>> {
        self.hubs.iter().filter_map(OnceLock::get)
    }

    /// The hub of `lease`, or else each in turn.
    #[inline]
    pub(super) fn pick(&self, setup: &Setup, lease: Option<&Lease>) -> Result<&Arc<Hub>, Error> {
        let home = lease.and_then(|lease| self.started().find(|hub| lease.belongs_to(&***hub)));
        let cell = match (home, &*self.hubs) {
            (Some(hub), _) => return Ok(hub),
            (_, [only]) => only,
            (_, hubs) => &hubs[self.next.fetch_add(1, Ordering::Relaxed) % hubs.len()],
        };
        let hub = cell.get().map_or_else(|| self.start(setup, cell), Ok);
        hub.or_else(|error| self.started().next().ok_or(error))
    }

    #[cold]
    fn start<'h>(
        &self,
        setup: &Setup,
        cell: &'h OnceLock<Arc<Hub>>,
    ) -> Result<&'h Arc<Hub>, Error> {
        let (threads, ahead) = &mut *lock(&self.threads);
        if let Some(hub) = cell.get() {
            return Ok(hub);
        }
        let (driver, pool) = ahead.take().map_or_else(|| setup.equip(None), Ok)?;
        let hub = Hub::new(driver, pool);
        let server = Server::new(hub.clone());
        let builder = thread::Builder::new().name("cosy-ring".into());
        let thread = builder.spawn(move || server.serve());
        threads.push(thread.map_err(|error| cannot_set_up(&error))?);
        Ok(cell.get_or_init(|| hub))
    }

    pub(super) fn waiting_for_memory(&self) -> usize {
        self.started()
            .map(|hub| lock(&hub.state).supply.waiting())
            .sum()
    }

    pub(super) fn close(&mut self) {
        for hub in self.started() {
            hub.tell(|state| state.closed = true);
        }
        for thread in lock(&self.threads).0.drain(..) {
            // A ring's thread drops the ring if it drops the last waker of a task that owns it.
            if thread.thread().id() != thread::current().id() {
                let _ = thread.join();
            }
        }
    }

    /// For a forked child, which does not have the threads.
    pub(super) fn abandon(&mut self) {
        std::mem::forget(std::mem::take(&mut self.threads));
    }
}
