//! The example `relay`.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use cosy::Engine;
use rustix::net::sockopt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::server::Server;
use crate::support::*;

/// Longer than a run waits.
const PAUSE: Duration = Duration::from_millis(2500);

struct Rig {
    relay: Server,
    upstream: TcpListener,
}

impl Rig {
    fn start(engine: Engine) -> Rig {
        let upstream = TcpListener::bind("127.0.0.1:0").unwrap();
        rustix::net::listen(&upstream, 1024).unwrap();
        sockopt::set_socket_timeout(&upstream, sockopt::Timeout::Recv, Some(PATIENCE)).unwrap();
        let mut relay = example("relay", engine, "/");
        relay.args(["127.0.0.1:0", &upstream.local_addr().unwrap().to_string()]);
        let relay = Server::start(relay.limit(Resource::Memlock, 8 << 20).unprivileged());
        Rig { relay, upstream }
    }

    fn accept(&self) -> TcpStream {
        let server = self.upstream.accept().unwrap().0;
        server.set_read_timeout(Some(PATIENCE)).unwrap();
        server
    }

    /// A client, and its other end.
    fn pair(&self) -> [TcpStream; 2] {
        [self.relay.connect(), self.accept()]
    }

    /// Both ways round.
    fn pairs(&self) -> [[TcpStream; 2]; 2] {
        let [client, server] = self.pair();
        [self.pair(), [server, client]]
    }
}

#[track_caller]
fn passes(mut from: &TcpStream, to: &TcpStream, bytes: &[u8]) {
    from.write_all(bytes).unwrap();
    receives(to, bytes);
}

#[track_caller]
fn receives(mut to: &TcpStream, bytes: &[u8]) {
    let mut got = vec![0; bytes.len()];
    to.read_exact(&mut got).unwrap();
    assert!(got == bytes);
}

fn ends(from: &TcpStream, mut to: &TcpStream) {
    from.shutdown(Shutdown::Write).unwrap();
    assert_eq!(to.read(&mut [0]).unwrap(), 0);
}

/// Writes until nothing more is taken, and returns how many bytes were.
fn stall(mut from: &TcpStream) -> usize {
    let mut sent = 0;
    from.set_write_timeout(Some(Duration::from_millis(300)))
        .unwrap();
    while let Ok(len) = from.write(&[7; 1 << 16]) {
        sent += len;
    }
    sent
}

#[test]
fn carries_100_mb_each_way_at_once_with_one_side_slow() {
    // Each direction repeats its own noise, whose length is no multiple of any buffer's.
    let (up, down, rounds) = (noise(1_000_003), noise(1_000_033), scaled(100));
    for engine in engines() {
        let rig = Rig::start(engine);
        let [client, server] = rig.pair();
        let directions = [(&client, &server, &up, 0), (&server, &client, &down, 15)];
        thread::scope(|scope| {
            for (mut from, mut to, bytes, pause_ms) in directions {
                scope.spawn(move || {
                    (0..rounds).for_each(|_| from.write_all(bytes).unwrap());
                    from.shutdown(Shutdown::Write).unwrap();
                });
                scope.spawn(move || {
                    for _ in 0..rounds {
                        receives(to, bytes);
                        thread::sleep(Duration::from_millis(pause_ms));
                    }
                    assert_eq!(to.read(&mut [0]).unwrap(), 0);
                });
            }
        });
    }
}

#[test]
fn a_direction_goes_on_while_the_other_is_stalled_or_closed() {
    for engine in engines() {
        let rig = Rig::start(engine);
        let (stalled, closed) = (rig.pairs(), rig.pairs());
        let sent = stalled.each_ref().map(|[from, _]| stall(from));
        closed.iter().for_each(|[from, to]| ends(from, to));
        for pause in [PAUSE, Duration::ZERO] {
            for [from, to] in stalled.iter().chain(&closed) {
                passes(to, from, b"the other way");
            }
            thread::sleep(pause);
        }
        for ([from, to], sent) in stalled.iter().zip(sent) {
            receives(to, &vec![7; sent]);
            ends(from, to);
        }
        let fds = rig.relay.fds();
        stalled
            .iter()
            .chain(&closed)
            .for_each(|[from, to]| ends(to, from));
        wait_until("the fds are closed", || rig.relay.fds() <= fds - 8);
    }
}

