//! Drops: a file closes, and a `Vec` goes back to the heap.

use super::place::{Cell, Place};
use super::shape::Leaf;
use super::{Flow, Lowerer, Scalar};
use crate::int::Int;
use crate::ir::{Cond, Label, Operand, Operation, Step};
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
        self.close_files(place)?;
        for cells in place.cells.windows(3) {
            if let (Leaf::Capacity(item), cell) = cells[2]
                && !is_empty(cell)
            {
                self.free(item, cells)?;
            }
        }
        Ok(())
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

    /// All of a drop that can be seen once the run has ended.
    pub(super) fn close_files(&mut self, place: &Place) -> Flow<()> {
        for cells in place.cells.windows(2) {
            if cells[1].0 != Leaf::Owns || is_empty(cells[1].1) {
                continue;
            }
            let (slot, owns) = (self.read(cells[0]), self.read(cells[1]));
            let (slot, owns) = (self.operand(slot)?, self.operand(owns)?);
            let (close, done) = (self.builder.block(), self.builder.block());
            self.builder.branch_if(owns, close, done);
            self.builder.switch_to(close);
            self.close(slot, cells[1], done);
            self.builder.switch_to(done);
        }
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
            let step = Step::new(Operation::Close).fd(slot);
            self.builder.try_step(step, done);
        } else {
            self.builder.release(slot);
        }
        self.builder.jump(done);
    }
}
