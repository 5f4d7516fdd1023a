// Sockets.

trait Socket {
    fn receive(&self, buffer: &mut [u8], all: bool) -> Result<usize> { self.recv_with(buffer, 0, all) }
    fn recv_with(&self, buffer: &mut [u8], flags: i32, all: bool) -> Result<usize> {
        Ok(step::Recv { fd: sys::slot(self), addr: sys::address(buffer), len: buffer.len(), flags, all }? as usize)
    }
    fn transmit(&self, bytes: &[u8], all: bool) -> Result<usize> { self.send_with(bytes, 0, all, false) }
    fn send_all(&self, bytes: &[u8], flags: i32, by_reference: bool) -> Result<()> {
        if !bytes.is_empty() {
            self.send_with(bytes, flags, true, by_reference)?;
        }
        Ok(())
    }
    fn send_with(&self, bytes: &[u8], flags: i32, all: bool, by_reference: bool) -> Result<usize> {
        let (fd, addr, len) = (sys::slot(self), sys::address(bytes), bytes.len());
        Ok(if by_reference { step::SendZc { fd, addr, len, flags, all } } else { step::Send { fd, addr, len, flags, all } }? as usize)
    }

    pub fn peek(&self, buffer: &mut [u8]) -> Result<usize> { self.recv_with(buffer, libc::MSG_PEEK, false) }
    pub fn try_read(&self, buffer: &mut [u8]) -> Result<usize> { self.recv_with(buffer, libc::MSG_DONTWAIT, false) }
    pub fn try_write(&self, bytes: &[u8]) -> Result<usize> { self.send_with(bytes, libc::MSG_DONTWAIT, false, false) }
    pub fn write_all_more(&self, bytes: &[u8]) -> Result<()> { self.send_all(bytes, libc::MSG_MORE, false) }
    pub fn write_all_zero_copy(&self, bytes: &[u8]) -> Result<()> { self.send_all(bytes, 0, true) }
    pub fn shutdown(&self, how: Shutdown) -> Result<()> { io::done(step::Shutdown { fd: sys::slot(self), len: how.how }?) }

    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> Result<()> { self.set_timeout(false, timeout) }
    pub fn set_write_timeout(&self, timeout: Option<Duration>) -> Result<()> { self.set_timeout(true, timeout) }
    fn set_timeout(&self, writing: bool, timeout: Option<Duration>) -> Result<()> {
        if timeout == Some(Duration::ZERO) {
            return Err(ErrorKind::InvalidInput.into());
        }
        // Linux too takes a timeout that is too long to count as none.
        let nanos = timeout.map_or(0, |timeout| timeout.wait_nanos());
        io::done(step::SocketTimeout { fd: sys::slot(self), off: if nanos == u64::MAX { 0 } else { nanos }, len: writing }?)
    }
    fn of_family(family: i32) -> Result<Self> { Ok(sys::own(step::Socket { fd: family, off: libc::SOCK_STREAM | libc::SOCK_CLOEXEC }?)) }
}

impl TcpStream {
    pub fn connect<A>(address: A) -> Result<TcpStream> { address.connect(0) }
    pub fn connect_timeout(address: &SocketAddr, timeout: Duration) -> Result<TcpStream> {
        if timeout.is_zero() {
            return Err(ErrorKind::InvalidInput.into());
        }
        // The end of the timeout has no errno in `std`, unlike that of TCP's own patience.
        let start = Instant::now();
        address.connect(timeout.wait_nanos()).map_err(|error| {
            Error { errno: error.errno, detail: error.detail, is_made: error.errno == libc::ETIMEDOUT && start.elapsed() >= timeout }
        })
    }
    pub fn set_nodelay(&self, on: bool) -> Result<()> { io::done(step::NoDelay { fd: sys::slot(self), len: on }?) }
}

impl UdpSocket {
    pub fn recv(&self, buffer: &mut [u8]) -> Result<usize> { self.read(buffer) }
    pub fn send(&self, bytes: &[u8]) -> Result<usize> { self.write(bytes) }
}

impl UnixStream {
    // A `struct sockaddr_un` is the family, and a path of up to 107 bytes with a NUL behind it.
    pub fn connect<P>(path: P) -> Result<UnixStream> {
        let path = path.path_bytes();
        if path.len() > 107 || path.contains(&0) {
            return Err(ErrorKind::InvalidInput.into());
        }
        let (socket, raw) = (UnixStream::of_family(libc::AF_UNIX)?, sys::scratch());
        sys::store(sys::address(raw), libc::AF_UNIX as u16);
        sys::copy(&mut raw[2..], path);
        raw[2 + path.len()] = 0;
        step::Connect { fd: sys::slot(&socket), addr: sys::address(raw), off: 2 + path.len() + !path.is_empty() as usize }?;
        Ok(socket)
    }
}

impl TcpListener {
    pub fn accept(&self) -> Result<(TcpStream, SocketAddr)> {
        let raw = sys::address(sys::scratch());
        let stream: TcpStream = sys::own(step::Accept { fd: sys::slot(self), addr: raw }?);
        unsafe { Ok((stream, SocketAddr { head: sys::load(raw), high: sys::load(raw + 8), low: sys::load(raw + 16), scope: sys::load(raw + 24) })) }
    }
    pub fn incoming(&self) -> Incoming<TcpStream> { Incoming { listener: sys::slot(self) } }
}

// The address of a peer on a Unix socket, of which a block can ask nothing.
struct UnixSocketAddr {}

impl UnixListener {
    pub fn accept(&self) -> Result<(UnixStream, UnixSocketAddr)> { Ok((self.incoming().accept()?, UnixSocketAddr {})) }
    pub fn incoming(&self) -> Incoming<UnixStream> { Incoming { listener: sys::slot(self) } }
}

struct Incoming<S> {
    listener: u64,
}

impl<S> Incoming<S> {
    fn accept(&self) -> Result<S> { Ok(sys::own(step::Accept { fd: self.listener }?)) }
    pub fn next(&mut self) -> Option<Result<S>> { Some(self.accept()) }
}

#[derive(PartialEq)]
pub struct Shutdown {
    how: i32,
}

impl Shutdown {
    pub const Read: Shutdown = Shutdown { how: libc::SHUT_RD };
    pub const Write: Shutdown = Shutdown { how: libc::SHUT_WR };
    pub const Both: Shutdown = Shutdown { how: libc::SHUT_RDWR };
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
    pub fn from((ip, port): ([u8; 4], u16)) -> SocketAddr {
        let head = libc::AF_INET as u64 | (port.to_be() as u64) << 16 | (u32::from_le_bytes(ip) as u64) << 32;
        SocketAddr { head, high: 0, low: 0, scope: 0 }
    }
    pub fn port(&self) -> u16 { u16::from_be((self.head >> 16) as u16) }
    pub fn is_ipv4(&self) -> bool { self.head as u16 == libc::AF_INET as u16 }
    pub fn is_ipv6(&self) -> bool { !self.is_ipv4() }

    fn connect(&self, timeout: u64) -> Result<TcpStream> {
        let (socket, raw) = (TcpStream::of_family(self.head as u16 as i32)?, sys::address(sys::scratch()));
        unsafe {
            sys::store(raw, self.head);
            sys::store(raw + 8, self.high);
            sys::store(raw + 16, self.low);
            sys::store(raw + 24, self.scope);
        }
        step::Connect { fd: sys::slot(&socket), addr: raw, off: if self.is_ipv4() { 16 } else { 28 }, timeout }?;
        Ok(socket)
    }
}
