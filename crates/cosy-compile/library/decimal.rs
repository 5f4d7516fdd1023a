// Floats to and from decimal text, exactly. A power of two is a power of five at another place, so multiplying is enough.

// The digits, the lowest first, times `10^exponent`. The top digit is not 0.
struct Decimal {
    digits: [u8; 1536],
    len: usize,
    exponent: i64,
}

impl Decimal {
    fn of(value: u64, exponent: i64) -> Decimal {
        let mut number = Decimal { digits: sys::uninit(), len: 0, exponent };
        number.multiply_add(0, value);
        number
    }
    // The place above the top digit.
    fn end(&self) -> i64 { self.exponent + self.len as i64 }
    fn digit(&self, place: i64) -> u8 { self.digits[..self.len].get((place - self.exponent) as usize).copied().unwrap_or(0) }
    // The place of the lowest digit that is not 0.
    fn lowest(&self) -> i64 { self.digits[..self.len].iter().position(|&digit| digit != 0).map_or(i64::MAX, |at| self.exponent + at as i64) }

    // The factor is at most 2^60.
    #[inline(never)]
    fn multiply_add(&mut self, factor: u64, mut carry: u64) {
        let (len, mut at) = (self.len, 0);
        while at < len || carry != 0 {
            carry += if at < len { self.digits[at] as u64 * factor } else { 0 };
            (self.digits[at], carry, at) = ((carry % 10) as u8, carry / 10, at + 1);
        }
        self.len = at;
    }
    // Multiplies by `2^power`.
    #[inline(never)]
    fn scale(&mut self, power: i64) {
        let (base, most) = if power < 0 { (5u64, 25) } else { (2, 60) };
        let mut left = power.unsigned_abs() as u32;
        while left > 0 {
            self.multiply_add(base.wrapping_pow(left.min(most)), 0);
            left -= left.min(most);
        }
        self.exponent += power.min(0);
    }
    // The whole part, which must fit, and whether there is a fraction.
    #[inline(never)]
    fn whole(&mut self) -> (u64, bool) { ((0..self.end()).rev().fold(0, |whole: u64, place| whole * 10 + self.digit(place) as u64), self.lowest() < 0) }

    // Rounds so that `place` has the last digit. A half goes to the even one.
    fn round(&mut self, place: i64) {
        let (next, dropped) = (self.digit(place - 1), ((place - self.exponent).max(0) as usize).min(self.len));
        let goes_up = next > 5 || (next == 5 && (self.lowest() < place - 1 || self.digit(place) & 1 == 1));
        self.digits.copy_within(dropped..self.len, 0);
        (self.len, self.exponent) = (self.len - dropped, self.exponent.max(place));
        self.multiply_add(1, goes_up as u64);
    }
    // Writes it with these places behind the point, or else with all that it has and at least `fewest`. Gives the length.
    #[inline(never)]
    fn render(&mut self, text: &mut [u8], places: Option<usize>, fewest: i64) -> usize {
        let last = places.map_or(self.lowest().min(-fewest), |places| -(places as i64));
        self.round(last);
        let mut len = 0;
        for place in (last..self.end().max(1)).rev() {
            if place == -1 {
                (text[len], len) = (b'.', len + 1);
            }
            (text[len], len) = (b'0' + self.digit(place), len + 1);
        }
        len
    }

    // Reads `1.5e3` or the like, without a sign. Beyond 770 digits it only matters whether any is not 0.
    fn read(&mut self, text: &[u8]) -> Option<()> {
        let (number, power) = text.iter().position(|&byte| byte | 32 == b'e').map_or((text, &b"0"[..]), |at| (&text[..at], &text[at + 1..]));
        let (is_negative, power) = decimal::split_sign(power);
        let point = number.find_byte(b'.');
        (number.len() > point.is_some() as usize && !power.is_empty()).then_some(())?;
        let power = power.iter().try_fold(0, |all: i64, &byte| Some((all * 10 + (byte as char).to_digit(10)? as i64).min(1 << 40)))?;
        self.exponent = if is_negative { -power } else { power } - point.map_or(0, |at| number.len() - 1 - at) as i64;
        for (_, &byte) in number.iter().enumerate().filter(|&(at, _)| Some(at) != point) {
            let digit = (byte as char).to_digit(10)? as u8;
            if self.len == 770 {
                (self.digits[769], self.exponent) = (self.digits[769] | (digit != 0) as u8, self.exponent + 1);
            } else if self.len > 0 || digit != 0 {
                (self.digits[self.len], self.len) = (digit, self.len + 1);
            }
        }
        Some(self.digits[..self.len].reverse())
    }
}

