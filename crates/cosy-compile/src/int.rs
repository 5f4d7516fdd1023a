//! Rust's integer types, and their arithmetic on constants.

use crate::ir::{self, Alu, Cond};

/// An integer type. `usize` and `u64` differ only in name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Int {
    U8,
    U16,
    U32,
    U64,
    Usize,
    I8,
    I16,
    I32,
    I64,
    Isize,
}

const TABLE: [(Int, &str, u32, ir::Type); 10] = [
    (Int::U8, "u8", 8, ir::Type::U8),
    (Int::U16, "u16", 16, ir::Type::U16),
    (Int::U32, "u32", 32, ir::Type::U32),
    (Int::U64, "u64", 64, ir::Type::U64),
    (Int::Usize, "usize", 64, ir::Type::U64),
    (Int::I8, "i8", 8, ir::Type::I8),
    (Int::I16, "i16", 16, ir::Type::I16),
    (Int::I32, "i32", 32, ir::Type::I32),
    (Int::I64, "i64", 64, ir::Type::I64),
    (Int::Isize, "isize", 64, ir::Type::I64),
];

impl Int {
    pub fn all() -> impl Iterator<Item = Int> {
        TABLE.iter().map(|row| row.0)
    }

    pub fn named(name: &str) -> Option<Int> {
        TABLE.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub fn bits(self) -> u32 {
        TABLE[self as usize].2
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.bits() / 8)
    }

    pub fn ir(self) -> ir::Type {
        TABLE[self as usize].3
    }

    pub fn is_signed(self) -> bool {
        self as usize >= Int::I8 as usize
    }

    pub fn unsigned(self) -> Int {
        TABLE[self as usize % Int::I8 as usize].0
    }

    pub fn signed(self) -> Int {
        TABLE[self.unsigned() as usize + Int::I8 as usize].0
    }

    pub fn lowest(self) -> i128 {
        if self.is_signed() { !self.highest() } else { 0 }
    }

    pub fn highest(self) -> i128 {
        (1 << (self.bits() - u32::from(self.is_signed()))) - 1
    }

    pub fn holds(self, value: i128) -> bool {
        self.lowest() <= value && value <= self.highest()
    }

    /// `value as Self`.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits();
        match self.is_signed() {
            true => value << spare >> spare,
            false => value & self.highest(),
        }
    }

    /// `a op b`, unless it overflows, divides by zero or is no operator of Rust.
    pub fn fold(self, op: Alu, a: i128, b: i128) -> Option<i128> {
        let exact = match op {
            Alu::Add => a + b,
            Alu::Sub => a - b,
            Alu::Mul => a.checked_mul(b)?,
            Alu::Div => a.checked_div(b)?,
            Alu::Rem => self.fold(Alu::Div, a, b).map(|_| a % b)?,
            Alu::And => a & b,
            Alu::Or => a | b,
            Alu::Xor => a ^ b,
            Alu::Min => a.min(b),
            Alu::Max => a.max(b),
            Alu::Shl | Alu::Shr if b < 0 || b >= self.bits().into() => return None,
            Alu::Shl => self.wrap(a << b),
            Alu::Shr => a >> b,
            _ => return None,
        };
        self.holds(exact).then_some(exact)
    }
}

/// Whether `a cond b`.
pub fn holds(cond: Cond, a: i128, b: i128) -> bool {
    match cond {
        Cond::Eq => a == b,
        Cond::Ne => a != b,
        Cond::Lt => a < b,
        Cond::Le => a <= b,
        Cond::Gt => a > b,
        Cond::Ge => a >= b,
    }
}
