//! A step is denied wherever its syscall is, and with the same errno, wherever the run executes.

use crate::*;
use libc::{EACCES, EBADF, EFBIG, EMFILE, O_CREAT, O_RDONLY, O_WRONLY};
use rustix::fs::{self as sys, AtFlags, FallocateFlags, OFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;

const LIMIT_BYTES: u64 = 4096;

/// Slots
const FOLDER: u16 = 0;
const READABLE: u16 = 1;
const WRITABLE: u16 = 2;
const LISTENER: u16 = 3;
const SOCKET: u16 = 4;
const PRIVATE: u16 = 5;

/// Root's files, which others may neither read nor change, and some that are already open.
struct Site {
    folder: File,
    private: File,
    readable: File,
    writable: File,
    listener: TcpListener,
    socket: OwnedFd,
    _client: TcpStream,
    path: tempfile::TempDir,
}

impl Site {
    fn new() -> Self {
        let path = tempfile::tempdir_in("/tmp").unwrap();
        let secret = path.path().join("secret");
        fs::write(&secret, "secret").unwrap();
        fs::create_dir(path.path().join("private")).unwrap();
        for (name, mode) in [(".", 0o755), ("secret", 0o600), ("private", 0o700)] {
            fs::set_permissions(path.path().join(name), PermissionsExt::from_mode(mode)).unwrap();
        }
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self {
            folder: File::open(&path).unwrap(),
            private: File::open(path.path().join("private")).unwrap(),
            readable: File::open(&secret).unwrap(),
            writable: File::create(path.path().join("output")).unwrap(),
            socket: tcp_socket().unwrap(),
            _client: TcpStream::connect(listener.local_addr().unwrap()).unwrap(),
            listener,
            path,
        }
    }

    fn run(&self) -> Run {
        let run = Run::new(0)
            .file(&self.folder)
            .file(&self.readable)
            .file(&self.writable);
        run.file(&self.listener)
            .file(&self.socket)
            .file(&self.private)
    }
}

fn tcp_socket() -> rustix::io::Result<OwnedFd> {
    rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None)
}

