//! The error of a variant that this machine cannot run.

use std::fmt;
use std::io::{self};

/// Why this machine cannot run a variant. The suite says so and goes on.
#[derive(Debug)]
pub struct Unavailable(pub String);

impl Unavailable {
    pub fn uring(error: &io::Error) -> Self {
        Unavailable(format!("cannot set up io_uring: {error}"))
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unavailable {}
