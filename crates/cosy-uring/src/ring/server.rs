//! The thread that drives the runs of a hub.

use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Waker;

use super::hub::{Controls, Hub, Ticket};
use super::supply::Wakers;
use super::waiter::Waiter;
use crate::engine::driver::turning::sleep_on;
use crate::engine::job::Job;
use crate::engine::key::Key;
use crate::lease::Home;
use crate::os::unwind::{lock, wake};

/// How often the thread gives way to those who wait for the controls, before it takes them again.
const COURTESIES: u32 = 16;

pub(super) struct Server {
    hub: Arc<Hub>,
    /// By key.
    tickets: Vec<Ticket>,
    starts: Vec<(Ticket, Box<Job>)>,
    turns: Vec<RawFd>,
    wakers: Vec<Waker>,
    /// Those of tasks that have waited for memory.
    line: Option<Wakers>,
    #[expect(clippy::vec_box, reason = "a job is moved from owner to owner")]
    unwanted: Vec<Box<Job>>,
}

fn put<T: Clone + Default>(table: &mut Vec<T>, index: Key, value: T) {
    if index as usize >= table.len() {
        table.resize(index as usize + 1, T::default());
    }
    table[index as usize] = value;
}

impl Server {
    pub(super) fn new(hub: Arc<Hub>) -> Server {
        Server {
            hub,
            tickets: Vec::new(),
            starts: Vec::new(),
            turns: Vec::new(),
            wakers: Vec::new(),
            line: None,
            unwanted: Vec::new(),
        }
    }

    pub(super) fn serve(mut self) {
        let hub = self.hub.clone();
        loop {
            let mut locked = lock(&hub.controls);
            let Some(controls) = &mut *locked else {
                return;
            };
            if !self.fetch(controls) {
                let controls = locked.take();
                drop(locked);
                return drop(controls);
            }
            controls.driver.turn(false);
            controls.driver.submit_all();
            let idle = self.hand_back(controls);
            let fd = controls.driver.as_fd().as_raw_fd();
            drop(locked);

            self.line = None;
            self.wakers.drain(..).for_each(wake);
            self.unwanted.drain(..).for_each(|job| hub.give_back(job));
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
    fn fetch(&mut self, Controls { driver, keys }: &mut Controls) -> bool {
        let mut locked = lock(&self.hub.state);
        let state = &mut *locked;
        (state.news, state.asleep) = (false, false);
        let fetch = |ticket| Some((ticket, state.desks.get_mut(ticket as usize)?.job.take()?));
        self.starts.extend(state.starts.drain(..).filter_map(fetch));
        std::mem::swap(&mut state.turns, &mut self.turns);
        let closed = state.closed;
        state.supply.expire();
        self.line = state.supply.wakers();
        drop(locked);

        driver.watch_poller();
        self.turns.drain(..).for_each(|fd| driver.pass_on(fd));
        for (ticket, job) in self.starts.drain(..) {
            let key = driver.start(job);
            put(keys, ticket, Some(key));
            put(&mut self.tickets, key, ticket);
        }
        !closed
    }

    /// Serves the tasks whose jobs the driver is done with. Returns whether nothing is left to do.
    fn hand_back(&mut self, Controls { driver, keys }: &mut Controls) -> bool {
        let mut state = lock(&self.hub.state);
        while let Some(key) = driver.next_ended() {
            let job = driver.take(key);
            let ticket = self.tickets[key as usize];
            keys[ticket as usize] = None;
            let waiter = &mut state.desks[ticket as usize].waiter;
            if let Waiter::Waiting(waker) = std::mem::take(waiter) {
                *waiter = Waiter::Served(job);
                self.wakers.push(waker);
            } else {
                state.desks.remove(ticket as usize);
                self.unwanted.push(job);
            }
        }
        if let Some(time) = state.supply.next_deadline() {
            driver.wake_at(time);
        }
        state.asleep = !state.news && !driver.has_work();
        state.asleep
    }
}
