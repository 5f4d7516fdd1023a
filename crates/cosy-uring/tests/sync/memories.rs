//! Making memories, and passing them to runs.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use cosy::build::{Reg, Step, Type, shared_address};
use cosy::sync::Memory;
use cosy::{Arguments, Compound, Engine, ErrorKind, Ring};

use crate::kit::*;
use crate::support::{self, async_runners, in_own_process, poll_once, runners};

#[test]
fn a_memory_has_a_limit_and_is_never_on_the_stack() {
    let large = Memory::<[u8; 64 << 20]>::zeroed().unwrap();
    assert_eq!((large[12345678], large.as_ptr().addr() % 4096), (0, 0));
    assert!(Memory::<[u64]>::zeroed_slice(0).unwrap().is_empty());
    for len in [(1 << 27) + 1, usize::MAX] {
        let error = Memory::<[u64]>::zeroed_slice(len).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(error.to_string().contains("1073741824"), "{error}");
    }
}

#[test]
fn a_run_has_up_to_six_memories_beside_its_files() {
    let program = program(|builder| builder.load(Type::U64, VALUE, shared_address(5)));
    let memories: Vec<_> = (0..7u64).map(|it| Memory::new(it).unwrap()).collect();
    let file = std::fs::File::open("/dev/null").unwrap();
    for runner in runners() {
        let run = |count| {
            let files = Arguments::new().file(std::os::fd::AsFd::as_fd(&file));
            // SAFETY: the program only reads.
            let all =
                (memories.iter().take(count)).fold(files, |all, it| unsafe { all.memory(it) });
            runner.run(Compound::new(program, all, |results| results.value(0)))
        };
        assert_eq!(run(6).unwrap(), 5);
        assert_eq!(run(5).unwrap_err().kind(), ErrorKind::BadAddress);
        let error = run(7).unwrap_err().to_string();
        assert!(error.contains("7 shared memories"), "{error}");
    }
}

#[test]
fn a_slice_comes_with_its_length_and_ends_there() {
    let reading = |offset| program(|it| it.load(Type::U64, SPARE, shared_address(0) + offset));
    let slice = Memory::<[AtomicU64]>::zeroed_slice(3).unwrap();
    for runner in runners() {
        let run = |offset| {
            // SAFETY: the program only reads, while nothing writes.
            let arguments = unsafe { Arguments::new().memory(&slice) };
            runner.run(Compound::new(reading(offset), arguments, |it| it.value(0)))
        };
        assert_eq!(run(16).unwrap(), 3);
        assert_eq!(run(17).unwrap_err().kind(), ErrorKind::BadAddress);
    }
}

#[test]
fn a_run_holds_a_count_until_it_has_ended() {
    let (holding, counting) = (holding(), counting(Step::Nop));
    for runner in runners() {
        let mut state = state();
        runner.run(on(counting, &state, 1)).unwrap();
        assert!(Memory::get_mut(&mut state).is_some());
    }
    for runner in async_runners() {
        let mut state = state();
        let mut run = runner.start(on(holding, &state, 0));
        assert!(poll_once(&mut run).is_pending());
        runner.wait_until(|| state.hits() == 1);
        drop(run);
        runner.wait_until(|| Memory::get_mut(&mut state).is_some());
    }
}

#[test]
fn a_forgotten_run_goes_on_with_a_memory_that_its_owner_has_dropped() {
    let program = program(|builder| {
        builder.step(Reg::ZERO, lock(shared_address(1)));
        builder.step(Reg::ZERO, lock(MUTEX));
        add_hit(builder);
        builder.step(Reg::ZERO, unlock(MUTEX));
        builder.store(Type::U64, shared_address(1) + 8, VALUE);
        builder.step(Reg::ZERO, unlock(shared_address(1)));
    });
    for runner in async_runners() {
        let (mut dropped, gate) = (state(), state());
        let closed = gate.total.lock().unwrap();
        // SAFETY: the program keeps to the layout of both.
        let arguments = unsafe { Arguments::new().memory(&dropped).memory(&gate) };
        let mut run = runner.start(Compound::new(program, arguments.value(7), |_| ()));
        assert!(poll_once(&mut run).is_pending());
        runner.wait_until(|| gate.is_contended());
        std::mem::forget(run);
        assert!(Memory::get_mut(&mut dropped).is_none());
        drop((dropped, closed));
        runner.wait_until(|| gate.total.try_lock().is_ok_and(|total| *total == 7));
    }
}

#[test]
fn a_forked_child_has_a_copy_of_its_own() {
    in_own_process(|| {
        for &engine in support::exercised() {
            let (state, counting) = (state(), counting(Step::Nop));
            let count = |turns| {
                let ring = Ring::builder().engine(engine).build().unwrap();
                ring.run_blocking(on(counting, &state, turns)).unwrap();
                state.hits()
            };
            assert_eq!(count(1), 1);
            let mut status = 0;
            // SAFETY: no other thread is at work, and the child ends without returning.
            unsafe {
                match libc::fork() {
                    0 => libc::_exit(count(10) as i32),
                    child => libc::waitpid(child, &mut status, 0),
                }
            };
            assert_eq!((libc::WEXITSTATUS(status), count(1)), (11, 2));
        }
    });
}

#[test]
fn a_memory_that_cannot_be_locked_stays_in_the_process() {
    in_own_process(|| {
        use rustix::process::{Resource, Rlimit, setrlimit};
        let (current, maximum) = (Some(2 << 20), Some(2 << 20));
        setrlimit(Resource::Memlock, Rlimit { current, maximum }).unwrap();
        support::become_unprivileged();
        let large = Memory::<[AtomicU64; 1 << 20]>::zeroed().unwrap();
        let program = program(add_hit);
        let run = |ring: Ring| {
            // SAFETY: the program changes one atomic.
            let arguments = unsafe { Arguments::new().memory(&large) };
            ring.run_blocking(Compound::new(program, arguments, |_| ()))
        };
        if let Ok(forced) = Ring::builder().engine(Engine::Kernel).build() {
            let error = run(forced).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::OutOfMemory);
            assert!(error.to_string().contains("RLIMIT_MEMLOCK"), "{error}");
        }
        run(Ring::new().unwrap()).unwrap();
        assert_eq!(large[2].load(SeqCst), 1);
    });
}
