//! Memory that is shared with the kernel.

use std::ptr;

/// Zeroed, page-aligned memory. The kernel may write it at any time, so it is only ever copied in and out.
pub struct Window {
    base: *mut u8,
    len: usize,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Window {}
// SAFETY: no reference to it is ever made, and another thread is no worse than the kernel.
unsafe impl Sync for Window {}

impl Window {
    pub fn new(len: usize) -> Self {
        let (access, kind) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
        );
        // SAFETY: a new anonymous mapping overlaps nothing.
        let base = unsafe { libc::mmap(ptr::null_mut(), len, access, kind, -1, 0) };
        assert_ne!(base, libc::MAP_FAILED);
        Self {
            base: base.cast(),
            len,
        }
    }

    /// The address of the `len` bytes at `offset`.
    pub fn pointer(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(offset + len <= self.len);
        self.base.wrapping_add(offset)
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: `pointer` checks the range, and no reference to the mapping exists.
        unsafe {
            ptr::copy_nonoverlapping(
                bytes.as_ptr(),
                self.pointer(offset, bytes.len()),
                bytes.len(),
            )
        }
    }

    pub fn read(&self, offset: usize, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        // SAFETY: as in `write`.
        unsafe { ptr::copy_nonoverlapping(self.pointer(offset, len), bytes.as_mut_ptr(), len) };
        bytes
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and the kernel holds its own references to registered pages.
        unsafe { libc::munmap(self.base.cast(), self.len) };
    }
}
