//! The machine, as compiled code sees it.

use super::steps::{self, Begun, Checked, NOT_DONE, Steps, Syscalls, Transfer};
use crate::codes::{AtomicOp, Reason, Type};
use crate::instruction::{Endian, Instruction};
use crate::machine::cursor::{Cursor, Stacks, Stop};
use crate::machine::intrinsic::{self, Keys, Work};
use crate::machine::memory::{BadAddress, Memory, Notes};
use crate::machine::named::Named;
use crate::machine::regions::{Cells, DATA, SHARED, Shared, WINDOW, outside};
use crate::machine::registers::Registers;
use crate::operand::FIRST_ARGUMENT;
use crate::verify::Verified;
use std::hint::cold_path;

/// A program as machine code. It runs from the instruction that it is given.
pub type Code = fn(&mut Run<'_, '_>, &mut Named, u32) -> Stop;

/// A run, between two stops of its code.
pub struct Run<'r, 'a> {
    program: &'r Verified,
    cursor: &'r mut Cursor,
    stacks: &'r mut Stacks,
    regions: Shared<'r, 'a>,
    notes: &'r mut Notes,
    steps: &'r mut dyn Checked,
}

impl<'r, 'a> Run<'r, 'a> {
    /// Runs `code` until the machine is needed.
    #[inline(always)]
    pub(in crate::machine) fn enter(
        code: Code,
        program: &'r Verified,
        (cursor, stacks, regs): (&'r mut Cursor, &'r mut Stacks, &mut Registers),
        memory: &'r mut Memory<'_, 'a>,
        steps: &'r mut impl Steps,
    ) -> Stop {
        let mut run = Run {
            program,
            cursor,
            stacks,
            regions: Shared::new(memory.regions),
            notes: memory.notes,
            steps,
        };
        loop {
            let pc = run.cursor.pc;
            match code(&mut run, Named::of(regs), pc) {
                Stop::Goto(target) => run.cursor.pc = target,
                stop => return stop,
            }
        }
    }

    /// What one function of the code works with.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn cpu(&mut self) -> Cpu<'_, 'r, 'a> {
        let fuel = self.cursor.fuel;
        Cpu { run: self, fuel }
    }

    #[inline(always)]
    fn with<R: Send>(&mut self, work: impl FnOnce(&mut Memory<'_, 'a>) -> R + Send) -> R {
        let notes = &mut *self.notes;
        self.regions
            .with(|regions| work(&mut Memory { regions, notes }))
    }

    #[inline(always)]
    fn sound<R: Send>(
        &mut self,
        work: impl FnOnce(&mut Memory<'_, 'a>) -> Result<R, BadAddress> + Send,
    ) -> R {
        self.with(work).unwrap_or_else(|_| outside())
    }

    #[inline(always)]
    fn attempt<S: Syscalls>(
        &mut self,
        begin: impl FnOnce(&mut dyn Checked, &mut Memory<'_, 'a>) -> Begun + Send,
    ) -> u64 {
        let (steps, notes) = (&mut *self.steps, &mut *self.notes);
        let begun = self
            .regions
            .with(|regions| begin(steps, &mut Memory { regions, notes }));
        steps::finish::<S>(self.steps, begun)
    }

    #[cold]
    #[inline(never)]
    fn trap(&mut self, pc: u32, reason: Reason) -> Stop {
        self.cursor.pc = pc;
        Stop::Trap(reason)
    }
}

/// A [`Run`] with its fuel in a variable. Its methods are inlined so that this stays one.
pub struct Cpu<'c, 'r, 'a> {
    run: &'c mut Run<'r, 'a>,
    fuel: i64,
}

/// In a debug build the calls are quicker to compile.
macro_rules! inlined {
    ($($item:item)*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[allow(missing_docs, reason = "each stands for an instruction, or a part of one")]
        $item
    )*};
}

macro_rules! traps {
    ($($name:ident $reason:ident)*) => {inlined! {$(
        pub fn $name(&mut self, pc: u32) -> Stop {
            self.run.trap(pc, Reason::$reason)
        }
    )*}};
}

