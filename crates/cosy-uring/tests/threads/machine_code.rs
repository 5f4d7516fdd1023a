//! Blocks run as machine code in this process too, and on the caller's own slices.

use std::io::Write;

use cosy::build::Builder;
use cosy::{Engine, ErrorKind, Execution, Program, Ring, cosy};

use crate::fixtures::*;
use crate::support::{Way, poll_once};
use crate::watch::*;

cosy! {
    fn pick(table: &[u8], lists: &[&[u8]], at: usize, out: &mut [u8]) -> u8 {
        out[at] = out[at].wrapping_add(table[at]);
        lists.first().map_or(0, |list| list[at])
    }

    fn copy_block(from: &File, to: &File, block: &mut [u8], header: &[u8]) -> Result<()> {
        from.read_exact_at(&mut block[4096..], 4096)?;
        to.write_all_at(header, 0)?;
        to.write_all_at(&block[4096..], 4096)
    }

    #[inline(never)]
    fn weigh(row: &[u8], seed: u32) -> u32 {
        let mut weight = seed;
        for (at, &byte) in row.iter().enumerate() {
            if byte == 255 {
                break;
            }
            weight = weight.rotate_left(3) ^ (byte as u32 + at as u32);
        }
        weight
    }

    /// It computes for several slices on either side of its wait.
    fn weigh_twice(mut gate: &File, rows: &[u8], out: &mut [u32]) -> Result<u32> {
        let mut total = 0;
        for half in out.chunks_mut(200) {
            for weight in half {
                total = weigh(rows, total);
                *weight = total;
            }
            gate.read_exact(&mut [0])?;
        }
        Ok(total)
    }

    fn count(bytes: &[u8], mut total: u32, out: &mut [u8]) -> u32 {
        for (at, &byte) in bytes.iter().enumerate() {
            total += byte as u32;
            out[at] = 1;
        }
        total
    }

    fn count_down(mut left: u64) -> u64 {
        let mut hash = 0u64;
        while left > 0 {
            left -= 1;
            hash = (hash ^ hash >> 3).wrapping_add(left);
        }
        hash
    }

    fn step_over(mut at: u64, end: u64) -> u64 {
        let mut turns = 0u64;
        while at < end {
            at = at.wrapping_add(2);
            turns = turns.rotate_left(1) ^ at;
        }
        turns
    }
}

macro_rules! fan_out {
    ($($outer:ident $inner:ident)*) => {
        cosy! {
            fn call_tree(seed: u64) -> u64 {
                a(seed)
            }

            $(#[inline(never)]
            fn $outer(seed: u64) -> u64 {
                $inner($inner($inner($inner($inner($inner(seed))))))
            })*

            #[inline(never)]
            fn leaf(seed: u64) -> u64 {
                seed.wrapping_mul(3) ^ seed >> 7
            }
        }
    };
}

fan_out!(a b b c c d d e e f f g g h h i i j j k k l l m m leaf);

#[test]
fn calls_spend_fuel_without_any_loop() {
    each(EVERY_WAY, |runner| {
        let error = runner.run(call_tree(1).budget(1 << 18)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfFuel);
    });
}

cosy! {
    fn stir(mut state: u64) -> u64 {
        for _ in 0..15 {
            state = state.wrapping_mul(0x2545_f491_4f6c_dd1d) ^ state >> 7;
        }
        state
    }

    fn stir_well(state: u64) -> u64 {
        let twice = |state| stir(stir(state)) ^ state >> 1 ^ state >> 2 ^ state >> 3 ^ state >> 4;
        twice(twice(twice(twice(state))))
    }

    /// Its loop is too long for one function of Rust.
    fn seldom_stir(turns: u64, when: u64, mut state: u64) -> u64 {
        for turn in 0..turns {
            if turn == when {
                state = stir_well(stir_well(stir_well(stir_well(stir_well(stir_well(state))))));
            }
        }
        state
    }
}

#[test]
fn a_turn_pays_for_no_more_than_it_does() {
    each(EVERY_WAY, |runner| {
        assert_eq!(
            runner
                .run(seldom_stir(1000, 5000, 7).budget(10_000))
                .unwrap(),
            7
        );
        assert!(runner.run(count_down(1000).budget(6000)).is_ok());
    });
}

#[test]
fn a_ring_says_that_a_block_is_compiled_and_a_built_program_is_not() {
    let built = Program::new(Builder::new("empty").finish().unwrap()).unwrap();
    for engine in [Engine::Uring, Engine::Syscall] {
        let ring = Ring::builder().engine(engine).build().unwrap();
        let block = ring.execution(step_over(0, 0).program());
        assert_eq!(block.unwrap(), Execution::CompiledByRustc);
        assert_eq!(ring.execution(&built).unwrap(), Execution::BuiltAtRunTime);
    }
}

