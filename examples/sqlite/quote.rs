//! Rows as `sqlite3 -quote` prints them.

#[cosy::shared]
pub mod rows {
    use std::fs::File;
    use std::io::{self, Write};

    use cosy::prelude::BytesExt;

    use crate::error::kinds::{Damage, Error};
    use crate::format::record::{Record, Value};
    use crate::real::decimal::Decimal;
    use crate::tree::walk::{Rowids, Tree};

    const BUFFER_BYTES: usize = 65536;

    /// What a column's stored values stand for.
    #[derive(Clone, Copy)]
    pub enum Kind {
        Plain,
        /// The rowid, which is stored as NULL.
        Rowid,
        /// Reals, of which whole ones are stored as integers.
        Real,
    }

    pub struct Columns<'a> {
        pub kinds: &'a [Kind],
        /// What to print for a row that is older than a column. Empty if it has to be computed.
        pub defaults: &'a [&'a [u8]],
        /// A column that is called `rowid` is printed in the rowid's place.
        pub named_rowid: Option<usize>,
    }

    /// Prints the rows of `rowids`, each whole or not at all. Returns whether there was any.
    pub fn print(
        tree: &Tree<'_>,
        columns: &Columns<'_>,
        rowids: Rowids,
        file: &File,
    ) -> Result<bool, Error> {
        let mut buffer = [0; BUFFER_BYTES];
        let mut out = Output {
            file,
            buffer: &mut buffer,
            len: 0,
        };
        let found = tree.for_each_row(rowids, |rowid, record| {
            columns.check(&record)?;
            out.row(columns, rowid, record).map_err(Error::Write)
        });
        out.flush().map_err(Error::Write)?;
        found
    }

    impl Columns<'_> {
        fn check(&self, record: &Record<'_>) -> Result<(), Error> {
            let absent = self.defaults.get(record.value_count..);
            let absent = absent.ok_or(Damage::MalformedRow)?;
            if absent.iter().any(|default| default.is_empty()) {
                return Err(Error::ComputedDefault);
            }
            Ok(())
        }
    }

    struct Output<'a> {
        file: &'a File,
        buffer: &'a mut [u8; BUFFER_BYTES],
        len: usize,
    }

    impl Output<'_> {
        fn row(
            &mut self,
            columns: &Columns<'_>,
            rowid: i64,
            mut record: Record<'_>,
        ) -> io::Result<()> {
            match columns.named_rowid {
                Some(index) => self.field(columns, index, rowid, record.clone().nth(index))?,
                None => self.integer(rowid)?,
            }
            for index in 0..columns.kinds.len() {
                self.put(b",")?;
                self.field(columns, index, rowid, record.next())?;
            }
            self.put(b"\n")
        }

        fn field(
            &mut self,
            columns: &Columns<'_>,
            index: usize,
            rowid: i64,
            stored: Option<Value<'_>>,
        ) -> io::Result<()> {
            let value = match (columns.kinds[index], stored) {
                (Kind::Rowid, _) => Value::Integer(rowid),
                (Kind::Real, Some(Value::Integer(whole))) => Value::Real(whole as f64),
                (_, Some(value)) => value,
                (_, None) => return self.put_long(columns.defaults[index]),
            };
            match value {
                Value::Integer(integer) => self.integer(integer),
                Value::Real(real) if !real.is_nan() => self.real(real),
                Value::Null | Value::Real(_) => self.put(b"NULL"),
                Value::Text(text) => self.text(text),
                Value::Blob(bytes) => self.blob(bytes),
            }
        }

        fn integer(&mut self, integer: i64) -> io::Result<()> {
            let mut room = self.room("-9223372036854775808".len())?;
            write!(room, "{integer}")?;
            self.len = BUFFER_BYTES - room.len();
            Ok(())
        }

        fn real(&mut self, real: f64) -> io::Result<()> {
            let room = self.room(Decimal::MAX_TEXT_BYTES)?;
            self.len += Decimal::print(real, room)?;
            Ok(())
        }

        /// A text ends at its first NUL, and its quotes are doubled.
        fn text(&mut self, text: &[u8]) -> io::Result<()> {
            let mut rest = &text[..text.find_byte(0).unwrap_or(text.len())];
            self.put(b"'")?;
            loop {
                let end = rest.find_byte(b'\'');
                self.put_long(&rest[..end.map_or(rest.len(), |quote| quote + 1)])?;
                self.put(b"'")?;
                let Some(quote) = end else { return Ok(()) };
                rest = &rest[quote + 1..];
            }
        }

        fn blob(&mut self, bytes: &[u8]) -> io::Result<()> {
            let hex = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
            self.put(b"X'")?;
            for &byte in bytes {
                let room = self.room(2)?;
                (room[0], room[1]) = (hex(byte >> 4), hex(byte & 15));
                self.len += 2;
            }
            self.put(b"'")
        }

        fn put_long(&mut self, bytes: &[u8]) -> io::Result<()> {
            bytes.chunks(BUFFER_BYTES).try_for_each(|it| self.put(it))
        }

        /// `bytes` must fit the buffer.
        fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
            self.room(bytes.len())?[..bytes.len()].copy_from_slice(bytes);
            self.len += bytes.len();
            Ok(())
        }

        /// The free part of the buffer, which then has at least `bytes`.
        fn room(&mut self, bytes: usize) -> io::Result<&mut [u8]> {
            if self.len + bytes > BUFFER_BYTES {
                self.flush()?;
            }
            Ok(&mut self.buffer[self.len..])
        }

        fn flush(&mut self) -> io::Result<()> {
            let len = std::mem::take(&mut self.len);
            self.file.write_all(&self.buffer[..len])
        }
    }
}
