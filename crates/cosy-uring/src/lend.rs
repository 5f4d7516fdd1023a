//! How the bytes of a lease become the arguments of a compound.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use crate::compound::Compound;
use crate::lease::Lease;

/// The bytes of a [`Lease`], as [`Lease::lend`] hands them to a compound.
#[repr(transparent)]
pub struct Lent<'a> {
    /// A reference to this cannot outlive `'a`, so a compound may borrow from both.
    borrows: PhantomData<&'a ()>,
    bytes: [u8],
}

impl Lease {
    /// Makes a compound whose arguments are this buffer, or parts of it.
    ///
    /// An async run on the lease's own ring works on them in place, and needs no other window, if
    /// its arrays and other arguments take at most 3,952 bytes, less 4 for each file. Any other run
    /// takes them as it does any slice.
    ///
    /// The buffer is back when the run has given its result or error, as it does after
    /// [`cancel`](crate::Run::cancel). A run in place that is dropped or detached before then
    /// keeps it, and the lease is left empty; but a cancel-safe run on a socket or pipe hands it back.
    pub fn lend<'a, T>(
        &'a mut self,
        make: impl for<'b> FnOnce(&'b mut Lent<'a>) -> Compound<'b, T>,
    ) -> Compound<'a, T> {
        let lent = std::ptr::from_mut::<[u8]>(self) as *mut Lent<'a>;
        // SAFETY: `Lent` is laid out as `[u8]`. The bytes lie in the window and not in `self`, which
        // is borrowed for `'a`. `make` works for any lifetime, so it can keep them only in its
        // compound, and that looks at no byte of the window once it has taken the job.
        let mut compound = make(unsafe { &mut *lent });
        if self.job.is_some() {
            compound.call.lease.get_or_insert(self);
        }
        compound
    }
}

impl Deref for Lent<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl DerefMut for Lent<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

impl fmt::Debug for Lent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bytes.fmt(f)
    }
}
