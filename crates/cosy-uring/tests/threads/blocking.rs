//! A run that blocks can be ended, and stalls no other.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use cosy::{ErrorKind, Shared, cosy};
use rustix::net::sockopt;

use crate::fixtures::*;
use crate::support::poll_once;
use crate::watch::*;

cosy! {
    fn write_for_ever(mut to: &File) -> Result<()> {
        let bytes = [b'x'; 10_000];
        loop {
            to.write_all(&bytes)?;
        }
    }

    fn close_then_sleep(socket: TcpStream) {
        drop(socket);
        thread::sleep(Duration::from_millis(1));
    }

    fn sleep_then_close(_socket: TcpStream, time: Duration) {
        thread::sleep(time);
    }

    fn wait_beside(_socket: &TcpStream, mut gate: File) -> Result<()> {
        while gate.read(&mut [0u8; 1])? != 0 {}
        Ok(())
    }
}

const HOUR: Duration = Duration::from_secs(3600);

/// The master of a pseudo-terminal, which nobody reads, and the terminal.
#[test]
fn a_deadline_ends_a_write_to_a_full_terminal() {
    each(EVERY_WAY, |runner| {
        let (_master, terminal) = terminal();
        let error = runner.run(write_for_ever(&terminal).deadline(2 * SHORT));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Deadline);
    });
}

#[test]
fn a_cancel_ends_a_write_to_a_full_terminal() {
    each(ASYNC, |runner| {
        let (master, terminal) = terminal();
        let mut run = runner.start(write_for_ever(&terminal));
        assert!(poll_once(&mut run).is_pending());
        runner.wait_until(|| is_readable(&master));
        (0..5).for_each(|_| settle(runner));
        let error = runner.block_on(run.cancel()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Canceled);
    });
}

/// A socket whose close waits until the other, which has not read its data, is closed.
fn lingering_pair() -> (TcpStream, TcpStream) {
    let (mut near, far) = tcp_pair();
    sockopt::set_socket_recv_buffer_size(&far, 4096).unwrap();
    sockopt::set_socket_send_buffer_size(&near, 200_000).unwrap();
    sockopt::set_socket_linger(&near, Some(HOUR)).unwrap();
    near.set_nonblocking(true).unwrap();
    while near.write(&[0; 65536]).is_ok() {}
    near.set_nonblocking(false).unwrap();
    (near, far)
}

#[test]
fn a_lingering_close_stalls_no_other_run() {
    each(CONCURRENT, |runner| {
        let at_the_end = |socket| sleep_then_close(socket, Duration::from_millis(1));
        let closes: [&dyn Fn(_) -> _; 2] = [&close_then_sleep, &at_the_end];
        for close in closes {
            let (near, far) = lingering_pair();
            let runs = vec![close(near), sleep_then_close(far, SHORT)];
            runner.run_all(runs).into_iter().for_each(Result::unwrap);
        }
    });
}

#[test]
fn the_lingering_close_of_a_dropped_run_stalls_no_other() {
    each(ASYNC, |runner| {
        let (near, far) = lingering_pair();
        let mut run = runner.start(sleep_then_close(near, HOUR));
        assert!(poll_once(&mut run).is_pending());
        settle(runner);
        drop(run);
        runner.run(sleep_then_close(far, SHORT)).unwrap();
    });
}

#[test]
fn the_lingering_close_of_a_shared_socket_by_its_last_run_stalls_no_other() {
    each(ASYNC, |runner| {
        let ((near, far), (gate, opener)) = (lingering_pair(), Channel::Pipe.ends());
        let near = Shared::new(near);
        let run = runner.start(wait_beside(&near, gate));
        runner.block_on(run.detach()).unwrap();
        drop((near, opener));
        runner.run(sleep_then_close(far, SHORT)).unwrap();
    });
}
