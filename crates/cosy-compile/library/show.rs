// How the simple types are formatted. `fmt.rs` describes these methods.

trait Integer {
    fn show<W, S>(self, out: &mut W, style: S) -> Result<()> { style.decimal(out, self) }
    fn debug<W, S>(self, out: &mut W, style: S) -> Result<()> { style.debug_integer(out, self) }
    fn lower_hex<W, S>(self, out: &mut W, style: S) -> Result<()> { self.in_radix(out, style.in_full(), 16, b'x') }
    fn upper_hex<W, S>(self, out: &mut W, style: S) -> Result<()> { self.in_radix(out, style.in_full(), 16, b'X') }
    fn octal<W, S>(self, out: &mut W, style: S) -> Result<()> { self.in_radix(out, style.in_full(), 8, b'o') }
    fn binary<W, S>(self, out: &mut W, style: S) -> Result<()> { self.in_radix(out, style.in_full(), 2, b'b') }
    fn in_radix<W>(self, out: &mut W, style: Style, radix: u8, letter: u8) -> Result<()> { style.word(out, self, radix, letter) }
    fn text(self) -> &[u8] {
        let digits = sys::scratch();
        unsafe { &digits[..sys::format(digits, self)] }
    }
}

trait Wide {
    fn show<W, S>(self, out: &mut W, style: S) -> Result<()> { style.in_full().decimal(out, self) }
    fn in_radix<W>(self, out: &mut W, style: Style, radix: u8, letter: u8) -> Result<()> { style.integer(out, self, radix, letter) }
}

trait Float {
    fn show<W, S>(self, out: &mut W, style: S) -> Result<()> { self.put(out, style.in_full(), false) }
    fn debug<W, S>(self, out: &mut W, style: S) -> Result<()> { self.put(out, style.in_full(), true) }
    // No float has a digit beyond the 1,074th place, nor more than 309 before the point.
    fn put<W>(self, out: &mut W, style: Style, is_debug: bool) -> Result<()> {
        let (mut text, places) = (sys::uninit::<[u8; 1384]>(), style.precision.map(|places| places.min(1074)));
        let len = self.render(&mut text, places, is_debug);
        let tail = style.precision.and_then(|places| places.checked_sub(1074)).filter(|_| self.is_finite());
        style.pad_number(out, if self.is_nan() { b"" } else { style.sign(self.is_sign_negative()) }, 0, &text[..len], tail.unwrap_or(0))
    }
}

impl bool {
    fn show<W, S>(self, out: &mut W, style: S) -> Result<()> { style.pad(out, if self { "true" } else { "false" }) }
    fn debug<W, S>(self, out: &mut W, style: S) -> Result<()> { self.show(out, style) }
}

impl char {
    fn show<W, S>(self, out: &mut W, style: S) -> Result<()> { style.pad(out, self.encode_utf8(&mut sys::uninit::<[u8; 4]>())) }
    fn debug<W, S>(self, out: &mut W, _style: S) -> Result<()> {
        out.write_all(b"'")?;
        out.write_all(self.escaped('\'', &mut sys::uninit()))?;
        out.write_all(b"'")
    }
    // As it stands between two of `quote`.
    fn escaped(self, quote: char, text: &mut [u8; 10]) -> &[u8] {
        let len = self.escape_into(quote, text);
        &text[..len]
    }
    #[inline(never)]
    fn escape_into(self, quote: char, text: &mut [u8; 10]) -> usize {
        let letter = match self {
            '\0' => b'0',
            '\t' => b't',
            '\n' => b'n',
            '\r' => b'r',
            _ if self == quote || self == '\\' => self as u8,
            _ if (' '..='~').contains(&self) || self.is_in(unicode::printable()) => return self.encode_utf8(text).len(),
            _ => {
                let end = 4 + (self as u32).ilog2() as usize / 4;
                text[..3].copy_from_slice(b"\\u{");
                fmt::digits(text, end, self as u32, 16, b'x');
                text[end] = b'}';
                return end + 1;
            }
        };
        (text[0], text[1]) = (b'\\', letter);
        2
    }
}

