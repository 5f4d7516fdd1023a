//! How every server accepts. Connections are made before anything is timed.

use std::convert::Infallible;
use std::io;
use std::net::{TcpListener, TcpStream};

/// Gives every client of `listener` to `serve`, as a nonblocking socket.
pub async fn accept_all(
    listener: TcpListener,
    mut serve: impl FnMut(TcpStream),
) -> io::Result<Infallible> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let client = listener.accept().await?.0.into_std()?;
        client.set_nodelay(true)?;
        serve(client);
    }
}
