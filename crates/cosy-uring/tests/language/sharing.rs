//! Modules and constants that blocks share with one another and with plain Rust.

use cosy::{ErrorKind, cosy};

use crate::support::{rings, runners};
use record::{Fault, Record};

#[cosy::shared]
const PAGE_BYTES: usize = 16;

#[cosy::shared]
const PAGES_BYTES: usize = 2 * PAGE_BYTES;

/// Its items are what a run can do, and what it cannot.
#[cosy::shared]
pub mod record {
    use std::collections::HashMap;
    use std::{fmt, io};

    use super::varint;

    pub const TAG: u8 = b'R';

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Record {
        pub key: u64,
        len: u8,
        #[cfg(any())]
        absent: String,
    }

    #[derive(Debug)]
    pub enum Fault {
        Tag(u8),
        Short,
        Io(io::Error),
    }

    impl From<io::Error> for Fault {
        fn from(error: io::Error) -> Fault {
            Fault::Io(error)
        }
    }

    impl fmt::Display for Fault {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{self:?}")
        }
    }

    impl Record {
        pub fn parse(bytes: &[u8]) -> Result<Record, Fault> {
            match bytes {
                [TAG, rest @ ..] => {
                    let (key, len) = varint::read(rest).ok_or(Fault::Short)?;
                    Ok(Record { key, len: len + 1 })
                }
                [other, ..] => Err(Fault::Tag(*other)),
                [] => Err(Fault::Short),
            }
        }

        pub fn bytes(&self) -> usize {
            self.len as usize
        }
    }

    #[cfg(test)]
    pub fn mode() -> u8 {
        1
    }

    #[cfg(not(test))]
    pub fn mode() -> u8 {
        2
    }

    macro_rules! entry {
        ($record:expr) => {
            ($record.key, *$record)
        };
    }

    pub struct Index(pub HashMap<u64, Record>);

    pub fn index(records: &[Record]) -> Index {
        Index(records.iter().map(|record| entry!(record)).collect())
    }
}

#[cosy::shared]
mod varint {
    pub fn read(bytes: &[u8]) -> Option<(u64, u8)> {
        let mut value = 0;
        for (at, &byte) in bytes.iter().enumerate().take(9) {
            value |= u64::from(byte & 0x7f) << (7 * at);
            if byte < 0x80 {
                return Some((value, at as u8 + 1));
            }
        }
        None
    }

    /// It uses the module that uses this one.
    pub fn is_tag(byte: u8) -> bool {
        byte == crate::sharing::record::TAG
    }

    pub fn first(bytes: &[u8]) -> u8 {
        bytes[0]
    }
}

cosy! {
    use record::{Fault, Record};
    use self::PAGE_BYTES;

    fn page(file: &File) -> Result<[u8; PAGE_BYTES]> {
        let mut page = [0; PAGE_BYTES];
        file.read_exact_at(&mut page, 0)?;
        Ok(page)
    }

    fn first_record(file: &File) -> Result<Record, Fault> {
        Record::parse(&page(file)?)
    }
}

cosy! {
    use record::*;

    #[derive(Debug, PartialEq)]
    struct Summary {
        count: usize,
        last: Option<Record>,
    }

    // The first block has a helper of this name too.
    fn page(bytes: &[u8]) -> &[u8] {
        &bytes[..bytes.len().min(self::PAGES_BYTES)]
    }

    fn count(bytes: &[u8], records: &mut [Record]) -> Summary {
        let (mut rest, mut count) = (page(bytes), 0);
        while let Ok(record) = Record::parse(rest) {
            records[count] = record;
            (rest, count) = (&rest[record.bytes()..], count + 1);
        }
        Summary { count, last: records[..count].last().copied() }
    }

    fn facts(byte: u8) -> (u8, bool, usize) {
        let count = crate::sharing::PAGES_BYTES;
        (mode(), self::varint::is_tag(byte), count)
    }

    fn first_byte(bytes: &[u8]) -> u8 {
        self::varint::first(bytes)
    }
}

macro_rules! sized {
    ($name:ident) => {
        cosy! {
            use $crate::sharing::PAGE_BYTES;

            fn $name() -> usize {
                PAGE_BYTES + $crate::sharing::PAGES_BYTES
            }
        }
    };
}

sized!(three_pages);

mod inner {
    cosy::cosy! {
        pub use super::record::Record as Row;

        pub fn key_of(row: &Row) -> u64 {
            row.key
        }
    }
}

#[test]
fn two_blocks_and_plain_rust_have_one_parser() {
    let bytes = b"R\x81\x01R\x05R\xff\x7fxxxxxxxx";
    let expected = [&bytes[..], &bytes[3..], &bytes[5..]].map(|it| Record::parse(it).unwrap());
    assert_eq!(record::index(&expected).0[&129], expected[0]);
    let file = tempfile::tempfile().unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, bytes, 0).unwrap();
    for runner in runners() {
        assert_eq!(
            runner.run(first_record(&file)).unwrap().unwrap(),
            expected[0]
        );
        let mut records = [Record::default(); 3];
        let summary = runner.run(count(bytes, &mut records)).unwrap();
        assert_eq!(records, expected);
        assert_eq!((summary.count, summary.last), (3, Some(expected[2])));
        let row: inner::Row = expected[1];
        assert_eq!(runner.run(inner::key_of(&row)).unwrap(), 5);
    }
}

#[test]
fn a_shared_error_comes_out_of_a_run() {
    let (empty, zeros) = (
        tempfile::tempfile().unwrap(),
        std::fs::File::open("/dev/zero").unwrap(),
    );
    for ring in rings() {
        let fault = ring
            .run_blocking(first_record(&zeros))
            .unwrap()
            .unwrap_err();
        assert_eq!(fault.to_string(), "Tag(0)");
        let fault = ring
            .run_blocking(first_record(&empty))
            .unwrap()
            .unwrap_err();
        assert!(
            matches!(fault, Fault::Io(error) if error.kind() == std::io::ErrorKind::UnexpectedEof)
        );
    }
}

#[test]
fn conditions_circles_and_constants_mean_what_they_do_in_rust() {
    for ring in rings() {
        let expected = (record::mode(), varint::is_tag(b'R'), PAGES_BYTES);
        assert_eq!(ring.run_blocking(facts(b'R')).unwrap(), expected);
        assert_eq!(ring.run_blocking(three_pages()).unwrap(), 3 * PAGE_BYTES);
    }
}

#[test]
fn a_block_in_a_function_uses_shared_code() {
    cosy! {
        use varint::read;

        fn value(bytes: &[u8]) -> Option<u64> {
            Some(read(bytes)?.0)
        }
    }
    for ring in rings() {
        assert_eq!(ring.run_blocking(value(b"\x80\x01")).unwrap(), Some(128));
        let mut row = Record::default();
        let compound = cosy!(|row: &mut self::record::Record| -> usize {
            use PAGE_BYTES;
            row.key = 7;
            PAGE_BYTES
        });
        assert_eq!(ring.run_blocking(compound).unwrap(), PAGE_BYTES);
        assert_eq!(row.key, 7);
    }
}

#[test]
fn a_trap_in_shared_code_names_its_line() {
    assert_eq!(varint::first(b"a"), b'a');
    for ring in rings() {
        let error = ring.run_blocking(first_byte(b"")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadIndex);
        let line = error.location().unwrap().line as usize;
        assert_eq!(
            include_str!("sharing.rs")
                .lines()
                .nth(line - 1)
                .unwrap()
                .trim(),
            "bytes[0]"
        );
    }
}
