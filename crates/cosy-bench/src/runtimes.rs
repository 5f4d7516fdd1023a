//! The async runtimes. Each has one thread, which is their cheapest form.

use anyhow::Result;
use cosy::LocalRing;
use tokio::task::LocalSet;

use crate::unavailable::Unavailable;

const RING_ENTRIES: u32 = 256;

pub fn tokio() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?)
}

/// tokio-uring waits in epoll, so it cannot defer task work; it can do without the interrupts.
pub fn tokio_uring() -> Result<tokio_uring::Runtime> {
    let mut builder = tokio_uring::builder();
    builder.entries(RING_ENTRIES);
    builder.uring_builder(
        tokio_uring::uring_builder()
            .setup_single_issuer()
            .setup_coop_taskrun(),
    );
    Ok(tokio_uring::Runtime::new(&builder).map_err(|error| Unavailable::uring(&error))?)
}

/// A ring, with the tasks and the runtime that drive it.
pub fn local_ring() -> Result<(LocalRing, LocalSet, tokio::runtime::Runtime)> {
    let (runtime, tasks) = (tokio()?, LocalSet::new());
    let ring = tasks.block_on(&runtime, async { LocalRing::new() })?;
    Ok((ring, tasks, runtime))
}
