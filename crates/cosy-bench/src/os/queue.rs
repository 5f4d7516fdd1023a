//! A stock io_uring whose requests stay in flight while others are made. Each request has a cell
//! of the buffer, which cannot be touched until its completion is taken.

use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::AsRawFd;

use io_uring::squeue::{Entry, Flags};
use io_uring::types::{Fd, FsyncFlags};
use io_uring::{IoUring, opcode};
use memmap2::{MmapOptions, MmapRaw};

pub struct Queue<'a> {
    ring: IoUring,
    buffer: ManuallyDrop<MmapRaw>,
    cell_bytes: usize,
    is_busy: Vec<bool>,
    files: &'a [File],
    has_fixed_cells: bool,
    has_fixed_files: bool,
}

impl<'a> Queue<'a> {
    pub fn new(files: &'a [File], cells: usize, cell_bytes: usize) -> io::Result<Self> {
        let mut builder = IoUring::builder();
        builder.setup_single_issuer().setup_defer_taskrun();
        // Kernels before 6.1 lack these flags.
        let ring = builder.build(cells as u32);
        let buffer = MmapOptions::new().len(cells * cell_bytes).map_anon()?;
        Ok(Queue {
            ring: ring.or_else(|_| IoUring::new(cells as u32))?,
            buffer: ManuallyDrop::new(buffer.into()),
            cell_bytes,
            is_busy: vec![false; cells],
            files,
            has_fixed_cells: false,
            has_fixed_files: false,
        })
    }

    pub fn register_cells(&mut self) -> io::Result<()> {
        let cells = Vec::from_iter((0..self.is_busy.len()).map(|cell| libc::iovec {
            iov_base: self.cell(cell).as_mut_ptr().cast(),
            iov_len: self.cell_bytes,
        }));
        // SAFETY: the kernel uses the cells only for requests, and the buffer outlives those.
        unsafe { self.ring.submitter().register_buffers(&cells)? };
        self.has_fixed_cells = true;
        Ok(())
    }

    pub fn register_files(&mut self) -> io::Result<()> {
        let fds = Vec::from_iter(self.files.iter().map(AsRawFd::as_raw_fd));
        self.ring.submitter().register_files(&fds)?;
        self.has_fixed_files = true;
        Ok(())
    }

    #[inline]
    pub fn cell(&mut self, cell: usize) -> &mut [u8] {
        assert!(!self.is_busy[cell], "the cell is in flight");
        let start = self.buffer.as_mut_ptr();
        // SAFETY: the cell lies in the buffer, since it has a flag, and no request refers to it.
        unsafe {
            std::slice::from_raw_parts_mut(start.add(cell * self.cell_bytes), self.cell_bytes)
        }
    }

    #[inline]
    pub fn read(&mut self, cell: usize, file: u32, part: Range<u32>, offset: u64) {
        let (fd, (address, len)) = (self.fd(file), self.part(cell, part));
        let entry = match self.has_fixed_cells {
            true => (opcode::ReadFixed::new(fd, address, len, cell as u16).offset(offset)).build(),
            false => opcode::Read::new(fd, address, len).offset(offset).build(),
        };
        self.push(cell, entry);
    }

    #[inline]
    pub fn write(&mut self, cell: usize, file: u32, part: Range<u32>, offset: u64) {
        let (fd, (address, len)) = (self.fd(file), self.part(cell, part));
        let entry = match self.has_fixed_cells {
            true => (opcode::WriteFixed::new(fd, address, len, cell as u16).offset(offset)).build(),
            false => opcode::Write::new(fd, address, len).offset(offset).build(),
        };
        self.push(cell, entry);
    }

    pub fn sync(&mut self, cell: usize, file: u32, data_only: bool) {
        let mut flags = FsyncFlags::empty();
        flags.set(FsyncFlags::DATASYNC, data_only);
        self.push(cell, opcode::Fsync::new(self.fd(file)).flags(flags).build());
    }

    #[inline]
    fn fd(&self, file: u32) -> Fd {
        match self.has_fixed_files {
            true => Fd(file as i32),
            false => Fd(self.files[file as usize].as_raw_fd()),
        }
    }

    #[inline]
    fn part(&mut self, cell: usize, part: Range<u32>) -> (*mut u8, u32) {
        let part = &mut self.cell(cell)[part.start as usize..part.end as usize];
        (part.as_mut_ptr(), part.len() as u32)
    }

    #[inline]
    fn push(&mut self, cell: usize, entry: Entry) {
        let mut flags = Flags::empty();
        flags.set(Flags::FIXED_FILE, self.has_fixed_files);
        let was_busy = std::mem::replace(&mut self.is_busy[cell], true);
        assert!(!was_busy, "the cell is in flight");
        let entry = entry.flags(flags).user_data(cell as u64);
        // SAFETY: the entry refers to no memory but its cell, which is busy until the completion.
        let pushed = unsafe { self.ring.submission().push(&entry) };
        pushed.expect("the queue has an entry for each cell");
    }

    /// Submits what was queued, and waits until `wanted` completions can be taken or a signal comes.
    #[inline]
    pub fn enter(&mut self, wanted: usize) -> io::Result<()> {
        match self.ring.submit_and_wait(wanted) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn completions(&mut self) -> usize {
        self.ring.completion().len()
    }

    /// The cell and the result of a request that has completed.
    #[inline]
    pub fn completion(&mut self) -> Option<(usize, i32)> {
        let completion = self.ring.completion().next()?;
        let cell = completion.user_data() as usize;
        self.is_busy[cell] = false;
        Some((cell, completion.result()))
    }
}

impl Drop for Queue<'_> {
    /// Leaks the buffer if the kernel may still use it.
    fn drop(&mut self) {
        if !self.is_busy.contains(&true) {
            // SAFETY: this is the last use of the field.
            unsafe { ManuallyDrop::drop(&mut self.buffer) }
        }
    }
}
