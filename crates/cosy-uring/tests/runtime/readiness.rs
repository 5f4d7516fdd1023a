//! What the user-space engines assume in order to save syscalls, and the cases in which it is false.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixDatagram;

use cosy::build::{Cond, Span, Step, Type};
use cosy::{Compound, Program, Shared};
use rustix::fs::{OFlags, fcntl_getfl};
use rustix::net::SendFlags;

use crate::kit::*;
use crate::support::{PATIENCE, async_runners, poll_once, runners};

/// Appends what its first file receives to its second, until the end of the first.
fn record() -> Program {
    program(|b| {
        let (space, again) = (b.reserve(64, 8), b.here());
        b.step(R3, recv(space, 0, false));
        b.step(
            NONE,
            Step::Send {
                file: 1.into(),
                buffer: Span::new(space.addr, R3),
                flags: 0,
                all: true,
                zero_copy: false,
            },
        );
        b.branch(Cond::Ne, Type::U64, R3, 0, again);
    })
}

/// Lets `record` wait on `socket`, has `burst` send all the rest at once, and gives what it got.
fn recorded(runner: &crate::support::Runner, socket: &impl AsFd, burst: impl FnOnce()) -> Vec<u8> {
    let ((log, mut reader), record) = (tcp_pair(), record());
    let compound = call(&record, with(socket).file(log.as_fd())).deadline(PATIENCE);
    let mut run = runner.start(compound);
    assert!(poll_once(&mut run).is_pending());
    runner.block_on(async { tokio::time::sleep(SHORT / 10).await });
    burst();
    runner.block_on(run).unwrap();
    log.shutdown(Shutdown::Write).unwrap();
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_short_receive_hides_neither_the_end_nor_what_follows_urgent_data() {
    for runner in async_runners() {
        // The second socket gets the fd number of the first.
        for urgent in [false, true] {
            let (ours, mut peer) = tcp_pair();
            peer.set_nodelay(true).unwrap();
            let burst = || {
                peer.write_all(b"one").unwrap();
                if urgent {
                    rustix::net::send(&peer, b"!", SendFlags::OOB).unwrap();
                }
                peer.write_all(b"two").unwrap();
                peer.shutdown(Shutdown::Write).unwrap();
            };
            assert_eq!(recorded(&runner, &Shared::new(ours), burst), b"onetwo");
        }
    }
}

#[test]
fn a_short_datagram_does_not_hide_the_next() {
    for runner in async_runners() {
        let (ours, peer) = UnixDatagram::pair().unwrap();
        let burst = || {
            for datagram in ["one", "two", ""] {
                peer.send(datagram.as_bytes()).unwrap();
            }
        };
        assert_eq!(recorded(&runner, &Shared::new(ours), burst), b"onetwo");
    }
}

#[test]
fn a_socket_is_watched_again_after_it_was_used_without_a_run() {
    for runner in async_runners() {
        let (ours, mut peer) = tcp_pair();
        let ours = Shared::new(ours);
        for _ in 0..3 {
            let mut run = runner.start(call(&READ, with(&ours).bytes(b"xx")).deadline(PATIENCE));
            assert!(poll_once(&mut run).is_pending());
            peer.write_all(b"a").unwrap();
            assert_eq!(runner.block_on(run).unwrap(), 1);
            peer.write_all(b"b").unwrap();
            runner.block_on(async { tokio::time::sleep(SHORT / 10).await });
            (&*ours).read_exact(&mut [0]).unwrap();
        }
    }
}

#[test]
fn an_opened_file_is_nonblocking_only_if_the_program_said_so() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for flags in [OFlags::empty(), OFlags::NONBLOCK] {
        let open = program(|b| {
            b.step(R1, Step::open(path(), flags.bits()));
            exit_with_file(b);
        });
        for runner in runners() {
            let open = Compound::new(&open, with_path(file.path()), |r| r.take_file(0).unwrap());
            let opened = runner.run(open).unwrap();
            assert_eq!(fcntl_getfl(opened).unwrap() & OFlags::NONBLOCK, flags);
        }
    }
}
