//! A file's pages in this process's memory.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::ptr;

/// A shared, writable mapping of the start of a file.
pub struct Mapping {
    base: *mut libc::c_void,
    len: usize,
}

impl Mapping {
    pub fn new(file: &File, len: usize) -> Self {
        let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: a new mapping overlaps nothing.
        let base = unsafe { libc::mmap(ptr::null_mut(), len, access, libc::MAP_SHARED, fd, 0) };
        assert_ne!(base, libc::MAP_FAILED);
        Self { base, len }
    }

    pub fn iovec(&self) -> libc::iovec {
        libc::iovec {
            iov_base: self.base,
            iov_len: self.len,
        }
    }

    /// Stores up to 64 KiB at the start, as far as the file reaches. A read from a pipe does the storing, so that a
    /// truncation meanwhile raises no `SIGBUS`.
    pub fn store(&self, bytes: &[u8]) {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(bytes).unwrap();
        // SAFETY: the range is ours, and no reference to it exists.
        unsafe { libc::read(reader.as_raw_fd(), self.base, bytes.len().min(self.len)) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { libc::munmap(self.base, self.len) };
    }
}