#[test]
fn a_reset_of_one_side_resets_the_other() {
    for engine in engines() {
        let rig = Rig::start(engine);
        let [silent, busy, closed, stalled] = [(); 4].map(|()| rig.pairs());
        stalled.iter().for_each(|[from, _]| _ = stall(from));
        closed.iter().for_each(|[from, to]| ends(from, to));
        busy.iter().for_each(|[from, to]| passes(from, to, b"x"));
        let fds = rig.relay.fds();
        let pairs = [silent, busy, closed, stalled].into_iter().flatten();
        let others = Vec::from_iter(pairs.map(|[from, to]| {
            sockopt::set_socket_linger(&from, Some(Duration::ZERO)).unwrap();
            to
        }));
        for other in others {
            let mut error = None;
            wait_until("the reset arrives", || {
                error = other.take_error().unwrap().map(|error| error.kind());
                error.is_some()
            });
            assert!(matches!(
                error,
                Some(ErrorKind::ConnectionReset | ErrorKind::BrokenPipe)
            ));
        }
        wait_until("the fds are closed", || rig.relay.fds() <= fds - 16);
    }
}

/// 10,000 connections take 20,000 fds on each side, or as many as the hard limit leaves.
#[test]
fn holds_10_000_idle_connections_in_the_default_locked_memory() {
    const SPARE_FDS: u64 = 32;
    // The other tests of this process need fds too.
    if std::env::var_os("COSY_ALONE").is_none() {
        let name = "relay::holds_10_000_idle_connections_in_the_default_locked_memory";
        let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
        let printed = alone
            .args(["--exact", name, "--nocapture"])
            .env("COSY_ALONE", "1")
            .run()
            .printed();
        let printed = String::from_utf8(printed).unwrap();
        println!("{printed}");
        return assert!(printed.contains("1 passed"));
    }
    let hard = || getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX);
    let wanted = Some(hard().max(20_000 + SPARE_FDS));
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: wanted,
            maximum: wanted,
        },
    );
    let count = scaled(10_000).min(((hard() - SPARE_FDS) / 2) as usize);
    println!("{count} connections");
    for engine in engines() {
        let rig = Rig::start(engine);
        let (fds, mut clients, mut servers) = (rig.relay.fds(), Vec::new(), Vec::new());
        while clients.len() < count {
            let len = count.min(clients.len() + 100);
            clients.resize_with(len, || rig.relay.connect());
            servers.resize_with(len, || rig.accept());
        }
        assert!(rig.relay.fds() >= fds + 2 * count);
        assert!(rig.relay.memory() < 8192 + 4 * count as u64);
        // Each is alive in both directions.
        for (clients, servers) in clients.chunks(100).zip(servers.chunks(100)) {
            for mut end in clients.iter().zip(servers).flat_map(<[_; 2]>::from) {
                end.write_all(b"x").unwrap();
            }
            for mut end in clients.iter().chain(servers) {
                let mut byte = [0];
                end.read_exact(&mut byte).unwrap();
                assert_eq!(&byte, b"x");
            }
        }
        assert!(rig.relay.memory() < 16_384 + 4 * count as u64);
        // All end at once, which is more runs than there is locked memory for.
        for client in &clients {
            client.shutdown(Shutdown::Write).unwrap();
        }
        for server in servers {
            assert_eq!(std::io::read_to_string(server).unwrap(), "");
        }
        for client in clients {
            assert_eq!(std::io::read_to_string(client).unwrap(), "");
        }
        // The kernel engine keeps an fd for the program, and the ring's thread has some.
        wait_until("the fds are closed", || rig.relay.fds() <= fds + 8);
    }
}

#[test]
fn names_an_upstream_that_refuses() {
    for engine in engines() {
        // The port is taken, and nobody listens on it.
        let rig = Rig::start(engine);
        let holder = rig.relay.connect();
        let deaf = holder.local_addr().unwrap().to_string();
        let relay = Server::start(example("relay", engine, "/").args(["127.0.0.1:0", &deaf]));
        assert_eq!([relay.exchange(b""), relay.exchange(b"")], [b""; 2]);
        assert!(
            relay
                .stop()
                .ends_with(&format!("relay: {deaf}: Connection refused\n"))
        );
    }
}
