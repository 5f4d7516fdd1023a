//! The record of one step, for debugging.

use std::{fmt, io};

use cosy_isa::machine::{DueStep, StepError};

use crate::error::Location;
use crate::program::Loaded;

pub(crate) type Tracer<'t> = &'t mut dyn FnMut(&Trace<'_>);

/// A step that has ended, as [`Ring::trace`](crate::Ring::trace) shows it. Formatting it with `{}`
/// gives one line with its source, its operands and its result.
pub struct Trace<'a> {
    pub(crate) program: &'a Loaded,
    pub(crate) due: DueStep,
    pub(crate) result: Result<u64, StepError>,
}

impl Trace<'_> {
    /// The index of the step's SQE in the program.
    pub fn instruction(&self) -> u32 {
        self.due.index
    }

    /// What the source calls the step, such as `File::open`.
    pub fn operation(&self) -> Option<&str> {
        self.program.operation(self.due.index)
    }

    /// Where the source has the step.
    pub fn location(&self) -> Option<Location<'_>> {
        self.program.location(self.due.index)
    }

    /// The step's result, or its errno.
    pub fn result(&self) -> Result<u64, i32> {
        self.result.map_err(|error| error.errno)
    }
}

impl fmt::Display for Trace<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.location() {
            Some(location) => write!(f, "{location}: ")?,
            None => write!(f, "SQE {}: ", self.instruction())?,
        }
        write!(f, "{:?} -> ", self.due.action)?;
        match self.result() {
            Ok(value) => write!(f, "{value}"),
            Err(errno) => write!(f, "{}", io::Error::from_raw_os_error(errno)),
        }
    }
}

impl fmt::Debug for Trace<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
