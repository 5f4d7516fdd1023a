// `as`, where a float or a 128-bit integer is on either side.
//
// The source's `convert` says which family it is of, by calling `of_word`, `of_wide` or `of_float` of the target.

mod number {
    fn cast<T, U>(value: T) -> U { value.convert() }
}

impl bool {
    fn convert<U>(self) -> U { U::of_word(self as u8) }
}

impl char {
    fn convert<U>(self) -> U { U::of_word(self as u32) }
}

trait Integer {
    fn convert<U>(self) -> U { U::of_word(self) }
    fn of_wide<T>(value: T) -> Self { value.low as Self }
    // Towards zero. What is out of range gives the nearest limit, and NaN gives 0.
    #[inline(never)]
    fn of_float<F>(value: F) -> Self {
        let ((mantissa, exponent), is_negative) = (value.parts(), value.is_sign_negative());
        if value.is_nan() || value.power() < 0 {
            return 0;
        }
        if value.power() >= Self::MAX.count_ones() as i64 || (is_negative && Self::MIN == 0) {
            return if is_negative { Self::MIN } else { Self::MAX };
        }
        let size = if exponent < 0 { mantissa.wrapping_shr(exponent.wrapping_neg() as u32) as Self } else { (mantissa as Self).wrapping_shl(exponent as u32) };
        if is_negative { size.wrapping_neg() } else { size }
    }
}

trait Wide {
    fn convert<U>(self) -> U { U::of_wide(self) }
    fn of_word<T>(value: T) -> Self { Self::of(if T::MIN == 0 { 0 } else { (value as i64 >> 63) as u64 }, value as u64) }
    fn of_wide<T>(value: T) -> Self { Self::of(value.upper(), value.low) }
}

trait Float {
    fn convert<U>(self) -> U { U::of_float(self) }
    fn of_word<T>(value: T) -> Self { Self::rounded(value.is_negative(), value.unsigned_abs() as u64, 0) }
    #[inline(never)]
    fn of_wide<T>(value: T) -> Self {
        let size = value.unsigned_abs();
        let extra = unsafe { 64 - size.high.leading_zeros() };
        Self::rounded(value.is_negative(), size.wrapping_shr(extra).low | (size.trailing_zeros() < extra) as u64, extra as i64)
    }
    fn of_float<F>(value: F) -> Self { if F::FRACTION == Self::FRACTION { Self::of(value.raw()) } else { Self::of_other(value) } }
    #[inline(never)]
    fn of_other<F>(value: F) -> Self {
        let ((mantissa, exponent), is_negative) = (value.parts(), value.is_sign_negative());
        if value.is_finite() { Self::rounded(is_negative, mantissa, exponent) } else if value.is_nan() { Self::NAN.signed(is_negative) } else { Self::INFINITY.signed(is_negative) }
    }
}
