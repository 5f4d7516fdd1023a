//! Signals that come to a run's thread, and those that its steps raise.

use crate::*;
use rustix::process::Resource;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

static HANDLED: [AtomicU32; 32] = [const { AtomicU32::new(0) }; 32];

fn count(signal: i32) -> &'static AtomicU32 {
    extern "C" fn handler(signal: i32) {
        HANDLED[signal as usize].fetch_add(1, SeqCst);
    }
    // SAFETY: the handler only counts.
    unsafe { libc::signal(signal, handler as *const () as libc::sighandler_t) };
    &HANDLED[signal as usize]
}

/// Sends `SIGALRM` to this thread every millisecond, until it is dropped.
struct Ticker(libc::timer_t);

impl Ticker {
    fn start() -> Self {
        let tick = libc::timespec {
            tv_sec: 0,
            tv_nsec: MILLISECOND as i64,
        };
        let (it_interval, it_value, mut timer) = (tick, tick, std::ptr::null_mut());
        // SAFETY: zeros are a `sigevent`, and every pointer outlives its call.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGALRM);
            event.sigev_notify_thread_id = libc::gettid();
            let made = libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer);
            let times = libc::itimerspec {
                it_interval,
                it_value,
            };
            let set = libc::timer_settime(timer, 0, &times, std::ptr::null_mut());
            assert_eq!((made, set), (0, 0));
        }
        Self(timer)
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { libc::timer_delete(self.0) };
    }
}

#[test]
fn a_fast_timer_cancels_no_run() {
    let (ticks, file) = (count(libc::SIGALRM), file_with(b"x"));
    let program = build(|b| {
        fsync(b, 0);
        let top = b.here();
        b.repeat(R1, 100_000, top);
        sleep(b, MILLISECOND);
        fsync(b, 0);
    });
    for round in 0..scaled(40) {
        // Each thread has to start a worker of its own.
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let mode = [Mode::Plain, Mode::DeferTaskrun][round as usize % 2];
                let mut rig = Rig::new(mode, 1);
                rig.blocking = round % 4 < 2;
                let _ticker = Ticker::start();
                rig.run(&Run::new(0).file(&file), &program).unwrap();
            });
        });
    }
    assert!(ticks.load(SeqCst) > 0);
}

#[test]
fn a_step_raises_its_signal_wherever_it_runs() {
    in_own_process(|| {
        let (file, (_, pipe)) = (file_with(b""), std::io::pipe().unwrap());
        let cases: [(_, _, Body); 2] = [
            (libc::SIGPIPE, libc::EPIPE, |b| say(b, "x")),
            (libc::SIGXFSZ, libc::EFBIG, |b| {
                b.step(R0, Step::write_all_at(1, Span::new(0, 1), 4096))
            }),
        ];
        set_limit(Resource::Fsize, 4096);
        for mut rig in Rig::all() {
            for ((signal, errno, write), moves) in cases
                .into_iter()
                .flat_map(|case| [(case, false), (case, true)])
            {
                let (raised, run) = (count(signal), Run::new(0).file(&pipe).file(&file));
                let program = build(|b| (moves.then(|| fsync(b, 1)), write(b)).1);
                assert_eq!(rig.run(&run, &program).failure().2, errno);
                rig.until("the signal is handled", |_| raised.load(SeqCst) > 0);
                assert_eq!(raised.swap(0, SeqCst), 1);
            }
        }
    });
}
