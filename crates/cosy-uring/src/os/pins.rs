//! Registered buffers for direct reads and writes.
//!
//! The kernel pins the pages of each, unless they are registered with the io_uring. So windows are
//! registered when they are first used in this way, as far as a small share of locked memory goes.

use std::os::fd::BorrowedFd;
use std::sync::{Arc, Weak};

use rustix::process::{Resource, getrlimit};

use super::register;
use super::window::{Mapping, Window};

const ENTRIES: usize = 64;
const MAX_PINNED_BYTES: u64 = 8 << 20;
/// All processes of a user share `RLIMIT_MEMLOCK`, and need it for their queues.
const SHARE_OF_LIMIT: u64 = 8;

/// The mappings that are registered with one io_uring.
#[derive(Default)]
pub(crate) struct Pins {
    /// By buffer, each with its size. One that has been unmapped stays pinned until the next is added.
    mappings: Vec<(Weak<Mapping>, usize)>,
    /// How much may be pinned. It is unknown until the table is made, and 0 once the kernel has refused.
    allowance: Option<usize>,
}

impl Pins {
    /// The buffer for the `len` bytes at `address`, if they lie in `window` and that can be registered.
    #[inline]
    pub(crate) fn buffer(
        &mut self,
        ring: BorrowedFd<'_>,
        window: &Window,
        address: usize,
        len: usize,
    ) -> Option<u16> {
        let mapping = window.mapping_of(address, len)?;
        let is_it = |(pinned, _): &(Weak<Mapping>, usize)| pinned.as_ptr() == Arc::as_ptr(mapping);
        let index = self.mappings.iter().position(is_it);
        index
            .or_else(|| self.add(ring, mapping))
            .map(|index| index as u16)
    }

    #[cold]
    fn add(&mut self, ring: BorrowedFd<'_>, mapping: &Arc<Mapping>) -> Option<usize> {
        let allowance = *self.allowance.get_or_insert_with(|| {
            let limit = getrlimit(Resource::Memlock).current.unwrap_or(u64::MAX);
            // The kernel engine has a table of its own there.
            let table = register::create_buffer_table(ring, ENTRIES as u32);
            table.map_or(0, |()| {
                MAX_PINNED_BYTES.min(limit / SHARE_OF_LIMIT) as usize
            })
        });
        for (index, (pinned, bytes)) in self.mappings.iter_mut().enumerate() {
            if *bytes != 0
                && pinned.strong_count() == 0
                && register::set_buffer(ring, index as u16, None).is_ok()
            {
                *bytes = 0;
            }
        }
        let sizes = || self.mappings.iter().map(|pinned| pinned.1);
        let index = sizes()
            .position(|bytes| bytes == 0)
            .unwrap_or(self.mappings.len());
        let bytes = mapping.iovec().iov_len;
        if index == ENTRIES || sizes().sum::<usize>() + bytes > allowance {
            return None;
        }
        mapping.avoid_huge_pages();
        if register::set_buffer(ring, index as u16, Some(mapping)).is_err() {
            self.allowance = Some(0);
            return None;
        }
        self.mappings
            .resize_with(self.mappings.len().max(index + 1), Default::default);
        self.mappings[index] = (Arc::downgrade(mapping), bytes);
        Some(index)
    }

    /// A closed ring gives its locked memory back only later, and the next ring may need it now.
    pub(crate) fn release(&mut self, ring: BorrowedFd<'_>) {
        for index in 0..std::mem::take(&mut self.mappings).len() {
            let _ = register::set_buffer(ring, index as u16, None);
        }
    }
}
