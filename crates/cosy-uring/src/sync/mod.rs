//! Memory, mutexes and channels that runs share with each other, with threads and with tasks.

mod memory;
mod mutex;
pub(crate) mod pages;
mod pinned;
mod relay;
mod shareable;
pub(crate) mod ticket;
mod waiter;
pub(crate) mod word;

pub use memory::Memory;
pub use mutex::{Mutex, MutexGuard};
pub use shareable::Shareable;
