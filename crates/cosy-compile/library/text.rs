// Bytes and strings.

impl [u8] {
    // The instruction takes a needle of up to 4,096 bytes.
    pub fn find(&self, needle: &[u8]) -> Option<usize> {
        if needle.len() <= 4096 {
            return sys::found(sys::find(self, needle));
        }
        // Only with plain indices does the optimiser see that nothing past the slice is looked at.
        let mut at = sys::found(sys::find(self, unsafe { &needle[..4096] }))?;
        let mut matched = 0;
        while matched < needle.len() {
            if *self.get(unsafe { at + matched })? == needle[matched] {
                unsafe { matched += 1 };
            } else {
                (at, matched) = (unsafe { at + 1 }, 0);
            }
        }
        Some(at)
    }
    pub fn find_byte(&self, byte: u8) -> Option<usize> { sys::found(sys::find_byte(self, byte)) }
    pub fn crc32c(&self) -> u32 { self.crc32c_append(0) }
    pub fn crc32c_append(&self, crc: u32) -> u32;
    // The instruction takes up to 4,096 bytes, which only a number with leading zeros exceeds.
    pub fn parse_decimal<T>(&self) -> Option<T> {
        if self.len() <= 4096 { Some(T::from(sys::parse::<T>(self)?)) } else { T::from_digits(self, 10) }
    }

    pub fn lower_bound_le<T>(&self, count: usize, stride: usize, key: T) -> usize { sys::search_le(self.keys(count, stride, key), count, stride, key, false) }
    pub fn upper_bound_le<T>(&self, count: usize, stride: usize, key: T) -> usize { sys::search_le(self.keys(count, stride, key), count, stride, key, true) }
    pub fn lower_bound_be<T>(&self, count: usize, stride: usize, key: T) -> usize { sys::search_be(self.keys(count, stride, key), count, stride, key, false) }
    pub fn upper_bound_be<T>(&self, count: usize, stride: usize, key: T) -> usize { sys::search_be(self.keys(count, stride, key), count, stride, key, true) }
    // The address of the first of `count` keys, all of which must lie in the slice.
    fn keys<T>(&self, count: usize, stride: usize, _key: T) -> u64 {
        let size = size_of::<T>();
        if size <= stride && stride <= u32::MAX as usize {
            sys::in_range(count <= unsafe { (self.len() + (stride - size)) / stride });
        } else {
            sys::in_range(count | stride <= u32::MAX as usize);
            sys::in_range(count == 0 || unsafe { (count - 1) * stride + size } <= self.len());
        }
        sys::address(self)
    }

    pub fn cmp(&self, other: &[u8]) -> Ordering { sys::cast(sys::compare(self, other)) }
    pub fn is_ascii(&self) -> bool { self.iter().all(|byte| byte.is_ascii()) }
    pub fn eq_ignore_ascii_case(&self, other: &[u8]) -> bool {
        if self.len() != other.len() {
            return false;
        }
        for index in 0..self.len() {
            if unsafe { !self[index].eq_ignore_ascii_case(&other[index]) } {
                return false;
            }
        }
        true
    }
    pub fn make_ascii_lowercase(&mut self) {
        for byte in self {
            *byte = byte.to_ascii_lowercase();
        }
    }
    pub fn make_ascii_uppercase(&mut self) {
        for byte in self {
            *byte = byte.to_ascii_uppercase();
        }
    }
    pub fn trim_ascii(&self) -> &[u8] { self.trim_ascii_start().trim_ascii_end() }
    pub fn trim_ascii_start(&self) -> &[u8] {
        let mut bytes = self;
        while let [first, rest @ ..] = bytes && first.is_ascii_whitespace() {
            bytes = rest;
        }
        bytes
    }
    pub fn trim_ascii_end(&self) -> &[u8] {
        let mut bytes = self;
        while let [rest @ .., last] = bytes && last.is_ascii_whitespace() {
            bytes = rest;
        }
        bytes
    }
}

pub struct Utf8Error {}
pub struct ParseIntError {}

