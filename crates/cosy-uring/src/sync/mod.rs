//! Memory, mutexes and channels that runs share with each other, with threads and with tasks.

mod channel;
pub(crate) mod deferral;
pub(crate) mod memory;
mod mutex;
pub(crate) mod pages;
mod pinned;
mod relay;
mod shareable;
pub(crate) mod ticket;
mod timer;
mod waiter;
pub(crate) mod word;

#[doc(no_inline)]
pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};

pub use crate::prelude::support::flat::Item;
pub use channel::{IntoIter, Iter, Receiver, Sender, channel};
pub use memory::Memory;
pub use mutex::{Mutex, MutexGuard};
pub use shareable::Shareable;
