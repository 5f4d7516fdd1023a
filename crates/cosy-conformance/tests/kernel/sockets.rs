//! A socket's own state, its timeouts above all, applies to steps as to syscalls.

use crate::*;
use libc::{EAGAIN, EINPROGRESS};
use rustix::net::sockopt::{self, Timeout};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

const TIMEOUT: Duration = Duration::from_millis(8);
const BYTES: u32 = Run::MEMORY_BYTES;

fn set_timeout(socket: &impl AsFd, which: Timeout) {
    sockopt::set_socket_timeout(socket, which, Some(TIMEOUT)).unwrap();
}

/// The errno of a step on `socket` that must have waited for its timeout, and the bytes that it moved.
#[track_caller]
fn time_out(rig: &mut Rig, socket: &impl AsRawFd, step: Step) -> (i32, u64) {
    let (run, start) = (patient(0).file(socket), Instant::now());
    let failure = rig.run(&run, &build(|b| b.step(R0, step))).unwrap_err();
    assert_eq!(failure.reason, Reason::Step, "{step:?}");
    assert!(start.elapsed() >= TIMEOUT);
    (failure.errno, failure.detail)
}

fn result_of(step: Step) -> Vec<Sqe> {
    build(|b| {
        b.step(R1, step);
        b.exit(1);
    })
}

/// A send and a write of the whole window.
#[rustfmt::skip]
fn sends(all: bool) -> [Step; 2] {
    let (file, buffer) = (0.into(), Span::new(0, BYTES));
    [
        Step::Send { file, buffer, flags: 0, all, zero_copy: false },
        Step::Write { file, buffer, offset: None, all },
    ]
}

/// Connections that hold much less than a window.
fn narrow_pairs() -> [(OwnedFd, File); 2] {
    let (ours, peer) = socket_pair();
    sockopt::set_socket_send_buffer_size(&ours, 16 << 10).unwrap();
    let listener = narrow_listener();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    sockopt::set_socket_send_buffer_size(&client, 16 << 10).unwrap();
    let server = listener.accept().unwrap().0;
    [
        (ours.into(), OwnedFd::from(peer).into()),
        (client.into(), OwnedFd::from(server).into()),
    ]
}

#[test]
fn a_receive_a_read_and_an_accept_time_out() {
    let buffer = Span::new(0, 8);
    for (mut rig, nonblocking) in Rig::all().zip([false, true].into_iter().cycle()) {
        let (ours, mut peer) = socket_pair();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        ours.set_nonblocking(nonblocking).unwrap();
        set_timeout(&ours, Timeout::Recv);
        set_timeout(&listener, Timeout::Recv);
        for step in [recv(buffer, 0, false), Step::read(0, buffer)] {
            assert_eq!(time_out(&mut rig, &ours, step), (EAGAIN, 0));
        }
        peer.write_all(b"abc").unwrap();
        assert_eq!(
            time_out(&mut rig, &ours, recv(buffer, 0, true)),
            (EAGAIN, 3)
        );
        assert_eq!(time_out(&mut rig, &listener, accept()), (EAGAIN, 0));
    }
}

#[test]
fn a_send_that_times_out_gives_its_count_and_then_eagain() {
    for (mut rig, which) in Rig::all().zip([0, 1].into_iter().cycle()) {
        for (ours, mut peer) in narrow_pairs() {
            set_timeout(&ours, Timeout::Send);
            let run = patient(0).file(&ours);
            let [first] = rig.run(&run, &result_of(sends(false)[which])).values();
            assert!(0 < first && first < BYTES.into(), "{first}");
            let (errno, more) = time_out(&mut rig, &ours, sends(true)[which]);
            drop(ours);
            let arrived = std::io::copy(&mut peer, &mut std::io::sink()).unwrap();
            assert_eq!((errno, arrived), (EAGAIN, first + more));
        }
    }
}

