//! A BPF filter that forbids a request forbids the step, wherever the run executes.

use crate::*;
use io_uring::types::Fd;
use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, EACCES, O_CREAT, O_RDONLY};
use rustix::net::{AddressFamily, SocketType};
use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::os::fd::{AsRawFd, RawFd};

const IORING_REGISTER_BPF_FILTER: u32 = 37;
const DENY_REST: u32 = 1;
/// In place of a ring: every ring that this thread makes from now on.
const THREAD: RawFd = -1;
/// Where a filter finds a request's arguments.
const ARGUMENTS: u32 = 16;

type Filter = Vec<libc::sock_filter>;

/// `struct io_uring_bpf`
#[repr(C)]
#[derive(Default)]
struct Registration {
    command: u64,
    opcode: u32,
    flags: u32,
    len: u64,
    filter: u64,
    reserved: [u64; 5],
}

fn instruction(code: u32, k: u32, jf: u8) -> libc::sock_filter {
    let (code, jt) = (code as u16, 0);
    libc::sock_filter { code, jt, jf, k }
}

fn always(verdict: bool) -> Filter {
    vec![instruction(BPF_RET, verdict.into(), 0)]
}

/// Denies a request if the word at `offset` passes `test` against `value`.
fn deny_if(offset: u32, test: u32, value: u32) -> Filter {
    let check = [
        instruction(BPF_LD | BPF_ABS, offset, 0),
        instruction(BPF_JMP | test, value, 1),
    ];
    [&check[..], &always(false), &always(true)].concat()
}

fn register(ring: RawFd, opcode: u8, flags: u32, filter: Filter) {
    let mut registration = Registration {
        command: 1,
        opcode: opcode.into(),
        flags,
        len: filter.len() as u64,
        filter: filter.as_ptr() as u64,
        ..Default::default()
    };
    let (call, what) = (libc::SYS_io_uring_register, IORING_REGISTER_BPF_FILTER);
    // SAFETY: the types match, and `filter` outlives the call.
    let result = unsafe { libc::syscall(call, ring, what, &raw mut registration, 1) };
    assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
}

fn forbid_creating(ring: RawFd) {
    for opcode in [opcode::OpenAt::CODE, opcode::OpenAt2::CODE] {
        register(
            ring,
            opcode,
            0,
            deny_if(ARGUMENTS, BPF_JSET, O_CREAT as u32),
        );
    }
}

/// The errno of `step` as a run's first, after a move to a worker, and beside another strand.
fn errnos(rig: &mut Rig, run: &Run, step: impl Fn(&mut Builder) -> Step) -> [i32; 3] {
    let file = file_with(b"");
    let (slot, run) = (run.files.len() as u16, run.clone().file(&file));
    let take = |b: &mut Builder| {
        let step = step(b);
        b.step(R0, step);
    };
    let on_worker = build(|b| {
        fsync(b, slot);
        take(b);
    });
    let in_strand = build(|b| {
        spawn(b, 0, |b| sleep(b, MILLISECOND));
        spawn(b, 1, take);
        join(b, 2);
    });
    [build(take), on_worker, in_strand]
        .map(|program| rig.run(&run, &program).err().map_or(0, |it| it.errno))
}

fn open(b: &mut Builder, name: &'static str, flags: i32, second_kind: bool) -> Step {
    let (path, slot) = (cosy_isa::Path::at(0, b.data(name.as_bytes())), None);
    if !second_kind {
        return Step::open(path, flags as u32);
    }
    let how = b.data(&[flags as u64, 0, 0].map(u64::to_le_bytes).concat());
    let how = how.addr;
    Step::Open2 { path, how, slot }
}

fn check_creating_is_forbidden(rig: &mut Rig) {
    let path = tempfile::tempdir().unwrap();
    File::create(path.path().join("old")).unwrap();
    let folder = File::open(&path).unwrap();
    let request = opcode::OpenAt::new(Fd(folder.as_raw_fd()), c"new".as_ptr()).flags(O_CREAT);
    rig.submit(&[raw(request.build())]);
    assert_eq!(rig.wait_for(1), [(0, -EACCES)]);

    let run = Run::new(0).file(&folder);
    for kind in [false, true] {
        assert_eq!(
            errnos(rig, &run, |b| open(b, "old", O_RDONLY, kind)),
            [0; 3]
        );
        let creating = errnos(rig, &run, |b| open(b, "new", O_CREAT, kind));
        assert_eq!(creating, [EACCES; 3]);
    }
    assert!(!path.path().join("new").exists());
}

#[test]
fn a_filter_that_forbids_an_open_forbids_it_in_a_compound() {
    for mut rig in Rig::all() {
        forbid_creating(rig.ring.as_raw_fd());
        check_creating_is_forbidden(&mut rig);
    }
}

