//! The two interfaces of the kernel that take requests now and complete them later.

use std::fs::File;
use std::io;

use anyhow::{Context, Result};

use crate::config::Spec;
use crate::os::aio::Aio;
use crate::os::queue::Queue;
use crate::sequence::{Io, Operation};

/// Each request in flight has a cell of the buffer, by whose number it is known.
pub trait Backend<'a>: Sized {
    /// If not, the job's thread makes the syscall.
    const QUEUES_SYNCS: bool;

    fn set_up(spec: &Spec, files: &'a [File], cell_bytes: usize) -> Result<Self>;
    fn buffer(&mut self, cell: usize) -> &mut [u8];
    /// Queues what is left of `io` after `moved` bytes.
    fn push(&mut self, cell: usize, io: &Io, moved: u32);
    fn send(&mut self) -> io::Result<()>;
    /// Waits until `least` completions can be taken, or a signal comes. The caller takes up to `most`.
    fn fetch(&mut self, least: usize, most: usize) -> io::Result<()>;
    /// The cell and the result of a request that has completed.
    fn take(&mut self) -> Option<(usize, i32)>;
}

impl<'a> Backend<'a> for Queue<'a> {
    const QUEUES_SYNCS: bool = true;

    fn set_up(spec: &Spec, files: &'a [File], cell_bytes: usize) -> Result<Self> {
        let queue = Queue::new(files, spec.engine_depth(), cell_bytes);
        let mut queue = queue.context("cannot set up io_uring")?;
        if spec.options.fixedbufs {
            let registered = queue.register_cells();
            registered.context("fixedbufs: cannot lock the buffers (see ulimit -l)")?;
        }
        if spec.options.registerfiles {
            queue.register_files().context("registerfiles")?;
        }
        Ok(queue)
    }

    #[inline]
    fn buffer(&mut self, cell: usize) -> &mut [u8] {
        self.cell(cell)
    }

    #[inline]
    fn push(&mut self, cell: usize, io: &Io, moved: u32) {
        let (rest, offset) = (moved..io.len, io.offset + u64::from(moved));
        match io.operation {
            Operation::Read => self.read(cell, io.file, rest, offset),
            Operation::Write => self.write(cell, io.file, rest, offset),
            Operation::Fsync => self.sync(cell, io.file, false),
            Operation::Fdatasync => self.sync(cell, io.file, true),
        }
    }

    #[inline]
    fn send(&mut self) -> io::Result<()> {
        self.enter(0)
    }

    #[inline]
    fn fetch(&mut self, least: usize, _: usize) -> io::Result<()> {
        match self.completions() < least {
            true => self.enter(least),
            false => Ok(()),
        }
    }

    #[inline]
    fn take(&mut self) -> Option<(usize, i32)> {
        self.completion()
    }
}

impl<'a> Backend<'a> for Aio<'a> {
    const QUEUES_SYNCS: bool = false;

    fn set_up(spec: &Spec, files: &'a [File], cell_bytes: usize) -> Result<Self> {
        Aio::new(files, spec.engine_depth(), cell_bytes).map_err(|error| {
            let hint = match error.raw_os_error() {
                Some(libc::EAGAIN) => " (see the sysctl fs.aio-max-nr)",
                Some(libc::ENOSYS) => " (the kernel needs CONFIG_AIO)",
                _ => "",
            };
            anyhow::Error::from(error).context(format!("cannot set up libaio{hint}"))
        })
    }

    #[inline]
    fn buffer(&mut self, cell: usize) -> &mut [u8] {
        self.cell(cell)
    }

    #[inline]
    fn push(&mut self, cell: usize, io: &Io, moved: u32) {
        let (rest, offset) = (moved..io.len, io.offset + u64::from(moved));
        let writes = io.operation == Operation::Write;
        self.transfer(writes, cell, io.file, rest, offset);
    }

    #[inline]
    fn send(&mut self) -> io::Result<()> {
        self.submit();
        Ok(())
    }

    #[inline]
    fn fetch(&mut self, least: usize, most: usize) -> io::Result<()> {
        self.wait(least, most)
    }

    #[inline]
    fn take(&mut self) -> Option<(usize, i32)> {
        self.completion()
    }
}
