//! A read-only B-tree in a file, from `u64` keys to `u64` values. Page 0 is the root.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::{fmt, io};

use cosy::cosy;

use self::page::{Entry, HEADER_BYTES, Header, PAGE_BYTES};
pub use self::page::{Error, FANOUT};

/// The format of a page.
///
/// | Offset | Holds, little-endian |
/// |---|---|
/// | 0 | the CRC32C of the rest of the page |
/// | 4 | the level, a `u16`: 0 in a leaf, and one more than its children's in a branch |
/// | 6 | the number of entries, a `u16` |
/// | 8 | `cosy-kv1` |
/// | 16 | the sorted keys. In a branch, each is the least key below a child |
/// | 2056 | the values, or the children's page numbers |
#[cosy::shared]
pub mod page {
    use std::io;

    use cosy::prelude::BytesExt;

    /// The size of a page.
    pub const PAGE_BYTES: usize = 4096;
    /// The size of what comes before the keys.
    pub const HEADER_BYTES: usize = 16;
    /// The most entries in a page.
    pub const FANOUT: usize = 255;

    const MAGIC: &[u8] = b"cosy-kv1";
    const KEYS: usize = HEADER_BYTES;
    const VALUES: usize = KEYS + 8 * FANOUT;

    /// Why a lookup has no answer.
    #[derive(Debug)]
    pub enum Error {
        /// A page cannot be read.
        Io(io::Error),
        /// A page has a wrong checksum.
        Checksum,
        /// A page breaks the format.
        Malformed,
    }

    impl From<io::Error> for Error {
        fn from(error: io::Error) -> Error {
            Error::Io(error)
        }
    }

    /// The start of a page.
    pub struct Header {
        /// How far the page lies above the leaves.
        pub level: u16,
        count: usize,
    }

    impl Header {
        /// Reads the start of `bytes`, if that is a header.
        pub fn parse(bytes: &[u8]) -> Option<Header> {
            let u16_at = |at: usize| u16::from_le_bytes(bytes[at..at + 2].try_into().unwrap());
            (bytes.get(8..HEADER_BYTES)? == MAGIC).then(|| Header {
                level: u16_at(4),
                count: u16_at(6).into(),
            })
        }
    }

    /// A key, with its value or its child's page number.
    #[derive(Clone, Copy)]
    #[expect(missing_docs, reason = "the type's line says it")]
    pub struct Entry {
        pub key: u64,
        pub value: u64,
    }

    /// A page that is well-formed.
    pub struct Page<'a> {
        /// Its header.
        pub header: Header,
        bytes: &'a [u8],
    }

    impl<'a> Page<'a> {
        /// Checks a page's checksum and its header.
        pub fn parse(bytes: &'a [u8]) -> Result<Page<'a>, Error> {
            let (checksum, rest) = bytes.split_first_chunk().ok_or(Error::Malformed)?;
            if rest.crc32c() != u32::from_le_bytes(*checksum) {
                return Err(Error::Checksum);
            }
            match Header::parse(bytes) {
                Some(header) if header.count <= FANOUT => Ok(Page { header, bytes }),
                _ => Err(Error::Malformed),
            }
        }

        /// The last entry whose key is not greater than `key`.
        pub fn floor(&self, key: u64) -> Option<Entry> {
            let keys = &self.bytes[KEYS..VALUES];
            let index = keys
                .upper_bound_le(self.header.count, 8, key)
                .checked_sub(1)?;
            Some(Entry {
                key: self.word(KEYS + 8 * index),
                value: self.word(VALUES + 8 * index),
            })
        }

        fn word(&self, at: usize) -> u64 {
            u64::from_le_bytes(self.bytes[at..at + 8].try_into().unwrap())
        }
    }

    /// Makes a page of up to [`FANOUT`] entries.
    pub fn encode(level: u16, entries: &[Entry]) -> [u8; PAGE_BYTES] {
        let mut page = [0; PAGE_BYTES];
        page[4..6].copy_from_slice(&level.to_le_bytes());
        page[6..8].copy_from_slice(&(entries.len() as u16).to_le_bytes());
        page[8..HEADER_BYTES].copy_from_slice(MAGIC);
        for (index, entry) in entries.iter().enumerate() {
            page[KEYS + 8 * index..][..8].copy_from_slice(&entry.key.to_le_bytes());
            page[VALUES + 8 * index..][..8].copy_from_slice(&entry.value.to_le_bytes());
        }
        let checksum = page[4..].crc32c();
        page[..4].copy_from_slice(&checksum.to_le_bytes());
        page
    }
}

