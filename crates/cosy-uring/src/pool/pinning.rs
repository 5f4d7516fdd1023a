//! What the kernel engine needs before a run: its program, its memories and a table of buffers.

use std::io;
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use rustix::thread::{CapabilitySet, capabilities};

use crate::error::Error;
use crate::os::register;
use crate::permit::Permit;
use crate::program::Loaded;
use crate::sync::pages::Lendable;

/// The size of the table of buffers follows the limit on files, since each window with a heap takes an
/// entry and a server has a run for each connection. Linux allows no more, and takes time for each.
const BUFFER_TABLE_ENTRIES: (u64, u64) = (1024, 16384);

/// How a pool's windows reach the kernel engine.
pub(crate) struct Pinning {
    pub(super) ring: OwnedFd,
    pub(super) permit: Arc<Permit>,
    /// The largest window that the kernel is given, since a heap that it cannot lock ends its run.
    max_reach: u64,
    pub(super) entries: u32,
}

impl Pinning {
    pub(crate) fn new(ring: impl AsFd, permit: Arc<Permit>) -> io::Result<Pinning> {
        let ring = ring.as_fd().try_clone_to_owned()?;
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let entries = files.clamp(BUFFER_TABLE_ENTRIES.0, BUFFER_TABLE_ENTRIES.1) as u32;
        register::create_buffer_table(ring.as_fd(), entries)?;
        let is_exempt =
            capabilities(None).is_ok_and(|it| it.effective.contains(CapabilitySet::IPC_LOCK));
        let limit = getrlimit(Resource::Memlock)
            .current
            .filter(|_| permit.optional && !is_exempt);
        Ok(Pinning {
            ring,
            permit,
            entries,
            // The registered buffers and the programs' machine code count against the limit too.
            max_reach: limit.map_or(u64::MAX, |limit| limit / 2),
        })
    }

    #[inline]
    pub(super) fn kernel_fd(&self, program: &Loaded) -> Result<Option<RawFd>, Error> {
        match program.kernel_fd() {
            _ if self.permit.lost().is_some() => Ok(None),
            None => program.load(self.ring.as_fd(), &self.permit),
            fd => Ok(fd),
        }
    }

    pub(super) fn admit(
        &self,
        reach: usize,
        memories: &[Arc<dyn Lendable>],
    ) -> Result<bool, Error> {
        if reach as u64 > self.max_reach {
            return Ok(false);
        }
        for memory in memories {
            if !memory
                .pages()
                .pin(self.ring.as_fd(), self.permit.optional)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
