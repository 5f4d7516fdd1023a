//! A program that takes every kind of step, and on its way holds every kind of thing that a run can hold.

use crate::*;
use cosy_isa::{Catch, view_address};
use libc::{O_CREAT, O_DIRECT, O_DIRECTORY, O_RDONLY, O_RDWR};
use std::collections::BTreeSet;
use std::net::TcpListener;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use tempfile::TempDir;

/// The slots of the arguments, behind the socket that is in slot 0.
pub const SCRATCH: u16 = 1;
pub const SOURCES: u16 = 2;
pub const LISTENER: u16 = 3;
const TERMINAL: u16 = 4;
/// The slots that the tour fills. Its pipe takes the two lowest that are free.
const PIPE: [u16; 2] = [5, 6];
const SOURCE: u16 = 16;
const DIRECT: u16 = 17;
const FOLDER: u16 = 18;
const COPY: u16 = 19;
const CLIENT: u16 = 20;
const DATAGRAMS: u16 = 21;
const SPARE_LISTENER: u16 = 22;
const SERVER: u16 = 100;

const PAGE: u32 = 4096;
const SOURCE_BYTES: u32 = 4 * PAGE;
/// Where steps put what they read. The views lie below.
const SPARE: u32 = 8 * PAGE;
/// The undo block sets this byte to 1.
pub const UNDONE: u32 = 9 * PAGE;
const MUTEX: u32 = UNDONE + 64;

/// What the tour needs around it.
pub struct Grounds {
    /// On ext4. It holds the file that the tour views, and a FIFO that nobody reads.
    sources: TempDir,
    listener: TcpListener,
    terminal: File,
}

/// The files of one run.
pub struct Visit {
    pub run: Run,
    _files: [File; 4],
    _scratch: TempDir,
}

impl Grounds {
    pub fn new() -> Self {
        let sources = tempfile::tempdir_in("/tmp").unwrap();
        let source = File::create(sources.path().join("source")).unwrap();
        source
            .write_all_at(&pattern(SOURCE_BYTES as usize), 0)
            .unwrap();
        source.sync_all().unwrap();
        let fifo = sources.path().join("fifo");
        rustix::fs::mkfifoat(rustix::fs::CWD, fifo, rustix::fs::Mode::RWXU).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let terminal = File::open("/dev/ptmx").unwrap();
        Self {
            sources,
            listener,
            terminal,
        }
    }

    pub fn source(&self) -> std::path::PathBuf {
        self.sources.path().join("source")
    }

    pub fn visit(&self) -> Visit {
        // The last visit may have left a connection behind.
        while self.listener.accept().is_ok() {}
        // The tour writes to tmpfs, which survives a failed allocation better than ext4.
        let scratch = tempfile::tempdir_in("/dev/shm").unwrap();
        let (ours, peer) = socket_pair();
        let [ours, peer] = [ours, peer].map(|socket| File::from(OwnedFd::from(socket)));
        let [folder, sources] = [&scratch, &self.sources].map(|dir| File::open(dir).unwrap());
        let run = Run::new(0).file(&ours).file(&folder).file(&sources);
        Visit {
            run: run.file(&self.listener).file(&self.terminal),
            _files: [ours, peer, folder, sources],
            _scratch: scratch,
        }
    }

    /// The program, with `extra` in front of step `before` or, with a greater number, of the exit.
    pub fn tour(&self, before: usize, extra: impl FnOnce(&mut Builder)) -> Vec<Sqe> {
        build(|b| {
            arm(b, |b| {
                b.mov(R1, 1);
                b.store(Type::U8, UNDONE, R1);
            });
            for (view, start) in [(0, 0), (1, SOURCE_BYTES)] {
                let range = Span::new(start, SOURCE_BYTES);
                b.push(Instruction::View { view, range });
            }
            let steps = self.steps(b);
            let (first, rest) = steps.split_at(before.min(steps.len()));
            first.iter().for_each(|&step| take(b, step));
            extra(b);
            rest.iter().for_each(|&step| take(b, step));
            b.mov(R1, SERVER);
            b.push(Instruction::Exit {
                results: 1,
                files: 1.into(),
            });
        })
    }

