// The pieces of a format, and their options.
//
// A type that can be formatted has some of `show`, `debug`, `lower_hex`, `upper_hex`, `octal` and `binary`. Each takes
// where to write and the options: a `Style`, or `Plain`, for which no code of padding is even checked.

mod fmt {
    // `write!` takes this for the fault that it is, unless it writes to a `fmt::Write`.
    pub const Error: Error = Error { errno: 0, detail: 0, is_made: true };
    fn text<W>(out: &mut W, text: &[u8]) -> Result<()> { out.write_all(text) }
    fn value<W, T>(out: &mut W, value: &T) -> Result<()> { value.show(out, Plain {}) }
    fn styled<W, T, H, S>(out: &mut W, value: &T, how: H, style: S) -> Result<()> { how.put(out, value, style) }
    fn plain() -> Plain { Plain {} }
    // An `align` is `<`, `^`, `>` or 0, and `hex` is the letter of `{:x?}` or 0.
    fn style(fill: char, align: u8, plus: bool, alternate: bool, zeros: bool, width: usize, precision: Option<usize>, hex: u8) -> Style {
        assert!(width | precision.unwrap_or(0) <= 0xffff);
        Style { fill, align, plus, alternate, zeros, width, precision, hex }
    }
    // `format_args!` makes a list of its pieces.
    fn no_arguments() -> NoArguments { NoArguments {} }
    fn argument<A, T, H, S>(before: A, value: &T, how: H, style: S) -> Arguments<A, T, H, S> { Arguments { before, value, how, style } }

    // Writes the digits so that they end at `end`, and says where they start.
    fn digits<T>(text: &mut [u8], end: usize, mut rest: T, radix: u8, letter: u8) -> usize {
        let mut start = end;
        loop {
            let digit = (rest % radix as T) as u8;
            start -= 1;
            text[start] = digit + if digit < 10 { b'0' } else if letter == b'X' { b'A' - 10 } else { b'a' - 10 };
            rest /= radix as T;
            if rest == 0 {
                return start;
            }
        }
    }
    fn repeat<W>(out: &mut W, fill: char, count: usize) -> Result<()> { (0..count).try_for_each(|_| fill.show(out, Plain {})) }
}

struct AsDisplay {}
struct AsDebug {}
struct AsLowerHex {}
struct AsUpperHex {}
struct AsOctal {}
struct AsBinary {}

impl AsDisplay {
    fn put<W, T, S>(self, out: &mut W, value: &T, style: S) -> Result<()> { value.show(out, style) }
}

impl AsDebug {
    fn put<W, T, S>(self, out: &mut W, value: &T, style: S) -> Result<()> { value.debug(out, style) }
}

impl AsLowerHex {
    fn put<W, T, S>(self, out: &mut W, value: &T, style: S) -> Result<()> { value.lower_hex(out, style) }
}

impl AsUpperHex {
    fn put<W, T, S>(self, out: &mut W, value: &T, style: S) -> Result<()> { value.upper_hex(out, style) }
}

impl AsOctal {
    fn put<W, T, S>(self, out: &mut W, value: &T, style: S) -> Result<()> { value.octal(out, style) }
}

impl AsBinary {
    fn put<W, T, S>(self, out: &mut W, value: &T, style: S) -> Result<()> { value.binary(out, style) }
}

struct NoArguments {}

impl NoArguments {
    fn show<W, S>(&self, _out: &mut W, _style: S) -> Result<()> { Ok(()) }
}

struct Arguments<A, T, H, S> {
    before: A,
    value: &T,
    how: H,
    style: S,
}

impl<A, T, H, S> Arguments<A, T, H, S> {
    fn debug<W, U>(&self, out: &mut W, style: U) -> Result<()> { self.show(out, style) }
    fn show<W, U>(&self, out: &mut W, style: U) -> Result<()> {
        self.before.show(out, style)?;
        self.how.put(out, self.value, self.style)
    }
}

struct Plain {}

impl Plain {
    fn in_full(self) -> Style { Style { fill: ' ', align: 0, plus: false, alternate: false, zeros: false, width: 0, precision: None, hex: 0 } }
    fn decimal<W, T>(self, out: &mut W, value: T) -> Result<()> { out.write_decimal(value) }
    fn debug_integer<W, T>(self, out: &mut W, value: T) -> Result<()> { value.show(out, self) }
    fn pad<W>(self, out: &mut W, text: &str) -> Result<()> { out.write_all(text.as_bytes()) }
    fn pad_whole<W>(self, out: &mut W, text: &str) -> Result<()> { out.write_all(text.as_bytes()) }
}

