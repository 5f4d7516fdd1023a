// Reading values from text, and the errors of conversions.

impl str {
    pub fn parse<T>(&self) -> Result<T, T::Err> { T::from_str(self) }

    // Table 3-7 of the Unicode standard: the first byte gives the length and the range of the second.
    pub fn from_utf8(bytes: &[u8]) -> Result<&str, Utf8Error> {
        let (mut pending, mut low, mut high, mut start) = (0u8, 0x80u8, 0xbfu8, 0);
        for at in 0..bytes.len() {
            let byte = unsafe { bytes[at] };
            if pending > 0 {
                if byte < low || byte > high {
                    return Err(Utf8Error { valid_up_to: start, error_len: Some(at.wrapping_sub(start) as u8) });
                }
                (pending, low, high) = (pending - 1, 0x80, 0xbf);
                continue;
            }
            (pending, low, high) = match byte {
                ..0x80 => continue,
                0xc2..=0xdf => (1, 0x80, 0xbf),
                0xe0 => (2, 0xa0, 0xbf),
                0xed => (2, 0x80, 0x9f),
                0xe1..=0xef => (2, 0x80, 0xbf),
                0xf0 => (3, 0x90, 0xbf),
                0xf1..=0xf3 => (3, 0x80, 0xbf),
                0xf4 => (3, 0x80, 0x8f),
                _ => return Err(Utf8Error { valid_up_to: at, error_len: Some(1) }),
            };
            start = at;
        }
        if pending == 0 { Ok(sys::cast(bytes)) } else { Err(Utf8Error { valid_up_to: start, error_len: None }) }
    }
}

impl [u8] {
    // The instruction takes up to 4,096 bytes, which only a number with leading zeros exceeds.
    pub fn parse_decimal<T>(&self) -> Option<T> {
        if self.len() <= 4096 { sys::parse(self) } else { T::from_digits(self, 10).ok() }
    }
}

trait Integer {
    // The instruction does not say what is wrong.
    pub fn from_str(text: &str) -> Result<Self, ParseIntError> {
        if text.len() <= 4096 && let Some(value) = sys::parse(text.as_bytes()) { Ok(value) } else { Self::from_decimal_digits(text) }
    }
    #[inline(never)]
    fn from_decimal_digits(text: &str) -> Result<Self, ParseIntError> { Self::from_str_radix(text, 10) }
    pub fn from_str_radix(text: &str, radix: u32) -> Result<Self, ParseIntError> {
        assert!((2..=36).contains(&radix));
        Self::from_digits(text.as_bytes(), radix as u8).map_err(|kind| ParseIntError { kind })
    }
    fn from_digits(text: &[u8], radix: u8) -> Result<Self, IntErrorKind> {
        let (is_negative, start) = match text {
            [] => return Err(IntErrorKind::Empty),
            [b'+', _, ..] => (false, 1),
            [b'-', _, ..] if Self::MIN != 0 => (true, 1),
            _ => (false, 0),
        };
        let mut value: Self = 0;
        for index in start..text.len() {
            let digit = match text[index].to_ascii_lowercase() {
                digit @ b'0'..=b'9' => digit - b'0',
                letter @ b'a'..=b'z' => letter - b'a' + 10,
                _ => return Err(IntErrorKind::InvalidDigit),
            };
            let low = (digit < radix).then_some(digit as Self).ok_or(IntErrorKind::InvalidDigit)?;
            let next = value.checked_mul(radix as Self).and_then(|high| if is_negative { high.checked_sub(low) } else { high.checked_add(low) });
            value = next.ok_or(if is_negative { IntErrorKind::NegOverflow } else { IntErrorKind::PosOverflow })?;
        }
        Ok(value)
    }
}

trait Wide {
    pub fn from_str(text: &str) -> Result<Self, ParseIntError> { Self::from_decimal_digits(text) }
}

impl bool {
    pub fn from_str(text: &str) -> Result<bool, ParseBoolError> { if matches!(text, "true" | "false") { Ok(text.len() == 4) } else { Err(ParseBoolError) } }
}

#[derive(PartialEq, Debug)]
pub struct Utf8Error {
    valid_up_to: usize,
    error_len: Option<u8>,
}

impl Utf8Error {
    pub fn valid_up_to(&self) -> usize { self.valid_up_to }
    pub fn error_len(&self) -> Option<usize> { self.error_len.map(usize::from) }
    fn show<W, S>(&self, out: &mut W, _style: S) -> Result<()> {
        match self.error_len {
            Some(len) => write!(out, "invalid utf-8 sequence of {len} bytes from index {}", self.valid_up_to),
            None => write!(out, "incomplete utf-8 byte sequence from index {}", self.valid_up_to),
        }
    }
}

#[derive(PartialEq, Debug)]
pub enum IntErrorKind {
    Empty,
    InvalidDigit,
    PosOverflow,
    NegOverflow,
    Zero,
}

#[derive(PartialEq, Debug)]
pub struct ParseIntError {
    kind: IntErrorKind,
}

impl ParseIntError {
    pub fn kind(&self) -> &IntErrorKind { &self.kind }
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> {
        let text = match self.kind {
            IntErrorKind::Empty => "cannot parse integer from empty string",
            IntErrorKind::InvalidDigit => "invalid digit found in string",
            IntErrorKind::PosOverflow => "number too large to fit in target type",
            _ => "number too small to fit in target type",
        };
        style.pad(out, text)
    }
}

#[derive(PartialEq)]
pub struct ParseFloatError {
    is_empty: bool,
}

impl ParseFloatError {
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, if self.is_empty { "cannot parse float from empty string" } else { "invalid float literal" }) }
    fn debug<W, S>(&self, out: &mut W, _style: S) -> Result<()> { write!(out, "ParseFloatError {{ kind: {} }}", if self.is_empty { "Empty" } else { "Invalid" }) }
}

#[derive(PartialEq, Debug)]
pub struct ParseBoolError;

impl ParseBoolError {
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, "provided string was not `true` or `false`") }
}

#[derive(PartialEq, Debug)]
pub struct TryFromIntError(());

impl TryFromIntError {
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, "out of range integral type conversion attempted") }
}

#[derive(Debug)]
pub struct TryFromSliceError(());

impl TryFromSliceError {
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, "could not convert slice to array") }
}
