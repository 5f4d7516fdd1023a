//! Serves static files on one keep-alive connection.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use cosy::cosy;

use crate::support::{PATIENCE, runners};

cosy! {
    /// The path of a plain GET request.
    fn target(head: &[u8]) -> Option<&Path> {
        let line = &head[..head.find(b"\r\n")?];
        let path = line.strip_prefix(b"GET /")?.strip_suffix(b" HTTP/1.1")?;
        let is_plain = !path.iter().any(|byte| matches!(byte, b'%' | b'?'));
        is_plain.then(|| Path::new(OsStr::from_bytes(path)))
    }

    fn respond(mut socket: &TcpStream, root: &File, path: &Path) -> Result<()> {
        let file = match root.open_beneath(path) {
            Ok(file) => file,
            Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EXDEV)) => {
                return socket.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n");
            }
            Err(error) => return Err(error),
        };
        let len = file.metadata()?.len();
        let mut head = [0u8; 128];
        let mut out = Cursor::new(&mut head[..]);
        write!(out, "HTTP/1.1 200 OK\r\nContent-Length: {len}\r\n\r\n")?;
        let end = out.position() as usize;
        socket.write_all_more(&head[..end])?;
        io::copy(&mut file.take(len), &mut socket)?;
        Ok(())
    }

    /// Serves until the client leaves or idles, or gives the count of unread bytes in `buffer`
    /// when a request is for Rust to handle.
    fn serve(mut socket: &TcpStream, root: &File, buffer: &mut [u8], idle: Duration) -> Result<Option<usize>> {
        socket.set_read_timeout(Some(idle))?;
        let mut filled = 0;
        loop {
            while let Some(at) = buffer[..filled].find(b"\r\n\r\n") {
                let end = at + 4;
                let Some(path) = target(&buffer[..end]) else { return Ok(Some(filled)) };
                respond(socket, root, path)?;
                buffer.copy_within(end..filled, 0);
                filled -= end;
            }
            if filled == buffer.len() {
                return Ok(Some(filled));
            }
            match socket.read(&mut buffer[filled..]) {
                Ok(0) => return Ok(None),
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }
}

const HELLO: &str = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";
const MISSING: &str = "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n";

fn get(path: &str) -> String {
    format!("GET /{path} HTTP/1.1\r\nHost: test\r\n\r\n")
}

/// Serves one client on every engine, and checks what is handed back.
fn with_client(idle: Duration, handed_back: Option<&str>, client: impl Fn(&TcpStream) + Sync) {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("root")).unwrap();
    for (name, content) in [
        ("secret", "no"),
        ("root/hello", "hello"),
        ("root/large", &"x".repeat(200_001)),
    ] {
        fs::write(dir.path().join(name), content).unwrap();
    }
    let root = File::open(dir.path().join("root")).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for runner in runners() {
        let peer = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        thread::scope(|scope| {
            let (socket, mut buffer) = (listener.accept().unwrap().0, [0; 256]);
            scope.spawn(|| client(&peer));
            let unread = runner
                .run(serve(&socket, &root, &mut buffer, idle))
                .unwrap();
            assert_eq!(
                unread.map(|len| &buffer[..len]),
                handed_back.map(str::as_bytes)
            );
        });
    }
}

#[test]
fn pipelined_and_split_requests_are_answered_in_order() {
    with_client(PATIENCE, None, |mut peer| {
        let requests = ["hello", "large", "../secret", "missing", "hello"]
            .map(get)
            .concat();
        let (first, rest) = requests.split_at(get("hello").len() + 7);
        peer.write_all(first.as_bytes()).unwrap();
        let mut answer = [0; HELLO.len()];
        peer.read_exact(&mut answer).unwrap();
        assert_eq!(answer, HELLO.as_bytes());
        peer.write_all(rest.as_bytes()).unwrap();
        peer.shutdown(Shutdown::Write).unwrap();
        let large =
            "HTTP/1.1 200 OK\r\nContent-Length: 200001\r\n\r\n".to_owned() + &"x".repeat(200_001);
        assert!(io::read_to_string(peer).unwrap() == [&large, MISSING, MISSING, HELLO].concat());
    });
}

#[test]
fn an_unusual_request_is_handed_back_with_what_follows_it() {
    let unusual = "POST /form HTTP/1.1\r\n\r\nbody";
    with_client(PATIENCE, Some(unusual), |mut peer| {
        peer.write_all((get("hello") + unusual).as_bytes()).unwrap();
        assert_eq!(io::read_to_string(peer).unwrap(), HELLO);
    });
}

#[test]
fn an_idle_client_is_let_go() {
    with_client(Duration::from_millis(10), None, |peer| {
        assert_eq!(io::read_to_string(peer).unwrap(), "")
    });
}