#[test]
fn a_ring_inherits_its_threads_filters_and_can_only_add_to_them() {
    let thread = std::thread::spawn(|| {
        forbid_creating(THREAD);
        for mut rig in Rig::all() {
            check_creating_is_forbidden(&mut rig);
            register(rig.ring.as_raw_fd(), opcode::OpenAt::CODE, 0, always(true));
            check_creating_is_forbidden(&mut rig);
        }
    });
    thread.join().unwrap();
}

#[test]
fn a_run_in_flight_obeys_a_new_filter_on_opens() {
    let path = tempfile::tempdir().unwrap();
    let folder = File::open(&path).unwrap();
    let program = build(|b| {
        b.step(R0, Step::read(1, Span::new(0, 1)));
        let step = open(b, "new", O_CREAT, false);
        b.step(R0, step);
    });
    for mut rig in Rig::asynchronous() {
        let (ours, mut peer) = socket_pair();
        let run = Run::new(0).file(&folder).file(&ours);
        rig.start(&run, &program);
        forbid_creating(rig.ring.as_raw_fd());
        peer.write_all(b"x").unwrap();
        assert_eq!(rig.finish(&run).failure().2, EACCES);
    }
}

#[test]
fn a_filter_sees_the_family_of_a_socket() {
    let socket = |domain: i32| Step::Socket {
        domain: domain.into(),
        kind: libc::SOCK_STREAM as _,
        protocol: 0,
        slot: None,
    };
    for mut rig in Rig::all() {
        let filter = deny_if(ARGUMENTS, BPF_JEQ, libc::AF_INET as u32);
        register(rig.ring.as_raw_fd(), opcode::Socket::CODE, 0, filter);
        for (family, errno) in [(libc::AF_UNIX, 0), (libc::AF_INET, EACCES)] {
            assert_eq!(
                errnos(&mut rig, &Run::new(0), |_| socket(family)),
                [errno; 3]
            );
        }
    }
}

#[test]
fn a_filter_sees_the_port_of_a_connect() {
    let [open, closed] = [0; 2].map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
    let port = closed.local_addr().unwrap().port();
    for mut rig in Rig::all() {
        let filter = deny_if(ARGUMENTS + 4, BPF_JEQ, port.to_be().into());
        register(rig.ring.as_raw_fd(), opcode::Connect::CODE, 0, filter);
        for (peer, errno) in [(&open, 0), (&closed, EACCES)] {
            let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None);
            let socket = socket.unwrap();
            let seen = errnos(&mut rig, &Run::new(0).file(&socket), |b| Step::Connect {
                file: 0.into(),
                address: b.data(&loopback_address(peer)),
            });
            assert_eq!(seen, [errno; 3]);
        }
    }
}

#[test]
fn a_program_with_a_step_that_a_filter_forbids_does_nothing() {
    let program = build(|b| {
        say(b, "too early");
        sleep(b, 1);
    });
    let nap = cosy_sys::COSY_OP_SLEEP as u8;
    let index = program.iter().position(|sqe| sqe.0[0] == nap).unwrap() as u32;
    for forbidden in [nap, opcode::Timeout::CODE] {
        let (mut rig, file) = (Rig::new(Mode::Plain, 1), file_with(b""));
        register(rig.ring.as_raw_fd(), forbidden, 0, always(false));
        for start in [Rig::run, Rig::run_inline] {
            let outcome = start(&mut rig, &Run::new(0).file(&file), &program);
            assert_eq!(outcome.failure(), (index, Reason::Step, EACCES));
        }
        assert_eq!(contents(&file), b"");
        let allowed = build(|b| say(b, "yes"));
        rig.run(&Run::new(0).file(&file), &allowed).unwrap();
        assert_eq!(contents(&file), b"yes");
    }
}

#[test]
fn denying_the_rest_denies_compounds_and_steps_that_were_not_named() {
    let (head, file) = (cosy_sys::IORING_OP_COSY_RUN as u8, file_with(b""));
    let (run, write) = (Run::new(0).file(&file), opcode::Write::CODE);
    for (named, result) in [
        (&[write][..], -EACCES),
        (&[head], -EACCES),
        (&[head, write], 0),
    ] {
        let mut rig = Rig::new(Mode::Plain, 1);
        for &opcode in named {
            register(rig.ring.as_raw_fd(), opcode, 0, always(true));
        }
        register(
            rig.ring.as_raw_fd(),
            opcode::Nop::CODE,
            DENY_REST,
            always(true),
        );
        rig.start(&run, &build(|b| say(b, "once")));
        assert_eq!(rig.wait_for(1), [(0, result)]);
    }
    assert_eq!(contents(&file), b"once");
}
