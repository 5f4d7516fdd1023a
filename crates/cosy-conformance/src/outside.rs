//! What runs look like from outside their ring.

use crate::PATIENCE;
use rustix::event::{PollFd, PollFlags, poll};
use std::io::{self, PipeReader, PipeWriter};
use std::net::TcpListener;

/// Tells when the last reference to a file is gone.
pub struct Witness(PipeWriter);

impl Witness {
    /// The witness, and the file that it watches.
    pub fn pair() -> (Self, PipeReader) {
        let (reader, writer) = io::pipe().unwrap();
        (Self(writer), reader)
    }

    /// Waits until nobody holds the file.
    #[track_caller]
    pub fn assert_released(self) {
        let mut watched = [PollFd::new(&self.0, PollFlags::empty())];
        let patience = PATIENCE.try_into().unwrap();
        let ready = rustix::io::retry_on_intr(|| poll(&mut watched, Some(&patience)));
        assert_eq!(ready, Ok(1), "a run still holds its file");
    }
}

/// The `struct sockaddr_in` of a listener on 127.0.0.1.
pub fn loopback_address(listener: &TcpListener) -> Vec<u8> {
    let family = (libc::AF_INET as u16).to_ne_bytes();
    let port = listener.local_addr().unwrap().port().to_be_bytes();
    [&family[..], &port, &[127, 0, 0, 1], &[0; 8]].concat()
}
