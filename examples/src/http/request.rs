//! The requests that the compound hands back, parsed in full.

use std::net::Ipv6Addr;

use httparse::{EMPTY_HEADER, Header};
use percent_encoding::percent_decode_str;

use super::compounds::MAX_FIELDS;

/// The longest head of a request.
const MAX_HEAD_BYTES: usize = 32 * 1024;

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
        let has_host = match Vec::from_iter(values(fields, "host"))[..] {
            [] => old,
            [host] => str::from_utf8(host).is_ok_and(is_authority),
            _ => false,
        };
        let method = parsed.method.unwrap_or_default();
        let target = origin_form(method, parsed.path.unwrap_or_default());
        let target = target.filter(|_| has_host).ok_or(BAD_REQUEST)?;
        let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
        let request = Request {
            method: method.into(),
            path: path.trim_start_matches('/').into(),
            query: query.into(),
            // A body is never read, so nothing behind it can be.
            keep_alive: !has_body(fields, old)? && wants_keep_alive(fields, old),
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
        let mut file: Vec<u8> = percent_decode_str(&self.path).collect();
        if file.contains(&0) || !has_valid_escapes(&self.path) {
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

/// The elements of the lists in all fields of a name.
fn elements<'a>(fields: &'a [Header<'_>], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let elements = values(fields, name).flat_map(|value| value.split(|&byte| byte == b','));
    elements
        .map(<[u8]>::trim_ascii)
        .filter(|element| !element.is_empty())
}

fn has_valid_escapes(text: &str) -> bool {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    text.split('%').skip(1).all(is_escape)
}

/// Whether `text` is a host and maybe a port, by section 3.2 of RFC 3986. The host may be empty.
fn is_authority(text: &str) -> bool {
    let host = match text.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => text,
    };
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~%!$&'()*+,;=".contains(&byte);
    match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => host.bytes().all(is_in_name) && has_valid_escapes(host),
    }
}

/// The path and the query of a target that is valid for the method.
fn origin_form<'a>(method: &str, target: &'a str) -> Option<&'a str> {
    let names_host = |text: &str| !text.is_empty() && !text.starts_with(':') && is_authority(text);
    match method {
        _ if target.contains('#') => None,
        "CONNECT" => names_host(target).then_some(""),
        "OPTIONS" if target == "*" => Some(""),
        _ if target.starts_with('/') => Some(target),
        _ => {
            let (scheme, rest) = target.split_once("://")?;
            let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
            (scheme.eq_ignore_ascii_case("http") && names_host(host)).then_some(path)
        }
    }
}

/// Refuses a request of which two readers might not agree where it ends, by section 6 of RFC 9112.
fn has_body(fields: &[Header<'_>], old: bool) -> Result<bool, Status> {
    let lengths = Vec::from_iter(values(fields, "content-length"));
    if values(fields, "transfer-encoding").next().is_some() {
        let codings = Vec::from_iter(elements(fields, "transfer-encoding"));
        let is_chunked = |coding: &&[u8]| coding.eq_ignore_ascii_case(b"chunked");
        return match codings.iter().position(is_chunked) {
            Some(at) if old || !lengths.is_empty() || at + 1 < codings.len() => Err(BAD_REQUEST),
            Some(0) => Ok(true),
            Some(_) => Err("501 Not Implemented"),
            None => Err(BAD_REQUEST),
        };
    }
    let is_valid = |length: &&[u8]| {
        !length.is_empty() && length.iter().all(u8::is_ascii_digit) && *length == lengths[0]
    };
    match lengths.iter().all(is_valid) {
        true => Ok(lengths.concat().iter().any(|&digit| digit != b'0')),
        false => Err(BAD_REQUEST),
    }
}

fn wants_keep_alive(fields: &[Header<'_>], old: bool) -> bool {
    let has = |wanted| elements(fields, "connection").any(|it| it.eq_ignore_ascii_case(wanted));
    !has(b"close") && (!old || has(b"keep-alive"))
}
