//! One mutex, and all who can take it.

use std::pin::pin;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, TryLockError};
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use cosy::build::{Instruction, Reg, Step, Type};
use cosy::sync::Mutex;
use cosy::{ErrorKind, Ring};

use crate::kit::*;
use crate::support::{self, Runner, Way, async_runners, block_on, poll_once, runners};

const WAYS: [Way; 4] = [Way::Blocking, Way::Batch, Way::Async, Way::Local];

#[test]
fn it_has_the_methods_of_std() {
    let mut mutex = Mutex::new(String::from("a"));
    let guard = mutex.lock().unwrap();
    assert!(matches!(mutex.try_lock(), Err(TryLockError::WouldBlock)));
    assert!(format!("{mutex:?}").contains("<locked>"));
    drop(guard);
    assert!(!mutex.is_poisoned());
    let panics = || -> () {
        let _guard = mutex.lock();
        std::panic::resume_unwind(Box::new(()))
    };
    std::panic::catch_unwind(panics).unwrap_err();
    mutex.lock().unwrap_err().into_inner().push('b');
    assert!(block_on(mutex.lock_async()).is_err() && mutex.get_mut().is_err());
    mutex.clear_poison();
    mutex.get_mut().unwrap().push('c');
    assert_eq!(mutex.into_inner().unwrap(), "abc");
}

#[test]
fn runs_of_every_kind_count_with_threads_and_tasks() {
    let (state, turns) = (&state(), support::scaled(200) as u64);
    // The second makes the others wait.
    let programs = [counting(Step::Nop), counting(sleep(1000))];
    let mut counters = 0;
    thread::scope(|scope| {
        for &engine in support::engines() {
            for way in WAYS {
                counters += programs.len() as u64;
                scope.spawn(move || {
                    let runner = Runner::new(Ring::builder().engine(engine), way);
                    let all = programs.iter().map(|it| on(it, state, turns));
                    let results = runner.run_all(all.collect());
                    assert!(results.into_iter().all(|it| it.unwrap() == turns));
                });
            }
        }
        for is_task in [false, false, true, true] {
            counters += 1;
            scope.spawn(move || {
                for _ in 0..turns {
                    let mut total = match is_task {
                        true => block_on(state.total.lock_async()).unwrap(),
                        false => state.total.lock().unwrap(),
                    };
                    let before = *total;
                    thread::yield_now();
                    *total = before + 1;
                    state.hits.fetch_add(1, SeqCst);
                }
            });
        }
    });
    let total = *state.total.lock().unwrap();
    assert_eq!((total, state.hits()), (counters * turns, counters * turns));
}

#[test]
fn a_run_that_ends_with_the_mutex_poisons_and_unlocks_it() {
    let trapping = program(|builder| {
        builder.step(Reg::ZERO, lock(MUTEX));
        builder.load(Type::U8, SPARE, MUTEX + 4096);
    });
    let exiting = program(|builder| builder.step(VALUE, lock(MUTEX)));
    for runner in runners() {
        let state = state();
        let was_abandoned = || {
            let found = matches!(state.total.try_lock(), Err(TryLockError::Poisoned(_)));
            state.total.clear_poison();
            found
        };
        let error = runner.run(on(trapping, &state, 0)).unwrap_err();
        assert!(error.kind() == ErrorKind::BadAddress && was_abandoned());
        assert_eq!(runner.run(on(exiting, &state, 0)).unwrap(), 0);
        assert_eq!(runner.run(on(exiting, &state, 0)).unwrap(), 1);
        assert!(was_abandoned());
        // A deadline can come before the first step.
        for milliseconds in (1..).map(|it| 20 * it).take_while(|_| state.hits() == 0) {
            let late = on(holding(), &state, 0).deadline(Duration::from_millis(milliseconds));
            assert_eq!(runner.run(late).unwrap_err().kind(), ErrorKind::Deadline);
        }
        assert!(was_abandoned());
    }
}

#[test]
fn a_cancel_releases_the_mutex_to_a_thread_that_waits() {
    for runner in async_runners() {
        let state = state();
        let mut run = runner.start(on(holding(), &state, 0));
        assert!(poll_once(&mut run).is_pending());
        runner.wait_until(|| state.hits() == 1);
        thread::scope(|scope| {
            let waiter = scope.spawn(|| state.total.lock().is_err());
            runner.wait_until(|| state.is_contended());
            drop(run);
            runner.wait_until(|| waiter.is_finished());
            assert!(waiter.join().unwrap());
        });
    }
}