#[test]
fn a_send_goes_on_until_all_is_sent_unless_the_socket_is_nonblocking() {
    for (mut rig, which) in Rig::all().zip([0, 1].into_iter().cycle()) {
        let program = result_of(sends(false)[which]);
        rig.window.write(0, &pattern(BYTES as usize));
        for (ours, mut peer) in narrow_pairs() {
            let reader = std::thread::spawn(move || {
                let mut bytes = Vec::new();
                peer.read_to_end(&mut bytes).map(|_| bytes)
            });
            let count = rig.run(&Run::new(0).file(&ours), &program).values();
            drop(ours);
            assert_eq!(count, [BYTES.into()]);
            assert!(reader.join().unwrap().unwrap() == pattern(BYTES as usize));
        }
        for (ours, _peer) in narrow_pairs() {
            rustix::io::ioctl_fionbio(&ours, true).unwrap();
            let [count] = rig.run(&Run::new(0).file(&ours), &program).values();
            assert!(0 < count && count < BYTES.into(), "{count}");
        }
    }
}

#[test]
fn a_reset_ends_a_send_with_its_count_and_is_left_for_the_next() {
    let (mut rig, [_, (ours, peer)]) = (Rig::new(Mode::Plain, 1), narrow_pairs());
    let (run, program) = (Run::new(0).file(&ours), result_of(sends(false)[0]));
    rig.start(&run, &program);
    drop(peer);
    let [count] = rig.finish(&run).values();
    assert!(0 < count && count < BYTES.into(), "{count}");
    assert_eq!(rig.run(&run, &program).failure().2, libc::ECONNRESET);
}

#[test]
fn progress_starts_a_timeout_anew() {
    const GAP: u64 = 250 * MILLISECOND;
    let (mut rig, (ours, peer)) = (Rig::new(Mode::Plain, 2), socket_pair());
    ours.set_read_timeout(Some(Duration::from_nanos(4 * GAP)))
        .unwrap();
    let trickle = build(|b| {
        let top = b.here();
        sleep(b, GAP);
        say(b, "x");
        b.repeat(R1, 5, top);
    });
    let all = result_of(recv(Span::new(0, 5), 0, true));
    rig.start(&Run::new(0).file(&peer), &trickle);
    rig.start(&Run::new(1).file(&ours), &all);
    assert_eq!(rig.wait_for(2), [(0, 0), (1, 0)]);
}

#[test]
fn a_connect_to_a_full_queue_times_out() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    let socket = |family| rustix::net::socket(family, SocketType::STREAM, None).unwrap();
    let (tcp, unix) = (narrow_listener(), socket(AddressFamily::UNIX));
    rustix::net::bind(&unix, &SocketAddrUnix::new(&path).unwrap()).unwrap();
    rustix::net::listen(&unix, 0).unwrap();
    rustix::net::listen(&tcp, 0).unwrap();
    let _first = TcpStream::connect(tcp.local_addr().unwrap()).unwrap();
    let _first = UnixStream::connect(&path).unwrap();
    let family = (libc::AF_UNIX as u16).to_ne_bytes();
    let name = [&family, path.as_os_str().as_encoded_bytes()].concat();
    for mut rig in Rig::all() {
        for (family, address, errno) in [
            (AddressFamily::INET, &loopback_address(&tcp), EINPROGRESS),
            (AddressFamily::UNIX, &name, EAGAIN),
        ] {
            let client = socket(family);
            set_timeout(&client, Timeout::Send);
            rig.window.write(0, address);
            let (file, address) = (0.into(), Span::new(0, address.len() as u32));
            let step = Step::Connect { file, address };
            assert_eq!(time_out(&mut rig, &client, step), (errno, 0));
        }
    }
}

