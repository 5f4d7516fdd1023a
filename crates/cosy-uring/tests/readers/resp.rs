//! The frames of RESP, the protocol of Redis.

#[cosy::shared]
pub mod reader {
    use std::fmt;
    use std::io::{self, Write};
    use std::num::{IntErrorKind, ParseFloatError, ParseIntError};
    use std::str::{FromStr, Utf8Error, from_utf8};

    const MAX_DEPTH: usize = 8;

    #[derive(Debug, Clone, PartialEq)]
    pub enum Error {
        Incomplete,
        Type(char),
        Utf8(Utf8Error),
        TooLarge,
        Integer(ParseIntError),
        Double(ParseFloatError),
        TooDeep,
        Io(io::ErrorKind),
    }

    impl fmt::Display for Error {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            match self {
                Error::Utf8(error) => write!(f, "no text after {} bytes", error.valid_up_to()),
                Error::Double(error) => write!(f, "{error}"),
                other => write!(f, "{other:?}"),
            }
        }
    }

    impl From<ParseIntError> for Error {
        fn from(error: ParseIntError) -> Self {
            match error.kind() {
                IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => Error::TooLarge,
                _ => Error::Integer(error),
            }
        }
    }

    impl From<ParseFloatError> for Error {
        fn from(error: ParseFloatError) -> Self {
            Error::Double(error)
        }
    }

    impl From<io::Error> for Error {
        fn from(error: io::Error) -> Self {
            Error::Io(error.kind())
        }
    }

    #[derive(Debug, Clone, Copy, PartialEq)]
    pub enum Frame<'a> {
        Simple(&'a str),
        Failure { code: &'a str, message: &'a str },
        Integer(i64),
        Big(i128),
        Double(f64),
        Boolean(bool),
        Bulk(&'a [u8]),
        Null,
        Array(usize),
    }

    pub struct Parser<'a> {
        input: &'a [u8],
    }

    fn number<T>(text: &str) -> Result<T, Error>
    where
        T: FromStr,
        Error: From<T::Err>,
    {
        Ok(text.parse()?)
    }

    impl<'a> Parser<'a> {
        fn line(&mut self) -> Result<&'a str, Error> {
            let end = self
                .input
                .windows(2)
                .position(|pair| pair == b"\r\n")
                .ok_or(Error::Incomplete)?;
            let line = from_utf8(&self.input[..end]).map_err(Error::Utf8)?;
            self.input = &self.input[end + 2..];
            Ok(line)
        }

        pub fn frame(&mut self) -> Result<Frame<'a>, Error> {
            let mut chars = self.line()?.chars();
            Ok(
                match (chars.next().ok_or(Error::Incomplete)?, chars.as_str()) {
                    ('+', text) => Frame::Simple(text),
                    ('-', text) => {
                        let (code, message) = text.split_once(' ').unwrap_or((text, ""));
                        Frame::Failure { code, message }
                    }
                    (':', text) => Frame::Integer(number(text)?),
                    ('(', text) => Frame::Big(number(text)?),
                    (',', text) => Frame::Double(number(text)?),
                    ('#', text @ ("t" | "f")) => Frame::Boolean(text == "t"),
                    ('_', "") | ('$' | '*', "-1") => Frame::Null,
                    ('$', text) => {
                        let (bulk, rest) = self
                            .input
                            .split_at_checked(number(text)?)
                            .ok_or(Error::Incomplete)?;
                        self.input = rest.strip_prefix(b"\r\n").ok_or(Error::Incomplete)?;
                        Frame::Bulk(bulk)
                    }
                    ('*', text) => Frame::Array(number(text)?),
                    ('%', text) => Frame::Array(
                        number::<usize>(text)?
                            .checked_mul(2)
                            .ok_or(Error::TooLarge)?,
                    ),
                    (other, _) => return Err(Error::Type(other)),
                },
            )
        }
    }

    pub fn list(input: &[u8], out: &mut impl Write) -> Result<(), Error> {
        let mut parser = Parser { input };
        let (mut open, mut depth) = ([0usize; MAX_DEPTH], 0);
        while depth > 0 || !parser.input.is_empty() {
            let frame = parser.frame()?;
            write!(out, "{:indent$}", "", indent = 2 * depth)?;
            match frame {
                Frame::Bulk(bytes) => writeln!(out, "\"{}\"", bytes.escape_ascii())?,
                _ => writeln!(out, "{frame:?}")?,
            }
            if let Some(left) = open[..depth].last_mut() {
                *left -= 1;
            }
            if let Frame::Array(len) = frame {
                *open.get_mut(depth).ok_or(Error::TooDeep)? = len;
                depth += 1;
            }
            depth -= open[..depth]
                .iter()
                .rev()
                .take_while(|&&left| left == 0)
                .count();
        }
        Ok(())
    }
}

pub(crate) const SAMPLE: &[u8] =
    b"*3\r\n$3\r\nSET\r\n%1\r\n+caf\xc3\xa9\r\n*2\r\n:-42\r\n,1.5e-7\r\n$4\r\n\"\0\xff\n\r\n\
    -ERR no\tsuch key\r\n(-170141183460469231731687303715884105728\r\n#t\r\n$-1\r\n*0\r\n,inf\r\n";

const LISTING: &str = r#"Array(3)
  "SET"
  Array(2)
    Simple("café")
    Array(2)
      Integer(-42)
      Double(1.5e-7)
  "\"\x00\xff\n"
Failure { code: "ERR", message: "no\tsuch key" }
Big(-170141183460469231731687303715884105728)
Boolean(true)
Null
Array(0)
Double(inf)
"#;

reader_tests!(bytes: [u8]);
