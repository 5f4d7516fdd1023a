//! The files, pipes and sockets of one execution of a sequence, and the state in which it leaves them.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cosy::Shared;
use rustix::fs::{Advice, fadvise};
use rustix::io::{ioctl_fionbio, ioctl_fionread};

use crate::blocks::rust::*;
use crate::peers::{self, Peer, Repeater};
use crate::sequence::*;

/// What all worlds share, one after the other.
pub struct Stage {
    _folder: tempfile::TempDir,
    paths: Vec<PathBuf>,
    listener: TcpListener,
    /// Bytes with no short period, none of which is [`FOREIGN`].
    pub data: Vec<u8>,
}

impl Stage {
    pub fn new() -> Stage {
        let folder = tempfile::tempdir().unwrap();
        let byte = |index: usize| ((index.wrapping_mul(index) / 7 + index) % 65521 % 255) as u8;
        Stage {
            paths: (0..NAMES)
                .map(|name| folder.path().join(name.to_string()))
                .collect(),
            _folder: folder,
            listener: TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap(),
            data: (0..DATA_LEN).map(byte).collect(),
        }
    }

    pub fn paths(&self) -> Vec<&Path> {
        self.paths.iter().map(PathBuf::as_path).collect()
    }

    fn create(&self, name: usize, content: Content) {
        let mut file = File::create_new(&self.paths[name]).unwrap();
        let bytes = &self.data[1000 * (name + 1)..][..content.len];
        file.write_all(bytes).unwrap();
        if content.is_cold {
            // Unlike a sync, this waits for no journal.
            let flags = libc::SYNC_FILE_RANGE_WRITE | libc::SYNC_FILE_RANGE_WAIT_AFTER;
            // SAFETY: the call reads no memory.
            let result = unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, flags) };
            assert_eq!(result, 0);
            // Every other cold file keeps its first page, so that a read finds a part of its bytes.
            let kept = 4096 * (content.len as u64 % 2);
            fadvise(&file, kept, None, Advice::DontNeed).unwrap();
        }
    }
}

#[derive(Default)]
pub struct Ends {
    pub files: Vec<File>,
    pub sockets: Vec<TcpStream>,
    pub datagrams: Vec<UdpSocket>,
}

impl Ends {
    fn fds(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let files = self.files.iter().map(AsFd::as_fd);
        let sockets = self.sockets.iter().map(AsFd::as_fd);
        let datagrams = self.datagrams.iter().map(AsFd::as_fd);
        files.chain(sockets).chain(datagrams)
    }
}

/// One of the ends. A ring knows a `Shared` by its fd.
struct Member(Arc<Ends>, usize);

impl AsFd for Member {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.fds().nth(self.1).unwrap()
    }
}

pub struct World<'a> {
    pub stage: &'a Stage,
    sequence: &'a Sequence,
    pub ends: Arc<Ends>,
    shared: Vec<Shared<Member>>,
    peers: Vec<Peer>,
    writer: Option<Repeater>,
}

/// Each part has a name, for the message about a difference.
pub type State = Vec<(String, Vec<u8>)>;

fn convert<T: From<OwnedFd>>(fd: impl Into<OwnedFd>) -> T {
    fd.into().into()
}

fn content_of(file: &File) -> Vec<u8> {
    let mut content = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut content, 0).unwrap();
    content
}

fn rest_of(mut reader: impl Read) -> Vec<u8> {
    let mut rest = Vec::with_capacity(1 << 16);
    match reader.read_to_end(&mut rest) {
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => panic!("{error}"),
        _ => rest,
    }
}

