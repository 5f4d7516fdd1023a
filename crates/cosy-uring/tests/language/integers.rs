//! Integer methods at the edges of their types, and the inference of literals.

use crate::twins::{Ending, value};

macro_rules! methods {
    ($($module:ident $ty:ident $own:tt)*) => {$(mod $module {
        twins! {
            pub fn total(a: $ty, b: $ty) -> Result<[u64; 44]> {
                let wide = |value: Option<$ty>| value.map_or(77, |value| value as u64);
                let flagged = |(value, overflowed): ($ty, bool)| value as u64 ^ overflowed as u64;
                let bits = b as u32;
                Ok([
                    wide(a.checked_add(b)), wide(a.checked_sub(b)), wide(a.checked_mul(b)),
                    wide(a.checked_div(b)), wide(a.checked_rem(b)), wide(a.checked_neg()),
                    wide(a.checked_shl(bits)), wide(a.checked_shr(bits)), wide(a.checked_pow(bits)),
                    a.wrapping_add(b) as u64, a.wrapping_sub(b) as u64, a.wrapping_mul(b) as u64,
                    a.wrapping_neg() as u64, a.wrapping_shl(bits) as u64, a.wrapping_shr(bits) as u64,
                    a.wrapping_pow(bits) as u64,
                    a.saturating_add(b) as u64, a.saturating_sub(b) as u64, a.saturating_mul(b) as u64,
                    flagged(a.overflowing_add(b)), flagged(a.overflowing_sub(b)), flagged(a.overflowing_mul(b)),
                    a.min(b) as u64, cmp::max(a, b) as u64, a.abs_diff(b) as u64,
                    a.count_ones().into(), a.count_zeros().into(), a.leading_zeros().into(),
                    a.trailing_zeros().into(), a.leading_ones().into(), a.trailing_ones().into(),
                    a.rotate_left(bits) as u64, a.rotate_right(bits) as u64, a.swap_bytes() as u64,
                    $ty::from_be_bytes(a.to_le_bytes()) as u64, $ty::from_ne_bytes(a.to_be().to_be_bytes()) as u64,
                    match a.cmp(&b) { Ordering::Less => 1, Ordering::Equal => 2, Ordering::Greater => 3 },
                    u8::try_from(a).map_or(999, |it| it as u64), i8::try_from(a).map_or(999, |it| it as u64),
                    u64::try_from(a).unwrap_or(999), i64::try_from(a).unwrap_or(999) as u64,
                    !a as u64, $ty::MIN as u64 ^ $ty::MAX as u64, ($ty::BITS as usize + size_of::<$ty>()) as u64,
                ])
            }

            pub fn partial(which: u8, a: $ty, b: $ty) -> Result<$ty> {
                Ok(match which {
                    0 => a + b,
                    1 => a - b,
                    2 => a * b,
                    3 => a / b,
                    4 => a % b,
                    5 => a << b,
                    6 => a >> b,
                    7 => a.pow(b as u32),
                    8 => a.div_euclid(b),
                    9 => a.rem_euclid(b),
                    10 => a.wrapping_div(b) ^ a.wrapping_rem(b),
                    11 => a.clamp(b, 100),
                    12 => a.ilog2() as $ty,
                    _ => own(which - 13, a, b),
                })
            }

            fn own(which: u8, a: $ty, b: $ty) -> $ty {
                let choose: [bool; 4] = [which == 0, which == 1, which == 2, which == 3];
                match (choose, a, b) $own
            }
        }

        #[test]
        fn methods_agree_with_rust() {
            let edges = [$ty::MIN, $ty::MAX, $ty::MAX / 2 + 1, 0, 1, 2, 7, $ty::BITS as $ty, (0 as $ty).wrapping_sub(1), (0 as $ty).wrapping_sub(3)];
            for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
                agree!(total(a, b));
                for which in 0..17 {
                    agree!(partial(which, a, b));
                }
            }
        }
    })*};
}

