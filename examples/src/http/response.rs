//! The heads of responses.

use std::fmt;

/// The response with a file, which the compound and Rust both give.
#[cosy::shared]
pub mod found {
    use std::fmt;
    use std::io::{self, Write};
    use std::time::{SystemTime, UNIX_EPOCH};

    /// A time in seconds since 1970, which displays as HTTP writes it.
    #[derive(Clone, Copy, PartialEq)]
    pub struct Date(u64);

    impl Date {
        pub fn now() -> Date {
            let elapsed = SystemTime::now().duration_since(UNIX_EPOCH);
            Date(elapsed.map_or(0, |elapsed| elapsed.as_secs()))
        }
    }

    impl fmt::Display for Date {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            let (days, time) = ((self.0 / 86400) as usize, self.0 % 86400);
            // Counted from 1 March 1600, each cycle of the calendar ends with its leap day.
            let centuries = (4 * (days + 135080) + 3) / 146097;
            let in_century = (4 * (days + 135080) + 3) % 146097 / 4;
            let years = (4 * in_century + 3) / 1461;
            let in_year = (4 * in_century + 3) % 1461 / 4;
            let (month, day) = ((5 * in_year + 2) / 153, (5 * in_year + 2) % 153 / 5 + 1);
            let year = 1600 + 100 * centuries + years + month / 10;

            let weekday = &"ThuFriSatSunMonTueWed"[days % 7 * 3..][..3];
            let month = &"MarAprMayJunJulAugSepOctNovDecJanFeb"[month * 3..][..3];
            let (hour, minute, second) = (time / 3600, time / 60 % 60, time % 60);
            write!(f, "{weekday}, {day:02} {month} {year} ")?;
            write!(f, "{hour:02}:{minute:02}:{second:02} GMT")
        }
    }

    /// Writes the start of the head, which depends on the time alone.
    pub fn write_start(out: &mut impl Write, date: Date) -> io::Result<()> {
        write!(out, "HTTP/1.1 200 OK\r\nDate: {date}\r\nContent-Length: ")
    }

    /// Writes the rest of the head, which ends with the further `fields`.
    pub fn write_rest(
        out: &mut impl Write,
        size: u64,
        path: &[u8],
        fields: &str,
    ) -> io::Result<()> {
        write!(
            out,
            "{size}\r\nContent-Type: {}\r\n{fields}\r\n",
            media_type(path)
        )
    }

    fn media_type(path: &[u8]) -> &'static str {
        let dot = path.iter().rposition(|&byte| byte == b'.');
        match &path[dot.map_or(path.len(), |dot| dot + 1)..] {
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
}

/// A response without a file. It displays as its status.
pub enum Refusal {
    Moved { location: String },
    BadRequest,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Timeout,
    UriTooLong,
    FieldsTooLarge,
    Internal,
    NotImplemented,
    Unavailable,
}

impl Refusal {
    /// The whole response, whose head ends with the further `fields`.
    pub fn response(&self, fields: &str, with_body: bool) -> String {
        let own_field = match self {
            Refusal::Moved { location } => &format!("Location: {location}\r\n"),
            Refusal::MethodNotAllowed => "Allow: GET, HEAD\r\n",
            _ => "",
        };
        let (date, body) = (found::Date::now(), format!("{self}\n"));
        format!(
            "HTTP/1.1 {self}\r\nDate: {date}\r\nContent-Length: {}\r\n\
             Content-Type: text/plain\r\n{own_field}{fields}\r\n{}",
            body.len(),
            if with_body { &body } else { "" },
        )
    }

    /// For a file that cannot be opened.
    pub fn of_errno(errno: i32) -> Refusal {
        match errno {
            // `EXDEV` is a path that leaves the root.
            libc::ENOENT | libc::ENOTDIR | libc::EISDIR | libc::EXDEV => Refusal::NotFound,
            libc::ELOOP | libc::ENAMETOOLONG => Refusal::NotFound,
            libc::EACCES | libc::EPERM | libc::ENXIO => Refusal::Forbidden,
            libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::EAGAIN => Refusal::Unavailable,
            _ => Refusal::Internal,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Refusal::Moved { .. } => "301 Moved Permanently",
            Refusal::BadRequest => "400 Bad Request",
            Refusal::Forbidden => "403 Forbidden",
            Refusal::NotFound => "404 Not Found",
            Refusal::MethodNotAllowed => "405 Method Not Allowed",
            Refusal::Timeout => "408 Request Timeout",
            Refusal::UriTooLong => "414 URI Too Long",
            Refusal::FieldsTooLarge => "431 Request Header Fields Too Large",
            Refusal::Internal => "500 Internal Server Error",
            Refusal::NotImplemented => "501 Not Implemented",
            Refusal::Unavailable => "503 Service Unavailable",
        })
    }
}
