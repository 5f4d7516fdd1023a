//! The 64 bytes of an SQE, and where its fields lie.

use crate::operand::{Operand, Reg};
use cosy_sys as sys;
use std::{fmt, mem::offset_of, ops::Range};

/// A submission queue entry, as the kernel reads it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C, align(8))]
pub struct Sqe(pub [u8; Sqe::BYTES]);

impl Sqe {
    /// The size of an SQE.
    pub const BYTES: usize = size_of::<sys::cosy_insn>();

    /// An SQE that is zero but for its opcode.
    pub const fn new(opcode: u8) -> Self {
        let mut bytes = [0; Self::BYTES];
        bytes[0] = opcode;
        Self(bytes)
    }

    /// The opcode.
    pub const fn opcode(&self) -> u8 {
        self.0[0]
    }

    #[inline]
    pub(crate) fn get(&self, field: Field) -> u64 {
        let mut bytes = [0; 8];
        bytes[..field.size].copy_from_slice(&self.0[field.range()]);
        u64::from_le_bytes(bytes)
    }

    /// Stores as much of `value` as the field holds.
    #[inline]
    pub(crate) fn set(&mut self, field: Field, value: impl Into<u64>) -> &mut Self {
        self.0[field.range()].copy_from_slice(&value.into().to_le_bytes()[..field.size]);
        self
    }

    pub(crate) fn set_reg(&mut self, field: Field, reg: Reg) -> &mut Self {
        self.set(field, reg.number())
    }

    pub(crate) fn set_operand(&mut self, fields: OperandFields, operand: Operand) -> &mut Self {
        self.set_reg(fields.reg, operand.reg)
            .set(fields.imm, operand.imm)
    }
}

impl fmt::Debug for Sqe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sqe(")?;
        for (i, byte) in self.0.iter().enumerate() {
            let gap = if i > 0 && i % 8 == 0 { " " } else { "" };
            write!(f, "{gap}{byte:02x}")?;
        }
        f.write_str(")")
    }
}

/// A little-endian integer in an SQE.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub size: usize,
}

impl Field {
    const fn new(name: &'static str, offset: usize, size: usize) -> Self {
        Self { name, offset, size }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.offset..self.offset + self.size
    }
}

/// The two fields of an operand.
#[derive(Clone, Copy)]
pub(crate) struct OperandFields {
    pub reg: Field,
    pub imm: Field,
}

macro_rules! field {
    ($layout:ident . $name:ident, $size:expr) => {
        Field::new(stringify!($name), offset_of!(sys::$layout, $name), $size)
    };
}

pub(crate) const OPCODE: Field = field!(cosy_insn.opcode, 1);
pub(crate) const FLAGS: Field = field!(cosy_insn.flags, 1);
pub(crate) const USER_DATA: Field = field!(cosy_insn.user_data, 8);

/// `struct cosy_insn`
pub(crate) mod insn {
    use super::*;

    pub const OP: Field = field!(cosy_insn.op, 1);
    pub const TYPE: Field = Field::new("type", offset_of!(sys::cosy_insn, type_), 1);
    pub const TARGET: Field = field!(cosy_insn.target, 4);
    pub const DST: Field = field!(cosy_insn.dst, 1);
    pub const MODE: Field = field!(cosy_insn.mode, 1);
    pub const A: OperandFields = OperandFields {
        reg: field!(cosy_insn.reg_a, 1),
        imm: field!(cosy_insn.imm_a, 8),
    };
    pub const B: OperandFields = OperandFields {
        reg: field!(cosy_insn.reg_b, 1),
        imm: field!(cosy_insn.imm_b, 8),
    };
    pub const C: OperandFields = OperandFields {
        reg: field!(cosy_insn.reg_c, 1),
        imm: field!(cosy_insn.imm_c, 8),
    };
    pub const D: OperandFields = OperandFields {
        reg: field!(cosy_insn.reg_d, 1),
        imm: field!(cosy_insn.imm_d, 8),
    };
    pub const FIELDS: &[Field] = &[
        OP, TYPE, TARGET, DST, MODE, A.reg, A.imm, B.reg, B.imm, C.reg, C.imm, D.reg, D.imm,
    ];
}

/// `struct cosy_data`
pub(crate) mod data {
    use super::*;

    pub const LEN: Field = field!(cosy_data.len, 1);
    pub const BYTES: Field = field!(cosy_data.bytes, sys::COSY_DATA_BYTES as usize);
}

/// `struct io_uring_sqe`, and the `struct cosy_forward` before it.
pub(crate) mod step {
    use super::*;

    /// A field of the step (`imm`), and the field of the `FORWARD` that holds its register (`reg`).
    const fn forwarded(
        name: &'static str,
        offset: usize,
        size: usize,
        index: usize,
    ) -> OperandFields {
        OperandFields {
            reg: Field::new(name, offset_of!(sys::cosy_forward, regs) + index, 1),
            imm: Field::new(name, offset, size),
        }
    }

    pub const STEP_FLAGS: Field = field!(cosy_forward.step_flags, 1);
    pub const IOPRIO: Field = Field::new("ioprio", 2, 2);
    pub const FD: OperandFields = forwarded("fd", 4, 4, sys::COSY_FIELD_FD as usize);
    pub const OFF: OperandFields = forwarded("off", 8, 8, sys::COSY_FIELD_OFF as usize);
    pub const ADDR: OperandFields = forwarded("addr", 16, 8, sys::COSY_FIELD_ADDR as usize);
    pub const LEN: OperandFields = forwarded("len", 24, 4, sys::COSY_FIELD_LEN as usize);
    pub const OP_FLAGS: Field = Field::new("op_flags", 28, 4);
    pub const BUF_INDEX: Field = Field::new("buf_index", 40, 2);
    pub const PERSONALITY: Field = Field::new("personality", 42, 2);
    pub const FILE_INDEX: Field = Field::new("file_index", 44, 4);
    pub const FD_IN: OperandFields =
        forwarded("splice_fd_in", 44, 4, sys::COSY_FIELD_FD_IN as usize);
    pub const ADDR3: OperandFields = forwarded("addr3", 48, 8, sys::COSY_FIELD_ADDR3 as usize);
    pub const ADDR4: OperandFields = forwarded("addr4", 56, 8, sys::COSY_FIELD_ADDR4 as usize);

    pub const FORWARDED: &[OperandFields] = &[FD, OFF, ADDR, LEN, FD_IN, ADDR3, ADDR4];
    pub const FIELDS: &[Field] = &[
        IOPRIO,
        FD.imm,
        OFF.imm,
        ADDR.imm,
        LEN.imm,
        OP_FLAGS,
        BUF_INDEX,
        PERSONALITY,
        FILE_INDEX,
        ADDR3.imm,
        ADDR4.imm,
    ];

    /// The fields of a path: its directory, its address, and its length plus one.
    pub const PATH: [OperandFields; 3] = [FD, ADDR, ADDR3];
    /// The same for the new name of a rename or a hard link.
    pub const NEW_PATH: [OperandFields; 3] = [LEN, OFF, ADDR4];
    /// The same for a new symbolic link, whose target is where a path would be.
    pub const LINK_PATH: [OperandFields; 3] = [FD, OFF, ADDR4];
    /// The offset that stands for the file's position.
    pub const POSITION: Operand = Operand::constant(u64::MAX);
    /// The size of `struct open_how`.
    pub const OPEN_HOW_BYTES: u32 = size_of::<linux_raw_sys::general::open_how>() as u32;
}
