//! What each command does.

pub use inner::*;

#[cosy::shared]
mod inner {
    use cosy::prelude::BytesExt;
    use cosy::sync::Mutex;

    use crate::resp::reply::{Replies, decimal};
    use crate::resp::request::Command;
    use crate::resp::table::{Full, Table};

    /// Room for any reply that holds no value.
    const SHORT_BYTES: usize = 384;
    /// Room for what stands around a value, or before an array.
    const FRAME_BYTES: usize = 12;
    const MAX_REPLY_BYTES: usize = 32 << 20;
    /// How much of an unknown command's name, and of its arguments, its error repeats.
    const QUOTED_BYTES: usize = 128;
    const MAX_DIGITS: usize = 20;

    /// Why a command has added no reply. It has changed nothing.
    enum Refusal {
        NeedsRoom(usize),
        Unknown,
        Arity,
        Error(&'static str),
    }

    impl From<Full> for Refusal {
        fn from(_: Full) -> Refusal {
            Refusal::Error("-OOM the table is full\r\n")
        }
    }

    /// Adds the reply to `command`. Otherwise it does nothing, and gives the room that it needs.
    pub fn execute(command: Command, table: &Mutex<Table>, out: &mut Replies) -> Result<(), usize> {
        if !out.has_room(SHORT_BYTES) {
            return Err(SHORT_BYTES);
        }
        match dispatch(command, table, out) {
            Ok(()) => {}
            Err(Refusal::NeedsRoom(bytes)) => return Err(bytes),
            Err(Refusal::Unknown) => unknown(command, out),
            Err(Refusal::Arity) => {
                out.put(b"-ERR wrong number of arguments for '");
                for byte in command.word(0) {
                    out.append(1)[0] = byte.to_ascii_lowercase();
                }
                out.put(b"' command\r\n");
            }
            Err(Refusal::Error(line)) => out.put(line.as_bytes()),
        }
        Ok(())
    }

    /// A name of three or four letters as a number, whatever their case. Any other is 0.
    const fn code(name: &[u8]) -> u32 {
        match *name {
            [a, b, c] => (a as u32 | (b as u32) << 8 | (c as u32) << 16) | 0x20_2020,
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]) | 0x2020_2020,
            _ => 0,
        }
    }

    const GET: u32 = code(b"get");
    const SET: u32 = code(b"set");
    const INCR: u32 = code(b"incr");
    const MGET: u32 = code(b"mget");
    const DEL: u32 = code(b"del");
    const PING: u32 = code(b"ping");

    fn dispatch(command: Command, table: &Mutex<Table>, out: &mut Replies) -> Result<(), Refusal> {
        if command.count() == 0 {
            let line = "-ERR too large: the limits are 1 MiB for an argument and 3 MiB for all\r\n";
            return Err(Refusal::Error(line));
        }
        match (code(command.word(0)), command.count() - 1) {
            (GET, 1) => get(command.word(1), &table.lock().unwrap(), out)?,
            (SET, 2) => {
                let (key, mut table) = (command.word(1), table.lock().unwrap());
                let slot = table.find(key);
                table.store(slot, key, command.word(2))?;
                out.put(b"+OK\r\n");
            }
            (INCR, 1) => increment(command.word(1), &mut table.lock().unwrap(), out)?,
            (MGET, 1..) => get_all(command, &table.lock().unwrap(), out)?,
            (DEL, 1..) => delete(command, &mut table.lock().unwrap(), out),
            (PING, 0) => out.put(b"+PONG\r\n"),
            (PING, 1) => {
                let message = command.word(1);
                bulk(message.len(), out, |text| text.copy_from_slice(message))?;
            }
            (SET, 3..) => return Err(Refusal::Error("-ERR syntax error\r\n")),
            (GET | SET | INCR | MGET | DEL | PING, _) => return Err(Refusal::Arity),
            _ => return Err(Refusal::Unknown),
        }
        Ok(())
    }

    fn bulk(len: usize, out: &mut Replies, fill: impl FnOnce(&mut [u8])) -> Result<(), Refusal> {
        if !out.has_room(len + FRAME_BYTES) {
            return Err(Refusal::NeedsRoom(len + FRAME_BYTES));
        }
        out.number(b'$', len);
        fill(out.append(len));
        out.put(b"\r\n");
        Ok(())
    }

    /// The caller sees to the room for a missing key.
    fn get(key: &[u8], table: &Table, out: &mut Replies) -> Result<(), Refusal> {
        let slot = table.find(key);
        match table.value_len(slot) {
            Some(len) => bulk(len, out, |value| table.read(slot, value))?,
            None => out.put(b"$-1\r\n"),
        }
        Ok(())
    }

    /// Copies all values under one lock, so they are of one state of the table.
    fn get_all(command: Command, table: &Table, out: &mut Replies) -> Result<(), Refusal> {
        let (start, mut keys) = (out.len, (1..command.count()).map(|at| command.word(at)));
        out.number(b'*', command.count() - 1);
        if keys.all(|key| out.has_room(FRAME_BYTES) && get(key, table, out).is_ok()) {
            return Ok(());
        }
        out.len = start;
        let mut bytes = FRAME_BYTES;
        for at in 1..command.count() {
            bytes += FRAME_BYTES + table.value_len(table.find(command.word(at))).unwrap_or(0);
        }
        if bytes > MAX_REPLY_BYTES {
            return Err(Refusal::Error(
                "-ERR too large: the limit is 32 MiB for a reply\r\n",
            ));
        }
        Err(Refusal::NeedsRoom(bytes))
    }

    fn delete(command: Command, table: &mut Table, out: &mut Replies) {
        let mut count = 0;
        for at in 1..command.count() {
            let slot = table.find(command.word(at));
            count += usize::from(table.remove(slot));
        }
        out.number(b':', count);
    }

    fn increment(key: &[u8], table: &mut Table, out: &mut Replies) -> Result<(), Refusal> {
        let (slot, mut text) = (table.find(key), [0; MAX_DIGITS]);
        let old = match table.value_len(slot) {
            None => Some(0),
            Some(len @ ..=MAX_DIGITS) => {
                table.read(slot, &mut text[..len]);
                integer(&text[..len])
            }
            Some(_) => None,
        };
        let old = old.ok_or(Refusal::Error(
            "-ERR value is not an integer or out of range\r\n",
        ))?;
        if old == i64::MAX {
            return Err(Refusal::Error(
                "-ERR increment or decrement would overflow\r\n",
            ));
        }
        let len = decimal(old + 1, &mut text);
        table.store(slot, key, &text[..len])?;
        out.put(b":");
        out.put(&text[..len]);
        out.put(b"\r\n");
        Ok(())
    }

    /// Redis takes a number only as it would write it.
    fn integer(text: &[u8]) -> Option<i64> {
        match text {
            [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] | [b'0'] => text.parse_decimal(),
            _ => None,
        }
    }

    fn unknown(command: Command, out: &mut Replies) {
        out.put(b"-ERR unknown command ");
        out.quote(command.word(0), QUOTED_BYTES);
        out.put(b", with args beginning with: ");
        let end = out.len + QUOTED_BYTES;
        for at in 1..command.count() {
            if out.len >= end {
                break;
            }
            out.quote(command.word(at), end - out.len);
            out.put(b" ");
        }
        out.put(b"\r\n");
    }
}
