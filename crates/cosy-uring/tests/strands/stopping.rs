//! `STOP`.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;

use cosy::Program;
use cosy::build::{Builder, COSY_ERROR_STOPPED, Cond, Path, Step, Type};

use crate::family::assert_gives;
use crate::kit::*;
use crate::parts::*;
use crate::support::runners;

const STOPPED: u64 = -(COSY_ERROR_STOPPED as i64) as u64;

/// Stops a strand that is at `step`, and gives what that gave.
fn stopping_at(step: impl FnOnce(&mut Builder) -> Step) -> Program {
    program(|b| {
        let (step, begun, result) = (step(b), cell(b), cell(b));
        spawn(b, 1, |b| {
            increment(b, begun);
            stoppable(b, R2, step);
            b.store(Type::U64, result, R2);
        });
        await_count(b, begun, 1);
        stop(b, 1);
        join(b, 1);
        exit_with(b, result);
    })
}

#[test]
fn a_stopped_wait_takes_nothing() {
    let receive = stopping_at(|b| recv(bytes(b, 8), 0, false));
    let read = stopping_at(|b| Step::read(0, bytes(b, 8)));
    let (file, peer, slot) = (0.into(), 0.into(), None);
    let accept = stopping_at(|_| Step::Accept { file, peer, slot });
    for runner in runners() {
        let ((mut near, mut far), mut byte) = (tcp_pair(), [0]);
        assert_eq!(runner.run(call(&receive, with(&near))).unwrap(), STOPPED);
        far.write_all(b"x").unwrap();
        near.read_exact(&mut byte).unwrap();

        let (reader, mut writer) = std::io::pipe().unwrap();
        assert_eq!(runner.run(call(&read, with(&reader))).unwrap(), STOPPED);
        writer.write_all(b"x").unwrap();
        assert_eq!(heard(&reader), "x");

        let listener = listener();
        assert_eq!(runner.run(call(&accept, with(&listener))).unwrap(), STOPPED);
        let _client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        listener.accept().unwrap();
    }
}

#[test]
fn data_that_comes_with_the_stop_is_given_or_left() {
    let program = program(|b| {
        let (buffer, result) = (bytes(b, 8), cell(b));
        spawn(b, 1, |b| {
            stoppable(b, R2, recv(buffer, 0, false));
            b.store(Type::U64, result, R2);
        });
        b.step(NONE, sleep(SHORT));
        say(b, 1, "abc");
        stop(b, 1);
        join(b, 1);
        exit_with(b, result);
    });
    for runner in runners() {
        let (near, far) = std::os::unix::net::UnixStream::pair().unwrap();
        let result = runner.run(call(&program, with(&near).file(far.as_fd())));
        let left = rustix::io::ioctl_fionread(&near).unwrap();
        assert!(matches!((result.unwrap(), left), (3, 0) | (STOPPED, 3)));
    }
}

#[test]
fn a_stop_ends_a_sleep_a_wait_and_the_open_of_a_fifo() {
    assert_gives(&stopping_at(|_| sleep(FOREVER)), Ok(STOPPED));
    let wait = stopping_at(|b| Step::Wait {
        address: cell(b),
        value: 0.into(),
    });
    for runner in runners() {
        let result = runner.run(call(&wait, cosy::Arguments::new()));
        assert!(matches!(result.unwrap(), STOPPED | 0));
    }
    let (_folder, path) = fifo();
    for flags in [libc::O_RDONLY, libc::O_WRONLY] {
        let name = path.as_os_str().as_bytes();
        let open = stopping_at(|b| Step::open(Path::new(b.data(name)), flags as u32));
        assert_gives(&open, Ok(STOPPED));
    }
}

#[test]
fn a_stopped_direct_read_is_waited_for() {
    let program = program(|b| {
        let (page, begun) = (b.reserve(4096, 4096), cell(b));
        spawn(b, 1, |b| {
            let again = b.here();
            stoppable(b, R2, Step::read_at(0, page, 0));
            b.branch(Cond::Eq, Type::U64, R2, 4096, again);
            b.store(Type::U64, begun, R2);
        });
        b.step(NONE, sleep(SHORT));
        stop(b, 1);
        join(b, 1);
        exit_with(b, begun);
    });
    let file = direct_file(4096);
    for runner in runners() {
        assert_eq!(runner.run(call(&program, with(&file))).unwrap(), STOPPED);
    }
}

#[test]
fn a_stop_lasts_and_spares_other_steps_and_other_tags() {
    let program = program(|b| {
        let (stopped, outcomes) = (cell(b), cell(b));
        for (tag, place) in [(1, 1), (2, 2), (1, 3)] {
            spawn(b, tag, |b| {
                await_count(b, stopped, place);
                for _ in 0..2 {
                    let (spared, done) = (b.label(), b.label());
                    stoppable(b, R2, sleep(std::time::Duration::ZERO));
                    b.branch(Cond::Eq, Type::U64, R2, 0, spared);
                    append(b, outcomes, 1);
                    b.jump(done);
                    b.bind(spared);
                    append(b, outcomes, 2);
                    b.bind(done);
                }
                increment(b, stopped);
            });
        }
        stop(b, 1);
        increment(b, stopped);
        join(b, 3);
        exit_with(b, outcomes);
    });
    assert_gives(&program, Ok(11_22_11));
}

#[test]
fn a_stop_after_the_end_does_not_reach_the_next_strand() {
    let program = program(|b| {
        let result = cell(b);
        spawn(b, 1, |_| {});
        b.step(NONE, sleep(SHORT));
        stop(b, 1);
        join(b, 1);
        spawn(b, 1, |b| {
            stoppable(b, R2, sleep(std::time::Duration::from_millis(1)));
            b.store(Type::U64, result, R2);
        });
        join(b, 1);
        exit_with(b, result);
    });
    assert_gives(&program, Ok(0));
}

#[test]
fn a_stopped_join_keeps_its_child() {
    let program = program(|b| {
        let (begun, result) = (cell(b), cell(b));
        spawn(b, 1, |b| {
            spawn(b, 2, |b| stoppable(b, R2, sleep(FOREVER)));
            increment(b, begun);
            stoppable(b, R2, Step::Join);
            b.store(Type::U64, result, R2);
            stop(b, 2);
            join(b, 1);
        });
        await_count(b, begun, 1);
        stop(b, 1);
        join(b, 1);
        exit_with(b, result);
    });
    assert_gives(&program, Ok(STOPPED));
}

#[test]
fn a_stopped_waiter_leaves_the_mutex_to_the_next() {
    let program = program(|b| {
        let (address, begun, order) = (cell(b), cell(b), cell(b));
        let (waits, poison) = (true, 0.into());
        b.step(NONE, Step::Lock { address, waits });
        spawn(b, 1, |b| {
            increment(b, begun);
            stoppable(b, R2, Step::Lock { address, waits });
            let done = b.label();
            b.branch(Cond::Ne, Type::U64, R2, 0, done);
            b.step(NONE, Step::Unlock { address, poison });
            b.bind(done);
        });
        await_count(b, begun, 1);
        spawn(b, 2, |b| {
            increment(b, begun);
            b.step(NONE, Step::Lock { address, waits });
            append(b, order, 2);
            b.step(NONE, Step::Unlock { address, poison });
        });
        await_count(b, begun, 2);
        append(b, order, 1);
        b.step(NONE, Step::Unlock { address, poison });
        stop(b, 1);
        join(b, 2);
        exit_with(b, order);
    });
    assert_gives(&program, Ok(12));
}
