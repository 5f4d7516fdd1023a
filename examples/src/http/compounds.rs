//! The server's compounds: one that serves a connection, and two that Rust answers with.

use cosy::cosy;

cosy! {
    use super::parser::head::{self, Fields, Method, RequestLine, Version};
    use super::response::found::{self, Date};

    /// The room for requests. A longer head is for Rust.
    pub const REQUEST_BYTES: usize = 2048;
    /// With the requests and the known fields, this fills a window of 16 KiB.
    const RESPONSE_BYTES: usize = 12 * 1024 + 256;
    /// A client repeats its fields, so up to this much of them is kept and not parsed again.
    const KNOWN_BYTES: usize = 512;
    /// A larger file is worth a run with a larger buffer.
    const LARGEST_FILE: u64 = 256 * 1024;
    /// A head in more pieces is for Rust, which limits the time for all of it.
    const MOST_PIECES: u32 = 8;
    /// Without `O_NONBLOCK`, opening a FIFO would wait for a writer.
    const OPEN_FLAGS: i32 = libc::O_RDONLY | libc::O_NONBLOCK | libc::O_NOCTTY;

    /// How a run of [`serve`] has ended.
    pub enum Served {
        /// The client has closed.
        Closed,
        /// The client is silent, or has sent what is for Rust. This range of the input is unanswered.
        Left(Range<usize>),
    }

    /// A regular file.
    pub struct Opened {
        pub file: File,
        pub size: u64,
    }

    /// Answers plain requests for files beneath `root`, until a silence of `linger`. The first
    /// `filled` bytes of `input` have been read already.
    pub fn serve(
        client: &mut TcpStream,
        root: &File,
        input: &mut [u8],
        filled: usize,
        linger: Duration,
        patience: Duration,
    ) -> Result<Served> {
        client.set_read_timeout(Some(linger))?;
        client.set_write_timeout(Some(patience))?;
        let mut known = KnownFields { bytes: &mut [0; KNOWN_BYTES], len: 0 };
        let mut response = Response { buffer: &mut [0; RESPONSE_BYTES], date: None, start_len: 0 };
        let (mut start, mut end, mut pieces) = (0, filled, 0);
        loop {
            while start < end {
                let mut rest = &input[start..end];
                let request = match parse_plain(&mut rest, &mut known) {
                    Ok(Some(request)) => request,
                    Err(head::Error::Incomplete) if pieces < MOST_PIECES => break,
                    _ => return Ok(Served::Left(start..end)),
                };
                match open(root, request.path) {
                    Ok(opened) if opened.size <= LARGEST_FILE => response.send(client, &request, &opened)?,
                    _ => return Ok(Served::Left(start..end)),
                }
                (start, pieces) = (end - rest.len(), 0);
            }
            if start < end {
                input.copy_within(start..end, 0);
            }
            (start, end) = (0, end - start);
            if end == input.len() {
                return Ok(Served::Left(start..end));
            }
            match client.read(&mut input[end..]) {
                Ok(0) => return Ok(Served::Closed),
                Ok(n) => (end, pieces) = (end + n, pieces + 1),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(Served::Left(start..end)),
                Err(error) => return Err(error),
            }
        }
    }

    /// Takes a request off `input`. It is plain if it is a GET or HEAD of HTTP/1.1 that keeps its
    /// connection, and its path has no escapes.
    fn parse_plain<'a>(input: &mut &'a [u8], known: &mut KnownFields<'_>) -> Result<Option<RequestLine<'a>>, head::Error> {
        let line = RequestLine::parse(input)?;
        let is_plain = matches!(line.method, Method::Get | Method::Head)
            && line.version == Version::Http11
            && !line.path.contains(&b'%')
            && known.keep_alive(input)?;
        Ok(is_plain.then_some(line))
    }

    /// The last fields that kept the connection, with the empty line behind them.
    struct KnownFields<'a> {
        bytes: &'a mut [u8; KNOWN_BYTES],
        len: usize,
    }

    impl KnownFields<'_> {
        /// Takes the fields of HTTP/1.1 off `input`, and tells whether they keep the connection.
        fn keep_alive(&mut self, input: &mut &[u8]) -> Result<bool, head::Error> {
            if self.len != 0 && let Some(rest) = input.strip_prefix(&self.bytes[..self.len]) {
                *input = rest;
                return Ok(true);
            }
            let whole = *input;
            let keep_alive = Fields::parse(input, Version::Http11)?.keep_alive(Version::Http11);
            let len = whole.len() - input.len();
            if keep_alive && len <= KNOWN_BYTES {
                self.bytes[..len].copy_from_slice(&whole[..len]);
                self.len = len;
            }
            Ok(keep_alive)
        }
    }

    /// The start of a head stays in the buffer for as long as its date is true.
    struct Response<'a> {
        buffer: &'a mut [u8; RESPONSE_BYTES],
        date: Option<Date>,
        start_len: usize,
    }

    impl Response<'_> {
        /// A small file takes one read and one send.
        fn send(&mut self, client: &mut TcpStream, request: &RequestLine<'_>, opened: &Opened) -> Result<()> {
            let head_len = self.write_head(request.path, opened.size)?;
            let body_len = if request.method == Method::Get { opened.size as usize } else { 0 };
            let (mut from, mut sent) = (0, 0);
            loop {
                let end = head_len + (body_len - sent).min(RESPONSE_BYTES - head_len);
                opened.file.read_exact_at(&mut self.buffer[head_len..end], sent as u64)?;
                sent += end - head_len;
                if sent == body_len {
                    return client.write_all(&self.buffer[from..end]);
                }
                client.write_all_more(&self.buffer[from..end])?;
                from = head_len;
            }
        }

        /// Returns the head's length.
        fn write_head(&mut self, path: &[u8], size: u64) -> Result<usize> {
            let now = Date::now();
            if self.date != Some(now) {
                let mut out = Cursor::new(&mut self.buffer[..]);
                found::write_start(&mut out, now)?;
                (self.date, self.start_len) = (Some(now), out.position() as usize);
            }
            let mut out = Cursor::new(&mut self.buffer[self.start_len..]);
            found::write_rest(&mut out, size, path, "")?;
            Ok(self.start_len + out.position() as usize)
        }
    }

    /// Opens a regular file beneath `root`.
    pub fn open(root: &File, path: &[u8]) -> Result<Opened> {
        let file = root.open_beneath_with(OsStr::from_bytes(path), OPEN_FLAGS, 0)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            let errno = if metadata.is_dir() { libc::EISDIR } else { libc::EACCES };
            return Err(Error::from_raw_os_error(errno));
        }
        Ok(Opened { file, size: metadata.len() })
    }

    /// Sends `file` from `offset` up to `size`, or until the socket is full. It returns the offset
    /// that it reached. It never waits for the client, so a slow one holds no window.
    pub fn send_some(client: &TcpStream, file: &File, mut offset: u64, size: u64) -> Result<u64> {
        let mut buffer = [0u8; 60 * 1024];
        while offset < size {
            let len = (size - offset).min(buffer.len() as u64) as usize;
            file.read_exact_at(&mut buffer[..len], offset)?;
            match client.try_write(&buffer[..len]) {
                Ok(n) if n == len => offset += n as u64,
                Ok(n) => return Ok(offset + n as u64),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        Ok(offset)
    }
}
