//! tokio-uring's files and sockets as arguments.

use std::os::fd::{AsRawFd, BorrowedFd};

use tokio_uring::{fs, net};

/// `AsFd` for the files and sockets of tokio-uring, which lack it.
pub trait TokioUringFile {
    /// Borrows the fd, to pass it to a compound.
    fn as_fd(&self) -> BorrowedFd<'_>;
}

macro_rules! lend {
    ($($file:ty),*) => {$(
        impl TokioUringFile for $file {
            fn as_fd(&self) -> BorrowedFd<'_> {
                // SAFETY: the type owns its fd, and closes it only when it is consumed or dropped.
                unsafe { BorrowedFd::borrow_raw(self.as_raw_fd()) }
            }
        }
    )*};
}

lend!(
    fs::File,
    net::TcpListener,
    net::TcpStream,
    net::UdpSocket,
    net::UnixStream
);
