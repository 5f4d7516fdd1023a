// Characters.

impl char {
    pub const MIN: char = '\0';
    pub const MAX: char = '\u{10ffff}';
    pub const REPLACEMENT_CHARACTER: char = '\u{fffd}';
    pub fn default() -> char { '\0' }
    pub fn from<T>(value: T) -> char { value as char }
    pub fn try_from(code: u32) -> Result<char, CharTryFromError> { char::from_u32(code).ok_or(CharTryFromError(())) }
    pub fn from_u32(code: u32) -> Option<char> { (code <= 0x10ffff && code >> 11 != 0xd800 >> 11).then_some(sys::cast(code)) }
    pub fn decode_utf16<I>(units: I) -> DecodeUtf16<I::IntoIter> { DecodeUtf16 { units: units.into_iter().peekable() } }
    // For `u8::try_from`.
    fn is_negative(self) -> bool { false }

    pub fn from_digit(digit: u32, radix: u32) -> Option<char> {
        assert!(radix <= 36);
        (digit < radix).then(|| unsafe { digit as u8 + if digit < 10 { b'0' } else { b'a' - 10 } } as char)
    }
    pub fn to_digit(self, radix: u32) -> Option<u32> {
        assert!((2..=36).contains(&radix));
        let digit = match self.ascii() {
            digit @ b'0'..=b'9' => unsafe { digit - b'0' },
            letter if letter.is_ascii_alphabetic() => unsafe { (letter | 32) - (b'a' - 10) },
            _ => return None,
        };
        ((digit as u32) < radix).then_some(digit as u32)
    }
    pub fn is_digit(self, radix: u32) -> bool { self.to_digit(radix).is_some() }

    // Its byte, or else one that is in no class of ASCII.
    fn ascii(self) -> u8 { (self as u32).min(128) as u8 }
    pub fn is_ascii(&self) -> bool { (*self as u32) < 128 }
    pub fn is_ascii_digit(&self) -> bool { self.ascii().is_ascii_digit() }
    pub fn is_ascii_lowercase(&self) -> bool { self.ascii().is_ascii_lowercase() }
    pub fn is_ascii_uppercase(&self) -> bool { self.ascii().is_ascii_uppercase() }
    pub fn is_ascii_graphic(&self) -> bool { self.ascii().is_ascii_graphic() }
    pub fn is_ascii_alphabetic(&self) -> bool { self.ascii().is_ascii_alphabetic() }
    pub fn is_ascii_alphanumeric(&self) -> bool { self.ascii().is_ascii_alphanumeric() }
    pub fn is_ascii_hexdigit(&self) -> bool { self.ascii().is_ascii_hexdigit() }
    pub fn is_ascii_control(&self) -> bool { self.ascii().is_ascii_control() }
    pub fn is_ascii_punctuation(&self) -> bool { self.ascii().is_ascii_punctuation() }
    pub fn is_ascii_whitespace(&self) -> bool { self.ascii().is_ascii_whitespace() }
    pub fn to_ascii_lowercase(&self) -> char { if self.is_ascii_uppercase() { (*self as u8 | 32) as char } else { *self } }
    pub fn to_ascii_uppercase(&self) -> char { if self.is_ascii_lowercase() { (*self as u8 ^ 32) as char } else { *self } }
    pub fn make_ascii_lowercase(&mut self) { *self = self.to_ascii_lowercase(); }
    pub fn make_ascii_uppercase(&mut self) { *self = self.to_ascii_uppercase(); }
    pub fn eq_ignore_ascii_case(&self, other: &char) -> bool { self.to_ascii_lowercase() == other.to_ascii_lowercase() }

    pub fn is_control(self) -> bool { matches!(self, '\0'..='\x1f' | '\x7f'..='\u{9f}') }
    pub fn is_whitespace(self) -> bool { if self.is_ascii() { matches!(self, ' ' | '\t'..='\r') } else { self.is_in(unicode::whitespace()) } }
    pub fn is_alphabetic(self) -> bool { if self.is_ascii() { self.is_ascii_alphabetic() } else { self.is_in(unicode::alphabetic()) } }
    pub fn is_numeric(self) -> bool { if self.is_ascii() { self.is_ascii_digit() } else { self.is_in(unicode::numeric()) } }
    pub fn is_lowercase(self) -> bool { if self.is_ascii() { self.is_ascii_lowercase() } else { self.is_in(unicode::lowercase()) } }
    pub fn is_uppercase(self) -> bool { if self.is_ascii() { self.is_ascii_uppercase() } else { self.is_in(unicode::uppercase()) } }
    pub fn is_alphanumeric(self) -> bool { self.is_alphabetic() || self.is_numeric() }
    fn is_in(self, edges: &[u32]) -> bool { sys::search_le(sys::address(sys::cast(edges)), edges.len(), 4, self as u32, true) & 1 == 1 }

