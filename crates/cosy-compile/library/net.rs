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
    pub fn connect<A>(address: A) -> Result<TcpStream> { TcpStream::connect_within(address.socket_address(), 0) }
    fn connect_within(address: SocketAddr, timeout: u64) -> Result<TcpStream> {
        let socket = TcpStream::of_family(address.family())?;
        step::Connect { fd: sys::slot(&socket), addr: address.store(), off: address.size(), timeout }?;
        Ok(socket)
    }
    pub fn connect_timeout(address: &SocketAddr, timeout: Duration) -> Result<TcpStream> {
        if timeout.is_zero() {
            return Err(ErrorKind::InvalidInput.into());
        }
        // The end of the timeout has no errno in `std`, unlike that of TCP's own patience.
        let start = Instant::now();
        TcpStream::connect_within(*address, timeout.wait_nanos()).map_err(|error| {
            Error { errno: error.errno, detail: error.detail, is_made: error.errno == libc::ETIMEDOUT && start.elapsed() >= timeout }
        })
    }
    pub fn set_nodelay(&self, on: bool) -> Result<()> { io::done(step::Nodelay { fd: sys::slot(self), len: on }?) }
    pub fn local_addr(&self) -> Result<SocketAddr> { SocketAddr::of_socket(sys::slot(self), false) }
    pub fn peer_addr(&self) -> Result<SocketAddr> { SocketAddr::of_socket(sys::slot(self), true) }
}

impl UdpSocket {
    pub fn bind<A>(address: A) -> Result<UdpSocket> {
        let address = address.socket_address();
        let socket: UdpSocket = sys::own(step::Socket { fd: address.family(), off: libc::SOCK_DGRAM | libc::SOCK_CLOEXEC }?);
        step::Bind { fd: sys::slot(&socket), addr: address.store(), off: address.size() }?;
        Ok(socket)
    }
    pub fn connect<A>(&self, address: A) -> Result<()> {
        let address = address.socket_address();
        io::done(step::Connect { fd: sys::slot(self), addr: address.store(), off: address.size() }?)
    }
    pub fn local_addr(&self) -> Result<SocketAddr> { SocketAddr::of_socket(sys::slot(self), false) }
    pub fn peer_addr(&self) -> Result<SocketAddr> { SocketAddr::of_socket(sys::slot(self), true) }
    pub fn recv_from(&self, buffer: &mut [u8]) -> Result<(usize, SocketAddr)> { self.recv_from_with(buffer, 0) }
    pub fn peek_from(&self, buffer: &mut [u8]) -> Result<(usize, SocketAddr)> { self.recv_from_with(buffer, libc::MSG_PEEK) }
    fn recv_from_with(&self, buffer: &mut [u8], flags: i32) -> Result<(usize, SocketAddr)> {
        let raw = sys::address(sys::scratch());
        let count = step::RecvFrom { fd: sys::slot(self), addr: sys::address(buffer), len: buffer.len(), off: raw, flags }?;
        Ok((count as usize, SocketAddr::load(raw).checked()?))
    }
    pub fn send_to<A>(&self, bytes: &[u8], address: A) -> Result<usize> {
        let address = address.socket_address();
        Ok(step::SendTo { fd: sys::slot(self), addr: sys::address(bytes), len: bytes.len(), off: address.store(), peer_len: address.size() }? as usize)
    }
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
    pub fn bind<A>(address: A) -> Result<TcpListener> {
        let address = address.socket_address();
        let socket: TcpListener = sys::own(step::Socket { fd: address.family(), off: libc::SOCK_STREAM | libc::SOCK_CLOEXEC }?);
        step::ReuseAddress { fd: sys::slot(&socket), len: 1 }?;
        step::Bind { fd: sys::slot(&socket), addr: address.store(), off: address.size() }?;
        step::Listen { fd: sys::slot(&socket), len: 128 }?;
        Ok(socket)
    }
    pub fn local_addr(&self) -> Result<SocketAddr> { SocketAddr::of_socket(sys::slot(self), false) }
    pub fn accept(&self) -> Result<(TcpStream, SocketAddr)> {
        let raw = sys::address(sys::scratch());
        let stream: TcpStream = sys::own(step::Accept { fd: sys::slot(self), addr: raw }?);
        Ok((stream, SocketAddr::load(raw)))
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
