//! Reals to text and back, digit for digit as SQLite 3.40 converts them on x86-64.
//!
//! It computes in `long double` and prints 20 digits, of which the last few show its rounding: 100.5
//! is `100.49999999999999999`. So the same steps are taken here, in the same precision.

#[cosy::shared]
pub mod decimal {
    use std::io::{self, Cursor, Write};

    use super::extended::Extended;

    const DIGITS: usize = 20;

    /// A positive number, or zero, as `d.ddd` times a power of ten.
    pub struct Decimal {
        digits: [u8; DIGITS],
        exponent: i32,
    }

    impl Decimal {
        pub const MAX_TEXT_BYTES: usize = DIGITS + "-.e-324".len();

        /// Writes a number as SQLite's `%!.20g` does, and returns the length of that.
        #[inline(never)]
        pub fn print(real: f64, out: &mut [u8]) -> io::Result<usize> {
            let mut out = Cursor::new(out);
            if real < 0.0 {
                out.write_all(b"-")?;
            }
            if real.is_infinite() {
                out.write_all(b"Inf")?;
            } else if real == 0.0 {
                out.write_all(b"0.0")?;
            } else {
                Decimal::new(real.abs()).write(&mut out)?;
            }
            Ok(out.position() as usize)
        }

        fn new(real: f64) -> Decimal {
            let (mut rest, exponent) = normalize(Extended::from(real));
            let mut digits = [0; DIGITS];
            for digit in &mut digits {
                let (whole, fraction) = rest.split();
                (*digit, rest) = (b'0' + whole, fraction.times(Extended::TEN));
            }
            Decimal { digits, exponent }
        }

        fn write(&self, out: &mut impl Write) -> io::Result<()> {
            let is_plain = (-4..DIGITS as i32).contains(&self.exponent);
            let (whole, zeros) = match self.exponent {
                _ if !is_plain => (1, 0),
                exponent @ 0.. => (exponent as usize + 1, 0),
                exponent => (0, (-exponent) as usize - 1),
            };
            let (whole, mut fraction) = self.digits.split_at(whole);
            while let [rest @ .., b'0'] = fraction {
                fraction = rest;
            }
            out.write_all(if whole.is_empty() { b"0" } else { whole })?;
            out.write_all(&b".000"[..=zeros])?;
            out.write_all(if fraction.is_empty() { b"0" } else { fraction })?;
            if !is_plain {
                out.write_all(if self.exponent < 0 { b"e-" } else { b"e+" })?;
                write!(out, "{:02}", self.exponent.unsigned_abs())?;
            }
            Ok(())
        }
    }

    /// Scales a number to lie from 1 to 10, and gives the power of ten that it has lost.
    fn normalize(mut value: Extended) -> (Extended, i32) {
        let (mut scale, mut exponent) = (Extended::from(1.0), 0);
        for (factor, power) in [(1e100, 100), (1e10, 10), (10.0, 1)] {
            while let larger = scale.times(Extended::from(factor))
                && value >= larger
            {
                (scale, exponent) = (larger, exponent + power);
            }
        }
        value = value.over(scale);
        for (least, factor, power) in [(1e-8, 1e8, 8), (1.0, 10.0, 1)] {
            while value < Extended::from(least) {
                (value, exponent) = (value.times(Extended::from(factor)), exponent - power);
            }
        }
        if value >= Extended::TEN {
            return (value.times(Extended::from(0.1)), exponent + 1);
        }
        (value, exponent)
    }

