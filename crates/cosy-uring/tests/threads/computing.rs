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

    /// A parse spends fuel for all its bytes, though it stops at the first that is no digit.
    fn count_refusals(turns: u32, text: &mut [u8]) -> u32 {
        let mut refusals = 0;
        for turn in 0..turns {
            text[1] = turn as u8;
            refusals += text.parse_decimal::<u64>().is_none() as u32;
        }
        refusals
    }
}

#[test]
fn a_loop_of_120_million_turns_gives_its_result() {
    const TURNS: u64 = 120_000_000;
    for ring in rings() {
        let sum = ring.run_blocking(mix(TURNS).deadline(10 * PATIENCE));
        // Within each eight turns, the `^` only changes the order of the terms.
        assert_eq!(sum.unwrap(), TURNS * (TURNS - 1) / 2);
    }
}

#[test]
fn a_run_has_no_budget_unless_it_is_given_one() {
    const TURNS: u32 = 1 << 20;
    each_natively(one_if_emulated(EVERY_WAY), |runner| {
        let mut text = [0xff; 4096];
        let error = runner.run(count_refusals(TURNS, &mut text).budget(1 << 28));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::OutOfFuel);
        assert_eq!(runner.run(count_refusals(TURNS, &mut text)).unwrap(), TURNS);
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
    each_natively(ASYNC, |runner| {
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
