//! The ioengines.

mod backend;
mod compound;
mod program;
mod queued;
mod sync;

use std::fs::File;

use anyhow::{Context, Result};

use self::queued::Queued;
use crate::config::{IoEngine, Spec};
use crate::os::aio::Aio;
use crate::os::queue::Queue;
use crate::pass::Engine;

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
        IoEngine::Uring => Box::new(Queued::<Queue<'_>>::new(spec, files)?),
        IoEngine::Aio => Box::new(Queued::<Aio<'_>>::new(spec, files)?),
    })
}