    /// Reads a number of SQL, unless it has over 18 digits or is near the limits of a real.
    pub fn parse(text: &str) -> Option<f64> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let signed: i64 = format!("{whole}{fraction}").parse().ok()?;
        let mut digits = Some(signed.unsigned_abs()).filter(|&it| it < 10u64.pow(18))?;
        let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
        if digits == 0 {
            return Some(0.0);
        }
        while exponent > 0 && digits < i64::MAX as u64 / 10 {
            (digits, exponent) = (digits * 10, exponent - 1);
        }
        while exponent < 0 && digits.is_multiple_of(10) {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        let digits = Extended::new(digits.into(), 0);
        let size = match exponent {
            0..290 => digits.times(power_of_ten(exponent.unsigned_abs())),
            -307..0 => digits.over(power_of_ten(exponent.unsigned_abs())),
            _ => return None,
        };
        Some(size.to_f64().copysign(signed as f64))
    }

    fn power_of_ten(mut exponent: u64) -> Extended {
        let (mut power, mut square) = (Extended::from(1.0), Extended::TEN);
        while exponent != 0 {
            if exponent % 2 == 1 {
                power = power.times(square);
            }
            (square, exponent) = (square.times(square), exponent / 2);
        }
        power
    }
}

#[cosy::shared]
mod extended {
    /// A number with the 64 significant bits of the x87, and no sign: `significand * 2^exponent`.
    /// The top bit is set unless it is zero, so the order of the fields is that of the numbers.
    #[derive(Clone, Copy, PartialEq, PartialOrd)]
    pub struct Extended {
        exponent: i32,
        significand: u64,
    }

    impl From<f64> for Extended {
        fn from(real: f64) -> Extended {
            let (biased, fraction) = (real.to_bits() >> 52, real.to_bits() & ((1 << 52) - 1));
            match biased {
                0 => Extended::new(fraction.into(), -1074),
                _ => Extended::new((fraction | 1 << 52).into(), biased as i32 - 1075),
            }
        }
    }

    impl Extended {
        const ZERO: Extended = Extended {
            exponent: i32::MIN / 2,
            significand: 0,
        };
        pub const TEN: Extended = Extended {
            exponent: -60,
            significand: 10 << 60,
        };

        /// The nearest to `exact * 2^exponent`, and of two the even one.
        #[inline(never)]
        pub fn new(exact: u128, exponent: i32) -> Extended {
            if exact == 0 {
                return Extended::ZERO;
            }
            let zeros = exact.leading_zeros();
            let (full, exponent) = (exact << zeros, exponent + 64 - zeros as i32);
            let (kept, lost) = ((full >> 64) as u64, full as u64);
            let rounds_up = lost > 1 << 63 || lost == 1 << 63 && kept % 2 == 1;
            let (significand, exponent) = match kept.checked_add(rounds_up.into()) {
                Some(significand) => (significand, exponent),
                None => (1 << 63, exponent + 1),
            };
            Extended {
                exponent,
                significand,
            }
        }

        #[inline(never)]
        pub fn times(self, other: Extended) -> Extended {
            let product = u128::from(self.significand) * u128::from(other.significand);
            Extended::new(product, self.exponent + other.exponent)
        }

        pub fn over(self, other: Extended) -> Extended {
            let dividend = u128::from(self.significand) << 64;
            let divisor = u128::from(other.significand);
            let (quotient, remainder) = (dividend / divisor, dividend % divisor);
            // Rounding needs one more bit, and to know whether any follow. No quotient ends in a half.
            let tail = u128::from(2 * remainder > divisor) << 1 | u128::from(remainder != 0);
            Extended::new(quotient << 2 | tail, self.exponent - other.exponent - 66)
        }

        /// The whole part and the fraction of a number below 16.
        pub fn split(self) -> (u8, Extended) {
            if self.exponent <= -64 {
                return (0, self);
            }
            let point = self.exponent.unsigned_abs();
            let whole = self.significand >> point;
            let fraction = self.significand - (whole << point);
            (whole as u8, Extended::new(fraction.into(), self.exponent))
        }

        /// The number must be in the range of normal reals.
        pub fn to_f64(self) -> f64 {
            let power = f64::from_bits(((self.exponent + 63 + 1023) as u64) << 52);
            self.significand as f64 / (1u64 << 63) as f64 * power
        }
    }
}
