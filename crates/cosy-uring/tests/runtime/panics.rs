//! Wakers and destructors that panic, or that come back to the ring.

use std::cell::RefCell;
use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};

use cosy::{Arguments, Ring};

use crate::kit::*;
use crate::support::{AnyRun, PATIENCE, Runner, Way, async_runners, runners_with};

/// Calls its function and then notes that it was woken.
struct Alarm(fn(&AtomicBool), AtomicBool);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0(&self.1);
    }
}

fn start_with(run: &mut AnyRun<'_, u64>, on_wake: fn(&AtomicBool)) -> Arc<Alarm> {
    let alarm = Arc::new(Alarm(on_wake, AtomicBool::new(false)));
    let waker = Waker::from(alarm.clone());
    assert!(
        pin!(run)
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    );
    alarm
}

fn assert_still_works(runner: &Runner) {
    let nap = one_step(sleep(SHORT / 10));
    let run = runner.start(call(&nap, Arguments::new()));
    let ended = runner.block_on(async { tokio::time::timeout(PATIENCE, run).await });
    ended.unwrap().unwrap();
}

#[test]
fn a_waker_that_panics_harms_no_other_run() {
    for runner in async_runners() {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let mut run = runner.start(call(&READ, with(&ours).bytes(b"x")));
        let alarm = start_with(&mut run, |woken| {
            woken.store(true, Ordering::Relaxed);
            resume_unwind(Box::new(()));
        });
        peer.write_all(b"y").unwrap();
        runner.wait_until(|| alarm.1.load(Ordering::Relaxed));
        assert_still_works(&runner);
        assert_eq!(runner.block_on(run).unwrap(), 1);
    }
}

#[test]
fn a_file_whose_drop_panics_harms_no_other_run() {
    struct Brittle(UnixStream, Arc<AtomicBool>);
    impl AsFd for Brittle {
        fn as_fd(&self) -> BorrowedFd<'_> {
            self.0.as_fd()
        }
    }
    impl Drop for Brittle {
        fn drop(&mut self) {
            self.1.store(true, Ordering::Relaxed);
            resume_unwind(Box::new(()));
        }
    }
    for runner in async_runners() {
        let ((ours, mut peer), dropped) = (UnixStream::pair().unwrap(), Arc::default());
        let arguments = Arguments::new().owned_file(Brittle(ours, Arc::clone(&dropped)));
        let run = runner.start(call(&READ, arguments.bytes(b"x")));
        runner.block_on(run.detach()).unwrap();
        peer.write_all(b"y").unwrap();
        runner.wait_until(|| dropped.load(Ordering::Relaxed));
        assert_still_works(&runner);
    }
}

#[test]
fn a_waker_may_drop_the_local_run_that_it_is_woken_for() {
    thread_local! {
        static RUN: RefCell<Option<AnyRun<'static, u64>>> = const { RefCell::new(None) };
    }
    for runner in runners_with(Ring::builder(), &[Way::Local]) {
        let runner = &*Box::leak(Box::new(runner));
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let mut run = runner.start(call(&READ, Arguments::new().owned_file(ours).bytes(b"x")));
        let alarm = start_with(&mut run, |woken| {
            drop(RUN.take());
            woken.store(true, Ordering::Relaxed);
        });
        RUN.set(Some(run));
        peer.write_all(b"y").unwrap();
        runner.wait_until(|| alarm.1.load(Ordering::Relaxed));
        assert_still_works(runner);
    }
}
