//! `http` and `proxy`: the clients. They keep one request in flight on each of 64 connections.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use memchr::memmem;

use super::peer::{BPF_LOOP, NGINX, TOKIO, TOKIO_URING};
use super::process::{self, Server};
use crate::fixture::{self, BLOCK, Folder};
use crate::measure::{Bench, COSY, Measured, Row};
use crate::sockets;

const CONNECTIONS: usize = 64;
/// The requests on each connection in one pass.
const TURNS: usize = 16;
const FILES: usize = 100;
const FRAME_BYTES: usize = 256;

fn nginx(dir: &Path) -> Result<(Server, SocketAddr)> {
    let address = process::free_address()?;
    let config = include_str!("nginx.conf").replace("ADDRESS", &address.to_string());
    fs::write(dir.join("nginx.conf"), config)?;
    let server = Server::installed("nginx", address, |command| {
        command
            .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
            .arg(dir);
    })?;
    Ok((server, address))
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
            NGINX => nginx(bench.dir)?,
            _ => Server::own(variant, &["http".as_ref(), root.path.as_ref()])?,
        };
        for _ in 0..connections {
            server.clients.push(sockets::connect(address)?);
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
        let upstream = sockets::listener()?;
        let far_address = upstream.local_addr()?.to_string();
        let service = ["proxy", &far_address, &connections.to_string()];
        let (mut server, address) = Server::own(variant, &service.map(AsRef::as_ref))?;
        for _ in 0..connections {
            server.clients.push(sockets::connect(address)?);
            server.upstreams.push(sockets::accept(&upstream)?);
        }
        Ok(server.with_pid())
    };
    // A frame passes through the proxy in each direction.
    let mut row = Row::new(2 * connections * TURNS);
    for variant in [COSY, TOKIO, TOKIO_URING, BPF_LOOP] {
        row = row.variant_in(
            variant,
            move || start(variant),
            |server| echo_frames(server),
        );
    }
    row.measure(bench)
}
