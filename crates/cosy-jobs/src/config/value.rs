//! The values of options: numbers with units, and lists of them.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::thread::CpuSet;

/// 1 EiB, so that a sum of a few sizes cannot overflow.
pub const MAX_BYTES: u64 = 1 << 60;
pub const MAX_BLOCK_BYTES: u64 = 256 << 20;
const MAX_TIME_DAYS: u64 = 3650;
const MAX_LIST_ITEMS: usize = 64;

/// A number of bytes, or a share of something.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Amount {
    Bytes(u64),
    Percent(u64),
}

impl Amount {
    pub fn of(self, whole: u64) -> u64 {
        match self {
            Amount::Bytes(bytes) => bytes,
            Amount::Percent(share) => {
                (u128::from(whole) * u128::from(share) / 100).min(MAX_BYTES.into()) as u64
            }
        }
    }
}

/// The lengths of the reads, or of the writes.
#[derive(Clone, PartialEq, Debug)]
pub struct Lengths {
    pub min: u32,
    pub max: u32,
    /// Lengths with their percentages. Without any, every multiple of `min` is drawn.
    pub split: Vec<(u32, u32)>,
}

impl Lengths {
    pub fn between(min: u32, max: u32) -> Lengths {
        let split = Vec::new();
        Lengths { min, max, split }
    }

    /// The greatest number that divides every length.
    pub fn granule(&self) -> u32 {
        let (mut divisor, mut rest) = (self.max, self.min);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        divisor
    }
}

/// The text behind a `=`, with what `k` means there.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub text: &'a str,
    pub kb_base: u64,
}

impl<'a> Value<'a> {
    fn part(self, text: &'a str) -> Self {
        let text = text.trim();
        Value { text, ..self }
    }

    /// What stands before the first `separator`, and what behind it unless that is empty.
    pub fn split(self, separator: char) -> (Self, Option<Self>) {
        let (head, rest) = self.text.split_once(separator).unwrap_or((self.text, ""));
        let rest = Some(self.part(rest)).filter(|rest| !rest.text.is_empty());
        (self.part(head), rest)
    }

    pub fn real(self) -> Result<f64> {
        let real = self.text.parse().ok();
        let real = real.filter(|real| (0.0..=f64::MAX).contains(real));
        real.with_context(|| format!("`{}` is not a number such as 0.8", self.text))
    }

    pub fn string(self) -> Result<String> {
        ensure!(!self.text.is_empty(), "the value is missing");
        Ok(self.text.into())
    }

