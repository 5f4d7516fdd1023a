//! A run computes for as long as it likes, and can be ended all the same.

use cosy::{ErrorKind, cosy};

use crate::fixtures::SHORT;
use crate::support::{PATIENCE, poll_once, rings};
use crate::watch::*;

cosy! {
    fn mix(turns: u64) -> u64 {
        let mut state = 0u64;
        for turn in 0..turns {
            state = state.wrapping_add(turn ^ 5);
        }
        state
    }

    fn fill(turns: u32, bytes: &mut [u8]) {
        for turn in 0..turns {
            bytes.fill(turn as u8);
        }
    }
}

#[test]
#[ignore = "it is slow under emulation, and the next test spends as much fuel"]
fn a_loop_of_120_million_turns_gives_its_result() {
    const TURNS: u64 = 120_000_000;
    for ring in rings() {
        let sum = ring.run_blocking(mix(TURNS).deadline(10 * PATIENCE));
        // Within each eight turns, the `^` only changes the order of the terms.
        assert_eq!(sum.unwrap(), TURNS * (TURNS - 1) / 2);
    }
}

/// Filling spends fuel fastest: here more than 2^28.
#[test]
fn a_run_has_no_budget_unless_it_is_given_one() {
    each_natively(one_if_emulated(EVERY_WAY), |runner| {
        let mut bytes = [0; 16384];
        let error = runner.run(fill(270_000, &mut bytes).budget(1 << 20));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::OutOfFuel);
        runner.run(fill(270_000, &mut bytes)).unwrap();
        assert!(bytes == [269_999u32 as u8; 16384]);
    });
}

#[test]
fn a_deadline_ends_an_endless_loop() {
    each(EVERY_WAY, |runner| {
        let error = runner.run(mix(u64::MAX).deadline(SHORT)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Deadline);
    });
}

/// There are more endless runs than a ring has workers.
#[test]
fn a_cancel_or_a_deadline_ends_the_wait_for_a_worker() {
    each(ASYNC, |runner| {
        let start = |_| {
            let mut run = runner.start(mix(u64::MAX).budget(u64::MAX));
            assert!(poll_once(&mut run).is_pending());
            run
        };
        let mut endless: Vec<_> = (0..72).map(start).collect();
        let error = runner.run(mix(u64::MAX).deadline(SHORT)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Deadline);
        let error = runner.block_on(endless.pop().unwrap().cancel());
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Canceled);
    });
}
