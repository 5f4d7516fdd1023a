//! A static HTTP server. A compound serves each busy connection, and Rust does the rest.

mod compounds;
mod parser;
mod request;
mod response;
mod uri;

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::rc::Rc;
use std::time::Duration;

use cosy::{LocalRing, Shared};
use rustix::net::SendFlags;
use tokio::io::Interest;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};

use self::compounds::{Opened, REQUEST_BYTES, Served};
use self::parser::head::{Method, Version};
use self::request::Request;
use self::response::Refusal;
use self::response::found::{self, Date};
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
        let Served::Left(unanswered) = Box::pin(server.ring.run(run)).await? else {
            return Err(ErrorKind::UnexpectedEof.into());
        };
        self.input.truncate(unanswered.end);
        self.input.drain(..unanswered.start);
        Ok(())
    }

    /// Answers one request of any kind, and returns whether another may follow.
    async fn answer_next(&mut self) -> io::Result<bool> {
        let deadline = Instant::now() + self.server.idle;
        let refusal = loop {
            match Request::parse(&self.input) {
                Ok(Some(request)) => {
                    self.answer(&request).await?;
                    let (len, keep_alive) = (request.len, request.keep_alive);
                    self.input.drain(..len);
                    return Ok(keep_alive);
                }
                Ok(None) => match timeout_at(deadline, self.read()).await {
                    Ok(read) => read?,
                    Err(_) => break Refusal::Timeout,
                },
                Err(refusal) => break refusal,
            }
        };
        let with_body = !self.input.starts_with(b"HEAD ");
        let response = refusal.response("Connection: close\r\n", with_body);
        self.send(response.as_bytes(), SendFlags::empty()).await?;
        Ok(false)
    }

    async fn answer(&self, request: &Request<'_>) -> io::Result<()> {
        let connection = match (request.keep_alive, request.line.version) {
            (false, _) => "Connection: close\r\n",
            (true, Version::Http10) => "Connection: keep-alive\r\n",
            (true, Version::Http11) => "",
        };
        let with_body = request.line.method != Method::Head;
        let (path, Opened { file, size }) = match self.open(request).await {
            Ok(found) => found,
            Err(refusal) => {
                let response = refusal.response(connection, with_body);
                return self.send(response.as_bytes(), SendFlags::empty()).await;
            }
        };
        let mut head = Vec::new();
        found::write_start(&mut head, Date::now())?;
        found::write_rest(&mut head, size, &path, connection)?;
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

    /// Opens the file that `request` asks for, and gives its path too.
    async fn open(&self, request: &Request<'_>) -> Result<(Vec<u8>, Opened), Refusal> {
        if !matches!(request.line.method, Method::Get | Method::Head) {
            return Err(Refusal::MethodNotAllowed);
        }
        let path = request.file()?;
        let run = compounds::open(&self.server.root, &path);
        match self.server.ring.run(run).await {
            Ok(opened) => Ok((path, opened)),
            Err(error) if error.errno() == libc::EISDIR && !request.is_for_index() => {
                let location = request.as_folder();
                Err(Refusal::Moved { location })
            }
            Err(error) => Err(Refusal::of_errno(error.errno())),
        }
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
