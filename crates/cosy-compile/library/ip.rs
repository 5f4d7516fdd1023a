// The addresses of hosts.

#[derive(PartialEq, PartialOrd, Ord)]
pub struct Ipv4Addr {
    bits: u32,
}

impl Ipv4Addr {
    pub const UNSPECIFIED: Ipv4Addr = Ipv4Addr { bits: 0 };
    pub const LOCALHOST: Ipv4Addr = Ipv4Addr { bits: 0x7f00_0001 };
    pub const BROADCAST: Ipv4Addr = Ipv4Addr { bits: u32::MAX };
    pub fn new(a: u8, b: u8, c: u8, d: u8) -> Ipv4Addr { Ipv4Addr::from_octets([a, b, c, d]) }
    pub fn from<T>(value: T) -> Ipv4Addr { Ipv4Addr { bits: value.address_bits() } }
    pub fn from_bits(bits: u32) -> Ipv4Addr { Ipv4Addr { bits } }
    pub fn from_octets(octets: [u8; 4]) -> Ipv4Addr { Ipv4Addr { bits: u32::from_be_bytes(octets) } }
    pub fn to_bits(self) -> u32 { self.bits }
    pub fn octets(&self) -> [u8; 4] { self.bits.to_be_bytes() }
    pub fn is_unspecified(&self) -> bool { self.bits == 0 }
    pub fn is_broadcast(&self) -> bool { self.bits == u32::MAX }
    pub fn is_loopback(&self) -> bool { self.bits >> 24 == 127 }
    pub fn is_multicast(&self) -> bool { self.bits >> 28 == 14 }
    pub fn is_link_local(&self) -> bool { self.bits >> 16 == 0xa9fe }
    pub fn is_private(&self) -> bool { self.bits >> 24 == 10 || self.bits >> 20 == 0xac1 || self.bits >> 16 == 0xc0a8 }
    fn address_bits(self) -> u32 { self.bits }

    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> { self.show(out, style) }
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> {
        let mut text = sys::uninit::<[u8; 15]>();
        let len = self.render(&mut text);
        style.pad(out, sys::cast(&text[..len]))
    }
    #[inline(never)]
    fn render(&self, text: &mut [u8]) -> usize {
        let mut len = 0;
        for (index, octet) in self.octets().into_iter().enumerate() {
            if index > 0 {
                (text[len], len) = (b'.', len + 1);
            }
            len += sys::format(&mut text[len..], octet);
        }
        len
    }
}

#[derive(PartialEq, PartialOrd, Ord)]
pub struct Ipv6Addr {
    bits: u128,
}

impl Ipv6Addr {
    pub const UNSPECIFIED: Ipv6Addr = Ipv6Addr { bits: 0 };
    pub const LOCALHOST: Ipv6Addr = Ipv6Addr { bits: 1 };
    pub fn from<T>(value: T) -> Ipv6Addr { Ipv6Addr { bits: value.address_bits() } }
    pub fn from_bits(bits: u128) -> Ipv6Addr { Ipv6Addr { bits } }
    pub fn from_octets(octets: [u8; 16]) -> Ipv6Addr { Ipv6Addr { bits: u128::from_be_bytes(octets) } }
    pub fn to_bits(self) -> u128 { self.bits }
    pub fn octets(&self) -> [u8; 16] { self.bits.to_be_bytes() }
    pub fn segments(&self) -> [u16; 8] { array::from_fn(|index| (self.bits >> 112 - 16 * index) as u16) }
    pub fn is_unspecified(&self) -> bool { self.bits == 0 }
    pub fn is_loopback(&self) -> bool { self.bits == 1 }
    pub fn is_multicast(&self) -> bool { self.bits >> 120 == 0xff }
    pub fn to_ipv4_mapped(&self) -> Option<Ipv4Addr> { (self.bits >> 32 == 0xffff).then_some(Ipv4Addr { bits: self.bits as u32 }) }
    fn address_bits(self) -> u128 { self.bits }

    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> { self.show(out, style) }
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> {
        let mut text = sys::uninit::<[u8; 39]>();
        let len = self.render(&mut text);
        style.pad(out, sys::cast(&text[..len]))
    }
    // `::` stands for the first of the longest runs of zeros, if that has two or more.
    #[inline(never)]
    fn render(&self, text: &mut [u8]) -> usize {
        if let Some(mapped) = self.to_ipv4_mapped() {
            text[..7].copy_from_slice(b"::ffff:");
            return 7 + mapped.render(&mut text[7..]);
        }
        let (segments, mut gap, mut run, mut len) = (self.segments(), 0..0, 0, 0);
        for index in 0..8 {
            run = if segments[index] == 0 { run + 1 } else { 0 };
            if run > gap.len().max(1) {
                gap = index + 1 - run..index + 1;
            }
        }
        for index in 0..8 {
            if !gap.contains(&index) {
                len += (segments[index] | 1).ilog2() as usize / 4 + 1;
                fmt::digits(text, len, segments[index], 16, b'x');
            }
            let colons = if gap.contains(&index) { (index == gap.start) as usize + (index == 0) as usize } else { (index < 7) as usize };
            text[len..][..colons].fill(b':');
            len += colons;
        }
        len
    }
}

// What an address can be made from.
trait Integer {
    fn address_bits(self) -> Self { self }
}

impl<T, const N: usize> [T; N] {
    fn address_bits<U>(self) -> U { self.iter().fold(0, |bits: U, &part| bits << T::BITS | part as U) }
}
