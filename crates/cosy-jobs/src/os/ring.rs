//! A stock io_uring with its buffer: how it is set up, and the requests that use the buffer.

use std::io;
use std::ops::Range;
use std::os::fd::RawFd;

use io_uring::squeue::{Entry, Flags};
use io_uring::types::{Fd, FsyncFlags};
use io_uring::{IoUring, opcode};

use super::cells::Cells;

/// The most that the kernel registers as one buffer.
const MAX_PIECE_BYTES: usize = 1 << 30;

/// The kernel can use the cells only for requests that `unsafe` code has pushed.
pub struct Ring {
    pub uring: IoUring,
    pub cells: Cells,
    /// Once the cells are registered: a cell's number, shifted by this, is its buffer's.
    piece_shift: Option<u32>,
    file_flags: Flags,
}

/// A ring at its best: one issuer, and deferred task work. It needs Linux 6.1.
pub fn tuned(entries: u32) -> io::Result<IoUring> {
    let mut builder = IoUring::builder();
    builder.setup_single_issuer().setup_defer_taskrun();
    builder.setup_submit_all().build(entries)
}

impl Ring {
    pub fn new(uring: IoUring, cells: usize, cell_bytes: usize) -> io::Result<Ring> {
        Ok(Ring {
            uring,
            cells: Cells::new(cells, cell_bytes)?,
            piece_shift: None,
            file_flags: Flags::empty(),
        })
    }

    pub fn register_cells(&mut self) -> io::Result<()> {
        let shift = (MAX_PIECE_BYTES / self.cells.cell_bytes()).max(1).ilog2();
        let pieces = self.cells.pieces(1 << shift);
        // SAFETY: the kernel uses the cells only for requests, and the buffer outlives those.
        unsafe { self.uring.submitter().register_buffers(&pieces)? };
        self.piece_shift = Some(shift);
        Ok(())
    }

    /// From now on, the `file` of a request is an index into `fds`, where -1 is a free slot.
    pub fn register_files(&mut self, fds: &[RawFd]) -> io::Result<()> {
        self.uring.submitter().register_files(fds)?;
        self.file_flags = Flags::FIXED_FILE;
        Ok(())
    }

    #[inline]
    pub fn read(&mut self, file: RawFd, cell: usize, part: Range<u32>, offset: u64) -> Entry {
        let (fd, (address, len)) = (Fd(file), self.part(cell, part));
        let entry = match self.piece(cell) {
            Some(piece) => (opcode::ReadFixed::new(fd, address, len, piece).offset(offset)).build(),
            None => opcode::Read::new(fd, address, len).offset(offset).build(),
        };
        entry.flags(self.file_flags)
    }

    #[inline]
    pub fn write(&mut self, file: RawFd, cell: usize, part: Range<u32>, offset: u64) -> Entry {
        let (fd, (address, len)) = (Fd(file), self.part(cell, part));
        let entry = match self.piece(cell) {
            Some(piece) => {
                (opcode::WriteFixed::new(fd, address, len, piece).offset(offset)).build()
            }
            None => opcode::Write::new(fd, address, len).offset(offset).build(),
        };
        entry.flags(self.file_flags)
    }

    #[inline]
    pub fn sync(&self, file: RawFd, data_only: bool) -> Entry {
        let mut flags = FsyncFlags::empty();
        flags.set(FsyncFlags::DATASYNC, data_only);
        let entry = opcode::Fsync::new(Fd(file)).flags(flags).build();
        entry.flags(self.file_flags)
    }

    #[inline]
    fn piece(&self, cell: usize) -> Option<u16> {
        self.piece_shift.map(|shift| (cell >> shift) as u16)
    }

    #[inline]
    fn part(&mut self, cell: usize, part: Range<u32>) -> (*mut u8, u32) {
        let part = &mut self.cells.get(cell)[part.start as usize..part.end as usize];
        (part.as_mut_ptr(), part.len() as u32)
    }

    /// Submits what was pushed, and waits until `wanted` completions can be taken or a signal comes.
    #[inline]
    pub fn enter(&mut self, wanted: usize) -> io::Result<()> {
        match self.uring.submit_and_wait(wanted) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error),
            _ => Ok(()),
        }
    }
}
