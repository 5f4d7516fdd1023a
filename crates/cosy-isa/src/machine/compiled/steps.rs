//! The first attempt at a step, which compiled code makes without leaving its loop.
//!
//! After a syscall, the return from a function that was entered before it is mispredicted, which costs as much as a tenth
//! of a cached read. So a plain read or write is a syscall in the compiled code's own frame.

use crate::Step;
use crate::machine::memory::Memory;
use crate::machine::regions::{Extent, Regions};
use crate::machine::registers::Registers;
use crate::machine::request::{Action, Slot};
use crate::machine::resolve::{Resolver, slot};

/// What a step gives compiled code when it is left to the machine. No step has this result.
pub(super) const NOT_DONE: u64 = u64::MAX;

/// The operands of a read or a write.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "they are the fields of the action")]
pub struct Transfer {
    pub writes: bool,
    pub file: Slot,
    pub buffer: Extent,
    pub offset: Option<u64>,
    pub all: bool,
}

/// What an engine makes of a read or a write.
#[derive(Clone, Copy, Debug)]
pub enum Begun {
    /// It is to be the plain syscall on this fd.
    Plain(i32),
    /// The engine has tried it, with this result.
    Tried(Option<u64>),
}

/// An engine's way to try a step that has no timeout and is in no undo block.
///
/// After `None` the step comes as an [`Event::Step`](crate::machine::Event::Step).
pub trait Steps: Send {
    /// Begins a read or a write.
    fn transfer(&mut self, regions: &mut Regions<'_>, transfer: &Transfer) -> Begun;

    /// Takes the outcome of a plain syscall that has not moved all its bytes.
    fn fell_short(&mut self, transfer: &Transfer, outcome: Result<u64, i32>) -> Option<u64>;

    /// Tries any other step.
    fn other(&mut self, regions: &mut Regions<'_>, action: &Action) -> Option<u64>;
}

/// The plain syscalls. An error is a positive errno.
pub trait Syscalls {
    /// `read` or `pread`.
    fn read(fd: i32, into: &mut [u8], offset: Option<u64>) -> Result<u64, i32>;

    /// `write` or `pwrite`.
    fn write(fd: i32, from: &[u8], offset: Option<u64>) -> Result<u64, i32>;
}

/// [`Steps`] with the checks of their operands, so that one call leads from compiled code to the engine.
pub(super) trait Checked: Send {
    /// Fills in the file and the buffer of `transfer`.
    fn transfer(
        &mut self,
        memory: &mut Memory<'_, '_>,
        transfer: &mut Transfer,
        file: u64,
        address: u64,
        len: u64,
    ) -> Begun;

    fn fell_short(&mut self, transfer: &Transfer, outcome: Result<u64, i32>) -> u64;

    fn other(&mut self, memory: &mut Memory<'_, '_>, regs: &Registers, step: &Step) -> u64;
}

impl<S: Steps> Checked for S {
    fn transfer(
        &mut self,
        memory: &mut Memory<'_, '_>,
        transfer: &mut Transfer,
        file: u64,
        address: u64,
        len: u64,
    ) -> Begun {
        match memory.extent(address, len, !transfer.writes) {
            Ok(buffer) if transfer.offset.is_none_or(|offset| offset as i64 >= 0) => {
                (transfer.file, transfer.buffer) = (slot(file), buffer);
                Steps::transfer(self, memory.regions, transfer)
            }
            _ => Begun::Tried(None),
        }
    }

    fn fell_short(&mut self, transfer: &Transfer, outcome: Result<u64, i32>) -> u64 {
        Steps::fell_short(self, transfer, outcome).unwrap_or(NOT_DONE)
    }

    fn other(&mut self, memory: &mut Memory<'_, '_>, regs: &Registers, step: &Step) -> u64 {
        let mut resolver = Resolver {
            regs,
            memory,
            errno: None,
        };
        match resolver.action(step) {
            Ok(action) if resolver.errno.is_none() => Steps::other(self, memory.regions, &action),
            _ => None,
        }
        .unwrap_or(NOT_DONE)
    }
}

/// A read or a write, from its operands to its result.
#[inline(always)]
pub(super) fn transfer<S: Syscalls>(
    steps: &mut dyn Checked,
    memory: &mut Memory<'_, '_>,
    mut transfer: Transfer,
    [file, address, len]: [u64; 3],
) -> u64 {
    let Transfer { writes, offset, .. } = transfer;
    let outcome = match steps.transfer(memory, &mut transfer, file, address, len) {
        Begun::Tried(value) => return value.unwrap_or(NOT_DONE),
        Begun::Plain(fd) if writes => S::write(fd, memory.regions.bytes(transfer.buffer), offset),
        Begun::Plain(fd) => S::read(fd, memory.regions.bytes_mut(transfer.buffer), offset),
    };
    match outcome {
        Ok(count) if count == len => count,
        _ => steps.fell_short(&transfer, outcome),
    }
}
