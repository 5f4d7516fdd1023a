//! The syscalls behind steps.
//!
//! A program's flags and constants reach the kernel unchanged, and its bytes come back unparsed,
//! which typed wrappers do not allow. Every fd passed here is kept open by a run's slot.

mod files;
mod memory;
mod raw;
mod sockets;
mod status;
mod timers;
mod vectored;

pub(crate) use self::files::*;
pub(crate) use self::memory::*;
pub(crate) use self::raw::{Outcome, own, raw};
pub(crate) use self::sockets::*;
pub(crate) use self::status::*;
pub(crate) use self::timers::*;
pub(crate) use self::vectored::Vector;
