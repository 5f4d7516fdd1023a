//! Drops: a file closes, a `Vec` goes back to the heap, and a struct with glue has its `on_drop` called.

use std::cmp::Reverse;

use super::lowerer::Lowerer;
use super::records::leaf::Leaf;
use super::records::place::{Cell, Place};
use super::records::value::{Flow, Scalar};
use crate::int::Int;
use crate::ir::{Cond, Label, Operand, StepBuilder, StepCode};
use crate::types::Ty;

/// Whether an owner's cell is known to say that it owns nothing.
fn is_empty(cell: Cell) -> bool {
    matches!(
        cell,
        Cell::Fixed(Scalar::Word(Operand::ZERO) | Scalar::Undefined)
    )
}

impl Lowerer<'_> {
    pub(super) fn drop_place(&mut self, place: &Place) -> Flow<()> {
        self.drop_visible(place)?;
        for cells in place.cells.windows(3) {
            if let (
                Leaf::Capacity {
                    item,
                    has_glue: false,
                },
                cell,
            ) = cells[2]
                && !is_empty(cell)
            {
                self.free(item, cells)?;
            }
        }
        Ok(())
    }

    /// All of a drop that can be seen once the run has ended, in the order of the fields.
    pub(super) fn drop_visible(&mut self, place: &Place) -> Flow<()> {
        let Some(flag) = place.is_present else {
            return self.firmly(|this| this.drop_owners(place));
        };
        let done = self.join();
        self.unless(Cond::Ne, Int::U8, flag.into(), Operand::ZERO, done)?;
        let dropped = self.firmly(|this| this.drop_owners(place));
        self.arrive(done, dropped.map(|()| Vec::new()));
        self.land(done, Ty::UNIT).map(drop)
    }

    fn drop_owners(&mut self, place: &Place) -> Flow<()> {
        let mut owners = Vec::new();
        for (last, &(leaf, cell)) in place.cells.iter().enumerate() {
            let len = match leaf {
                _ if is_empty(cell) => continue,
                Leaf::Owns => 2,
                _ if !leaf.has_glue() => continue,
                Leaf::Glue(ty) => self.shape(ty)?.len(),
                Leaf::Capacity { .. } => 3,
                _ => 1,
            };
            owners.push(last + 1 - len..last + 1);
        }
        owners.sort_by_key(|owner| (owner.start, Reverse(owner.end)));
        for owner in owners {
            let cells = &place.cells[owner];
            match cells[cells.len() - 1].0 {
                Leaf::Glue(ty) => self.call_glue(ty, cells)?,
                Leaf::Capacity { item, .. } => self.free(item, cells)?,
                Leaf::Array {
                    bytes,
                    drops: Some(item),
                    ..
                } => {
                    let array = self.read(cells[0]);
                    let array = self.operand(array)?;
                    self.each_element(array, bytes.into(), item, Self::drop_place)?;
                }
                _ => self.close_file(cells)?,
            }
        }
        Ok(())
    }

    /// Whether an `Err` has to leave its scopes one by one, and cannot end the run where it arises.
    pub(super) fn must_unwind(&self) -> bool {
        self.guards() > 0 || self.has_above(0, Leaf::has_glue)
    }

    /// Calls `on_drop`, unless the value has been moved. One that no code can make has no function.
    fn call_glue(&mut self, ty: Ty, cells: &[(Leaf, Cell)]) -> Flow<()> {
        if self.operator("on_drop", &[ty]).is_none() {
            return Ok(());
        }
        let flag = cells[cells.len() - 1];
        let (owed, done) = (self.read(flag), self.join());
        let called = self.operand(owed).and_then(|owed| {
            self.unless(Cond::Ne, Int::U8, owed, Operand::ZERO, done)?;
            self.disown(flag);
            let value = cells.iter().map(|&cell| self.read(cell)).collect();
            self.emulate("on_drop", &[ty], vec![value], (self.span, "drop"))
        });
        self.arrive(done, called);
        self.land(done, Ty::UNIT).map(drop)
    }

    /// Frees a `Vec` of `item`s. One that no code can make has no function for that.
    fn free(&mut self, item: Ty, cells: &[(Leaf, Cell)]) -> Flow<()> {
        if self.operator("drop", &[item]).is_none() {
            return Ok(());
        }
        let (capacity, done) = (self.read(cells[2]), self.join());
        let freed = self.operand(capacity).and_then(|owned| {
            self.unless(Cond::Ne, Int::U64, owned, Operand::ZERO, done)?;
            let operands = vec![
                vec![self.read(cells[0]), self.read(cells[1])],
                vec![capacity],
            ];
            self.emulate("drop", &[item], operands, (self.span, "drop"))
        });
        self.arrive(done, freed);
        self.land(done, Ty::UNIT).map(drop)
    }

    /// All that an undo block does of a drop. After an abort the machine sees to strands and mutexes.
    pub(super) fn close_files(&mut self, place: &Place) -> Flow<()> {
        for cells in place.cells.windows(2) {
            if cells[1].0 == Leaf::Owns && !is_empty(cells[1].1) {
                self.close_file(cells)?;
            }
        }
        Ok(())
    }

    fn close_file(&mut self, cells: &[(Leaf, Cell)]) -> Flow<()> {
        let (slot, owns) = (self.read(cells[0]), self.read(cells[1]));
        let (slot, owns) = (self.operand(slot)?, self.operand(owns)?);
        let (close, done) = (self.builder.block(), self.builder.block());
        self.builder.branch_if(owns, close, done);
        self.builder.switch_to(close);
        self.close(slot, cells[1], done);
        self.builder.switch_to(done);
        Ok(())
    }

    /// Closes a slot, whose owner has the flag `owns`, and goes to `done`.
    fn close(&mut self, slot: Operand, owns: (Leaf, Cell), done: Label) {
        let is_guarded = self.guards() > 0;
        if is_guarded {
            self.disown(owns);
        }
        // The end of the run is too late for an undo block, and for a file that the caller gave up.
        if is_guarded || self.boundary.takes_files {
            let step = StepBuilder::new(StepCode::Close).fd(slot);
            self.builder.try_step(step, done);
        } else {
            self.builder.release(slot);
        }
        self.builder.jump(done);
    }
}
