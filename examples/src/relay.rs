//! A relay for any TCP stream. One run carries both directions, in a strand each.

use std::convert::Infallible;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use cosy::{Ring, Shared, cosy};
use rustix::net::sockopt;
use tokio::io::Interest;
use tokio::sync::Semaphore;

use crate::net;

/// How many runs may wait for more bytes. Their windows take half of the usual locked memory.
const SEATS: usize = 128;

cosy! {
    use std::sync::atomic::Ordering::Relaxed;

    /// With the run's other memory, two of these fill a window of 32 KiB.
    const BUFFER_BYTES: usize = 15 * 1024;
    const LINGER: Duration = Duration::from_secs(2);
    /// Added to `busy` when the run begins to end.
    const ENDING: u8 = 4;

    /// What the directions know of each other.
    struct State {
        /// Whether each has yet to see the end of its stream.
        open: [AtomicBool; 2],
        /// How many may hold bytes, which would be lost if they were stopped.
        busy: AtomicU8,
    }

    /// Carries one direction. It returns, and so stops the other, after an error or when neither
    /// holds a byte.
    fn pump(
        from: &TcpStream,
        mut to: &TcpStream,
        state: &State,
        side: usize,
        patience: Duration,
    ) -> Result<()> {
        let (mut buffer, mut is_open) = ([0; BUFFER_BYTES], state.open[side].load(Relaxed));
        loop {
            if is_open {
                match from.try_read(&mut buffer) {
                    Ok(0) => {
                        to.shutdown(Shutdown::Write)?;
                        state.open[side].store(false, Relaxed);
                        is_open = false;
                    }
                    Ok(len) => to.write_all(&buffer[..len])?,
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    Err(error) => return Err(error),
                }
            }
            state.busy.fetch_sub(1, Relaxed);
            let mut wait = patience;
            while !(is_open && from.wait_readable(Some(wait))?) {
                if !is_open && state.open[1 - side].load(Relaxed) {
                    thread::sleep(wait);
                }
                if state.busy.compare_exchange(0, ENDING, Relaxed, Relaxed).is_ok() {
                    return Ok(());
                }
                // The other will try too, when it has passed its bytes on.
                wait = LINGER;
            }
            if state.busy.fetch_add(1, Relaxed) >= ENDING {
                return Ok(());
            }
        }
    }

    /// Carries the directions that are `open`, and returns those that still are. It ends after a
    /// silence: of `LINGER` if the run has a seat, and otherwise of any length.
    fn relay(
        client: &TcpStream,
        server: &TcpStream,
        open: [bool; 2],
        has_seat: bool,
    ) -> Result<[bool; 2]> {
        let state = State { open: open.map(AtomicBool::new), busy: AtomicU8::new(2) };
        let patience = if has_seat { LINGER } else { Duration::ZERO };
        race(
            || pump(client, server, &state, 0, patience),
            || pump(server, client, &state, 1, patience),
        )?;
        Ok(state.open.map(AtomicBool::into_inner))
    }
}

struct Relay {
    ring: Ring,
    seats: Semaphore,
}

/// Connects each client of `listener` to the first address of `upstream` that answers.
pub async fn serve(
    ring: Ring,
    listener: TcpListener,
    upstream: Vec<SocketAddr>,
) -> io::Result<Infallible> {
    let relay = Arc::new(Relay {
        ring,
        seats: Semaphore::new(SEATS),
    });
    net::pair_all(listener, upstream, |client, server| {
        relay.serve(client, server)
    })
    .await
}

impl Relay {
    async fn serve(self: Arc<Self>, client: Shared<TcpStream>, server: Shared<TcpStream>) {
        if self.carry(&client, &server).await.is_err() {
            // Both get a reset, so that neither takes a stream that was cut for a whole one.
            for socket in [&client, &server] {
                let _ = sockopt::set_socket_linger(socket, Some(Duration::ZERO));
            }
        }
    }

    /// Carries both streams to their ends. While they are silent there is no run, and no buffer.
    async fn carry(&self, client: &TcpStream, server: &TcpStream) -> io::Result<()> {
        let mut open = [true; 2];
        while open.contains(&true) {
            tokio::select! {
                ready = wake(client, open[0]) => ready?,
                ready = wake(server, open[1]) => ready?,
            }
            let seat = self.seats.try_acquire();
            let run = Box::pin(self.ring.run(relay(client, server, open, seat.is_ok())));
            open = tokio::select! {
                open = run => open?,
                Err(error) = notice_reset([client, server]) => return Err(error),
            };
        }
        Ok(())
    }
}

/// Waits until `socket` has something to read, or fails with its error.
async fn wake(socket: &TcpStream, is_open: bool) -> io::Result<()> {
    let interest = match is_open {
        true => Interest::READABLE | Interest::ERROR,
        false => Interest::ERROR,
    };
    net::ready(socket, interest).await?;
    // Bytes that came before a reset are still passed on.
    if is_open { Ok(()) } else { check(socket) }
}

/// A run does not see the reset of a socket that it is not reading, as when the other is stalled.
async fn notice_reset(sockets: [&TcpStream; 2]) -> io::Result<Infallible> {
    loop {
        tokio::time::sleep(LINGER).await;
        sockets.into_iter().try_for_each(check)?;
    }
}

fn check(socket: &TcpStream) -> io::Result<()> {
    socket.take_error()?.map_or(Ok(()), Err)
}
