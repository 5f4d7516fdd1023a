//! The atomics, as locals and in shared memory.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI8, AtomicU64};

use cosy::sync::Memory;

use crate::support::runners;
use crate::twins::{Ending, value};

twins! {
    mod imported {
        use std::sync::atomic::Ordering::{Acquire, Relaxed as Loose};
        use std::sync::atomic::{AtomicU16, Ordering};

        pub fn bump(counter: &AtomicU16, by: u16) -> u16 {
            counter.fetch_add(by, Loose);
            counter.fetch_sub(1, Ordering::AcqRel);
            std::sync::atomic::fence(Ordering::SeqCst);
            counter.load(Acquire)
        }
    }

    use std::sync::atomic::Ordering::*;

    #[derive(Default, Debug)]
    struct Counters {
        flag: AtomicBool,
        plain: u8,
        each: [AtomicU32; 3],
    }

    const FRESH: [AtomicU32; 3] = [AtomicU32::new(1), AtomicU32::new(2), AtomicU32::new(3)];

    #[inline(never)]
    fn count(counters: &Counters, at: usize) -> u32 {
        counters.flag.fetch_not(Relaxed);
        counters.each[at].fetch_add(10, Relaxed) + u32::from(counters.plain)
    }

    pub fn signed(atomic: &Memory<AtomicI8>, start: i8, other: i8) -> Result<[i8; 12]> {
        atomic.store(start, Release);
        Ok([
            atomic.fetch_add(other, Relaxed),
            atomic.fetch_sub(start, Relaxed),
            atomic.fetch_max(start, Relaxed),
            atomic.fetch_nand(other, Relaxed),
            atomic.fetch_min(other, Relaxed),
            atomic.fetch_xor(start, Relaxed),
            atomic.fetch_or(9, Relaxed),
            atomic.fetch_and(other, Relaxed),
            atomic.swap(start, Relaxed),
            atomic.compare_exchange(other, 1, SeqCst, Relaxed).unwrap_or_else(|old| !old),
            atomic.compare_exchange(start, -2, SeqCst, Acquire).unwrap_or(77),
            atomic.load(atomic::Ordering::SeqCst),
        ])
    }

    pub fn updated(start: u64) -> Result<(Result<u64, u64>, u64, Ordering)> {
        let mut atomic = AtomicU64::new(start);
        let outcome = atomic.fetch_update(SeqCst, SeqCst, |old| old.checked_mul(3));
        *atomic.get_mut() ^= 1;
        let mut seen = 0;
        while let Err(found) = atomic.compare_exchange_weak(seen, seen / 2, AcqRel, Acquire) {
            seen = found;
            std::hint::spin_loop();
        }
        Ok((outcome, atomic.into_inner(), start.cmp(&7)))
    }

    pub fn by_reference(at: usize) -> Result<(u16, String)> {
        let small = AtomicU16::new(u16::MAX);
        let (first, second) = (&small, Some(&small));
        imported::bump(first, 5);
        let counters = Counters { plain: 4, ..Counters::default() };
        let sum = count(&counters, at) + count(&counters, 1) + count(&counters, 1);
        let moved = counters;
        Ok((imported::bump(second.unwrap(), sum as u16), format!("{moved:?}")))
    }

    /// Each use of a constant is a new value.
    pub fn from_constants(turns: u32) -> Result<u32> {
        let mut sum = 0;
        for turn in 0..turns {
            let (listed, zeros) = (FRESH, [const { AtomicU32::new(0) }; 100]);
            for atomic in listed.iter().chain(&zeros[98..]) {
                atomic.fetch_add(turn, Relaxed);
                sum += atomic.load(Relaxed);
            }
        }
        Ok(sum)
    }

    pub fn ordered(which: u8) -> Result<bool> {
        let order = [Relaxed, Release, Acquire, AcqRel, SeqCst][usize::from(which % 5)];
        let flag = AtomicBool::new(true);
        match which / 5 {
            0 => flag.store(false, order),
            1 => atomic::fence(order),
            _ => return Ok(flag.load(order)),
        }
        Ok(flag.into_inner())
    }

    pub fn add_to_each(counters: &Memory<[AtomicU64]>, turns: u64) -> Result<usize> {
        for _ in 0..turns {
            counters.iter().for_each(|counter| _ = counter.fetch_add(1, Relaxed));
            counters[0].fetch_update(Relaxed, Relaxed, |old| Some(old + 2)).unwrap();
        }
        Ok(counters.len())
    }
}

#[test]
fn operations_are_those_of_std() {
    let atomic = Memory::new(AtomicI8::new(0)).unwrap();
    for start in [i8::MIN, -3, 0, 100, i8::MAX] {
        for other in [i8::MIN, -3, 1, i8::MAX] {
            assert_ne!(agree!(signed(&atomic, start, other)), Ending::Trap);
        }
    }
    for start in [0, 7, u64::MAX / 3, u64::MAX] {
        assert_ne!(agree!(updated(start)), Ending::Trap);
    }
}

#[test]
fn a_reference_to_a_local_reaches_the_same_atomic() {
    let shown = "Counters { flag: true, plain: 4, each: [10, 20, 0] }";
    assert_eq!(agree!(by_reference(0)), value((24, shown)));
    assert_eq!(agree!(by_reference(3)), Ending::Trap);
    assert_eq!(agree!(from_constants(3)), value(33));
}

#[test]
fn an_ordering_that_does_not_suit_panics() {
    let panics = (0..15).filter(|&which| agree!(ordered(which)) == Ending::Trap);
    assert_eq!(Vec::from_iter(panics), [2, 3, 5, 11, 13]);
}

#[test]
fn runs_and_a_thread_lose_no_update() {
    for runner in runners() {
        let counters = Memory::<[AtomicU64]>::zeroed_slice(3).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| rust::add_to_each(&counters, 5000));
            let runs = (0..4).map(|_| optimised::add_to_each(&counters, 5000));
            for len in runner.run_all(runs.collect()) {
                assert_eq!(len.unwrap(), 3);
            }
        });
        let counts = Vec::from_iter(counters.iter().map(|it| it.load(SeqCst)));
        assert_eq!(counts, [75_000, 25_000, 25_000]);
    }
}
