//! The first attempt at a step, which compiled code makes without leaving its loop.
//!
//! After a syscall, the return from a function that was entered before it is mispredicted, which costs as much as a tenth
//! of a cached read. So an engine can hand a step back as a bare syscall, to be made in the compiled code's own frame.

use crate::machine::action::Action;
use crate::machine::memory::Memory;
use crate::machine::regions::Regions;
use crate::machine::registers::Registers;
use crate::machine::resolve::{Resolver, slot};
use crate::step::Step;

/// What a step gives compiled code when it is left to the machine. No step has this result.
pub(super) const NOT_DONE: u64 = u64::MAX;

/// A syscall that an engine has readied.
#[derive(Debug)]
pub struct Call {
    words: [usize; 6],
    /// If it gives this, so does the step, and the engine has no more to do.
    complete: Option<u64>,
}

impl Call {
    /// `words` are its number and its arguments.
    ///
    /// # Safety
    /// It must be sound to make it once, before the engine or the regions are used again.
    #[allow(unsafe_code, reason = "it only passes a promise on")]
    #[inline(always)]
    pub unsafe fn new(words: [usize; 6], complete: Option<u64>) -> Call {
        Call { words, complete }
    }

    /// Its number and its arguments.
    #[inline(always)]
    pub fn into_words(self) -> [usize; 6] {
        self.words
    }
}

/// Makes syscalls.
///
/// # Safety
/// `make` must make the call at once, keep nothing of it, and give its true outcome.
#[allow(unsafe_code, reason = "it only asks for a promise")]
pub unsafe trait Syscalls {
    /// An error is a positive errno.
    fn make(call: Call) -> Result<u64, i32>;
}

/// What an engine makes of a step.
#[derive(Debug)]
pub enum Begun {
    /// It is this syscall.
    Bare(Call),
    /// The engine has tried it, with this result.
    Tried(Option<u64>),
}

/// An engine's way to try a step that has no timeout and is in no undo block.
///
/// After `None` the step comes as an [`Event::Step`](crate::machine::Event::Step).
pub trait Steps: Send {
    /// Begins a step.
    fn begin(&mut self, regions: &mut Regions<'_>, action: &Action) -> Begun;

    /// Takes the outcome of a bare syscall that has not completed its step.
    fn end(&mut self, outcome: Result<u64, i32>) -> Option<u64>;
}

/// The operands of a read or a write, which compiled code passes in registers.
pub(super) struct Transfer {
    pub file: u64,
    pub address: u64,
    pub len: u64,
    pub offset: Option<u64>,
    pub all: bool,
}

/// [`Steps`] with the checks of their operands, so that one call leads from compiled code to the engine.
pub(super) trait Checked: Send {
    fn read(&mut self, memory: &mut Memory<'_, '_>, transfer: &Transfer) -> Begun;
    fn write(&mut self, memory: &mut Memory<'_, '_>, transfer: &Transfer) -> Begun;
    fn other(&mut self, memory: &mut Memory<'_, '_>, regs: &Registers, step: &Step) -> Begun;
    fn end(&mut self, outcome: Result<u64, i32>) -> Option<u64>;
}

impl<S: Steps> Checked for S {
    fn read(&mut self, memory: &mut Memory<'_, '_>, it: &Transfer) -> Begun {
        let (file, offset, all) = (slot(it.file), it.offset, it.all);
        match memory.destination(it.address, it.len) {
            Ok(buffer) if offset.is_none_or(|offset| offset as i64 >= 0) => self.begin(
                memory.regions,
                &Action::Read {
                    file,
                    buffer,
                    offset,
                    all,
                },
            ),
            _ => Begun::Tried(None),
        }
    }

    fn write(&mut self, memory: &mut Memory<'_, '_>, it: &Transfer) -> Begun {
        let (file, offset, all) = (slot(it.file), it.offset, it.all);
        match memory.source(it.address, it.len) {
            Ok(buffer) if offset.is_none_or(|offset| offset as i64 >= 0) => self.begin(
                memory.regions,
                &Action::Write {
                    file,
                    buffer,
                    offset,
                    all,
                },
            ),
            _ => Begun::Tried(None),
        }
    }

    fn other(&mut self, memory: &mut Memory<'_, '_>, regs: &Registers, step: &Step) -> Begun {
        let mut resolver = Resolver {
            regs,
            memory,
            errno: None,
        };
        match resolver.action(step) {
            Ok(action) if resolver.errno.is_none() => self.begin(memory.regions, &action),
            _ => Begun::Tried(None),
        }
    }

    fn end(&mut self, outcome: Result<u64, i32>) -> Option<u64> {
        Steps::end(self, outcome)
    }
}

/// The result of a step that has begun.
#[inline(always)]
pub(super) fn finish<S: Syscalls>(steps: &mut dyn Checked, begun: Begun) -> u64 {
    let value = match begun {
        Begun::Tried(value) => value,
        Begun::Bare(call) => match (call.complete, S::make(call)) {
            (Some(complete), Ok(value)) if value == complete => return value,
            (_, outcome) => steps.end(outcome),
        },
    };
    value.unwrap_or(NOT_DONE)
}
