//! A signal with a handler neither ends a run nor cuts a step short.

use std::io::Write;
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use cosy::cosy;

use crate::fixtures::*;
use crate::support::{handle_signal, in_guest, in_own_process, scaled, signal_every_thread};
use crate::watch::*;

cosy! {
    fn read_pages(mut file: &File, into: &mut [u8]) -> Result<()> {
        for page in into.chunks_mut(4096) {
            file.read_exact(page)?;
        }
        file.sync_all()
    }

    fn sleep_and_read(time: Duration, mut from: &File) -> Result<usize> {
        thread::sleep(time);
        from.read(&mut [0u8; 8])
    }
}

/// Sends `SIGALRM` to the thread that made it, at each interval.
struct Alarm(libc::timer_t);

impl Alarm {
    fn every(interval: Duration) -> Alarm {
        // SAFETY: all zeros is a `sigevent`.
        let mut event: libc::sigevent = unsafe { mem::zeroed() };
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_signo = libc::SIGALRM;
        event.sigev_notify_thread_id = rustix::thread::gettid().as_raw_pid();
        let time = libc::timespec {
            tv_sec: 0,
            tv_nsec: interval.subsec_nanos().into(),
        };
        let times = libc::itimerspec {
            it_interval: time,
            it_value: time,
        };
        let mut timer = ptr::null_mut();
        // SAFETY: each pointer is to a live value of the type that the call takes.
        unsafe {
            let clock = libc::CLOCK_MONOTONIC;
            assert_eq!(libc::timer_create(clock, &mut event, &mut timer), 0);
            assert_eq!(libc::timer_settime(timer, 0, &times, ptr::null_mut()), 0);
        }
        Alarm(timer)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { libc::timer_delete(self.0) };
    }
}

/// A thread's first wait for a disk starts a worker in the kernel, which a pending signal prevents.
#[test]
fn a_cold_read_on_a_new_ring_finishes_under_a_fast_timer() {
    in_own_process(|| {
        handle_signal(libc::SIGALRM, libc::SA_RESTART);
        each_natively(EVERY_WAY, |first| {
            let (engine, way, content) = (first.engine(), first.way, pattern(2 * PAGE));
            let file = file_of(&content);
            let interval = Duration::from_micros(if in_guest() { 1000 } else { 100 });
            for _ in 0..scaled(20) {
                evict(&file);
                let read = || {
                    let _alarm = Alarm::every(interval);
                    let (file, mut bytes) = (reopen(&file, 0), [0; 2 * PAGE]);
                    let result = runner(engine, way).run(read_pages(&file, &mut bytes));
                    result.unwrap();
                    assert!(bytes[..] == content);
                };
                thread::scope(|scope| drop(scope.spawn(read)));
            }
        });
    });
}

#[test]
fn a_sleep_and_a_read_outlast_signals_that_do_not_restart() {
    in_own_process(|| {
        handle_signal(libc::SIGUSR1, 0);
        each(EVERY_WAY, |runner| {
            let (near, mut far) = Channel::Pipe.ends();
            let start = Instant::now();
            let sender = thread::spawn(move || {
                while start.elapsed() < 2 * SHORT {
                    signal_every_thread(libc::SIGUSR1);
                    thread::sleep(Duration::from_millis(1));
                }
                far.write_all(b"abc").unwrap();
            });
            assert_eq!(runner.run(sleep_and_read(SHORT, &near)).unwrap(), 3);
            sender.join().unwrap();
        });
    });
}