impl str {
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, self) }
    fn debug<W, S>(&self, out: &mut W, _style: S) -> Result<()> {
        out.write_all(b"\"")?;
        let (mut rest, mut text) = (self, sys::uninit::<[u8; 10]>());
        while !rest.is_empty() {
            let plain = rest.bytes().take_while(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\')).count();
            let mut chars = rest[plain..].chars();
            out.write_all(if plain > 0 { &rest.as_bytes()[..plain] } else { chars.next().unwrap().escaped('"', &mut text) })?;
            rest = chars.as_str();
        }
        out.write_all(b"\"")
    }
}

impl<T> [T] {
    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> {
        style.refuse_pretty();
        out.write_all(b"[")?;
        for index in 0..self.len() {
            if index > 0 {
                out.write_all(b", ")?;
            }
            self[index].debug(out, style)?;
        }
        out.write_all(b"]")
    }
}

impl<T> Range<T> {
    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> {
        self.start.debug(out, style)?;
        out.write_all(b"..")?;
        self.end.debug(out, style)
    }
}

impl [u8] {
    pub fn escape_ascii(&self) -> EscapeAscii { EscapeAscii { bytes: self } }
}

struct EscapeAscii {
    bytes: &[u8],
}

impl EscapeAscii {
    fn show<W, S>(&self, out: &mut W, _style: S) -> Result<()> {
        let mut text = *b"\\x00";
        for &byte in self.bytes {
            let (start, end, last) = match byte {
                b'\t' => (0, 2, b't'),
                b'\n' => (0, 2, b'n'),
                b'\r' => (0, 2, b'r'),
                b'\\' | b'\'' | b'"' => (0, 2, byte),
                b' '..=b'~' => (1, 2, byte),
                _ => (0, 4, b'x'),
            };
            (text[1], text[2], text[3]) = (last, b"0123456789abcdef"[byte as usize >> 4], b"0123456789abcdef"[byte as usize & 15]);
            out.write_all(&text[start..end])?;
        }
        Ok(())
    }
}

impl Path {
    pub fn display(&self) -> Lossy { Lossy { bytes: self.text() } }
}

impl OsStr {
    pub fn display(&self) -> Lossy { Lossy { bytes: self.as_bytes() } }
}

// Text in which U+FFFD stands for what is not UTF-8. As in `std`, a precision does not cut it.
struct Lossy {
    bytes: &[u8],
}

impl Lossy {
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> {
        let style = style.in_full();
        let (before, after) = if style.width == 0 { (0, 0) } else { style.margins(self.clone().map(|part| part.chars().count()).sum(), b'<') };
        fmt::repeat(out, style.fill, before)?;
        self.clone().try_for_each(|part| out.write_all(part.as_bytes()))?;
        fmt::repeat(out, style.fill, after)
    }
    fn next(&mut self) -> Option<&str> {
        let bytes = Some(self.bytes).filter(|bytes| !bytes.is_empty())?;
        let (part, len) = match str::from_utf8(bytes) {
            Ok(text) => (text, bytes.len()),
            Err(error) if error.valid_up_to > 0 => (sys::cast(&bytes[..error.valid_up_to]), error.valid_up_to),
            Err(error) => ("\u{fffd}", error.error_len().unwrap_or(bytes.len())),
        };
        self.bytes = &bytes[len..];
        Some(part)
    }
}

impl Duration {
    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> {
        let (mut text, full) = (sys::uninit::<[u8; 64]>(), style.in_full());
        assert!(full.precision.unwrap_or(0) <= 32, "cosy! writes a `Duration` to at most 32 places");
        let len = self.render(&mut text, full.plus, full.precision);
        style.pad_whole(out, sys::cast(&text[..len]))
    }
    #[inline(never)]
    fn render(&self, text: &mut [u8; 64], plus: bool, places: Option<usize>) -> usize {
        let (unit, exponent) = match self.nanos {
            _ if self.seconds > 0 => ("s", -9),
            1_000_000.. => ("ms", -6),
            1_000.. => ("µs", -3),
            _ => ("ns", 0),
        };
        let mut number = Decimal::of(self.seconds, 0);
        number.multiply_add(1_000_000_000, self.nanos as u64);
        number.exponent = exponent;
        text[0] = b'+';
        let len = plus as usize + number.render(&mut text[plus as usize..], places, 0);
        text[len..][..unit.len()].copy_from_slice(unit.as_bytes());
        len + unit.len()
    }
}
