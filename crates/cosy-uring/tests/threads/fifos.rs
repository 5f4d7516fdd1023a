//! The open of a FIFO waits for the other end, and for nothing else.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread;

use cosy::{ErrorKind, cosy};

use crate::fixtures::*;
use crate::support::poll_once;
use crate::watch::*;

cosy! {
    fn open(path: &Path, writes: bool) -> Result<()> {
        OpenOptions::new().read(!writes).write(writes).open(path).map(|_| ())
    }

    fn open_to_read(path: &Path) -> Result<()> {
        File::open(path).map(|_| ())
    }

    fn open_to_write(path: &Path) -> Result<()> {
        File::create(path).map(|_| ())
    }

    fn write_file(path: &Path) -> Result<()> {
        fs::write(path, b"written")
    }

    fn open_tell_read(path: &Path, mut opened: &File) -> Result<[u8; 4]> {
        let mut fifo = File::open(path)?;
        opened.write_all(b"!")?;
        let mut bytes = [0u8; 4];
        fifo.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

/// Opens the end to write if there is a reader.
fn try_to_open(path: &Path) -> Option<File> {
    let mut options = File::options();
    options.write(true).custom_flags(libc::O_NONBLOCK);
    options.open(path).ok()
}

#[test]
fn a_deadline_ends_the_open_of_a_fifo() {
    each(EVERY_WAY, |runner| {
        let folder = tempfile::tempdir().unwrap();
        let path = &fifo_in(folder.path(), "fifo");
        let opens = [open_to_write(path), open(path, true)];
        for open in opens.into_iter().chain([open_to_read(path)]) {
            let error = runner.run(open.deadline(SHORT)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Deadline);
        }
        runner.wait_until(|| try_to_open(path).is_none());
    });
}

#[test]
fn a_cancel_ends_the_open_of_a_fifo() {
    each(ASYNC, |runner| {
        for open in [open_to_write, open_to_read] {
            let folder = tempfile::tempdir().unwrap();
            let path = fifo_in(folder.path(), "fifo");
            let mut run = runner.start(open(&path));
            assert!(poll_once(&mut run).is_pending());
            settle(runner);
            let error = runner.block_on(run.cancel()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Canceled);
            runner.wait_until(|| try_to_open(&path).is_none());
        }
    });
}

#[test]
fn a_hundred_opens_of_fifos_stall_no_other_run() {
    each_natively(CONCURRENT, |runner| {
        for writes in [true, false] {
            let folder = tempfile::tempdir().unwrap();
            let (fifo, file) = (fifo_in(folder.path(), "fifo"), folder.path().join("file"));
            let mut runs: Vec<_> = (0..100).map(|_| open(&fifo, writes)).collect();
            runs.push(write_file(&file));
            thread::scope(|scope| {
                let both_ends = scope.spawn(|| {
                    eventually(|| fs::read(&file).is_ok_and(|content| content == b"written"));
                    File::options().read(true).write(true).open(&fifo).unwrap()
                });
                runner.run_all(runs).into_iter().for_each(Result::unwrap);
                both_ends.join().unwrap();
            });
        }
    });
}

#[test]
fn the_open_of_a_fifo_waits_for_its_writer() {
    each(EVERY_WAY, |runner| {
        let folder = tempfile::tempdir().unwrap();
        let path = fifo_in(folder.path(), "fifo");
        let (mut told, opened) = Channel::Pipe.ends();
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(SHORT);
                let was_early = is_readable(&told);
                let mut fifo = File::create(&path).unwrap();
                // The open ends with the writer's, not with the first bytes.
                told.read_exact(&mut [0]).unwrap();
                fifo.write_all(b"data").unwrap();
                assert!(!was_early, "the open did not wait");
            });
            let bytes = runner.run(open_tell_read(&path, &opened)).unwrap();
            assert_eq!(&bytes, b"data");
        });
    });
}
