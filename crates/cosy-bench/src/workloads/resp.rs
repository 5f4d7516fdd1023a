//! `resp`: the clients. They keep one command in flight on each of 32 connections.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;

use anyhow::{Result, ensure};
use cosy::Engine;
use rustix::process::{Resource, getrlimit};
use rustix::thread::{CapabilitySet, capabilities};

use super::peer::{TOKIO, TOKIO_URING};
use super::process::{self, Server};
use crate::measure::{Bench, COSY, Measured, Row};
use crate::resp::LOCKED_BYTES;
use crate::sockets;
use crate::unavailable::Unavailable;

const REDIS: &str = "shown-redis";

const CLIENTS: usize = 32;
/// The keys that a client sets. It sets each twice in a pass, so a lost SET shows in every pass.
const KEYS: usize = 8;

fn command(words: &[&str]) -> String {
    let bulk = |word: &&str| format!("${}\r\n{word}\r\n", word.len());
    let words_as_bulks = String::from_iter(words.iter().map(bulk));
    format!("*{}\r\n{words_as_bulks}", words.len())
}

/// What one client sends in a pass. It reads what its neighbour has set two turns before, which has
/// been acknowledged by then, so no reply depends on the order in which a server takes the clients.
fn script(client: usize, clients: usize) -> Vec<String> {
    let counter = &format!("counter:{client:04}");
    let mut commands = vec![command(&["SET", counter, "1000"])];
    for round in 0..2 * KEYS {
        let key = |owner: usize| format!("key:{:012}", owner * KEYS + round % KEYS);
        let value = format!("{client:032}{round:032}");
        commands.push(command(&["SET", &key(client), &value]));
        commands.push(command(&["INCR", counter]));
        commands.push(command(&["GET", &key((client + 1) % clients)]));
    }
    commands
}

/// Reads one reply into `buffer`. No value holds the end of a line.
fn receive<'b>(mut client: &TcpStream, buffer: &'b mut [u8]) -> Result<&'b [u8]> {
    let mut filled = 0;
    loop {
        let len = match client.read(&mut buffer[filled..]) {
            // The end of an earlier ring interrupts a read that has a timeout.
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            len => len?,
        };
        ensure!(len != 0, "the server closed a connection");
        filled += len;
        let reply = &buffer[..filled];
        ensure!(
            !reply.starts_with(b"-") && !reply.starts_with(b"$-"),
            "the server answered {}",
            reply.escape_ascii()
        );
        if memchr::memchr_iter(b'\n', reply).count() > usize::from(reply[0] == b'$') {
            return Ok(&buffer[..filled]);
        }
    }
}

fn play(server: &Server, scripts: &[Vec<String>]) -> Result<u64> {
    let (mut crc, mut buffer) = (0, [0; 256]);
    for turn in 0..=scripts[0].len() {
        for (mut client, script) in server.clients.iter().zip(scripts) {
            if turn != 0 {
                crc = crc32c::crc32c_append(crc, receive(client, &mut buffer)?);
            }
            if let Some(command) = script.get(turn) {
                client.write_all(command.as_bytes())?;
            }
        }
    }
    Ok(crc.into())
}

fn redis(dir: &Path) -> Result<(Server, SocketAddr)> {
    let address = process::free_address()?;
    let (host, port) = (address.ip().to_string(), address.port().to_string());
    let server = Server::installed("redis-server", address, |command| {
        command.args(["--bind", &host, "--port", &port, "--save", ""]);
        command.current_dir(dir);
    })?;
    Ok((server, address))
}

/// The kernel engine locks the example's table in memory.
fn check_locked_memory(engine: Engine) -> Result<()> {
    let is_exempt = capabilities(None)?
        .effective
        .contains(CapabilitySet::IPC_LOCK);
    let limit = getrlimit(Resource::Memlock).current.unwrap_or(u64::MAX);
    ensure!(
        engine != Engine::Kernel || is_exempt || limit >= LOCKED_BYTES,
        Unavailable(format!("it needs `ulimit -l {}`", LOCKED_BYTES >> 10))
    );
    Ok(())
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let clients = bench.scaled(CLIENTS);
    let scripts = &Vec::from_iter((0..clients).map(|client| script(client, clients)));
    let start = |variant| {
        if variant == COSY {
            check_locked_memory(bench.ring.engine())?;
        }
        let (mut server, address) = match variant {
            REDIS => redis(bench.dir)?,
            _ => Server::own(variant, &["resp".as_ref()])?,
        };
        for _ in 0..clients {
            server.clients.push(sockets::connect(address)?);
        }
        Ok(server.with_pid())
    };
    let mut row = Row::new(scripts.iter().map(Vec::len).sum());
    for variant in [COSY, TOKIO, TOKIO_URING, REDIS] {
        row = row.variant_in(
            variant,
            move || start(variant),
            |server| play(server, scripts),
        );
    }
    row.measure(bench)
}
