//! The steps on sockets.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use cosy::build::{Operand, Span, Step};
use cosy::{Arguments, Compound, ErrorKind, Program, Shared};
use rustix::fs::{OFlags, fcntl_getfl};
use rustix::io::{FdFlags, fcntl_getfd};

use crate::kit::*;
use crate::support::{Way, runners};

const FILE: Operand = Operand::ZERO;

/// A `struct sockaddr_in` on the loopback address.
fn sockaddr(address: SocketAddr) -> Vec<u8> {
    let family = (libc::AF_INET as u16).to_ne_bytes();
    [
        &family[..],
        &address.port().to_be_bytes(),
        &[127, 0, 0, 1],
        &[0; 8],
    ]
    .concat()
}

fn returning_file<'a>(program: &'a Program, arguments: Arguments<'a>) -> Compound<'a, OwnedFd> {
    Compound::new(program, arguments, |results| results.take_file(0).unwrap())
}

fn dial() -> Program {
    program(|b| {
        let (domain, kind) = (libc::AF_INET.into(), libc::SOCK_STREAM as u64);
        let hello = b.data(b"hello");
        b.step(
            R3,
            Step::Socket {
                domain,
                kind,
                protocol: 0,
                slot: None,
            },
        );
        b.step(
            NONE,
            Step::Connect {
                file: R3.into(),
                address: Span::new(R1, R2),
            },
        );
        b.step(
            NONE,
            Step::Nodelay {
                file: R3.into(),
                on: 1.into(),
            },
        );
        b.step(NONE, send(hello, libc::MSG_MORE, true));
        b.step(
            NONE,
            Step::Shutdown {
                file: R3.into(),
                how: libc::SHUT_WR.into(),
            },
        );
        b.mov(R1, R3);
        exit_with_file(b);
    })
}

#[test]
fn a_run_connects_sends_and_returns_its_socket() {
    let dial = dial();
    for runner in runners() {
        let listener = listener();
        let address = sockaddr(listener.local_addr().unwrap());
        let socket = runner
            .run(returning_file(&dial, Arguments::new().bytes(&address)))
            .unwrap();
        assert_eq!(fcntl_getfd(&socket).unwrap(), FdFlags::CLOEXEC);
        assert!(!fcntl_getfl(&socket).unwrap().contains(OFlags::NONBLOCK));
        assert!(TcpStream::from(socket).nodelay().unwrap());
        assert_eq!(
            std::io::read_to_string(listener.accept().unwrap().0).unwrap(),
            "hello"
        );
    }
}

#[test]
fn a_refused_connection_is_the_steps_error() {
    let dial = dial();
    // A connected socket holds its port, and nothing listens there.
    let (_server, client) = tcp_pair();
    let address = sockaddr(client.local_addr().unwrap());
    for runner in runners() {
        let error = runner
            .run(call(&dial, Arguments::new().bytes(&address)))
            .unwrap_err();
        assert_eq!(
            (error.errno(), error.operation()),
            (libc::ECONNREFUSED, Some("connect"))
        );
    }
}

#[test]
fn accept_waits_and_gives_the_peers_address() {
    let accept = program(|b| {
        b.reserve(8, 8);
        b.step(
            R1,
            Step::Accept {
                file: FILE,
                peer: R2.into(),
                slot: None,
            },
        );
        exit_with_file(b);
    });
    for runner in runners() {
        for nonblocking in [false, true] {
            let listener = listener();
            listener.set_nonblocking(nonblocking).unwrap();
            let address = listener.local_addr().unwrap();
            let client = std::thread::spawn(move || {
                std::thread::sleep(SHORT);
                TcpStream::connect(address).unwrap()
            });
            let mut peer = [0xAA; 128];
            let socket = runner.run(returning_file(
                &accept,
                with(&listener).bytes_mut(&mut peer),
            ));
            let client = client.join().unwrap().local_addr().unwrap();
            assert_eq!(
                TcpStream::from(socket.unwrap()).peer_addr().unwrap(),
                client
            );
            assert_eq!(peer[..], [sockaddr(client), vec![0; 112]].concat());
        }
        let (connected, _peer) = tcp_pair();
        let error = runner
            .run(call(&accept, with(&connected).bytes(&[0; 128])))
            .unwrap_err();
        assert_eq!(error.errno(), libc::EINVAL);
    }
}

#[test]
fn runs_that_accept_on_one_blocking_listener_each_get_one_client_or_time_out() {
    let accept = Step::Accept {
        file: FILE,
        peer: 0.into(),
        slot: None,
    };
    let accept = timed_step(accept, Some(SHORT * 10));
    for runner in runners().filter(|runner| runner.way != Way::Blocking) {
        let listener: Shared<TcpListener> = Shared::new(listener());
        let connect = |_| TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let _clients = [0, 1, 2].map(connect);
        let results = runner.run_all((0..8).map(|_| call(&accept, with(&listener))).collect());
        let errors: Vec<_> = results
            .iter()
            .filter_map(|r| Some(r.as_ref().err()?.kind()))
            .collect();
        assert_eq!(errors, [ErrorKind::TimedOut; 5]);
    }
}

