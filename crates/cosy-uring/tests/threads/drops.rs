//! What the drop of a future, and of a file inside a block, has done when it returns.

use std::io::{Read, Write};
use std::thread;

use cosy::{Shared, cosy};

use crate::fixtures::*;
use crate::support::{poll_once, scaled};
use crate::watch::*;

// `_alive` closes when the run ends, which is how the tests learn of that.
cosy! {
    fn append_for_ever(mut to: &File, _alive: PipeWriter) -> Result<()> {
        loop {
            to.write_all(b"x")?;
        }
    }

    fn echo(mut socket: &File, _alive: PipeWriter) -> Result<()> {
        let mut bytes = [0u8; 64];
        loop {
            let len = socket.read(&mut bytes)?;
            socket.write_all(&bytes[..len])?;
        }
    }

    fn drain(mut from: &File, _alive: PipeWriter) -> Result<()> {
        while from.read(&mut [0u8; 64])? != 0 {}
        Ok(())
    }

    fn read_once(mut from: &File, _alive: PipeWriter) -> Result<()> {
        from.read(&mut [0u8; 64]).map(|_| ())
    }

    fn drop_and_wait(owned: File, mut answer: &File) -> Result<()> {
        drop(owned);
        answer.read_exact(&mut [0u8; 1])
    }
}

#[test]
fn a_loop_of_writes_begins_no_more_once_its_future_is_dropped() {
    each(ASYNC, |runner| {
        for _ in 0..scaled(10) {
            let (file, (ended, alive)) = (Shared::new(file_of(b"")), std::io::pipe().unwrap());
            let len = || file.metadata().unwrap().len();
            let mut run = runner.start(append_for_ever(&file, alive));
            assert!(poll_once(&mut run).is_pending());
            runner.wait_until(|| len() != 0);
            drop(run);
            let at_the_drop = len();
            thread::sleep(SHORT / 10);
            runner.wait_until(|| is_readable(&ended));
            let later = len() - at_the_drop;
            assert!(later <= 1, "{later} writes ended after the drop");
        }
    });
}

#[test]
fn an_echo_loop_answers_no_more_once_its_future_is_dropped() {
    each(ASYNC, |runner| {
        for channel in [Channel::Unix, Channel::Tcp].repeat(scaled(10)) {
            let ((near, mut far), (ended, alive)) = (channel.ends(), std::io::pipe().unwrap());
            let mut run = runner.start(echo(&near, alive));
            assert!(poll_once(&mut run).is_pending());
            far.write_all(b"1").unwrap();
            runner.wait_until(|| is_readable(&far));
            far.read_exact(&mut [0]).unwrap();
            drop(run);
            far.write_all(b"2").unwrap();
            runner.wait_until(|| is_readable(&ended));
            (&near).write_all(b"3").unwrap();
            let mut answer = [0];
            far.read_exact(&mut answer).unwrap();
            assert_eq!(&answer, b"3");
        }
    });
}

#[test]
fn bytes_that_come_after_the_drop_of_a_waiting_run_go_to_the_next_reader() {
    each(ASYNC, |runner| {
        for channel in Channel::ALL {
            for read in [drain, read_once] {
                let ((near, mut far), (ended, alive)) = (channel.ends(), std::io::pipe().unwrap());
                let mut run = runner.start(read(&near, alive));
                assert!(poll_once(&mut run).is_pending());
                settle(runner);
                drop(run);
                far.write_all(b"1").unwrap();
                runner.wait_until(|| is_readable(&ended));
                far.write_all(b"2").unwrap();
                let mut first = [0];
                (&near).read_exact(&mut first).unwrap();
                assert_eq!(&first, b"1");
            }
        }
    });
}

#[test]
fn dropping_an_owned_argument_gives_its_peer_the_end_of_the_file() {
    each(EVERY_WAY, |runner| {
        for channel in Channel::STREAMS {
            let ((mut far, owned), (answer, mut asker)) = (channel.ends(), Channel::Pipe.ends());
            let peer = thread::spawn(move || {
                assert_eq!(far.read(&mut [0]).unwrap(), 0);
                asker.write_all(b"!").unwrap();
            });
            runner.run(drop_and_wait(owned, &answer)).unwrap();
            peer.join().unwrap();
        }
    });
}
