//! The first attempt at a step, which compiled code makes without leaving its loop.

use crate::Step;
use crate::machine::memory::Memory;
use crate::machine::regions::{Extent, Regions};
use crate::machine::registers::Registers;
use crate::machine::request::{Action, Slot};
use crate::machine::resolve::{Resolver, slot};

/// What a step gives compiled code when it is left to the machine. No step has this result.
pub(super) const NOT_DONE: u64 = u64::MAX;

/// An engine's way to try a step that has no timeout and is in no undo block.
///
/// After `None` the step comes as an [`Event::Step`](crate::machine::Event::Step). Reads and writes have methods of
/// their own, as they can take as little as 100 ns.
#[allow(missing_docs, reason = "the parameters are the fields of the action")]
pub trait Steps: Send {
    fn read(
        &mut self,
        regions: &mut Regions<'_>,
        file: Slot,
        buffer: Extent,
        offset: Option<u64>,
        all: bool,
    ) -> Option<u64>;

    fn write(
        &mut self,
        regions: &mut Regions<'_>,
        file: Slot,
        buffer: Extent,
        offset: Option<u64>,
        all: bool,
    ) -> Option<u64>;

    fn other(&mut self, regions: &mut Regions<'_>, action: &Action) -> Option<u64>;
}

/// The operands of a read or a write.
pub(super) struct Transfer {
    pub file: u64,
    pub address: u64,
    pub len: u64,
    pub offset: Option<u64>,
    pub all: bool,
}

/// [`Steps`] with the checks of their operands, so that one call leads from compiled code to the syscall.
pub(super) trait Checked: Send {
    fn read(&mut self, memory: &mut Memory<'_, '_>, transfer: &Transfer) -> u64;
    fn write(&mut self, memory: &mut Memory<'_, '_>, transfer: &Transfer) -> u64;
    fn other(&mut self, memory: &mut Memory<'_, '_>, regs: &Registers, step: &Step) -> u64;
}

impl Transfer {
    #[inline(always)]
    fn has_valid_offset(&self) -> bool {
        self.offset.is_none_or(|offset| offset as i64 >= 0)
    }
}

impl<S: Steps> Checked for S {
    fn read(&mut self, memory: &mut Memory<'_, '_>, it: &Transfer) -> u64 {
        match memory.destination(it.address, it.len) {
            Ok(buffer) if it.has_valid_offset() => Steps::read(
                self,
                memory.regions,
                slot(it.file),
                buffer,
                it.offset,
                it.all,
            ),
            _ => None,
        }
        .unwrap_or(NOT_DONE)
    }

    fn write(&mut self, memory: &mut Memory<'_, '_>, it: &Transfer) -> u64 {
        match memory.source(it.address, it.len) {
            Ok(buffer) if it.has_valid_offset() => Steps::write(
                self,
                memory.regions,
                slot(it.file),
                buffer,
                it.offset,
                it.all,
            ),
            _ => None,
        }
        .unwrap_or(NOT_DONE)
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