/// Fresh memory, none of whose pages is there until it is touched.
fn untouched() -> &'static mut [u8] {
    use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous};
    let (len, access) = (64 * PAGE, ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: the mapping is new, and is never unmapped.
    unsafe {
        let start = mmap_anonymous(std::ptr::null_mut(), len, access, MapFlags::PRIVATE).unwrap();
        let _ = madvise(start, len, Advice::LinuxNoHugepage);
        std::slice::from_raw_parts_mut(start.cast(), len)
    }
}

fn touched_pages(bytes: &[u8]) -> usize {
    let mut pages = vec![0u8; bytes.len() / PAGE];
    // SAFETY: the range is mapped, and `pages` has a byte for each of its pages.
    let result = unsafe { libc::mincore(bytes.as_ptr() as _, bytes.len(), pages.as_mut_ptr()) };
    assert_eq!(result, 0);
    pages.iter().filter(|&page| page & 1 == 1).count()
}

#[test]
fn a_run_that_cannot_outlive_its_slices_touches_only_the_bytes_that_it_uses() {
    each(EVERY_WAY, |runner| {
        let (table, list, out) = (untouched(), untouched(), untouched());
        (table[5000], list[5000], out[5000]) = (3, 9, 4);
        let picked = runner.run(pick(table, &[&*list], 5000, out));
        assert_eq!((picked.unwrap(), out[5000]), (9, 7));
        // The kernel never sees borrowed memory, and an async run's lists are copied at its start.
        let copies = |is_copied| if is_copied { 64 } else { 1 };
        let in_kernel = runner.engine() == Engine::Kernel;
        let is_async = matches!(runner.way, Way::Async | Way::Local);
        let wanted = [in_kernel, in_kernel || is_async, in_kernel].map(copies);
        assert_eq!([&*table, list, out].map(touched_pages), wanted);
    });
}

#[test]
fn direct_io_takes_slices_at_any_address() {
    each(EVERY_WAY, |runner| {
        let content = pattern(3 * PAGE);
        let (from, to) = (file_of(&content), file_of(&[]));
        let [direct_from, direct_to] = [&from, &to].map(|file| reopen(file, libc::O_DIRECT));
        let block = &mut untouched()[1..][..3 * PAGE];
        let header = &mut untouched()[3..][..PAGE];
        header.copy_from_slice(&content[..PAGE]);
        block.fill(7);
        (runner.run(copy_block(&direct_from, &direct_to, block, header))).unwrap();
        assert!(block[..PAGE] == [7; PAGE] && block[PAGE..] == content[PAGE..]);
        assert!(content_of(&to) == content);
    });
}

fn weights(rows: &[u8], count: usize) -> Vec<u32> {
    let weigh = |seed: &u32| {
        let mix = |weight: u32, (at, &byte)| weight.rotate_left(3) ^ (u32::from(byte) + at);
        Some((0..).zip(rows).fold(*seed, mix))
    };
    Vec::from_iter(std::iter::successors(Some(0), weigh).skip(1).take(count))
}

#[test]
fn a_run_goes_on_in_a_helpers_loop_after_it_has_left_its_task() {
    each(ASYNC, |runner| {
        let ((gate, mut key), mut out) = (Channel::Pipe.ends(), [0; 400]);
        let rows = Vec::from_iter((0..9000).map(|at| (at % 251) as u8));
        let mut run = runner.start(weigh_twice(&gate, &rows, &mut out));
        assert!(poll_once(&mut run).is_pending());
        key.write_all(b"ab").unwrap();
        let (total, wanted) = (runner.block_on(run).unwrap(), weights(&rows, 400));
        assert!(out[..] == wanted && total == wanted[399]);
    });
}

#[test]
fn a_sum_overflows_at_its_own_turn() {
    each(EVERY_WAY, |runner| {
        let (bytes, mut out) = ([200; 3000], [0; 3000]);
        let error = runner.run(count(&bytes, u32::MAX - 200 * 2500, &mut out));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Overflow);
        assert!(out[..2500] == [1; 2500] && out[2500..] == [0; 500]);
        assert_eq!(runner.run(count(&bytes, 5, &mut out)).unwrap(), 600_005);
    });
}

#[test]
fn a_counter_that_wraps_past_its_limit_still_spends_fuel() {
    each(EVERY_WAY, |runner| {
        for start in [0, u64::MAX - 1, u64::MAX - 4001] {
            let error = runner.run(step_over(start, u64::MAX).budget(1 << 20));
            assert_eq!(error.unwrap_err().kind(), ErrorKind::OutOfFuel);
        }
        assert!(runner.run(step_over(0, 2000).budget(1 << 14)).is_ok());
    });
}