impl str {
    pub fn as_bytes(&self) -> &[u8] { sys::cast(self) }
    pub fn len(&self) -> usize;
    pub fn is_empty(&self) -> bool { self.len() == 0 }
    pub fn bytes(&self) -> Copied<Iter<u8>, u8> { self.as_bytes().iter().copied() }
    pub fn starts_with(&self, prefix: &str) -> bool { self.as_bytes().starts_with(prefix.as_bytes()) }
    pub fn ends_with(&self, suffix: &str) -> bool { self.as_bytes().ends_with(suffix.as_bytes()) }
    pub fn find(&self, needle: &str) -> Option<usize> { self.as_bytes().find(needle.as_bytes()) }
    pub fn contains(&self, needle: &str) -> bool { self.find(needle).is_some() }
    pub fn strip_prefix(&self, prefix: &str) -> Option<&str> { sys::cast(self.as_bytes().strip_prefix(prefix.as_bytes())) }
    pub fn strip_suffix(&self, suffix: &str) -> Option<&str> { sys::cast(self.as_bytes().strip_suffix(suffix.as_bytes())) }
    pub fn split_once(&self, separator: &str) -> Option<(&str, &str)> {
        let (before, rest) = self.as_bytes().split_at(self.find(separator)?);
        Some(sys::cast((before, &rest[separator.len()..])))
    }
    pub fn is_ascii(&self) -> bool { self.as_bytes().is_ascii() }
    pub fn eq_ignore_ascii_case(&self, other: &str) -> bool { self.as_bytes().eq_ignore_ascii_case(other.as_bytes()) }
    pub fn trim_ascii(&self) -> &str { sys::cast(self.as_bytes().trim_ascii()) }
    pub fn trim_ascii_start(&self) -> &str { sys::cast(self.as_bytes().trim_ascii_start()) }
    pub fn trim_ascii_end(&self) -> &str { sys::cast(self.as_bytes().trim_ascii_end()) }
    pub fn parse<T>(&self) -> Result<T, ParseIntError> { self.as_bytes().parse_decimal().ok_or(ParseIntError {}) }
    fn path_bytes(&self) -> &[u8] { self.as_bytes() }
    pub fn as_ref<T>(&self) -> &T { sys::cast(self) }
    fn index<R>(&self, range: R) -> &str {
        let (bytes, (start, end)) = (self.as_bytes(), range.within(self.len()));
        let is_inside = |at| matches!(bytes.get(at), Some(0x80..0xc0));
        sys::in_range(!is_inside(start) && !is_inside(end));
        sys::cast(range.part_of(bytes))
    }

    // Table 3-7 of the Unicode standard: the first byte gives the length and the range of the second.
    pub fn from_utf8(bytes: &[u8]) -> Result<&str, Utf8Error> {
        let (mut pending, mut low, mut high) = (0u8, 0x80u8, 0xbfu8);
        for &byte in bytes {
            (pending, low, high) = match byte {
                _ if pending > 0 && (byte < low || byte > high) => return Err(Utf8Error {}),
                _ if pending > 0 => (pending - 1, 0x80, 0xbf),
                ..0x80 => continue,
                0xc2..=0xdf => (1, 0x80, 0xbf),
                0xe0 => (2, 0xa0, 0xbf),
                0xed => (2, 0x80, 0x9f),
                0xe1..=0xef => (2, 0x80, 0xbf),
                0xf0 => (3, 0x90, 0xbf),
                0xf1..=0xf3 => (3, 0x80, 0xbf),
                0xf4 => (3, 0x80, 0x8f),
                _ => return Err(Utf8Error {}),
            };
        }
        if pending == 0 { Ok(sys::cast(bytes)) } else { Err(Utf8Error {}) }
    }
}

trait Integer {
    pub fn from_str_radix(text: &str, radix: u32) -> Result<Self, ParseIntError> {
        assert!((2..=36).contains(&radix));
        Self::from_digits(text.as_bytes(), radix as u8).ok_or(ParseIntError {})
    }
    fn from_digits(text: &[u8], radix: u8) -> Option<Self> {
        let (is_negative, start) = match text {
            [b'+', ..] => (false, 1),
            [b'-', ..] if Self::MIN != 0 => (true, 1),
            _ => (false, 0),
        };
        let mut value: Self = 0;
        for index in start..text.len() {
            let digit = match text[index].to_ascii_lowercase() {
                digit @ b'0'..=b'9' => digit - b'0',
                letter @ b'a'..=b'z' => letter - b'a' + 10,
                _ => return None,
            };
            let (high, low) = (value.checked_mul(radix as Self)?, (digit < radix).then_some(digit as Self)?);
            value = if is_negative { high.checked_sub(low)? } else { high.checked_add(low)? };
        }
        (start < text.len()).then_some(value)
    }
}
