//! Reads a rowid table of a sound SQLite file whose pages have 4,096 bytes.

use cosy::prelude::*;

twins! {
    /// The size of a page.
    pub const PAGE: usize = 4096;
    const LEAF: u8 = 13;
    /// The most and the least of a record that overflows which the format keeps in its leaf.
    const MAX_LOCAL: usize = PAGE - 35;
    const MIN_LOCAL: usize = (PAGE - 12) * 32 / 255 - 23;
    /// Enough for the children of four full pages.
    const MAX_PENDING: usize = 2400;

    fn u16_at(page: &[u8], at: usize) -> usize {
        u16::from_be_bytes(page[at..at + 2].try_into().unwrap()) as usize
    }

    fn u32_at(page: &[u8], at: usize) -> u32 {
        u32::from_be_bytes(page[at..at + 4].try_into().unwrap())
    }

    fn offset_of(number: u32) -> u64 {
        (number - 1) as u64 * PAGE as u64
    }

    fn varint(page: &[u8], at: &mut usize) -> u64 {
        let mut value = 0;
        for _ in 0..8 {
            let byte = page[*at];
            *at += 1;
            value = value << 7 | (byte & 0x7f) as u64;
            if byte < 0x80 {
                return value;
            }
        }
        *at += 1;
        value << 8 | page[*at - 1] as u64
    }

    fn size_of_value(serial: u64) -> usize {
        match serial {
            0..=4 => serial as usize,
            5 => 6,
            6 | 7 => 8,
            8..=11 => 0,
            _ => (serial as usize - 12) / 2,
        }
    }

    /// The type of a column of the record at `start`, and where its value lies.
    fn find_column(page: &[u8], start: usize, column: usize) -> (u64, usize) {
        let mut at = start;
        let mut body = start + varint(page, &mut at) as usize;
        for _ in 0..column {
            body += size_of_value(varint(page, &mut at));
        }
        (varint(page, &mut at), body)
    }

    /// What is no integer counts as 0.
    fn integer(page: &[u8], (serial, at): (u64, usize)) -> i64 {
        match serial {
            1..=6 => {
                let mut value = page[at] as i8 as i64;
                for &byte in &page[at + 1..at + size_of_value(serial)] {
                    value = value << 8 | byte as i64;
                }
                value
            }
            _ => (serial == 9) as i64,
        }
    }

    /// Adds a leaf's rows to `sum`, or a branch's children to the first `count` of `pending`.
    fn visit(page: &[u8], column: usize, sum: &mut i64, pending: &mut [u32], count: &mut usize) {
        let cells = u16_at(page, 3);
        if page[0] == LEAF {
            for index in 0..cells {
                let mut at = u16_at(page, 8 + 2 * index);
                varint(page, &mut at);
                varint(page, &mut at);
                *sum += integer(page, find_column(page, at, column));
            }
            return;
        }
        pending[*count] = u32_at(page, 8);
        *count += 1;
        for index in (0..cells).rev() {
            pending[*count] = u32_at(page, u16_at(page, 12 + 2 * index));
            *count += 1;
        }
    }

    /// Adds up a column of integers, which must lie in the leaves.
    pub fn sum_column(db: &File, root: u32, column: usize) -> Result<i64> {
        let (mut page, mut pending) = ([0u8; PAGE], [0u32; MAX_PENDING]);
        let (mut sum, mut count) = (0, 1);
        pending[0] = root;
        while count > 0 {
            count -= 1;
            db.read_exact_at(&mut page, offset_of(pending[count]))?;
            visit(&page, column, &mut sum, &mut pending, &mut count);
        }
        Ok(sum)
    }

    /// The child of a branch below which `rowid` would be.
    fn find_child(page: &[u8], rowid: i64) -> u32 {
        let cells = u16_at(page, 3);
        let (mut low, mut high) = (0, cells);
        while low < high {
            let middle = (low + high) / 2;
            let mut at = u16_at(page, 12 + 2 * middle) + 4;
            if (varint(page, &mut at) as i64) < rowid { low = middle + 1 } else { high = middle }
        }
        u32_at(page, if low == cells { 8 } else { u16_at(page, 12 + 2 * low) })
    }

    /// Where in a leaf the record of `rowid` starts, and its size.
    fn find_record(page: &[u8], rowid: i64) -> Option<(usize, usize)> {
        let (mut low, mut high) = (0, u16_at(page, 3));
        while low < high {
            let middle = (low + high) / 2;
            let mut at = u16_at(page, 8 + 2 * middle);
            let size = varint(page, &mut at) as usize;
            match (varint(page, &mut at) as i64).cmp(&rowid) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Some((at, size)),
                Ordering::Greater => high = middle,
            }
        }
        None
    }

    /// Copies the part of a record that is in its leaf. Gives its length and the next page.
    fn copy_local(page: &[u8], at: usize, record: &mut [u8]) -> (usize, u32) {
        if record.len() <= MAX_LOCAL {
            record.copy_from_slice(&page[at..at + record.len()]);
            return (record.len(), 0);
        }
        let spare = MIN_LOCAL + (record.len() - MIN_LOCAL) % (PAGE - 4);
        let len = if spare <= MAX_LOCAL { spare } else { MIN_LOCAL };
        record[..len].copy_from_slice(&page[at..at + len]);
        (len, u32_at(page, at + len))
    }

    /// The same for an overflow page.
    fn copy_overflow(page: &[u8], rest: &mut [u8]) -> (usize, u32) {
        let len = rest.len().min(PAGE - 4);
        rest[..len].copy_from_slice(&page[4..4 + len]);
        (len, u32_at(page, 0))
    }

    /// Copies the record of a row to `out`, and gives its size.
    pub fn look_up(db: &File, root: u32, rowid: i64, out: &mut [u8]) -> Result<Option<usize>> {
        let mut page = [0u8; PAGE];
        db.read_exact_at(&mut page, offset_of(root))?;
        while page[0] != LEAF {
            let child = find_child(&page, rowid);
            db.read_exact_at(&mut page, offset_of(child))?;
        }
        let Some((at, size)) = find_record(&page, rowid) else {
            return Ok(None);
        };
        let (mut done, mut next) = copy_local(&page, at, &mut out[..size]);
        while done < size {
            db.read_exact_at(&mut page, offset_of(next))?;
            let copied = copy_overflow(&page, &mut out[done..size]);
            (done, next) = (done + copied.0, copied.1);
        }
        Ok(Some(size))
    }
}

