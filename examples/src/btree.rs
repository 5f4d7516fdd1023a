//! A read-only B-tree in a file, from `u64` keys to `u64` values. Page 0 is the root.
//!
//! | Offset in a page | Holds, little-endian |
//! |---|---|
//! | 0 | the CRC32C of the rest of the page |
//! | [`LEVEL`] | a `u16`: 0 in a leaf, and one more than its children's in a branch |
//! | [`COUNT`] | a `u16`: the number of entries |
//! | [`MARK`] | [`MAGIC`] |
//! | [`KEYS`] | the sorted keys. In a branch, each is the least key below a child |
//! | [`VALUES`] | the values, or the children's page numbers |

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use cosy::cosy;

cosy! {
    /// The size of a page.
    pub const PAGE_BYTES: usize = 4096;
    /// The most entries in a page.
    pub const FANOUT: usize = 255;
    /// What marks a page.
    pub const MAGIC: &[u8] = b"cosy-kv1";
    /// The offset of a page's level.
    pub const LEVEL: usize = 4;
    /// The offset of its number of entries.
    pub const COUNT: usize = 6;
    /// The offset of its magic.
    pub const MARK: usize = 8;
    /// The offset of its keys.
    pub const KEYS: usize = 16;
    /// The offset of its values.
    pub const VALUES: usize = KEYS + 8 * FANOUT;

    fn u16_at(page: &[u8], at: usize) -> usize {
        u16::from_le_bytes(page[at..at + 2].try_into().unwrap()) as usize
    }

    fn u64_at(page: &[u8], at: usize) -> u64 {
        u64::from_le_bytes(page[at..at + 8].try_into().unwrap())
    }

    /// The value of `key`. With `verify`, each page's checksum is tested. `tree` may be `O_DIRECT`.
    pub fn lookup(tree: &File, key: u64, verify: bool) -> Result<Option<u64>> {
        let mut page = Aligned::new([0u8; PAGE_BYTES]);
        let (mut number, mut level_above) = (0u64, usize::MAX);
        loop {
            tree.read_exact_at(&mut page, number * PAGE_BYTES as u64)?;
            if verify && page[LEVEL..].crc32c() != u32::from_le_bytes(page[..LEVEL].try_into().unwrap()) {
                return Err(Error::new(ErrorKind::InvalidData, "a page has a wrong checksum"));
            }
            // Levels must fall, so no file can lead the search in a circle.
            let (level, count) = (u16_at(&page, LEVEL), u16_at(&page, COUNT));
            if level >= level_above || count > FANOUT {
                return Err(Error::new(ErrorKind::InvalidData, "a page is malformed"));
            }
            let Some(index) = page[KEYS..VALUES].upper_bound_le(count, 8, key).checked_sub(1) else {
                return Ok(None);
            };
            let value = u64_at(&page, VALUES + 8 * index);
            if level == 0 {
                return Ok((u64_at(&page, KEYS + 8 * index) == key).then_some(value));
            }
            (number, level_above) = (value, level);
        }
    }
}

/// Whether `file` starts as a tree does.
pub fn is_tree(file: &File) -> io::Result<bool> {
    let mut mark = [0; MAGIC.len()];
    Ok(file.read_at(&mut mark, MARK as u64)? == mark.len() && mark == MAGIC)
}

/// Writes a tree with `fanout` entries per page into an empty file, and returns its depth.
///
/// The keys of `entries` must rise.
///
/// # Panics
///
/// `fanout` is not from 2 to [`FANOUT`].
pub fn build(
    file: &File,
    entries: impl IntoIterator<Item = (u64, u64)>,
    fanout: usize,
) -> io::Result<u16> {
    assert!((2..=FANOUT).contains(&fanout), "a fanout of {fanout}");
    let mut entries: Vec<_> = entries.into_iter().collect();
    let (mut level, mut numbers) = (0, 1..);
    while entries.len() > fanout {
        let pages = entries.chunks(fanout).zip(&mut numbers);
        let written = pages.map(|(entries, number)| {
            write_page(file, number, level, entries).map(|()| (entries[0].0, number))
        });
        entries = written.collect::<io::Result<_>>()?;
        level += 1;
    }
    write_page(file, 0, level, &entries)?;
    Ok(level + 1)
}

fn write_page(file: &File, number: u64, level: u16, entries: &[(u64, u64)]) -> io::Result<()> {
    let mut page = [0; PAGE_BYTES];
    page[LEVEL..COUNT].copy_from_slice(&level.to_le_bytes());
    page[COUNT..MARK].copy_from_slice(&(entries.len() as u16).to_le_bytes());
    page[MARK..KEYS].copy_from_slice(MAGIC);
    for (index, (key, value)) in entries.iter().enumerate() {
        page[KEYS + 8 * index..][..8].copy_from_slice(&key.to_le_bytes());
        page[VALUES + 8 * index..][..8].copy_from_slice(&value.to_le_bytes());
    }
    let checksum = crc32c::crc32c(&page[LEVEL..]);
    page[..LEVEL].copy_from_slice(&checksum.to_le_bytes());
    file.write_all_at(&page, number * PAGE_BYTES as u64)
}
