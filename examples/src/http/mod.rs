//! A static HTTP server. A compound serves each busy connection, and Rust does the rest.

mod compounds;
mod request;

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use cosy::{LocalRing, Shared};
use rustix::net::SendFlags;
use tokio::io::Interest;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};

use self::compounds::{HEAD_BYTES, REQUEST_BYTES};
use self::request::{Request, Status};
use crate::net;

/// How many connections may have a run at once. Their windows take half of the usual locked memory.
/// The others are served by Rust until a seat is free.
const SEATS: usize = 256;
/// How long a run waits for the next request before it gives up its seat.
const LINGER: Duration = Duration::from_secs(2);
/// How long a connection that the server closes is still read.
const FAREWELL: Duration = Duration::from_secs(2);

struct Server {
    ring: LocalRing,
    root: Shared<File>,
    idle: Duration,
    seats: Semaphore,
}

/// Serves the files beneath the folder `root`. A client that makes no progress for `idle` is
/// dropped. It spawns local tasks, so it needs tokio-uring or a `LocalSet`.
pub async fn serve(
    ring: LocalRing,
    listener: TcpListener,
    root: File,
    idle: Duration,
) -> io::Result<Infallible> {
    let server = Rc::new(Server {
        ring,
        root: Shared::new(root),
        idle,
        seats: Semaphore::new(SEATS),
    });
    let spawn = |client| {
        let connection = Connection {
            server: server.clone(),
            client: Shared::new(client),
            input: Vec::new(),
        };
        // An error ends its own connection, and there is nobody to tell.
        tokio::task::spawn_local(connection.serve());
    };
    net::accept_all(listener, spawn).await
}

struct Connection {
    server: Rc<Server>,
    client: Shared<TcpStream>,
    /// What has been read and not answered. An idle connection has no buffer.
    input: Vec<u8>,
}

impl Connection {
    async fn serve(mut self) -> io::Result<()> {
        let mut idle = self.server.idle;
        loop {
            if self.input.is_empty() {
                self.input = Vec::new();
                timeout(idle, self.read()).await??;
            }
            self.run_compound().await?;
            idle = self.server.idle;
            if self.input.is_empty() {
                idle = idle.saturating_sub(LINGER);
            } else if !Box::pin(self.answer_next()).await? {
                return self.close().await;
            }
        }
    }

    /// Lets the compound answer what it can. It leaves no input only after it has lingered.
    async fn run_compound(&mut self) -> io::Result<()> {
        let (server, filled) = (&*self.server, self.input.len());
        let (Ok(_seat), ..=REQUEST_BYTES) = (server.seats.try_acquire(), filled) else {
            return Ok(());
        };
        self.input.resize(REQUEST_BYTES, 0);
        let (input, linger) = (&mut self.input, LINGER.min(server.idle));
        let run = compounds::serve(
            &self.client,
            &server.root,
            input,
            filled,
            linger,
            server.idle,
        );
        let unanswered = Box::pin(server.ring.run(run)).await?;
        let (start, end) = unanswered.ok_or(ErrorKind::UnexpectedEof)?;
        self.input.truncate(end);
        self.input.drain(..start);
        Ok(())
    }

    /// Answers one request of any kind, and returns whether another may follow.
    async fn answer_next(&mut self) -> io::Result<bool> {
        let deadline = Instant::now() + self.server.idle;
        let status = loop {
            match Request::parse(&self.input) {
                Ok(Some((request, len))) => {
                    self.input.drain(..len);
                    self.answer(&request).await?;
                    return Ok(request.keep_alive);
                }
                Ok(None) => match timeout_at(deadline, self.read()).await {
                    Ok(read) => read?,
                    Err(_) => break "408 Request Timeout",
                },
                Err(status) => break status,
            }
        };
        let with_body = !self.input.starts_with(b"HEAD ");
        self.refuse(status, "Connection: close\r\n", with_body)
            .await?;
        Ok(false)
    }