#[test]
fn a_step_sets_and_clears_each_timeout() {
    let set = build(|b| {
        let (file, sending, nanoseconds) = (0.into(), R1.into(), R2.into());
        #[rustfmt::skip]
        b.step(R0, Step::SocketTimeout { file, sending, nanoseconds });
    });
    for mut rig in Rig::all() {
        let (ours, _peer) = socket_pair();
        let mut after = |sending, nanoseconds| {
            let run = Run::new(0).file(&ours).value(sending).value(nanoseconds);
            rig.run(&run, &set).unwrap();
            (ours.read_timeout().unwrap(), ours.write_timeout().unwrap())
        };
        let long = Some(Duration::from_millis(2500));
        assert_eq!(after(0, 2500 * MILLISECOND), (long, None));
        assert!(matches!(after(7, 1), (read, Some(write)) if read == long && write < TIMEOUT));
        assert_eq!(after(1, 0), (long, None));
        assert_eq!(after(0, 0), (None, None));
        let file = file_with(b"");
        let failure = rig.run(&Run::new(0).file(&file), &set).failure();
        assert_eq!(failure.2, libc::ENOTSOCK);
    }
}

#[test]
fn a_poll_ignores_a_sockets_timeout() {
    let (mut rig, (ours, _peer)) = (Rig::new(Mode::Plain, 1), socket_pair());
    set_timeout(&ours, Timeout::Recv);
    let run = Run {
        deadline_ns: 50 * MILLISECOND,
        ..Run::new(0).file(&ours)
    };
    assert_eq!(rig.run(&run, &build(poll)).failure().1, Reason::Deadline);
}

#[test]
fn a_receive_waits_for_the_low_water_mark() {
    let (mut rig, (ours, mut peer)) = (Rig::new(Mode::Plain, 1), socket_pair());
    let (fd, mark) = (ours.as_raw_fd(), 4_i32);
    let option = (&raw const mark).cast();
    // SAFETY: `mark` outlives the call.
    let result = unsafe { libc::setsockopt(fd, libc::SOL_SOCKET, libc::SO_RCVLOWAT, option, 4) };
    assert_eq!(result, 0);
    let run = Run::new(0).file(&ours);
    peer.write_all(b"ab").unwrap();
    rig.start(&run, &result_of(recv(Span::new(0, 8), 0, false)));
    peer.write_all(b"cde").unwrap();
    assert_eq!(rig.finish(&run).values(), [5]);
    assert_eq!(rig.window.read(0, 5), b"abcde");
}

#[test]
fn a_udp_socket_that_is_shut_for_reading_gives_its_messages_and_then_zero() {
    for (mut rig, nonblocking) in Rig::all().zip([false, true].into_iter().cycle()) {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(socket.local_addr().unwrap()).unwrap();
        socket.send(b"abc").unwrap();
        socket.peek(&mut [0]).unwrap();
        socket.set_nonblocking(nonblocking).unwrap();
        rustix::net::shutdown(&socket, rustix::net::Shutdown::Read).unwrap();
        let (run, buffer) = (patient(0).file(&socket), Span::new(0, 8));
        let (recv, read) = (recv(buffer, 0, false), Step::read(0, buffer));
        let counts = [recv, recv, read].map(|step| rig.run(&run, &result_of(step)).values());
        assert_eq!(counts, [[3], [0], [0]]);
    }
}

#[test]
fn a_receive_of_no_bytes_waits_and_takes_a_message() {
    let (mut rig, nothing) = (Rig::new(Mode::Plain, 1), Span::new(0, 0));
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(socket.local_addr().unwrap()).unwrap();
    set_timeout(&socket, Timeout::Recv);
    let mut run = |step| rig.run(&Run::new(0).file(&socket), &result_of(step));
    assert_eq!(run(Step::read(0, nothing)).values(), [0]);
    assert_eq!(run(recv(nothing, 0, true)).values(), [0]);
    socket.send(b"abc").unwrap();
    while socket.peek(&mut [0]).is_err() {}
    assert_eq!(run(recv(nothing, 0, false)).values(), [0]);
    assert_eq!(run(recv(nothing, 0, false)).failure().2, EAGAIN);
}
