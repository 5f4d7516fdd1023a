//! Code for the steps that read into a slice whose writes are noted.
//!
//! The kernel can end a run between such a step and the note of its count, and what the step took
//! from a pipe or socket would then be lost. So it leaves its outcome in two registers that nothing
//! else uses, and an undo block, the **keeper**, puts the count in a cell.

use cosy_isa::{AluOp, Cell, Instruction, Label, Reg, SliceUse, Type};

use super::places::{Place, Registers, SCRATCH_WITH_SPILLS, scratch};
use super::writer::Writer;
use crate::ir::{self, Inst, Module, Slices, Var, field};

/// The registers for a step's result, and for its progress if it fails.
fn outcome() -> [u8; 2] {
    [0, 1].map(|index| scratch(SCRATCH_WITH_SPILLS + index))
}

/// The registers that no variable may have.
pub(super) fn kept_registers(module: &Module) -> Registers {
    let [result, progress] = outcome().map(|number| Place::Register(number).registers());
    if module.keeps_arrivals {
        result | progress
    } else {
        0
    }
}

impl Writer<'_> {
    /// The addresses of one cell of some of the slices.
    fn cells(&self, slices: Slices, cell: Cell) -> Vec<u64> {
        let all = self.module.slices.iter().enumerate();
        let chosen = all.filter(|(index, _)| slices >> index & 1 == 1);
        let cells = chosen.filter_map(|(_, slice)| match slice.writes {
            ir::Writes::Noted(cells) => Some(self.addresses.of[cells.0 as usize] + cell.offset()),
            _ => None,
        });
        cells.collect()
    }

    /// Says in the cells of `slices` that `step` is about to read into them. Gives the registers
    /// for its result and its progress, if they are the keeper's.
    pub fn announce(&mut self, step: &Inst, slices: Slices) -> Option<[Reg; 2]> {
        if slices == 0 {
            return None;
        }
        let kept = self.module.keeps_arrivals.then(|| outcome().map(Reg::new));
        if let Some([result, _]) = kept {
            self.builder.mov(result, 0);
        }
        let address = self.register(step.args[field::ADDR]);
        for cell in self.cells(slices, Cell::Step) {
            self.store(cell, address);
        }
        self.scratch_taken = 0;
        kept
    }

    /// Gives `result` what a step has left for the keeper.
    pub fn take_arrival(&mut self, result: Var) {
        self.move_one(self.place(result), Place::Register(outcome()[0]).into());
    }

    /// Starts a program that needs the keeper.
    pub fn arm_keeper(&mut self) -> Option<Label> {
        let target = self.module.keeps_arrivals.then(|| self.builder.label())?;
        self.begin(self.module.functions[0].blocks[0].insts[0].location);
        self.builder.push(Instruction::Arm { target });
        Some(target)
    }

    pub fn keeper(&mut self, label: Option<Label>) {
        let Some(label) = label else { return };
        let ([result, progress], failed) = (outcome().map(Reg::new), Reg::new(scratch(0)));
        self.begin(self.module.functions[0].blocks[0].insts[0].location);
        let builder = &mut self.builder;
        builder.bind(label);
        // A negative result is an errno, and only then is the progress this step's.
        builder.wrapping(AluOp::Shr, Type::I64, failed, result, 63);
        builder.wrapping(AluOp::And, Type::U64, progress, progress, failed);
        builder.wrapping(AluOp::Max, Type::I64, result, result, progress);
        for cell in self.cells(Slices::MAX, Cell::Arrived) {
            self.store(cell, result);
        }
        self.builder.push(Instruction::Return);
    }

    /// What the program does with each slice, by the index of its value.
    pub fn slice_uses(&self) -> Vec<(usize, SliceUse)> {
        let uses = self.module.slices.iter().map(|slice| {
            let writes = match slice.writes {
                ir::Writes::Nothing => cosy_isa::Writes::Nothing,
                ir::Writes::Noted(cells) => {
                    cosy_isa::Writes::Noted(self.addresses.of[cells.0 as usize] as u32)
                }
                ir::Writes::Any => cosy_isa::Writes::Any,
            };
            let read_bytes = slice.read_bytes;
            (slice.parameter, SliceUse { read_bytes, writes })
        });
        uses.collect()
    }
}
