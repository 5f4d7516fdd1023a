//! Locks on whole files.

use std::fs::File;
use std::io::ErrorKind;
use std::thread;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::support::{Way, async_runners, poll_once, runners};
use crate::twins::{Ending, value};

twins! {
    use std::fs::TryLockError;

    fn is_refused(outcome: Result<(), fs::TryLockError>) -> Result<bool> {
        match outcome {
            Ok(()) => Ok(false),
            Err(fs::TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn conflicts(path: &Path) -> Result<[bool; 6]> {
        let (first, second) = (File::open(path)?, File::open(path)?);
        first.lock()?;
        let alone = [is_refused(second.try_lock())?, is_refused(second.try_lock_shared())?];
        first.lock_shared()?;
        let shared = [is_refused(second.try_lock_shared())?, is_refused(second.try_lock())?];
        first.unlock()?;
        let unlocked = is_refused(second.try_lock())?;
        drop(second);
        Ok([alone[0], alone[1], shared[0], shared[1], unlocked, is_refused(first.try_lock())?])
    }

    pub fn attempt(path: &Path, flags: i32) -> Result<()> {
        File::options().read(true).custom_flags(flags).open(path)?.try_lock()?;
        Ok(())
    }
}

cosy::cosy! {
    fn lock(file: &File) -> Result<()> {
        file.lock()
    }

    fn hold_and_panic(path: &Path) -> Result<()> {
        let file = File::open(path)?;
        file.lock()?;
        panic!()
    }

    fn lock_or_give_up(file: &File) -> Result<bool> {
        let give_up = || {
            thread::sleep(Duration::from_millis(20));
            false
        };
        Ok(race(|| file.lock().is_ok(), give_up))
    }

    fn increment(path: &Path) -> Result<()> {
        let (file, mut count) = (File::options().read(true).write(true).open(path)?, [0]);
        file.lock()?;
        file.read_exact_at(&mut count, 0)?;
        thread::sleep(Duration::from_micros(100));
        file.write_all_at(&[count[0] + 1], 0)
    }
}

/// A locked file, and another handle of it.
fn contended() -> (NamedTempFile, File) {
    let held = NamedTempFile::new().unwrap();
    held.as_file().lock().unwrap();
    let other = held.reopen().unwrap();
    (held, other)
}

#[test]
fn locks_conflict_as_in_std() {
    let file = NamedTempFile::new().unwrap();
    assert_eq!(
        agree_every_way!(conflicts(file.path())),
        value([true, true, false, true, false, false])
    );
    file.as_file().lock().unwrap();
    assert_eq!(
        agree!(attempt(file.path(), 0)),
        Ending::Error(ErrorKind::WouldBlock)
    );
    for runner in runners() {
        let error = runner.run(optimised::attempt(file.path(), libc::O_PATH));
        assert_eq!(error.unwrap_err().errno(), libc::EBADF);
    }
}

#[test]
fn a_lock_is_waited_for_and_stays_with_its_file() {
    for runner in runners() {
        let (held, other) = contended();
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(20));
                held.as_file().unlock().unwrap();
            });
            runner.run(lock(&other)).unwrap();
        });
        assert!(held.as_file().try_lock().is_err());
        drop(other);
        held.as_file().try_lock().unwrap();
    }
}

#[test]
fn a_failed_run_releases_the_locks_of_its_files() {
    let file = NamedTempFile::new().unwrap();
    for runner in runners() {
        runner.run(hold_and_panic(file.path())).unwrap_err();
        file.reopen().unwrap().try_lock().unwrap();
    }
}

#[test]
fn the_deadline_ends_a_wait() {
    let (_held, other) = contended();
    for runner in runners() {
        let late = runner.run(lock(&other).deadline(Duration::from_millis(20)));
        assert_eq!(late.unwrap_err().kind(), cosy::ErrorKind::Deadline);
    }
}

#[test]
fn a_cancel_ends_a_wait_and_takes_no_lock() {
    for runner in async_runners() {
        let (held, other) = contended();
        let ended = runner.block_on(async {
            let mut run = runner.start(lock(&other));
            assert!(poll_once(&mut run).is_pending());
            tokio::time::sleep(Duration::from_millis(10)).await;
            run.cancel().await
        });
        assert_eq!(ended.unwrap_err().kind(), cosy::ErrorKind::Canceled);
        held.as_file().unlock().unwrap();
        held.reopen().unwrap().try_lock().unwrap();
    }
}

/// The holder needs its driver and a worker, so neither may be kept by those who wait.
#[test]
fn many_waiters_leave_the_holder_its_threads() {
    for runner in runners().filter(|runner| runner.way != Way::Blocking) {
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, [0]).unwrap();
        let runs = Vec::from_iter((0..150).map(|_| increment(file.path())));
        runner.run_all(runs).into_iter().for_each(Result::unwrap);
        assert_eq!(std::fs::read(&file).unwrap(), [150]);
    }
}

#[test]
fn a_strand_that_waits_lets_another_win() {
    let (_held, other) = contended();
    for runner in runners() {
        assert!(!runner.run(lock_or_give_up(&other)).unwrap());
    }
}
