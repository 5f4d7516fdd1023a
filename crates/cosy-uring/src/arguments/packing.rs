//! Adds [packed](super::packed) arguments, and the files inside them.

use std::os::fd::{AsFd, RawFd};

use super::Arguments;
use super::packed::{Packed, Target, unpack_all};
use crate::shared::Shared;

impl<'a> Arguments<'a> {
    /// As [`bytes`](Self::bytes), or with a target as [`bytes_mut`](Self::bytes_mut).
    pub(crate) fn packed(mut self, bytes: Vec<u8>, target: Option<Target<'a>>) -> Self {
        if target.is_some() {
            self.mark_output(bytes.len());
        }
        let all = &mut self.lists.get_or_insert_default().packed;
        let bytes = &mut all.push_mut(Packed::new(bytes, target)).bytes;
        // The lists are kept until the run has ended, so these bytes last as a caller's would.
        let (address, len) = (bytes.as_mut_ptr().expose_provenance(), bytes.len());
        self.slice(address, len)
    }

    /// Gives a file inside a packed argument its slot. It must stay open for `'a`.
    pub(crate) fn add_slot(&mut self, fd: RawFd) -> u32 {
        let slot = self.file_count;
        self.lists.get_or_insert_default().files.push((slot, fd));
        self.file_count = slot.saturating_add(1);
        slot
    }

    /// As [`add_slot`](Self::add_slot), for a file that the run closes.
    pub(crate) fn add_owned_slot(&mut self, file: impl AsFd + Send + Sync + 'static) -> u32 {
        let hold = Shared::new(file).into_hold();
        let slot = self.add_slot(hold.fd());
        self.lists.get_or_insert_default().owned.push(hold);
        slot
    }

    /// Renews the targets, when the slices have what the run has written.
    #[inline(always)]
    pub(crate) fn unpack(&mut self) {
        if let Some(lists) = &mut self.lists {
            // SAFETY: the targets are borrowed for the lifetime of the arguments, which are in use.
            unsafe { unpack_all(&mut lists.packed) };
        }
    }
}
