//! The engines. The kernel engine is one SQE for each run. The other two share the runner and
//! the steps, and differ in whether the [`driver`] has an io_uring.

pub(crate) mod acquaintances;
mod advance;
pub(crate) mod driver;
mod file;
mod first_attempts;
mod head;
pub(crate) mod job;
pub(crate) mod key;
pub(crate) mod leash;
pub(crate) mod origin;
pub(crate) mod pause;
pub(crate) mod profile;
mod runner;
mod sharing;
mod slices;
pub(crate) mod slots;
mod staging;
pub(crate) mod steps;
mod strands;
mod timers;
mod traits;
mod trying;
mod wakes;
mod workers;

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, ErrorKind};

/// What runs a ring's programs. All engines give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// The patched kernel runs the whole program.
    Kernel,
    /// The program runs in this process, and its steps are batched on a stock io_uring.
    Uring,
    /// The program runs in this process, and its steps are plain syscalls.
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