    pub fn count_steps(&self) -> usize {
        self.steps(&mut Builder::new("count")).len()
    }

    #[rustfmt::skip]
    fn steps(&self, b: &mut Builder) -> Vec<Step> {
        let (pages, page) = (Span::new(view_address(0), SOURCE_BYTES), Span::new(view_address(1), 100));
        let (spare, to, mode) = (Span::new(SPARE, PAGE), SPARE.into(), 0o700.into());
        let (source, folder) = (name_in(b, SOURCES, "source"), name_in(b, SCRATCH, "folder"));
        let (old, new) = (name_in(b, FOLDER, "old"), name_in(b, FOLDER, "new"));
        let open = |path, flags: i32, slot| Step::Open { path, flags: flags as u32, mode, slot: Some(slot) };
        let (file, client, zero) = (COPY.into(), CLIENT.into(), Operand::ZERO);
        let send = |buffer, zero_copy| Step::Send { file: client, buffer, flags: 0, all: true, zero_copy };
        let (hard, soft, udp) = (name_in(b, FOLDER, "hard"), name_in(b, FOLDER, "soft"), DATAGRAMS.into());
        // More parts than the kernel has room for on its stack.
        let entries = Vec::from_iter((0..9).flat_map(|index| [u64::from(SPARE) + index * 10, 10]).flat_map(u64::to_le_bytes));
        let (parts, count) = (b.data(&entries).addr, 9.into());
        let any_port = b.data(&[libc::AF_INET as u8, 0, 0, 0, 127, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0]);
        let socket = |kind: i32, slot| Step::Socket { domain: libc::AF_INET.into(), kind: kind as u64, protocol: 0, slot: Some(slot) };
        vec![
            Step::Open2 { path: source, how: b.data(&[0; 24]).addr, slot: Some(SOURCE) },
            Step::read_at(SOURCE, pages, 0),
            Step::read(SOURCE, page),
            open(source, O_RDONLY | O_DIRECT, DIRECT),
            Step::read_at(DIRECT, spare, 0),
            Step::Mkdir { path: folder, mode },
            open(folder, O_DIRECTORY, FOLDER),
            open(old, O_RDWR | O_CREAT, COPY),
            Step::Fallocate { file, offset: zero, len: PAGE.into(), mode: 0 },
            Step::write_all(COPY, pages),
            Step::Fsync { file, data_only: false },
            Step::Seek { file, offset: zero, whence: libc::SEEK_END as u32 },
            Step::CopyRange { from: file, from_offset: Some(zero), to: file, to_offset: None, len: PAGE.into() },
            Step::Truncate { file, len: PAGE.into() },
            Step::Fadvise { file, offset: zero, len: zero, advice: libc::POSIX_FADV_WILLNEED as u32 },
            Step::Fstat { file, to },
            Step::Flock { file, operation: libc::LOCK_EX as u32 },
            Step::WriteVectored { file, parts, count, offset: None },
            Step::ReadVectored { file, parts, count, offset: Some(zero) },
            Step::Fchmod { file, mode },
            Step::Futimens { file, times: b.data(&[0; 32]).addr },
            Step::Link { from: old, to: hard, follows: false },
            Step::Symlink { target: hard, path: soft },
            Step::Readlink { path: soft, buffer: spare },
            Step::Chmod { path: soft, mode },
            Step::Rename { from: old, to: new, flags: 0 },
            Step::Statx { path: new, flags: 0, mask: libc::STATX_BASIC_STATS, to },
            Step::Getdents { file: FOLDER.into(), buffer: spare },
            Step::Unlink { path: new, directory: false },
            Step::Close { file },
            Step::Pipe,
            Step::write_all(PIPE[1], page),
            Step::read(PIPE[0], spare),
            socket(libc::SOCK_DGRAM, DATAGRAMS),
            Step::Bind { file: udp, address: any_port },
            Step::SocketName { file: udp, of_peer: zero, to },
            Step::SendTo { file: udp, buffer: page, peer: Span::new(SPARE, 16), flags: 0 },
            Step::RecvFrom { file: udp, buffer: Span::new(SPARE + 128, 100), peer: to, flags: 0 },
            socket(libc::SOCK_STREAM, SPARE_LISTENER),
            Step::ReuseAddress { file: SPARE_LISTENER.into(), on: 1.into() },
            Step::Bind { file: SPARE_LISTENER.into(), address: any_port },
            Step::Listen { file: SPARE_LISTENER.into(), backlog: 1.into() },
            socket(libc::SOCK_STREAM, CLIENT),
            Step::Connect { file: client, address: b.data(&loopback_address(&self.listener)) },
            Step::Accept { file: LISTENER.into(), peer: to, slot: Some(SERVER) },
            Step::Nodelay { file: client, on: 1.into() },
            Step::SocketTimeout { file: client, sending: 1.into(), nanoseconds: (PATIENCE.as_nanos() as u64).into() },
            send(page, false),
            send(pages, true),
            Step::Recv { file: SERVER.into(), buffer: spare, flags: 0, all: true },
            Step::Shutdown { file: client, how: libc::SHUT_WR.into() },
            // A terminal has two wait queues.
            Step::Poll { file: TERMINAL.into(), events: libc::POLLIN as u32 },
            Step::Lock { address: MUTEX.into(), waits: true },
            Step::Sleep { nanoseconds: MILLISECOND.into() },
            Step::Wait { address: MUTEX.into(), value: zero },
            Step::Wake { address: MUTEX.into(), count: 1.into() },
            Step::Join,
            Step::Unlock { address: MUTEX.into(), poison: zero },
            Step::Clock { clock: libc::CLOCK_MONOTONIC as u32 },
            Step::Getpid,
            Step::Nop,
        ]
    }
}