macro_rules! by_sign {
    (unsigned $($unsigned:ident $u:ident)*; signed $($signed:ident $s:ident)*) => {
        methods! {
            $($unsigned $u {
                ([true, ..], a, b) => a.div_ceil(b),
                ([_, true, ..], a, b) => a.next_multiple_of(b),
                ([.., true, _], a, _) => a.next_power_of_two(),
                (_, a, b) => a.is_multiple_of(b) as $u * 2 + a.is_power_of_two() as $u,
            })*
            $($signed $s {
                ([true, ..], a, _) => -a,
                ([_, true, ..], a, _) => a.abs(),
                ([.., true, _], a, _) => a.unsigned_abs() as $s,
                (_, a, b) => a.signum() * 4 + b.is_negative() as $s * 2 + b.is_positive() as $s,
            })*
        }
    };
}

by_sign!(unsigned of_u8 u8 of_u64 u64; signed of_i16 i16 of_i64 i64);

twins! {
    const PAGE: usize = 1 << 12;
    const SLOTS: usize = (PAGE - HEADER.len()) / (size_of::<u64>() * 64);
    const HEADER: &[u8] = b"header";

    pub fn inferred_late(turns: u32) -> Result<u8> {
        let mut count = 0;
        for _ in 0..turns {
            count += 100;
        }
        Ok(count)
    }

    pub fn falls_back_to_i32(turns: u32) -> Result<u64> {
        let mut product = 1;
        for _ in 0..turns {
            product *= 2;
        }
        Ok(product as u64)
    }

    pub fn literals_before_casts(on: bool) -> Result<[u64; 7]> {
        let (ones, shift) = (!0, 31);
        Ok([
            !0 as u64,
            (!0 as u8) as u64,
            ones as u32 as u64,
            (1 << shift) as u64,
            { 4_000_000_000 } as u64,
            (if on { !0 } else { 1 }) as u8 as u64,
            -128i8 as u64,
        ])
    }

    pub fn constants() -> Result<(usize, usize, i32)> {
        const LOCAL: usize = SLOTS + LATER;
        const LATER: usize = 2;
        Ok(([0u16; LOCAL].len(), PAGE, libc::ENOENT))
    }

    pub fn ascii(byte: u8, other: u8) -> Result<[u8; 13]> {
        Ok([
            byte.is_ascii() as u8, byte.is_ascii_digit() as u8, byte.is_ascii_hexdigit() as u8,
            byte.is_ascii_alphabetic() as u8, byte.is_ascii_alphanumeric() as u8,
            byte.is_ascii_lowercase() as u8, byte.is_ascii_uppercase() as u8,
            byte.is_ascii_whitespace() as u8, byte.is_ascii_graphic() as u8, byte.is_ascii_control() as u8,
            byte.to_ascii_lowercase(), byte.to_ascii_uppercase(), byte.eq_ignore_ascii_case(&other) as u8,
        ])
    }

    pub fn times(time: Duration, other: Duration) -> Result<(Duration, u64, u64, u32, bool, Option<Duration>, Duration)> {
        let mut sum = time * 3 + Duration::from_millis(1500) / 2;
        sum -= other;
        let stamp = UNIX_EPOCH + time - other;
        let since = stamp.duration_since(SystemTime::UNIX_EPOCH).unwrap_or(Duration::ZERO);
        Ok((sum, sum.as_secs(), sum.as_micros() as u64, sum.subsec_millis(), time < other, time.checked_sub(other), since))
    }
}

#[test]
fn literals_get_the_types_that_rustc_gives_them() {
    assert_eq!(agree!(inferred_late(2)), value(200));
    assert_eq!(agree!(inferred_late(3)), Ending::Trap);
    assert_eq!(agree!(falls_back_to_i32(30)), value(1 << 30));
    assert_eq!(agree!(falls_back_to_i32(31)), Ending::Trap);
    agree!(literals_before_casts(true));
}

#[test]
fn constants_give_lengths_in_any_order() {
    assert_eq!(agree!(constants()), value((9, 4096, 2)));
}

#[test]
fn every_byte_is_classified_as_in_rust() {
    for byte in 0..=255 {
        agree!(ascii(byte, byte ^ 32));
    }
}

#[test]
fn durations_compute_as_in_rust() {
    let times =
        [0, 1, 999_999_999, 1_000_000_000, 86_400_123_456_789].map(std::time::Duration::from_nanos);
    for (a, b) in times.into_iter().flat_map(|a| times.map(|b| (a, b))) {
        agree!(times(a, b));
    }
}
