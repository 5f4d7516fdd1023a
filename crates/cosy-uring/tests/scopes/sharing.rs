//! Atomics and mutexes between the strands of one run.

use crate::support::runners;
use crate::twins::value;

twins! {
    use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

    #[inline(never)]
    fn has_reached(count: &AtomicU32, least: u32) -> bool {
        count.load(SeqCst) >= least
    }

    /// Each of these loops waits for another strand, and has no step of its own.
    pub fn polls() -> Result<u32> {
        let (flag, count) = (AtomicBool::new(false), AtomicU32::new(0));
        thread::scope(|s| {
            s.spawn(|| {
                while !flag.load(SeqCst) {}
                count.fetch_add(1, SeqCst);
            });
            s.spawn(|| while count.compare_exchange(1, 10, SeqCst, SeqCst).is_err() {});
            s.spawn(|| flag.store(true, SeqCst));
            while !has_reached(&count, 10) {}
        });
        Ok(count.into_inner())
    }

    /// Each strand waits while it holds the mutex.
    pub fn takes_turns(strands: u32) -> Result<(u32, usize)> {
        let state = Mutex::new((0, Vec::new()));
        thread::scope(|s| {
            for index in 0..strands {
                let state = &state;
                s.spawn(move || {
                    let mut guard = state.lock().unwrap();
                    let before = guard.0;
                    thread::sleep(Duration::from_micros(50));
                    guard.0 = before + index;
                    guard.1.push(index);
                });
            }
        });
        let (sum, list) = state.into_inner().unwrap();
        Ok((sum, list.len()))
    }
}

cosy::cosy! {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    /// Of the two losers, one holds the mutex and the other waits for it.
    fn loses_with_a_guard() -> Result<(bool, u8)> {
        let (mutex, never) = (Mutex::new(0), AtomicBool::new(false));
        let hold = || {
            let mut guard = mutex.lock().unwrap_or_else(|it| it.into_inner());
            *guard += 1;
            while !never.load(SeqCst) {
                std::hint::spin_loop();
            }
        };
        race(|| race(hold, hold), || while mutex.try_lock().is_ok() {});
        Ok((mutex.is_poisoned(), *mutex.lock().unwrap_or_else(|it| it.into_inner())))
    }
}

#[test]
fn a_loop_that_polls_lets_the_others_run() {
    assert_eq!(agree_every_way!(polls()), value(10));
    assert_eq!(agree!(polls()), value(10));
}

#[test]
fn strands_take_turns_at_a_mutex() {
    assert_eq!(agree_every_way!(takes_turns(100)), value((4950, 100)));
}

#[test]
fn a_loser_poisons_and_unlocks_its_mutex() {
    for runner in runners() {
        assert_eq!(runner.run(loses_with_a_guard()).unwrap(), (true, 1));
    }
}
