//! Reads commands from a stream: arrays of bulk strings, and inline lines.

pub use inner::*;

#[cosy::shared]
mod inner {
    use std::io::{self, Read};
    use std::net::TcpStream;

    use cosy::prelude::BytesExt;

    const FIRST_BYTES: usize = 4096;
    const MAX_WORD_BYTES: usize = 1 << 20;
    const MAX_COMMAND_BYTES: usize = 3 << 20;
    const MAX_LINE_BYTES: usize = 64 << 10;
    /// Beyond these two, Redis too takes a length for a protocol error.
    const MAX_BULK_BYTES: usize = 512 << 20;
    const MAX_WORDS: usize = i32::MAX as usize;

    /// A breach of the protocol, after which no command can be found.
    #[derive(Clone, Copy)]
    pub enum Fault {
        Count,
        Length,
        NoBulk(u8),
        NoLineEnd,
        LongLine,
        Quotes,
    }

    pub enum Next {
        Command,
        Incomplete,
        Broken(Fault),
    }

    /// Where a word lies, from the start of its command.
    #[derive(Clone, Copy)]
    struct Word {
        start: u32,
        end: u32,
    }

    /// A name and its arguments. A command that was too large to keep has no words.
    #[derive(Clone, Copy)]
    pub struct Command<'a> {
        bytes: &'a [u8],
        words: &'a [Word],
    }

    impl<'a> Command<'a> {
        pub fn count(self) -> usize {
            self.words.len()
        }

        pub fn word(self, index: usize) -> &'a [u8] {
            let word = self.words[index];
            &self.bytes[word.start as usize..word.end as usize]
        }
    }

    /// What a client has sent. Parsing goes on where it has stopped.
    pub struct Requests {
        buffer: Vec<u8>,
        /// In the buffer: where the command starts, how far it is parsed, and where the bytes end.
        start: usize,
        at: usize,
        filled: usize,
        words: Vec<Word>,
        /// How many words of the command have yet to come.
        missing: usize,
        is_too_large: bool,
        /// How many bytes of a word have yet to be thrown away.
        unwanted: usize,
    }

    impl Requests {
        pub fn new() -> Requests {
            Requests {
                buffer: vec![0; FIRST_BYTES],
                start: 0,
                at: 0,
                filled: 0,
                words: Vec::new(),
                missing: 0,
                is_too_large: false,
                unwanted: 0,
            }
        }

        /// Whether no command has been begun.
        pub fn is_empty(&self) -> bool {
            self.missing == 0 && self.at == self.filled
        }

        pub fn has_grown(&self) -> bool {
            self.buffer.len() > FIRST_BYTES
        }

        /// Reads once, after [`Next::Incomplete`].
        pub fn receive(&mut self, mut client: &TcpStream) -> io::Result<usize> {
            if self.start < self.filled {
                if self.start > 0 {
                    self.buffer.copy_within(self.start..self.filled, 0);
                } else if self.filled == self.buffer.len() {
                    self.buffer.resize(2 * self.filled, 0);
                }
            }
            self.at -= self.start;
            self.filled -= self.start;
            self.start = 0;
            let len = client.read(&mut self.buffer[self.filled..])?;
            self.filled += len;
            Ok(len)
        }

        /// The command of the last [`Next::Command`].
        pub fn command(&self) -> Command<'_> {
            Command {
                bytes: &self.buffer[self.start..],
                words: &self.words,
            }
        }

        pub fn parse(&mut self) -> Next {
            match self.parse_command() {
                Ok(()) => Next::Command,
                Err(stop) => stop,
            }
        }

        fn parse_command(&mut self) -> Result<(), Next> {
            // Empty lines and empty arrays get no reply.
            while self.missing == 0 {
                self.start = self.at;
                self.is_too_large = false;
                self.words.clear();
                if self.byte(self.at)? != b'*' {
                    self.parse_line()?;
                    if !self.words.is_empty() {
                        return Ok(());
                    }
                } else if self.byte(self.at + 1)? == b'-' {
                    self.at = self.number(self.at + 2, MAX_WORDS, Fault::Count)?.1;
                } else {
                    (self.missing, self.at) = self.number(self.at + 1, MAX_WORDS, Fault::Count)?;
                }
            }
            while self.missing > 0 {
                if self.unwanted == 0 {
                    self.parse_bulk()?;
                }
                if self.is_too_large {
                    self.discard()?;
                }
                self.missing -= 1;
            }
            Ok(())
        }

        fn byte(&self, at: usize) -> Result<u8, Next> {
            if at < self.filled {
                Ok(self.buffer[at])
            } else {
                Err(Next::Incomplete)
            }
        }

        /// The number at `at`, and where the next line starts.
        fn number(&self, mut at: usize, max: usize, fault: Fault) -> Result<(usize, usize), Next> {
            let mut number = usize::from(self.byte(at)?.wrapping_sub(b'0'));
            if number > 9 {
                return Err(Next::Broken(fault));
            }
            // Most have one digit, and need no loop.
            if at + 3 <= self.filled && self.buffer[at + 1..at + 3] == *b"\r\n" {
                return Ok((number, at + 3));
            }
            loop {
                at += 1;
                let byte = self.byte(at)?;
                if byte == b'\r' && self.byte(at + 1)? == b'\n' {
                    return Ok((number, at + 2));
                }
                let digit = usize::from(byte.wrapping_sub(b'0'));
                if digit > 9 || number == 0 || 10 * number + digit > max {
                    return Err(Next::Broken(fault));
                }
                number = 10 * number + digit;
            }
        }

        fn parse_bulk(&mut self) -> Result<(), Next> {
            let kind = self.byte(self.at)?;
            if kind != b'$' {
                return Err(Next::Broken(Fault::NoBulk(kind)));
            }
            let (len, body) = self.number(self.at + 1, MAX_BULK_BYTES, Fault::Length)?;
            let (start, end) = (body - self.start, body - self.start + len);
            if self.is_too_large || len > MAX_WORD_BYTES || end + 2 > MAX_COMMAND_BYTES {
                (self.is_too_large, self.unwanted, self.at) = (true, len + 2, body);
                self.words.clear();
                return Ok(());
            }
            let after = body + len + 2;
            if after > self.filled {
                return Err(Next::Incomplete);
            }
            if self.buffer[body + len..][..2] != *b"\r\n" {
                return Err(Next::Broken(Fault::NoLineEnd));
            }
            self.words.push(Word {
                start: start as u32,
                end: end as u32,
            });
            self.at = after;
            Ok(())
        }

        fn discard(&mut self) -> Result<(), Next> {
            let len = self.unwanted.min(self.filled - self.at);
            self.unwanted -= len;
            self.at += len;
            self.start = self.at;
            if self.unwanted == 0 {
                Ok(())
            } else {
                Err(Next::Incomplete)
            }
        }

        /// Splits an inline command into words, which lose their quoting in place.
        fn parse_line(&mut self) -> Result<(), Next> {
            let rest = &mut self.buffer[self.at..self.filled];
            let end = rest.find_byte(b'\n');
            if end.unwrap_or(rest.len()) > MAX_LINE_BYTES {
                return Err(Next::Broken(Fault::LongLine));
            }
            let line = &mut rest[..end.ok_or(Next::Incomplete)?];
            let mut at = 0;
            while at < line.len() {
                if is_space(line[at]) {
                    at += 1;
                    continue;
                }
                let (end, after) = unquote(line, at).ok_or(Next::Broken(Fault::Quotes))?;
                self.words.push(Word {
                    start: at as u32,
                    end: end as u32,
                });
                at = after;
            }
            self.at += line.len() + 1;
            Ok(())
        }
    }

    fn is_space(byte: u8) -> bool {
        matches!(byte, b' ' | b'\t'..=b'\r')
    }

    /// Rewrites the word at `at`. Gives its new end and its old one, unless a quote is unbalanced.
    fn unquote(line: &mut [u8], mut at: usize) -> Option<(usize, usize)> {
        while at < line.len() && !matches!(line[at], b'"' | b'\'') {
            if matches!(line[at], b' ' | b'\t' | b'\r') {
                break;
            }
            at += 1;
        }
        let Some(&quote @ (b'"' | b'\'')) = line.get(at) else {
            return Some((at, at));
        };
        let mut end = at;
        at += 1;
        while *line.get(at)? != quote {
            let (byte, len) = match line[at..] {
                [b'\\', b'\'', ..] => (b'\'', 2),
                [b'\\', _, ..] if quote == b'"' => unescape(&line[at..]),
                _ => (line[at], 1),
            };
            line[end] = byte;
            end += 1;
            at += len;
        }
        line.get(at + 1)
            .is_none_or(|&next| is_space(next))
            .then_some((end, at + 1))
    }

    /// The byte that the escape at the start of `text` stands for, and the escape's length.
    fn unescape(text: &[u8]) -> (u8, usize) {
        let hex = |at: usize| char::from(*text.get(at)?).to_digit(16);
        match (text[1], hex(2), hex(3)) {
            (b'x', Some(high), Some(low)) => ((high << 4 | low) as u8, 4),
            (b'n', ..) => (b'\n', 2),
            (b'r', ..) => (b'\r', 2),
            (b't', ..) => (b'\t', 2),
            (b'b', ..) => (8, 2),
            (b'a', ..) => (7, 2),
            (other, ..) => (other, 2),
        }
    }
}
