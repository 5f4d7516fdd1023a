//! The corners of the steps on words.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use cosy::ErrorKind;
use cosy::build::{AluOp, Builder, Instruction, Reg, Step, Type};

use crate::kit::*;
use crate::support::{async_runners, poll_once, runners};

fn wait(value: u64) -> Step {
    let (address, value) = (BELL.into(), value.into());
    Step::Wait { address, value }
}

#[test]
fn a_mutex_in_the_window_may_be_unaligned() {
    let program = |last| {
        program(|builder| {
            builder.reserve(8, 8);
            builder.step(Reg::ZERO, lock(1));
            let (address, poison) = (1u64.into(), 1u64.into());
            builder.step(Reg::ZERO, Step::Unlock { address, poison });
            builder.step(VALUE, lock(1));
            builder.step(Reg::ZERO, last);
        })
    };
    let (address, waits) = (1u64.into(), false);
    for runner in runners() {
        let run = |last| runner.run(on(program(last), &state(), 0));
        assert_eq!(run(unlock(1)).unwrap(), 1);
        assert_eq!(
            run(Step::Lock { address, waits }).unwrap_err().errno(),
            libc::EAGAIN
        );
        assert_eq!(run(unlock(MUTEX)).unwrap_err().errno(), libc::EPERM);
        assert_eq!(
            run(lock(MUTEX + 1)).unwrap_err().kind(),
            ErrorKind::BadAddress
        );
    }
}

#[test]
fn a_run_holds_up_to_4096_mutexes() {
    let program = program(|builder| {
        let (taken, waits) = (Reg::new(3), true);
        builder.reserve(4 * 4097, 8);
        let again = builder.here();
        builder.alu(AluOp::Mul, Type::U64, SPARE, taken, 4u64);
        builder.step(
            Reg::ZERO,
            Step::Lock {
                address: SPARE.into(),
                waits,
            },
        );
        builder.repeat(taken, VALUE, again);
    });
    for runner in runners() {
        runner.run(on(program, &state(), 4096)).unwrap();
        let error = runner.run(on(program, &state(), 4097)).unwrap_err();
        assert_eq!(error.errno(), libc::ENOLCK);
    }
}

#[test]
fn a_wake_ends_the_waits_of_other_runs() {
    let (waiting, differing) = (
        program(|it| it.step(VALUE, wait(0))),
        program(|it| it.step(VALUE, wait(1))),
    );
    let (address, count) = (BELL.into(), u64::from(u32::MAX >> 1).into());
    let waking = program(|builder| builder.step(VALUE, Step::Wake { address, count }));
    for runner in async_runners() {
        let state = state();
        assert_eq!(runner.run(on(differing, &state, 5)).unwrap(), 0);
        let mut runs = [(); 3].map(|()| runner.start(on(waiting, &state, 5)));
        assert!(runs.iter_mut().all(|run| poll_once(run).is_pending()));
        let late = on(waiting, &state, 5).deadline(Duration::from_millis(10));
        assert_eq!(runner.run(late).unwrap_err().kind(), ErrorKind::Deadline);
        state.bell.store(1, SeqCst);
        assert_eq!(runner.run(on(waking, &state, 5)).unwrap(), 0);
        let results = runner.block_on(futures_util::future::try_join_all(runs));
        assert_eq!(results.unwrap(), [0; 3]);
    }
}

/// Its undo block takes the mutex, and stores 10 more than the result of that under it.
fn undoing(body: impl FnOnce(&mut Builder)) -> &'static cosy::Program {
    program(|builder| {
        let target = builder.label();
        builder.push(Instruction::Arm { target });
        add_hit(builder);
        body(builder);
        builder.load(Type::U8, SPARE, MUTEX + 4096);
        builder.bind(target);
        builder.step(SPARE, lock(MUTEX));
        builder.alu(AluOp::Add, Type::U64, SPARE, SPARE, 10u64);
        builder.store(Type::U64, TOTAL, SPARE);
        builder.step(Reg::ZERO, unlock(MUTEX));
        builder.push(Instruction::Return);
    })
}

#[test]
fn an_undo_block_takes_a_mutex_of_its_run_again_and_waits_for_another() {
    let (own, other) = (undoing(|it| it.step(SPARE, lock(MUTEX))), undoing(|_| {}));
    for runner in runners() {
        let state = state();
        thread::scope(|scope| {
            let guard = state.total.lock().unwrap();
            scope.spawn(|| {
                wait_until(|| state.is_contended());
                drop(guard);
            });
            runner.run(on(other, &state, 0)).unwrap_err();
        });
        assert_eq!(*state.total.lock().unwrap(), 10);
        runner.run(on(own, &state, 0)).unwrap_err();
        assert_eq!(*state.total.lock().unwrap_err().into_inner(), 11);
    }
}

#[test]
fn after_a_cancel_an_undo_block_gives_up_its_wait() {
    let program = undoing(|builder| builder.step(SPARE, sleep(HOUR_NS)));
    for runner in async_runners() {
        let state = state();
        let guard = state.total.lock().unwrap();
        let mut run = runner.start(on(program, &state, 0));
        assert!(poll_once(&mut run).is_pending());
        runner.wait_until(|| state.hits() == 1);
        let error = runner.block_on(run.cancel()).unwrap_err();
        assert_eq!((error.kind(), *guard), (ErrorKind::Canceled, 0));
        assert!(state.is_contended());
    }
}
