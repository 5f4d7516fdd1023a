//! A proxy for frames that start with a big-endian `u32` length. One run relays each direction.

use std::convert::Infallible;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use cosy::{Ring, Shared, cosy};
use tokio::io::Interest;
use tokio::sync::Semaphore;

use crate::net;

/// With the run's other memory, this fills a window of 16 KiB.
const BUFFER_BYTES: usize = 15 * 1024;
/// How many runs may wait for more frames. Their windows take half of the usual locked memory.
const SEATS: usize = 256;

cosy! {
    const PREFIX_BYTES: usize = 4;
    const LINGER: Duration = Duration::from_secs(2);

    /// Passes frames on until `from` ends, or is silent: for `LINGER` if the run has a seat, and
    /// otherwise at all. A frame that fits `buffer` goes on whole or not at all; a larger one goes
    /// piece by piece.
    ///
    /// `filled` bytes wait in `buffer`, and `owed` bytes of a large frame have yet to come. After a
    /// silence it returns these two for the next run.
    fn relay(
        from: &mut TcpStream,
        to: &mut TcpStream,
        buffer: &mut [u8],
        mut filled: usize,
        mut owed: usize,
        has_seat: bool,
    ) -> Result<Option<(usize, usize)>> {
        from.set_read_timeout(Some(LINGER))?;
        loop {
            let room = &mut buffer[filled..];
            match if has_seat { from.read(room) } else { from.try_read(room) } {
                Ok(0) => break,
                Ok(n) => filled += n,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    return Ok(Some((filled, owed)));
                }
                Err(error) => return Err(error),
            }
            let mut end = owed;
            while end + PREFIX_BYTES <= filled {
                let len = u32::from_be_bytes(buffer[end..end + PREFIX_BYTES].try_into().unwrap());
                let frame = PREFIX_BYTES + len as usize;
                if end + frame > filled && frame <= buffer.len() {
                    break;
                }
                end += frame;
            }
            let ready = end.min(filled);
            to.write_all(&buffer[..ready])?;
            if ready < filled {
                buffer.copy_within(ready..filled, 0);
            }
            filled -= ready;
            owed = end - ready;
        }
        to.shutdown(Shutdown::Write)?;
        Ok(None)
    }
}

struct Proxy {
    ring: Ring,
    seats: Semaphore,
}

/// Connects each client of `listener` to the first address of `upstream` that answers.
pub async fn serve(
    ring: Ring,
    listener: TcpListener,
    upstream: Vec<SocketAddr>,
) -> io::Result<Infallible> {
    let proxy = Arc::new(Proxy {
        ring,
        seats: Semaphore::new(SEATS),
    });
    net::pair_all(listener, upstream, |client, server| {
        proxy.serve(client, server)
    })
    .await
}

impl Proxy {
    async fn serve(self: Arc<Self>, client: Shared<TcpStream>, server: Shared<TcpStream>) {
        // An error in one direction drops the other's future, which cancels its run.
        let _ = tokio::try_join!(self.pass(&client, &server), self.pass(&server, &client));
    }

    /// Relays one direction. While it is silent it has no run, and only the bytes that wait.
    async fn pass(&self, from: &TcpStream, to: &TcpStream) -> io::Result<()> {
        let (mut buffer, mut owed) = (Vec::new(), 0);
        loop {
            net::ready(from, Interest::READABLE).await?;
            let seat = self.seats.try_acquire();
            let filled = buffer.len();
            buffer.resize(BUFFER_BYTES, 0);
            let run = relay(from, to, &mut buffer, filled, owed, seat.is_ok());
            let Some((filled, still_owed)) = self.ring.run(run).await? else {
                return Ok(());
            };
            (buffer, owed) = (buffer[..filled].to_vec(), still_owed);
        }
    }
}
