//! Arguments that a run lays out in another way than Rust does, and so gets as packed copies.

use std::marker::PhantomData;
use std::os::fd::{AsFd, RawFd};
use std::{ptr, slice};

use super::Arguments;
use crate::shared::Shared;

/// The bytes of an argument, which the run takes as a slice.
pub(super) struct Packed {
    bytes: Vec<u8>,
    /// The arguments that hold this have the lifetime.
    target: Option<Target<'static>>,
}

/// A type whose values can be renewed from their packed bytes.
pub(crate) trait Unpack: Sized {
    fn unpack(values: &mut [Self], bytes: &[u8]);
}

/// The caller's values, which get what the run has made of their copy.
///
/// A `&mut dyn` would make [`Arguments`] invariant in its lifetime.
pub(crate) struct Target<'a> {
    address: usize,
    len: usize,
    unpack: unsafe fn(usize, usize, &[u8]),
    borrows: PhantomData<&'a mut ()>,
}

impl<'a> Target<'a> {
    pub(crate) fn new<T: Unpack + Send + Sync>(values: &'a mut [T]) -> Self {
        /// # Safety
        /// `address` and `len` must be those of a slice that is still borrowed mutably.
        unsafe fn unpack<T: Unpack>(address: usize, len: usize, bytes: &[u8]) {
            let start = ptr::with_exposed_provenance_mut(address);
            // SAFETY: the caller vouches for it.
            T::unpack(unsafe { slice::from_raw_parts_mut(start, len) }, bytes);
        }
        Target {
            address: values.as_mut_ptr().expose_provenance(),
            len: values.len(),
            unpack: unpack::<T>,
            borrows: PhantomData,
        }
    }
}

impl<'a> Arguments<'a> {
    /// As [`bytes`](Self::bytes), or with a target as [`bytes_mut`](Self::bytes_mut).
    pub(crate) fn packed(mut self, bytes: Vec<u8>, target: Option<Target<'a>>) -> Self {
        if target.is_some() {
            self.mark_output(bytes.len());
        }
        let target = target.map(|target| Target {
            address: target.address,
            len: target.len,
            unpack: target.unpack,
            borrows: PhantomData,
        });
        let all = &mut self.lists.get_or_insert_default().packed;
        let bytes = &mut all.push_mut(Packed { bytes, target }).bytes;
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
            unpack_all(&mut lists.packed);
        }
    }
}

#[inline(never)]
fn unpack_all(all: &mut [Packed]) {
    for Packed { bytes, target } in all {
        if let Some(target) = target.take() {
            // SAFETY: the target is borrowed for the lifetime of the arguments, which are in use.
            unsafe { (target.unpack)(target.address, target.len, bytes) };
        }
    }
}
