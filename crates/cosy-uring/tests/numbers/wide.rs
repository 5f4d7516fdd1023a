//! `u128` and `i128`.

use std::time::Duration;

use crate::twins::{Ending, value};

macro_rules! methods {
    ($($module:ident $ty:ident $own:tt)*) => {$(mod $module {
        twins! {
            fn join(words: (u64, u64)) -> $ty {
                (words.0 as $ty) << 64 | $ty::from(words.1)
            }

            fn split<const N: usize, const WORDS: usize>(values: [$ty; N]) -> [u64; WORDS] {
                let mut words = [0; WORDS];
                for (pair, value) in words.chunks_mut(2).zip(values) {
                    (pair[0], pair[1]) = ((value >> 64) as u64, value as u64);
                }
                words
            }

            pub fn total(a: (u64, u64), b: (u64, u64)) -> Result<[u64; 92]> {
                let (a, b) = (join(a), join(b));
                let or = |value: Option<$ty>| value.unwrap_or(77);
                let flagged = |(value, overflowed): ($ty, bool)| value ^ overflowed as $ty;
                let bits = b as u32 % 140;
                Ok(split([
                    or(a.checked_add(b)), or(a.checked_sub(b)), or(a.checked_mul(b)),
                    or(a.checked_div(b)), or(a.checked_rem(b)), or(a.checked_neg()),
                    or(a.checked_shl(bits)), or(a.checked_shr(bits)), or(a.checked_pow(bits % 8)),
                    a.wrapping_neg(), a.wrapping_shl(bits), a.wrapping_shr(bits), a.wrapping_pow(bits),
                    a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
                    flagged(a.overflowing_add(b)), flagged(a.overflowing_sub(b)), flagged(a.overflowing_mul(b)),
                    a.min(b), cmp::max(a, b), a.abs_diff(b) as $ty, a.midpoint(b),
                    a.count_ones().into(), a.leading_zeros().into(), a.trailing_zeros().into(), a.leading_ones().into(),
                    a.rotate_left(bits), a.rotate_right(bits), a.swap_bytes(), a.reverse_bits(),
                    $ty::from_be_bytes(a.to_le_bytes()), $ty::from_ne_bytes(a.to_be_bytes()),
                    a.cmp(&b) as $ty, (a <= b) as $ty + (a == b) as $ty,
                    u8::try_from(a).map_or(999, $ty::from), i64::try_from(a).map_or(999, |it| it as $ty),
                    u128::try_from(a).map_or(999, |it| it as $ty), $ty::try_from(b as i16).unwrap_or(999),
                    a as i8 as $ty, a as u32 as $ty, !a & b, a ^ b,
                    $ty::MIN ^ $ty::MAX >> 1, ($ty::BITS as usize + size_of::<$ty>()) as $ty,
                    match a { 0 => 1, 1..=0xffff_ffff_ffff_ffff_f => 2, $ty::MAX => 3, _ => 4 },
                ]))
            }

            pub fn partial(which: u8, a: (u64, u64), b: (u64, u64)) -> Result<[u64; 2]> {
                let (mut a, b) = (join(a), join(b));
                Ok(split([match which {
                    0 => a + b,
                    1 => a - b,
                    2 => a * b,
                    3 => a / b,
                    4 => a % b,
                    5 => a << b,
                    6 => a >> b as i8,
                    7 => a.rem_euclid(b),
                    8 => a.wrapping_div(b),
                    9 => a.ilog2() as $ty,
                    10 => a.isqrt(),
                    11 => { a += b; a >>= 1; a }
                    12 => (a..b).step_by(3).nth(2).unwrap_or(5),
                    _ => match (which, a, b) $own,
                }]))
            }
        }

        fn check(a: u128, b: u128) {
            let [a, b] = [a, b].map(|it| ((it >> 64) as u64, it as u64));
            agree!(total(a, b));
            for which in 0..15 {
                agree!(partial(which, a, b));
            }
        }

        #[test]
        fn edges_agree_with_rust() {
            let edges = [0, 1, 3, 127, 128, 1 << 63, u64::MAX.into(), 1 << 64, (1 << 127) - 1, 1 << 127, !1, !0];
            for a in edges {
                edges.into_iter().for_each(|b| check(a, b));
            }
        }

        #[test]
        fn random_values_agree_with_rust() {
            for mut rng in crate::cases() {
                check(crate::bits(&mut rng), crate::bits(&mut rng));
            }
        }
    })*};
}

methods! {
    unsigned u128 { (13, a, b) => a.div_ceil(b), (_, a, _) => a.next_power_of_two() }
    signed i128 { (13, a, _) => -a, (_, a, b) => a.abs() * b.signum() }
}

twins! {
    pub fn constants(factor: u64) -> Result<(u64, u64)> {
        const MODULUS: u128 = (1 << 89) - 1;
        const THIRD: u128 = MODULUS / 3;
        Ok(((factor as u128 * 0x1_0000_0001 % MODULUS >> 30) as u64, (THIRD >> 40) as u64))
    }

    pub fn looped(start: u128) -> Result<u128> {
        let mut last = 0;
        for value in start..=start.saturating_add(2) {
            last = value;
        }
        Ok(last)
    }

    pub fn counts(time: Duration) -> Result<[u64; 6]> {
        let (millis, micros, nanos) = (time.as_millis(), time.as_micros(), time.as_nanos());
        Ok([millis as u64, (millis >> 64) as u64, micros as u64, (micros >> 64) as u64, nanos as u64, (nanos >> 64) as u64])
    }
}

#[test]
fn constants_are_worked_out() {
    assert_eq!(
        agree!(constants(1 << 30)),
        value((0x1_0000_0001_u64, (1_u64 << 49) / 3))
    );
    assert_ne!(agree!(constants(u64::MAX)), Ending::Trap);
}

#[test]
fn a_loop_counts_past_64_bits() {
    assert_eq!(
        agree!(looped(u128::from(u64::MAX))),
        value((1u128 << 64) + 1)
    );
    assert_eq!(agree!(looped(u128::MAX - 1)), value(u128::MAX));
}

#[test]
fn a_duration_counts_in_128_bits() {
    agree!(counts(Duration::MAX));
    for mut rng in crate::cases() {
        let time = Duration::new(crate::bits(&mut rng) as u64, rng.u32(..1_000_000_000));
        agree!(counts(time));
    }
}
