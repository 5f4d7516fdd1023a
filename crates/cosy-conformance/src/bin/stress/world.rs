//! The files that runs get as arguments, and their other ends.

use cosy_conformance::{Window, Witness, loopback_address, terminal_pair};
use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use std::fs::File;
use std::io::{self, PipeReader};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::os::unix::net::{UnixDatagram, UnixStream};

pub const FILE_BYTES: usize = 160 << 10;
/// Each is followed by the ticket of its holder and by the next ticket, and takes 16 bytes.
pub const MUTEXES: u64 = 3;
pub const SHARED_BYTES: [usize; 2] = [20 << 12, 16 * MUTEXES as usize];
const KEPT: u8 = b'k';

/// The slots of a run, in the order of [`World::arguments`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Ext4,
    Tmpfs,
    /// The same file as `Ext4`, with `O_DIRECT`.
    Direct,
    /// Open only for reading. Nothing may ever change it.
    Precious,
    PipeReader,
    PipeWriter,
    Unix,
    Tcp,
    Datagram,
    Terminal,
    Event,
    Listener,
    Folder,
    /// The first that a run fills itself, behind the witnesses of the round and of the process.
    Own = Self::Folder as isize + 3,
}

pub struct World {
    pub arguments: Vec<File>,
    pub listener_address: Vec<u8>,
    /// One that is for anything, and one of [`MUTEXES`].
    pub shared: [Window; 2],
    witness: Witness,
}

impl World {
    /// Fills the current folder. Also returns the other ends of the pipes and sockets, which do not block.
    pub fn new(process_witness: &PipeReader) -> (Self, Vec<File>) {
        let (ext4, tmpfs) = (create("a"), tempfile::tempfile_in("/dev/shm").unwrap());
        for file in [&ext4, &tmpfs, &create("precious")] {
            file.write_all_at(&vec![KEPT; FILE_BYTES], 0).unwrap();
        }
        let direct = File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_DIRECT)
            .open("a");
        // It may be there from the round before.
        _ = mkfifoat(CWD, "fifo", Mode::RWXU);

        let ((reader, feeder), (drain, writer)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let (unix, unix_peer) = UnixStream::pair().unwrap();
        let (datagram, datagram_peer) = UnixDatagram::pair().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let tcp_peer = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (tcp, _) = listener.accept().unwrap();
        let (terminal, terminal_peer) = terminal_pair();
        // A cooked terminal never fills, and a read waits uninterruptibly for as long as a run floods it.
        let mut settings = tcgetattr(&terminal).unwrap();
        settings.make_raw();
        tcsetattr(&terminal, OptionalActions::Now, &settings).unwrap();
        let (listener_address, (witness, held)) = (loopback_address(&listener), Witness::pair());

        let arguments: [OwnedFd; Slot::Own as usize] = [
            ext4.into(),
            tmpfs.into(),
            direct.unwrap().into(),
            File::open("precious").unwrap().into(),
            reader.into(),
            writer.into(),
            unix.into(),
            tcp.into(),
            datagram.into(),
            terminal,
            eventfd(0, EventfdFlags::CLOEXEC).unwrap(),
            listener.into(),
            File::open(".").unwrap().into(),
            held.into(),
            process_witness.try_clone().unwrap().into(),
        ];
        std::fs::remove_file("precious").unwrap();
        let peers = [
            feeder.into(),
            drain.into(),
            unix_peer.into(),
            tcp_peer.into(),
            datagram_peer.into(),
            terminal_peer,
        ];
        peers
            .iter()
            .for_each(|peer| rustix::io::ioctl_fionbio(peer, true).unwrap());
        let arguments = arguments.map(File::from).into();
        (
            Self {
                arguments,
                listener_address,
                shared: SHARED_BYTES.map(Window::new),
                witness,
            },
            peers.map(File::from).into(),
        )
    }

    pub fn file(&self, slot: Slot) -> &File {
        &self.arguments[slot as usize]
    }

    /// Checks that all runs let go of files and mutexes, and that none wrote through a view.
    pub fn finish(mut self) {
        let precious = self.arguments.swap_remove(Slot::Precious as usize);
        drop(self.arguments);
        self.witness.assert_released();
        for mutex in 0..MUTEXES as usize {
            let word = u32::from(self.shared[1].read(16 * mutex, 1)[0]);
            assert_eq!(
                word & cosy_sys::COSY_MUTEX_LOCKED,
                0,
                "a mutex was left locked"
            );
        }
        let mut bytes = vec![0; FILE_BYTES];
        precious.read_exact_at(&mut bytes, 0).unwrap();
        assert!(
            bytes == vec![KEPT; FILE_BYTES],
            "a read-only file was changed"
        );
    }
}

/// Runs leave anything under any name.
fn create(name: &str) -> File {
    _ = std::fs::remove_file(name).or_else(|_| std::fs::remove_dir_all(name));
    File::create_new(name).unwrap()
}