impl<'a> World<'a> {
    pub fn new(stage: &'a Stage, sequence: &'a Sequence, is_for_block: bool) -> World<'a> {
        for (name, content) in sequence.contents.iter().enumerate() {
            content.inspect(|&content| stage.create(name, content));
        }
        let mut ends = Ends::default();
        let add = |&thing| {
            add(
                stage,
                thing,
                &mut ends,
                is_for_block && sequence.is_nonblocking,
            )
        };
        let peers = sequence.things.iter().filter_map(add).collect();
        let writer = (sequence.mode == Mode::Written).then(|| {
            let [noisy, contended] = ends.files.last_chunk().unwrap();
            Repeater::writing(noisy.try_clone().unwrap(), contended.try_clone().unwrap())
        });
        let ends = Arc::new(ends);
        let is_shared = is_for_block && sequence.is_shared;
        let members = (0..ends.fds().count()).filter(|_| is_shared);
        let share = |index| Shared::new(Member(ends.clone(), index));
        World {
            stage,
            sequence,
            shared: members.map(share).collect(),
            ends,
            peers,
            writer,
        }
    }

    /// How many marks a sequence whose future is dropped has written.
    pub fn marks(&self) -> usize {
        self.ends.files.last().unwrap().metadata().unwrap().len() as usize
    }

    /// Takes the world apart. A dropped run holds its shared files until its ring has gone on,
    /// which `pause` lets it do.
    pub fn into_state(self, pause: impl Fn()) -> State {
        let foreign = self.writer.map(Repeater::stop);
        let (mut files, mut sockets) = (self.ends.files.iter(), self.ends.sockets.iter());
        let mut state = State::new();
        for thing in &self.sequence.things {
            let left = match *thing {
                Thing::File { .. } => {
                    let mut file = files.next().unwrap();
                    let position = file.stream_position().unwrap().to_le_bytes();
                    state.push((format!("the position of {thing:?}"), position.into()));
                    // It may have lost its name, and be direct or not open for reading.
                    match std::os::unix::fs::MetadataExt::nlink(&file.metadata().unwrap()) {
                        0 => fs::read(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap(),
                        _ => continue,
                    }
                }
                Thing::Pipe { .. } => {
                    let (reader, _) = (files.next().unwrap(), files.next());
                    ioctl_fionbio(reader, true).unwrap();
                    rest_of(reader)
                }
                Thing::Unix { .. } | Thing::Tcp { .. } => {
                    rest_of_socket(sockets.next().unwrap(), sockets.next().unwrap())
                }
                Thing::Echo | Thing::Writer => {
                    let socket = sockets.next().unwrap();
                    rest_of_socket(socket, socket)
                }
                Thing::Udp => rest_of_datagrams(&self.ends.datagrams),
                Thing::Contended { .. } => {
                    let target = self.ends.files.len() - 1;
                    let is_write = |step: &&Step| (step.operation, step.target) == (WRITE, target);
                    let writes = self.sequence.steps().filter(is_write);
                    let content = content_of(files.next().unwrap());
                    own_pieces(&content, writes.map(|step| step.len), foreign.unwrap())
                }
                Thing::Sink | Thing::Noisy | Thing::Marks => {
                    files.next();
                    continue;
                }
            };
            state.push((format!("what is left in {thing:?}"), left));
        }
        let ends = Arc::downgrade(&self.ends);
        drop((self.shared, self.ends));
        while ends.strong_count() != 0 {
            pause();
        }
        for peer in self.peers {
            state.push(("what a peer received".into(), peer.join().unwrap()));
        }
        for (name, path) in self.stage.paths.iter().enumerate() {
            if let Ok(content) = fs::read(path) {
                state.push((format!("the file with name {name}"), content));
                fs::remove_file(path).unwrap();
            }
        }
        state
    }
}

