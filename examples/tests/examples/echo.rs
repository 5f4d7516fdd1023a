//! The example `echo`.

use std::io::{Read, Write};

use rustix::process::Resource;

use crate::server::Server;
use crate::support::*;

#[test]
fn one_run_outlives_its_clients() {
    for engine in engines() {
        let server = Server::start(example("echo", engine, "/").args(["127.0.0.1:0", "1"]));
        server.vanish_after(b"gone");
        for len in [0, 5, 1_000_000] {
            assert!(server.exchange(&noise(len)) == noise(len));
        }
        assert_eq!(server.stop(), format!("echo: on the {engine} engine\n"));
    }
}

#[test]
fn serves_more_clients_than_it_has_fds() {
    for engine in engines() {
        let mut echo = example("echo", engine, "/");
        let server = Server::start(echo.arg("127.0.0.1:0").limit(Resource::Nofile, 24));
        let clients: Vec<_> = (0..60).map(|_| server.connect()).collect();
        std::thread::scope(|scope| {
            for (index, mut client) in (0u8..).zip(clients) {
                scope.spawn(move || {
                    let mut reply = [0];
                    client.write_all(&[index]).unwrap();
                    client.read_exact(&mut reply).unwrap();
                    assert_eq!(reply, [index]);
                });
            }
        });
    }
}
