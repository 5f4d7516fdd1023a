// Floats, as their bits, since the kernel has no floating point. Results are those of IEEE 754.

#[derive(Clone, Copy)]
pub struct f32 {
    bits: u32,
}

#[derive(Clone, Copy)]
pub struct f64 {
    bits: u64,
}

impl f32 {
    const FRACTION: u32 = 23;
    const BIAS: i64 = 127;
    const SIGN: u64 = 1 << 31;
    pub const INFINITY: f32 = f32 { bits: 0x7f80_0000 };
    pub const NAN: f32 = f32 { bits: 0x7fc0_0000 };
    pub const DIGITS: u32 = 6;
    pub const MAX_10_EXP: i32 = 38;
    pub const MIN_10_EXP: i32 = -37;
    pub fn to_bits(self) -> u32 { self.bits }
    pub fn from_bits(bits: u32) -> f32 { f32 { bits } }
    pub fn from_le_bytes(bytes: [u8; 4]) -> f32 { f32 { bits: u32::from_le_bytes(bytes) } }
    pub fn from_be_bytes(bytes: [u8; 4]) -> f32 { f32 { bits: u32::from_be_bytes(bytes) } }
}

impl f64 {
    const FRACTION: u32 = 52;
    const BIAS: i64 = 1023;
    const SIGN: u64 = 1 << 63;
    pub const INFINITY: f64 = f64 { bits: 0x7ff0_0000_0000_0000 };
    pub const NAN: f64 = f64 { bits: 0x7ff8_0000_0000_0000 };
    pub const DIGITS: u32 = 15;
    pub const MAX_10_EXP: i32 = 308;
    pub const MIN_10_EXP: i32 = -307;
    pub fn to_bits(self) -> u64 { self.bits }
    pub fn from_bits(bits: u64) -> f64 { f64 { bits } }
    pub fn from_le_bytes(bytes: [u8; 8]) -> f64 { f64 { bits: u64::from_le_bytes(bytes) } }
    pub fn from_be_bytes(bytes: [u8; 8]) -> f64 { f64 { bits: u64::from_be_bytes(bytes) } }
}

// The parts of a float, and what needs no rounding.
trait Float {
    pub const NEG_INFINITY: Self = -Self::INFINITY;
    pub const MAX: Self = Self::of(Self::INFINITY.raw() - 1);
    pub const MIN: Self = -Self::MAX;
    pub const MIN_POSITIVE: Self = Self::of(1 << Self::FRACTION);
    pub const EPSILON: Self = Self::of((Self::BIAS as u64 - Self::FRACTION as u64) << Self::FRACTION);
    pub const RADIX: u32 = 2;
    pub const MANTISSA_DIGITS: u32 = Self::FRACTION + 1;
    pub const MAX_EXP: i32 = Self::BIAS as i32 + 1;
    pub const MIN_EXP: i32 = 2 - Self::BIAS as i32;

    fn of(bits: u64) -> Self { Self { bits: bits as _ } }
    fn raw(self) -> u64 { self.bits as u64 }
    // The bits without the sign, which are ordered as the sizes are. NaNs come last.
    fn size(self) -> u64 { self.raw() & !Self::SIGN }
    // Gives a sign to a float that has none.
    fn signed(self, is_negative: bool) -> Self { Self::of(self.raw() | (is_negative as u64).wrapping_mul(Self::SIGN)) }
    // The power of two that the leading bit of a normal number stands for.
    fn power(self) -> i64 { unsafe { (self.size() >> Self::FRACTION) as i64 - Self::BIAS } }
    // The size is `mantissa * 2^exponent`.
    fn parts(self) -> (u64, i64) {
        let field = (self.size() >> Self::FRACTION).max(1);
        unsafe { (self.size() - (field - 1 << Self::FRACTION), field as i64 - Self::BIAS - Self::FRACTION as i64) }
    }

    pub fn from_ne_bytes(bytes: Self::Bytes) -> Self { Self::from_le_bytes(bytes) }
    pub fn to_le_bytes(self) -> Self::Bytes { self.bits.to_le_bytes() }
    pub fn to_be_bytes(self) -> Self::Bytes { self.bits.to_be_bytes() }
    pub fn to_ne_bytes(self) -> Self::Bytes { self.bits.to_le_bytes() }
    pub fn from<T>(value: T) -> Self { value as Self }
    pub fn into<T>(self) -> T { T::from(self) }
    pub fn default() -> Self { 0.0 }