fn add(stage: &Stage, thing: Thing, ends: &mut Ends, is_nonblocking: bool) -> Option<Peer> {
    let before = (ends.files.len(), ends.sockets.len());
    let mut peer = None;
    match thing {
        Thing::File { name, how } => {
            let mut options = File::options();
            options.read(how & READS != 0).write(how & WRITES != 0);
            options.append(how & APPENDS != 0);
            if how & IS_DIRECT != 0 {
                options.custom_flags(libc::O_DIRECT);
            }
            ends.files.push(options.open(&stage.paths[name]).unwrap());
            return None;
        }
        Thing::Noisy | Thing::Marks | Thing::Contended { .. } => {
            let file = tempfile::tempfile().unwrap();
            if thing == (Thing::Contended { appends: true }) {
                rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::APPEND).unwrap();
            }
            ends.files.push(file);
            return None;
        }
        Thing::Pipe { filled, is_cut } => {
            let (reader, mut writer) = io::pipe().unwrap();
            writer.write_all(&stage.data[..filled]).unwrap();
            if is_cut {
                writer = io::pipe().unwrap().1;
            }
            ends.files
                .extend::<[File; 2]>([convert(reader), convert(writer)]);
        }
        Thing::Sink => {
            let (reader, writer) = io::pipe().unwrap();
            ends.files.push(convert(writer));
            peer = Some(peers::sink(reader));
        }
        Thing::Unix { filled } => {
            let (reader, mut writer) = UnixStream::pair().unwrap();
            writer.write_all(&stage.data[..filled]).unwrap();
            ends.sockets
                .extend::<[TcpStream; 2]>([convert(reader), convert(writer)]);
        }
        Thing::Tcp { filled } => {
            let mut writer = TcpStream::connect(stage.listener.local_addr().unwrap()).unwrap();
            let reader = stage.listener.accept().unwrap().0;
            writer.set_nodelay(true).unwrap();
            writer.write_all(&stage.data[..filled]).unwrap();
            while ioctl_fionread(&reader).unwrap() < filled as u64 {
                std::thread::yield_now();
            }
            // Its close then leaves no port waiting.
            rustix::net::sockopt::set_socket_linger(&reader, Some(Duration::ZERO)).unwrap();
            ends.sockets.extend([reader, writer]);
        }
        Thing::Udp => {
            let [a, b] = [(); 2].map(|()| UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
            a.connect(b.local_addr().unwrap()).unwrap();
            b.connect(a.local_addr().unwrap()).unwrap();
            a.set_nonblocking(is_nonblocking).unwrap();
            ends.datagrams.extend([a, b]);
        }
        Thing::Echo | Thing::Writer => {
            let (near, far) = UnixStream::pair().unwrap();
            ends.sockets.push(convert(near));
            peer = Some(match thing {
                Thing::Echo => peers::echo(far),
                _ => peers::writer(far, stage.paths.clone()),
            });
        }
    }
    let files = ends.files[before.0..].iter().map(AsFd::as_fd);
    let sockets = ends.sockets[before.1..].iter().map(AsFd::as_fd);
    for fd in files.chain(sockets).filter(|_| is_nonblocking) {
        ioctl_fionbio(fd, true).unwrap();
    }
    peer
}

fn rest_of_socket(reader: &TcpStream, writer: &TcpStream) -> Vec<u8> {
    writer.shutdown(Shutdown::Write).unwrap();
    reader.set_nonblocking(false).unwrap();
    rest_of(reader)
}

fn rest_of_datagrams(pair: &[UdpSocket]) -> Vec<u8> {
    const LAST: &[u8] = &[FOREIGN, 1, FOREIGN, 2, FOREIGN, 3];
    pair[1].send(LAST).unwrap();
    pair[0].set_nonblocking(false).unwrap();
    let (mut rest, mut datagram) = (Vec::new(), vec![0; ARRAY]);
    loop {
        let len = pair[0].recv(&mut datagram).unwrap();
        if datagram[..len] == *LAST {
            return rest;
        }
        rest.extend(len.to_le_bytes());
        rest.extend_from_slice(&datagram[..len]);
    }
}

/// The sequence's writes to a contended file, and then by how much the count of the foreign bytes
/// between them is wrong. A write that was split or overwritten shows as a difference.
fn own_pieces(mut content: &[u8], lens: impl Iterator<Item = usize>, foreign: usize) -> Vec<u8> {
    let (mut pieces, mut between) = (Vec::new(), 0);
    for len in lens.chain([usize::MAX]) {
        let gap = content.iter().take_while(|&&byte| byte == FOREIGN).count();
        let (piece, rest) = content[gap..].split_at(len.min(content.len() - gap));
        pieces.extend_from_slice(piece);
        (content, between) = (rest, between + gap);
    }
    pieces.extend(between.abs_diff(foreign).to_le_bytes());
    pieces
}
