//! What the servers do around their compounds: listen, accept, connect and wait.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use cosy::Shared;
use rustix::net::sockopt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::tool::{About, Failure, Result};

/// How long a server that is out of fds or memory waits before it accepts again.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The addresses of `HOST:PORT`.
pub fn resolve(address: impl AsRef<OsStr>) -> Result<Vec<SocketAddr>> {
    let found = address.as_ref().to_string_lossy().to_socket_addrs();
    Ok(found.about(address)?.collect())
}

/// A nonblocking listener for many clients. It also raises the process's limit on fds.
pub fn listen(address: impl AsRef<OsStr>) -> Result<TcpListener> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    let listener = TcpListener::bind(&*resolve(&address)?).about(&address)?;
    // The kernel cuts the backlog to `net.core.somaxconn`.
    rustix::net::listen(&listener, i32::MAX).about(&address)?;
    listener.set_nonblocking(true).about(&address)?;
    tune(&listener).about(&address)?;
    Ok(listener)
}

/// A nonblocking connection to the first of `addresses` that answers.
async fn connect(addresses: &[SocketAddr]) -> Result<TcpStream> {
    let connect = async {
        let connect = tokio::net::TcpStream::connect(addresses);
        let server = tokio::time::timeout(CONNECT_TIMEOUT, connect).await??;
        tune(&server)?;
        server.into_std()
    };
    connect.await.map_err(|error| {
        let names: Vec<_> = addresses.iter().map(ToString::to_string).collect();
        Failure::new(names.join(", "), error)
    })
}

/// Sends without delay, and notices a peer that is gone. Accepted sockets inherit both.
pub(crate) fn tune(socket: impl AsFd) -> io::Result<()> {
    sockopt::set_tcp_nodelay(&socket, true)?;
    Ok(sockopt::set_socket_keepalive(&socket, true)?)
}

/// Gives every client of `listener` to `serve`, as a nonblocking socket.
pub async fn accept_all(
    listener: TcpListener,
    mut serve: impl FnMut(TcpStream),
) -> io::Result<Infallible> {
    listener.set_nonblocking(true)?;
    let watched = watch(listener.as_fd(), Interest::READABLE)?;
    let flags = rustix::net::SocketFlags::NONBLOCK | rustix::net::SocketFlags::CLOEXEC;
    let accept = |listener: &BorrowedFd<'_>| Ok(rustix::net::accept_with(listener, flags)?);
    loop {
        match watched.async_io(Interest::READABLE, accept).await {
            Ok(client) => serve(client.into()),
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}

/// Connects each client of `listener` to the first address of `upstream` that answers, and gives
/// the two sockets to `carry`, in a task of their own.
pub(crate) async fn pair_all<F: Future<Output = ()> + Send>(
    listener: TcpListener,
    upstream: Vec<SocketAddr>,
    carry: impl FnOnce(Shared<TcpStream>, Shared<TcpStream>) -> F + Clone + Send + 'static,
) -> io::Result<Infallible> {
    let upstream = Arc::new(upstream);
    let spawn = |client| {
        let (upstream, carry) = (upstream.clone(), carry.clone());
        tokio::spawn(async move {
            let server = match connect(&upstream).await {
                Ok(server) => Shared::new(server),
                Err(failure) => return failure.report(),
            };
            carry(Shared::new(client), server).await;
        });
    };
    accept_all(listener, spawn).await
}

/// Waits until `socket` is ready, with no run and so no locked memory.
///
/// Tokio watches the socket only meanwhile. Otherwise every packet that a run handles would wake it.
pub(crate) async fn ready(socket: &TcpStream, interest: Interest) -> io::Result<()> {
    let watched = watch(socket.as_fd(), interest)?;
    watched.ready(interest).await.map(drop)
}

fn watch(fd: BorrowedFd<'_>, interest: Interest) -> io::Result<AsyncFd<BorrowedFd<'_>>> {
    // SAFETY: the fd stays open while it is borrowed, and both callers drop the result before then.
    Ok(unsafe { AsyncFd::register_with_interest(fd, interest) }?)
}