#[test]
fn a_step_waits_whether_or_not_its_file_is_nonblocking() {
    for runner in runners() {
        let (socket, peer) = UnixStream::pair().unwrap();
        let (pipe, writer) = std::io::pipe().unwrap();
        write_later(peer, b"abc");
        write_later(writer, b"abc");
        for file in [OwnedFd::from(pipe), socket.into()] {
            rustix::fs::fcntl_setfl(&file, OFlags::NONBLOCK).unwrap();
            assert_eq!(
                runner.run(call(&READ, with(&file).bytes(&[0; 8]))).unwrap(),
                3
            );
        }
    }
}

#[test]
fn recv_can_peek_and_can_decline_to_wait() {
    let [peek, hurry] =
        [libc::MSG_PEEK, libc::MSG_DONTWAIT].map(|f| one_step(recv(buffer(), f, false)));
    for runner in runners() {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let run = |program| {
            runner
                .run(call(program, with(&ours).bytes(&[0; 8])))
                .map_err(|e| e.errno())
        };
        assert_eq!(run(&hurry), Err(libc::EAGAIN));
        peer.write_all(b"abc").unwrap();
        assert_eq!(
            [run(&peek), run(&hurry), run(&hurry)],
            [Ok(3), Ok(3), Err(libc::EAGAIN)]
        );
        drop(peer);
        assert_eq!(run(&peek), Ok(0));
    }
}

#[test]
fn an_empty_transfer_does_not_wait() {
    let steps = [
        Step::read(0, buffer()),
        Step::write_all(0, buffer()),
        recv(buffer(), 0, true),
    ];
    for runner in runners() {
        let (ours, _peer) = tcp_pair();
        for step in steps.map(|step| timed_step(step, Some(SHORT))) {
            assert_eq!(
                runner.run(call(&step, with(&ours).bytes(b""))).unwrap(),
                0,
                "{step}"
            );
        }
    }
}

#[test]
fn poll_gives_only_the_events_that_were_asked_for() {
    let poll = |events: i16| {
        one_step(Step::Poll {
            file: FILE,
            events: events as u32,
        })
    };
    for runner in runners() {
        let (ours, peer) = tcp_pair();
        let events = |events| runner.run(call(&poll(events), with(&ours))).unwrap() as i16;
        assert_eq!(events(libc::POLLIN | libc::POLLOUT), libc::POLLOUT);
        write_later(peer.try_clone().unwrap(), b"x");
        assert_eq!(events(libc::POLLIN), libc::POLLIN);
        peer.shutdown(Shutdown::Write).unwrap();
        assert_eq!(events(libc::POLLRDHUP), libc::POLLRDHUP);
        assert_eq!(events(libc::POLLIN), libc::POLLIN);
    }
}

#[test]
fn every_waiting_step_can_time_out() {
    let poll = Step::Poll {
        file: FILE,
        events: libc::POLLIN as u32,
    };
    let (read, write) = (Step::read(0, buffer()), Step::write_all(0, buffer()));
    let bytes = vec![0; 1 << 20];
    for runner in runners() {
        let (socket, mut peer) = UnixStream::pair().unwrap();
        let (empty, _writer) = std::io::pipe().unwrap();
        let (_reader, full) = std::io::pipe().unwrap();
        let (socket, empty, full) = (OwnedFd::from(socket), empty.into(), full.into());
        let cases = [
            (read, &socket),
            (poll, &socket),
            (read, &empty),
            (write, &full),
            (sleep(SHORT * 1000), &full),
        ];
        for (step, file) in cases {
            let (step, start) = (timed_step(step, Some(SHORT)), Instant::now());
            let error = runner
                .run(call(&step, with(file).bytes(&bytes)))
                .unwrap_err();
            assert_eq!(
                (error.kind(), error.errno()),
                (ErrorKind::TimedOut, libc::ETIMEDOUT)
            );
            assert!(start.elapsed() >= SHORT);
        }
        let send = timed_step(send(buffer(), 0, true), Some(SHORT));
        let error = runner
            .run(call(&send, with(&socket).bytes(&bytes)))
            .unwrap_err();
        drop(socket);
        let arrived = peer.read_to_end(&mut Vec::new()).unwrap();
        assert_eq!(
            (error.kind(), error.progress()),
            (ErrorKind::TimedOut, arrived as u64)
        );
    }
}

#[test]
fn a_reader_and_a_writer_wait_on_one_socket_at_once() {
    let (write, bytes) = (one_step(Step::write_all(0, buffer())), pattern(1 << 20));
    for runner in runners().filter(|runner| runner.way != Way::Blocking) {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let ours = Shared::new(ours);
        let other = std::thread::spawn(move || {
            peer.read_exact(&mut vec![0; 1 << 20]).unwrap();
            peer.write_all(b"done").unwrap();
        });
        let runs = vec![
            call(&READ, with(&ours).bytes(&[0; 8])),
            call(&write, with(&ours).bytes(&bytes)),
        ];
        assert!(
            runner
                .run_all(runs)
                .into_iter()
                .map(Result::unwrap)
                .eq([4, 1 << 20])
        );
        other.join().unwrap();
    }
}