cosy! {
    use page::{Error, PAGE_BYTES, Page};

    /// The value of `key`. `tree` may be `O_DIRECT`.
    pub fn lookup(tree: &File, key: u64) -> Result<Option<u64>, Error> {
        let mut buffer = Aligned::new([0; PAGE_BYTES]);
        let (mut number, mut level_above) = (0u64, u16::MAX);
        loop {
            let offset = number.checked_mul(PAGE_BYTES as u64).ok_or(Error::Malformed)?;
            tree.read_exact_at(&mut buffer, offset)?;
            let page = Page::parse(&buffer)?;
            // Levels must fall, so no file can lead the search in a circle.
            let level = page.header.level;
            if level >= level_above {
                return Err(Error::Malformed);
            }
            match page.floor(key) {
                Some(entry) if level > 0 => (number, level_above) = (entry.value, level),
                Some(entry) if entry.key == key => return Ok(Some(entry.value)),
                _ => return Ok(None),
            }
        }
    }

    /// How many lookups are worth having in flight.
    pub const IN_FLIGHT: usize = 32;

    /// Fills `values` with those of `keys`, in up to [`IN_FLIGHT`] strands. A failure comes with the
    /// index of the first key that has one, and the values before that are valid.
    pub fn lookup_all(
        tree: &File,
        keys: &[u64],
        values: &mut [Option<u64>],
    ) -> Result<(), (usize, Error)> {
        let share = keys.len().div_ceil(IN_FLIGHT).max(1);
        let outcome = Mutex::new(Ok(()));
        thread::scope(|s| {
            let outcome = &outcome;
            for (part, values) in values.chunks_mut(share).enumerate().take(IN_FLIGHT) {
                s.spawn(move || {
                    for (index, value) in (part * share..keys.len()).zip(values) {
                        match lookup(tree, keys[index]) {
                            Ok(found) => *value = found,
                            Err(error) => return keep_first(outcome, index, error),
                        }
                    }
                });
            }
        });
        outcome.into_inner().unwrap()
    }

    fn keep_first(outcome: &Mutex<Result<(), (usize, Error)>>, index: usize, error: Error) {
        let mut outcome = outcome.lock().unwrap();
        if !matches!(*outcome, Err((first, _)) if first < index) {
            *outcome = Err((index, error));
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Io(error) => error.fmt(f),
            Error::Checksum => f.write_str("a page has a wrong checksum"),
            Error::Malformed => f.write_str("a page is malformed"),
        }
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        match error {
            Error::Io(error) => error,
            damage => io::Error::new(io::ErrorKind::InvalidData, damage),
        }
    }
}

/// Whether `file` starts as a tree does.
pub fn is_tree(file: &File) -> io::Result<bool> {
    let mut start = [0; HEADER_BYTES];
    let len = file.read_at(&mut start, 0)?;
    Ok(Header::parse(&start[..len]).is_some())
}

/// Writes a tree with `fanout` entries per page into an empty file, and returns its depth.
///
/// The keys of `pairs` must rise.
///
/// # Panics
///
/// `fanout` is not from 2 to [`FANOUT`].
pub fn build(
    file: &File,
    pairs: impl IntoIterator<Item = (u64, u64)>,
    fanout: usize,
) -> io::Result<u16> {
    assert!((2..=FANOUT).contains(&fanout), "a fanout of {fanout}");
    let write = |number: u64, level, entries: &[Entry]| {
        file.write_all_at(&page::encode(level, entries), number * PAGE_BYTES as u64)
    };
    let entry = |(key, value)| Entry { key, value };
    let mut entries = Vec::from_iter(pairs.into_iter().map(entry));
    let (mut level, mut numbers) = (0, 1..);
    while entries.len() > fanout {
        let pages = entries.chunks(fanout).zip(&mut numbers);
        let written = pages.map(|(entries, number)| {
            write(number, level, entries).map(|()| entry((entries[0].key, number)))
        });
        entries = written.collect::<io::Result<_>>()?;
        level += 1;
    }
    write(0, level, &entries)?;
    Ok(level + 1)
}
