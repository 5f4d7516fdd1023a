// The addresses of sockets.

#[derive(PartialEq, PartialOrd, Ord)]
pub enum IpAddr {
    V4(Ipv4Addr),
    V6(Ipv6Addr),
}

impl IpAddr {
    pub fn from<T>(value: T) -> IpAddr { value.ip_address() }
    pub fn is_ipv4(&self) -> bool { matches!(self, IpAddr::V4(_)) }
    pub fn is_ipv6(&self) -> bool { matches!(self, IpAddr::V6(_)) }
    pub fn is_loopback(&self) -> bool { match self { IpAddr::V4(ip) => ip.is_loopback(), IpAddr::V6(ip) => ip.is_loopback() } }
    pub fn is_multicast(&self) -> bool { match self { IpAddr::V4(ip) => ip.is_multicast(), IpAddr::V6(ip) => ip.is_multicast() } }
    pub fn is_unspecified(&self) -> bool { match self { IpAddr::V4(ip) => ip.is_unspecified(), IpAddr::V6(ip) => ip.is_unspecified() } }
    pub fn to_canonical(&self) -> IpAddr { match self { IpAddr::V6(ip) => ip.to_ipv4_mapped().map_or(*self, |ip| IpAddr::V4(ip)), _ => *self } }
    fn ip_address(self) -> IpAddr { self }
    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> { self.show(out, style) }
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { match self { IpAddr::V4(ip) => ip.show(out, style), IpAddr::V6(ip) => ip.show(out, style) } }
}

impl Ipv4Addr {
    fn ip_address(self) -> IpAddr { IpAddr::V4(self) }
}

impl Ipv6Addr {
    fn ip_address(self) -> IpAddr { IpAddr::V6(self) }
}

// It has 4 or 16 bytes, or 8 segments.
impl<T, const N: usize> [T; N] {
    fn ip_address(self) -> IpAddr {
        if N == 4 {
            return IpAddr::V4(Ipv4Addr { bits: self.iter().fold(0u32, |bits, &part| bits << 8 | part as u32) });
        }
        IpAddr::V6(Ipv6Addr { bits: self.iter().fold(0u128, |bits, &part| bits << 128 / N | part as u128) })
    }
}

// The bytes of a `struct sockaddr_in` or `sockaddr_in6`, padded with zeros.
#[derive(PartialEq)]
pub struct SocketAddr {
    head: u64,
    high: u64,
    low: u64,
    scope: u32,
}

impl SocketAddr {
    pub fn new(ip: IpAddr, port: u16) -> SocketAddr {
        let head = (port.to_be() as u64) << 16;
        match ip {
            IpAddr::V4(ip) => SocketAddr { head: head | libc::AF_INET as u64 | (ip.bits.to_be() as u64) << 32, high: 0, low: 0, scope: 0 },
            IpAddr::V6(ip) => SocketAddr { head: head | libc::AF_INET6 as u64, high: ((ip.bits >> 64) as u64).to_be(), low: (ip.bits as u64).to_be(), scope: 0 },
        }
    }
    pub fn from<T>((ip, port): (T, u16)) -> SocketAddr { SocketAddr::new(ip.ip_address(), port) }
    pub fn ip(&self) -> IpAddr {
        match self.is_ipv4() {
            true => IpAddr::V4(Ipv4Addr { bits: u32::from_be((self.head >> 32) as u32) }),
            false => IpAddr::V6(Ipv6Addr { bits: (u64::from_be(self.high) as u128) << 64 | u64::from_be(self.low) as u128 }),
        }
    }
    pub fn port(&self) -> u16 { u16::from_be((self.head >> 16) as u16) }
    pub fn set_port(&mut self, port: u16) { self.head = self.head & !0xffff_0000 | (port.to_be() as u64) << 16; }
    pub fn is_ipv4(&self) -> bool { self.head as u16 == libc::AF_INET as u16 }
    pub fn is_ipv6(&self) -> bool { !self.is_ipv4() }
    fn socket_address(&self) -> SocketAddr { *self }

    fn family(&self) -> i32 { self.head as u16 as i32 }
    fn size(&self) -> usize { if self.is_ipv4() { 16 } else { 28 } }
    // Puts it in the scratch, and gives that address.
    fn store(&self) -> u64 {
        let raw = sys::address(sys::scratch());
        unsafe {
            sys::store(raw, self.head);
            sys::store(raw + 8, self.high);
            sys::store(raw + 16, self.low);
            sys::store(raw + 24, self.scope);
        }
        raw
    }
    fn load(raw: u64) -> SocketAddr { unsafe { SocketAddr { head: sys::load(raw), high: sys::load(raw + 8), low: sys::load(raw + 16), scope: sys::load(raw + 24) } } }
    // `std` refuses any other family, and the lack of one at the end of a socket that is shut down.
    fn checked(self) -> Result<SocketAddr> {
        if self.family() == libc::AF_INET || self.family() == libc::AF_INET6 { Ok(self) } else { Err(ErrorKind::InvalidInput.into()) }
    }
    fn of_socket(fd: u64, of_peer: bool) -> Result<SocketAddr> {
        let raw = sys::address(sys::scratch());
        step::SocketName { fd, addr: raw, len: of_peer }?;
        SocketAddr::load(raw).checked()
    }

    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> { self.show(out, style) }
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> {
        let mut text = sys::uninit::<[u8; 58]>();
        let len = self.render(&mut text);
        style.pad(out, sys::cast(&text[..len]))
    }
    #[inline(never)]
    fn render(&self, text: &mut [u8]) -> usize {
        let len = match self.ip() {
            IpAddr::V4(ip) => ip.render(text),
            IpAddr::V6(ip) => {
                text[0] = b'[';
                let mut len = 1 + ip.render(&mut text[1..]);
                if self.scope != 0 {
                    text[len] = b'%';
                    len += 1 + sys::format(&mut text[len + 1..], self.scope);
                }
                text[len] = b']';
                len + 1
            }
        };
        text[len] = b':';
        len + 1 + sys::format(&mut text[len + 1..], self.port())
    }
}

// What `ToSocketAddrs` takes without looking up a name.
trait Tuple {
    fn socket_address(&self) -> SocketAddr { SocketAddr::new(self.0.ip_address(), self.1 as u16) }
}
