//! A socket's timeouts are its own, and a run obeys them as a thread does.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use cosy::{Compound, ErrorKind, cosy};
use rustix::net::sockopt::{self, Timeout};

use crate::fixtures::*;
use crate::support::Runner;
use crate::watch::*;

cosy! {
    fn read_once(mut from: &File) -> Result<()> {
        from.read(&mut [0u8; 8]).map(|_| ())
    }

    fn read_all(mut from: &TcpStream) -> Result<()> {
        while from.read(&mut [0u8; 8])? != 0 {}
        Ok(())
    }

    fn accept_once(listener: &TcpListener) -> Result<()> {
        listener.accept().map(|_| ())
    }

    fn read_would_block(mut from: &TcpStream) -> bool {
        from.read(&mut [0u8; 8]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    fn write_once(mut to: &UnixStream, bytes: &[u8]) -> Result<usize> {
        to.write(bytes)
    }

    fn write_for_ever(mut to: &TcpStream) -> Result<()> {
        let bytes = [0u8; 65536];
        loop {
            to.write_all(&bytes)?;
        }
    }

    fn set_timeouts(socket: &TcpStream, read: Option<Duration>, write: Option<Duration>) -> Result<()> {
        socket.set_read_timeout(read)?;
        socket.set_write_timeout(write)
    }
}

#[track_caller]
fn assert_times_out(runner: &Runner, compound: Compound<'_, ()>) {
    let start = Instant::now();
    let error = runner.run(compound).unwrap_err();
    // The kernel counts a timeout in ticks, of which the first may be nearly over.
    assert!(start.elapsed() >= SHORT / 2);
    assert_eq!(
        (error.kind(), error.io_kind(), error.errno()),
        (ErrorKind::TimedOut, io::ErrorKind::WouldBlock, libc::EAGAIN)
    );
}

#[test]
fn a_read_timeout_that_was_set_before_the_run_applies() {
    each(EVERY_WAY, |runner| {
        for channel in [Channel::Tcp, Channel::Unix, Channel::Udp] {
            let (near, _far) = channel.ends();
            sockopt::set_socket_timeout(&near, Timeout::Recv, Some(SHORT)).unwrap();
            assert_times_out(runner, read_once(&near));
            assert_times_out(runner, read_all(&near));
            assert!(runner.run(read_would_block(&near)).unwrap());
        }
    });
}

#[test]
fn an_accept_obeys_the_read_timeout_of_its_listener() {
    each(EVERY_WAY, |runner| {
        let listener = listener();
        sockopt::set_socket_timeout(&listener, Timeout::Recv, Some(SHORT)).unwrap();
        assert_times_out(runner, accept_once(&listener));
    });
}

#[test]
fn a_write_timeout_that_was_set_before_the_run_applies() {
    each(EVERY_WAY, |runner| {
        for channel in [Channel::Tcp, Channel::Unix] {
            let (far, near) = channel.ends();
            sockopt::set_socket_recv_buffer_size(&far, 32768).unwrap();
            sockopt::set_socket_send_buffer_size(&near, 32768).unwrap();
            sockopt::set_socket_timeout(&near, Timeout::Send, Some(SHORT)).unwrap();
            assert_times_out(runner, write_for_ever(&near));
        }
    });
}

#[test]
fn a_write_that_times_out_after_some_bytes_gives_their_count() {
    each(EVERY_WAY, |runner| {
        let ((near, mut far), content) = (unix_pair(), pattern(300_000));
        sockopt::set_socket_send_buffer_size(&near, 32768).unwrap();
        near.set_write_timeout(Some(SHORT)).unwrap();
        let len = runner.run(write_once(&near, &content)).unwrap();
        assert!((1..content.len()).contains(&len), "{len}");
        drop(near);
        let mut received = Vec::new();
        far.read_to_end(&mut received).unwrap();
        assert!(received == content[..len]);
    });
}

#[test]
fn timeouts_that_a_block_sets_stay_with_the_socket() {
    each(EVERY_WAY, |runner| {
        let (near, _far) = tcp_pair();
        let [read, write] = [3, 5].map(|seconds| Some(Duration::from_secs(seconds)));
        for (read, write) in [(read, write), (None, read), (Some(SHORT), None)] {
            runner.run(set_timeouts(&near, read, write)).unwrap();
            assert_eq!(near.read_timeout().unwrap().is_some(), read.is_some());
            assert_eq!(near.write_timeout().unwrap(), write);
        }
        assert_times_out(runner, read_all(&near));
    });
}