mod decimal {
    fn split_sign(text: &[u8]) -> (bool, &[u8]) { if let [sign @ (b'+' | b'-'), rest @ ..] = text { (*sign == b'-', rest) } else { (false, text) } }
    // The whole part of `mantissa * 2^power * 10^exponent`, and whether there is a fraction.
    #[inline(never)]
    fn whole(mantissa: u64, power: i64, exponent: i64) -> (u64, bool) {
        let mut number = Decimal::of(mantissa, exponent);
        number.scale(power);
        number.whole()
    }
}

trait Float {
    // The fewest digits that are read back as this float, with their exponent. Of several such, the nearest.
    fn shortest(self) -> (u64, i64) {
        let (mantissa, power) = self.parts();
        // 78,913 / 2^18 is the logarithm of 2. This exponent leaves 18 or 19 digits.
        let exponent = 17 - ((power + mantissa.ilog2() as i64) * 78_913 >> 18);
        let at = |quarters: u64| decimal::whole(quarters, power - 2, exponent);
        let (below, is_odd) = (if mantissa == 1 << Self::FRACTION { 1 } else { 2 }, mantissa & 1 == 1);
        let (low, (exact, _), high) = (at(4 * mantissa - below), at(4 * mantissa), at(4 * mantissa + 2));
        let (low, high) = (low.0 + (low.1 || is_odd) as u64, high.0 - (!high.1 && is_odd) as u64);
        let mut unit = 1;
        while high / unit / 10 * 10 * unit >= low {
            unit *= 10;
        }
        let down = exact - exact % unit;
        (if down + unit <= high && (down < low || exact % unit * 2 >= unit) { down + unit } else { down }, -exponent)
    }
    // Writes its size, and gives the length.
    #[inline(never)]
    fn render(self, text: &mut [u8], places: Option<usize>, is_debug: bool) -> usize {
        if !self.is_finite() {
            text[..3].copy_from_slice(if self.is_nan() { b"NaN" } else { b"inf" });
            return 3;
        }
        let (digits, exponent) = if self.size() == 0 { (0, 0) } else if places.is_some() { (self.parts().0, 0) } else { self.shortest() };
        let mut number = Decimal::of(digits, exponent);
        number.scale(if places.is_some() { self.parts().1 } else { 0 });
        if !is_debug || places.is_some() || digits == 0 || (1e-4..1e16).contains(&self.abs()) {
            return number.render(text, places, is_debug as i64);
        }
        let power = number.end() - 1;
        number.exponent -= power;
        let len = number.render(text, None, 0);
        text[len] = b'e';
        len + 1 + sys::format(&mut text[len + 1..], power)
    }

    #[inline(never)]
    pub fn from_str(text: &str) -> Result<Self, ParseFloatError> {
        let ((is_negative, size), mut number) = (decimal::split_sign(text.as_bytes()), Decimal::of(0, 0));
        if number.read(size).is_none() {
            return match [&b"inf"[..], b"infinity", b"nan"].iter().position(|word| size.eq_ignore_ascii_case(word)) {
                Some(word) => Ok(if word < 2 { Self::INFINITY } else { Self::NAN }.signed(is_negative)),
                None => Err(ParseFloatError { is_empty: text.is_empty() }),
            };
        }
        if number.len == 0 || number.end().abs() > 330 {
            return Ok(if number.len > 0 && number.end() > 0 { Self::INFINITY } else { 0.0 }.signed(is_negative));
        }
        // 217,706 / 2^16 is the binary logarithm of 10. This power leaves 58 to 63 bits.
        let power = 62 - (number.end() * 217_706 >> 16);
        number.scale(power);
        let (mantissa, has_fraction) = number.whole();
        Ok(Self::rounded(is_negative, mantissa | has_fraction as u64, -power))
    }
}