#[test]
fn the_mutex_is_released_before_the_future_is_polled_again() {
    let program = program(|builder| {
        builder.step(Reg::ZERO, lock(MUTEX));
        builder.step(Reg::ZERO, sleep(5_000_000));
    });
    for runner in async_runners() {
        let state = state();
        let mut run = runner.start(on(program, &state, 0));
        let _ = poll_once(&mut run);
        runner.wait_until(|| matches!(state.total.try_lock(), Err(TryLockError::Poisoned(_))));
    }
}

#[test]
fn runs_that_wait_block_no_other() {
    let (counting, other) = (
        counting(Step::Nop),
        program(|it| it.step(SPARE, sleep(1000))),
    );
    for runner in async_runners() {
        let (state, count) = (state(), support::scaled(500));
        let guard = state.total.lock().unwrap();
        let start = |_| runner.start(on(counting, &state, 1));
        let mut runs: Vec<_> = (0..count).map(start).collect();
        assert!(runs.iter_mut().all(|run| poll_once(run).is_pending()));
        assert_eq!(runner.run(on(other, &state, 9)).unwrap(), 9);
        assert_eq!(state.hits(), 0);
        drop(guard);
        let results = runner.block_on(futures_util::future::try_join_all(runs));
        assert_eq!(results.unwrap().len() as u64, *state.total.lock().unwrap());
    }
}

#[test]
fn a_timeout_and_a_deadline_end_the_wait() {
    let impatient = program(|builder| {
        builder.push(Instruction::Step {
            step: lock(MUTEX),
            timeout: Some(2_000_000u64.into()),
            dst: VALUE,
            catch: None,
        });
    });
    for runner in runners() {
        let state = state();
        let guard = state.total.lock().unwrap();
        let error = runner.run(on(impatient, &state, 0)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
        let late = on(holding(), &state, 0).deadline(Duration::from_millis(5));
        assert_eq!(runner.run(late).unwrap_err().kind(), ErrorKind::Deadline);
        drop(guard);
        assert!(state.total.try_lock().is_ok());
    }
}

#[test]
fn a_waiter_that_gives_up_passes_its_wake_on() {
    let counting = counting(Step::Nop);
    for runner in async_runners() {
        let state = state();
        // The kernel engine has the memory from here on.
        runner.run(on(counting, &state, 1)).unwrap();
        let guard = state.total.lock().unwrap();
        let mut task = Box::pin(state.total.lock_async());
        assert!(poll_once(&mut task).is_pending());
        let mut runs = [(); 2].map(|()| runner.start(on(counting, &state, 1)));
        assert!(runs.iter_mut().all(|run| poll_once(run).is_pending()));
        runner
            .run(on(
                program(|it| it.step(SPARE, sleep(5_000_000))),
                &state,
                0,
            ))
            .unwrap();
        let [first, second] = runs;
        drop(guard);
        drop((first, task));
        runner.block_on(second).unwrap();
    }
}

#[test]
fn a_task_that_waits_from_before_the_first_run_is_woken_by_it() {
    let ringing = program(|builder| {
        builder.step(Reg::ZERO, lock(MUTEX));
        builder.step(Reg::ZERO, unlock(MUTEX));
    });
    for runner in async_runners() {
        let state = state();
        let guard = state.total.lock().unwrap();
        let mut tasks = [(); 3].map(|()| Box::pin(async { drop(state.total.lock_async().await) }));
        assert!(tasks.iter_mut().all(|task| poll_once(task).is_pending()));
        let mut run = pin!(runner.start(on(ringing, &state, 0)));
        assert!(poll_once(&mut run).is_pending());
        drop(guard);
        let both = futures_util::future::join(run, futures_util::future::join_all(tasks));
        runner.block_on(both).0.unwrap();
    }
}

#[test]
fn a_waker_that_a_run_wakes_may_drop_a_run_of_the_same_ring() {
    struct Dropping(std::sync::Mutex<Option<cosy::Run<'static, u64>>>);
    impl std::task::Wake for Dropping {
        fn wake(self: Arc<Self>) {
            drop(self.0.lock().unwrap().take());
        }
    }
    for ring in support::rings() {
        let (ring, [state, other]) = &*Box::leak(Box::new((ring, [state(), state()])));
        let [mut holder, mut victim] = [state, other].map(|it| ring.run(on(holding(), it, 0)));
        assert!(poll_once(&mut holder).is_pending() && poll_once(&mut victim).is_pending());
        wait_until(|| state.hits() + other.hits() == 2);
        let waker = Waker::from(Arc::new(Dropping(Some(victim).into())));
        let mut task = pin!(state.total.lock_async());
        assert!(
            task.as_mut()
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        );
        drop(holder);
        wait_until(|| other.total.is_poisoned());
    }
}
