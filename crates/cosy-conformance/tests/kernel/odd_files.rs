//! Files whose polls mislead, or that need a user address.

use crate::*;
use rustix::net::{Shutdown, shutdown};
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixDatagram, UnixListener};

fn read(len: u32) -> Vec<Sqe> {
    build(|b| {
        b.step(R1, Step::read(0, Span::new(0, len)));
        b.exit(1);
    })
}

#[test]
fn shutting_a_socket_down_ends_the_wait_for_it() {
    let (file, peer) = (0.into(), 0.into());
    let accept = build(|b| {
        b.step(
            R0,
            Step::Accept {
                file,
                peer,
                slot: None,
            },
        )
    });
    for mut rig in Rig::asynchronous() {
        let (ours, _peer) = UnixDatagram::pair().unwrap();
        let run = Run::new(0).file(&ours);
        rig.start(&run, &read(1));
        rig.assert_quiet();
        shutdown(&ours, Shutdown::Read).unwrap();
        assert_eq!(rig.finish(&run).values(), [0]);

        let folder = tempfile::tempdir().unwrap();
        let listener = UnixListener::bind(folder.path().join("socket")).unwrap();
        let run = Run::new(0).file(&listener);
        rig.start(&run, &accept);
        rig.assert_quiet();
        shutdown(&listener, Shutdown::Read).unwrap();
        assert_eq!(rig.finish(&run).failure(), (0, Reason::Step, EINVAL));
    }
}

#[test]
fn a_socket_that_polls_as_ready_for_nothing_is_waited_for_without_a_thread() {
    for mut rig in Rig::asynchronous() {
        let [ours, peer] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        // The timestamp of what it sends stays in its error queue, so it polls as POLLERR from then on.
        let stamps = libc::SOF_TIMESTAMPING_TX_SOFTWARE | libc::SOF_TIMESTAMPING_SOFTWARE;
        // SAFETY: `stamps` is 4 bytes long and outlives the call.
        let set = unsafe {
            let stamps = (&raw const stamps).cast();
            libc::setsockopt(
                ours.as_raw_fd(),
                libc::SOL_SOCKET,
                libc::SO_TIMESTAMPING,
                stamps,
                4,
            )
        };
        assert_eq!(set, 0);
        ours.send_to(b"x", peer.local_addr().unwrap()).unwrap();

        let run = Run::new(0).file(&ours);
        rig.start(&run, &read(8));
        rig.until("the run has looked again", |rig| {
            rig.counter("CosyParks") > 1
        });
        peer.send_to(b"abc", ours.local_addr().unwrap()).unwrap();
        assert_eq!(rig.finish(&run).values(), [3]);
        assert_eq!(rig.counter("CosyWorkerMoves"), 0);
    }
}

#[test]
fn a_device_that_never_polls_as_writable_is_written() {
    let log = File::options().write(true).open("/dev/kmsg").unwrap();
    let program = build(|b| say(b, "<7>a line from a compound\n"));
    for mut rig in Rig::all() {
        rig.run(&Run::new(0).file(&log), &program).unwrap();
    }
}

#[test]
fn a_long_read_of_a_device_leaves_the_rings_lock() {
    const LONGEST_INLINE: u32 = 4 << 20;
    let last = LONGEST_INLINE / Run::FRAME_ROOM;
    let (mut rig, null) = (
        Rig::new(Mode::Plain, last + 1),
        File::open("/dev/null").unwrap(),
    );
    let run = Run::new(last.into()).file(&null);
    // A read that gives no bytes spends no fuel, so only the length asked for can move the run.
    assert_eq!(rig.run(&run, &read(LONGEST_INLINE + 1)).values(), [0]);
    assert_eq!(rig.counter("CosyWorkerMoves"), 1);
    assert_eq!(rig.run(&run, &read(LONGEST_INLINE)).values(), [0]);
    assert_eq!(rig.counter("CosyWorkerMoves"), 1);
}

#[test]
fn a_windows_user_address_is_not_used_in_another_process() {
    // This file has no `read_iter`.
    let file = File::open("/proc/self/oom_score_adj").unwrap();
    let mut rig = Rig::new_blocking(Mode::Plain, 1);
    let program = rig.load(&build(|b| b.step(R0, Step::read_at(0, Span::new(0, 8), 0))));
    let run = Run::new(0).file(&file);
    rig.submit(&[rig.head(&run, &program)]);
    rig.finish(&run).unwrap();
    assert_eq!(rig.window.read(0, 2), b"0\n");

    rig.push(&[rig.head(&run, &program)]);
    // SAFETY: the child makes two syscalls and takes no lock.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(rig.ring.submit().is_err().into()),
            child => assert_eq!(libc::waitpid(child, std::ptr::null_mut(), 0), child),
        }
    }
    assert_eq!(rig.finish(&run).failure(), (0, Reason::Step, EFAULT));
}
