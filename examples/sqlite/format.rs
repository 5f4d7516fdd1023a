//! The parser: pages and records, as <https://www.sqlite.org/fileformat2.html> describes them.

/// The pages of a table's B-tree.
#[cosy::shared]
pub mod page {
    use super::varint;
    use crate::error::kinds::Damage;

    pub const MAX_PAGE_BYTES: usize = 65536;
    /// The file's header takes this much of page 1.
    pub const FILE_HEADER_BYTES: usize = 100;

    const BRANCH: u8 = 5;
    const LEAF: u8 = 13;

    pub struct Page<'a> {
        bytes: &'a [u8],
        /// The offset of each cell, in two bytes.
        pointers: &'a [u8],
        /// No cell begins before this offset.
        cells_start: usize,
        /// A branch has one more child than cells, and a leaf has none.
        last_child: Option<u32>,
    }

    /// A row as its leaf holds it.
    pub struct Cell<'a> {
        pub rowid: i64,
        /// The size of its record.
        pub size: u64,
        /// The part of the record that is in the leaf.
        pub local: &'a [u8],
        /// The first of the pages that hold the rest.
        pub overflow: Option<u32>,
    }

    /// The page number at the start of `bytes`.
    pub fn link(bytes: &[u8]) -> Result<u32, Damage> {
        let number = bytes.first_chunk().ok_or(Damage::MalformedPage)?;
        Ok(u32::from_be_bytes(*number))
    }

    fn u16_at(bytes: &[u8], at: usize) -> usize {
        u16::from_be_bytes(bytes[at..at + 2].try_into().unwrap()).into()
    }

    impl<'a> Page<'a> {
        /// `bytes` is the usable part of the page, which is 480 bytes or more.
        pub fn parse(bytes: &'a [u8], number: u32) -> Result<Page<'a>, Damage> {
            let header = if number == 1 { FILE_HEADER_BYTES } else { 0 };
            let (start, last_child) = match bytes[header] {
                LEAF => (header + 8, None),
                BRANCH => (header + 12, Some(link(&bytes[header + 8..])?)),
                _ => return Err(Damage::MalformedPage),
            };
            let cells_start = start + 2 * u16_at(bytes, header + 3);
            Ok(Page {
                bytes,
                pointers: bytes.get(start..cells_start).ok_or(Damage::MalformedPage)?,
                cells_start,
                last_child,
            })
        }

        pub fn is_leaf(&self) -> bool {
            self.last_child.is_none()
        }

        pub fn cell_count(&self) -> usize {
            self.pointers.len() / 2
        }

        /// The page from the start of a cell on.
        fn cell_bytes(&self, index: usize) -> Result<&'a [u8], Damage> {
            match u16_at(self.pointers, 2 * index) {
                start if start < self.cells_start => Err(Damage::MalformedPage),
                start => self.bytes.get(start..).ok_or(Damage::MalformedPage),
            }
        }

        /// In a leaf, a row's rowid. In a branch, the greatest that a child may hold.
        pub fn key(&self, index: usize) -> Result<i64, Damage> {
            let mut bytes = self.cell_bytes(index)?;
            if self.is_leaf() {
                varint::take(&mut bytes).ok_or(Damage::MalformedPage)?;
            } else {
                bytes = bytes.get(4..).ok_or(Damage::MalformedPage)?;
            }
            let key = varint::take(&mut bytes).ok_or(Damage::MalformedPage)?;
            Ok(key.cast_signed())
        }

        /// A branch's child. The index of the last is the number of cells.
        pub fn child(&self, index: usize) -> Result<u32, Damage> {
            match self.last_child {
                Some(child) if index == self.cell_count() => Ok(child),
                _ => link(self.cell_bytes(index)?),
            }
        }

        /// A leaf's row.
        pub fn cell(&self, index: usize) -> Result<Cell<'a>, Damage> {
            let mut bytes = self.cell_bytes(index)?;
            let size = varint::take(&mut bytes).ok_or(Damage::MalformedPage)?;
            let rowid = varint::take(&mut bytes).ok_or(Damage::MalformedPage)?;
            let parts = bytes.split_at_checked(self.local_bytes(size) as usize);
            let (local, rest) = parts.ok_or(Damage::MalformedPage)?;
            let is_whole = local.len() as u64 == size;
            Ok(Cell {
                rowid: rowid.cast_signed(),
                size,
                local,
                overflow: if is_whole { None } else { Some(link(rest)?) },
            })
        }

        /// How much of a record stays in its leaf.
        fn local_bytes(&self, size: u64) -> u64 {
            let usable = self.bytes.len() as u64;
            let most = usable - 35;
            if size <= most {
                return size;
            }
            let least = (usable - 12) * 32 / 255 - 23;
            let surplus = least + (size - least) % (usable - 4);
            if surplus <= most { surplus } else { least }
        }
    }
}

