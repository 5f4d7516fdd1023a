//! Steps on sockets and pipes, and on the clock.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::support::runners;
use crate::twins::{Ending, value};

twins! {
    pub fn tcp(listener: &TcpListener, address: SocketAddr) -> Result<([u8; 9], [u8; 6])> {
        let mut client = TcpStream::connect_timeout(&address, Duration::from_secs(60))?;
        let (mut server, peer) = listener.accept()?;
        let mut text = [0; 9];
        let idle = server.try_read(&mut text).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        let quiet = !server.wait_readable(Some(Duration::from_millis(1)))?;
        client.set_nodelay(true)?;
        client.write_all_more(b"ab")?;
        client.write_all_zero_copy(b"cd")?;
        client.wait_writable(None)?;
        client.try_write(b"ef")?;
        write!(client, "{}", 12)?;
        client.shutdown(Shutdown::Write)?;
        server.peek(&mut text[8..])?;
        server.read_exact(&mut text[..8])?;
        let ended = server.read(&mut [0])? == 0;
        let broken = client.write(b"x").is_err_and(|error| error.kind() == ErrorKind::BrokenPipe);
        let is_other = peer != address && peer.port() != 0;
        Ok((text, [idle as u8, quiet as u8, ended as u8, broken as u8, is_other as u8, peer.is_ipv4() as u8]))
    }

    pub fn connect(port: u16) -> Result<SocketAddr> {
        let address = SocketAddr::from(([127, 0, 0, 1], port));
        TcpStream::connect(address)?;
        Ok(address)
    }

    pub fn same_address(address: SocketAddr) -> Result<(SocketAddr, u16, bool)> {
        Ok((address, address.port(), address.is_ipv6()))
    }

    pub fn unix(listener: &UnixListener, path: &Path) -> Result<[u8; 3]> {
        let mut received = [0; 3];
        for byte in 1..=3 {
            UnixStream::connect(path)?.write_all(&[byte])?;
        }
        listener.accept()?.0.read_exact(&mut received[..1])?;
        for (index, stream) in listener.incoming().take(2).enumerate() {
            stream?.read_exact(&mut received[index + 1..][..1])?;
        }
        Ok(received)
    }

    pub fn udp(socket: &UdpSocket) -> Result<(usize, usize, [u8; 4])> {
        let mut text = [0; 4];
        socket.send(b"abc")?;
        socket.send(b"d")?;
        Ok((socket.recv(&mut text)?, socket.recv(&mut text)?, text))
    }

    pub fn sleeps(time: Duration) -> Result<(bool, bool, bool)> {
        let start = Instant::now();
        let deadline = start + time;
        thread::sleep(time);
        Ok((start.elapsed() >= time, Instant::now() >= deadline, (start - deadline).is_zero()))
    }
}

cosy::cosy! {
    fn receive(mut socket: &UnixStream, buffer: &mut [u8], filled: &mut usize, patience: Duration) -> Result<()> {
        socket.set_read_timeout(Some(patience))?;
        while *filled < buffer.len() {
            *filled += socket.read(&mut buffer[*filled..])?;
        }
        Ok(())
    }

    fn flood(socket: &mut UnixStream) -> Result<bool> {
        socket.set_write_timeout(Some(Duration::from_millis(5)))?;
        loop {
            if let Err(error) = socket.write_all(&[0; 65536]) {
                return Ok(error.kind() == ErrorKind::WouldBlock);
            }
        }
    }

    /// The second socket takes the slot of the first, but not its timeout.
    fn timeout_ends_with_its_socket(listener: &UnixListener) -> Result<(bool, u8)> {
        let mut byte = [0];
        let (mut first, _) = listener.accept()?;
        first.set_read_timeout(Some(Duration::from_nanos(1)))?;
        let expired = first.read_exact(&mut byte).is_err();
        drop(first);
        let (mut second, _) = listener.accept()?;
        second.write_all(b"?")?;
        second.read_exact(&mut byte)?;
        Ok((expired, byte[0]))
    }

    fn send_file(file: &mut File, socket: &mut UnixStream) -> Result<u64> {
        let sent = io::copy(file, socket)?;
        socket.shutdown(Shutdown::Write)?;
        Ok(sent)
    }

    fn now() -> Option<Duration> {
        SystemTime::now().duration_since(UNIX_EPOCH).ok()
    }
}

