//! The parser of requests, by RFC 9112. The compound and Rust both use it.

/// The head of a request: its first line, and its fields.
#[cosy::shared]
pub mod head {
    use cosy::prelude::BytesExt;

    use crate::http::uri::syntax;

    /// The most fields in a request.
    const MAX_FIELDS: usize = 128;

    /// Why the input does not begin with a request that can be answered.
    #[derive(Clone, Copy)]
    pub enum Error {
        /// More input may complete it.
        Incomplete,
        Malformed,
        TooManyFields,
        UnknownCoding,
    }

    #[derive(Clone, Copy, PartialEq)]
    pub enum Method {
        Get,
        Head,
        Connect,
        Options,
        Other,
    }

    #[derive(Clone, Copy, PartialEq)]
    pub enum Version {
        Http10,
        Http11,
    }

    pub struct RequestLine<'a> {
        pub method: Method,
        /// The path as it was sent, without its leading slashes.
        pub path: &'a [u8],
        /// Empty, or from the `?` on.
        pub query: &'a [u8],
        pub version: Version,
    }

    impl<'a> RequestLine<'a> {
        /// Takes the line off the start of `input`, with any empty ones before it.
        pub fn parse(input: &mut &'a [u8]) -> Result<RequestLine<'a>, Error> {
            while let [b'\r', b'\n', rest @ ..] | [b'\n', rest @ ..] = *input {
                *input = rest;
            }
            let method = Method::parse(input)?;
            let line = take_line(input)?;
            let (target, version) = if let Some(target) = line.strip_suffix(b" HTTP/1.1") {
                (target, Version::Http11)
            } else if let Some(target) = line.strip_suffix(b" HTTP/1.0") {
                (target, Version::Http10)
            } else {
                return Err(Error::Malformed);
            };
            let target = origin_form(method, target).ok_or(Error::Malformed)?;
            let (mut path, query) = target.split_at(target.find_byte(b'?').unwrap_or(target.len()));
            while let [b'/', rest @ ..] = path {
                path = rest;
            }
            Ok(RequestLine {
                method,
                path,
                query,
                version,
            })
        }
    }

    impl Method {
        /// Takes the method and its space. What is not HTTP at all fails here, with no newline.
        fn parse(input: &mut &[u8]) -> Result<Method, Error> {
            let len = input.iter().position(|&byte| !is_in_token(byte));
            let (name, rest) = input.split_at(len.ok_or(Error::Incomplete)?);
            *input = match (name, rest) {
                ([_, ..], [b' ', rest @ ..]) => rest,
                ([], b"\r") => return Err(Error::Incomplete),
                _ => return Err(Error::Malformed),
            };
            Ok(match name {
                b"GET" => Method::Get,
                b"HEAD" => Method::Head,
                b"CONNECT" => Method::Connect,
                b"OPTIONS" => Method::Options,
                _ => Method::Other,
            })
        }
    }

    /// The path and the query of a target that is valid for the method.
    fn origin_form(method: Method, target: &[u8]) -> Option<&[u8]> {
        if target
            .iter()
            .any(|byte| matches!(byte, 0..=b' ' | b'#' | 0x7f))
        {
            return None;
        }
        let (host, rest) = match (method, target) {
            (Method::Connect, _) => target.split_at(target.len()),
            (Method::Options, b"*") => return Some(b""),
            (_, [b'/', ..]) => return Some(target),
            _ => syntax::split_http_uri(target)?,
        };
        (!matches!(host, [] | [b':', ..]) && syntax::is_authority(host)).then_some(rest)
    }

    /// What a request's fields say about its connection.
    #[derive(Default)]
    pub struct Fields<'a> {
        has_host: bool,
        asks_to_close: bool,
        asks_to_keep: bool,
        length: Option<&'a [u8]>,
        coding: Option<Coding>,
    }

    /// The transfer codings that have been named so far.
    #[derive(Clone, Copy, PartialEq)]
    enum Coding {
        Empty,
        Other,
        Chunked,
        OtherThenChunked,
    }

    impl<'a> Fields<'a> {
        /// Takes the fields off the start of `input`, with the empty line that ends them.
        pub fn parse(input: &mut &'a [u8], version: Version) -> Result<Fields<'a>, Error> {
            let (mut fields, mut count) = (Fields::default(), 0);
            while let line @ [_, ..] = take_line(input)? {
                count += 1;
                if count > MAX_FIELDS {
                    return Err(Error::TooManyFields);
                }
                let len = line.iter().position(|&byte| !is_in_token(byte));
                match line.split_at(len.unwrap_or(0)) {
                    (name @ [_, ..], [b':', value @ ..]) if is_text(value) => {
                        fields.add(name, value.trim_ascii())?;
                    }
                    _ => return Err(Error::Malformed),
                }
            }
            fields.check(version)?;
            Ok(fields)
        }

        /// Whether another request may follow. A body is never read, so nothing behind one can be.
        pub fn keep_alive(&self, version: Version) -> bool {
            let is_zero = |digits: &[u8]| digits.iter().all(|&digit| digit == b'0');
            let has_body = self.coding.is_some() || !self.length.is_none_or(is_zero);
            !has_body && !self.asks_to_close && (version == Version::Http11 || self.asks_to_keep)
        }

        fn add(&mut self, name: &[u8], value: &'a [u8]) -> Result<(), Error> {
            let elements = value.split(|&byte| byte == b',').map(|it| it.trim_ascii());
            if name.eq_ignore_ascii_case(b"host") {
                if self.has_host || !syntax::is_authority(value) {
                    return Err(Error::Malformed);
                }
                self.has_host = true;
            } else if name.eq_ignore_ascii_case(b"connection") {
                for option in elements {
                    self.asks_to_close |= option.eq_ignore_ascii_case(b"close");
                    self.asks_to_keep |= option.eq_ignore_ascii_case(b"keep-alive");
                }
            } else if name.eq_ignore_ascii_case(b"content-length") {
                let is_number = !value.is_empty() && value.iter().all(u8::is_ascii_digit);
                if !is_number || *self.length.get_or_insert(value) != value {
                    return Err(Error::Malformed);
                }
            } else if name.eq_ignore_ascii_case(b"transfer-encoding") {
                let mut coding = self.coding.unwrap_or(Coding::Empty);
                for name in elements.filter(|name| !name.is_empty()) {
                    coding = coding.then(name)?;
                }
                self.coding = Some(coding);
            }
            Ok(())
        }

        /// Refuses a request without its host, or of which two readers might not agree where it ends.
        fn check(&self, version: Version) -> Result<(), Error> {
            match self.coding {
                _ if !self.has_host && version == Version::Http11 => Err(Error::Malformed),
                Some(_) if self.length.is_some() || version == Version::Http10 => {
                    Err(Error::Malformed)
                }
                Some(Coding::Empty | Coding::Other) => Err(Error::Malformed),
                Some(Coding::OtherThenChunked) => Err(Error::UnknownCoding),
                Some(Coding::Chunked) | None => Ok(()),
            }
        }
    }

    impl Coding {
        fn then(self, name: &[u8]) -> Result<Coding, Error> {
            match (self, name.eq_ignore_ascii_case(b"chunked")) {
                (Coding::Chunked | Coding::OtherThenChunked, _) => Err(Error::Malformed),
                (Coding::Empty, true) => Ok(Coding::Chunked),
                (Coding::Other, true) => Ok(Coding::OtherThenChunked),
                (_, false) => Ok(Coding::Other),
            }
        }
    }

    /// A line may end in a bare newline.
    fn take_line<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Error> {
        let end = input.find_byte(b'\n').ok_or(Error::Incomplete)?;
        let line = &input[..end];
        *input = &input[end + 1..];
        Ok(line.strip_suffix(b"\r").unwrap_or(line))
    }

    fn is_in_token(byte: u8) -> bool {
        byte.is_ascii_alphabetic() || byte.is_ascii_digit() || b"-!#$%&'*+.^_`|~".contains(&byte)
    }

    fn is_text(value: &[u8]) -> bool {
        value
            .iter()
            .all(|&byte| !byte.is_ascii_control() || byte == b'\t')
    }
}
