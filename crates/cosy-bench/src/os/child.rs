//! Child processes that do not outlive the benchmark.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Signal, set_parent_process_death_signal};

/// Has the child killed when this thread ends, however it ends.
pub fn end_with_parent(command: &mut Command) -> &mut Command {
    let arrange = || Ok(set_parent_process_death_signal(Some(Signal::KILL))?);
    // SAFETY: the closure makes one syscall, and neither allocates nor locks.
    unsafe { command.pre_exec(arrange) }
}
