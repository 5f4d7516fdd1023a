//! Arithmetic and comparisons agree with Rust's own, for every type.

use crate::*;
use cosy_isa::{AluOp, Cond, Instruction, Operand, Overflow, Type};

/// Rust's wrapped result and whether it overflowed, or `None` for a division by zero.
type Expected = Option<(u64, bool)>;

const UNTOUCHED: u64 = 0xdead;

fn values(ty: Type) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(ty as u64);
    let (min, max, bits) = (ty.min_value(), ty.max_value(), u64::from(ty.bits()));
    let edges = [0, min, max, max / 2, bits, 1 << (bits / 2)];
    let near = edges
        .into_iter()
        .flat_map(|edge| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)]);
    near.chain((0..6).map(|_| rng.u64(..) >> rng.u32(..64)))
        .map(|value| ty.fit(value))
        .collect()
}

/// Checks `r3 = r1 op b` in every mode, with `b` in a register and as an immediate.
fn check(op: AluOp, ty: Type, expected: impl Fn(u64, u64) -> Expected) {
    let modes = if op.can_overflow() { 0..3 } else { 0..1 };
    for (mode, b) in modes.flat_map(|mode| values(ty).into_iter().map(move |b| (mode, b))) {
        for operand in [R2.into(), Operand::from(b)] {
            let program = build(|builder| {
                let end = builder.label();
                let overflow = [Overflow::Wrap, Overflow::Trap, Overflow::Jump(end)][mode];
                let b = if op.is_unary() {
                    Operand::ZERO
                } else {
                    operand
                };
                builder.push(Instruction::Alu {
                    op,
                    ty,
                    overflow,
                    dst: R3,
                    a: R1,
                    b,
                });
                builder.bind(end);
                builder.exit(3);
            });
            for a in values(ty) {
                let want = match (expected(a, b), mode) {
                    (None, _) => Err(Reason::DivideByZero),
                    (Some((_, true)), 1) => Err(Reason::Overflow),
                    (Some((_, true)), 2) => Ok(UNTOUCHED),
                    (Some((value, _)), _) => Ok(value),
                };
                let got = compute(&program, &[a, b, UNTOUCHED], &mut []).map(|results| results[2]);
                assert_eq!(got, want, "{a:#x} {op}.{ty} {b:#x} in mode {mode}");
            }
        }
    }
}

fn check_comparison(op: AluOp, cond: Cond, ty: Type, holds: impl Fn(u64, u64) -> bool) {
    check(op, ty, |a, b| Some((holds(a, b).into(), false)));
    let program = build(|b| {
        let taken = b.label();
        b.branch(cond, ty, R1, R2, taken);
        b.push(Instruction::Assert {
            cond: cond.negated(),
            ty,
            a: R1,
            b: R2.into(),
            reason: Reason::BadIndex,
        });
        b.push(Instruction::Assert {
            cond,
            ty,
            a: R1,
            b: R2.into(),
            reason: Reason::Panic,
        });
        b.bind(taken);
    });
    for (a, b) in values(ty)
        .into_iter()
        .flat_map(|a| values(ty).into_iter().map(move |b| (a, b)))
    {
        let want = if holds(a, b) {
            Ok(vec![])
        } else {
            Err(Reason::Panic)
        };
        assert_eq!(
            compute(&program, &[a, b], &mut []),
            want,
            "{a:#x} {cond}.{ty} {b:#x}"
        );
    }
}

macro_rules! against_rust {
    ($($int:ident $ty:ident;)*) => {$(
        #[test]
        fn $int() {
            let ty = Type::$ty;
            assert_eq!((ty.min_value(), ty.max_value()), ($int::MIN as u64, $int::MAX as u64));
            let flagged = |op, f: fn($int, $int) -> ($int, bool)| {
                check(op, ty, |a, b| {
                    let defined = b != 0 || !matches!(op, AluOp::Div | AluOp::Rem);
                    defined.then(|| f(a as $int, b as $int)).map(|(value, overflowed)| (value as u64, overflowed))
                })
            };
            flagged(AluOp::Add, $int::overflowing_add);
            flagged(AluOp::Sub, $int::overflowing_sub);
            flagged(AluOp::Mul, $int::overflowing_mul);
            flagged(AluOp::Div, $int::overflowing_div);
            flagged(AluOp::Rem, $int::overflowing_rem);
            flagged(AluOp::Shl, |a, b| (a.wrapping_shl(b as u32), b as u64 >= $int::BITS.into()));
            flagged(AluOp::Shr, |a, b| (a.wrapping_shr(b as u32), b as u64 >= $int::BITS.into()));

            let plain = |op, f: fn($int, $int) -> $int| check(op, ty, |a, b| Some((f(a as $int, b as $int) as u64, false)));
            plain(AluOp::And, |a, b| a & b);
            plain(AluOp::Or, |a, b| a | b);
            plain(AluOp::Xor, |a, b| a ^ b);
            plain(AluOp::Rol, |a, b| a.rotate_left(b as u32));
            plain(AluOp::Min, Ord::min);
            plain(AluOp::Max, Ord::max);
            plain(AluOp::Clz, |a, _| a.leading_zeros() as $int);
            plain(AluOp::Ctz, |a, _| a.trailing_zeros() as $int);
            plain(AluOp::Popcount, |a, _| a.count_ones() as $int);
            plain(AluOp::Bswap, |a, _| a.swap_bytes());

            let compare = |op, cond, f: fn(&$int, &$int) -> bool| check_comparison(op, cond, ty, |a, b| f(&(a as $int), &(b as $int)));
            compare(AluOp::Eq, Cond::Eq, $int::eq);
            compare(AluOp::Ne, Cond::Ne, $int::ne);
            compare(AluOp::Lt, Cond::Lt, $int::lt);
            compare(AluOp::Le, Cond::Le, $int::le);
            compare(AluOp::Gt, Cond::Gt, $int::gt);
            compare(AluOp::Ge, Cond::Ge, $int::ge);

            let cast = build(|b| {
                b.wrapping(AluOp::Mov, ty, R1, R0, R1);
                b.exit(1);
            });
            for value in Type::ALL.iter().flat_map(|&from| values(from)) {
                assert_eq!(compute(&cast, &[value], &mut []), Ok(vec![value as $int as u64]));
            }
        }
    )*};
}
against_rust! { u8 U8; u16 U16; u32 U32; u64 U64; i8 I8; i16 I16; i32 I32; i64 I64; }

#[test]
fn register_zero_ignores_writes_but_still_traps() {
    let program = build(|b| {
        b.alu(AluOp::Add, Type::U8, R0, R1, 1);
        b.load(Type::U8, R0, 0);
        b.mov(R1, R0);
        b.exit(1);
    });
    assert_eq!(compute(&program, &[7], &mut [9]), Ok(vec![0]));
    assert_eq!(compute(&program, &[255], &mut [9]), Err(Reason::Overflow));
    assert_eq!(compute(&program, &[7], &mut []), Err(Reason::BadAddress));
}
