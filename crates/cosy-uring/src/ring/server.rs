//! The thread that drives the runs of a hub.

use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::hub::{Endings, Hub};
use super::supply::Wakers;
use crate::engine::driver::state::Driver;
use crate::engine::driver::turning::sleep_on;
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::os::unwind::lock;
use crate::sync::deferral::Deferral;

/// How often the thread gives way to those who wait for the driver, before it takes that again.
const COURTESIES: u32 = 16;

pub(super) struct Server {
    hub: Arc<Hub>,
    starts: Vec<(Key, Box<Job>)>,
    turns: Vec<RawFd>,
    endings: Endings,
    /// Those of tasks that have waited for memory.
    line: Option<Wakers>,
}

impl Server {
    pub(super) fn new(hub: Arc<Hub>) -> Server {
        Server {
            hub,
            starts: Vec::new(),
            turns: Vec::new(),
            endings: Endings::default(),
            line: None,
        }
    }

    pub(super) fn serve(mut self) {
        let hub = self.hub.clone();
        loop {
            let deferral = Deferral::new();
            let mut locked = lock(&hub.driver);
            let Some(driver) = &mut *locked else {
                return;
            };
            if !self.fetch(driver) {
                let driver = locked.take();
                drop((locked, deferral));
                return drop(driver);
            }
            driver.turn(false);
            driver.submit_all();
            let idle = self.hand_back(driver);
            let fd = driver.as_fd().as_raw_fd();
            drop((locked, deferral));

            self.line = None;
            self.endings.settle(&hub);
            if idle {
                sleep_on(fd);
            }
            let is_wanted = |_: &u32| hub.contenders.load(Ordering::Relaxed) != 0;
            (0..COURTESIES)
                .take_while(is_wanted)
                .for_each(|_| std::thread::yield_now());
        }
    }

    /// Takes the hub's news. Returns false if it is closed.
    fn fetch(&mut self, driver: &mut Driver) -> bool {
        let mut state = lock(&self.hub.state);
        (state.news, state.asleep) = (false, false);
        std::mem::swap(&mut state.starts, &mut self.starts);
        std::mem::swap(&mut state.turns, &mut self.turns);
        let closed = state.closed;
        state.supply.expire();
        self.line = state.supply.wakers();
        drop(state);

        driver.watch_poller();
        self.turns.drain(..).for_each(|fd| driver.pass_on(fd));
        for (key, job) in self.starts.drain(..) {
            driver.start(key, job);
        }
        !closed
    }

    /// Serves the tasks whose jobs the driver is done with. Returns whether nothing is left to do.
    fn hand_back(&mut self, driver: &mut Driver) -> bool {
        let mut state = lock(&self.hub.state);
        self.endings.collect(driver, &mut state.desks);
        if let Some(time) = state.supply.next_deadline() {
            driver.wake_at(time);
        }
        state.asleep = !state.news && !driver.has_work();
        state.asleep
    }
}
