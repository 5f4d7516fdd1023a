//! Anonymous memory, cut into windows.

use std::io;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use cosy_isa::machine::Region;
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};

pub(crate) struct Mapping {
    start: NonNull<u8>,
    len: usize,
    /// The bytes that may be registered. The rest is address space for a heap.
    front: usize,
}

// SAFETY: a mapping only owns its memory. All access goes through windows, or shared memory.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub(crate) fn new(front: usize, spare: usize) -> io::Result<Mapping> {
        let (len, access) = (front + spare, ProtFlags::READ | ProtFlags::WRITE);
        let mut flags = MapFlags::PRIVATE;
        flags.set(MapFlags::NORESERVE, spare != 0);
        // SAFETY: a new mapping at an address of the kernel's choice aliases nothing.
        let start = unsafe { mmap_anonymous(ptr::null_mut(), len, access, flags) }?;
        let start = NonNull::new(start.cast()).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Mapping { start, len, front })
    }

    /// Pinning any part of a huge page counts all of it against `RLIMIT_MEMLOCK`.
    pub(crate) fn avoid_huge_pages(&self) {
        let start = self.start.as_ptr().cast();
        // SAFETY: the advice changes no content. It fails only where there are no huge pages.
        let _ = unsafe { madvise(start, self.len, Advice::LinuxNoHugepage) };
    }

    #[inline]
    pub(crate) fn start(&self) -> NonNull<u8> {
        self.start
    }

    pub(super) fn iovec(&self) -> libc::iovec {
        libc::iovec {
            iov_base: self.start.as_ptr().cast(),
            iov_len: self.front,
        }
    }

    /// Cuts the mapping into as many windows of `capacity` bytes as fit. One with a heap is all of it.
    pub(crate) fn into_windows(self, capacity: usize) -> impl Iterator<Item = Window> {
        let capacity = if self.front < self.len {
            self.len
        } else {
            capacity
        };
        let mapping = Arc::new(self);
        (0..mapping.len / capacity).map(move |index| Window {
            // SAFETY: the offset is inside the mapping.
            start: unsafe { mapping.start.add(index * capacity) },
            len: 0,
            capacity,
            mapping: mapping.clone(),
        })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: no window is left, so nothing refers to the memory.
        let _ = unsafe { munmap(self.start.as_ptr().cast(), self.len) };
    }
}

/// The memory of one run. No two windows overlap.
pub(crate) struct Window {
    start: NonNull<u8>,
    len: usize,
    capacity: usize,
    mapping: Arc<Mapping>,
}

// SAFETY: a window owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Window {}
// SAFETY: as above.
unsafe impl Sync for Window {}

impl Window {
    #[inline]
    pub(crate) fn set_len(&mut self, len: usize) {
        self.len = len.min(self.capacity);
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    /// How much of it may lie in a registered buffer.
    #[inline]
    pub(crate) fn front(&self) -> usize {
        self.len.min(self.mapping.front)
    }

    #[inline]
    pub(crate) fn contents(&self) -> &[u8] {
        // SAFETY: as in `bytes`.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    /// As many of the `len` bytes from `offset` on as it has.
    #[inline]
    pub(crate) fn region(&self, offset: u64, len: u64) -> Region {
        let offset = self.len.min(offset as usize);
        // SAFETY: the offset is inside the window, or at its end.
        let start = unsafe { self.start.add(offset) };
        Region::new(start, (self.len - offset).min(len as usize) as u32, true)
    }

    /// The window's mapping, if the `len` bytes at `address` lie in its [`front`](Self::front).
    #[inline]
    pub(super) fn mapping_of(&self, address: usize, len: usize) -> Option<&Arc<Mapping>> {
        let start = address.checked_sub(self.start.addr().get())?;
        (start + len <= self.front()).then_some(&self.mapping)
    }

    #[inline]
    pub(crate) fn address(&self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }

    #[inline]
    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the range is mapped, initialised and this window's alone. Whoever hands it to the
        // kernel promises not to call this before the completion; see `Queue::push`.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}
