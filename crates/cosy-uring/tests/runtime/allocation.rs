//! A run's round trip allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::IoSliceMut;
use std::sync::atomic::{AtomicUsize, Ordering};

use cosy::build::Step;
use cosy::{Engine, Ring, Shared};
use rustix::io::{Errno, ReadWriteFlags, preadv2};

use crate::kit::*;
use crate::support::{Way, in_own_process, runners_with};

struct Counting;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}

pub fn allocations() -> usize {
    ALLOCATIONS.load(Ordering::Relaxed)
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_thousand_runs_in_the_steady_state_allocate_next_to_nothing() {
    in_own_process(|| {
        let (read, file) = (
            one_step(Step::read_at(0, buffer(), 0)),
            Shared::new(file_of(b"data")),
        );
        // Where a file cannot be read without waiting, as on overlayfs, async syscalls need a worker.
        let nowait = preadv2(
            &*file,
            &mut [IoSliceMut::new(&mut [0])],
            0,
            ReadWriteFlags::NOWAIT,
        );
        let hand_offs = if nowait == Err(Errno::OPNOTSUPP) {
            1000
        } else {
            0
        };
        for runner in runners_with(Ring::builder(), &[Way::Blocking, Way::Async, Way::Local]) {
            let thousand = async || {
                let before = allocations();
                for _ in 0..1000 {
                    let mut bytes = [0; 4];
                    let read = call(&read, with(&file).bytes_mut(&mut bytes));
                    let count = match runner.way {
                        Way::Blocking => runner.run(read),
                        _ => runner.start(read).await,
                    };
                    assert_eq!((count.unwrap(), &bytes), (4, b"data"));
                }
                allocations() - before
            };
            let steady = runner.block_on(async { (thousand().await, thousand().await).1 });
            // A hand-off allocates once, and a thread that happens to start late a few times.
            let hands_off =
                runner.engine() == Engine::Syscall && !matches!(runner.way, Way::Blocking);
            let limit = if hands_off { hand_offs + 20 } else { 20 };
            assert!(steady < limit, "{steady} allocations");
        }
    });
}

#[test]
fn strands_in_the_steady_state_allocate_next_to_nothing() {
    use cosy::build::{Instruction, Operand};
    use rustix::fs::{OFlags, fcntl_setfl};
    in_own_process(|| {
        let program = program(|b| {
            let (page, target, tag) = (b.reserve(4096, 4096), b.label(), Operand::ZERO);
            (0..8).for_each(|_| b.push(Instruction::Spawn { tag, target }));
            (0..8).for_each(|_| b.step(NONE, Step::Join));
            b.exit(1);
            b.bind(target);
            b.step(NONE, Step::read_at(0, page, 0));
            b.push(Instruction::Return);
        });
        let file = Shared::new(file_of(&pattern(4096)));
        fcntl_setfl(&*file, OFlags::DIRECT).unwrap();
        for runner in runners_with(Ring::builder(), &[Way::Blocking, Way::Async, Way::Local]) {
            let hundred = async || {
                let before = allocations();
                for _ in 0..100 {
                    let reads = call(&program, with(&file));
                    let result = match runner.way {
                        Way::Blocking => runner.run(reads),
                        _ => runner.start(reads).await,
                    };
                    result.unwrap();
                }
                allocations() - before
            };
            // Workers start until there are enough.
            let is_steady = |_| runner.block_on(hundred()) < 20;
            assert!((0..10).any(is_steady));
        }
    });
}