fn mapped_page(db: &[u8], number: u32) -> &[u8] {
    &db[offset_of(number) as usize..][..PAGE]
}

/// As [`sum_column`], in a mapped file.
pub fn sum_column_mapped(db: &[u8], root: u32, column: usize) -> i64 {
    let (mut sum, mut count, mut pending) = (0, 1, [root; MAX_PENDING]);
    while count > 0 {
        count -= 1;
        let page = mapped_page(db, pending[count]);
        visit(page, column, &mut sum, &mut pending, &mut count);
    }
    sum
}

/// As [`look_up`], in a mapped file.
pub fn look_up_mapped(db: &[u8], root: u32, rowid: i64, out: &mut [u8]) -> Option<usize> {
    let mut page = mapped_page(db, root);
    while page[0] != LEAF {
        page = mapped_page(db, find_child(page, rowid));
    }
    let (at, size) = find_record(page, rowid)?;
    let (mut done, mut next) = copy_local(page, at, &mut out[..size]);
    while done < size {
        let copied = copy_overflow(mapped_page(db, next), &mut out[done..size]);
        (done, next) = (done + copied.0, copied.1);
    }
    Some(size)
}

/// The integer in a column of a record.
pub fn integer_column(record: &[u8], column: usize) -> i64 {
    integer(record, find_column(record, 0, column))
}

/// The text or blob in a column of a record.
pub fn bytes_column(record: &[u8], column: usize) -> &[u8] {
    let (serial, at) = find_column(record, 0, column);
    &record[at..][..size_of_value(serial)]
}