/// The values of a row.
#[cosy::shared]
pub mod record {
    use super::varint;
    use crate::error::kinds::Damage;

    #[derive(Clone, Copy)]
    pub enum Value<'a> {
        Null,
        Integer(i64),
        Real(f64),
        Text(&'a [u8]),
        Blob(&'a [u8]),
    }

    /// An iterator of the values of a record that is known to be well-formed.
    #[derive(Clone)]
    pub struct Record<'a> {
        /// The serial type of each value, as a varint.
        types: &'a [u8],
        body: &'a [u8],
        pub value_count: usize,
    }

    impl<'a> Record<'a> {
        /// Checks that the types account for exactly the bytes that follow them.
        pub fn parse(bytes: &'a [u8]) -> Result<Record<'a>, Damage> {
            let mut rest = bytes;
            let header_bytes = varint::take(&mut rest).ok_or(Damage::MalformedRow)? as usize;
            let types = bytes.get(bytes.len() - rest.len()..header_bytes);
            let (types, body) = (types.ok_or(Damage::MalformedRow)?, &bytes[header_bytes..]);

            let (mut unchecked, mut spare_bytes, mut value_count) = (types, body.len(), 0);
            while !unchecked.is_empty() {
                let size = varint::take(&mut unchecked).and_then(size_of_value);
                let spare = size.and_then(|size| spare_bytes.checked_sub(size));
                spare_bytes = spare.ok_or(Damage::MalformedRow)?;
                value_count += 1;
            }
            if spare_bytes != 0 {
                return Err(Damage::MalformedRow);
            }
            Ok(Record {
                types,
                body,
                value_count,
            })
        }
    }

    impl<'a> Iterator for Record<'a> {
        type Item = Value<'a>;

        fn next(&mut self) -> Option<Value<'a>> {
            let serial_type = varint::take(&mut self.types)?;
            let (bytes, rest) = self.body.split_at(size_of_value(serial_type)?);
            self.body = rest;
            Some(match serial_type {
                0 => Value::Null,
                1..=6 => Value::Integer(integer(bytes)),
                7 => Value::Real(f64::from_bits(integer(bytes).cast_unsigned())),
                8 => Value::Integer(0),
                9 => Value::Integer(1),
                _ if serial_type % 2 == 1 => Value::Text(bytes),
                _ => Value::Blob(bytes),
            })
        }
    }

    fn size_of_value(serial_type: u64) -> Option<usize> {
        match serial_type as usize {
            text_or_blob @ 12.. => Some((text_or_blob - 12) / 2),
            size @ 0..=4 => Some(size),
            5 => Some(6),
            6 | 7 => Some(8),
            8 | 9 => Some(0),
            10 | 11 => None,
        }
    }

    /// One to eight bytes, big-endian and in two's complement.
    fn integer(bytes: &[u8]) -> i64 {
        let top = i64::from(bytes[0].cast_signed());
        let append = |high: i64, &byte: &u8| high << 8 | i64::from(byte);
        bytes[1..].iter().fold(top, append)
    }
}

#[cosy::shared]
mod varint {
    /// Takes a number off the start of `bytes`: up to eight bytes of seven bits, and one of eight.
    pub fn take(bytes: &mut &[u8]) -> Option<u64> {
        let mut value = 0;
        for len in 1..9 {
            let byte = *bytes.get(len - 1)?;
            value = value << 7 | u64::from(byte & 0x7f);
            if byte < 0x80 {
                *bytes = &bytes[len..];
                return Some(value);
            }
        }
        let last = *bytes.get(8)?;
        *bytes = &bytes[9..];
        Some(value << 8 | u64::from(last))
    }
}