    pub fn is_nan(self) -> bool { self.size() > Self::INFINITY.raw() }
    pub fn is_infinite(self) -> bool { self.size() == Self::INFINITY.raw() }
    pub fn is_finite(self) -> bool { self.size() < Self::INFINITY.raw() }
    pub fn is_normal(self) -> bool { self.is_finite() && self.size() >= Self::MIN_POSITIVE.raw() }
    pub fn is_subnormal(self) -> bool { self.size() != 0 && self.size() < Self::MIN_POSITIVE.raw() }
    pub fn is_sign_negative(self) -> bool { self.raw() >= Self::SIGN }
    pub fn is_sign_positive(self) -> bool { self.raw() < Self::SIGN }

    fn neg(self) -> Self { Self::of(self.raw() ^ Self::SIGN) }
    pub fn abs(self) -> Self { Self::of(self.size()) }
    pub fn copysign(self, sign: Self) -> Self { Self::of(self.size() | sign.raw() & Self::SIGN) }
    pub fn signum(self) -> Self { if self.is_nan() { Self::NAN } else { Self::copysign(1.0, self) } }

    // Ordered as the numbers are, with both zeros at 0.
    fn rank(self) -> i64 { if self.is_sign_negative() { (self.size() as i64).wrapping_neg() } else { self.size() as i64 } }
    pub fn eq(&self, other: &Self) -> bool { if self.raw() == other.raw() { !self.is_nan() } else { self.size() | other.size() == 0 } }
    pub fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        if self.is_nan() || other.is_nan() { None } else { Some(self.rank().cmp(&other.rank())) }
    }
    pub fn total_cmp(&self, other: &Self) -> Ordering { (self.rank(), self.is_sign_positive()).cmp(&(other.rank(), other.is_sign_positive())) }
    pub fn min(self, other: Self) -> Self { if self.is_nan() || other < self { other } else { self } }
    pub fn max(self, other: Self) -> Self { if self.is_nan() || other > self { other } else { self } }
    pub fn clamp(self, low: Self, high: Self) -> Self {
        assert!(low <= high);
        if self < low { low } else if self > high { high } else { self }
    }

    pub fn trunc(self) -> Self { self.whole(false) }
    pub fn floor(self) -> Self { self.whole(self.is_sign_negative()) }
    pub fn ceil(self) -> Self { self.whole(self.is_sign_positive()) }
    pub fn round(self) -> Self {
        let has_half = (-1..Self::FRACTION as i64).contains(&self.power()) && self.parts().0.wrapping_shr(!self.parts().1 as u32) & 1 == 1;
        self.whole(has_half)
    }
    // The next whole number towards zero, or else `away` from it.
    #[inline(never)]
    fn whole(self, away: bool) -> Self {
        if self.power() < 0 {
            return Self::copysign(if away && self.size() != 0 { 1.0 } else { 0.0 }, self);
        }
        let fraction = (Self::MIN_POSITIVE.raw() - 1).wrapping_shr(self.power().min(63) as u32);
        Self::of(self.raw().wrapping_add(if away { fraction } else { 0 }) & !fraction)
    }
}

// Arithmetic. Each operation finds its result to more bits than are kept, and sets the lowest if any beyond are set.
trait Float {
    // The float nearest to `mantissa * 2^exponent`; of two, the even one.
    #[inline(never)]
    fn rounded(is_negative: bool, mantissa: u64, exponent: i64) -> Self {
        unsafe {
            let zeros = mantissa.leading_zeros();
            let field = exponent + 63 - zeros as i64 + Self::BIAS;
            let dropped = 63 - Self::FRACTION as i64 + (1 - field).max(0);
            if mantissa == 0 || dropped > 64 {
                return Self::of(0).signed(is_negative);
            }
            if field > 2 * Self::BIAS {
                return Self::INFINITY.signed(is_negative);
            }
            let mantissa = mantissa.wrapping_shl(zeros);
            let (kept, rest) = ((mantissa >> 1).wrapping_shr((dropped - 1) as u32), mantissa.wrapping_shl((64 - dropped) as u32));
            // The leading bit of `kept` adds one to the field, and so does a carry from rounding up.
            let size = ((field.max(1) - 1) as u64).wrapping_shl(Self::FRACTION).wrapping_add(kept).wrapping_add((rest | kept & 1 > 1 << 63) as u64);
            Self::of(size).signed(is_negative)
        }
    }
    // As `parts`, with the top bit of the mantissa set unless it is 0.
    fn top_parts(self) -> (u64, i64) {
        let (mantissa, exponent) = self.parts();
        (mantissa.wrapping_shl(mantissa.leading_zeros()), unsafe { exponent - mantissa.leading_zeros() as i64 })
    }

