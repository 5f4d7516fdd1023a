//! Collects replies, to send a batch of them at once.

pub use inner::*;

#[cosy::shared]
mod inner {
    use std::io::{self, Write};
    use std::net::TcpStream;

    use crate::resp::request::Fault;

    const FIRST_BYTES: usize = 2048;
    /// The buffer grows this far for a batch, and further only for one reply.
    const BATCH_BYTES: usize = 64 << 10;

    /// Only [`make_room`](Self::make_room) allocates, so nothing can fail under the table's lock.
    pub struct Replies {
        buffer: Vec<u8>,
        /// How many bytes wait.
        pub len: usize,
    }

    impl Replies {
        pub fn new() -> Replies {
            Replies {
                buffer: vec![0; FIRST_BYTES],
                len: 0,
            }
        }

        pub fn has_grown(&self) -> bool {
            self.buffer.len() > FIRST_BYTES
        }

        pub fn has_room(&self, bytes: usize) -> bool {
            self.len + bytes <= self.buffer.len()
        }

        pub fn make_room(&mut self, client: &TcpStream, bytes: usize) -> io::Result<()> {
            if self.len + bytes > BATCH_BYTES {
                self.send(client)?;
            }
            if !self.has_room(bytes) {
                self.buffer
                    .resize((self.len + bytes).next_power_of_two(), 0);
            }
            Ok(())
        }

        pub fn send(&mut self, mut client: &TcpStream) -> io::Result<()> {
            if self.len > 0 {
                client.write_all(&self.buffer[..self.len])?;
                self.len = 0;
            }
            Ok(())
        }

        /// Adds `len` bytes, for the caller to fill.
        pub fn append(&mut self, len: usize) -> &mut [u8] {
            let start = self.len;
            self.len += len;
            &mut self.buffer[start..][..len]
        }

        pub fn put(&mut self, bytes: &[u8]) {
            self.append(bytes.len()).copy_from_slice(bytes);
        }

        /// A line of `kind` and a number.
        pub fn number(&mut self, kind: u8, number: usize) {
            self.append(1)[0] = kind;
            if number < 10 {
                self.append(1)[0] = b'0' + number as u8;
            } else {
                self.len += decimal(number as i64, &mut self.buffer[self.len..]);
            }
            self.put(b"\r\n");
        }

        /// Up to `limit` of a client's bytes, in quotes and unable to end the line.
        pub fn quote(&mut self, text: &[u8], limit: usize) {
            self.put(b"'");
            for &byte in text.iter().take(limit).take_while(|&&byte| byte != 0) {
                self.append(1)[0] = harmless(byte);
            }
            self.put(b"'");
        }

        pub fn protocol_error(&mut self, fault: Fault) {
            self.put(b"-ERR Protocol error: ");
            let text = match fault {
                Fault::Count => "invalid multibulk length",
                Fault::Length => "invalid bulk length",
                Fault::NoBulk(_) => "expected '$', got ",
                Fault::NoLineEnd => "expected CRLF after a bulk string",
                Fault::LongLine => "too big inline request",
                Fault::Quotes => "unbalanced quotes in request",
            };
            self.put(text.as_bytes());
            if let Fault::NoBulk(byte) = fault {
                self.quote(&[byte], 1);
            }
            self.put(b"\r\n");
        }
    }

    fn harmless(byte: u8) -> u8 {
        if matches!(byte, b'\r' | b'\n') {
            b' '
        } else {
            byte
        }
    }

    /// Writes `number` to the start of `text`, which has room for it, and returns its length.
    pub fn decimal(number: i64, mut text: &mut [u8]) -> usize {
        let room = text.len();
        let _ = write!(text, "{number}");
        room - text.len()
    }
}
