//! The process around `bpf/proxy.bpf.c`. It connects each client, and leaves the rest to the loop.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd};

use anyhow::{Result, ensure};

use super::proxy::BUFFER_BYTES;
use crate::os::bpf_loop::{BpfLoop, Program};
use crate::{bpf, sockets};

/// The size of the program's `struct relay`, and of what comes before the first.
const RELAY_BYTES: usize = 4096;
/// Words of its `struct memory`.
const LISTENER: usize = 0;
const CONNECTED: usize = 1;

/// Serves up to `clients` in all. It prints a line once the program is loaded.
pub fn serve(listener: &TcpListener, upstream: SocketAddr, clients: u16) -> Result<()> {
    let relays = (2 * usize::from(clients)).next_power_of_two();
    let mut ring = BpfLoop::new(&Program {
        source: bpf::PROXY,
        constants: &[("RELAYS", relays), ("BUFFER_BYTES", BUFFER_BYTES)],
        sq_entries: 64,
        memory_bytes: (1 + relays) * RELAY_BYTES,
        file_slots: relays,
    })?;
    ring.words()[LISTENER] = listener.as_raw_fd() as u64;
    writeln!(io::stdout(), "ready")?;
    let mut relay = 0;
    loop {
        ring.run()?;
        ensure!(relay < 2 * usize::from(clients), "over {clients} clients");
        for socket in [sockets::accept(listener)?, sockets::connect(upstream)?] {
            ring.set_file(relay, socket.as_fd())?;
            ring.add_buffer_ring(relay.try_into()?, (1 + relay) * RELAY_BYTES)?;
            relay += 1;
        }
        ring.words()[CONNECTED] = relay as u64;
    }
}