struct Style {
    fill: char,
    align: u8,
    plus: bool,
    alternate: bool,
    zeros: bool,
    width: usize,
    precision: Option<usize>,
    hex: u8,
}

impl Style {
    fn in_full(self) -> Style { self }
    fn decimal<W, T>(self, out: &mut W, value: T) -> Result<()> { value.in_radix(out, self, 10, 0) }
    fn debug_integer<W, T>(self, out: &mut W, value: T) -> Result<()> { value.in_radix(out, self, if self.hex == 0 { 10 } else { 16 }, self.hex) }
    fn sign(self, is_negative: bool) -> &[u8] { if is_negative { b"-" } else if self.plus { b"+" } else { b"" } }

    fn pad<W>(self, out: &mut W, text: &str) -> Result<()> {
        let end = self.precision.and_then(|count| text.char_indices().nth(count));
        self.pad_whole(out, end.map_or(text, |(end, _)| &text[..end]))
    }
    fn pad_whole<W>(self, out: &mut W, text: &str) -> Result<()> {
        let (before, after) = if self.width == 0 { (0, 0) } else { self.margins(text.bytes().filter(|byte| byte & 0xc0 != 0x80).count(), b'<') };
        fmt::repeat(out, self.fill, before)?;
        out.write_all(text.as_bytes())?;
        fmt::repeat(out, self.fill, after)
    }
    // How much to fill in before and after `len` characters.
    fn margins(self, len: usize, usual: u8) -> (usize, usize) {
        let spare = if self.width == 0 { 0 } else { self.width.saturating_sub(len) };
        match if self.align == 0 { usual } else { self.align } {
            b'<' => (0, spare),
            b'^' => (spare / 2, spare - spare / 2),
            _ => (spare, 0),
        }
    }
    // `letter` is that of the prefix that `#` asks for, or 0. `tail` counts zeros behind the digits.
    fn pad_number<W>(self, out: &mut W, sign: &[u8], letter: u8, digits: &[u8], tail: usize) -> Result<()> {
        let has_prefix = self.alternate && letter != 0;
        let (before, after) = self.margins(sign.len() + 2 * has_prefix as usize + digits.len() + tail, b'>');
        fmt::repeat(out, self.fill, if self.zeros { 0 } else { before })?;
        out.write_all(sign)?;
        if has_prefix {
            out.write_all(&[b'0', letter | 32])?;
        }
        fmt::repeat(out, '0', if self.zeros { before + after } else { 0 })?;
        out.write_all(digits)?;
        fmt::repeat(out, '0', tail)?;
        fmt::repeat(out, self.fill, if self.zeros { 0 } else { after })
    }
    fn integer<W, T>(self, out: &mut W, value: T, radix: u8, letter: u8) -> Result<()> {
        let (mut text, is_negative) = (sys::uninit::<[u8; 128]>(), radix == 10 && value.is_negative());
        let start = fmt::digits(&mut text, 128, if is_negative { value.unsigned_abs() } else { value.cast_unsigned() }, radix, letter);
        self.pad_number(out, self.sign(is_negative), letter, &text[start..], 0)
    }
    // The usual options take one write. The digits end in the middle of the scratch, with room to pad on either side.
    fn word<W, T>(self, out: &mut W, value: T, radix: u8, letter: u8) -> Result<()> {
        if self.width > 128 || self.fill > '~' || self.align == b'^' || self.plus {
            return self.integer(out, value, radix, letter);
        }
        let (text, is_negative, has_prefix) = (sys::scratch(), radix == 10 && value.is_negative(), self.alternate && letter != 0);
        text.fill(if self.zeros { b'0' } else { self.fill as u8 });
        let mut start = fmt::digits(text, 128, if is_negative { value.unsigned_abs() } else { value.cast_unsigned() } as u64, radix, letter);
        let (lead, mut end) = (if has_prefix { 2 } else { is_negative as usize }, 128);
        let len = self.width.max(end - start + lead);
        start = if self.zeros { end - len } else { start - lead };
        if has_prefix {
            (text[start], text[start + 1]) = (b'0', letter | 32);
        } else if is_negative {
            text[start] = b'-';
        }
        if self.align == b'<' && !self.zeros { end = start + len; } else { start = end - len; }
        out.write_scratch(&text[start..end])
    }
}
