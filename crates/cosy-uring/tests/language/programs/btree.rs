//! Looks keys up in a B-tree of checksummed pages.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};

use cosy::cosy;

use crate::support::runners;

cosy! {
    /// A page is its CRC32C, a leaf flag, a count, and from `HEADER` on pairs of key and value.
    const PAGE: usize = 4096;
    const HEADER: usize = 8;
    const ENTRY: usize = 16;
    const MAX_DEPTH: u32 = 8;

    fn word(page: &[u8], at: usize) -> u64 {
        u64::from_le_bytes(page[at..at + 8].try_into().unwrap())
    }

    fn corrupt(why: &str) -> Error {
        Error::new(ErrorKind::InvalidData, why)
    }

    fn lookup(file: &File, root: u64, key: u64) -> Result<Option<u64>> {
        let mut page = Aligned::new([0u8; PAGE]);
        let mut number = root;
        for _ in 0..MAX_DEPTH {
            file.read_exact_at(&mut page, number * PAGE as u64)?;
            if page[4..].crc32c() != u32::from_le_bytes(page[..4].try_into().unwrap()) {
                return Err(corrupt("wrong checksum"));
            }
            let (mut low, mut high) = (0, u16::from_le_bytes([page[6], page[7]]) as usize);
            while low < high {
                let middle = low + (high - low) / 2;
                if word(&page, HEADER + middle * ENTRY) <= key {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            let Some(index) = low.checked_sub(1) else { return Ok(None) };
            let entry = &page[HEADER + index * ENTRY..];
            if page[4] == 1 {
                return Ok((word(entry, 0) == key).then(|| word(entry, 8)));
            }
            number = word(entry, 8);
        }
        Err(corrupt("the pages form a cycle"))
    }
}

/// Keys on both sides of 2^63, so that a signed comparison would go wrong.
fn key(index: u64) -> u64 {
    (index + 1) * (u64::MAX / 1001)
}

fn write_page(file: &File, number: u64, is_leaf: bool, count: usize, entries: &[(u64, u64)]) {
    let mut page = vec![0, 0, 0, 0, u8::from(is_leaf), 0];
    page.extend((count as u16).to_le_bytes());
    page.extend(
        entries
            .iter()
            .flat_map(|(key, value)| [key, value])
            .flat_map(|word| word.to_le_bytes()),
    );
    page.resize(PAGE, 0);
    let checksum = crc32c::crc32c(&page[4..]);
    page[..4].copy_from_slice(&checksum.to_le_bytes());
    file.write_all_at(&page, number * PAGE as u64).unwrap();
}

/// Writes three levels over 1,000 keys, and gives the number of the root.
fn build(file: &File) -> u64 {
    let mut level: Vec<_> = (0..1000).map(|index| (key(index), index)).collect();
    let mut numbers = 0..;
    while level.len() > 1 {
        let is_leaf = level.len() == 1000;
        let pages = level.chunks(10).zip(&mut numbers).map(|(entries, number)| {
            write_page(file, number, is_leaf, entries.len(), entries);
            (entries[0].0, number)
        });
        level = pages.collect();
    }
    level[0].1
}

#[test]
fn keys_are_found_through_the_cache_and_around_it() {
    let named = tempfile::NamedTempFile::new().unwrap();
    let root = build(named.as_file());
    let direct = File::options()
        .read(true)
        .custom_flags(libc::O_DIRECT)
        .open(&named)
        .unwrap();
    for runner in runners() {
        for file in [named.as_file(), &direct] {
            for index in [0, 9, 10, 499, 500, 501, 999] {
                assert_eq!(
                    runner.run(lookup(file, root, key(index))).unwrap(),
                    Some(index)
                );
                assert_eq!(
                    runner.run(lookup(file, root, key(index) - 1)).unwrap(),
                    None
                );
            }
            assert_eq!(runner.run(lookup(file, root, u64::MAX)).unwrap(), None);
        }
    }
}

#[test]
fn a_corrupt_page_gives_an_error() {
    let file = tempfile::tempfile().unwrap();
    let root = build(&file);
    file.write_all_at(b"!", 100).unwrap();
    write_page(&file, 200, false, 1, &[(0, 200)]);
    write_page(&file, 201, true, 60_000, &[]);
    write_page(&file, 202, false, 1, &[(0, u64::MAX)]);
    for runner in runners() {
        let fails = |root| runner.run(lookup(&file, root, key(0))).unwrap_err();
        assert_eq!(
            (fails(root).io_kind(), fails(root).operation()),
            (std::io::ErrorKind::InvalidData, Some("wrong checksum"))
        );
        assert_eq!(fails(200).operation(), Some("the pages form a cycle"));
        assert_eq!(fails(201).kind(), cosy::ErrorKind::BadIndex);
        assert_eq!(fails(202).kind(), cosy::ErrorKind::Overflow);
        assert_eq!(fails(203).kind(), cosy::ErrorKind::UnexpectedEof);
    }
}
