//! Arithmetic for compiled code. Each is a plain function of words, which rustc checks more quickly than an operator or
//! a generic call, and which never panics whatever the build's `overflow-checks`.
//!
//! In a debug build nothing that compiled code calls is inlined, so that a user's crate does not compile it again.

#![allow(missing_docs, reason = "each is named as its operation")]

use super::steps::NOT_DONE;
use crate::codes::Type;
use std::hint::cold_path;

pub use crate::{Endian::*, Type::*};

macro_rules! functions {
    ($($name:ident($($operand:ident),*) -> $result:ty = $value:expr;)*) => {$(
        #[cfg_attr(not(debug_assertions), inline)]
        pub fn $name($($operand: u64),*) -> $result {
            $value
        }
    )*};
}

functions! {
    add(a, b) -> u64 = a.wrapping_add(b);
    not_done(value) -> bool = value == NOT_DONE && { cold_path(); true };
}

/// Whether the run has been entered in the middle of a loop, and is still on its way there.
#[cfg_attr(not(debug_assertions), inline)]
pub fn resumes(place: u32) -> bool {
    place != 0 && {
        cold_path();
        true
    }
}

/// The operations of the ABI on one type. `$word` has its sign.
macro_rules! types {
    ($($module:ident $ty:ident $word:ident $narrow:ident;)*) => {$(
        pub mod $module {
            use super::Type;

            const BITS: u64 = Type::$ty.bits() as u64;

            #[cfg_attr(not(debug_assertions), inline)]
            fn exceeds((value, carried): ($word, bool)) -> bool {
                carried || fit(value as u64) != value as u64
            }

            functions! {
                fit(a) -> u64 = Type::$ty.fit(a);
                mov(_a, b) -> u64 = fit(b);
                add(a, b) -> u64 = fit(a.wrapping_add(b));
                sub(a, b) -> u64 = fit(a.wrapping_sub(b));
                mul(a, b) -> u64 = fit(a.wrapping_mul(b));
                div(a, b) -> u64 = fit((a as $word).wrapping_div(b as $word) as u64);
                rem(a, b) -> u64 = fit((a as $word).wrapping_rem(b as $word) as u64);
                shl(a, b) -> u64 = fit(a << (b % BITS));
                shr(a, b) -> u64 = fit((a as $word >> (b % BITS)) as u64);
                and(a, b) -> u64 = fit(a & b);
                or(a, b) -> u64 = fit(a | b);
                xor(a, b) -> u64 = fit(a ^ b);
                min(a, b) -> u64 = fit((a as $word).min(b as $word) as u64);
                max(a, b) -> u64 = fit((a as $word).max(b as $word) as u64);
                rol(a, b) -> u64 = (a as $narrow).rotate_left(b as u32) as u64;
                clz(a, _b) -> u64 = (a as $narrow).leading_zeros().into();
                ctz(a, _b) -> u64 = (a as $narrow).trailing_zeros().into();
                popcount(a, _b) -> u64 = (a as $narrow).count_ones().into();
                bswap(a, _b) -> u64 = (a as $narrow).swap_bytes() as u64;

                eq(a, b) -> bool = a == b;
                ne(a, b) -> bool = a != b;
                lt(a, b) -> bool = (a as $word) < b as $word;
                le(a, b) -> bool = a as $word <= b as $word;
                gt(a, b) -> bool = a as $word > b as $word;
                ge(a, b) -> bool = a as $word >= b as $word;

                mov_overflows(_a, b) -> bool = fit(b) != b;
                add_overflows(a, b) -> bool = exceeds((a as $word).overflowing_add(b as $word));
                sub_overflows(a, b) -> bool = exceeds((a as $word).overflowing_sub(b as $word));
                mul_overflows(a, b) -> bool = exceeds((a as $word).overflowing_mul(b as $word));
                div_overflows(a, b) -> bool = exceeds((a as $word).overflowing_div(b as $word));
                rem_overflows(a, b) -> bool = match Type::$ty.is_signed() && b == u64::MAX {
                    true => a == Type::$ty.min_value(),
                    false => exceeds((a as $word).overflowing_rem(b as $word)),
                };
                shl_overflows(_a, b) -> bool = b >= BITS;
                shr_overflows(_a, b) -> bool = b >= BITS;
            }
        }
    )*};
}

#[allow(clippy::unnecessary_cast, reason = "only for some types")]
mod typed {
    use super::Type;

    types! {
        u8_ U8 u64 u8;
        u16_ U16 u64 u16;
        u32_ U32 u64 u32;
        u64_ U64 u64 u64;
        i8_ I8 i64 i8;
        i16_ I16 i64 i16;
        i32_ I32 i64 i32;
        i64_ I64 i64 i64;
    }
}

pub use typed::*;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::AluOp;

    type Function<T> = fn(u64, u64) -> T;

    macro_rules! table {
        ($($ty:ident $m:ident)*) => {[$((Type::$ty, {
            use {AluOp::*, $m::*};
            let never: Function<bool> = |_, _| false;
            let table: [(AluOp, Function<u64>, Function<bool>); 24] = [
                (Mov, mov, mov_overflows), (Add, $m::add, add_overflows), (Sub, sub, sub_overflows),
                (Mul, mul, mul_overflows), (Div, div, div_overflows), (Rem, rem, rem_overflows),
                (Shl, shl, shl_overflows), (Shr, shr, shr_overflows), (And, and, never), (Or, or, never),
                (Xor, xor, never), (Min, min, never), (Max, max, never), (Rol, rol, never), (Clz, clz, never),
                (Ctz, ctz, never), (Popcount, popcount, never), (Bswap, bswap, never),
                (Eq, |a, b| eq(a, b).into(), never), (Ne, |a, b| ne(a, b).into(), never),
                (Lt, |a, b| lt(a, b).into(), never), (Le, |a, b| le(a, b).into(), never),
                (Gt, |a, b| gt(a, b).into(), never), (Ge, |a, b| ge(a, b).into(), never),
            ];
            table
        })),*]};
    }

    #[test]
    fn each_function_is_the_operation_of_the_abi() {
        let near = |bit: u32| [-1, 0, 1].map(|by| (1u64 << bit).wrapping_add_signed(by));
        let edges = [0, 3, 5, 6, 7, 8, 15, 16, 31, 32, 63].map(near).concat();
        let values = Vec::from_iter(edges.iter().flat_map(|it| [*it, it.wrapping_neg()]));
        let tables = table!(U8 u8_ U16 u16_ U32 u32_ U64 u64_ I8 i8_ I16 i16_ I32 i32_ I64 i64_);
        for (ty, table) in tables {
            for (op, value, overflows) in table {
                for (&a, &b) in values
                    .iter()
                    .flat_map(|a| values.iter().map(move |b| (a, b)))
                {
                    if let Some(wanted) = op.apply(ty, a, b) {
                        let (found, wanted) = (
                            (value(a, b), overflows(a, b)),
                            (wanted.value, wanted.overflowed),
                        );
                        assert_eq!(found, wanted, "{op:?} {ty:?} {a:#x} {b:#x}");
                    }
                }
            }
        }
    }
}