    pub fn switch(self) -> Result<bool> {
        self.choice(&[("0", false), ("1", true)])
    }

    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let found = choices.iter().find(|(name, _)| *name == self.text);
        found.map(|&(_, choice)| choice).with_context(|| {
            let names = Vec::from_iter(choices.iter().map(|(name, _)| *name));
            format!("the supported values are {}", names.join(", "))
        })
    }

    /// A count or a size, with fio's units.
    pub fn number(self, range: RangeInclusive<u64>) -> Result<u64> {
        let other_base = if self.kb_base == 1024 { 1000 } else { 1024 };
        let number = self.scaled(|unit| {
            if matches!(unit, "" | "b") {
                return Some(1);
            }
            let power = "kmgtp".find(unit.chars().next()?)? as u32 + 1;
            match &unit[1..] {
                "" | "b" | "i" => Some(self.kb_base.pow(power)),
                "ib" => Some(u64::pow(other_base, power)),
                _ => None,
            }
        });
        let number = number.context("it must be a whole number such as 4096, 64k or 1.5m")?;
        let (low, high) = (range.start(), range.end());
        let number = u64::try_from(number).ok().filter(|n| range.contains(n));
        number.with_context(|| format!("it must be from {low} to {high}"))
    }

    pub fn bytes(self) -> Result<u64> {
        self.number(0..=MAX_BYTES)
    }

    pub fn amount(self, max_percent: u64) -> Result<Amount> {
        Ok(match self.text.strip_suffix('%') {
            Some(share) => Amount::Percent(self.part(share).number(1..=max_percent)?),
            None => Amount::Bytes(self.bytes()?),
        })
    }

    pub fn time(self) -> Result<Duration> {
        self.time_in("s")
    }

    pub fn time_in(self, default_unit: &str) -> Result<Duration> {
        let nanoseconds = self.scaled(|unit| {
            let microseconds = match if unit.is_empty() { default_unit } else { unit } {
                "us" | "usec" => 1,
                "ms" | "msec" => 1_000,
                "s" | "sec" => 1_000_000,
                "m" | "min" => 60_000_000,
                "h" => 3_600_000_000,
                "d" => 86_400_000_000,
                _ => return None,
            };
            Some(microseconds * 1000)
        });
        let nanoseconds = nanoseconds.context("it must be a time such as 30, 500ms or 1.5m")?;
        ensure!(
            nanoseconds <= Duration::from_hours(24 * MAX_TIME_DAYS).as_nanos(),
            "it must be at most {MAX_TIME_DAYS} days"
        );
        Ok(Duration::from_nanos_u128(nanoseconds))
    }

    /// The number times the factor of its unit, if that is whole.
    fn scaled(self, factor_of: impl Fn(&str) -> Option<u64>) -> Option<u128> {
        let text = self.text.to_ascii_lowercase();
        if let Some(hex) = text.strip_prefix("0x") {
            return u128::from_str_radix(hex, 16)
                .ok()?
                .checked_mul(factor_of("")?.into());
        }
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &text[..text.len() - unit.len()];
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        // `4.096` is more likely 4096 with a separator, and `1.000` must not pass as 1.
        if unit.is_empty() && fraction.len() == 3 && !matches!(whole, "" | "0") {
            return None;
        }
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let product = digits.saturating_mul(factor_of(unit.trim_start())?.into());
        let divisor = 10u128.checked_pow(fraction.len() as u32)?;
        product.is_multiple_of(divisor).then(|| product / divisor)
    }

    /// `LOW-HIGH` or `LOW:HIGH` in either order, or one number.
    pub fn range(self, limits: RangeInclusive<u64>) -> Result<(u64, u64)> {
        let bounds = self.text.split_once(['-', ':']);
        let (first, second) = bounds.unwrap_or((self.text, self.text));
        let first = self.part(first).number(limits.clone())?;
        let second = self.part(second).number(limits)?;
        Ok((first.min(second), first.max(second)))
    }

    /// Sets `[read, write]` from `BOTH`, or from `READ,WRITE[,TRIM]` in which a part may be empty.
    pub fn each_direction<T>(
        self,
        slots: &mut [T; 2],
        parse: impl Fn(Self) -> Result<T>,
    ) -> Result<()> {
        ensure!(!self.text.is_empty(), "the value is missing");
        let parts = Vec::from_iter(self.text.split(',').map(|part| self.part(part)));
        ensure!(parts.len() <= 3, "there are more than three parts");
        let is_group = |part: &Value<'_>| part.text.len() == 3 && part.text.starts_with('0');
        ensure!(
            !parts[1..].iter().any(is_group),
            "a comma separates reads from writes, not thousands"
        );
        for index in 0..3 {
            let part = parts[index.min(parts.len() - 1)];
            if !part.text.is_empty() {
                let parsed = parse(part)?;
                if let Some(slot) = slots.get_mut(index) {
                    *slot = parsed;
                }
            }
        }
        Ok(())
    }

    pub fn length(self) -> Result<Lengths> {
        ensure!(
            !self.text.contains(['-', ':']),
            "write READ,WRITE for two lengths, or use bsrange for a range"
        );
        self.length_range()
    }

    pub fn length_range(self) -> Result<Lengths> {
        let (min, max) = self.range(1..=MAX_BLOCK_BYTES)?;
        Ok(Lengths::between(min as u32, max as u32))
    }

    /// `LENGTH/PERCENT:...`. Lengths without a percentage, or with 0, share what is left. If there
    /// are none, the one with the greatest percentage gets it.
    pub fn length_split(self) -> Result<Lengths> {
        let mut shares = Vec::new();
        for item in self.items()? {
            let (length, share) = item.split('/');
            let share = share.map(|share| share.number(0..=100)).transpose()?;
            shares.push((length.length()?.min, share.filter(|&share| share != 0)));
        }
        let open = shares.iter().filter(|(_, share)| share.is_none()).count() as u64;
        let given: u64 = shares.iter().filter_map(|&(_, share)| share).sum();
        ensure!(given <= 100, "the percentages add up to more than 100");
        let filled = |(length, share): (u32, Option<u64>)| {
            (length, share.unwrap_or_else(|| (100 - given) / open) as u32)
        };
        let mut split = Vec::from_iter(shares.into_iter().map(filled));
        split.sort_by_key(|&(_, share)| share);
        let lengths = split.iter().map(|&(length, _)| length);
        let (min, max) = (
            lengths.clone().fold(u32::MAX, u32::min),
            lengths.fold(0, u32::max),
        );
        Ok(Lengths { min, max, split })
    }

    pub fn percentiles(self) -> Result<Vec<f64>> {
        let parse = |item: Self| item.text.parse().ok().filter(|&p| p > 0.0 && p <= 100.0);
        let list: Option<Vec<f64>> = self.items()?.into_iter().map(parse).collect();
        let mut list = list.context("it must be percentages above 0, such as 50:99.9")?;
        list.sort_by(f64::total_cmp);
        Ok(list)
    }

    /// Numbers of CPUs and ranges of them, with `,` between them. They come in order.
    pub fn cpus(self) -> Result<Vec<usize>> {
        let mut cpus = BTreeSet::new();
        for item in self.text.split(',') {
            let (first, last) = self.part(item).range(0..=CpuSet::MAX_CPU as u64 - 1)?;
            cpus.extend(first as usize..=last as usize);
        }
        Ok(cpus.into_iter().collect())
    }

    /// What `:` separates. One may end the list.
    pub fn items(self) -> Result<Vec<Self>> {
        let list = self.text.strip_suffix(':').unwrap_or(self.text);
        let items = Vec::from_iter(list.split(':').map(|item| self.part(item)));
        ensure!(
            items.len() <= MAX_LIST_ITEMS,
            "the list is longer than the limit of {MAX_LIST_ITEMS}"
        );
        Ok(items)
    }

    /// Paths with `:` between them. `\:` is a colon in a name.
    pub fn paths(self) -> Result<Vec<String>> {
        let hidden = self.text.replace("\\:", "\0");
        let names = hidden.split(':').filter(|name| !name.is_empty());
        let names = Vec::from_iter(names.map(|name| name.replace('\0', ":")));
        ensure!(!names.is_empty(), "the value is missing");
        Ok(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Value<'_> {
        let kb_base = 1024;
        Value { text, kb_base }
    }

    #[test]
    fn sizes_have_fios_units_and_fractions_mean_what_they_say() {
        for (text, binary, decimal) in [
            ("1m", 1 << 20, 1_000_000),
            ("1MB", 1 << 20, 1_000_000),
            ("1MiB", 1_000_000, 1 << 20),
            ("1.5m", 3 << 19, 1_500_000),
            ("64 k", 65536, 64000),
            ("0x1000", 4096, 4096),
            ("010", 10, 10),
            ("512B", 512, 512),
        ] {
            assert_eq!(value(text).bytes().unwrap(), binary, "{text}");
            let kb_base = 1000;
            assert_eq!(Value { text, kb_base }.bytes().unwrap(), decimal, "{text}");
        }
        let huge = "9".repeat(60);
        for text in "|k|-1|1.1k|1,5m|1.000|1.2.3|4kk|4é|2000p|8*4k".split('|') {
            assert!(value(text).bytes().is_err(), "{text}");
        }
        assert!(value(&huge).bytes().is_err());
    }

    #[test]
    fn times_are_seconds_unless_they_have_a_unit() {
        for (text, milliseconds) in [
            ("2", 2000),
            ("0.5", 500),
            ("250ms", 250),
            ("1.5m", 90_000),
            ("3000 usec", 3),
        ] {
            assert_eq!(value(text).time().unwrap().as_millis(), milliseconds);
        }
        assert!(value("2k").time().is_err() && value("9999d").time().is_err());
    }

    #[test]
    fn a_comma_separates_reads_from_writes() {
        for (text, expected) in [
            ("4k", [Some(4096), Some(4096)]),
            ("4k, 16k", [Some(4096), Some(16384)]),
            (",8k", [None, Some(8192)]),
            ("8k,", [Some(8192), None]),
        ] {
            let mut slots = [None, None];
            let value = value(text);
            let length = |part: Value<'_>| part.length().map(Some);
            value.each_direction(&mut slots, length).unwrap();
            assert_eq!(slots.map(|slot| slot.map(|slot| slot.min)), expected);
        }
    }
}
