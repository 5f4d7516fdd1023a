//! The engines. The kernel engine is one SQE for each run. The other two share the interpreter and
//! the steps, and differ in whether the [`driver`] has an io_uring.

pub(crate) mod driver;
mod file;
mod interpreter;
pub(crate) mod job;
pub(crate) mod leash;
pub(crate) mod profile;
mod shortcuts;
pub(crate) mod slots;
mod steps;
mod timers;
mod workers;

use std::fmt;
use std::str::FromStr;

use io_uring::squeue::Entry;

use crate::error::{Error, ErrorKind};
use crate::os::poller::Interest;

/// What runs a ring's programs. All engines give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// The patched kernel runs the whole program.
    Kernel,
    /// The program is interpreted, and its steps are batched on a stock io_uring.
    Uring,
    /// The program is interpreted, and its steps are plain syscalls.
    Syscall,
}

impl Engine {
    /// Every engine, the best first.
    pub const ALL: &[Engine] = &[Engine::Kernel, Engine::Uring, Engine::Syscall];

    fn name(self) -> &'static str {
        match self {
            Engine::Kernel => "kernel",
            Engine::Uring => "uring",
            Engine::Syscall => "syscall",
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(name: &str) -> Result<Engine, Error> {
        let is_named = |engine: &Engine| engine.name().eq_ignore_ascii_case(name.trim());
        Engine::ALL.iter().copied().find(is_named).ok_or_else(|| {
            let message = format!("{name:?} is no engine; write kernel, uring or syscall");
            Error::new(ErrorKind::InvalidSetting, libc::EINVAL, message)
        })
    }
}

/// Where a run is being interpreted, which decides what it may block on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Context {
    /// The thread of a blocking run: on anything.
    Caller,
    /// A worker: on a disk only.
    Worker,
    /// A poll of the run's own future: on nothing.
    Task,
    /// A driver: on nothing.
    Inline,
    /// A driver with an io_uring: on nothing, but it can make requests.
    Queue,
}

impl Context {
    fn may_block(self) -> bool {
        matches!(self, Context::Caller | Context::Worker)
    }
}

/// Why the interpreter stopped. Every wait also ends at the job's wake time.
pub(crate) enum Pause {
    Ended,
    /// The step is this request.
    Request(Entry),
    Poll(Interest),
    Sleep,
    /// The run needs a thread that may block.
    Block,
    /// Others should have a turn.
    Yield,
    /// The run is careful, and goes on only inside a poll of its future.
    Task,
}
