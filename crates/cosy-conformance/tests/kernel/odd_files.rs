//! Files whose polls mislead, or that need a user address.

use crate::whole_calls::write_once;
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

/// The dummy sound card's first device, for recording (`c`) or playing (`p`), set up and not yet started.
fn sound_device(direction: char) -> File {
    const HW_PARAMS: libc::Ioctl = 0xc260_4111;
    const PREPARE: libc::Ioctl = 0x4140;
    const INTERLEAVED_READS_AND_WRITES: u32 = 1 << 3;
    // The words of a `struct snd_pcm_hw_params` that leaves all but the access to the driver: flags, 8 masks of 8
    // words, 21 intervals of 3, and the mask of what to choose.
    let mut params = [0u32; 152];
    params[1] = INTERLEAVED_READS_AND_WRITES;
    params[9..25].fill(u32::MAX);
    (0..12).for_each(|interval| params[66 + 3 * interval] = u32::MAX);
    params[128] = u32::MAX;
    let path = format!("/dev/snd/pcmC0D0{direction}");
    let device = File::options().read(true).write(true).open(path).unwrap();
    // SAFETY: `params` has the size that the first request names, and the second takes nothing.
    unsafe {
        assert_eq!(libc::ioctl(device.as_raw_fd(), HW_PARAMS, &mut params), 0);
        assert_eq!(libc::ioctl(device.as_raw_fd(), PREPARE), 0);
    }
    device
}

#[test]
fn a_sound_device_is_read_and_written() {
    let play = |bytes: fn(&mut Builder) -> Span| {
        build(|b| {
            let bytes = bytes(b);
            b.step(R1, write_once(None, bytes));
            b.exit(1);
        })
    };
    let plays = [
        play(|b| b.data(&[0x80; 1000])),
        play(|_| Span::new(0, 1000)),
    ];
    for mut rig in Rig::all() {
        // A second write to one device could come too late for it.
        for play in &plays {
            let speaker = sound_device('p');
            assert_eq!(rig.run(&Run::new(0).file(&speaker), play).values(), [1000]);
        }
        let microphone = sound_device('c');
        // It polls as readable only once a read has started it.
        let recorded = rig.run(&Run::new(0).file(&microphone), &read(1));
        assert_eq!(recorded.values(), [1]);
    }
}

#[test]
fn a_read_that_gives_nothing_does_not_wait_for_a_poll() {
    use rustix::fs::{CWD, Mode as Permissions, OFlags, mkfifoat};
    use rustix::termios::{OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};
    let (_master, terminal) = terminal_pair();
    let mut settings = tcgetattr(&terminal).unwrap();
    settings.make_raw();
    settings.special_codes[SpecialCodeIndex::VMIN] = 0;
    tcsetattr(&terminal, OptionalActions::Now, &settings).unwrap();

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fifo");
    mkfifoat(CWD, &path, Permissions::RUSR).unwrap();
    let without_writer = rustix::fs::open(&path, OFlags::NONBLOCK, Permissions::empty()).unwrap();
    rustix::fs::fcntl_setfl(&without_writer, OFlags::empty()).unwrap();

    for mut rig in Rig::all() {
        for file in [&terminal, &without_writer] {
            assert_eq!(rustix::io::read(file, &mut [0]), Ok(0));
            let run = Run {
                deadline_ns: 20_000 * MILLISECOND,
                ..Run::new(0).file(file)
            };
            assert_eq!(rig.run(&run, &read(1)).values(), [0]);
        }
    }
}
