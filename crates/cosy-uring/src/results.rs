//! What a run has left in its window.

use std::cell::Cell;
use std::fmt;
use std::os::fd::OwnedFd;

use crate::frame::MAX_VALUES;
use crate::program::Handle;

/// The files that a run has returned, each with the index of its result.
pub(crate) type ResultFiles = Vec<(usize, OwnedFd)>;

/// The results of a run that has succeeded, as the decoder of a [`Compound`](crate::Compound) sees
/// them. Files that it does not take are closed.
pub struct Results<'r> {
    pub(crate) memory: &'r [u8],
    pub(crate) values: &'r [[u8; 8]; MAX_VALUES],
    pub(crate) files: &'r mut ResultFiles,
    pub(crate) program: &'r Option<Handle>,
    pub(crate) out_of_range: Cell<bool>,
}

impl Results<'_> {
    /// Result `index`, from 0. Past those that the program gave, it is unspecified.
    ///
    /// # Panics
    ///
    /// If `index` is 16 or more.
    #[inline]
    pub fn value(&self, index: usize) -> u64 {
        u64::from_ne_bytes(self.values[index])
    }

    /// Bytes of the program's memory or of its arguments. A range outside of them gives no bytes,
    /// and makes the run's result [`BadAddress`](crate::ErrorKind::BadAddress).
    #[inline]
    pub fn bytes(&self, address: u64, len: u64) -> &[u8] {
        let rest = self.memory.get(address as usize..);
        let bytes = rest.and_then(|rest| rest.get(..len as usize));
        bytes.unwrap_or_else(|| {
            self.out_of_range.update(|before| before || len != 0);
            &[]
        })
    }

    /// Result `index`, if it is a file that has not been taken yet.
    pub fn take_file(&mut self, index: usize) -> Option<OwnedFd> {
        let position = self.files.iter().position(|file| file.0 == index)?;
        Some(self.files.swap_remove(position).1)
    }
}

impl fmt::Debug for Results<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = (0..MAX_VALUES).map(|index| self.value(index));
        f.debug_list().entries(values).finish()
    }
}