    #[inline(never)]
    fn add(self, other: Self) -> Self {
        let (large, small) = if self.size() >= other.size() { (self, other) } else { (other, self) };
        let is_difference = (large.raw() ^ small.raw()) >= Self::SIGN;
        if is_difference && large.size() == small.size() {
            return if large.is_finite() { 0.0 } else { Self::NAN };
        }
        if !large.is_finite() {
            return large;
        }
        let ((a, exponent), (b, lower), room) = (large.parts(), small.parts(), 62 - Self::FRACTION);
        let (a, b, gap) = (a << room, b << room, unsafe { exponent - lower }.min(63) as u32);
        let b = b.wrapping_shr(gap) | (b.trailing_zeros() < gap) as u64;
        Self::rounded(large.is_sign_negative(), if is_difference { a.wrapping_sub(b) } else { a.wrapping_add(b) }, unsafe { exponent - room as i64 })
    }
    fn sub(self, other: Self) -> Self { self + -other }
    #[inline(never)]
    fn mul(self, other: Self) -> Self {
        let is_negative = (self.raw() ^ other.raw()) >= Self::SIGN;
        if !self.is_finite() || !other.is_finite() {
            return if self.is_nan() || other.is_nan() || self.size().min(other.size()) == 0 { Self::NAN } else { Self::INFINITY.signed(is_negative) };
        }
        let ((a, a_exponent), (b, b_exponent)) = (self.top_parts(), other.top_parts());
        let product = wide::product(a, b);
        Self::rounded(is_negative, product.high | (product.low != 0) as u64, unsafe { a_exponent + b_exponent + 64 })
    }
    #[inline(never)]
    fn div(self, other: Self) -> Self {
        let is_negative = (self.raw() ^ other.raw()) >= Self::SIGN;
        if self.is_nan() || other.is_nan() || (self.size() == other.size() && (self.size() == 0 || self.is_infinite())) {
            return Self::NAN;
        }
        if self.is_infinite() || other.size() == 0 {
            return Self::INFINITY.signed(is_negative);
        }
        let ((a, a_exponent), (b, b_exponent)) = (self.top_parts(), other.top_parts());
        let quotient = if other.is_infinite() { 0 } else { wide::divide_to_word(u128 { high: a >> 1, low: 0 }, b) };
        Self::rounded(is_negative, quotient | (quotient.wrapping_mul(b) != 0) as u64, unsafe { a_exponent - b_exponent - 63 })
    }
    #[inline(never)]
    fn rem(self, other: Self) -> Self {
        if !self.is_finite() || other.is_nan() || other.size() == 0 {
            return Self::NAN;
        }
        if self.size() < other.size() {
            return self;
        }
        let ((a, mut exponent), (b, lower)) = (self.parts(), other.parts());
        let mut rest = a % b;
        while exponent > lower {
            let step = unsafe { exponent - lower }.min(63 - Self::FRACTION as i64);
            (rest, exponent) = (rest.wrapping_shl(step as u32) % b, unsafe { exponent - step });
        }
        Self::rounded(self.is_sign_negative(), rest, lower)
    }
    #[inline(never)]
    pub fn sqrt(self) -> Self {
        if self.size() == 0 || self.raw() >= Self::INFINITY.raw() {
            return if self < 0.0 { Self::NAN } else { self };
        }
        let (mantissa, exponent) = self.top_parts();
        let square = u128 { high: mantissa >> (exponent & 1), low: 0 };
        let root = square.isqrt().low;
        Self::rounded(false, root | (wide::product(root, root) != square) as u64, unsafe { (exponent + 1 >> 1) - 32 })
    }

    pub fn fract(self) -> Self { self - self.trunc() }
    pub fn recip(self) -> Self { 1.0 / self }
    pub fn round_ties_even(self) -> Self {
        // Beside this number there is no room for a fraction.
        let large = 1.0 / Self::EPSILON;
        if self.abs() < large { (self.abs() + large - large).copysign(self) } else { self }
    }
    pub fn rem_euclid(self, other: Self) -> Self {
        let rest = self % other;
        if rest < 0.0 { rest + other.abs() } else { rest }
    }
}