/// Accesses at an address whose region the compiler does not know.
macro_rules! accesses {
    ($($bytes:literal $load:ident $store:ident)*) => {inlined! {$(
        pub fn $load(&mut self, a: u64, b: u64) -> u64 {
            self.run.sound(|memory| memory.load::<$bytes>(a.wrapping_add(b)))
        }

        pub fn $store(&mut self, a: u64, b: u64, value: u64) {
            self.run.sound(|memory| memory.store::<$bytes>(a.wrapping_add(b), value))
        }
    )*}};
}

macro_rules! intrinsics {
    ($($name:ident($($operand:ident: $ty:ty),*);)*) => {inlined! {$(
        pub fn $name(&mut self, $($operand: $ty),*) -> u64 {
            #[inline(never)]
            fn apart(run: &mut Run<'_, '_>, $($operand: $ty),*) -> Work {
                run.sound(|memory| intrinsic::$name(memory, $($operand),*))
            }
            let work = apart(self.run, $($operand),*);
            self.charge(work.fuel);
            work.value
        }
    )*}};
}

impl<'r> Cpu<'_, 'r, '_> {
    traps! {
        overflow Overflow
        divide_by_zero DivideByZero
        bad_index BadIndex
        panic Panic
        limit Limit
    }

    accesses! {
        1 load8 store8
        2 load16 store16
        4 load32 store32
        8 load64 store64
    }

    intrinsics! {
        copy(to: u64, len: u64, from: u64);
        fill(to: u64, len: u64, byte: u64);
        compare(left: u64, left_len: u64, right: u64, right_len: u64);
        find_byte(haystack: u64, len: u64, byte: u64);
        find(haystack: u64, len: u64, needle: u64, needle_len: u64);
        crc32c(bytes: u64, len: u64, seed: u64);
        format(ty: Type, to: u64, len: u64, value: u64);
    }

    inlined! {
        pub fn search(&mut self, order: (Type, Endian, bool), first: u64, count: u64, stride: u64, key: u64) -> u64 {
            let keys = Keys { first, count, stride };
            let work = self.run.sound(|memory| intrinsic::search(memory, order, keys, key));
            self.charge(work.fuel);
            work.value
        }

        pub fn atomic(&mut self, op: AtomicOp, ty: Type, address: u64, value: u64, expected: u64) -> u64 {
            self.run.sound(|memory| intrinsic::atomic(memory, op, ty, address, value, expected)).value
        }

        /// Also says whether it is no number.
        pub fn parse(&mut self, ty: Type, text: u64, len: u64) -> (u64, bool) {
            self.charge(intrinsic::fuel(len));
            let number = self.run.sound(|memory| intrinsic::parse(memory, ty, text, len));
            (number.unwrap_or(0), number.is_none())
        }

        pub fn window(&self, len: u32) -> Cells<'r> {
            self.run.regions.cells(WINDOW).first(len, true)
        }

