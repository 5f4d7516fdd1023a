//! Runs a case on each engine and in each way, and turns a hang into a failure.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use cosy::{Engine, Ring};

use crate::support::{PATIENCE, Runner, Way, exercised, in_guest};

pub const EVERY_WAY: &[Way] = &[Way::Blocking, Way::Batch, Way::Async, Way::Local];
/// The ways in which one thread has several runs in flight.
pub const CONCURRENT: &[Way] = &[Way::Batch, Way::Async, Way::Local];
pub const ASYNC: &[Way] = &[Way::Async, Way::Local];

/// Runs `case` on a thread of its own, which is left behind if it hangs.
fn outcome(case: impl FnOnce() + Send + 'static) -> Result<(), &'static str> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        if catch_unwind(AssertUnwindSafe(case)).is_ok() {
            let _ = sender.send(());
        }
    });
    // A case that waits for a condition itself has the time to say which.
    match receiver.recv_timeout(PATIENCE + PATIENCE / 4) {
        Ok(()) => Ok(()),
        Err(RecvTimeoutError::Disconnected) => Err("fails"),
        Err(RecvTimeoutError::Timeout) => Err("hangs"),
    }
}

pub fn watched(case: impl FnOnce() + Send + 'static) {
    if let Err(verdict) = outcome(case) {
        panic!("the case {verdict}");
    }
}

fn on_engines(
    engines: &[Engine],
    ways: &[Way],
    case: impl Fn(Engine, Way) + Send + Sync + 'static,
) {
    let case = Arc::new(case);
    let mut failures = Vec::new();
    for &engine in engines {
        for &way in ways {
            let case = case.clone();
            if let Err(verdict) = outcome(move || case(engine, way)) {
                failures.push(format!("{engine}/{way:?} {verdict}"));
            }
        }
    }
    assert!(failures.is_empty(), "verdict: {}", failures.join(", "));
}

pub fn runner(engine: Engine, way: Way) -> Runner {
    Runner::new(Ring::builder().engine(engine), way)
}

/// Tries `case` on every engine in each of `ways`, and then names all those in which it failed.
pub fn each(ways: &[Way], case: impl Fn(&Runner) + Send + Sync + 'static) {
    each_setting(ways, move |engine, way| case(&runner(engine, way)));
}

/// As [`each`], for a case that makes its own rings.
pub fn each_setting(ways: &[Way], case: impl Fn(Engine, Way) + Send + Sync + 'static) {
    on_engines(exercised(), ways, case);
}

/// As [`each`], for a case that is slow under emulation. The guest leaves the stock engines to the host.
pub fn each_natively(ways: &[Way], case: impl Fn(&Runner) + Send + Sync + 'static) {
    let engines = match in_guest() {
        true => &[Engine::Kernel],
        false => exercised(),
    };
    on_engines(engines, ways, move |engine, way| case(&runner(engine, way)));
}

/// `ways`, or in the guest only the last, for a case that takes seconds there.
pub fn one_if_emulated(ways: &[Way]) -> &[Way] {
    &ways[if in_guest() { ways.len() - 1 } else { 0 }..]
}

/// Keeps the ring going for a moment, in which a run usually gets as far as it can. No correct
/// outcome may depend on that.
pub fn settle(runner: &Runner) {
    runner.block_on(async { tokio::time::sleep(Duration::from_millis(2)).await });
}

/// Waits for `condition` on a thread that drives no ring.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        thread::sleep(Duration::from_millis(1));
    }
}
