//! `psync` and `sync`: a syscall for each I/O.

use std::fs::File;

use anyhow::Result;
use memmap2::MmapMut;
use rustix::fs::{SeekFrom, fdatasync, fsync, seek};
use rustix::io::{Errno, pread, pwrite, read, write};

use crate::config::{IoEngine, Spec};
use crate::content;
use crate::meter::Times;
use crate::os::{self, now};
use crate::pass::{END_OF_FILE, Engine, Pass};
use crate::sequence::{Io, Operation};

pub struct Syscalls<'a> {
    files: &'a [File],
    /// For `sync`, which reads and writes at them: each file's position.
    positions: Option<Vec<u64>>,
    buffer: MmapMut,
    is_timed: bool,
}

impl<'a> Syscalls<'a> {
    pub fn new(spec: &Spec, files: &'a [File]) -> Result<Self> {
        let mut buffer = os::buffer(spec.longest() as usize)?;
        content::fill(&mut buffer, &spec.options);
        // Helper threads share the files, and so their positions.
        let seeks = spec.options.ioengine == IoEngine::Sync && !spec.options.offload;
        Ok(Syscalls {
            files,
            positions: seeks.then(|| vec![0; files.len()]),
            buffer,
            is_timed: !spec.options.gtod_reduce,
        })
    }

    #[inline]
    fn perform(&mut self, io: &Io, pass: &mut Pass<'_>) -> Result<(), Errno> {
        let file = &self.files[io.file as usize];
        match io.operation {
            Operation::Fsync => return fsync(file),
            Operation::Fdatasync => return fdatasync(file),
            Operation::Read | Operation::Write => {}
        }
        let mut moved = 0;
        loop {
            match self.transfer(io, moved) {
                Ok(0) => return Err(Errno::from_raw_os_error(END_OF_FILE)),
                Ok(count) => moved += count,
                Err(Errno::INTR) => continue,
                Err(errno) => return Err(errno),
            }
            if moved == io.len as usize {
                return Ok(());
            }
            pass.meter.stats.transfers[io.operation as usize].short_ios += 1;
        }
    }

    /// One call for what is left after `moved` bytes.
    #[inline]
    fn transfer(&mut self, io: &Io, moved: usize) -> Result<usize, Errno> {
        let file = &self.files[io.file as usize];
        let rest = &mut self.buffer[moved..io.len as usize];
        let offset = io.offset + moved as u64;
        let Some(positions) = &mut self.positions else {
            return match io.operation {
                Operation::Read => pread(file, rest, offset),
                _ => pwrite(file, rest, offset),
            };
        };
        let position = &mut positions[io.file as usize];
        if *position != offset {
            seek(file, SeekFrom::Start(offset))?;
            *position = offset;
        }
        let count = match io.operation {
            Operation::Read => read(file, rest)?,
            _ => write(file, rest)?,
        };
        *position += count as u64;
        Ok(count)
    }
}

impl Engine for Syscalls<'_> {
    fn run(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        let mut ended = now();
        while let Some(io) = pass.next() {
            let made = self.is_timed.then(now);
            if io.operation == Operation::Write {
                let block = &mut self.buffer[..io.len as usize];
                pass.content.prepare(block, io.offset);
            }
            pass.meter.stats.started(1, 1);
            pass.meter.stats.submitted(1);
            pass.meter.stats.completed(1);
            let issued = if self.is_timed { now() } else { ended };
            let result = self.perform(&io, pass);
            ended = now();
            let times = Times {
                made,
                issued,
                ended,
            };
            match result {
                Ok(()) => pass.complete(&io, times, &self.buffer),
                Err(errno) => pass.fail(&io, errno.raw_os_error()),
            }
        }
        Ok(())
    }
}