#[test]
fn tcp_steps_do_what_the_syscalls_do() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    assert_eq!(
        agree!(tcp(&listener, address)),
        value((b"abcdef12a", [1; 6]))
    );
    assert_eq!(agree!(connect(address.port())), value(address));
}

#[test]
fn a_port_without_a_listener_refuses() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let port = client.local_addr().unwrap().port();
    assert_eq!(
        agree!(connect(port)),
        Ending::Error(ErrorKind::ConnectionRefused)
    );
}

#[test]
fn addresses_of_both_families_come_back_whole() {
    for text in ["127.0.0.2:258", "[fe80::1:2%7]:65535"] {
        let address: SocketAddr = text.parse().unwrap();
        assert_eq!(
            agree!(same_address(address)),
            value((address, address.port(), address.is_ipv6()))
        );
    }
}

#[test]
fn unix_sockets_connect_by_path() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("socket");
    let listener = UnixListener::bind(&path).unwrap();
    assert_eq!(agree!(unix(&listener, &path)), value([1, 2, 3]));
    assert_eq!(
        agree!(unix(&listener, &dir.path().join("x".repeat(108)))),
        Ending::Error(ErrorKind::InvalidInput)
    );
}

#[test]
fn datagrams_keep_their_bounds() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(socket.local_addr().unwrap()).unwrap();
    assert_eq!(agree!(udp(&socket)), value((3, 1, b"dbc\0")));
}

#[test]
fn a_timeout_loses_none_of_the_bytes_before_it() {
    for runner in runners() {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        peer.write_all(b"abc").unwrap();
        let (mut buffer, mut filled) = ([0; 8], 0);
        let error = runner
            .run(receive(
                &ours,
                &mut buffer,
                &mut filled,
                Duration::from_millis(5),
            ))
            .unwrap_err();
        assert_eq!(error.kind(), cosy::ErrorKind::TimedOut);
        assert_eq!(&buffer[..filled], b"abc");

        let error = runner
            .run(receive(&ours, &mut buffer, &mut filled, Duration::ZERO))
            .unwrap_err();
        assert_eq!(error.io_kind(), ErrorKind::InvalidInput);
        assert!(runner.run(flood(&ours)).unwrap());
    }
}

#[test]
fn a_new_socket_has_no_timeout() {
    for runner in runners() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("socket");
        let listener = UnixListener::bind(&path).unwrap();
        let [_silent, mut slow] = [(); 2].map(|()| UnixStream::connect(&path).unwrap());
        let peer = thread::spawn(move || {
            slow.read_exact(&mut [0]).unwrap();
            thread::sleep(Duration::from_millis(20));
            slow.write_all(b"!").unwrap();
        });
        assert_eq!(
            runner.run(timeout_ends_with_its_socket(&listener)).unwrap(),
            (true, b'!')
        );
        peer.join().unwrap();
    }
}

#[test]
fn a_file_arrives_whole_over_a_socket() {
    let content: Vec<u8> = (0..200_001).map(|index| (index % 251) as u8).collect();
    let mut file: File = tempfile::tempfile().unwrap();
    file.write_all(&content).unwrap();
    for runner in runners() {
        file.rewind().unwrap();
        let (ours, peer) = UnixStream::pair().unwrap();
        let reader = thread::spawn(move || {
            std::io::BufReader::new(peer)
                .bytes()
                .collect::<Result<Vec<u8>, _>>()
        });
        assert_eq!(runner.run(send_file(&file, &ours)).unwrap(), 200_001);
        assert_eq!(reader.join().unwrap().unwrap(), content);
    }
}

#[test]
fn clocks_move_forward_over_a_sleep() {
    assert_eq!(
        agree!(sleeps(Duration::from_millis(3))),
        value((true, true, true))
    );
    for runner in runners() {
        let before = SystemTime::now();
        let during = UNIX_EPOCH + runner.run(now()).unwrap().unwrap();
        assert!(before <= during && during <= SystemTime::now());
    }
}
