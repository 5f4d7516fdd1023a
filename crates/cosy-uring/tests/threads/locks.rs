//! A run on a borrowed file leaves its locks as they were, and no fd behind.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::time::Duration;

use cosy::cosy;

use crate::fixtures::*;
use crate::support::{Runner, in_guest, in_own_process, open_fds, poll_once, scaled};
use crate::watch::*;

cosy! {
    fn sleep_and_read(file: &File, time: Duration) -> Result<u8> {
        thread::sleep(time);
        let mut byte = [0u8; 1];
        file.read_exact_at(&mut byte, 0)?;
        Ok(byte[0])
    }
}

const MOMENT: Duration = Duration::from_micros(50);

/// Gives `command` a write lock on one byte, and returns the kind of lock that it leaves there.
fn record_lock(file: &File, command: i32, byte: i64) -> Option<i32> {
    let mut lock = libc::flock {
        l_type: libc::F_WRLCK as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: byte,
        l_len: 1,
        l_pid: 0,
    };
    // SAFETY: the commands for locks take one `flock`.
    let result = unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) };
    (result == 0).then_some(lock.l_type.into())
}

/// The locks of an open file conflict with those of its process, so this sees ours too.
fn is_locked(file: &File, byte: i64) -> bool {
    record_lock(file, libc::F_OFD_GETLK, byte).unwrap() != libc::F_UNLCK
}

/// Starts a process that holds a lock on byte 0 until the result is closed.
fn lock_in_another_process(file: &File) -> File {
    let (mut gate, opener) = Channel::Pipe.ends();
    // SAFETY: the child makes only plain syscalls, and allocates nothing.
    if unsafe { libc::fork() } == 0 {
        drop(opener);
        record_lock(file, libc::F_SETLK, 0);
        let _ = gate.read(&mut [0]);
        // SAFETY: the call has no conditions.
        unsafe { libc::_exit(0) };
    }
    eventually(|| is_locked(file, 0));
    opener
}

/// The number of fds once the ring has made those that it keeps.
fn fds_when_warm(runner: &Runner) -> usize {
    let file = cosy::Shared::new(file_of(b"x"));
    runner.run(sleep_and_read(&file, MOMENT)).unwrap();
    // The count is without `file`, whose close may come later.
    open_fds() - 1
}

fn start_and_drop(runner: &Runner, file: &File) {
    let mut run = runner.start(sleep_and_read(file, Duration::from_secs(3600)));
    assert!(poll_once(&mut run).is_pending());
    settle(runner);
}

#[test]
fn the_lock_of_another_process_makes_no_fd_or_flock_outlive_its_close() {
    in_own_process(|| {
        let file = file_of(b"x");
        let _holder = lock_in_another_process(&file);
        each(EVERY_WAY, move |runner| {
            let fds = fds_when_warm(runner);
            for _ in 0..scaled(if in_guest() { 30 } else { 300 }) {
                let opened = reopen(&file, 0);
                opened.try_lock().expect("the last flock was still held");
                assert_eq!(runner.run(sleep_and_read(&opened, MOMENT)).unwrap(), b'x');
            }
            runner.wait_until(|| open_fds() <= fds);
        });
    });
}

#[test]
fn a_record_lock_survives_a_run_on_the_borrowed_file_and_no_fd_is_left() {
    in_own_process(|| {
        each(EVERY_WAY, |runner| {
            let fds = fds_when_warm(runner) + 1;
            let file = file_of(b"x");
            record_lock(&file, libc::F_SETLK, 0).unwrap();
            assert_eq!(runner.run(sleep_and_read(&file, MOMENT)).unwrap(), b'x');
            runner.wait_until(|| open_fds() <= fds);
            settle(runner);
            assert!(is_locked(&file, 0));
        });
    });
}

#[test]
fn a_record_lock_survives_the_drop_of_a_future_and_no_fd_is_left() {
    in_own_process(|| {
        each(ASYNC, |runner| {
            let fds = fds_when_warm(runner) + 1;
            let file = file_of(b"x");
            record_lock(&file, libc::F_SETLK, 0).unwrap();
            start_and_drop(runner, &file);
            runner.run(sleep_and_read(&file, SHORT)).unwrap();
            runner.wait_until(|| open_fds() <= fds);
            assert!(is_locked(&file, 0));
        });
    });
}

#[test]
fn a_record_lock_that_is_taken_during_a_run_survives_its_end() {
    each(ASYNC, |runner| {
        let file = file_of(b"x");
        let mut run = runner.start(sleep_and_read(&file, Duration::from_secs(3600)));
        assert!(poll_once(&mut run).is_pending());
        record_lock(&file, libc::F_SETLK, 0).unwrap();
        runner.block_on(run.cancel()).unwrap_err();
        settle(runner);
        assert!(is_locked(&file, 0));
    });
}
