//! The tokens of JSON.

#[cosy::shared]
pub mod reader {
    use std::fmt;
    use std::io::{self, Write};
    use std::iter::Peekable;
    use std::str::{CharIndices, Chars};

    #[derive(Debug, Clone, Copy, PartialEq)]
    pub enum Token<'a> {
        Punctuation(char),
        Null,
        Bool(bool),
        Number(f64),
        /// With its escapes, which [`Unescape`] resolves.
        Text(&'a str),
    }

    #[derive(Debug, Clone, Copy, PartialEq)]
    pub enum Error {
        Encoding,
        Unexpected { at: usize, found: Option<char> },
        Word { at: usize },
        Escape,
        Output,
    }

    impl fmt::Display for Error {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            match *self {
                Error::Unexpected {
                    at,
                    found: Some(found),
                } => write!(f, "unexpected {found:?} at {at}"),
                Error::Unexpected { found: None, .. } => f.write_str("unexpected end"),
                _ => write!(f, "{self:?}"),
            }
        }
    }

    impl From<io::Error> for Error {
        fn from(_: io::Error) -> Self {
            Error::Output
        }
    }

    pub struct Lexer<'a> {
        source: &'a str,
        chars: Peekable<CharIndices<'a>>,
    }

    impl<'a> Lexer<'a> {
        pub fn new(source: &'a str) -> Self {
            Lexer {
                source,
                chars: source.char_indices().peekable(),
            }
        }

        fn offset(&mut self) -> usize {
            self.chars.peek().map_or(self.source.len(), |&(at, _)| at)
        }

        fn take_while(&mut self, start: usize, test: impl Fn(char) -> bool) -> &'a str {
            while self.chars.next_if(|&(_, c)| test(c)).is_some() {}
            &self.source[start..self.offset()]
        }

        fn text(&mut self) -> Result<Token<'a>, Error> {
            let start = self.offset();
            loop {
                match self.chars.next() {
                    Some((end, '"')) => return Ok(Token::Text(&self.source[start..end])),
                    Some((_, '\\')) => _ = self.chars.next(),
                    Some((_, c)) if c >= ' ' => {}
                    other => {
                        return Err(Error::Unexpected {
                            at: start,
                            found: other.map(|(_, c)| c),
                        });
                    }
                }
            }
        }
    }

    impl<'a> Iterator for Lexer<'a> {
        type Item = Result<Token<'a>, Error>;

        fn next(&mut self) -> Option<Self::Item> {
            let (at, first) = self.chars.find(|(_, c)| !c.is_ascii_whitespace())?;
            Some(match first {
                '{' | '}' | '[' | ']' | ':' | ',' => Ok(Token::Punctuation(first)),
                '"' => self.text(),
                '-' | '0'..='9' => {
                    let digits = self.take_while(at, |c| c.is_ascii_digit() || "+-.eE".contains(c));
                    digits
                        .parse()
                        .map(Token::Number)
                        .map_err(|_| Error::Word { at })
                }
                c if c.is_alphabetic() => match self.take_while(at, char::is_alphanumeric) {
                    "null" => Ok(Token::Null),
                    word => word
                        .parse()
                        .map(Token::Bool)
                        .map_err(|_| Error::Word { at }),
                },
                found => Err(Error::Unexpected {
                    at,
                    found: Some(found),
                }),
            })
        }
    }

    pub struct Unescape<'a>(Chars<'a>);

    impl Unescape<'_> {
        fn unit(&mut self) -> Option<u16> {
            (0..4).try_fold(0, |unit, _| {
                Some(unit << 4 | self.0.next()?.to_digit(16)? as u16)
            })
        }

        fn escape(&mut self) -> Option<char> {
            match self.0.next()? {
                'n' => Some('\n'),
                't' => Some('\t'),
                'r' => Some('\r'),
                'b' => Some('\u{8}'),
                'f' => Some('\u{c}'),
                'u' => match self.unit()? {
                    high @ 0xd800..0xdc00 if self.0.by_ref().take(2).eq("\\u".chars()) => {
                        char::decode_utf16([high, self.unit()?]).next()?.ok()
                    }
                    unit => char::from_u32(unit.into()),
                },
                c => ['"', '\\', '/'].contains(&c).then_some(c),
            }
        }
    }

    impl Iterator for Unescape<'_> {
        type Item = Result<char, Error>;

        fn next(&mut self) -> Option<Self::Item> {
            self.0.next().map(|c| {
                if c == '\\' {
                    self.escape().ok_or(Error::Escape)
                } else {
                    Ok(c)
                }
            })
        }
    }

    pub fn list(input: &[u8], out: &mut impl Write) -> Result<(), Error> {
        let source = str::from_utf8(input).map_err(|_| Error::Encoding)?;
        for token in Lexer::new(source.trim_start_matches('\u{feff}')) {
            match token? {
                Token::Punctuation(c) => write!(out, "{c}")?,
                Token::Number(number) => write!(out, "<{number}>")?,
                Token::Text(raw) => {
                    for c in Unescape(raw.chars()) {
                        out.write_all(c?.encode_utf8(&mut [0; 4]).as_bytes())?;
                    }
                }
                other => write!(out, "{other:?}")?,
            }
        }
        Ok(out.flush()?)
    }
}

pub(crate) const SAMPLE: &[u8] =
    r#"{"pi": 3.141592653589793, "list": [-0, 1e21, 5e-324, 0.1e1, true, null],
    "text": "na\u00efve \ud83e\udd80 \"€\"\/"}"#
        .as_bytes();

const LISTING: &str = r#"{pi:<3.141592653589793>,list:[<-0>,<1000000000000000000000>,<0.000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000005>,<1>,Bool(true),Null],text:naïve 🦀 "€"/}"#;

reader_tests!(bytes: [u8]);
