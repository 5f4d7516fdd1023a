//! What a batch remembers of its files from run to run.

use std::os::fd::RawFd;

use super::file::{File, Owner};
use super::slots::Slots;
use super::traits::Traits;

/// What has been found out about the borrowed files of a batch, whose fds keep their meaning for
/// as long as the batch lasts.
pub(crate) struct Acquaintances([Acquaintance; 64]);

#[derive(Clone, Copy)]
struct Acquaintance {
    fd: RawFd,
    traits: Traits,
    runs: u8,
}

/// After this many runs, it pays to ask what a file is.
const FAMILIAR: u8 = 3;

impl Acquaintances {
    pub(crate) fn new() -> Self {
        let (fd, traits) = (-1, Traits::default());
        Acquaintances(
            [Acquaintance {
                fd,
                traits,
                runs: 0,
            }; 64],
        )
    }

    fn entry(&mut self, fd: RawFd) -> &mut Acquaintance {
        &mut self.0[fd as usize % self.0.len()]
    }
}

impl Slots {
    #[inline]
    pub(crate) fn recall(&mut self, known: &mut Acquaintances) {
        for file in self.files.iter_mut().flatten() {
            let entry = known.entry(file.fd);
            if entry.fd == file.fd && matches!(file.owner, Owner::Borrow) {
                file.traits = entry.traits;
            }
            if self.expects_hits
                && (entry.fd == file.fd && entry.runs >= FAMILIAR
                    || matches!(file.owner, Owner::Shared(_)))
            {
                let _ = file.kind();
            }
        }
    }

    #[inline]
    pub(crate) fn remember(&mut self, known: &mut Acquaintances) {
        for &mut File { fd, traits, .. } in self.borrowed() {
            let entry = known.entry(fd);
            let runs = if entry.fd == fd {
                entry.runs.saturating_add(1)
            } else {
                1
            };
            *entry = Acquaintance { fd, traits, runs };
        }
    }
}
