//! The register file.

use crate::operand::{Operand, Reg};
use std::ops::{Index, IndexMut};

/// Indexing is for destinations that are known not to be register 0; [`Registers::set`] takes any.
#[derive(Debug)]
#[repr(transparent)]
pub(super) struct Registers(pub [u64; Reg::COUNT]);

impl Registers {
    #[inline(always)]
    pub fn value(&self, operand: Operand) -> u64 {
        self[operand.reg].wrapping_add(operand.imm)
    }

    #[inline(always)]
    pub fn set(&mut self, reg: Reg, value: u64) {
        self[reg] = value;
        self[Reg::ZERO] = 0;
    }
}

impl Index<Reg> for Registers {
    type Output = u64;

    #[inline(always)]
    fn index(&self, reg: Reg) -> &u64 {
        &self.0[usize::from(reg.number())]
    }
}

impl IndexMut<Reg> for Registers {
    #[inline(always)]
    fn index_mut(&mut self, reg: Reg) -> &mut u64 {
        &mut self.0[usize::from(reg.number())]
    }
}
