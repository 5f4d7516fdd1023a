//! A run of one read, receive or accept takes nothing that it does not deliver.

use std::io::{Read, Seek, Write};
use std::net::TcpStream;
use std::task::Poll;
use std::thread;
use std::time::Duration;

use cosy::{Compound, Shared, cosy};

use crate::fixtures::*;
use crate::support::{Runner, poll_once, scaled};
use crate::watch::*;

cosy! {
    fn read_once(mut from: &File, into: &mut [u8]) -> Result<usize> {
        from.read(into)
    }

    fn receive_once(socket: &UdpSocket) -> Result<(usize, [u8; 8])> {
        let mut message = [0u8; 8];
        let len = socket.recv(&mut message)?;
        Ok((len, message))
    }

    fn accept_once(listener: &TcpListener) -> Result<TcpStream> {
        Ok(listener.accept()?.0)
    }
}

/// Starts a run that has to wait, lets `arrive` end the wait, and drops the run without another poll.
fn abandon<T>(runner: &Runner, compound: Compound<'_, T>, arrive: impl FnOnce()) {
    let mut run = runner.start(compound);
    assert!(poll_once(&mut run).is_pending());
    settle(runner);
    arrive();
    settle(runner);
    drop(run);
    settle(runner);
}

/// Runs `compound` as an arm of a `select!` whose other arm is a tick.
fn race<T>(runner: &Runner, compound: Compound<'_, T>) -> Option<T> {
    runner.block_on(async {
        tokio::select! {
            result = runner.start(compound) => Some(result.unwrap()),
            () = tokio::time::sleep(Duration::from_millis(1)) => None,
        }
    })
}

/// A pause that is sometimes shorter than the tick and sometimes longer.
fn pause(turn: usize) {
    thread::sleep(Duration::from_micros(turn as u64 * 370 % 2500));
}

#[test]
fn a_dropped_read_leaves_the_bytes_that_had_arrived() {
    each(ASYNC, |runner| {
        for channel in Channel::ALL {
            for is_nonblocking in [false, true] {
                let (mut near, mut far) = channel.ends();
                set_nonblocking(&near, is_nonblocking);
                let mut bytes = [0; 8];
                let arrive = || far.write_all(b"first").unwrap();
                abandon(runner, read_once(&near, &mut bytes), arrive);
                set_nonblocking(&near, false);
                far.write_all(b"later").unwrap();
                near.read_exact(&mut bytes[..5]).unwrap();
                assert_eq!(&bytes[..5], b"first");
            }
        }
    });
}

#[test]
fn a_dropped_receive_leaves_its_datagram() {
    each(ASYNC, |runner| {
        let (near, far) = udp_pair();
        let near = Shared::new(near);
        let arrive = || assert_eq!(far.send(b"first").unwrap(), 5);
        abandon(runner, receive_once(&near), arrive);
        far.send(b"later").unwrap();
        let (len, message) = runner.run(receive_once(&near)).unwrap();
        assert_eq!(&message[..len], b"first");
    });
}

#[test]
fn a_dropped_accept_leaves_its_client() {
    each(ASYNC, |runner| {
        for is_nonblocking in [false, true] {
            let listener = listener();
            listener.set_nonblocking(is_nonblocking).unwrap();
            let connect = || TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let mut clients = Vec::new();
            abandon(runner, accept_once(&listener), || clients.push(connect()));
            runner.wait_until(|| is_readable(&listener));
            clients.push(connect());
            for client in &clients {
                let accepted = runner.run(accept_once(&listener)).unwrap();
                assert_eq!(accepted.peer_addr().unwrap(), client.local_addr().unwrap());
            }
        }
    });
}

#[test]
fn a_dropped_read_of_a_cold_file_leaves_its_position() {
    each(ASYNC, |runner| {
        let content = pattern(4 * PAGE);
        for flags in [0, libc::O_DIRECT] {
            let mut file = reopen(&file_of(&content), flags);
            for expected in content.chunks(PAGE) {
                evict(&file);
                let (before, mut page) = (file.stream_position().unwrap(), [0; PAGE]);
                let mut run = runner.start(read_once(&file, &mut page));
                let first = poll_once(&mut run);
                settle(runner);
                drop(run);
                settle(runner);
                let len = match first {
                    Poll::Ready(len) => len,
                    Poll::Pending => {
                        assert_eq!(file.stream_position().unwrap(), before);
                        runner.run(read_once(&file, &mut page))
                    }
                };
                assert_eq!(len.unwrap(), PAGE);
                assert!(page == expected);
            }
        }
    });
}

#[test]
fn a_select_between_a_read_and_a_tick_loses_no_bytes() {
    each(ASYNC, |runner| {
        for channel in [Channel::Pipe, Channel::Tcp] {
            let (near, mut far) = channel.ends();
            let sent = pattern(scaled(50));
            let mut received = Vec::new();
            thread::scope(|scope| {
                scope.spawn(|| {
                    for (turn, &byte) in sent.iter().enumerate() {
                        pause(turn);
                        far.write_all(&[byte]).unwrap();
                    }
                    drop(far);
                });
                let mut bytes = [0; 16];
                loop {
                    match race(runner, read_once(&near, &mut bytes)) {
                        Some(0) => break,
                        len => received.extend(&bytes[..len.unwrap_or(0)]),
                    }
                }
            });
            assert_eq!(sent, received as Vec<u8>);
        }
    });
}

#[test]
fn a_timeout_around_an_accept_loses_no_clients() {
    each(ASYNC, |runner| {
        let listener = Shared::new(listener());
        let address = listener.local_addr().unwrap();
        let clients = thread::spawn(move || {
            let connect = |turn| {
                pause(turn);
                TcpStream::connect(address).unwrap()
            };
            (0..scaled(50)).map(connect).collect::<Vec<_>>()
        });
        let mut accepted = 0;
        while !clients.is_finished() {
            accepted += race(runner, accept_once(&listener)).iter().count();
        }
        let clients = clients.join().unwrap();
        runner.wait_until(|| {
            accepted += race(runner, accept_once(&listener)).iter().count();
            accepted == clients.len()
        });
    });
}
