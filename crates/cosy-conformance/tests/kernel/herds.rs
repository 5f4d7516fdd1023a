//! Many runs that wait to take from one file.

use crate::*;
use io_uring::types::CancelBuilder;
use std::net::UdpSocket;
use std::os::fd::OwnedFd;

/// The reading and the writing end of a UDP socket, a pipe and a stream.
fn channels() -> [(File, File); 3] {
    let [reader, writer] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    writer.connect(reader.local_addr().unwrap()).unwrap();
    let (pipe, stream) = (std::io::pipe().unwrap(), socket_pair());
    let ends: [(OwnedFd, OwnedFd); 3] = [
        (reader.into(), writer.into()),
        (pipe.0.into(), pipe.1.into()),
        (stream.0.into(), stream.1.into()),
    ];
    ends.map(|(reader, writer)| (reader.into(), writer.into()))
}

/// Parks runs that each take a byte from `file`.
fn gather(rig: &mut Rig, file: &File, numbers: std::ops::Range<u64>) {
    let program = rig.load(&build(listen));
    let heads = Vec::from_iter(numbers.map(|n| rig.head(&Run::new(n).file(file), &program)));
    heads.chunks(250).for_each(|heads| rig.submit(heads));
    rig.assert_quiet();
}

#[test]
fn one_message_wakes_one_of_a_thousand_runs() {
    for (reader, mut writer) in channels() {
        let runs = scaled(1000);
        let mut rig = Rig::new(Mode::Plain, runs as u32);
        gather(&mut rig, &reader, 0..runs);
        for number in 0..10 {
            writer.write_all(b"x").unwrap();
            assert_eq!(rig.wait_for(1), [(number, 0)]);
        }
        // A run that was woken for nothing has parked again. On a slow machine, so may one that was made to rest.
        let parks = rig.counter("CosyParks");
        assert!((runs..=runs + 10).contains(&parks), "{parks}");
    }
}

#[test]
fn a_run_that_leaves_data_wakes_the_next_and_the_end_wakes_all() {
    for mut rig in Rig::asynchronous() {
        for (reader, mut writer) in channels().into_iter().skip(1) {
            gather(&mut rig, &reader, 0..8);
            writer.write_all(b"abc").unwrap();
            assert_eq!(rig.wait_for(3), [(0, 0), (1, 0), (2, 0)]);
            drop(writer);
            assert_eq!(rig.wait_for(5), Vec::from_iter((3..8).map(|n| (n, 0))));
        }
    }
}

#[test]
fn a_run_that_peeks_or_polls_takes_no_wake_up_from_another() {
    let peek: Body = |b| b.step(R0, recv(Span::new(0, 1), libc::MSG_PEEK, false));
    for mut rig in Rig::asynchronous() {
        for look in [peek, poll] {
            let [(reader, mut writer), ..] = channels();
            rig.start(&Run::new(0).file(&reader), &build(look));
            gather(&mut rig, &reader, 1..2);
            writer.write_all(b"x").unwrap();
            assert_eq!(rig.wait_for(2), [(0, 0), (1, 0)]);
        }
    }
}

#[test]
fn a_run_that_is_woken_and_then_canceled_passes_the_message_on() {
    // Nothing resumes a run of this ring before the next submission has been issued.
    let mut rig = Rig::new(Mode::DeferTaskrun, 3);
    for (reader, mut writer) in channels() {
        gather(&mut rig, &reader, 0..2);
        writer.write_all(b"x").unwrap();
        rig.submit(&[cancel(CancelBuilder::user_data(0))]);
        assert_eq!(rig.wait_for(3)[..2], [(0, -ECANCELED), (1, 0)]);
    }
}

#[test]
fn an_error_reaches_a_run_and_leaves_the_others_waiting() {
    let (mut rig, [(closed, mut socket), ..]) = (Rig::new(Mode::Plain, 3), channels());
    // It takes only its own messages from now on, so the others are refused.
    let closed = UdpSocket::from(OwnedFd::from(closed));
    closed.connect(closed.local_addr().unwrap()).unwrap();
    gather(&mut rig, &socket, 0..3);
    socket.write_all(b"x").unwrap();
    assert_eq!(rig.wait_for(1)[0].1, -libc::ECONNREFUSED);
    assert_eq!(rig.counter("CosyActive"), 2);
}
