//! Thin layers over the operating system. Nearly all `unsafe` code is here.

pub(crate) mod alarm;
pub(crate) mod clock;
pub(crate) mod closing;
pub(crate) mod duplicate;
pub(crate) mod fork;
pub(crate) mod futex;
pub(crate) mod pins;
pub(crate) mod poller;
pub(crate) mod queue;
pub(crate) mod register;
pub(crate) mod request;
pub(crate) mod syscalls;
pub(crate) mod unwind;
pub(crate) mod window;
