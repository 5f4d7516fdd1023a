//! Files and programs that a run could mistake for simpler ones.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::time::Duration;

use cosy::{Ring, Shared, cosy};
use rustix::fs::{FlockOperation, fcntl_lock};

use crate::fixtures::*;
use crate::support::{Runner, become_unprivileged, in_own_process, poll_once, rings};
use crate::watch::*;

cosy! {
    fn read_once(mut source: &File, into: &mut [u8]) -> Result<usize> {
        source.read(into)
    }

    #[inline(never)]
    fn next_byte(mut source: &File) -> Result<u8> {
        let mut byte = [0u8; 1];
        let _ = source.read(&mut byte)?;
        Ok(byte[0])
    }

    pub fn find_nonzero(source: &File) -> Result<()> {
        while next_byte(source)? == 0 {}
        Ok(())
    }

    fn note_after_open(mut log: &File, fifo: &Path) -> Result<()> {
        let _fifo = OpenOptions::new().write(true).open(fifo)?;
        log.write_all(b"opened")
    }

    fn note_after_nap(mut log: &File) -> Result<()> {
        thread::sleep(Duration::from_millis(20));
        log.write_all(b"late")
    }
}

#[test]
fn a_terminal_that_does_not_wait_for_input_reads_as_empty() {
    each(EVERY_WAY, |runner| {
        let (_master, terminal) = terminal();
        // SAFETY: all zeros is a valid `termios`, which the calls fill and read.
        unsafe {
            let mut modes: libc::termios = std::mem::zeroed();
            assert_eq!(libc::tcgetattr(terminal.as_raw_fd(), &raw mut modes), 0);
            modes.c_lflag &= !libc::ICANON;
            (modes.c_cc[libc::VMIN], modes.c_cc[libc::VTIME]) = (0, 1);
            assert_eq!(
                libc::tcsetattr(terminal.as_raw_fd(), libc::TCSANOW, &raw const modes),
                0
            );
        }
        assert_eq!(runner.run(read_once(&terminal, &mut [0; 8])).unwrap(), 0);
    });
}

#[test]
fn a_read_waits_for_the_sockets_low_water_mark() {
    each(EVERY_WAY, |runner| {
        for channel in [Channel::Tcp, Channel::Unix] {
            let ((ours, mut peer), mark) = (channel.ends(), 4i32);
            let (level, name, value) = (
                libc::SOL_SOCKET,
                libc::SO_RCVLOWAT,
                (&raw const mark).cast(),
            );
            // SAFETY: the option is one `int`.
            let result = unsafe { libc::setsockopt(ours.as_raw_fd(), level, name, value, 4) };
            assert_eq!(result, 0);
            peer.write_all(b"ab").unwrap();
            let rest = std::thread::spawn(move || {
                std::thread::sleep(SHORT);
                peer.write_all(b"cdef").map(|()| peer)
            });
            assert_eq!(runner.run(read_once(&ours, &mut [0; 8])).unwrap(), 6);
            rest.join().unwrap().unwrap();
        }
    });
}

#[test]
fn a_loop_around_a_shared_helpers_read_leaves_its_task() {
    each(ASYNC, |runner| {
        let zeros = File::open("/dev/zero").unwrap();
        let mut run = runner.start(find_nonzero(&zeros));
        assert!(poll_once(&mut run).is_pending());
        let error = runner.block_on(run.cancel()).unwrap_err();
        assert_eq!(error.kind(), cosy::ErrorKind::Canceled);
    });
}

#[test]
fn a_batch_that_has_returned_interrupts_no_later_syscall() {
    // Linux interrupts a thread some time after the close of an io_uring that it has used.
    let rings: Vec<_> = rings().collect();
    for ring in &rings {
        let log = file_of(b"");
        let run = note_after_nap(&log).deadline(Duration::from_millis(150));
        ring.run_batch([run], 1, |_, _| {}).unwrap();
        let (mut silent, _peer) = unix_pair();
        silent
            .set_read_timeout(Some(Duration::from_millis(250)))
            .unwrap();
        assert_eq!(
            silent.read(&mut [0]).unwrap_err().kind(),
            ErrorKind::WouldBlock
        );
    }
}

#[test]
fn a_run_that_sleeps_with_a_locked_file_can_be_detached() {
    each(ASYNC, |runner| {
        let (folder, log) = (tempfile::tempdir().unwrap(), file_of(b""));
        let fifo = fifo_in(folder.path(), "fifo");
        fcntl_lock(&log, FlockOperation::LockExclusive).unwrap();
        let mut run = runner.start(note_after_open(&log, &fifo));
        assert!(poll_once(&mut run).is_pending());
        settle(runner);
        runner.block_on(run.detach()).unwrap();
        let _reader = File::options().read(true).write(true).open(&fifo).unwrap();
        runner.wait_until(|| log.metadata().unwrap().len() == 6);
    });
}

#[test]
fn a_run_that_is_dropped_as_it_loses_the_kernel_engine_does_not_go_on() {
    in_own_process(|| {
        // SAFETY: the test has a process of its own, in which no other thread reads the environment.
        unsafe { std::env::remove_var("COSY_ENGINE") };
        let runners = ASYNC.iter().map(|&way| Runner::new(Ring::builder(), way));
        let runners: Vec<_> = runners.collect();
        let logs = [(); 2].map(|()| Shared::new(file_of(b"")));
        for runner in &runners {
            runner.run(note_after_nap(&logs[0])).unwrap();
        }
        become_unprivileged();
        for runner in &runners {
            let mut dropped = runner.start(note_after_nap(&logs[1]));
            let _ = poll_once(&mut dropped);
            drop(dropped);
            let before = logs[1].metadata().unwrap().len();
            (0..3).for_each(|_| runner.run(note_after_nap(&logs[0])).unwrap());
            assert_eq!(logs[1].metadata().unwrap().len(), before);
        }
    });
}
