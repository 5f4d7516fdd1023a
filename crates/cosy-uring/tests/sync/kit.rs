//! Small programs on a shared counter, and ways to watch them.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use cosy::build::{AluOp, AtomicOp, Builder, Intrinsic, Operand, Reg, Step, Type, shared_address};
use cosy::sync::{Memory, Mutex, Shareable};
use cosy::{Arguments, Compound, Program};

use crate::support::PATIENCE;

#[repr(C)]
pub struct State {
    pub total: Mutex<u64>,
    pub hits: AtomicU64,
    pub bell: AtomicU32,
}

// SAFETY: it is `repr(C)`, and so are its fields.
unsafe impl Shareable for State {}

pub const MUTEX: u64 = shared_address(0);
pub const TOTAL: u64 = MUTEX + 8;
pub const HITS: u64 = MUTEX + 16;
pub const BELL: u64 = MUTEX + 24;

/// The argument and the result.
pub const VALUE: Reg = Reg::new(1);
pub const SPARE: Reg = Reg::new(2);
pub const HOUR_NS: u64 = 3_600_000_000_000;

pub fn state() -> Memory<State> {
    Memory::zeroed().unwrap()
}

/// A program that ends with [`VALUE`], and lasts as long as the process.
pub fn program(write: impl FnOnce(&mut Builder)) -> &'static Program {
    let mut builder = Builder::new("test");
    write(&mut builder);
    builder.exit(1);
    Box::leak(Box::new(Program::new(builder.finish().unwrap()).unwrap()))
}

pub fn on<'a>(program: &'a Program, state: &'a Memory<State>, value: u64) -> Compound<'a, u64> {
    // SAFETY: the programs of these tests keep to the layout of `State`.
    let arguments = unsafe { Arguments::new().memory(state) };
    Compound::new(program, arguments.value(value), |results| results.value(0))
}

pub fn lock(address: u64) -> Step {
    let (address, waits) = (address.into(), true);
    Step::Lock { address, waits }
}

pub fn unlock(address: u64) -> Step {
    let (address, poison) = (address.into(), 0u64.into());
    Step::Unlock { address, poison }
}

pub fn sleep(nanoseconds: u64) -> Step {
    let nanoseconds = nanoseconds.into();
    Step::Sleep { nanoseconds }
}

pub fn add_hit(builder: &mut Builder) {
    builder.intrinsic(Intrinsic::Atomic {
        dst: Reg::ZERO,
        op: AtomicOp::Add,
        ty: Type::U64,
        address: HITS.into(),
        value: 1u64.into(),
        expected: Operand::from(0u64),
    });
}

/// Adds 1 under the mutex and 1 to the hits, as often as its argument says, and does `inside` with the mutex.
pub fn counting(inside: Step) -> &'static Program {
    program(|builder| {
        let (turns, again) = (Reg::new(3), builder.here());
        builder.step(Reg::ZERO, lock(MUTEX));
        builder.load(Type::U64, SPARE, TOTAL);
        builder.step(Reg::ZERO, inside);
        builder.alu(AluOp::Add, Type::U64, SPARE, SPARE, 1u64);
        builder.store(Type::U64, TOTAL, SPARE);
        builder.step(Reg::ZERO, unlock(MUTEX));
        add_hit(builder);
        builder.repeat(turns, VALUE, again);
    })
}

/// Takes the mutex, adds a hit, and sleeps for an hour.
pub fn holding() -> &'static Program {
    program(|builder| {
        builder.step(Reg::ZERO, lock(MUTEX));
        add_hit(builder);
        builder.step(Reg::ZERO, sleep(HOUR_NS));
    })
}

impl State {
    pub fn hits(&self) -> u64 {
        self.hits.load(SeqCst)
    }

    /// Whether somebody has begun to wait for the mutex.
    pub fn is_contended(&self) -> bool {
        // SAFETY: a mutex begins with its word.
        let word = unsafe { &*(&raw const self.total).cast::<AtomicU32>() };
        word.load(SeqCst) & cosy_sys::COSY_MUTEX_CONTENDED != 0
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(1));
    }
}