/// The join gets a strand to wait for. The poll times out, and the tour goes on. Any other failure ends it.
fn take(b: &mut Builder, step: Step) {
    if matches!(step, Step::Join) {
        spawn(b, 0, |b| sleep(b, MILLISECOND));
    }
    if !matches!(step, Step::Poll { .. }) {
        return b.step(R0, step);
    }
    let target = b.label();
    b.push(Instruction::Step {
        step,
        timeout: Some(MILLISECOND.into()),
        dst: R0,
        catch: Some(Catch {
            progress: R0,
            target,
        }),
    });
    b.bind(target);
}

/// Closes the socket that a whole tour returns.
pub fn close_result(values: &[u64]) {
    // SAFETY: the kernel made this fd for us.
    drop(unsafe { OwnedFd::from_raw_fd(values[0] as i32) });
}

#[test]
fn the_tour_takes_every_kind_of_step_and_succeeds() {
    use io_uring::opcode::{ReadFixed, WriteFixed};
    let _alone = alone();
    let (grounds, rig) = (Grounds::new(), Rig::new(Mode::Plain, 1));
    let tour = grounds.tour(0, |_| {});
    let taken = BTreeSet::from_iter(tour.iter().map(Sqe::opcode));
    let is_step = |&opcode: &u8| {
        !matches!(
            rig.try_load(&[Sqe::new(opcode)]),
            Err((.., Some(Reason::BadOpcode)))
        )
    };
    let steps = (0..cosy_sys::COSY_OP_DATA as u8).filter(is_step);
    // These are other names for a read and a write.
    let left_out = Vec::from_iter(steps.filter(|opcode| !taken.contains(opcode)));
    assert_eq!(left_out, [ReadFixed::CODE, WriteFixed::CODE]);

    for mut rig in Rig::all() {
        let visit = grounds.visit();
        close_result(&rig.run(&visit.run, &tour).unwrap());
        assert_eq!(rig.counter("CosySharedReads"), 2);
    }
}
