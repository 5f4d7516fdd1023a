// Integers and `bool`.

trait Integer {
    pub fn wrapping_add(self, other: Self) -> Self;
    pub fn wrapping_sub(self, other: Self) -> Self;
    pub fn wrapping_mul(self, other: Self) -> Self;
    pub fn wrapping_div(self, other: Self) -> Self;
    pub fn wrapping_rem(self, other: Self) -> Self;
    pub fn wrapping_shl(self, bits: u32) -> Self;
    pub fn wrapping_shr(self, bits: u32) -> Self;
    pub fn wrapping_neg(self) -> Self { (0 as Self).wrapping_sub(self) }

    // `None` after an overflow. Division by zero still ends the run.
    fn try_add(self, other: Self) -> Option<Self>;
    fn try_sub(self, other: Self) -> Option<Self>;
    fn try_mul(self, other: Self) -> Option<Self>;
    fn try_div(self, other: Self) -> Option<Self>;
    fn try_rem(self, other: Self) -> Option<Self>;
    fn try_shl(self, bits: u32) -> Option<Self>;
    fn try_shr(self, bits: u32) -> Option<Self>;

    pub fn checked_add(self, other: Self) -> Option<Self> { self.try_add(other) }
    // An overflow is slow in the kernel, so where one is to be expected a comparison finds it.
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        if Self::MIN != 0 { self.try_sub(other) } else if self >= other { Some(unsafe { self - other }) } else { None }
    }
    fn carrying(self, other: Self) -> Option<Self> {
        if Self::MIN != 0 { self.try_add(other) } else if self.wrapping_add(other) >= self { Some(self.wrapping_add(other)) } else { None }
    }
    pub fn checked_mul(self, other: Self) -> Option<Self> { self.try_mul(other) }
    pub fn checked_div(self, other: Self) -> Option<Self> { if other == 0 { None } else { self.try_div(other) } }
    pub fn checked_rem(self, other: Self) -> Option<Self> { if other == 0 { None } else { self.try_rem(other) } }
    pub fn checked_shl(self, bits: u32) -> Option<Self> { self.try_shl(bits) }
    pub fn checked_shr(self, bits: u32) -> Option<Self> { self.try_shr(bits) }
    pub fn checked_neg(self) -> Option<Self> { (0 as Self).try_sub(self) }
    pub fn checked_add_signed(self, other: Self::Signed) -> Option<Self> {
        if other < 0 { self.try_sub(other.unsigned_abs()) } else { self.try_add(other as Self) }
    }
    pub fn wrapping_add_signed(self, other: Self::Signed) -> Self { self.wrapping_add(other as Self) }
    pub fn saturating_add_signed(self, other: Self::Signed) -> Self { self.checked_add_signed(other).unwrap_or(if other < 0 { 0 } else { Self::MAX }) }
    pub fn checked_abs(self) -> Option<Self> { if self < 0 { self.checked_neg() } else { Some(self) } }
    pub fn checked_ilog2(self) -> Option<u32> { (self > 0).then(|| self.ilog2()) }
    pub fn checked_next_multiple_of(self, other: Self) -> Option<Self> {
        match self.checked_rem(other)? {
            0 => Some(self),
            rest => self.try_add(other - rest),
        }
    }

    pub fn overflowing_add(self, other: Self) -> (Self, bool) { (self.wrapping_add(other), self.carrying(other).is_none()) }
    pub fn overflowing_sub(self, other: Self) -> (Self, bool) { (self.wrapping_sub(other), self.checked_sub(other).is_none()) }
    pub fn overflowing_mul(self, other: Self) -> (Self, bool) { (self.wrapping_mul(other), self.try_mul(other).is_none()) }

    pub fn saturating_add(self, other: Self) -> Self {
        if let Some(sum) = if Self::BITS == 64 { self.try_add(other) } else { self.carrying(other) } { sum } else if other.is_negative() { Self::MIN } else { Self::MAX }
    }
    pub fn saturating_sub(self, other: Self) -> Self {
        if let Some(rest) = self.checked_sub(other) { rest } else if other.is_negative() { Self::MAX } else { Self::MIN }
    }
    pub fn saturating_mul(self, other: Self) -> Self {
        match self.try_mul(other) {
            Some(product) => product,
            None => if self.is_negative() == other.is_negative() { Self::MAX } else { Self::MIN },
        }
    }

    pub fn checked_pow(self, mut exponent: u32) -> Option<Self> {
        let (mut base, mut power) = (self, 1 as Self);
        loop {
            if exponent & 1 == 1 {
                power = power.try_mul(base)?;
            }
            exponent >>= 1;
            if exponent == 0 {
                return Some(power);
            }
            base = base.try_mul(base)?;
        }
    }
    pub fn wrapping_pow(self, mut exponent: u32) -> Self {
        let (mut base, mut power) = (self, 1 as Self);
        while exponent != 0 {
            if exponent & 1 == 1 {
                power = power.wrapping_mul(base);
            }
            exponent >>= 1;
            base = base.wrapping_mul(base);
        }
        power
    }
    pub fn pow(self, exponent: u32) -> Self {
        let power = self.checked_pow(exponent);
        sys::no_overflow(power.is_some());
        power.unwrap_or(0)
    }

    pub fn min(self, other: Self) -> Self;
    pub fn max(self, other: Self) -> Self;
    pub fn clamp(self, low: Self, high: Self) -> Self {
        assert!(low <= high);
        self.max(low).min(high)
    }
    pub fn cmp(&self, other: &Self) -> Ordering { if self < other { Ordering::Less } else if self == other { Ordering::Equal } else { Ordering::Greater } }

    pub fn is_negative(self) -> bool { Self::MIN != 0 && self < 0 }
    pub fn is_positive(self) -> bool { self > 0 }
    pub fn signum(self) -> Self { (self > 0) as Self - (self < 0) as Self }
    pub fn abs(self) -> Self { if self < 0 { 0 - self } else { self } }
    pub fn wrapping_abs(self) -> Self { if self < 0 { self.wrapping_neg() } else { self } }
    pub fn unsigned_abs(self) -> Self::Unsigned { self.wrapping_abs() as Self::Unsigned }
    pub fn abs_diff(self, other: Self) -> Self::Unsigned { self.max(other).wrapping_sub(self.min(other)) as Self::Unsigned }

    pub fn div_ceil(self, other: Self) -> Self { self / other + (self % other != 0) as Self }
    pub fn div_euclid(self, other: Self) -> Self {
        let quotient = self / other;
        if !(self % other).is_negative() { quotient } else if other > 0 { quotient - 1 } else { quotient + 1 }
    }
    pub fn rem_euclid(self, other: Self) -> Self {
        let rest = self % other;
        if rest.is_negative() { rest.wrapping_add(other.wrapping_abs()) } else { rest }
    }
    pub fn next_multiple_of(self, other: Self) -> Self {
        match self % other {
            0 => self,
            rest => self + (other - rest),
        }
    }
    pub fn is_multiple_of(self, other: Self) -> bool { if other == 0 { self == 0 } else { self % other == 0 } }
    pub fn is_power_of_two(self) -> bool { self.count_ones() == 1 }
    pub fn next_power_of_two(self) -> Self { if self <= 1 { 1 } else { (Self::MAX >> (self - 1).leading_zeros()) + 1 } }
    pub fn ilog2(self) -> u32 {
        assert!(self > 0);
        Self::BITS - 1 - self.leading_zeros()
    }

    pub fn ilog10(mut self) -> u32 {
        assert!(self > 0);
        let mut log = 0;
        while self >= 10 {
            (self, log) = (self / 10, log + 1);
        }
        log
    }
    // Finds a bit of the root on each turn.
    pub fn isqrt(self) -> Self {
        assert!(!self.is_negative());
        let (mut rest, mut root, mut bit) = (self, 0 as Self, (1 as Self) << ((self | 1).ilog2() & !1));
        while bit != 0 {
            let trial = root | bit;
            root >>= 1;
            if rest >= trial {
                (rest, root) = (rest.wrapping_sub(trial), root | bit);
            }
            bit >>= 2;
        }
        root
    }
    // A half is rounded towards zero.
    pub fn midpoint(self, other: Self) -> Self {
        let floor = unsafe { (self & other) + ((self ^ other) >> 1) };
        if floor.is_negative() { unsafe { floor + ((self ^ other) & 1) } } else { floor }
    }

    pub fn count_ones(self) -> u32;
    pub fn leading_zeros(self) -> u32;
    pub fn trailing_zeros(self) -> u32;
    pub fn count_zeros(self) -> u32 { (!self).count_ones() }
    pub fn leading_ones(self) -> u32 { (!self).leading_zeros() }
    pub fn trailing_ones(self) -> u32 { (!self).trailing_zeros() }
    pub fn rotate_left(self, bits: u32) -> Self;
    pub fn rotate_right(self, bits: u32) -> Self { self.rotate_left(bits.wrapping_neg()) }

    pub fn reverse_bits(self) -> Self {
        let exchange = |bits: u64, mask: u64, width: u32| bits >> width & mask | (bits & mask) << width;
        let nibbles = exchange(self.swap_bytes() as u64, 0x0f0f_0f0f_0f0f_0f0f, 4);
        exchange(exchange(nibbles, 0x3333_3333_3333_3333, 2), 0x5555_5555_5555_5555, 1) as Self
    }
    pub fn swap_bytes(self) -> Self;
    pub fn to_be(self) -> Self { self.swap_bytes() }
    pub fn to_le(self) -> Self { self }
    pub fn from_be(value: Self) -> Self { value.swap_bytes() }
    pub fn from_le(value: Self) -> Self { value }
    pub fn from_le_bytes(bytes: Self::Bytes) -> Self;
    pub fn from_be_bytes(bytes: Self::Bytes) -> Self;
    pub fn from_ne_bytes(bytes: Self::Bytes) -> Self { Self::from_le_bytes(bytes) }
    pub fn to_le_bytes(self) -> Self::Bytes;
    pub fn to_be_bytes(self) -> Self::Bytes;
    pub fn to_ne_bytes(self) -> Self::Bytes { self.to_le_bytes() }

    pub fn from<T>(value: T) -> Self { value as Self }
    pub fn default() -> Self { 0 }
    pub fn cast_signed(self) -> Self::Signed { self as Self::Signed }
    pub fn cast_unsigned(self) -> Self::Unsigned { self as Self::Unsigned }
    pub fn into<T>(self) -> T { T::from(self) }
    pub fn try_into<T>(self) -> Result<T, T::Error> { T::try_from(self) }
    pub fn try_from<T>(value: T) -> Result<Self, TryFromIntError> {
        let result = value as Self;
        if result as T == value && result.is_negative() == value.is_negative() { Ok(result) } else { Err(TryFromIntError(())) }
    }
}

