//! When waiting runs have to be woken.
//!
//! A busy connection moves its timeout later with every step. That only changes a number: the entry
//! in the ordered set stays where it is, and is moved when it comes up too early.

use std::collections::BTreeSet;

use super::key::Key;
use crate::os::clock::NEVER;
use crate::os::poller::Poller;

#[derive(Clone, Copy)]
struct Timer {
    due: u64,
    /// The time of the key's entry in the set, which is never later than `due`.
    entry: u64,
}

const UNSET: Timer = Timer {
    due: NEVER,
    entry: NEVER,
};

/// Keys and [tokens](super::key::TOKEN) alternate.
#[inline]
fn index(key: Key) -> usize {
    key.rotate_left(1) as usize
}

#[derive(Default)]
pub(crate) struct Timers {
    by_key: Vec<Timer>,
    entries: BTreeSet<(u64, Key)>,
    alarm: Option<u64>,
}

impl Timers {
    /// Replaces the time of `key`. Returns whether it has one.
    #[inline]
    pub(crate) fn set(&mut self, key: Key, due: u64, poller: &Poller) -> bool {
        if index(key) >= self.by_key.len() {
            self.by_key.resize(index(key) + 1, UNSET);
        }
        let timer = &mut self.by_key[index(key)];
        timer.due = due;
        if due < timer.entry {
            self.entries.remove(&(timer.entry, key));
            self.entries.insert((due, key));
            timer.entry = due;
            self.wake_at(due, poller);
        }
        due != NEVER
    }

    /// Has the poller woken no later than at `time`.
    pub(crate) fn wake_at(&mut self, time: u64, poller: &Poller) {
        if self.alarm.is_none_or(|alarm| time < alarm) {
            self.alarm = Some(time);
            poller.set_alarm(time);
        }
    }

    pub(crate) fn is_set(&self) -> bool {
        self.alarm.is_some()
    }

    /// The next key whose time has come. When there is none, the alarm is set for the next one.
    pub(crate) fn next_due(&mut self, now: u64, poller: &Poller) -> Option<Key> {
        while let Some(&(_, key)) = self.entries.first().filter(|entry| entry.0 <= now) {
            self.entries.pop_first();
            let due = std::mem::replace(&mut self.by_key[index(key)], UNSET).due;
            if due <= now {
                return Some(key);
            }
            self.set(key, due, poller);
        }
        self.alarm.take_if(|alarm| *alarm <= now);
        if let Some(&(time, _)) = self.entries.first() {
            self.wake_at(time, poller);
        }
        None
    }
}
