//! Files and sockets for runs, and what runs look like from outside their ring.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::{fs::FileExt, net::UnixStream};

use cosy_isa::{Builder, Path, Step};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

use crate::parts::R0;
use crate::rig::PATIENCE;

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

/// A FIFO that is removed when this is dropped.
pub struct Fifo(tempfile::TempPath);

impl Fifo {
    #[expect(clippy::new_without_default, reason = "it makes a file")]
    pub fn new() -> Self {
        let mode = rustix::fs::Mode::RWXU;
        let make = |path: &std::path::Path| Ok(rustix::fs::mkfifoat(rustix::fs::CWD, path, mode)?);
        Self(
            tempfile::Builder::new()
                .make(make)
                .unwrap()
                .into_temp_path(),
        )
    }

    pub fn path(&self) -> &std::path::Path {
        &self.0
    }

    pub fn name(&self) -> &[u8] {
        self.0.as_os_str().as_encoded_bytes()
    }

    /// Adds a step that opens it.
    pub fn open(&self, b: &mut Builder, flags: i32) {
        let path = Path::new(b.data(self.name()));
        b.step(R0, Step::open(path, flags as u32));
    }
}

/// A listener on 127.0.0.1 whose connections receive little before they are read.
pub fn narrow_listener() -> TcpListener {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    rustix::net::sockopt::set_socket_recv_buffer_size(&listener, 16 << 10).unwrap();
    listener
}

/// The `struct sockaddr_in` of a listener on 127.0.0.1.
pub fn loopback_address(listener: &TcpListener) -> Vec<u8> {
    let family = (libc::AF_INET as u16).to_ne_bytes();
    let port = listener.local_addr().unwrap().port().to_be_bytes();
    [&family[..], &port, &[127, 0, 0, 1], &[0; 8]].concat()
}

/// The master of a new pseudoterminal, and its other end.
pub fn terminal_pair() -> (OwnedFd, OwnedFd) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = openpt(flags).unwrap();
    unlockpt(&master).unwrap();
    let peer = ioctl_tiocgptpeer(&master, flags).unwrap();
    (master, peer)
}

/// An unnamed file on the guest's disk.
pub fn file_with(bytes: &[u8]) -> File {
    let file = tempfile::tempfile_in("/tmp").unwrap();
    file.write_all_at(bytes, 0).unwrap();
    file
}

pub fn contents(file: &File) -> Vec<u8> {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    bytes
}

/// Bytes in which no page repeats another.
pub fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i % 251 + 1) as u8).collect()
}

pub fn socket_pair() -> (UnixStream, UnixStream) {
    let (ours, peer) = UnixStream::pair().unwrap();
    peer.set_read_timeout(Some(PATIENCE)).unwrap();
    (ours, peer)
}

/// Closes `ours`, and gives all that `peer` receives. It fails if a run still holds the socket.
pub fn received(ours: UnixStream, mut peer: UnixStream) -> Vec<u8> {
    drop(ours);
    let mut bytes = Vec::new();
    peer.read_to_end(&mut bytes).unwrap();
    bytes
}

/// A file with `bytes` on the disk, open for direct reads.
pub fn direct_file(bytes: &[u8]) -> File {
    use std::os::unix::fs::OpenOptionsExt;
    let named = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&named, bytes).unwrap();
    named.as_file().sync_all().unwrap();
    let mut options = File::options();
    options.read(true).custom_flags(libc::O_DIRECT);
    options.open(&named).unwrap()
}
