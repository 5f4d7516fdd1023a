//! Sockets' addresses, and messages that carry one.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::thread;
use std::time::Duration;

use crate::support::{PATIENCE, async_runners, poll_once, runners};
use crate::twins::{Ending, value};

twins! {
    pub fn exchange(any: SocketAddr) -> Result<([u8; 8], [usize; 4], [bool; 5])> {
        let (server, client) = (UdpSocket::bind(any)?, UdpSocket::bind((any.ip(), 0))?);
        let (near, far) = (client.local_addr()?, server.local_addr()?);
        let unconnected = client.peer_addr().is_err_and(|error| error.kind() == ErrorKind::NotConnected);
        let mut text = [0; 8];
        client.send_to(b"hello", far)?;
        client.send_to(b"", &far)?;
        client.send_to(b"dropped", far)?;
        let (peeked, first) = server.peek_from(&mut text[..2])?;
        let (cut, second) = server.recv_from(&mut text[2..5])?;
        let (empty, _) = server.recv_from(&mut text)?;
        let (none, third) = server.recv_from(&mut [])?;
        client.connect(far)?;
        server.send_to(b"ok", third)?;
        client.recv(&mut text[6..])?;
        let facts = [unconnected, first == near, second == near, client.peer_addr()? == far, far.ip() == any.ip()];
        Ok((text, [peeked, cut, empty, none], facts))
    }

    pub fn stream(any: SocketAddr) -> Result<[bool; 3]> {
        let listener = TcpListener::bind(any)?;
        let address = listener.local_addr()?;
        let client = TcpStream::connect((address.ip(), address.port()))?;
        let (server, peer) = listener.accept()?;
        let facts = [client.local_addr()? == peer, server.peer_addr()? == peer, client.peer_addr()? == address];
        drop((server, client, listener));
        // Its connection lingers, so this needs `SO_REUSEADDR`.
        TcpListener::bind(address)?;
        Ok(facts)
    }

    pub fn bind(address: SocketAddr, udp: bool) -> Result<()> {
        if udp { drop(UdpSocket::bind(address)?) } else { drop(TcpListener::bind(address)?) }
        Ok(())
    }

    pub fn send(socket: &UdpSocket, bytes: &[u8], to: SocketAddr) -> Result<Option<i32>> {
        Ok(socket.send_to(bytes, to).err().and_then(|error| error.raw_os_error()))
    }

    pub fn receive(socket: &UdpSocket, into: &mut [u8]) -> Result<(usize, SocketAddr)> {
        socket.recv_from(into)
    }

    pub fn describe(mut address: SocketAddr) -> Result<(String, SocketAddr, [bool; 3])> {
        let ip = address.ip();
        let bits = match ip.to_canonical() {
            IpAddr::V4(ip) => ip.to_bits() as u128,
            IpAddr::V6(ip) => ip.to_bits(),
        };
        address.set_port(address.port() ^ 1);
        let facts = [ip.is_loopback(), ip.is_ipv4(), ip == IpAddr::from([127, 0, 0, 1])];
        Ok((format!("{address:>30} {ip:?} {bits:x}"), SocketAddr::new(ip, 9), facts))
    }

    pub fn literals() -> Result<[SocketAddr; 4]> {
        Ok([
            SocketAddr::from(([127, 0, 200, 1], 80)),
            SocketAddr::from((Ipv4Addr::LOCALHOST, 81)),
            SocketAddr::from((Ipv6Addr::LOCALHOST, 82)),
            SocketAddr::from(([0xfe80u16, 0, 0, 0, 0, 0, 2, 0xffff], 83)),
        ])
    }
}

cosy::cosy! {
    /// Answers each datagram with its number and its text in capitals, until an empty one comes.
    fn serve(socket: &UdpSocket) -> Result<u32> {
        let (mut request, mut reply, mut served) = ([0; 1500], [0; 1600], 0);
        loop {
            let (len, peer) = socket.recv_from(&mut request)?;
            if len == 0 {
                return Ok(served);
            }
            served += 1;
            request[..len].make_ascii_uppercase();
            let mut out = Cursor::new(&mut reply[..]);
            write!(out, "{served} {peer} ")?;
            out.write_all(&request[..len])?;
            let len = out.position() as usize;
            socket.send_to(&reply[..len], peer)?;
        }
    }
}

fn loopbacks() -> [SocketAddr; 2] {
    ["127.0.0.1:0", "[::1]:0"].map(|text| text.parse().unwrap())
}

