//! One read, write or sync.

/// A read or a write indexes the pairs of this crate.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Operation {
    Read,
    Write,
    Fsync,
    Fdatasync,
}

#[derive(Clone, Copy)]
pub struct Io {
    pub operation: Operation,
    /// An index into the job's files.
    pub file: u32,
    pub offset: u64,
    pub len: u32,
}

impl Io {
    pub fn sync(operation: Operation, file: u32) -> Io {
        Io {
            operation,
            file,
            offset: 0,
            len: 0,
        }
    }
}
