//! tokio-uring's files and sockets as arguments.

use std::os::fd::{AsRawFd, BorrowedFd};

use tokio_uring::{fs, net};

/// `AsFd` for the files and sockets of tokio-uring, which lack it.
///
/// ```
/// use cosy::{LocalRing, TokioUringFile, cosy};
///
/// cosy! {
///     fn size(file: &File) -> Result<u64> {
///         Ok(file.metadata()?.len())
///     }
/// }
///
/// tokio_uring::start(async {
///     let file = tokio_uring::fs::File::open("/dev/null").await?;
///     assert_eq!(LocalRing::new()?.run(size(&file.as_fd())).await?, 0);
///     std::io::Result::Ok(())
/// })?;
/// # std::io::Result::Ok(())
/// ```
pub trait TokioUringFile: sealed::Sealed {
    /// Borrows the fd, to pass it to a compound.
    fn as_fd(&self) -> BorrowedFd<'_>;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! lend {
    ($($file:ty),*) => {$(
        impl sealed::Sealed for $file {}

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
