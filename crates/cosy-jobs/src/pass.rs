//! One pass over a job's files, as an ioengine sees it: I/Os go out, and results come back.

use std::collections::BTreeMap;
use std::io;

use anyhow::{Error, Result, anyhow};

use crate::content::Content;
use crate::interrupt::Interrupt;
use crate::layout::Layout;
use crate::meter::{Meter, Times};
use crate::sequence::{Io, Operation, Sequence};

/// What a read or a write that moves nothing fails with. No errno has these numbers.
pub const END_OF_FILE: i32 = cosy_sys::COSY_ERROR_END_OF_FILE as i32;
const WRITE_ZERO: i32 = cosy_sys::COSY_ERROR_WRITE_ZERO as i32;

/// Why a job ended early.
pub struct Failure {
    pub errno: i32,
    pub error: Error,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let of_io = error.downcast_ref().and_then(io::Error::raw_os_error);
        let of_cosy = error.downcast_ref().map(cosy::Error::errno);
        let errno = of_io.or(of_cosy).unwrap_or(libc::EIO);
        Failure { errno, error }
    }
}

pub trait Engine {
    /// Does the I/Os of `pass` until it has no more, and waits for all of them. The pass is told
    /// of an I/O that fails; an error is the ioengine's own.
    fn run(&mut self, pass: &mut Pass<'_>) -> Result<()>;
}

pub struct Pass<'a> {
    pub sequence: Sequence<'a>,
    pub meter: Meter<'a>,
    pub content: Content,
    pub layout: &'a Layout,
    pub interrupt: &'a Interrupt,
    pub is_direct: bool,
    /// Whether the data of each read is to be checked.
    pub checks: bool,
    /// The writes so far, if they are to be read back.
    pub written: Option<Vec<Io>>,
    /// While reading back: the reads that are left.
    pub unread: Option<std::vec::IntoIter<Io>>,
    pub failure: Option<Failure>,
}

impl Pass<'_> {
    /// Whether the job must start no more I/O.
    #[inline]
    pub fn is_cut_short(&self) -> bool {
        self.meter.is_over() || self.failure.is_some() || self.interrupt.has_come()
    }

    #[inline]
    pub fn next(&mut self) -> Option<Io> {
        if self.is_cut_short() {
            return None;
        }
        if let Some(unread) = &mut self.unread {
            return unread.next();
        }
        let io = self.sequence.next()?;
        if let (Some(written), Operation::Write) = (&mut self.written, io.operation) {
            written.push(io);
        }
        Some(io)
    }

    /// Takes an I/O that has succeeded. Its `data` matters only if the pass [`checks`](Self::checks).
    #[inline]
    pub fn complete(&mut self, io: &Io, times: Times, data: &[u8]) {
        self.meter.record(io, times);
        if self.checks
            && io.operation == Operation::Read
            && let Err(error) = self.content.check(&data[..io.len as usize], io.offset)
        {
            self.fail_in_file(io, libc::EILSEQ, error);
        }
    }

    /// Takes an I/O that has failed.
    #[cold]
    pub fn fail(&mut self, io: &Io, errno: i32) {
        let Io { len, offset, .. } = io;
        let what = match io.operation {
            Operation::Read => format!("cannot read {len} bytes at offset {offset}"),
            Operation::Write => format!("cannot write {len} bytes at offset {offset}"),
            Operation::Fsync | Operation::Fdatasync => "cannot sync".into(),
        };
        let cause = io::Error::from_raw_os_error(errno);
        let error = match errno {
            END_OF_FILE | WRITE_ZERO => {
                let error = anyhow!("{what}: the file ends before");
                return self.fail_in_file(io, libc::ENODATA, error);
            }
            libc::EINVAL if self.is_direct && *len != 0 => anyhow!(
                "{what}: {cause}; with direct=1, bs and offset must be multiples of the sector size"
            ),
            _ => anyhow!("{what}: {cause}"),
        };
        self.fail_in_file(io, errno, error);
    }

    #[cold]
    fn fail_in_file(&mut self, io: &Io, errno: i32, error: Error) {
        let path = self.layout.regions[io.file as usize].path.display();
        let error = error.context(path.to_string());
        self.failure.get_or_insert(Failure { errno, error });
    }
}

/// The reads that check `writes`. If some overlap, only the last ones count, in the files' order.
pub fn read_back(mut writes: Vec<Io>, may_overlap: bool) -> Vec<Io> {
    if may_overlap {
        let mut last = BTreeMap::<_, Io>::new();
        for write in writes {
            let end = (write.file, write.offset + u64::from(write.len));
            while let Some((&start, earlier)) = last.range((write.file, 0)..end).next_back()
                && earlier.offset + u64::from(earlier.len) > write.offset
            {
                last.remove(&start);
            }
            last.insert((write.file, write.offset), write);
        }
        writes = last.into_values().collect();
    }
    for io in &mut writes {
        io.operation = Operation::Read;
    }
    writes
}
