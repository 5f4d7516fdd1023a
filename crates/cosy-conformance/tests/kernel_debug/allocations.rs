//! Each allocation of a thread fails in turn.

use crate::ledger::{Ledger, assert_idle};
use crate::tour::{Grounds, close_result};
use crate::*;
use io_uring::IoUring;
use std::os::unix::fs::FileExt;

/// Fails one allocation of the thread that made it, of a slab object or of pages.
struct Injector {
    countdown: File,
    _settings: [Setting; 6],
}

impl Injector {
    fn new() -> Self {
        let settings = [
            ("/sys/kernel/debug/failslab/ignore-gfp-wait", "N"),
            ("/sys/kernel/debug/failslab/verbose", "0"),
            ("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N"),
            ("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N"),
            ("/sys/kernel/debug/fail_page_alloc/min-order", "0"),
            ("/sys/kernel/debug/fail_page_alloc/verbose", "0"),
        ];
        let countdown = File::options()
            .read(true)
            .write(true)
            .open("/proc/thread-self/fail-nth");
        Self {
            _settings: settings.map(|(path, value)| Setting::new(path, value)),
            countdown: countdown.unwrap(),
        }
    }

    /// Fails the `nth` allocation in `body`. Also returns whether there were that many.
    fn failing<T>(&self, nth: u32, body: impl FnOnce() -> T) -> (T, bool) {
        let mut left = [0; 16];
        self.countdown
            .write_at(nth.to_string().as_bytes(), 0)
            .unwrap();
        let result = body();
        self.countdown.read_at(&mut left, 0).unwrap();
        self.countdown.write_at(b"0", 0).unwrap();
        (result, left.starts_with(b"0\n"))
    }
}

/// Enters the ring until it has a CQE. A submission that got no memory is simply made again.
fn enter_until_done(rig: &mut Rig) {
    while rig.ring.completion().is_empty() {
        _ = rig.ring.submit_and_wait(1);
    }
}

/// Runs the tour with each allocation failing in turn, and returns how many runs that made fail.
fn fail_tours(mut rig: Rig, grounds: &Grounds) -> u32 {
    let (injector, mut failures) = (Injector::new(), 0);
    let program = rig.load(&grounds.tour(0, |_| {}));
    for nth in 1.. {
        let visit = grounds.visit();
        rig.push(&[rig.head(&visit.run, &program)]);
        let ((), injected) = injector.failing(nth, || enter_until_done(&mut rig));
        let (_, res) = rig.wait_for(1)[0];
        if res == 0 {
            close_result(&visit.run.outcome(&rig.window, res).unwrap());
        }
        assert_idle(&rig);
        if !injected {
            assert_eq!(res, 0);
            println!("{} allocations, {failures} failed runs", nth - 1);
            break;
        }
        // A step has its syscall's errno. A run for which no worker can be started is canceled.
        let expected = [
            0,
            libc::ENOMEM,
            libc::ENOBUFS,
            libc::ENFILE,
            libc::ENOSPC,
            libc::ECANCELED,
        ];
        assert!(
            expected.contains(&-res),
            "allocation {nth}: {:?}",
            visit.run.outcome(&rig.window, res)
        );
        failures += u32::from(res != 0);
    }
    failures
}

#[test]
fn a_failure_anywhere_in_the_tour_gives_one_cqe_and_leaks_nothing() {
    let _alone = alone();
    let grounds = Grounds::new();
    let ledger = Ledger::open();
    // A blocking run makes all its allocations in this thread.
    assert!(fail_tours(Rig::new_blocking(Mode::Plain, 1), &grounds) > 20);
    ledger.close(&grounds.source());
}

#[test]
fn a_failure_on_a_new_ring_is_enomem_and_leaks_nothing() {
    let _alone = alone();
    let grounds = Grounds::new();
    let ledger = Ledger::open();
    // It reads into views inline, and waits for direct I/O.
    let start = grounds.tour(5, |b| b.exit(0));
    let program = build(|b| b.exit(0));
    for load in [true, false] {
        let (injector, mut failures) = (Injector::new(), 0);
        for nth in 1.. {
            let (mut rig, visit) = (
                Rig::unproven(IoUring::new(256).unwrap(), 1),
                grounds.visit(),
            );
            let (result, injected) = if load {
                injector.failing(nth, || {
                    rig.try_load(&program)
                        .map(drop)
                        .map_err(|(errno, ..)| errno)
                })
            } else {
                rig.push(&rig.chain(&visit.run, &start));
                let ((), injected) = injector.failing(nth, || enter_until_done(&mut rig));
                let (_, res) = rig.wait_for(1)[0];
                (if res == 0 { Ok(()) } else { Err(-res) }, injected)
            };
            if !injected {
                assert_eq!(result, Ok(()));
                println!("{} allocations, {failures} failures", nth - 1);
                break;
            }
            assert!(
                matches!(result, Ok(()) | Err(libc::ENOMEM)),
                "allocation {nth}: {result:?}"
            );
            failures += u32::from(result.is_err());
        }
        assert!(failures > 3);
    }
    ledger.close(&grounds.source());
}
