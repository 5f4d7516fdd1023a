//! Files, sockets and settings of the process.

use std::fs::{File, OpenOptions};
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Advice, CWD, Mode, OFlags, fadvise, fcntl_getfl, fcntl_setfl, mkfifoat};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

pub const PAGE: usize = 4096;
pub const SHORT: Duration = Duration::from_millis(20);

pub fn pattern(len: usize) -> Vec<u8> {
    let period: Vec<u8> = (0..251).collect();
    let mut bytes = period.repeat(len.div_ceil(period.len()));
    bytes.truncate(len);
    bytes
}

/// A cached file that holds `content`, positioned at its start.
pub fn file_of(content: &[u8]) -> File {
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(content, 0).unwrap();
    file
}

pub fn content_of(file: &File) -> Vec<u8> {
    let mut content = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut content, 0).unwrap();
    content
}

/// Takes the file out of the page cache, and turns off reading ahead.
pub fn evict(file: &File) {
    file.sync_data().unwrap();
    fadvise(file, 0, None, Advice::DontNeed).unwrap();
    fadvise(file, 0, None, Advice::Random).unwrap();
}

/// Opens `file` anew, for reading and writing.
pub fn reopen(file: &File, flags: i32) -> File {
    let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    let mut options = OpenOptions::new();
    options.read(true).write(true).custom_flags(flags);
    options.open(path).unwrap()
}

pub fn as_file(fd: impl Into<OwnedFd>) -> File {
    File::from(fd.into())
}

pub fn listener() -> TcpListener {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap()
}

pub fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = listener();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let server = listener.accept().unwrap().0;
    client.set_nodelay(true).unwrap();
    server.set_nodelay(true).unwrap();
    (server, client)
}

pub fn udp_pair() -> (UdpSocket, UdpSocket) {
    let [a, b] = [(); 2].map(|()| UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    a.connect(b.local_addr().unwrap()).unwrap();
    b.connect(a.local_addr().unwrap()).unwrap();
    (a, b)
}

pub fn unix_pair() -> (UnixStream, UnixStream) {
    UnixStream::pair().unwrap()
}

pub fn fifo_in(folder: &Path, name: &str) -> PathBuf {
    let path = folder.join(name);
    mkfifoat(CWD, &path, Mode::RWXU).unwrap();
    path
}

/// The things that carry bytes from one end to another.
#[derive(Clone, Copy, Debug)]
pub enum Channel {
    Pipe,
    Fifo,
    Unix,
    Tcp,
    Udp,
}

impl Channel {
    pub const STREAMS: [Channel; 4] = [Self::Pipe, Self::Fifo, Self::Unix, Self::Tcp];
    pub const ALL: [Channel; 5] = [Self::Pipe, Self::Fifo, Self::Unix, Self::Tcp, Self::Udp];

    /// The end to read and the end to write. Both block.
    pub fn ends(self) -> (File, File) {
        fn files((a, b): (impl Into<OwnedFd>, impl Into<OwnedFd>)) -> (File, File) {
            (as_file(a), as_file(b))
        }
        println!("through {self:?}");
        match self {
            Channel::Pipe => files(std::io::pipe().unwrap()),
            Channel::Unix => files(unix_pair()),
            Channel::Tcp => files(tcp_pair()),
            Channel::Udp => files(udp_pair()),
            Channel::Fifo => {
                let folder = tempfile::tempdir().unwrap();
                let path = fifo_in(folder.path(), "fifo");
                let mut options = File::options();
                options.read(true).custom_flags(libc::O_NONBLOCK);
                let reader = options.open(&path).unwrap();
                set_nonblocking(&reader, false);
                (reader, File::options().write(true).open(&path).unwrap())
            }
        }
    }
}

pub fn set_nonblocking(file: impl AsFd, is_on: bool) {
    let mut flags = fcntl_getfl(&file).unwrap();
    flags.set(OFlags::NONBLOCK, is_on);
    fcntl_setfl(&file, flags).unwrap();
}

/// Whether a read or an accept would return at once.
pub fn is_readable(file: impl AsFd) -> bool {
    let mut fds = [PollFd::new(&file, PollFlags::IN)];
    poll(&mut fds, Some(&Timespec::default())) == Ok(1)
}

/// Sets a soft limit, and gives the one before.
pub fn set_limit(resource: Resource, current: Option<u64>) -> Option<u64> {
    let before = getrlimit(resource);
    setrlimit(resource, Rlimit { current, ..before }).unwrap();
    before.current
}

/// Has a seccomp filter answer `syscall` with `errno`, which may be 0, in this thread and those that
/// it starts. With `flag`, only calls are answered in which that argument has one of those bits.
pub fn intercept(syscall: libc::c_long, flag: Option<(u32, u32)>, errno: i32) {
    let op = |code: u32, jf, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let load = |offset| op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, offset);
    let arguments = std::mem::offset_of!(libc::seccomp_data, args) as u32;
    let low_half = if cfg!(target_endian = "big") { 4 } else { 0 };
    // Without a flag the test is of the syscall's number again.
    let (offset, bits) = flag.map_or((0, syscall as u32), |(index, bits)| {
        (arguments + 8 * index + low_half, bits)
    });
    let mut filter = [
        load(0),
        op(libc::BPF_JMP | libc::BPF_JEQ, 3, syscall as u32),
        load(offset),
        op(libc::BPF_JMP | libc::BPF_JSET, 1, bits),
        op(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | errno as u32),
        op(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true).unwrap();
    let mode = libc::SECCOMP_MODE_FILTER as libc::c_ulong;
    // SAFETY: the call takes one `sock_fprog`, which points to as many entries as it says.
    let result = unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) };
    assert_eq!(result, 0);
}

/// A pseudo-terminal's master, and the terminal.
pub fn terminal() -> (File, File) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = openpt(flags).unwrap();
    unlockpt(&master).unwrap();
    let terminal = ioctl_tiocgptpeer(&master, flags).unwrap();
    (master.into(), terminal.into())
}
