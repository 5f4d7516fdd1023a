//! What goes to standard error, under the name that the command was started by.

use std::env;
use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;

use crate::config::Job;

pub(crate) fn say(text: impl Display) {
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    let name = program.file_name().unwrap_or_default();
    eprintln!("{}: {text}", name.display());
}

pub(crate) fn note(job: &Job, text: &str) {
    say(format_args!("job {}: {text}", job.spec.name()));
}

/// Tells of the error that ends the command.
pub fn fail(error: anyhow::Error) -> ExitCode {
    say(format_args!("{error:#}"));
    ExitCode::FAILURE
}
