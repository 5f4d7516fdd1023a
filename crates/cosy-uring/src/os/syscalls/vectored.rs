//! Reads and writes of several parts.

use std::marker::PhantomData;
use std::os::fd::RawFd;

use cosy_isa::machine::{Extent, Regions};

use super::raw::{Outcome, syscall};

/// Linux moves no more in one call.
const MAX_BYTES: u32 = 0x7fff_f000;

/// An array of `struct iovec`, which borrows the memory that it points to.
pub(crate) struct Vector<'m> {
    entries: Vec<[usize; 2]>,
    /// The bytes go from the memory to a file.
    writes: bool,
    memory: PhantomData<&'m mut [u8]>,
}

impl<'m> Vector<'m> {
    /// The bytes of `parts` behind the first `skip`, and how many there are with those.
    pub(crate) fn new(
        memory: &'m mut Regions<'_>,
        parts: &[Extent],
        skip: u32,
        writes: bool,
    ) -> (Self, u32) {
        let (mut entries, mut total) = (Vec::with_capacity(parts.len()), 0);
        for &part in parts {
            let len = part.len.min(MAX_BYTES - total);
            let skipped = skip.saturating_sub(total).min(len);
            total += len;
            let start = match writes {
                true => memory.bytes(part).as_ptr().expose_provenance(),
                false => memory.bytes_mut(part).as_mut_ptr().expose_provenance(),
            };
            if skipped < len {
                entries.push([start + skipped as usize, (len - skipped) as usize]);
            }
        }
        let vector = Vector {
            entries,
            writes,
            memory: PhantomData,
        };
        (vector, total)
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.iter().map(|&[_, len]| len).sum()
    }

    pub(crate) fn truncate(&mut self, mut most: usize) {
        for [_, len] in &mut self.entries {
            *len = most.min(*len);
            most -= *len;
        }
    }

    /// `readv` or `writev`, with an offset and `RWF_` flags.
    pub(crate) fn transfer(&self, fd: RawFd, offset: Option<u64>, flags: i32) -> Outcome {
        let (list, count) = (self.entries.as_ptr(), self.entries.len());
        match (self.writes, offset.unwrap_or(u64::MAX), flags) {
            (false, u64::MAX, 0) => syscall!(SYS_readv, fd, list, count),
            (true, u64::MAX, 0) => syscall!(SYS_writev, fd, list, count),
            (false, offset, _) => syscall!(SYS_preadv2, fd, list, count, offset, 0, flags),
            (true, offset, _) => syscall!(SYS_pwritev2, fd, list, count, offset, 0, flags),
        }
    }

    /// `recvmsg` or `sendmsg`.
    pub(crate) fn message(&self, fd: RawFd, flags: i32) -> Outcome {
        // A `struct msghdr` with neither a name nor control data.
        let mut header = [0; 7];
        (header[2], header[3]) = (
            self.entries.as_ptr().expose_provenance(),
            self.entries.len(),
        );
        match self.writes {
            true => syscall!(SYS_sendmsg, fd, &raw mut header, flags | libc::MSG_NOSIGNAL),
            false => syscall!(SYS_recvmsg, fd, &raw mut header, flags),
        }
    }
}