impl u8 {
    fn is_between(self, first: u8, last: u8) -> bool { self.wrapping_sub(first) <= last - first }
    pub fn is_ascii(&self) -> bool { *self < 128 }
    pub fn is_ascii_digit(&self) -> bool { self.is_between(b'0', b'9') }
    pub fn is_ascii_lowercase(&self) -> bool { self.is_between(b'a', b'z') }
    pub fn is_ascii_uppercase(&self) -> bool { self.is_between(b'A', b'Z') }
    pub fn is_ascii_graphic(&self) -> bool { self.is_between(b'!', b'~') }
    pub fn is_ascii_alphabetic(&self) -> bool { (self | 32).is_ascii_lowercase() }
    pub fn is_ascii_alphanumeric(&self) -> bool { self.is_ascii_alphabetic() || self.is_ascii_digit() }
    pub fn is_ascii_hexdigit(&self) -> bool { self.is_ascii_digit() || (self | 32).is_between(b'a', b'f') }
    pub fn is_ascii_control(&self) -> bool { *self < 32 || *self == 127 }
    pub fn is_ascii_punctuation(&self) -> bool { self.is_ascii_graphic() && !self.is_ascii_alphanumeric() }
    pub fn is_ascii_whitespace(&self) -> bool { *self <= b' ' && matches!(self, b' ' | b'\t' | b'\n' | 12 | b'\r') }
    pub fn to_ascii_lowercase(&self) -> u8 { if self.is_ascii_uppercase() { self | 32 } else { *self } }
    pub fn to_ascii_uppercase(&self) -> u8 { if self.is_ascii_lowercase() { self ^ 32 } else { *self } }
    pub fn eq_ignore_ascii_case(&self, other: &u8) -> bool { self == other || (self ^ other == 32 && self.is_ascii_alphabetic()) }
}

