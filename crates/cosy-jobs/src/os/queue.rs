//! A stock io_uring whose requests stay in flight while others are made. Each request has a cell
//! of the buffer, which cannot be touched until its completion is taken.

use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};

use io_uring::IoUring;
use io_uring::squeue::Entry;

use super::ring::{self, Ring};

pub struct Queue<'a> {
    ring: Ring,
    /// What a request calls each file: its fd, or its slot once the files are registered.
    names: Vec<RawFd>,
    files: PhantomData<&'a [File]>,
}

impl<'a> Queue<'a> {
    pub fn new(files: &'a [File], cells: usize, cell_bytes: usize) -> io::Result<Self> {
        let uring = ring::tuned(cells as u32).or_else(|_| IoUring::new(cells as u32))?;
        Ok(Queue {
            ring: Ring::new(uring, cells, cell_bytes)?,
            names: files.iter().map(AsRawFd::as_raw_fd).collect(),
            files: PhantomData,
        })
    }

    pub fn register_cells(&mut self) -> io::Result<()> {
        self.ring.register_cells()
    }

    pub fn register_files(&mut self) -> io::Result<()> {
        self.ring.register_files(&self.names)?;
        self.names = (0..self.names.len() as RawFd).collect();
        Ok(())
    }

    #[inline]
    pub fn cell(&mut self, cell: usize) -> &mut [u8] {
        self.ring.cells.get(cell)
    }

    #[inline]
    pub fn read(&mut self, cell: usize, file: u32, part: Range<u32>, offset: u64) {
        let file = self.names[file as usize];
        let entry = self.ring.read(file, cell, part, offset);
        self.push(cell, entry);
    }

    #[inline]
    pub fn write(&mut self, cell: usize, file: u32, part: Range<u32>, offset: u64) {
        let file = self.names[file as usize];
        let entry = self.ring.write(file, cell, part, offset);
        self.push(cell, entry);
    }

    pub fn sync(&mut self, cell: usize, file: u32, data_only: bool) {
        self.push(cell, self.ring.sync(self.names[file as usize], data_only));
    }

    #[inline]
    fn push(&mut self, cell: usize, entry: Entry) {
        self.ring.cells.lend(cell);
        let entry = entry.user_data(cell as u64);
        // SAFETY: the entry refers to no memory but its cell, which is lent until the completion.
        let pushed = unsafe { self.ring.uring.submission().push(&entry) };
        pushed.expect("the queue has an entry for each cell");
    }

    /// Submits what was queued, and waits until `wanted` completions can be taken or a signal comes.
    #[inline]
    pub fn enter(&mut self, wanted: usize) -> io::Result<()> {
        self.ring.enter(wanted)
    }

    #[inline]
    pub fn completions(&mut self) -> usize {
        self.ring.uring.completion().len()
    }

    /// The cell and the result of a request that has completed.
    #[inline]
    pub fn completion(&mut self) -> Option<(usize, i32)> {
        let completion = self.ring.uring.completion().next()?;
        let cell = completion.user_data() as usize;
        self.ring.cells.take_back(cell);
        Some((cell, completion.result()))
    }
}
