// Bytes.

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
