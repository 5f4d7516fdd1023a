//! A step as a request on an io_uring.

use std::os::fd::RawFd;

use io_uring::opcode;
use io_uring::squeue::Entry;
use io_uring::types::Fd;

#[derive(Clone, Copy, Default)]
pub(crate) enum Operation {
    /// Of the page cache, at an offset.
    #[default]
    Read,
    /// These two are at an offset of a file with `O_DIRECT`.
    ReadDirect,
    WriteDirect,
    /// These two have flags.
    Recv,
    Send,
    /// The bytes are for the peer's address, and the argument is where their count is.
    Accept,
    /// The argument is the events.
    Poll,
}

/// It stays in its run's memory from the step to the queue, since an SQE is costly to pass up.
#[derive(Default)]
pub(crate) struct Request {
    operation: Operation,
    fd: RawFd,
    address: usize,
    len: u32,
    argument: u64,
}

impl Request {
    #[inline(always)]
    pub(crate) fn new(
        operation: Operation,
        fd: RawFd,
        bytes: *const [u8],
        argument: u64,
    ) -> Request {
        let (address, len) = (bytes.expose_provenance(), bytes.len() as u32);
        Request {
            operation,
            fd,
            address,
            len,
            argument,
        }
    }

    #[inline]
    pub(crate) fn fd(&self) -> RawFd {
        self.fd
    }

    /// The events that it waits for, unless it is for a disk.
    pub(crate) fn events(&self) -> Option<u32> {
        match self.operation {
            Operation::Read | Operation::ReadDirect | Operation::WriteDirect => None,
            Operation::Recv | Operation::Accept => Some(libc::POLLIN as u32),
            Operation::Send => Some(libc::POLLOUT as u32),
            Operation::Poll => Some(self.argument as u32),
        }
    }

    /// `buffer` is asked for the registered buffer that holds the address and length of direct I/O.
    #[inline(always)]
    pub(crate) fn entry(&self, buffer: impl FnOnce(usize, usize) -> Option<u16>) -> Entry {
        use std::ptr::with_exposed_provenance_mut as pointer;
        let (fd, bytes, len, argument) = (
            Fd(self.fd),
            pointer::<u8>(self.address),
            self.len,
            self.argument,
        );
        let read = || opcode::Read::new(fd, bytes, len).offset(argument).build();
        match self.operation {
            Operation::Read => read(),
            Operation::ReadDirect => match buffer(self.address, len as usize) {
                Some(buffer) => opcode::ReadFixed::new(fd, bytes, len, buffer)
                    .offset(argument)
                    .build(),
                None => read(),
            },
            Operation::WriteDirect => match buffer(self.address, len as usize) {
                Some(buffer) => opcode::WriteFixed::new(fd, bytes, len, buffer)
                    .offset(argument)
                    .build(),
                None => opcode::Write::new(fd, bytes, len).offset(argument).build(),
            },
            Operation::Recv => opcode::Recv::new(fd, bytes, len)
                .flags(argument as i32)
                .build(),
            Operation::Send => opcode::Send::new(fd, bytes, len)
                .flags(argument as i32)
                .build(),
            Operation::Accept => opcode::Accept::new(fd, bytes.cast(), pointer(argument as usize))
                .flags(libc::SOCK_CLOEXEC)
                .build(),
            Operation::Poll => opcode::PollAdd::new(fd, argument as u32).build(),
        }
    }
}
