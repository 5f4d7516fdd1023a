//! The ioengines.

mod compound;
mod program;
mod sync;
mod uring;

use std::fs::File;

use anyhow::{Context, Result};

use super::config::{IoEngine, Spec};
use super::pass::Pass;

pub trait Engine {
    /// Does the I/Os of `pass` until it has no more, and waits for all of them. The pass is told
    /// of an I/O that fails; an error is the ioengine's own.
    fn run(&mut self, pass: &mut Pass<'_>) -> Result<()>;
}

pub fn new<'a>(
    spec: &'a Spec,
    files: &'a [File],
    cosy: Option<cosy::Engine>,
) -> Result<Box<dyn Engine + 'a>> {
    Ok(match spec.options.ioengine {
        IoEngine::Cosy => {
            let engine = cosy.context("no engine was chosen")?;
            Box::new(compound::Compounds::new(spec, files, engine)?)
        }
        IoEngine::Psync | IoEngine::Sync => Box::new(sync::Syscalls::new(spec, files)?),
        IoEngine::Uring => Box::new(uring::Uring::new(spec, files)?),
    })
}