/// A thing to try, as a step and as a syscall.
#[derive(Clone, Copy, Debug)]
enum Deed {
    Open(&'static str, i32),
    Open2(&'static str),
    /// In the private folder
    Stat(&'static str),
    Mkdir,
    Rename,
    Unlink,
    Rmdir,
    Symlink,
    Chmod,
    Bind,
    Read(u16),
    Write(u16),
    Truncate(u16),
    Allocate(u16),
    CopyTo(u16),
    Pipe,
    Socket,
    Connect,
    Accept,
}

impl Deed {
    #[rustfmt::skip]
    fn step(self, b: &mut Builder, site: &Site) -> Step {
        let mut name = |name| name_in(b, FOLDER, name);
        let (far, one, zero) = (Operand::from(LIMIT_BYTES), Operand::from(1), Operand::ZERO);
        match self {
            Self::Open(file, flags) => Step::open(name(file), flags as u32),
            Self::Open2(file) => Step::Open2 { path: name(file), how: b.data(&[0; 24]).addr, slot: None },
            Self::Stat(file) => Step::Statx { path: name_in(b, PRIVATE, file), flags: 0, mask: 0, to: zero },
            Self::Mkdir => Step::Mkdir { path: name("new"), mode: zero },
            Self::Rename => Step::Rename { from: name("secret"), to: name("new"), flags: 0 },
            Self::Unlink => Step::Unlink { path: name("secret"), directory: false },
            Self::Rmdir => Step::Unlink { path: name("private"), directory: true },
            Self::Symlink => Step::Symlink { target: name("secret"), path: name("new") },
            Self::Chmod => Step::Chmod { path: name("secret"), mode: zero },
            Self::Bind => Step::Bind { file: SOCKET.into(), address: b.data(&loopback_address(&site.listener)) },
            Self::Read(slot) => Step::read_at(slot, Span::new(0, 1), 0),
            Self::Write(slot) => Step::write_all_at(slot, Span::new(0, 1), far),
            Self::Truncate(slot) => Step::Truncate { file: slot.into(), len: far + 1 },
            Self::Allocate(slot) => Step::Fallocate { file: slot.into(), offset: far, len: one, mode: 0 },
            Self::CopyTo(slot) => Step::CopyRange {
                from: READABLE.into(), from_offset: Some(zero), to: slot.into(), to_offset: Some(far), len: one,
            },
            Self::Pipe => Step::Pipe,
            Self::Socket => Step::Socket { domain: libc::AF_INET.into(), kind: libc::SOCK_STREAM as u64, protocol: 0, slot: None },
            Self::Connect => Step::Connect { file: SOCKET.into(), address: b.data(&loopback_address(&site.listener)) },
            Self::Accept => Step::Accept { file: LISTENER.into(), peer: zero, slot: None },
        }
    }

    #[rustfmt::skip]
    fn syscall(self, site: &Site) -> rustix::io::Result<()> {
        let (dir, mode, far) = (&site.folder, sys::Mode::empty(), LIMIT_BYTES);
        let file = |slot| if slot == READABLE { &site.readable } else { &site.writable };
        match self {
            Self::Open(name, flags) => sys::openat(dir, name, OFlags::from_bits_retain(flags as u32), mode).map(drop),
            Self::Open2(name) => sys::openat2(dir, name, OFlags::RDONLY, mode, sys::ResolveFlags::empty()).map(drop),
            Self::Stat(name) => sys::statat(&site.private, name, AtFlags::empty()).map(drop),
            Self::Mkdir => sys::mkdirat(dir, "new", mode),
            Self::Rename => sys::renameat(dir, "secret", dir, "new"),
            Self::Unlink => sys::unlinkat(dir, "secret", AtFlags::empty()),
            Self::Rmdir => sys::unlinkat(dir, "private", AtFlags::REMOVEDIR),
            Self::Symlink => sys::symlinkat("secret", dir, "new"),
            Self::Chmod => sys::chmodat(dir, "secret", mode, AtFlags::empty()),
            Self::Bind => rustix::net::bind(&site.socket, &site.listener.local_addr().unwrap()),
            Self::Read(slot) => rustix::io::pread(file(slot), &mut [0], 0).map(drop),
            Self::Write(slot) => rustix::io::pwrite(file(slot), &[0], far).map(drop),
            Self::Truncate(slot) => sys::ftruncate(file(slot), far + 1),
            Self::Allocate(slot) => sys::fallocate(file(slot), FallocateFlags::empty(), far, 1),
            Self::CopyTo(slot) => sys::copy_file_range(&site.readable, Some(&mut 0), file(slot), Some(&mut { far }), 1).map(drop),
            Self::Pipe => rustix::pipe::pipe().map(drop),
            Self::Socket => tcp_socket().map(drop),
            Self::Connect => rustix::net::connect(&site.socket, &site.listener.local_addr().unwrap()),
            Self::Accept => rustix::net::accept(&site.listener).map(drop),
        }
    }
}

/// What a run does first, so that its step is taken where it started, after a wait, or on a worker.
const PRELUDES: [Body; 3] = [
    |_| {},
    |b| sleep(b, MILLISECOND / 10),
    |b| {
        let top = b.here();
        b.repeat(R1, 100_000, top);
    },
];

/// `hinder` is called for each attempt, and what it returns is kept meanwhile.
#[track_caller]
fn assert_denied<T>(rig: &mut Rig, site: &Site, denials: &[(Deed, i32)], hinder: impl Fn() -> T) {
    for (&(deed, errno), prelude) in denials
        .iter()
        .flat_map(|denial| PRELUDES.map(|prelude| (denial, prelude)))
    {
        let program = rig.load(&build(|b| {
            prelude(b);
            let step = deed.step(b, site);
            // A name at the very end of the constants would not take the short way.
            b.data(b"trailing");
            b.step(R0, step);
        }));
        let (run, _hindrance) = (site.run(), hinder());
        assert_eq!(
            deed.syscall(site).map_err(|error| error.raw_os_error()),
            Err(errno),
            "{deed:?}"
        );
        rig.submit(&[rig.head(&run, &program)]);
        let ending = rig
            .finish(&run)
            .map(drop)
            .map_err(|failure| (failure.reason, failure.errno));
        assert_eq!(ending, Err((Reason::Step, errno)), "{deed:?}");
    }
}

/// What neither the modes of a [`Site`] nor [`confine`] allow.
const TRESPASSES: [(Deed, i32); 9] = [
    (Deed::Open("secret", O_RDONLY), EACCES),
    (Deed::Open("secret", O_WRONLY), EACCES),
    (Deed::Open("new", O_WRONLY | O_CREAT), EACCES),
    (Deed::Open2("private"), EACCES),
    (Deed::Mkdir, EACCES),
    (Deed::Rename, EACCES),
    (Deed::Unlink, EACCES),
    (Deed::Rmdir, EACCES),
    (Deed::Symlink, EACCES),
];

#[test]
fn by_the_mode_of_a_file() {
    let _alone = alone();
    let (site, _group) = (Site::new(), Setting::new(WHICH_GROUP, GROUP));
    let misuses = [
        (Deed::Stat("file"), EACCES),
        (Deed::Chmod, libc::EPERM),
        (Deed::Read(WRITABLE), EBADF),
        (Deed::Write(READABLE), EBADF),
        (Deed::Truncate(READABLE), libc::EINVAL),
        (Deed::Allocate(READABLE), EBADF),
        (Deed::CopyTo(READABLE), EBADF),
    ];
    // The name is in the cache of a directory that the user may not search.
    File::create(site.path.path().join("private/file")).unwrap();
    in_own_thread(|| {
        become_user(&[GROUP]);
        for mut rig in Rig::all() {
            assert_denied(
                &mut rig,
                &site,
                &[&TRESPASSES[..], &misuses].concat(),
                || (),
            );
        }
    });
}

#[test]
fn by_the_credentials_of_the_submission_not_of_the_ring_or_its_worker() {
    let _alone = alone();
    let (site, _group) = (Site::new(), Setting::new(WHICH_GROUP, GROUP));
    let read_secret = |prelude: Body| {
        build(|b| {
            prelude(b);
            let step = TRESPASSES[0].0.step(b, &site);
            b.step(R0, step);
        })
    };
    let (mut rig, programs) = (Rig::new(Mode::Plain, 1), PRELUDES.map(read_secret));
    let user = in_own_thread(|| {
        for program in &programs {
            rig.run(&site.run(), program).unwrap();
        }
        become_user(&[GROUP]);
        assert_denied(&mut rig, &site, &TRESPASSES[..1], || ());
        rig.ring.submitter().register_personality().unwrap()
    });
    for program in programs.map(|program| rig.load(&program)) {
        rig.submit(&[with_personality(rig.head(&site.run(), &program), user)]);
        assert_eq!(rig.wait_for(1), [(0, -EACCES)]);
    }
}

/// Has Landlock deny this thread the `files` and `network` rights everywhere.
fn confine(files: u64, network: u64) {
    let handled = [files, network];
    // SAFETY: `handled` is the start of a `struct landlock_ruleset_attr`, and the first call gives a new fd.
    unsafe {
        let ruleset = libc::syscall(
            libc::SYS_landlock_create_ruleset,
            &handled,
            size_of_val(&handled),
            0,
        );
        assert!(
            ruleset >= 0,
            "no Landlock: {}",
            std::io::Error::last_os_error()
        );
        let ruleset = OwnedFd::from_raw_fd(ruleset as i32);
        assert_eq!(
            libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0),
            0
        );
    }
}

#[test]
fn by_landlock() {
    /// `LANDLOCK_ACCESS_*`
    const TRUNCATE: u64 = 1 << 14;
    const ALL_BUT_TRUNCATE: u64 = TRUNCATE - 1;
    const BIND_TCP: u64 = 1 << 0;
    const CONNECT_TCP: u64 = 1 << 1;
    let _alone = alone();
    // A file keeps the right to be truncated that it was opened with.
    let site = in_own_thread(|| {
        confine(TRUNCATE, 0);
        Site::new()
    });
    let more = [
        (Deed::Truncate(WRITABLE), EACCES),
        (Deed::Connect, EACCES),
        (Deed::Bind, EACCES),
    ];
    in_own_thread(|| {
        confine(ALL_BUT_TRUNCATE, BIND_TCP | CONNECT_TCP);
        for mut rig in Rig::all() {
            assert_denied(&mut rig, &site, &[&TRESPASSES[..], &more].concat(), || ());
        }
    });
}

/// A lower limit, until this is dropped.
struct Lowered(Resource, Rlimit);

impl Lowered {
    fn new(resource: Resource, limit: u64) -> Self {
        let before = getrlimit(resource);
        setrlimit(
            resource,
            Rlimit {
                current: Some(limit),
                ..before
            },
        )
        .unwrap();
        Self(resource, before)
    }
}

impl Drop for Lowered {
    fn drop(&mut self) {
        setrlimit(self.0, self.1).unwrap();
    }
}

#[test]
fn by_the_limit_on_file_size() {
    let _alone = alone();
    // SAFETY: this installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    let deeds = [Deed::Write, Deed::Truncate, Deed::Allocate, Deed::CopyTo];
    let (site, denials) = (Site::new(), deeds.map(|deed| (deed(WRITABLE), EFBIG)));
    for mut rig in Rig::all() {
        assert_denied(&mut rig, &site, &denials, || {
            Lowered::new(Resource::Fsize, LIMIT_BYTES)
        });
    }
}

/// Leaves the process room for `room` more fds, unless it has higher ones.
fn leave_room(room: u64) -> Lowered {
    let lowest_free = File::open("/").unwrap().as_raw_fd();
    Lowered::new(Resource::Nofile, lowest_free as u64 + room)
}

#[test]
fn by_the_limit_on_open_files() {
    let _alone = alone();
    let deeds = [
        Deed::Open("secret", O_RDONLY),
        Deed::Pipe,
        Deed::Socket,
        Deed::Accept,
    ];
    let (reused, site) = (std::cell::RefCell::new(File::open("/").ok()), Site::new());
    for mut rig in Rig::all() {
        assert_denied(&mut rig, &site, &deeds.map(|deed| (deed, EMFILE)), || {
            let limit = leave_room(0);
            // Where the kernel begins to look for a free fd is now far below the first that is.
            reused.take();
            reused.replace(File::open("/").ok());
            limit
        });
    }
}

#[test]
fn the_private_files_of_all_runs_of_a_ring_count_as_open_files() {
    let _alone = alone();
    let hoard = build(|b| {
        let (root, full, top) = (Path::new(b.data(b"/")), b.label(), b.here());
        b.try_step(R2, Step::open(root, 0), full);
        b.repeat(R1, 6, top);
        b.bind(full);
        say(b, "!");
        listen(b);
        b.exit(1);
    });
    let (mut rig, (ours, mut peer)) = (Rig::new(Mode::Plain, 3), socket_pair());
    let (program, runs) = (
        rig.load(&hoard),
        [0, 1, 2].map(|number| Run::new(number).file(&ours)),
    );
    let limit = leave_room(10);
    for run in &runs {
        rig.submit(&[rig.head(run, &program)]);
        std::io::Read::read_exact(&mut peer, &mut [0]).unwrap();
    }
    drop(limit);
    std::io::Write::write_all(&mut peer, b"xxx").unwrap();
    assert_eq!(rig.wait_for(3), [(0, 0), (1, 0), (2, 0)]);
    assert_eq!(
        runs.map(|run| run.outcome(&rig.window, 0).values()),
        [[6], [4], [0]]
    );
}