impl bool {
    pub fn default() -> bool { false }
    pub fn then<T>(self, make: fn() -> T) -> Option<T> { if self { Some(make()) } else { None } }
    pub fn then_some<T>(self, value: T) -> Option<T> { if self { Some(value) } else { None } }
    pub fn into<T>(self) -> T { T::from(self) }
}

#[derive(PartialEq, PartialOrd, Ord, Debug)]
pub enum Ordering {
    Less = -1,
    Equal,
    Greater,
}

impl Ordering {
    pub fn reverse(self) -> Ordering { sys::cast(-(self as i8)) }
    pub fn then(self, other: Ordering) -> Ordering { if self.is_eq() { other } else { self } }
    pub fn then_with(self, other: fn() -> Ordering) -> Ordering { if self.is_eq() { other() } else { self } }
    pub fn is_eq(self) -> bool { (self as i8) == 0 }
    pub fn is_ne(self) -> bool { (self as i8) != 0 }
    pub fn is_lt(self) -> bool { (self as i8) < 0 }
    pub fn is_le(self) -> bool { (self as i8) <= 0 }
    pub fn is_gt(self) -> bool { (self as i8) > 0 }
    pub fn is_ge(self) -> bool { (self as i8) >= 0 }
}

mod cmp {
    pub fn min<T>(a: T, b: T) -> T { T::min(a, b) }
    pub fn max<T>(a: T, b: T) -> T { T::max(a, b) }
}
