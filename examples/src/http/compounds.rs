//! The server's compounds: one that serves a connection, and two that Rust answers with.

use cosy::cosy;

cosy! {
    /// The room for requests. A longer head is for Rust.
    pub const REQUEST_BYTES: usize = 2048;
    /// The most that the head of a file's response takes.
    pub const HEAD_BYTES: usize = 256;
    /// With the requests and the known fields, this fills a window of 16 KiB.
    const RESPONSE_BYTES: usize = 12 * 1024 + 512;
    /// A client repeats its fields, so up to this much of them is kept and not checked again.
    const KNOWN_BYTES: usize = 512;
    /// The most fields in a request.
    pub const MAX_FIELDS: usize = 128;
    /// A larger file is worth a run with a larger buffer.
    const LARGEST_FILE: u64 = 256 * 1024;
    /// A head in more pieces is for Rust, which limits the time for all of it.
    const MOST_PIECES: u32 = 8;
    /// Without `O_NONBLOCK`, opening a FIFO would wait for a writer.
    const OPEN_FLAGS: i32 = libc::O_RDONLY | libc::O_NONBLOCK | libc::O_NOCTTY;

    /// Answers plain requests for files beneath `root`. The first `filled` bytes of `input` have
    /// been read already.
    ///
    /// It returns `None` when the client has closed. After a silence of `linger`, or at a request
    /// that is unusual, it returns the range of `input` that is unanswered.
    pub fn serve(
        client: &mut TcpStream,
        root: &File,
        input: &mut [u8],
        filled: usize,
        linger: Duration,
        patience: Duration,
    ) -> Result<Option<(usize, usize)>> {
        client.set_read_timeout(Some(linger))?;
        client.set_write_timeout(Some(patience))?;
        let mut response = [0u8; RESPONSE_BYTES];
        let (mut known, mut known_len) = ([0u8; KNOWN_BYTES], 0);
        let (mut dated, mut status_len) = (u64::MAX, 0);
        let (mut start, mut end, mut pieces) = (0, filled, 0);
        loop {
            while start < end {
                let Some(blank) = input[start..end].find(b"\r\n\r\n") else {
                    // Bare newlines may have ended the head, and Rust can tell.
                    if pieces == MOST_PIECES || input[..end].ends_with(b"\n\n") {
                        return Ok(Some((start, end)));
                    }
                    break;
                };
                let Some((path, with_body, rest)) = parse(&input[start..start + blank + 2]) else {
                    return Ok(Some((start, end)));
                };
                if *rest != known[..known_len] {
                    if !has_plain_fields(rest) {
                        return Ok(Some((start, end)));
                    }
                    if let Some(room) = known.get_mut(..rest.len()) {
                        room.copy_from_slice(rest);
                        known_len = rest.len();
                    }
                }
                let Ok(file) = root.open_beneath_with(OsStr::from_bytes(path), OPEN_FLAGS, 0) else {
                    return Ok(Some((start, end)));
                };
                let metadata = file.metadata()?;
                if !metadata.is_file() || metadata.len() > LARGEST_FILE {
                    return Ok(Some((start, end)));
                }
                // The status and the date stay in the buffer for as long as they are true.
                let now = unix_seconds();
                if now != dated {
                    (dated, status_len) = (now, write_status(&mut response, now)?);
                }
                let rest = &mut response[status_len..];
                let head_len = status_len + write_fields(rest, metadata.len(), path)?;
                let body_len = if with_body { metadata.len() as usize } else { 0 };
                respond(client, &file, &mut response, head_len, body_len)?;
                (start, pieces) = (start + blank + 4, 0);
            }
            if start < end {
                input.copy_within(start..end, 0);
            }
            (start, end) = (0, end - start);
            if end == input.len() {
                return Ok(Some((start, end)));
            }
            match client.read(&mut input[end..]) {
                Ok(0) => return Ok(None),
                Ok(n) => (end, pieces) = (end + n, pieces + 1),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(Some((start, end))),
                Err(error) => return Err(error),
            }
        }
    }

    /// The path of a plain request, whether it is a GET rather than a HEAD, and the rest of its
    /// head, from the space behind the target.
    fn parse(head: &[u8]) -> Option<(&[u8], bool, &[u8])> {
        let (rest, with_body) = match head.strip_prefix(b"GET /") {
            Some(rest) => (rest, true),
            None => (head.strip_prefix(b"HEAD /")?, false),
        };
        let (target, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_graphic())?);
        let path = &target[..target.find_byte(b'?').unwrap_or(target.len())];
        let plain = path.find_byte(b'%').is_none() && target.find_byte(b'#').is_none();
        plain.then_some((path, with_body, rest))
    }

    /// Whether `rest` is of HTTP/1.1, with one host and only fields that change nothing.
    fn has_plain_fields(rest: &[u8]) -> bool {
        let Some(mut fields) = rest.strip_prefix(b" HTTP/1.1\r\n") else { return false };
        let (mut count, mut hosts) = (0, 0);
        while let Some(end) = fields.find(b"\r\n") {
            let Some(colon) = fields[..end].find_byte(b':') else { return false };
            let (name, value) = (&fields[..colon], &fields[colon + 1..end]);
            let is_host = name.eq_ignore_ascii_case(b"host");
            if !(if is_host { is_plain_host(value) } else { can_ignore(name, value) }) {
                return false;
            }
            (count, hosts) = (count + 1, hosts + is_host as u32);
            fields = &fields[end + 2..];
        }
        hosts == 1 && count <= MAX_FIELDS
    }

    /// Whether a field's value is one space, a name or an address in its usual form, and maybe a port.
    fn is_plain_host(value: &[u8]) -> bool {
        let Some(host) = value.strip_prefix(b" ") else { return false };
        let (name, port) = host.split_at(host.find_byte(b':').unwrap_or(host.len()));
        name.iter().all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_'))
            && port.iter().skip(1).all(|byte| byte.is_ascii_digit())
    }

    /// Whether a field is well-formed, and neither announces a body nor closes the connection.
    fn can_ignore(name: &[u8], value: &[u8]) -> bool {
        if name.eq_ignore_ascii_case(b"connection") {
            return value.eq_ignore_ascii_case(b" keep-alive");
        }
        !name.is_empty()
            && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && value.iter().all(|byte| !byte.is_ascii_control())
            && !name.eq_ignore_ascii_case(b"content-length")
            && !name.eq_ignore_ascii_case(b"transfer-encoding")
    }

    /// Sends the head that is in `buffer`, and the file. A small one takes one read and one send.
    fn respond(
        client: &mut TcpStream,
        file: &File,
        buffer: &mut [u8],
        head_len: usize,
        body_len: usize,
    ) -> Result<()> {
        let (mut from, mut sent) = (0, 0);
        loop {
            let len = (body_len - sent).min(buffer.len() - head_len);
            file.read_exact_at(&mut buffer[head_len..head_len + len], sent as u64)?;
            sent += len;
            if sent == body_len {
                return client.write_all(&buffer[from..head_len + len]);
            }
            client.write_all_more(&buffer[from..head_len + len])?;
            from = head_len;
        }
    }

    fn unix_seconds() -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO).as_secs()
    }

    /// Writes the part of a head that depends on the time alone, and returns its length.
    fn write_status(out: &mut [u8], seconds: u64) -> Result<usize> {
        let (days, time) = ((seconds / 86400) as usize, seconds % 86400);
        // Counted from 1 March 1600, each cycle of the calendar ends with its leap day.
        let centuries = (4 * (days + 135080) + 3) / 146097;
        let in_century = (4 * (days + 135080) + 3) % 146097 / 4;
        let years = (4 * in_century + 3) / 1461;
        let in_year = (4 * in_century + 3) % 1461 / 4;
        let (month, day) = ((5 * in_year + 2) / 153, (5 * in_year + 2) % 153 / 5 + 1);
        let year = 1600 + 100 * centuries + years + month / 10;

        let mut out = Cursor::new(out);
        out.write_all(b"HTTP/1.1 200 OK\r\nDate: ")?;
        out.write_all(&b"ThuFriSatSunMonTueWed"[days % 7 * 3..][..3])?;
        write!(out, ", {day:02} ")?;
        out.write_all(&b"MarAprMayJunJulAugSepOctNovDecJanFeb"[month * 3..][..3])?;
        write!(out, " {year} {:02}:{:02}:{:02} GMT\r\n", time / 3600, time / 60 % 60, time % 60)?;
        out.write_all(b"Content-Length: ")?;
        Ok(out.position() as usize)
    }

    /// Writes the rest of the head, and returns its length.
    fn write_fields(out: &mut [u8], size: u64, path: &[u8]) -> Result<usize> {
        let mut out = Cursor::new(out);
        write!(out, "{size}\r\nContent-Type: {}\r\n\r\n", media_type(path))?;
        Ok(out.position() as usize)
    }

    fn media_type(path: &[u8]) -> &'static str {
        // No known extension is longer than this.
        let mut extension = &path[path.len().saturating_sub(6)..];
        let mut dotted = false;
        while let Some(dot) = extension.find_byte(b'.') {
            (extension, dotted) = (&extension[dot + 1..], true);
        }
        match extension {
            _ if !dotted => "application/octet-stream",
            b"html" | b"htm" => "text/html",
            b"css" => "text/css",
            b"js" | b"mjs" => "text/javascript",
            b"txt" | b"md" => "text/plain",
            b"json" => "application/json",
            b"png" => "image/png",
            b"jpg" | b"jpeg" => "image/jpeg",
            b"gif" => "image/gif",
            b"svg" => "image/svg+xml",
            b"webp" => "image/webp",
            b"woff2" => "font/woff2",
            b"pdf" => "application/pdf",
            b"wasm" => "application/wasm",
            b"xml" => "application/xml",
            _ => "application/octet-stream",
        }
    }

    /// Opens a regular file beneath `root` and writes the head of its response. It returns the
    /// file, its size and the head's length.
    pub fn open(root: &File, path: &[u8], head: &mut [u8]) -> Result<(File, u64, usize)> {
        let file = root.open_beneath_with(OsStr::from_bytes(path), OPEN_FLAGS, 0)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            let errno = if metadata.is_dir() { libc::EISDIR } else { libc::EACCES };
            return Err(Error::from_raw_os_error(errno));
        }
        let status_len = write_status(head, unix_seconds())?;
        let fields_len = write_fields(&mut head[status_len..], metadata.len(), path)?;
        Ok((file, metadata.len(), status_len + fields_len))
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
