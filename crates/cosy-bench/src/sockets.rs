//! Connections over the loopback interface.

use std::io::{self};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use rustix::net::sockopt;

/// How long a client waits for a server.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A listener on a free port of the loopback interface.
pub fn listener() -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
}

pub fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    prepare(TcpStream::connect(address)?)
}

pub fn accept(listener: &TcpListener) -> io::Result<TcpStream> {
    sockopt::set_socket_timeout(listener, sockopt::Timeout::Recv, Some(PATIENCE))?;
    prepare(listener.accept()?.0)
}

/// Makes a socket send at once, and fail instead of hanging when its peer is stuck.
fn prepare(socket: TcpStream) -> io::Result<TcpStream> {
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    Ok(socket)
}
