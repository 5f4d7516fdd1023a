//! `http` and `proxy`: the clients. They keep one request in flight on each of 64 connections.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;

use super::peer::{NGINX, TOKIO, TOKIO_URING};
use crate::fixture::{self, BLOCK, Folder, PATIENCE};
use crate::suite::{Bench, COSY, Measured, Row, Unavailable};
use crate::{os, runtimes};

const CONNECTIONS: usize = 64;
/// The requests on each connection in one pass.
const TURNS: usize = 16;
const FILES: usize = 100;
const FRAME_BYTES: usize = 256;

/// A server's process, which ends with this, and the connections to it.
struct Server {
    process: Child,
    clients: Vec<TcpStream>,
    /// The far ends of a proxy's connections.
    upstreams: Vec<TcpStream>,
}

impl Server {
    fn spawn(command: &mut Command) -> io::Result<Server> {
        Ok(Server {
            process: os::end_with_parent(command).stdout(Stdio::null()).spawn()?,
            clients: Vec::new(),
            upstreams: Vec::new(),
        })
    }

    /// Starts one of this program's own servers.
    fn own(variant: &str, service: &str, argument: &OsStr) -> Result<(Server, SocketAddr)> {
        if variant == TOKIO_URING {
            runtimes::tokio_uring()?;
        }
        let listener = fixture::listener()?;
        let address = listener.local_addr()?;
        let mut command = Command::new(env::current_exe()?);
        command.args(["serve", variant, service]).arg(argument);
        Ok((
            Server::spawn(command.stdin(OwnedFd::from(listener)))?,
            address,
        ))
    }

    fn nginx(dir: &Path) -> Result<(Server, SocketAddr)> {
        let address = fixture::listener()?.local_addr()?;
        let config = include_str!("nginx.conf").replace("ADDRESS", &address.to_string());
        fs::write(dir.join("nginx.conf"), config)?;
        // Debian keeps it in a folder that only root's PATH has.
        let mut attempts = ["nginx", "/usr/sbin/nginx"].into_iter().map(|program| {
            let mut command = Command::new(program);
            command
                .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
                .arg(dir);
            Server::spawn(command.stdin(Stdio::null()))
        });
        let missing = || Unavailable("nginx is not installed".into());
        let mut server = attempts.find_map(Result::ok).ok_or_else(missing)?;
        let start = Instant::now();
        while TcpStream::connect(address).is_err() {
            if let Some(status) = server.process.try_wait()? {
                bail!("nginx ended with {status}");
            }
            ensure!(
                start.elapsed() < PATIENCE,
                "nginx does not listen on {address}"
            );
            thread::sleep(Duration::from_millis(20));
        }
        Ok((server, address))
    }

    fn with_pid(self) -> (Server, u32) {
        let pid = self.process.id();
        (self, pid)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Both fail only if it has ended and been waited for.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Reads one response into `buffer`, and returns its content.
fn receive<'b>(mut client: &TcpStream, buffer: &'b mut [u8]) -> Result<&'b [u8]> {
    let mut filled = 0;
    let start = loop {
        let len = match client.read(&mut buffer[filled..]) {
            // The end of an earlier ring interrupts a read that has a timeout.
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            len => len?,
        };
        ensure!(len != 0, "the server closed a connection");
        filled += len;
        if let Some(end) = memmem::find(&buffer[..filled], b"\r\n\r\n") {
            break end + 4;
        }
    };
    let head = &buffer[..start];
    ensure!(
        head.starts_with(b"HTTP/1.1 200 ") && memmem::find(head, b"-Length: 4096\r\n").is_some(),
        "the server answered {}",
        head.escape_ascii()
    );
    let rest = buffer.get_mut(filled..start + BLOCK);
    client.read_exact(rest.context("the response is too long")?)?;
    Ok(&buffer[start..start + BLOCK])
}

fn get_files(server: &Server, requests: &[String]) -> Result<u64> {
    let (mut requests, mut buffer) = (requests.iter().cycle(), [0; 2 * BLOCK]);
    let mut crc = 0;
    for turn in 0..=TURNS {
        for (mut client, request) in server.clients.iter().zip(&mut requests) {
            if turn != 0 {
                crc = crc32c::crc32c_append(crc, receive(client, &mut buffer)?);
            }
            if turn != TURNS {
                client.write_all(request.as_bytes())?;
            }
        }
    }
    Ok(crc.into())
}

pub fn http(bench: &Bench<'_>) -> Result<Measured> {
    let connections = bench.scaled(CONNECTIONS);
    let file = |index| {
        (
            format!("page-{index:03}.html"),
            fixture::noise(index as u64, BLOCK),
        )
    };
    let root = &Folder::create(bench.dir.join("root"), FILES, file)?;
    let request = |name: &std::path::PathBuf| {
        let name = name.display();
        format!(
            "GET /{name} HTTP/1.1\r\nHost: localhost\r\nUser-Agent: cosy-bench\r\nAccept: */*\r\n\r\n"
        )
    };
    let requests = &Vec::from_iter(root.names.iter().map(request));
    let start = |variant| {
        let (mut server, address) = match variant {
            NGINX => Server::nginx(bench.dir)?,
            _ => Server::own(variant, "http", root.path.as_os_str())?,
        };
        for _ in 0..connections {
            server.clients.push(fixture::connect(address)?);
        }
        Ok(server.with_pid())
    };
    let mut row = Row::new(connections * TURNS);
    for variant in [COSY, NGINX, TOKIO, TOKIO_URING] {
        row = row.variant_in(
            variant,
            move || start(variant),
            move |server| get_files(server, requests),
        );
    }
    row.measure(bench)
}

/// Sends a frame on each connection, echoes it at the far end, and takes it back.
fn echo_frames(server: &Server) -> Result<u64> {
    let mut frame = [0; 4 + FRAME_BYTES];
    let (mut crc, mut number) = (0, 0u64);
    for turn in 0..=TURNS {
        for mut client in &server.clients {
            if turn != 0 {
                client.read_exact(&mut frame)?;
                crc = crc32c::crc32c_append(crc, &frame);
            }
            if turn != TURNS {
                number += 1;
                frame[..4].copy_from_slice(&(FRAME_BYTES as u32).to_be_bytes());
                frame[4..12].copy_from_slice(&number.to_le_bytes());
                client.write_all(&frame)?;
            }
        }
        for mut upstream in server.upstreams.iter().filter(|_| turn != TURNS) {
            upstream.read_exact(&mut frame)?;
            upstream.write_all(&frame)?;
        }
    }
    Ok(crc.into())
}

pub fn proxy(bench: &Bench<'_>) -> Result<Measured> {
    let connections = bench.scaled(CONNECTIONS);
    let start = |variant| {
        let upstream = fixture::listener()?;
        let far_address = upstream.local_addr()?.to_string();
        let (mut server, address) = Server::own(variant, "proxy", far_address.as_ref())?;
        for _ in 0..connections {
            server.clients.push(fixture::connect(address)?);
            server.upstreams.push(fixture::accept(&upstream)?);
        }
        Ok(server.with_pid())
    };
    // A frame passes through the proxy in each direction.
    let mut row = Row::new(2 * connections * TURNS);
    for variant in [COSY, TOKIO, TOKIO_URING] {
        row = row.variant_in(
            variant,
            move || start(variant),
            |server| echo_frames(server),
        );
    }
    row.measure(bench)
}