fn bound(any: SocketAddr) -> (UdpSocket, SocketAddr) {
    let socket = UdpSocket::bind(any).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

#[test]
fn datagrams_keep_their_bounds_and_senders() {
    for any in loopbacks() {
        let expected = value((*b"hehel\0ok", [2, 3, 0, 0], [true; 5]));
        assert_eq!(agree_every_way!(exchange(any)), expected);
    }
}

#[test]
fn a_listener_binds_and_streams_know_both_ends() {
    for any in loopbacks() {
        assert_eq!(agree_every_way!(stream(any)), value([true; 3]));
    }
}

#[test]
fn errors_are_those_of_std() {
    let [v4, v6] = loopbacks();
    let ((socket, taken), (_other, other)) = (bound(v4), bound(v6));
    let listener = TcpListener::bind(v4).unwrap();
    for (address, udp) in [(taken, true), (listener.local_addr().unwrap(), false)] {
        assert_eq!(
            agree!(bind(address, udp)),
            Ending::Error(ErrorKind::AddrInUse)
        );
    }
    assert_eq!(
        agree_every_way!(send(&socket, &[0; 70_000], taken)),
        value(Some(libc::EMSGSIZE))
    );
    assert_eq!(
        agree!(send(&socket, b"x", other)),
        value(Some(libc::EAFNOSUPPORT))
    );

    socket
        .set_read_timeout(Some(Duration::from_millis(5)))
        .unwrap();
    for runner in runners() {
        let error = runner
            .run(optimised::receive(&socket, &mut [0; 4]))
            .unwrap_err();
        assert_eq!(error.kind(), cosy::ErrorKind::TimedOut);
    }
    // The call reports that the socket is not connected, and shuts it down all the same.
    _ = rustix::net::shutdown(&socket, rustix::net::Shutdown::Read);
    assert_eq!(
        agree_every_way!(receive(&socket, &mut [0; 4])),
        Ending::Error(ErrorKind::InvalidInput)
    );
}

#[test]
fn addresses_are_taken_apart_and_shown() {
    let longest = "[ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff%4294967295]:65534";
    for text in [
        "127.0.0.1:80",
        "10.200.0.9:0",
        "[::1]:443",
        "[::ffff:1.2.3.4]:5",
        longest,
    ] {
        let address: SocketAddr = text.parse().unwrap();
        assert!(matches!(agree!(describe(address)), Ending::Value(_)));
    }
    assert!(matches!(agree!(literals()), Ending::Value(_)));
}

#[test]
fn a_receive_changes_only_its_bytes_of_a_slice() {
    let ((server, to), (client, from)) = (bound(loopbacks()[0]), bound(loopbacks()[0]));
    for runner in runners() {
        let mut bytes = [7; 5000];
        client.send_to(b"abc", to).unwrap();
        let received = runner.run(optimised::receive(&server, &mut bytes));
        assert_eq!(received.unwrap(), (3, from));
        assert!(bytes.starts_with(b"abc") && bytes[3..] == [7; 4997]);
    }
}

#[test]
fn a_dropped_receive_takes_no_later_datagram() {
    let ((server, to), (client, _)) = (bound(loopbacks()[0]), bound(loopbacks()[0]));
    for runner in async_runners() {
        let mut bytes = [0; 8];
        runner.block_on(async {
            let mut run = runner.start(optimised::receive(&server, &mut bytes));
            assert!(poll_once(&mut run).is_pending());
            tokio::time::sleep(Duration::from_millis(5)).await;
            client.send_to(b"kept", to).unwrap();
            tokio::time::sleep(Duration::from_millis(5)).await;
        });
        assert_eq!(server.recv(&mut bytes).unwrap(), 4);
    }
}

#[test]
fn a_server_answers_each_client() {
    for (runner, any) in runners().zip(loopbacks().into_iter().cycle()) {
        let ((server, to), clients) = (bound(any), [bound(any), bound(any)]);
        let asking = thread::spawn(move || {
            let replies = Vec::from_iter((0..40).map(|index| {
                let ((client, from), mut reply) = (&clients[index % 2], [0; 100]);
                client.send_to(b"ping", to).unwrap();
                let (len, sender) = client.recv_from(&mut reply).unwrap();
                let expected = format!("{} {from} PING", index + 1);
                ((reply[..len].to_vec(), sender), (expected.into_bytes(), to))
            }));
            clients[0].0.send_to(b"", to).unwrap();
            replies
        });
        assert_eq!(runner.run(serve(&server)).unwrap(), 40);
        for (reply, expected) in asking.join().unwrap() {
            assert_eq!(reply, expected);
        }
    }
}

cosy::cosy! {
    /// Each strand waits with room for an address, while the other stores its own.
    fn hear_both(sockets: &[UdpSocket], to: [SocketAddr; 2]) -> Result<[SocketAddr; 2]> {
        let hear = |index: usize| -> Result<SocketAddr> {
            sockets[index].send_to(b"?", to[index])?;
            Ok(sockets[index].recv_from(&mut [0; 4])?.1)
        };
        thread::scope(|scope| {
            let (first, second) = (scope.spawn(|| hear(0)), scope.spawn(|| hear(1)));
            Ok([first.join().unwrap()?, second.join().unwrap()?])
        })
    }
}

#[test]
fn strands_keep_their_addresses_apart() {
    let [[first, second], [far_first, far_second]] = [0, 1].map(|_| loopbacks().map(bound));
    let (sockets, to) = ([first.0, second.0], [far_first.1, far_second.1]);
    for runner in runners() {
        thread::scope(|scope| {
            scope.spawn(|| {
                let far = [&far_second.0, &far_first.0];
                for (socket, (_, asker)) in far.map(|it| (it, it.recv_from(&mut [0]).unwrap())) {
                    socket.send_to(b"!", asker).unwrap();
                }
            });
            assert_eq!(runner.run(hear_both(&sockets, to)).unwrap(), to);
        });
    }
}
