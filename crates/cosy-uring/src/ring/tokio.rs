//! A local ring on current-thread tokio or tokio-uring.

use std::io;
use std::os::fd::OwnedFd;
use std::task::{Context, Poll};

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::builder::RingBuilder;
use super::local::LocalRing;
use crate::error::Error;

impl LocalRing {
    /// A ring on the best engine that is available, or on the one that `COSY_ENGINE` names.
    ///
    /// # Errors
    ///
    /// As for [`Ring::new`](crate::Ring::new).
    ///
    /// # Panics
    ///
    /// It spawns a local task, so it panics outside of `tokio_uring::start` or a tokio `LocalSet`,
    /// and if the runtime has no I/O driver.
    pub fn new() -> Result<LocalRing, Error> {
        RingBuilder::default().build_local()
    }
}

impl RingBuilder {
    /// Makes a ring for this thread. See [`LocalRing::new`].
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build).
    pub fn build_local(self) -> Result<LocalRing, Error> {
        let (ring, task) = self.build_local_on(register, poll_readable)?;
        tokio::task::spawn_local(task);
        Ok(ring)
    }
}

fn register(fd: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: an `OwnedFd` keeps one fd open for as long as it lives.
    Ok(unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) }?)
}

fn poll_readable(fd: &AsyncFd<OwnedFd>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
    fd.poll_read_ready(cx)
        .map_ok(|mut ready| ready.clear_ready())
}
