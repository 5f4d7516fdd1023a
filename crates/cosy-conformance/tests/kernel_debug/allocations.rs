//! Each allocation of a thread fails in turn.

use crate::ledger::{Ledger, assert_idle};
use crate::tour::{Grounds, close_result};
use crate::*;
use io_uring::IoUring;
use libc::{EADDRINUSE, ENFILE, ENOBUFS, ENOMEM, ENOSPC};
use std::os::unix::fs::FileExt;

/// Lets every allocation fail, of a slab object or of pages, and quietly.
const SETTINGS: [(&str, &str); 6] = [
    ("/sys/kernel/debug/failslab/ignore-gfp-wait", "N"),
    ("/sys/kernel/debug/failslab/verbose", "0"),
    ("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N"),
    ("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N"),
    ("/sys/kernel/debug/fail_page_alloc/min-order", "0"),
    ("/sys/kernel/debug/fail_page_alloc/verbose", "0"),
];

const MAX_SWEEPS: usize = 10;

/// The errno of an attempt or 0, and whether it made as many allocations as were counted down.
type Attempt = (i32, bool);

/// Fails this thread's `nth` allocation in `body`. Also returns whether there were that many.
fn failing<T>(nth: u32, body: impl FnOnce() -> T) -> (T, bool) {
    let countdown = File::options()
        .read(true)
        .write(true)
        .open("/proc/thread-self/fail-nth");
    let (countdown, mut left) = (countdown.unwrap(), [0; 16]);
    countdown.write_at(nth.to_string().as_bytes(), 0).unwrap();
    let result = body();
    countdown.read_at(&mut left, 0).unwrap();
    countdown.write_at(b"0", 0).unwrap();
    (result, left.starts_with(b"0\n"))
}

/// Submits a run, and waits for its one CQE.
fn attempt_run(rig: &mut Rig, sqes: &[Sqe], nth: u32) -> Attempt {
    rig.push(sqes);
    let ((), injected) = failing(nth, || {
        // A submission that got no memory is made again.
        while rig.ring.completion().is_empty() {
            _ = rig.ring.submit_and_wait(1);
        }
    });
    (-rig.wait_for(1)[0].1, injected)
}

/// Requires a sweep in which at least `least` attempts fail. One sweep can step over an allocation, because those that
/// refill a cache come and go, and shift the numbers of the rest.
#[track_caller]
fn fail_each(errnos: &[i32], least: u32, mut attempt: impl FnMut(u32) -> Attempt) {
    let _settings = SETTINGS.map(|(path, value)| Setting::new(path, value));
    assert!((0..MAX_SWEEPS).any(|_| sweep(errnos, &mut attempt) >= least));
}

/// Calls `attempt` with 1, 2 and so on, until that is past its last allocation. Returns how many attempts failed, each
/// with one of `errnos`.
fn sweep(errnos: &[i32], mut attempt: impl FnMut(u32) -> Attempt) -> u32 {
    let mut failures = 0;
    for nth in 1.. {
        match attempt(nth) {
            (errno, false) => {
                println!("{} allocations, {failures} failures", nth - 1);
                assert_eq!(errno, 0);
                break;
            }
            (0, true) => {}
            (errno, true) => {
                assert!(
                    errnos.contains(&errno),
                    "allocation {nth} gives errno {errno}"
                );
                failures += 1;
            }
        }
    }
    failures
}

fn new_rig() -> Rig {
    Rig::unproven(IoUring::new(256).unwrap(), 1)
}

