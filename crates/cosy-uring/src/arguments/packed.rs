//! Arguments that a run lays out in another way than Rust does, and so gets as packed copies.

use std::marker::PhantomData;

use std::{ptr, slice};

/// The bytes of an argument, which the run takes as a slice.
pub(super) struct Packed {
    pub(super) bytes: Vec<u8>,
    /// The arguments that hold this have the lifetime.
    target: Option<Target<'static>>,
}

/// A type whose values can be renewed from their packed bytes.
pub(crate) trait Unpack: Sized {
    fn unpack(values: &mut [Self], bytes: &[u8]);
}

/// The caller's values, which get what the run has made of their copy.
///
/// A `&mut dyn` would make the arguments invariant in their lifetime.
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

impl Packed {
    pub(super) fn new(bytes: Vec<u8>, target: Option<Target<'_>>) -> Packed {
        let target = target.map(|target| Target {
            address: target.address,
            len: target.len,
            unpack: target.unpack,
            borrows: PhantomData,
        });
        Packed { bytes, target }
    }
}

/// # Safety
/// The lifetime of each target must not have ended.
#[inline(never)]
pub(super) unsafe fn unpack_all(all: &mut [Packed]) {
    for Packed { bytes, target } in all {
        if let Some(target) = target.take() {
            // SAFETY: the caller vouches for it.
            unsafe { (target.unpack)(target.address, target.len, bytes) };
        }
    }
}
