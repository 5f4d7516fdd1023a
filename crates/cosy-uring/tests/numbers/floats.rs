//! `f32` and `f64`, to the bit. Only the sign and payload of a NaN may differ from Rust's.

macro_rules! methods {
    ($($module:ident $ty:ident $bits:ident $other:ident)*) => {$(mod $module {
        twins! {
            fn exact(value: $ty) -> $bits {
                if value.is_nan() { $bits::MAX } else { value.to_bits() }
            }

            /// On arm64, Rust's `min` and `max` do not ignore a signalling NaN, as its manual says.
            fn quiet(value: $ty) -> $ty {
                if value.is_nan() { $ty::NAN } else { value }
            }

            pub fn extremes(a: $bits, b: $bits) -> Result<[$bits; 2]> {
                let (a, b) = ($ty::from_bits(a), $ty::from_bits(b));
                Ok([exact(a.min(b)), exact(a.max(b))])
            }

            pub fn arithmetic(a: $bits, b: $bits) -> Result<[$bits; 22]> {
                let (a, b) = ($ty::from_bits(a), $ty::from_bits(b));
                let mut total = a;
                total *= 0.1;
                total -= b;
                Ok([
                    exact(a + b), exact(a - b), exact(a * b), exact(a / b), exact(a % b), exact(total),
                    exact(a.sqrt()), exact(a.floor()), exact(a.ceil()), exact(a.trunc()), exact(a.round()),
                    exact(a.round_ties_even()), exact(a.fract()), exact(a.recip()), exact(a.rem_euclid(b)),
                    (-a).to_bits(), a.abs().to_bits(), a.copysign(b).to_bits(), exact(a.signum()),
                    // Of two zeros, these may give either.
                    exact(quiet(a).min(quiet(b)) + 0.0), exact(quiet(a).max(quiet(b)) + 0.0),
                    exact(a.clamp(-1.5, 1e10)),
                ])
            }

            pub fn tests(a: $bits, b: $bits) -> Result<[u8; 19]> {
                let (a, b) = ($ty::from_bits(a), $ty::from_bits(b));
                Ok([
                    (a == b) as u8, (a != b) as u8, (a < b) as u8, (a <= b) as u8, (a > b) as u8, (a >= b) as u8,
                    a.partial_cmp(&b).map_or(9, |it| it as u8), a.total_cmp(&b) as u8,
                    ((a, 1) < (b, 2)) as u8, ([a] == [b]) as u8, (0.0..=1.0).contains(&a) as u8,
                    a.is_nan() as u8, a.is_infinite() as u8, a.is_finite() as u8, a.is_normal() as u8,
                    a.is_subnormal() as u8, a.is_sign_negative() as u8, a.is_sign_positive() as u8,
                    match a { 0.0 => 1, -1.0..1.0 => 2, $ty::INFINITY => 3, _ => 4 },
                ])
            }

            pub fn to_others(a: $bits) -> Result<[u64; 15]> {
                let a = $ty::from_bits(a);
                Ok([
                    a as u8 as u64, a as i8 as u64, a as u16 as u64, a as i32 as u64, a as u32 as u64,
                    a as i64 as u64, a as u64, a as u128 as u64, (a as u128 >> 64) as u64,
                    a as i128 as u64, (a as i128 >> 64) as u64,
                    if (a as $other).is_nan() { 1 } else { (a as $other).to_bits() as u64 },
                    exact(a as $ty) as u64,
                    $ty::from_be_bytes(a.to_le_bytes()).to_bits() as u64,
                    $ty::from_le_bytes(a.to_be_bytes()).to_bits() as u64,
                ])
            }

            pub fn of_integers(high: u64, low: u64) -> Result<[$bits; 8]> {
                let wide = (high as u128) << 64 | low as u128;
                Ok([
                    exact(low as $ty), exact(low as i64 as $ty), exact(low as u32 as $ty), exact(low as i32 as $ty),
                    exact(wide as $ty), exact(wide as i128 as $ty), exact($ty::from(low as i16)), exact((low as u8).into()),
                ])
            }

            const THIRD: $ty = 1.0 / 3.0;

            pub fn constants() -> Result<([$bits; 13], [i32; 7])> {
                Ok(([
                    exact($ty::MAX), exact($ty::MIN), exact($ty::MIN_POSITIVE), exact($ty::EPSILON), exact($ty::NAN),
                    exact($ty::INFINITY), exact($ty::NEG_INFINITY), exact($ty::default()), exact(THIRD),
                    exact(-0.0), exact(1e-40), exact(16_777_217.0), exact(3 as $ty),
                ], [
                    $ty::RADIX as i32, $ty::MANTISSA_DIGITS as i32, $ty::DIGITS as i32,
                    $ty::MAX_EXP, $ty::MIN_EXP, $ty::MAX_10_EXP, $ty::MIN_10_EXP,
                ]))
            }
        }

        const FRACTION: u32 = $ty::MANTISSA_DIGITS - 1;

        fn check(a: $bits, b: $bits) {
            agree!(arithmetic(a, b));
            agree!(tests(a, b));
            agree!(to_others(a));
        }

        #[test]
        fn edges_agree_with_rust() {
            agree!(constants());
            let tiny = $ty::from_bits(1);
            let sizes = [
                0.0, tiny, 3.0 * tiny, $ty::MIN_POSITIVE.next_down(), $ty::MIN_POSITIVE, $ty::EPSILON / 2.0,
                (0.5 as $ty).next_down(), 0.5, 1.0, (1.0 as $ty).next_up(), 2.5, 128.0, 255.5, 1.0 / $ty::EPSILON - 0.5,
                i64::MAX as $ty, u64::MAX as $ty, i128::MAX as $ty, $ty::MAX, $ty::INFINITY, $ty::NAN,
            ];
            let edges = || sizes.into_iter().flat_map(|it| [it.to_bits(), (-it).to_bits()]);
            for a in edges() {
                edges().for_each(|b| check(a, b));
            }
        }

        #[test]
        fn min_and_max_ignore_a_signalling_nan() {
            let (one, signalling) = ((1.0 as $ty).to_bits(), $ty::INFINITY.to_bits() + 1);
            agree!(extremes(one, $ty::NAN.to_bits()));
            for ring in crate::support::rings() {
                for (a, b) in [(one, signalling), (signalling, one)] {
                    assert_eq!(ring.run_blocking(optimised::extremes(a, b)).unwrap(), [one; 2]);
                }
            }
        }

        #[test]
        fn random_values_agree_with_rust() {
            for mut rng in crate::cases() {
                let mut random = || (crate::bits(&mut rng) >> rng.u32(..64)) as $bits;
                let (a, b, fraction) = (random(), random(), (1 << FRACTION) - 1);
                let scaled = |bits: $bits, like: $bits, gap: $bits| (like & !fraction).wrapping_add(gap << FRACTION) | bits & fraction;
                let modest = scaled(a, (0.125 as $ty).to_bits(), rng.u32(..135) as $bits);
                check(a, b);
                check(modest, scaled(b, modest, rng.u32(..FRACTION + 4) as $bits));
                // A product and a quotient that are subnormal.
                check(scaled(b, 0, rng.u32(..40) as $bits), modest);
                check(scaled(b, 0, rng.u32(..40) as $bits), (1.0 / $ty::from_bits(modest)).to_bits());
                let whole = crate::bits(&mut rng);
                agree!(of_integers((whole >> 64) as u64, whole as u64));
            }
        }
    })*};
}

methods! {
    single f32 u32 f64
    double f64 u64 f32
}