#[test]
fn a_failure_anywhere_in_the_tour_gives_one_cqe_and_leaks_nothing() {
    let _alone = alone();
    let (grounds, ledger) = (Grounds::new(), Ledger::open());
    // A blocking run makes all its allocations in this thread.
    let mut rig = Rig::new_blocking(Mode::Plain, 1);
    let program = rig.load(&grounds.tour(0, |_| {}));
    // A step has the errno that its syscall would have. tmpfs without an inode gives ENOSPC, and TCP without a
    // bucket for the port that it binds EADDRINUSE.
    fail_each(&[ENOMEM, ENOBUFS, ENFILE, ENOSPC, EADDRINUSE], 20, |nth| {
        let visit = grounds.visit();
        let head = rig.head(&visit.run, &program);
        let (errno, injected) = attempt_run(&mut rig, &[head], nth);
        if errno == 0 {
            close_result(&visit.run.outcome(&rig.window, 0).unwrap());
        }
        assert_idle(&rig);
        (errno, injected)
    });
    drop((rig, program));
    ledger.close(&grounds.source());
}

#[test]
fn a_failure_in_the_first_chain_of_a_ring_gives_one_cqe_and_leaks_nothing() {
    let _alone = alone();
    let (grounds, ledger) = (Grounds::new(), Ledger::open());
    // It reads into views inline, waits for direct I/O, and then needs a worker.
    let start = grounds.tour(6, |b| b.exit(0));
    // A new thread has no worker, and stands in for one that cannot be started.
    fail_each(&[ENOMEM], 5, |nth| {
        in_own_thread(|| {
            let (mut rig, visit) = (Rig::new(Mode::Plain, 1), grounds.visit());
            let chain = rig.chain(&visit.run, &start);
            attempt_run(&mut rig, &chain, nth)
        })
    });
    ledger.close(&grounds.source());
}

#[test]
fn a_failure_in_a_load_is_enomem() {
    let _alone = alone();
    fail_each(&[ENOMEM], 5, |nth| {
        let rig = new_rig();
        let (loaded, injected) = failing(nth, || rig.try_load(&[nop(0)]));
        (loaded.map_or_else(|(errno, ..)| errno, |_| 0), injected)
    });
}

#[test]
fn a_failure_among_strands_gives_one_cqe_and_leaves_no_mutex_locked() {
    let _alone = alone();
    let (grounds, ledger) = (Grounds::new(), Ledger::open());
    let (file, direct, memory) = (
        file_with(b""),
        direct_file(&pattern(4096)),
        Window::new(4096),
    );
    let mutex = |index: u64| (cosy_isa::shared_address(0) + 4 * index).into();
    let lock = |b: &mut Builder, address| {
        b.step(
            R0,
            Step::Lock {
                address,
                waits: true,
            },
        )
    };
    let unlock = |b: &mut Builder, address| {
        b.step(
            R0,
            Step::Unlock {
                address,
                poison: 0.into(),
            },
        )
    };
    let program = build(|b| {
        (0..8).for_each(|index| lock(b, mutex(index)));
        spawn(b, 0, |b| lock(b, mutex(0)));
        spawn(b, 0, |b| fsync(b, 0));
        spawn(b, 0, |b| {
            b.step(R0, Step::read_at(1, Span::new(0, 4096), 0))
        });
        join(b, 2);
        unlock(b, mutex(0));
        join(b, 1);
    });
    let mut rig = Rig::new_blocking(Mode::Plain, 1);
    let (program, shared) = (rig.load(&program), rig.share(&memory, 4096));
    let run = Run::new(0).file(&file).file(&direct).memory(&shared);
    fail_each(&[ENOMEM], 6, |nth| {
        let head = rig.head(&run, &program);
        let attempt = attempt_run(&mut rig, &[head], nth);
        assert_idle(&rig);
        let is_free = |word: &u8| u32::from(*word) & cosy_sys::COSY_MUTEX_LOCKED == 0;
        assert!(memory.read(0, 32).iter().all(is_free));
        attempt
    });
    fail_each(&[ENOMEM], 3, |nth| {
        let (shared, injected) = failing(nth, || rig.try_share(memory.pointer(0, 0) as u64, 4096));
        (shared.map_or_else(|errno| errno, |_| 0), injected)
    });
    drop((rig, program, shared, file, direct));
    ledger.close(&grounds.source());
}
