//! The steps on sockets that `std` lacks.

use std::io::Result;
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{RecvFlags, SendFlags, recv, send};

use super::sealed::Sealed;

/// More ways to read and write a stream socket.
pub trait SocketExt: Sealed + AsFd {
    /// As `write_all`, but tells TCP to hold back a partial packet for what follows (`MSG_MORE`).
    fn write_all_more(&self, bytes: &[u8]) -> Result<()> {
        send_all(self, bytes, SendFlags::MORE)
    }

    /// As `write_all`, but a run may send bytes that it has just read from a file by reference to
    /// the page cache. As with `sendfile`, the peer may then see later changes to the file.
    fn write_all_zero_copy(&self, bytes: &[u8]) -> Result<()> {
        send_all(self, bytes, SendFlags::empty())
    }

    /// As `read`, but gives `WouldBlock` and does not wait.
    fn try_read(&self, buffer: &mut [u8]) -> Result<usize> {
        Ok(recv(self, buffer, RecvFlags::DONTWAIT)?.0)
    }

    /// As `write`, but gives `WouldBlock` and does not wait.
    fn try_write(&self, bytes: &[u8]) -> Result<usize> {
        Ok(send(
            self,
            bytes,
            SendFlags::DONTWAIT | SendFlags::NOSIGNAL,
        )?)
    }
}

impl SocketExt for TcpStream {}
impl SocketExt for UnixStream {}

fn send_all(socket: impl AsFd, mut bytes: &[u8], flags: SendFlags) -> Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[retry_on_intr(|| send(&socket, bytes, flags | SendFlags::NOSIGNAL))?..];
    }
    Ok(())
}
