// 128-bit integers, as two words. What is not here comes from `Integer`.

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct u128 {
    high: u64,
    low: u64,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct i128 {
    high: i64,
    low: u64,
}

impl u128 {
    pub const MIN: u128 = 0;
    pub const MAX: u128 = u128 { high: u64::MAX, low: u64::MAX };
}

impl i128 {
    pub const MIN: i128 = i128 { high: i64::MIN, low: 0 };
    pub const MAX: i128 = i128 { high: i64::MAX, low: u64::MAX };
}

trait Wide {
    pub const BITS: u32 = 128;
    fn of(high: u64, low: u64) -> Self { Self { high: high as _, low } }
    fn upper(self) -> u64 { self.high as u64 }
    fn or_trap((value, overflows): (Self, bool)) -> Self {
        sys::no_overflow(!overflows);
        value
    }
    fn or_none((value, overflows): (Self, bool)) -> Option<Self> { (!overflows).then_some(value) }

    fn add(self, other: Self) -> Self { Self::or_trap(self.overflowing_add(other)) }
    fn sub(self, other: Self) -> Self { Self::or_trap(self.overflowing_sub(other)) }
    fn mul(self, other: Self) -> Self { Self::or_trap(self.overflowing_mul(other)) }
    fn div(self, other: Self) -> Self { Self::or_trap((self.wrapping_div(other), self.cannot_divide(other))) }
    fn rem(self, other: Self) -> Self { Self::or_trap((self.wrapping_rem(other), self.cannot_divide(other))) }
    fn shl<T>(self, bits: T) -> Self { Self::or_trap((self.wrapping_shl(bits as u32), bits & 127 != bits)) }
    fn shr<T>(self, bits: T) -> Self { Self::or_trap((self.wrapping_shr(bits as u32), bits & 127 != bits)) }
    fn neg(self) -> Self { 0 - self }
    fn not(self) -> Self { Self { high: !self.high, low: !self.low } }
    fn bitand(self, other: Self) -> Self { Self { high: self.high & other.high, low: self.low & other.low } }
    fn bitor(self, other: Self) -> Self { Self { high: self.high | other.high, low: self.low | other.low } }
    fn bitxor(self, other: Self) -> Self { Self { high: self.high ^ other.high, low: self.low ^ other.low } }

    fn try_add(self, other: Self) -> Option<Self> { Self::or_none(self.overflowing_add(other)) }
    fn try_sub(self, other: Self) -> Option<Self> { Self::or_none(self.overflowing_sub(other)) }
    fn try_mul(self, other: Self) -> Option<Self> { Self::or_none(self.overflowing_mul(other)) }
    fn try_div(self, other: Self) -> Option<Self> { Self::or_none((self.wrapping_div(other), self.cannot_divide(other))) }
    fn try_rem(self, other: Self) -> Option<Self> { Self::or_none((self.wrapping_rem(other), self.cannot_divide(other))) }
    fn try_shl(self, bits: u32) -> Option<Self> { Self::or_none((self.wrapping_shl(bits), bits > 127)) }
    fn try_shr(self, bits: u32) -> Option<Self> { Self::or_none((self.wrapping_shr(bits), bits > 127)) }
    fn cannot_divide(self, other: Self) -> bool { other.is_negative() && other == !0 && self == Self::MIN }

    pub fn wrapping_add(self, other: Self) -> Self {
        let low = self.low.wrapping_add(other.low);
        Self::of(self.upper().wrapping_add(other.upper()).wrapping_add((low < self.low) as u64), low)
    }
    pub fn wrapping_sub(self, other: Self) -> Self {
        Self::of(self.upper().wrapping_sub(other.upper()).wrapping_sub((self.low < other.low) as u64), self.low.wrapping_sub(other.low))
    }
    pub fn wrapping_mul(self, other: Self) -> Self {
        let product = wide::product(self.low, other.low);
        let crossed = self.upper().wrapping_mul(other.low).wrapping_add(self.low.wrapping_mul(other.upper()));
        Self::of(product.high.wrapping_add(crossed), product.low)
    }
    pub fn wrapping_div(self, other: Self) -> Self {
        let quotient = wide::divide(self.unsigned_abs(), other.unsigned_abs()).0 as Self;
        if self.is_negative() != other.is_negative() { quotient.wrapping_neg() } else { quotient }
    }
    pub fn wrapping_rem(self, other: Self) -> Self {
        let rest = wide::divide(self.unsigned_abs(), other.unsigned_abs()).1 as Self;
        if self.is_negative() { rest.wrapping_neg() } else { rest }
    }
    pub fn wrapping_shl(self, bits: u32) -> Self {
        let low = self.low << (bits & 63);
        if bits & 64 != 0 { Self::of(low, 0) } else { Self::of(self.upper() << (bits & 63) | self.low >> 1 >> (!bits & 63), low) }
    }
    pub fn wrapping_shr(self, bits: u32) -> Self {
        let high = self.high >> (bits & 63);
        if bits & 64 != 0 {
            return Self { high: self.high >> 63 >> 1, low: high as u64 };
        }
        Self { high, low: self.low >> (bits & 63) | self.upper() << 1 << (!bits & 63) }
    }
    pub fn wrapping_abs(self) -> Self { if self.is_negative() { self.wrapping_neg() } else { self } }

    pub fn overflowing_add(self, other: Self) -> (Self, bool) {
        let sum = self.wrapping_add(other);
        (sum, (sum < self) != other.is_negative())
    }
    pub fn overflowing_sub(self, other: Self) -> (Self, bool) {
        let rest = self.wrapping_sub(other);
        (rest, (rest > self) != other.is_negative())
    }
    pub fn overflowing_mul(self, other: Self) -> (Self, bool) {
        let (product, a, b) = (self.wrapping_mul(other), self.unsigned_abs(), other.unsigned_abs());
        let has_wrong_sign = product.is_negative() != (self.is_negative() != other.is_negative()) && product != 0;
        (product, has_wrong_sign || (a.high | b.high != 0 && wide::is_product_too_large(a, b)))
    }

    pub fn is_negative(self) -> bool { self.high.is_negative() }
    pub fn min(self, other: Self) -> Self { if other < self { other } else { self } }
    pub fn max(self, other: Self) -> Self { if other < self { self } else { other } }

    pub fn count_ones(self) -> u32 { unsafe { self.high.count_ones() + self.low.count_ones() } }
    pub fn leading_zeros(self) -> u32 { if self.high == 0 { unsafe { 64 + self.low.leading_zeros() } } else { self.high.leading_zeros() } }
    pub fn trailing_zeros(self) -> u32 { if self.low == 0 { unsafe { 64 + self.high.trailing_zeros() } } else { self.low.trailing_zeros() } }
    pub fn rotate_left(self, bits: u32) -> Self { self.wrapping_shl(bits) | (self as u128).wrapping_shr(bits.wrapping_neg()) as Self }
    pub fn swap_bytes(self) -> Self { Self::of(self.low.swap_bytes(), self.upper().swap_bytes()) }
    pub fn reverse_bits(self) -> Self { Self::of(self.low.reverse_bits(), self.upper().reverse_bits()) }

    pub fn from_le_bytes(bytes: Self::Bytes) -> Self { Self::of(sys::load(sys::address(&bytes[8..])), sys::load(sys::address(&bytes))) }
    pub fn from_be_bytes(bytes: Self::Bytes) -> Self { Self::from_le_bytes(bytes).swap_bytes() }
    pub fn to_be_bytes(self) -> Self::Bytes { self.swap_bytes().to_le_bytes() }
    pub fn to_le_bytes(self) -> Self::Bytes {
        let mut bytes: [u8; 16] = sys::uninit();
        bytes[..8].copy_from_slice(&self.low.to_le_bytes());
        bytes[8..].copy_from_slice(&self.high.to_le_bytes());
        sys::take(&mut bytes)
    }
}

mod wide {
    // No instruction gives the upper half of a product, so it is made of four of 32 bits.
    fn product(a: u64, b: u64) -> u128 {
        let (a_high, a_low, b_high, b_low) = (a >> 32, a & 0xffff_ffff, b >> 32, b & 0xffff_ffff);
        unsafe {
            let first = a_high * b_low + (a_low * b_low >> 32);
            let second = a_low * b_high + (first & 0xffff_ffff);
            u128 { high: a_high * b_high + (first >> 32) + (second >> 32), low: a.wrapping_mul(b) }
        }
    }
    #[inline(never)]
    fn is_product_too_large(a: u128, b: u128) -> bool {
        let (small, large) = if a.high == 0 { (a, b) } else { (b, a) };
        let upper = wide::product(small.low, large.high);
        small.high | upper.high != 0 || upper.low > !wide::product(small.low, large.low).high
    }

    // The quotient and the remainder. A divisor of zero goes to the instruction, which traps at the caller's line.
    fn divide(a: u128, b: u128) -> (u128, u128) {
        if b.high == 0 && (a.high == 0 || b.low == 0) { ((a.low / b.low) as u128, (a.low % b.low) as u128) } else { wide::divide_long(a, b) }
    }
    #[inline(never)]
    fn divide_long(a: u128, b: u128) -> (u128, u128) {
        let quotient = if b.high == 0 {
            u128 { high: a.high / b.low, low: wide::divide_to_word(u128 { high: a.high % b.low, low: a.low }, b.low) }
        } else {
            // The top 64 bits of the divisor give a quotient that is right, or one too large.
            let zeros = b.high.leading_zeros();
            wide::divide_to_word(a >> 1, b.wrapping_shl(zeros).high).wrapping_shr(!zeros).saturating_sub(1) as u128
        };
        let rest = a.wrapping_sub(quotient.wrapping_mul(b));
        if rest < b { (quotient, rest) } else { (quotient.wrapping_add(1), rest.wrapping_sub(b)) }
    }
    // For a quotient that fits a word: long division in base 2^32.
    #[inline(never)]
    fn divide_to_word(a: u128, b: u64) -> u64 {
        let zeros = b.leading_zeros() & 63;
        let (a, b) = (a.wrapping_shl(zeros), b.wrapping_shl(zeros));
        let (upper, rest) = wide::next_digit(a.high, a.low >> 32, b);
        upper << 32 | wide::next_digit(rest, a.low & 0xffff_ffff, b).0
    }
    // The top bit of `b` is set, so the guess from its upper half is at most two too large.
    fn next_digit(rest: u64, brought_down: u64, b: u64) -> (u64, u64) {
        let (mut digit, mut spare) = (rest / (b >> 32), rest % (b >> 32));
        while spare >> 32 == 0 && (digit >> 32 != 0 || digit.wrapping_mul(b & 0xffff_ffff) > spare << 32 | brought_down) {
            (digit, spare) = (digit.wrapping_sub(1), spare.wrapping_add(b >> 32));
        }
        (digit, (rest << 32 | brought_down).wrapping_sub(digit.wrapping_mul(b)))
    }
}
