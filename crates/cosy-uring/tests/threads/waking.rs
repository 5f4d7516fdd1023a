//! A run that waits is woken when it can go on, and costs nothing until then.

use std::cell::Cell;
use std::io::{Read, Write};
use std::pin::Pin;
use std::thread;

use cosy::{Shared, cosy};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::fixtures::*;
use crate::support::{Way, poll_once};
use crate::watch::*;

cosy! {
    fn take_byte(mut from: &File) -> Result<u8> {
        let mut byte = [0u8; 1];
        let _ = from.read(&mut byte)?;
        Ok(byte[0])
    }

    fn take_bytes_until_one_is_not_zero(mut from: &File) -> Result<u8> {
        let mut byte = [0u8; 1];
        while byte[0] == 0 {
            from.read_exact(&mut byte)?;
        }
        Ok(byte[0])
    }

    fn receive(socket: &UdpSocket) -> Result<usize> {
        socket.recv(&mut [0u8; 8])
    }

    fn count_datagrams(socket: &UdpSocket) -> Result<usize> {
        let mut count = 0;
        while socket.recv(&mut [0u8; 8])? != 0 {
            count += 1;
        }
        Ok(count)
    }

    fn tell_and_wait(mut peer: &UnixStream) -> Result<()> {
        peer.write_all(b"!")?;
        while peer.read(&mut [0u8; 8])? != 0 {}
        Ok(())
    }
}

const RECEIVERS: u8 = 200;

fn shut_for_reading(socket: &std::net::UdpSocket) {
    rustix::net::shutdown(socket, rustix::net::Shutdown::Read).unwrap();
}

#[test]
fn a_receive_on_a_udp_socket_that_is_shut_for_reading_gives_nothing() {
    each(EVERY_WAY, |runner| {
        for receive in [receive, count_datagrams] {
            let (near, _far) = udp_pair();
            shut_for_reading(&near);
            assert_eq!(runner.run(receive(&near)).unwrap(), 0);

            let (near, _far) = udp_pair();
            thread::scope(|scope| {
                scope.spawn(|| {
                    thread::sleep(SHORT / 2);
                    shut_for_reading(&near);
                });
                assert_eq!(runner.run(receive(&near)).unwrap(), 0);
            });
        }
    });
}

#[test]
fn each_of_200_receivers_on_one_file_gets_a_message() {
    each_natively(CONCURRENT, |runner| {
        for channel in [Channel::Udp, Channel::Pipe] {
            for take in [take_byte, take_bytes_until_one_is_not_zero] {
                let (near, mut far) = channel.ends();
                let near = Shared::new(near);
                let runs = (0..RECEIVERS).map(|_| take(&near)).collect();
                let results = thread::scope(|scope| {
                    scope.spawn(|| {
                        thread::sleep(SHORT);
                        for byte in 1..=RECEIVERS {
                            far.write_all(&[byte]).unwrap();
                            // A full socket would drop datagrams.
                            if byte % 50 == 0 {
                                eventually(|| !is_readable(&near));
                            }
                        }
                    });
                    runner.run_all(runs)
                });
                let mut bytes: Vec<_> = results.into_iter().map(Result::unwrap).collect();
                bytes.sort_unstable();
                assert_eq!(bytes, Vec::from_iter(1..=RECEIVERS));
            }
        }
    });
}

#[test]
fn one_message_wakes_few_of_200_tasks() {
    each_natively(ASYNC, |runner| {
        for channel in [Channel::Udp, Channel::Pipe] {
            let (near, mut far) = channel.ends();
            let (near, polls) = (Shared::new(near), &Cell::new(0));
            let start = |_| {
                let mut run = runner.start(take_byte(&near));
                std::future::poll_fn(move |context| {
                    polls.set(polls.get() + 1);
                    Pin::new(&mut run).poll(context)
                })
            };
            let mut tasks: FuturesUnordered<_> = (0..RECEIVERS).map(start).collect();
            while polls.get() < RECEIVERS.into() {
                assert!(poll_once(&mut tasks.next()).is_pending());
            }
            settle(runner);
            polls.set(0usize);
            for byte in 0..RECEIVERS {
                far.write_all(&[byte]).unwrap();
                assert_eq!(runner.block_on(tasks.next()).unwrap().unwrap(), byte);
            }
            let most = 4 * usize::from(RECEIVERS);
            assert!(polls.get() <= most, "{} polls", polls.get());
        }
    });
}

#[test]
fn a_message_reaches_a_waiting_run_when_those_before_it_are_dropped() {
    each(ASYNC, |runner| {
        for channel in [Channel::Udp, Channel::Pipe] {
            let (near, mut far) = channel.ends();
            let near = Shared::new(near);
            let mut others = [(); 4].map(|()| runner.start(take_byte(&near)));
            assert!(
                others[..2]
                    .iter_mut()
                    .all(|run| poll_once(run).is_pending())
            );
            // It is polled again only if it is woken.
            let mut survivor = FuturesUnordered::from_iter([runner.start(take_byte(&near))]);
            assert!(poll_once(&mut survivor.next()).is_pending());
            assert!(
                others[2..]
                    .iter_mut()
                    .all(|run| poll_once(run).is_pending())
            );
            settle(runner);
            far.write_all(&[7]).unwrap();
            settle(runner);
            drop(others);
            assert_eq!(runner.block_on(survivor.next()).unwrap().unwrap(), 7);
        }
    });
}

/// The threads of the whole machine whose sleep counts as iowait.
fn threads_in_iowait() -> usize {
    let text = std::fs::read_to_string("/proc/stat").unwrap();
    let count = text.split_once("procs_blocked ").unwrap().1.lines().next();
    count.unwrap().parse().unwrap()
}

#[test]
fn an_idle_run_does_not_count_as_iowait() {
    const RINGS: usize = 8;
    each_setting(&[Way::Async, Way::Batch, Way::Blocking], |engine, way| {
        let start = |_| {
            let (near, mut far) = unix_pair();
            let waiter = thread::spawn(move || runner(engine, way).run(tell_and_wait(&near)));
            far.read_exact(&mut [0]).unwrap();
            (far, waiter)
        };
        let waiters: Vec<_> = (0..RINGS).map(start).collect();
        // Others may wait for a disk now and then, but not so many all the time.
        let mut calm = 0;
        eventually(|| {
            calm = if threads_in_iowait() < RINGS {
                calm + 1
            } else {
                0
            };
            calm == 20
        });
        for (far, waiter) in waiters {
            drop(far);
            waiter.join().unwrap().unwrap();
        }
    });
}