    pub fn len_utf16(self) -> usize { if self > '\u{ffff}' { 2 } else { 1 } }
    pub fn len_utf8(self) -> usize {
        match self as u32 {
            ..0x80 => 1,
            ..0x800 => 2,
            ..0x10000 => 3,
            _ => 4,
        }
    }
    pub fn encode_utf8(self, buffer: &mut [u8]) -> &mut str {
        let (bytes, mut code) = (&mut buffer[..self.len_utf8()], self as u32);
        for index in (1..bytes.len()).rev() {
            (bytes[index], code) = (code as u8 & 0x3f | 0x80, code >> 6);
        }
        bytes[0] = if self.is_ascii() { code as u8 } else { code as u8 | 0xf00u32.wrapping_shr(bytes.len() as u32) as u8 };
        sys::cast(bytes)
    }
}

#[derive(PartialEq, Debug)]
pub struct CharTryFromError(());

#[derive(PartialEq, Debug)]
pub struct DecodeUtf16Error {
    code: u16,
}

impl DecodeUtf16Error {
    pub fn unpaired_surrogate(&self) -> u16 { self.code }
}

struct DecodeUtf16<I> {
    units: Peekable<I>,
}

impl<I> DecodeUtf16<I> {
    pub fn next(&mut self) -> Option<Result<char, DecodeUtf16Error>> {
        let code: u16 = self.units.next()?;
        if code >> 10 == 0xd800 >> 10 && let Some(low) = self.units.next_if(|unit| unit >> 10 == 0xdc00 >> 10) {
            return Some(Ok(sys::cast(0x10000 + ((code as u32 & 0x3ff) << 10 | low as u32 & 0x3ff))));
        }
        Some(char::from_u32(code as u32).ok_or(DecodeUtf16Error { code }))
    }
}

// Each gives the characters at which a property begins and ends, in turn, as the compiler's own `std` has them.
mod unicode {
    fn whitespace() -> &[u32];
    fn alphabetic() -> &[u32];
    fn numeric() -> &[u32];
    fn lowercase() -> &[u32];
    fn uppercase() -> &[u32];
    // `{:?}` writes it as it is.
    fn printable() -> &[u32];
}

impl str {
    pub fn chars(&self) -> Chars { Chars { rest: self.as_bytes() } }
    pub fn char_indices(&self) -> CharIndices { CharIndices { chars: self.chars(), at: 0 } }
    pub fn is_char_boundary(&self, at: usize) -> bool { self.as_bytes().get(at).map_or(at == self.len(), |byte| byte & 0xc0 != 0x80) }
}

pub struct Chars {
    rest: &[u8],
}

impl Chars {
    pub fn as_str(&self) -> &str { sys::cast(self.rest) }
    pub fn next(&mut self) -> Option<char> {
        let first = *self.rest.first()?;
        let (code, len) = if first < 0x80 { (first as u32, 1) } else { Chars::decode(self.rest) };
        self.rest = unsafe { &self.rest[len..] };
        Some(sys::cast(code))
    }
    pub fn next_back(&mut self) -> Option<char> {
        let mut start = self.rest.len().checked_sub(1)?;
        while self.rest[start] & 0xc0 == 0x80 {
            start -= 1;
        }
        let (rest, last) = self.rest.split_at(start);
        self.rest = rest;
        Chars { rest: last }.next()
    }
    // The code and length of a character of several bytes.
    fn decode(bytes: &[u8]) -> (u32, usize) {
        let len = bytes[0].leading_ones();
        let tail = bytes[1..len as usize].iter();
        (tail.fold(bytes[0] as u32 & 0x7fu32.wrapping_shr(len), |code, byte| code << 6 | (byte & 0x3f) as u32), len as usize)
    }
}

pub struct CharIndices {
    chars: Chars,
    at: usize,
}

impl CharIndices {
    pub fn as_str(&self) -> &str { self.chars.as_str() }
    pub fn offset(&self) -> usize { self.at }
    pub fn next(&mut self) -> Option<(usize, char)> {
        let (at, before, next) = (self.at, self.chars.rest.len(), self.chars.next()?);
        self.at = unsafe { at + (before - self.chars.rest.len()) };
        Some((at, next))
    }
    pub fn next_back(&mut self) -> Option<(usize, char)> {
        let last = self.chars.next_back()?;
        Some((unsafe { self.at + self.chars.rest.len() }, last))
    }
}
