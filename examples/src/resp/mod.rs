//! A server for Redis clients. A run serves each connection, and all runs share one table.

mod commands;
mod hash;
mod reply;
mod request;
mod table;

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{TcpListener, TcpStream};

use cosy::sync::{Memory, Mutex};
use cosy::{LocalRing, Shared, cosy};

use self::table::Table;
use crate::net;

/// Holds the largest command, its words and the largest reply, with the blocks that they outgrew.
const HEAP_BYTES: usize = 96 << 20;
/// A limit on locked memory under which the kernel engine takes the table and the runs.
pub const LOCKED_BYTES: u64 = 256 << 20;

cosy! {
    use self::commands::execute;
    use self::reply::Replies;
    use self::request::{Next, Requests};
    use self::table::Table;

    /// How long a silent client keeps buffers that have grown.
    const LINGER: Duration = Duration::from_secs(1);
    /// How long a connection that the server closes is still read.
    const FAREWELL: Duration = Duration::from_secs(2);

    enum Ending {
        Closed,
        /// The client is silent, and a new run would take less memory.
        Idle,
    }

    /// Answers commands. The table is locked for one at a time, and never during I/O.
    fn converse(client: &TcpStream, table: &Memory<Mutex<Table>>) -> Result<Ending> {
        let (mut requests, mut replies, mut lingers) = (Requests::new(), Replies::new(), false);
        loop {
            match requests.receive(client) {
                Ok(0) => return Ok(Ending::Closed),
                Ok(_) => {}
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if requests.is_empty() => {
                    return client.set_read_timeout(None).map(|()| Ending::Idle);
                }
                Err(_) => continue,
            }
            loop {
                match requests.parse() {
                    Next::Command => {
                        while let Err(bytes) = execute(requests.command(), table, &mut replies) {
                            replies.make_room(client, bytes)?;
                        }
                    }
                    Next::Incomplete => break,
                    Next::Broken(fault) => {
                        replies.send(client)?;
                        replies.protocol_error(fault);
                        replies.send(client)?;
                        return close(client).map(|()| Ending::Closed);
                    }
                }
            }
            replies.send(client)?;
            if !lingers && (requests.has_grown() || replies.has_grown()) {
                client.set_read_timeout(Some(LINGER))?;
                lingers = true;
            }
        }
    }

    /// Closing with unread input would reset the connection, and could lose the last reply.
    fn close(mut client: &TcpStream) -> Result<()> {
        client.shutdown(Shutdown::Write)?;
        client.set_read_timeout(Some(FAREWELL))?;
        let (start, mut rest) = (Instant::now(), [0; 512]);
        while start.elapsed() < FAREWELL && client.read(&mut rest)? > 0 {}
        Ok(())
    }
}

/// The keys and values of a server. Clones share them.
#[derive(Clone)]
pub struct Store(Memory<Mutex<Table>>);

impl Store {
    /// An empty store, whose hash function has a random key.
    pub fn new() -> Result<Store, cosy::Error> {
        let (table, random) = (Memory::<Mutex<Table>>::zeroed()?, RandomState::new());
        let seed = [random.hash_one(0), random.hash_one(1)];
        table.lock().expect("nobody has had the lock").seed = seed;
        Ok(Store(table))
    }

    /// Serves one client until it leaves.
    pub async fn serve_client(self, ring: LocalRing, client: TcpStream) -> io::Result<()> {
        let client = Shared::new(client);
        let run = || ring.run(converse(&client, &self.0).heap_limit(HEAP_BYTES));
        while let Ending::Idle = run().await? {}
        Ok(())
    }
}

/// Serves the clients of `listener` from `store`. It spawns local tasks, so it needs tokio-uring or
/// a `LocalSet`.
pub async fn serve(ring: LocalRing, listener: TcpListener, store: Store) -> io::Result<Infallible> {
    let spawn = |client| {
        // An error ends its own connection, and there is nobody to tell.
        tokio::task::spawn_local(store.clone().serve_client(ring.clone(), client));
    };
    net::accept_all(listener, spawn).await
}
