//! The example `proxy`.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use cosy::Engine;
use rustix::process::Resource;

use crate::server::Server;
use crate::support::*;

fn frame(len: usize) -> Vec<u8> {
    [(len as u32).to_be_bytes().to_vec(), noise(len)].concat()
}

/// Echoes, and answers the end of a client's stream with one more frame.
fn upstream() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let echo = |stream: TcpStream| {
        io::copy(&mut &stream, &mut &stream).and_then(|_| (&stream).write_all(&frame(3)))
    };
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || echo(stream));
        }
    });
    address
}

fn start(engine: Engine, upstream: SocketAddr, fds: u64) -> Server {
    let mut proxy = example("proxy", engine, "/");
    proxy.args(["127.0.0.1:0", &upstream.to_string()]);
    Server::start(proxy.limit(Resource::Nofile, fds))
}

fn round_trip(client: &mut TcpStream) -> io::Result<()> {
    let mut reply = [0; 260];
    client.write_all(&frame(256))?;
    client.read_exact(&mut reply)?;
    assert_eq!(*frame(256), reply);
    Ok(())
}

#[test]
fn relays_frames_of_any_size_and_a_half_close() {
    let lens = [0, 1, 256, 15_355, 15_356, 15_357, 0, 1_000_000, 7];
    let frames = lens.map(frame).concat();
    for engine in engines() {
        let server = start(engine, upstream(), 1024);
        assert!(server.exchange(&frames) == [&*frames, &frame(3)].concat());
        // A frame that is cut short does not reach the upstream.
        let cut = [frame(9), frame(256)[..100].to_vec()].concat();
        assert_eq!(server.exchange(&cut), [frame(9), frame(3)].concat());
    }
}

#[test]
fn a_frame_may_pause_for_longer_than_a_run_waits() {
    for engine in engines() {
        let server = start(engine, upstream(), 1024);
        let cuts = [(256, 2), (256, 100), (40_000, 20_000)];
        let clients = cuts.map(|(len, cut)| {
            let mut client = server.connect();
            client.write_all(&frame(len)[..cut]).unwrap();
            client
        });
        std::thread::sleep(Duration::from_millis(2500));
        for (mut client, (len, cut)) in clients.into_iter().zip(cuts) {
            let mut reply = vec![0; len + 4];
            client.write_all(&frame(len)[cut..]).unwrap();
            client.read_exact(&mut reply).unwrap();
            assert!(reply == frame(len));
            round_trip(&mut client).unwrap();
        }
    }
}

#[test]
fn more_clients_than_seats_are_served_and_leave_nothing_behind() {
    for engine in engines() {
        let server = start(engine, upstream(), 1024);
        let mut bystander = server.connect();
        round_trip(&mut bystander).unwrap();
        let fds = server.fds();
        server.vanish_after(&[0xff; 100]);
        let mut clients: Vec<_> = (0..150).map(|_| server.connect()).collect();
        clients.iter_mut().try_for_each(round_trip).unwrap();
        drop(clients);
        wait_until("the fds are closed", || server.fds() <= fds);
        round_trip(&mut bystander).unwrap();
    }
}

#[test]
fn survives_a_lack_of_fds_and_of_the_upstream() {
    for engine in engines() {
        let server = start(engine, upstream(), 32);
        let crowd: Vec<_> = (0..40).map(|_| server.connect()).collect();
        wait_until("the fds run out", || server.fds() >= 31);
        drop(crowd);
        wait_until("it serves again", || {
            round_trip(&mut server.connect()).is_ok()
        });

        // The port is taken, and nobody listens on it.
        let holder = server.connect();
        let deaf = holder.local_addr().unwrap();
        let server = start(engine, deaf, 1024);
        assert_eq!([server.exchange(b""), server.exchange(b"")], [b""; 2]);
        assert!(
            server
                .stop()
                .ends_with(&format!("proxy: {deaf}: Connection refused\n"))
        );
    }
}