        pub fn data(&self, len: u32) -> Cells<'r> {
            self.run.regions.cells(DATA).first(len, false)
        }

        pub fn shared(&self, index: u32) -> Cells<'r> {
            let cells = self.run.regions.cells(SHARED - index);
            cells.first(cells.size() as u32, true)
        }

        pub fn input(&self, index: u32) -> Cells<'r> {
            self.run.regions.cells(FIRST_ARGUMENT + index)
        }

        /// As [`input`](Self::input), with one limit for loads and stores.
        pub fn output(&self, index: u32) -> Cells<'r> {
            let cells = self.input(index);
            cells.first(cells.size() as u32, true)
        }

        pub fn view(&mut self, view: u8, address: u64, len: u64) {
            self.run.sound(|memory| memory.bind(view, address, len))
        }

        pub fn charge(&mut self, fuel: u64) {
            self.fuel = self.fuel.wrapping_sub_unsigned(fuel);
        }

        /// Says whether the slice is over.
        pub fn spend(&mut self, fuel: u64) -> bool {
            self.charge(fuel);
            self.fuel < 0 && { cold_path(); true }
        }

        /// The limit for a rising `counter` at which a loop has spent its slice, if that is below its own `limit`. A unit
        /// of fuel lasts for `2^ahead / 2^behind` of the counter, and it rises by over half of `2^ahead` in a turn, and at most by that.
        /// That makes fewer than 2^19 turns.
        pub fn reach(&self, counter: u64, limit: u64, ahead: u32, behind: u32) -> u64 {
            let span = (self.fuel.clamp(0, 1 << 17) as u64) << ahead >> behind;
            // From above this, a turn could wrap the counter, which would then never get there.
            let top = u64::MAX - (1 << ahead);
            limit.min(if counter > top { 0 } else { counter.saturating_add(span).min(top) })
        }

        /// Pays for the turns in which a counter has gone from `low` to `high`, or back.
        pub fn settle(&mut self, low: u64, high: u64, ahead: u32, behind: u32) {
            self.charge(high.wrapping_sub(low) << behind >> ahead);
        }

        pub fn read<S: Syscalls>(&mut self, file: u64, address: u64, len: u64, offset: Option<u64>, all: bool) -> u64 {
            let transfer = Transfer { file, address, len, offset, all };
            self.attempt::<S>(true, |steps, memory| steps.read(memory, &transfer))
        }

        pub fn write<S: Syscalls>(&mut self, file: u64, address: u64, len: u64, offset: Option<u64>, all: bool) -> u64 {
            let transfer = Transfer { file, address, len, offset, all };
            self.attempt::<S>(true, |steps, memory| steps.write(memory, &transfer))
        }

        /// Any other step, whose operands are in `regs`.
        pub fn step<S: Syscalls>(&mut self, regs: &mut Named, index: u32, is_io: bool) -> u64 {
            let Instruction::Step { step, .. } = &self.run.program.code[index as usize].instruction else {
                return NOT_DONE;
            };
            self.attempt::<S>(is_io, |steps, memory| steps.other(memory, regs.indexed(), step))
        }

        /// Leaves the instruction at `pc`, which has this `index`, to the machine.
        pub fn leave(&mut self, pc: u32, index: u32) -> Stop {
            self.stop(pc, Stop::Other(index))
        }

        pub fn lost(&self) -> ! {
            panic!("cosy has compiled no way into its code at SQE {}", self.run.cursor.pc)
        }

        pub fn spent(&mut self, pc: u32, target: u32) -> Stop {
            self.stop(pc, Stop::Spent(target))
        }

        pub fn goto(&mut self, pc: u32, target: u32) -> Stop {
            self.stop(pc, Stop::Goto(target))
        }

        /// Runs the helper at `target`. It gives a stop unless that has come straight `back`.
        pub fn call(&mut self, code: Code, regs: &mut Named, pc: u32, target: u32) -> Option<Stop> {
            let back = pc + 1;
            if let Err(reason) = self.run.stacks.calls.push(back) {
                return Some(self.run.trap(pc, reason));
            }
            if self.spend(1) {
                return Some(self.spent(pc, target));
            }
            self.run.cursor.fuel = self.fuel;
            let stop = code(self.run, regs, target);
            self.fuel = self.run.cursor.fuel;
            (stop != Stop::Goto(back)).then_some(stop)
        }

        pub fn back(&mut self, pc: u32) -> Stop {
            let target = self.run.stacks.calls.pop();
            self.stop(pc, target.map_or(Stop::Returned, Stop::Goto))
        }

        /// Says whether it has failed.
        pub fn arm(&mut self, target: u32) -> bool {
            self.run.cursor.refill.is_none() || self.run.stacks.undos.push(target).is_err()
        }

        /// Says whether it has failed.
        pub fn disarm(&mut self) -> bool {
            self.run.cursor.refill.is_none() || self.run.stacks.undos.pop().is_none()
        }
    }

    #[inline(always)]
    fn attempt<S: Syscalls>(
        &mut self,
        is_io: bool,
        begin: impl FnOnce(&mut dyn Checked, &mut Memory<'_, '_>) -> Begun + Send,
    ) -> u64 {
        let (Some((fuel, reserve)), 0..) = (self.run.cursor.refill, self.fuel) else {
            return NOT_DONE;
        };
        let value = self.run.attempt::<S>(begin);
        if is_io && value != NOT_DONE {
            (self.fuel, self.run.cursor.reserve) = (fuel, reserve);
        }
        value
    }

    #[inline(always)]
    fn stop(&mut self, pc: u32, stop: Stop) -> Stop {
        (self.run.cursor.pc, self.run.cursor.fuel) = (pc, self.fuel);
        stop
    }
}
