//! The requests that the compound hands back, parsed in full.

use httparse::{EMPTY_HEADER, Header};
use percent_encoding::percent_decode_str;

/// The longest head of a request.
const MAX_HEAD_BYTES: usize = 32 * 1024;
const MAX_FIELDS: usize = 128;

/// A status code and its phrase.
pub type Status = &'static str;

const BAD_REQUEST: Status = "400 Bad Request";
const TOO_LARGE: Status = "431 Request Header Fields Too Large";

pub struct Request {
    pub method: String,
    /// The path as it was sent, without its leading slashes.
    pub path: String,
    /// Empty, or from the `?` on.
    pub query: String,
    pub keep_alive: bool,
    /// It is HTTP/1.0.
    pub old: bool,
}

impl Request {
    /// Parses the request at the start of `input`, if it is complete, and gives its length.
    pub fn parse(input: &[u8]) -> Result<Option<(Request, usize)>, Status> {
        let mut fields = [EMPTY_HEADER; MAX_FIELDS];
        let mut parsed = httparse::Request::new(&mut fields);
        let len = match parsed.parse(&input[..input.len().min(MAX_HEAD_BYTES)]) {
            Ok(httparse::Status::Complete(len)) => len,
            Ok(httparse::Status::Partial) if input.len() < MAX_HEAD_BYTES => return Ok(None),
            Ok(httparse::Status::Partial) if parsed.path.is_none() => {
                return Err("414 URI Too Long");
            }
            Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
                return Err(TOO_LARGE);
            }
            Err(_) => return Err(BAD_REQUEST),
        };
        let (old, fields) = (parsed.version == Some(0), &*parsed.headers);
        let hosts = values(fields, "host").count();
        if hosts > 1 || hosts == 0 && !old {
            return Err(BAD_REQUEST);
        }
        let target = origin_form(parsed.path.unwrap_or_default()).ok_or(BAD_REQUEST)?;
        let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
        let request = Request {
            method: parsed.method.unwrap_or_default().into(),
            path: path.trim_start_matches('/').into(),
            query: query.into(),
            // A body is never read, so nothing behind it can be.
            keep_alive: !has_body(fields)? && wants_keep_alive(fields, old),
            old,
        };
        Ok(Some((request, len)))
    }

    /// Whether the path names a folder's index.
    pub fn is_for_index(&self) -> bool {
        self.path.is_empty() || self.path.ends_with('/')
    }

    /// The file's path from the root.
    pub fn file(&self) -> Result<Vec<u8>, Status> {
        let is_escape =
            |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        let mut file: Vec<u8> = percent_decode_str(&self.path).collect();
        if file.contains(&0) || !self.path.split('%').skip(1).all(is_escape) {
            return Err(BAD_REQUEST);
        }
        if self.is_for_index() {
            file.extend(b"index.html");
        }
        Ok(file)
    }
}

fn values<'a>(fields: &'a [Header<'_>], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let named = move |field: &&Header<'_>| field.name.eq_ignore_ascii_case(name);
    fields.iter().filter(named).map(|field| field.value)
}

/// The target without its scheme and host, if it has them.
fn origin_form(target: &str) -> Option<&str> {
    if target.starts_with('/') {
        return Some(target);
    }
    let (scheme, rest) = target.split_once("://")?;
    let path = &rest[rest.find(['/', '?']).unwrap_or(rest.len())..];
    scheme.eq_ignore_ascii_case("http").then_some(path)
}

fn has_body(fields: &[Header<'_>]) -> Result<bool, Status> {
    let mut found = values(fields, "transfer-encoding").next().is_some();
    for length in values(fields, "content-length") {
        if length.is_empty() || !length.iter().all(u8::is_ascii_digit) {
            return Err(BAD_REQUEST);
        }
        found |= length.iter().any(|&digit| digit != b'0');
    }
    Ok(found)
}

fn wants_keep_alive(fields: &[Header<'_>], old: bool) -> bool {
    let has = |wanted: &[u8]| {
        values(fields, "connection")
            .flat_map(|value| value.split(|&byte| byte == b','))
            .any(|option| option.trim_ascii().eq_ignore_ascii_case(wanted))
    };
    !has(b"close") && (!old || has(b"keep-alive"))
}
