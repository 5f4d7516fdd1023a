//! What the arithmetic means. The interpreter and a compiler's constant folding share it.

use crate::codes::{AluOp, Cond, Type};

impl Type {
    /// The size in bytes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        1 << (self as u32 & 3)
    }

    /// The size in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        8 * self.bytes()
    }

    /// Whether it has negative values.
    #[inline]
    pub const fn is_signed(self) -> bool {
        self as u8 & 4 != 0
    }

    /// Cuts `value` to this width, then extends it with the sign or with zeros.
    #[doc(hidden)]
    #[inline]
    pub const fn fit(self, value: u64) -> u64 {
        let spare = 64 - self.bits();
        if self.is_signed() {
            ((value << spare) as i64 >> spare) as u64
        } else {
            value << spare >> spare
        }
    }

    /// The least value, as a register holds it.
    #[doc(hidden)]
    #[inline]
    pub const fn min_value(self) -> u64 {
        if self.is_signed() {
            u64::MAX << (self.bits() - 1)
        } else {
            0
        }
    }

    /// The greatest value.
    #[doc(hidden)]
    #[inline]
    pub const fn max_value(self) -> u64 {
        u64::MAX >> (64 - self.bits() + self.is_signed() as u32)
    }
}

impl Cond {
    /// Whether `a` and `b` compare so.
    #[doc(hidden)]
    #[inline]
    pub const fn holds(self, ty: Type, a: u64, b: u64) -> bool {
        // Flipping the top bit turns the signed order into the unsigned one.
        let flip = (ty.is_signed() as u64) << 63;
        let (a, b) = (a ^ flip, b ^ flip);
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Lt => a < b,
            Self::Le => a <= b,
            Self::Gt => a > b,
            Self::Ge => a >= b,
        }
    }

    /// The comparison that holds exactly when this one does not.
    #[doc(hidden)]
    pub const fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            Self::Ge => Self::Lt,
        }
    }
}

/// The result of an arithmetic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Computed {
    /// The result, wrapped to its type.
    pub value: u64,
    /// Whether the operation overflowed.
    pub overflowed: bool,
}

impl AluOp {
    /// Whether the operation can trap or jump on overflow. The others only wrap.
    pub const fn can_overflow(self) -> bool {
        use AluOp::*;
        matches!(self, Mov | Add | Sub | Mul | Div | Rem | Shl | Shr)
    }

    /// Whether the operation takes `a` alone, so that `b` must be zero.
    #[doc(hidden)]
    pub const fn is_unary(self) -> bool {
        matches!(self, Self::Clz | Self::Ctz | Self::Popcount | Self::Bswap)
    }

    /// Computes `a op b`, or `None` for a division by zero.
    #[doc(hidden)]
    #[inline(always)]
    pub fn apply(self, ty: Type, a: u64, b: u64) -> Option<Computed> {
        let by_sign = |signed: fn(i64, i64) -> (i64, bool),
                       unsigned: fn(u64, u64) -> (u64, bool)| {
            let (value, carried) = if ty.is_signed() {
                let (value, carried) = signed(a as i64, b as i64);
                (value as u64, carried)
            } else {
                unsigned(a, b)
            };
            (value, carried || ty.fit(value) != value)
        };
        let (width, shift) = (ty.bits(), b as u32 & (ty.bits() - 1));
        let too_far = b >= u64::from(width);
        let bits = a & (u64::MAX >> (64 - width));
        let (value, overflowed) = match self {
            Self::Mov => (b, ty.fit(b) != b),
            Self::Add => by_sign(i64::overflowing_add, u64::overflowing_add),
            Self::Sub => by_sign(i64::overflowing_sub, u64::overflowing_sub),
            Self::Mul => by_sign(i64::overflowing_mul, u64::overflowing_mul),
            Self::Div | Self::Rem if b == 0 => return None,
            Self::Div => by_sign(i64::overflowing_div, u64::overflowing_div),
            Self::Rem if ty.is_signed() && b == u64::MAX => (0, a == ty.min_value()),
            Self::Rem => by_sign(i64::overflowing_rem, u64::overflowing_rem),
            Self::Shl => (a << shift, too_far),
            Self::Shr if ty.is_signed() => ((a as i64 >> shift) as u64, too_far),
            Self::Shr => (a >> shift, too_far),
            Self::And => (a & b, false),
            Self::Or => (a | b, false),
            Self::Xor => (a ^ b, false),
            Self::Rol => (
                bits << shift | bits >> ((width - shift) & (width - 1)),
                false,
            ),
            Self::Min => (if Cond::Lt.holds(ty, a, b) { a } else { b }, false),
            Self::Max => (if Cond::Gt.holds(ty, a, b) { a } else { b }, false),
            Self::Clz => ((bits.leading_zeros() - (64 - width)).into(), false),
            Self::Ctz => (bits.trailing_zeros().min(width).into(), false),
            Self::Popcount => (bits.count_ones().into(), false),
            Self::Bswap => (bits.swap_bytes() >> (64 - width), false),
            Self::Eq => (Cond::Eq.holds(ty, a, b).into(), false),
            Self::Ne => (Cond::Ne.holds(ty, a, b).into(), false),
            Self::Lt => (Cond::Lt.holds(ty, a, b).into(), false),
            Self::Le => (Cond::Le.holds(ty, a, b).into(), false),
            Self::Gt => (Cond::Gt.holds(ty, a, b).into(), false),
            Self::Ge => (Cond::Ge.holds(ty, a, b).into(), false),
        };
        Some(Computed {
            value: ty.fit(value),
            overflowed,
        })
    }
}
