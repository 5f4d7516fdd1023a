//! Wakers that tell a driver, from any thread, which of its runs can go on.

use std::mem;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Wake, Waker};

use super::key::Key;
use crate::os::poller::Bell;
use crate::os::unwind::lock;

struct Inbox {
    keys: Mutex<Vec<Key>>,
    /// Wakers can outlive the driver, and must not keep its fd open.
    bell: Weak<Bell>,
}

pub(super) struct Wakes {
    inbox: Arc<Inbox>,
    is_used: bool,
}

impl Wakes {
    pub(super) fn new(bell: &Arc<Bell>) -> Wakes {
        let (keys, bell) = (Mutex::default(), Arc::downgrade(bell));
        Wakes {
            inbox: Arc::new(Inbox { keys, bell }),
            is_used: false,
        }
    }

    pub(super) fn waker(&mut self, key: Key) -> Waker {
        self.is_used = true;
        Arc::new(Caller(self.inbox.clone(), key)).into()
    }

    /// Follows the bell. By now a key may be that of another wait, or of no run.
    #[inline]
    pub(super) fn take(&self) -> Option<Vec<Key>> {
        self.is_used
            .then(|| mem::take(&mut *lock(&self.inbox.keys)))
    }
}

struct Caller(Arc<Inbox>, Key);

impl Wake for Caller {
    fn wake(self: Arc<Self>) {
        let mut keys = lock(&self.0.keys);
        keys.push(self.1);
        if keys.len() == 1 {
            drop(keys);
            self.0.bell.upgrade().inspect(|bell| bell.ring());
        }
    }
}
