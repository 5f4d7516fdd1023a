//! A buffer that is cut into cells of one size, which requests to the kernel borrow.

use std::io;
use std::mem::ManuallyDrop;

use memmap2::{MmapOptions, MmapRaw};

pub struct Cells {
    buffer: ManuallyDrop<MmapRaw>,
    cell_bytes: usize,
    is_lent: Vec<bool>,
}

impl Cells {
    /// The first cell starts on a page.
    pub fn new(count: usize, cell_bytes: usize) -> io::Result<Cells> {
        let mut options = MmapOptions::new();
        let buffer = options.len(count * cell_bytes).populate().map_anon()?;
        Ok(Cells {
            buffer: ManuallyDrop::new(buffer.into()),
            cell_bytes,
            is_lent: vec![false; count],
        })
    }

    #[inline]
    pub fn get(&mut self, cell: usize) -> &mut [u8] {
        assert!(!self.is_lent[cell], "the cell is in flight");
        let start = self.buffer.as_mut_ptr();
        // SAFETY: the cell lies in the buffer, since it has a flag, and no request refers to it.
        unsafe {
            std::slice::from_raw_parts_mut(start.add(cell * self.cell_bytes), self.cell_bytes)
        }
    }

    /// From now on the cell cannot be touched, and its memory is not freed.
    #[inline]
    pub(super) fn lend(&mut self, cell: usize) {
        let was_lent = std::mem::replace(&mut self.is_lent[cell], true);
        assert!(!was_lent, "the cell is in flight");
    }

    /// For when the cell's request has completed.
    #[inline]
    pub(super) fn take_back(&mut self, cell: usize) {
        self.is_lent[cell] = false;
    }

    /// The buffer in pieces of `cells` cells, of which the last may be shorter.
    pub(super) fn pieces(&self, cells: usize) -> Vec<libc::iovec> {
        let (len, piece_bytes) = (self.buffer.len(), cells * self.cell_bytes);
        let piece = |start| libc::iovec {
            iov_base: self.buffer.as_mut_ptr().wrapping_add(start).cast(),
            iov_len: piece_bytes.min(len - start),
        };
        (0..len).step_by(piece_bytes).map(piece).collect()
    }

    pub(super) fn cell_bytes(&self) -> usize {
        self.cell_bytes
    }
}

impl Drop for Cells {
    /// Leaks the buffer if the kernel may still use it.
    fn drop(&mut self) {
        if !self.is_lent.contains(&true) {
            // SAFETY: this is the last use of the field.
            unsafe { ManuallyDrop::drop(&mut self.buffer) }
        }
    }
}
