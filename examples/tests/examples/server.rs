//! A running server example, and what can be seen of it from outside.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::support::PATIENCE;

/// A server that is killed when it is dropped.
pub struct Server {
    pub child: Child,
    pub address: SocketAddr,
}

impl Server {
    pub fn start(command: &mut Command) -> Server {
        let maximum = getrlimit(Resource::Nofile).maximum;
        let current = maximum;
        setrlimit(Resource::Nofile, Rlimit { current, maximum }).unwrap();
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        let Some(address) = line.trim().strip_prefix("listening on ") else {
            panic!("no server: {:?}", child.wait_with_output());
        };
        let address = address.parse().unwrap();
        Server { child, address }
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        stream
    }

    /// Sends `bytes` on a new connection, closes that direction, and gives all that comes back.
    pub fn exchange(&self, bytes: &[u8]) -> Vec<u8> {
        let (stream, mut reply) = (self.connect(), Vec::new());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (&stream).write_all(bytes).unwrap();
                stream.shutdown(std::net::Shutdown::Write).unwrap();
            });
            (&stream).read_to_end(&mut reply).unwrap();
        });
        reply
    }

    /// Sends `bytes` on a new connection, and resets it.
    pub fn vanish_after(&self, bytes: &[u8]) {
        let mut stream = self.connect();
        stream.write_all(bytes).unwrap();
        rustix::net::sockopt::set_socket_linger(&stream, Some(Duration::ZERO)).unwrap();
    }

    fn entries(&self, folder: &str) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(format!("/proc/{}/{folder}", self.child.id())).unwrap();
        entries.map(|entry| entry.unwrap().path())
    }

    pub fn fds(&self) -> usize {
        self.entries("fd").count()
    }

    /// The anonymous memory that is resident, in KiB.
    pub fn memory(&self) -> u64 {
        field(format!("/proc/{}/status", self.child.id()), "RssAnon:").unwrap()
    }

    /// The CQEs that its rings have posted so far.
    pub fn completions(&self) -> u64 {
        self.entries("fdinfo")
            .filter_map(|path| field(path, "CqTail:"))
            .sum()
    }

    /// Kills it, and gives its standard error.
    pub fn stop(mut self) -> String {
        self.child.kill().unwrap();
        std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn field(path: impl AsRef<Path>, name: &str) -> Option<u64> {
    let text = fs::read_to_string(path).ok()?;
    text.split_once(name)?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}
