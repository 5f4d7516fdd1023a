//! A request that the compound has left to Rust.

use percent_encoding::{CONTROLS, percent_decode, percent_encode};

use super::parser::head::{Error, Fields, RequestLine};
use super::response::Refusal;
use super::uri::syntax;

/// The longest head of a request.
const MAX_HEAD_BYTES: usize = 32 * 1024;

pub struct Request<'a> {
    pub line: RequestLine<'a>,
    pub keep_alive: bool,
    /// The bytes of the input that it takes.
    pub len: usize,
}

impl<'a> Request<'a> {
    /// Parses the request at the start of `input`, if it is complete.
    pub fn parse(input: &'a [u8]) -> Result<Option<Request<'a>>, Refusal> {
        let input = &input[..input.len().min(MAX_HEAD_BYTES)];
        let refuse = |error, if_too_long| match error {
            Error::Incomplete if input.len() < MAX_HEAD_BYTES => Ok(None),
            Error::Incomplete => Err(if_too_long),
            Error::Malformed => Err(Refusal::BadRequest),
            Error::TooManyFields => Err(Refusal::FieldsTooLarge),
            Error::UnknownCoding => Err(Refusal::NotImplemented),
        };
        let mut rest = input;
        let line = match RequestLine::parse(&mut rest) {
            Ok(line) => line,
            Err(error) => return refuse(error, Refusal::UriTooLong),
        };
        match Fields::parse(&mut rest, line.version) {
            Ok(fields) => Ok(Some(Request {
                keep_alive: fields.keep_alive(line.version),
                len: input.len() - rest.len(),
                line,
            })),
            Err(error) => refuse(error, Refusal::FieldsTooLarge),
        }
    }

    /// Whether the path names a folder's index.
    pub fn is_for_index(&self) -> bool {
        matches!(self.line.path, [] | [.., b'/'])
    }

    /// The file's path from the root.
    pub fn file(&self) -> Result<Vec<u8>, Refusal> {
        let mut file = Vec::from_iter(percent_decode(self.line.path));
        if file.contains(&0) || !syntax::has_valid_escapes(self.line.path) {
            return Err(Refusal::BadRequest);
        }
        if self.is_for_index() {
            file.extend(b"index.html");
        }
        Ok(file)
    }

    /// The target, with a slash behind its path.
    pub fn as_folder(&self) -> String {
        let encode = |bytes| percent_encode(bytes, CONTROLS);
        format!("/{}/{}", encode(self.line.path), encode(self.line.query))
    }
}