    async fn answer(&self, request: &Request) -> io::Result<()> {
        let connection = match (request.keep_alive, request.old) {
            (false, _) => "Connection: close\r\n",
            (true, true) => "Connection: keep-alive\r\n",
            (true, false) => "",
        };
        let with_body = request.method != "HEAD";
        let mut head = vec![0; HEAD_BYTES];
        let (file, size, head_len) = match self.open(request, &mut head).await {
            Ok(opened) => opened,
            Err((status, field)) => {
                return self.refuse(status, &(field + connection), with_body).await;
            }
        };
        head.truncate(head_len - "\r\n".len());
        head.extend(connection.bytes().chain(*b"\r\n"));
        if !with_body || size == 0 {
            return self.send(&head, SendFlags::empty()).await;
        }
        self.send(&head, SendFlags::MORE).await?;
        let (file, mut offset) = (Shared::new(file), 0);
        loop {
            let run = compounds::send_some(&self.client, &file, offset, size);
            offset = self.server.ring.run(run).await?;
            if offset == size {
                return Ok(());
            }
            self.writable().await?;
        }
    }

    /// Opens the file that `request` asks for, or gives a status and the field that goes with it.
    async fn open(
        &self,
        request: &Request,
        head: &mut [u8],
    ) -> Result<(File, u64, usize), (Status, String)> {
        if !matches!(&*request.method, "GET" | "HEAD") {
            return Err(("405 Method Not Allowed", "Allow: GET, HEAD\r\n".into()));
        }
        let path = request.file().map_err(|status| (status, String::new()))?;
        let run = compounds::open(&self.server.root, &path, head);
        self.server.ring.run(run).await.map_err(|error| {
            if error.errno() == libc::EISDIR && !request.is_for_index() {
                let location = format!("Location: /{}/{}\r\n", request.path, request.query);
                return ("301 Moved Permanently", location);
            }
            (status_of(error.errno()), String::new())
        })
    }

    async fn refuse(&self, status: Status, fields: &str, with_body: bool) -> io::Result<()> {
        let (date, body) = (
            httpdate::fmt_http_date(SystemTime::now()),
            format!("{status}\n"),
        );
        let response = format!(
            "HTTP/1.1 {status}\r\nDate: {date}\r\nContent-Length: {}\r\n\
             Content-Type: text/plain\r\n{fields}\r\n{}",
            body.len(),
            if with_body { &body } else { "" },
        );
        self.send(response.as_bytes(), SendFlags::empty()).await
    }

    /// Closing with unread input would reset the connection, and could lose the last response.
    async fn close(&mut self) -> io::Result<()> {
        self.client.shutdown(Shutdown::Write)?;
        let deadline = Instant::now() + FAREWELL;
        while Instant::now() < deadline {
            self.input.clear();
            timeout_at(deadline, self.read()).await??;
        }
        Ok(())
    }

    /// Adds at least one byte to the input. The end of the stream is an error.
    async fn read(&mut self) -> io::Result<()> {
        // A client that always has more to say must not keep the thread.
        tokio::task::coop::consume_budget().await;
        while !self.try_read()? {
            net::ready(&self.client, Interest::READABLE).await?;
        }
        Ok(())
    }

    fn try_read(&mut self) -> io::Result<bool> {
        let mut buffer = [0; REQUEST_BYTES];
        match (&*self.client).read(&mut buffer) {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Ok(n) => {
                self.input.extend(&buffer[..n]);
                Ok(true)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn send(&self, mut bytes: &[u8], flags: SendFlags) -> io::Result<()> {
        while !bytes.is_empty() {
            match rustix::net::send(&self.client, bytes, flags | SendFlags::NOSIGNAL) {
                Ok(n) => bytes = &bytes[n..],
                Err(rustix::io::Errno::AGAIN) => self.writable().await?,
                Err(errno) => return Err(errno.into()),
            }
        }
        Ok(())
    }

    async fn writable(&self) -> io::Result<()> {
        timeout(
            self.server.idle,
            net::ready(&self.client, Interest::WRITABLE),
        )
        .await?
    }
}

fn status_of(errno: i32) -> Status {
    match errno {
        // `EXDEV` is a path that leaves the root.
        libc::ENOENT | libc::ENOTDIR | libc::EISDIR | libc::EXDEV => "404 Not Found",
        libc::ELOOP | libc::ENAMETOOLONG => "404 Not Found",
        libc::EACCES | libc::EPERM | libc::ENXIO => "403 Forbidden",
        libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::EAGAIN => "503 Service Unavailable",
        _ => "500 Internal Server Error",
    }
}
