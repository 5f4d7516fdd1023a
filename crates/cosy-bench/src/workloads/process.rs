//! Starts the servers that workloads talk to.

use std::ffi::OsStr;
use std::io::Read;
use std::net::{SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Result, bail, ensure};

use super::peer::{BPF_LOOP, TOKIO_URING};
use crate::sockets::PATIENCE;
use crate::unavailable::Unavailable;
use crate::{bpf, os, runtimes, sockets};

/// An address on loopback for a server that binds by itself.
pub fn free_address() -> io::Result<SocketAddr> {
    sockets::listener()?.local_addr()
}

/// A server's process, which ends with this, and the connections to it.
pub struct Server {
    process: Child,
    pub clients: Vec<TcpStream>,
    /// The far ends of a proxy's connections.
    pub upstreams: Vec<TcpStream>,
}

impl Server {
    fn spawn(command: &mut Command) -> io::Result<Server> {
        Ok(Server {
            process: os::end_with_parent(command).spawn()?,
            clients: Vec::new(),
            upstreams: Vec::new(),
        })
    }

    /// Starts one of this program's own servers.
    pub fn own(variant: &str, service: &[&OsStr]) -> Result<(Server, SocketAddr)> {
        match variant {
            TOKIO_URING => drop(runtimes::tokio_uring()?),
            BPF_LOOP => bpf::check()?,
            _ => {}
        }
        let listener = sockets::listener()?;
        let address = listener.local_addr()?;
        let mut command = Command::new(env::current_exe()?);
        command.args(["serve", variant]).args(service);
        command.stdin(OwnedFd::from(listener));
        let mut server = Server::spawn(command.stdout(Stdio::piped()))?;
        // Under emulation, compiling its program may outlast a client's patience.
        if let (BPF_LOOP, Some(output)) = (variant, &mut server.process.stdout) {
            let is_ready = output.read_exact(&mut [0]).is_ok();
            ensure!(is_ready, "the server ended before it was ready");
        }
        Ok((server, address))
    }

    /// Starts another program, and waits until it listens on `address`.
    pub fn installed(
        name: &str,
        address: SocketAddr,
        configure: impl Fn(&mut Command),
    ) -> Result<Server> {
        // Debian keeps some in a folder that only root's PATH has.
        let mut attempts = ["", "/usr/sbin/"].into_iter().map(|folder| {
            let mut command = Command::new(format!("{folder}{name}"));
            configure(&mut command);
            Server::spawn(command.stdin(Stdio::null()).stdout(Stdio::null()))
        });
        let missing = || Unavailable(format!("{name} is not installed"));
        let mut server = attempts.find_map(Result::ok).ok_or_else(missing)?;
        let start = Instant::now();
        while TcpStream::connect(address).is_err() {
            if let Some(status) = server.process.try_wait()? {
                bail!("{name} ended with {status}");
            }
            ensure!(
                start.elapsed() < PATIENCE,
                "{name} does not listen on {address}"
            );
            thread::sleep(Duration::from_millis(20));
        }
        Ok(server)
    }

    pub fn with_pid(self) -> (Server, u32) {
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
