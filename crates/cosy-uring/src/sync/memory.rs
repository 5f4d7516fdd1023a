//! A value in pages that runs can share.

use std::fmt;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::Arc;

use super::pages::{Lendable, Pages};
use super::shareable::Shareable;
use crate::error::Error;

/// The smallest page of Linux.
const MAX_ALIGN: usize = 4096;

/// A value that runs, threads and tasks use at the same time, in place. It is counted, as an `Arc` is.
///
/// It has pages of its own, up to 1 GiB. What is to change goes in atomics or a
/// [`Mutex`](super::Mutex). A run holds a count until it has ended, whatever becomes of its future.
///
/// ```
/// use cosy::sync::Memory;
/// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
///
/// let hits = Memory::<[AtomicU64]>::zeroed_slice(256)?;
/// let same = hits.clone();
/// std::thread::spawn(move || same[7].fetch_add(1, Relaxed)).join().unwrap();
/// assert_eq!(hits[7].load(Relaxed), 1);
/// # Ok::<(), cosy::Error>(())
/// ```
pub struct Memory<T: ?Sized> {
    value: NonNull<T>,
    pages: Arc<Pages>,
    /// The length, if it is a slice.
    elements: Option<usize>,
}

// SAFETY: it gives access as an `Arc` does.
unsafe impl<T: ?Sized + Send + Sync> Send for Memory<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Send + Sync> Sync for Memory<T> {}
impl<T: ?Sized + RefUnwindSafe> UnwindSafe for Memory<T> {}

fn pages_for<T>(count: usize) -> Result<Arc<Pages>, Error> {
    const {
        assert!(
            align_of::<T>() <= MAX_ALIGN,
            "shared memory is aligned to 4,096 bytes"
        );
    }
    Pages::new(size_of::<T>().saturating_mul(count)).map(Arc::new)
}

impl<T: Shareable> Memory<T> {
    /// Moves `value` to new pages.
    ///
    /// # Errors
    ///
    /// `T` is larger than 1 GiB, or there is no memory for it.
    pub fn new(value: T) -> Result<Self, Error> {
        let memory = Self::zeroed()?;
        // SAFETY: the pages suit a `T`, and nothing else knows them yet.
        unsafe { memory.value.write(value) };
        Ok(memory)
    }

    /// A `T` of all zeros, whose mutexes are unlocked. It is never on the stack, so it may be large.
    ///
    /// # Errors
    ///
    /// `T` is larger than 1 GiB, or there is no memory for it.
    pub fn zeroed() -> Result<Self, Error> {
        let pages = pages_for::<T>(1)?;
        Ok(Memory {
            value: pages.start().cast(),
            pages,
            elements: None,
        })
    }
}

impl<T: Shareable> Memory<[T]> {
    /// `len` elements of all zeros.
    ///
    /// # Errors
    ///
    /// They are larger than 1 GiB, or there is no memory for them.
    pub fn zeroed_slice(len: usize) -> Result<Self, Error> {
        let pages = pages_for::<T>(len)?;
        Ok(Memory {
            value: NonNull::slice_from_raw_parts(pages.start().cast(), len),
            pages,
            elements: Some(len),
        })
    }
}

impl<T: ?Sized> Memory<T> {
    /// The value, to fill it in, unless a clone or a run has a count.
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        // SAFETY: nothing else has the pages, nor can get them during the borrow.
        Arc::get_mut(&mut this.pages).map(|_| unsafe { this.value.as_mut() })
    }

    /// A count for a run, and the length of a slice.
    pub(crate) fn lend(this: &Self) -> (Arc<dyn Lendable>, Option<usize>) {
        (this.pages.clone(), this.elements)
    }
}

impl<T: ?Sized> Deref for Memory<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the count keeps the pages. They began as a value, and runs use that as a `&T` allows.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized> Clone for Memory<T> {
    fn clone(&self) -> Self {
        let pages = self.pages.clone();
        Memory { pages, ..*self }
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Memory<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
