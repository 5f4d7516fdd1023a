//! Registers, operands and addresses.

use cosy_sys as sys;
use std::{fmt, ops::Add};

/// The address of the first byte of the program's data.
pub const DATA_ADDRESS: u64 = (sys::COSY_REGION_DATA as u64) << sys::COSY_REGION_SHIFT;

/// The address of the first byte of a view.
pub const fn view_address(view: u8) -> u64 {
    (sys::COSY_REGION_VIEW as u64 + view as u64) << sys::COSY_REGION_SHIFT
}

/// The address of the first byte of a run's shared memory number `index`, which is below 6.
pub const fn shared_address(index: u8) -> u64 {
    (sys::COSY_REGION_SHARED as u64 - index as u64) << sys::COSY_REGION_SHIFT
}

/// The region of the first slice among the arguments of compiled code. The kernel has no such regions.
pub(crate) const FIRST_ARGUMENT: u32 = sys::COSY_REGION_VIEW + sys::COSY_MAX_VIEWS;

/// The address by which compiled code knows its slice number `index`.
#[inline]
pub const fn argument_address(index: u32) -> u64 {
    (FIRST_ARGUMENT as u64 + index as u64) << sys::COSY_REGION_SHIFT
}

/// A 64-bit register. Arguments arrive in, and results leave from, registers 1 and up.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(Number);

macro_rules! numbers {
    ($($name:ident)*) => {
        /// The compiler knows an enum's range, which spares the interpreter its bounds checks.
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        enum Number {
            #[default]
            $($name),*
        }

        const NUMBERS: [Number; Reg::COUNT] = [$(Number::$name),*];
    };
}

numbers! {
    R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15
    R16 R17 R18 R19 R20 R21 R22 R23 R24 R25 R26 R27 R28 R29 R30 R31
}

impl Reg {
    /// Register 0, which reads as zero and ignores writes.
    pub const ZERO: Self = Self(Number::R0);
    /// How many registers there are, register 0 included.
    pub const COUNT: usize = sys::COSY_MAX_REGS as usize;

    /// The register with this number.
    ///
    /// # Panics
    /// If `number` is not below [`Reg::COUNT`].
    pub const fn new(number: u8) -> Self {
        assert!((number as usize) < Self::COUNT, "registers go from 0 to 31");
        Self(NUMBERS[number as usize])
    }

    /// The register's number.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 as u8
    }
}

/// A register plus an immediate, modulo 2^64.
///
/// It converts from a [`Reg`], from an integer, and from `reg + integer`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The register, which is [`Reg::ZERO`] in a constant.
    pub reg: Reg,
    /// The immediate.
    pub imm: u64,
}

impl Operand {
    /// The constant 0.
    pub const ZERO: Self = Self::constant(0);
    /// The current directory, for a step that takes a directory.
    pub const CWD: Self = Self::constant(linux_raw_sys::general::AT_FDCWD as u64);

    /// An operand without a register.
    pub const fn constant(imm: u64) -> Self {
        Self {
            reg: Reg::ZERO,
            imm,
        }
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self { reg, imm: 0 }
    }
}

macro_rules! from_integers {
    ($($ty:ty)*) => {$(
        impl From<$ty> for Operand {
            fn from(value: $ty) -> Self {
                Self::constant(value as u64)
            }
        }
    )*};
}
from_integers!(u8 u16 u32 u64 usize i32 i64);

impl Add<i64> for Operand {
    type Output = Self;

    fn add(self, offset: i64) -> Self {
        Self {
            reg: self.reg,
            imm: self.imm.wrapping_add_signed(offset),
        }
    }
}

impl Add<i64> for Reg {
    type Output = Operand;

    fn add(self, offset: i64) -> Operand {
        Operand::from(self) + offset
    }
}

/// A range of bytes in the window, the program's data or a view.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The address of the first byte.
    pub addr: Operand,
    /// The number of bytes.
    pub len: Operand,
}

impl Span {
    /// The `len` bytes at `addr`.
    pub fn new(addr: impl Into<Operand>, len: impl Into<Operand>) -> Self {
        Self {
            addr: addr.into(),
            len: len.into(),
        }
    }
}

/// A file's name, and the directory from which it is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    /// A directory's slot, or [`Operand::CWD`].
    pub dir: Operand,
    /// The address of the name.
    pub addr: Operand,
    /// The name's length, or `None` if it ends at a NUL.
    pub len: Option<Operand>,
}

impl Path {
    /// `name`, looked up from the current directory.
    pub fn new(name: Span) -> Self {
        Self::at(Operand::CWD, name)
    }

    /// `name`, looked up from the directory in slot `dir`.
    pub fn at(dir: impl Into<Operand>, name: Span) -> Self {
        Self {
            dir: dir.into(),
            addr: name.addr,
            len: Some(name.len),
        }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.number())
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.reg != Reg::ZERO {
            write!(f, "{:?}", self.reg)?;
            match self.imm as i64 {
                0 => return Ok(()),
                -0xffff_ffff..0 => {}
                _ => f.write_str("+")?,
            }
        }
        match self.imm as i64 {
            small @ -0xffff_ffff..=0xffff_ffff => write!(f, "{small}"),
            _ => write!(f, "{:#x}", self.imm),
        }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{:?}; {:?}]", self.addr, self.len)
    }
}
