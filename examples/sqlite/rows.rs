//! The compound: it walks a table's B-tree, and prints its rows as `sqlite3 -quote` does.
//!
//! A row is checked before any of it is printed. Rowids must rise and stay within the keys above
//! them, so no file can lead the walk in a circle.

use cosy::cosy;

cosy! {
    /// The size of the largest page.
    pub const MAX_PAGE: usize = 65536;
    /// SQLite's own limit, unless it is built with another.
    pub const MAX_COLUMNS: usize = 2000;
    /// A column whose values are printed as they are stored.
    pub const PLAIN: u8 = 0;
    /// A column that stands for the rowid, and is stored as NULL.
    pub const ROWID: u8 = 1;
    /// A column whose integers stand for reals.
    pub const REAL: u8 = 2;

    const MAX_DEPTH: usize = 20;
    const BRANCH: u8 = 5;
    const LEAF: u8 = 13;

    fn damaged_page() -> Error {
        Error::new(ErrorKind::InvalidData, "the file is damaged: a page is malformed")
    }

    fn damaged_row() -> Error {
        Error::new(ErrorKind::InvalidData, "the file is damaged: a row is malformed")
    }

    fn u16_at(bytes: &[u8], at: usize) -> usize {
        u16::from_be_bytes(bytes[at..at + 2].try_into().unwrap()) as usize
    }

    fn u32_at(bytes: &[u8], at: usize) -> Result<u32> {
        let word = bytes.get(at..at + 4).ok_or_else(damaged_page)?;
        Ok(u32::from_be_bytes(word.try_into().unwrap()))
    }

    /// Adds the `index`th byte of a varint to `value`. Returns whether it is the last.
    fn add_to_varint(value: &mut u64, index: usize, byte: u8) -> bool {
        *value = if index == 8 { *value << 8 | byte as u64 } else { *value << 7 | (byte & 0x7f) as u64 };
        index == 8 || byte < 0x80
    }

    fn varint(bytes: &[u8], at: &mut usize) -> Result<u64> {
        let (mut value, start) = (0, *at);
        loop {
            let byte = *bytes.get(*at).ok_or_else(damaged_page)?;
            *at += 1;
            if add_to_varint(&mut value, *at - start - 1, byte) {
                return Ok(value);
            }
        }
    }

    fn read_page(db: &File, geometry: (usize, usize, u32), number: u32, page: &mut [u8]) -> Result<()> {
        let (page_bytes, _, pages) = geometry;
        if number == 0 || number > pages {
            return Err(Error::new(ErrorKind::InvalidData, "the file is damaged: a page is missing"));
        }
        db.read_exact_at(&mut page[..page_bytes], (number - 1) as u64 * page_bytes as u64)
    }

    /// The offset of a cell, given where the pointers to the `count` cells begin.
    fn cell(page: &[u8], pointers: usize, count: usize, index: usize) -> Result<usize> {
        let at = u16_at(page, pointers + 2 * index);
        if at < pointers + 2 * count { Err(damaged_page()) } else { Ok(at) }
    }

    fn key(page: &[u8], pointers: usize, count: usize, index: usize, is_leaf: bool) -> Result<i64> {
        let mut at = cell(page, pointers, count, index)?;
        if is_leaf { varint(page, &mut at)?; } else { at += 4; }
        Ok(varint(page, &mut at)? as i64)
    }

    /// The output is its buffer, how much of that is used, and the errno with which it has failed.
    fn flush(mut out: &File, buffer: &[u8], state: &mut (usize, i32)) {
        if state.1 == 0 && let Err(error) = out.write_all(&buffer[..state.0]) {
            state.1 = error.raw_os_error().unwrap_or(libc::EIO);
        }
        state.0 = 0;
    }

    fn put(out: &File, buffer: &mut [u8], state: &mut (usize, i32), mut bytes: &[u8]) {
        loop {
            let len = bytes.len().min(buffer.len() - state.0);
            buffer[state.0..state.0 + len].copy_from_slice(&bytes[..len]);
            state.0 += len;
            bytes = &bytes[len..];
            if bytes.is_empty() {
                return;
            }
            flush(out, buffer, state);
        }
    }

    fn put_integer(out: &File, buffer: &mut [u8], state: &mut (usize, i32), value: i64) -> Result<()> {
        if buffer.len() - state.0 < 20 {
            flush(out, buffer, state);
        }
        let mut cursor = Cursor::new(&mut buffer[state.0..]);
        write!(cursor, "{value}")?;
        state.0 += cursor.position() as usize;
        Ok(())
    }

    /// A row's payload is read through `chunk`. Its state is the range of that which is unread, the
    /// next overflow page, and the bytes that lie on that and the following.
    fn next_piece(
        db: &File,
        geometry: (usize, usize, u32),
        chunk: &mut [u8],
        payload: &mut (usize, usize, u32, u64),
        wanted: u64,
    ) -> Result<(usize, usize)> {
        if payload.0 == payload.1 {
            if payload.3 == 0 {
                return Err(damaged_row());
            }
            read_page(db, geometry, payload.2, chunk)?;
            let len = payload.3.min(geometry.1 as u64 - 4);
            *payload = (4, 4 + len as usize, u32_at(chunk, 0)?, payload.3 - len);
            if (payload.2 == 0) != (payload.3 == 0) {
                return Err(damaged_row());
            }
        }
        let start = payload.0;
        payload.0 += wanted.min((payload.1 - start) as u64) as usize;
        Ok((start, payload.0))
    }

    fn size_of_value(serial: u64) -> u64 {
        match serial {
            0..=4 => serial,
            5 => 6,
            6 | 7 => 8,
            8..=11 => 0,
            _ => (serial - 12) / 2,
        }
    }

    /// Reads the types of a row's values, which must account for its `size`. Gives their number.
    fn read_header(
        db: &File,
        geometry: (usize, usize, u32),
        chunk: &mut [u8],
        payload: &mut (usize, usize, u32, u64),
        size: u64,
        serials: &mut [u32],
    ) -> Result<usize> {
        let (mut header_bytes, mut read, mut body, mut count) = (0u64, 0u64, 0u64, 0);
        while read == 0 || read < header_bytes {
            let (mut value, start) = (0, read);
            loop {
                let (at, _) = next_piece(db, geometry, chunk, payload, 1)?;
                read += 1;
                if add_to_varint(&mut value, (read - start - 1) as usize, chunk[at]) {
                    break;
                }
            }
            if start == 0 {
                header_bytes = value;
            } else if count == serials.len() || matches!(value, 10 | 11) || value > u32::MAX as u64 {
                return Err(damaged_row());
            } else {
                serials[count] = value as u32;
                (body, count) = (body + size_of_value(value), count + 1);
            }
        }
        if read != header_bytes || read + body != size { Err(damaged_row()) } else { Ok(count) }
    }

    fn check_printable(serials: &[u32], kinds: &[u8], defaults: &[&[u8]]) -> Result<()> {
        for (column, &kind) in kinds.iter().enumerate() {
            match serials.get(column).copied() {
                None if defaults[column].is_empty() => {
                    return Err(Error::new(ErrorKind::InvalidData, "a column's default is a real or is computed, which cannot be printed"));
                }
                Some(serial @ 1..=9) if serial == 7 || kind == REAL => {
                    return Err(Error::new(ErrorKind::InvalidData, "a row holds a real, which cannot be printed"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Prints a piece of a text, up to any NUL. Returns whether there was one.
    fn put_text(out: &File, buffer: &mut [u8], state: &mut (usize, i32), text: &[u8]) -> bool {
        let end = text.find_byte(0);
        let mut rest = &text[..end.unwrap_or(text.len())];
        while let Some(quote) = rest.find_byte(b'\'') {
            put(out, buffer, state, &rest[..quote + 1]);
            put(out, buffer, state, b"'");
            rest = &rest[quote + 1..];
        }
        put(out, buffer, state, rest);
        end.is_some()
    }

    fn put_hex(out: &File, buffer: &mut [u8], state: &mut (usize, i32), bytes: &[u8]) {
        for &byte in bytes {
            if buffer.len() - state.0 < 2 {
                flush(out, buffer, state);
            }
            buffer[state.0] = b"0123456789abcdef"[(byte >> 4) as usize];
            buffer[state.0 + 1] = b"0123456789abcdef"[(byte & 15) as usize];
            state.0 += 2;
        }
    }

    /// Reads one value, and prints it if it is `shown`.
    fn pass_value(
        db: &File,
        geometry: (usize, usize, u32),
        chunk: &mut [u8],
        payload: &mut (usize, usize, u32, u64),
        (serial, shown): (u64, bool),
        out: &File,
        (buffer, state): (&mut [u8], &mut (usize, i32)),
    ) -> Result<()> {
        let (size, is_text) = (size_of_value(serial), serial % 2 == 1);
        let (mut left, mut number, mut ended) = (size, (serial == 9) as u64, !shown);
        if shown && (serial == 0 || serial >= 12) {
            put(out, buffer, state, if serial == 0 { b"NULL".as_slice() } else if is_text { b"'" } else { b"X'" });
        }
        while left != 0 {
            let (start, end) = next_piece(db, geometry, chunk, payload, left)?;
            left -= (end - start) as u64;
            match &chunk[start..end] {
                _ if ended => {}
                piece if serial < 12 => number = piece.iter().fold(number, |high, &byte| high << 8 | byte as u64),
                piece if is_text => ended = put_text(out, buffer, state, piece),
                piece => put_hex(out, buffer, state, piece),
            }
        }
        if shown && serial >= 12 {
            put(out, buffer, state, b"'");
        } else if shown && serial != 0 {
            let spare = (64 - 8 * size as u32) % 64;
            put_integer(out, buffer, state, (number << spare) as i64 >> spare)?;
        }
        Ok(())
    }

    /// Prints the row whose cell is at the start of `cell`.
    fn print_row(
        db: &File,
        geometry: (usize, usize, u32),
        cell: &[u8],
        (chunk, serials): (&mut [u8], &mut [u32]),
        (kinds, defaults, named_rowid): (&[u8], &[&[u8]], Option<usize>),
        out: &File,
        (buffer, state): (&mut [u8], &mut (usize, i32)),
    ) -> Result<()> {
        let (usable, mut at) = (geometry.1 as u64, 0);
        let (size, rowid) = (varint(cell, &mut at)?, varint(cell, &mut at)? as i64);
        if size > usable * geometry.2 as u64 {
            return Err(damaged_row());
        }
        // How much of a payload stays in its leaf is the format's rule.
        let (most, least) = (usable - 35, (usable - 12) * 32 / 255 - 23);
        let local = match size {
            _ if size <= most => size,
            _ if least + (size - least) % (usable - 4) <= most => least + (size - least) % (usable - 4),
            _ => least,
        } as usize;
        let start = cell.get(at..at + local).ok_or_else(damaged_page)?;
        let overflow = if size > most { u32_at(cell, at + local)? } else { 0 };

        // The first pass only checks the overflow pages, and the second prints a column called rowid.
        for pass in 0..3 {
            let (first, end) = match (pass, named_rowid) {
                (0, _) if size > most => (0, 0),
                (1, Some(column)) => (column, column + 1),
                (2, _) => (0, kinds.len()),
                _ => continue,
            };
            chunk[..local].copy_from_slice(start);
            let mut payload = (0, local, overflow, size - local as u64);
            let count = read_header(db, geometry, chunk, &mut payload, size, &mut serials[..kinds.len()])?;
            check_printable(&serials[..count], kinds, defaults)?;
            if pass == 2 && named_rowid.is_none() {
                put_integer(out, buffer, state, rowid)?;
            }
            for (column, &kind) in kinds.iter().enumerate() {
                let mut shown = (first..end).contains(&column);
                if pass == 2 {
                    put(out, buffer, state, b",");
                }
                if shown && kind == ROWID {
                    put_integer(out, buffer, state, rowid)?;
                    shown = false;
                }
                if column < count {
                    pass_value(db, geometry, chunk, &mut payload, (serials[column] as u64, shown), out, (&mut *buffer, &mut *state))?;
                } else if shown {
                    put(out, buffer, state, defaults[column]);
                }
            }
        }
        put(out, buffer, state, b"\n");
        Ok(())
    }

    /// Gives where a page's cell pointers begin, their number, and whether it is a leaf.
    fn survey(page: &[u8], number: u32, is_root: bool) -> Result<(usize, usize, bool)> {
        let header = if number == 1 { 100 } else { 0 };
        let (kind, count) = (page[header], u16_at(page, header + 3));
        let pointers = header + if kind == LEAF { 8 } else { 12 };
        if !matches!(kind, LEAF | BRANCH) || pointers + 2 * count > page.len() || (count == 0 && !is_root) {
            return Err(damaged_page());
        }
        Ok((pointers, count, kind == LEAF))
    }

    fn walk(
        db: &File,
        geometry: (usize, usize, u32),
        (root, first, last): (u32, i64, i64),
        columns: (&[u8], &[&[u8]], Option<usize>),
        out: &File,
        (buffer, state): (&mut [u8], &mut (usize, i32)),
    ) -> Result<u64> {
        let (mut whole_page, mut chunk, mut serials) = ([0u8; MAX_PAGE], [0u8; MAX_PAGE], [0u32; MAX_COLUMNS]);
        // For each level: its page, the child to go on with, and the greatest rowid below it.
        let (mut numbers, mut resumes, mut limits) = ([0u32; MAX_DEPTH], [0usize; MAX_DEPTH], [0i64; MAX_DEPTH]);
        (numbers[0], limits[0]) = (root, i64::MAX);
        let (mut depth, mut printed, mut passed) = (0, 0u64, None::<i64>);
        let mut leaf_depth = None;
        let disorder = || Error::new(ErrorKind::InvalidData, "the file is damaged: rows are out of order");
        while state.1 == 0 {
            read_page(db, geometry, numbers[depth], &mut whole_page)?;
            let page = &whole_page[..geometry.1];
            let (pointers, count, is_leaf) = survey(page, numbers[depth], depth == 0)?;
            let (mut index, mut end) = (resumes[depth], count);
            // Only the way down to the first row has anything to pass over.
            while index < end && printed == 0 && first != i64::MIN {
                let middle = index + (end - index) / 2;
                match key(page, pointers, count, middle, is_leaf)? {
                    key if key < first => (index, passed) = (middle + 1, Some(passed.map_or(key, |passed| passed.max(key)))),
                    _ => end = middle,
                }
            }
            if is_leaf {
                if *leaf_depth.get_or_insert(depth) != depth {
                    return Err(damaged_page());
                }
                for index in index..count {
                    let rowid = key(page, pointers, count, index, true)?;
                    if passed.is_some_and(|passed| rowid <= passed) || rowid > limits[depth] {
                        return Err(disorder());
                    } else if rowid > last {
                        return Ok(printed);
                    }
                    let cell = &page[cell(page, pointers, count, index)?..];
                    print_row(db, geometry, cell, (&mut chunk, &mut serials), columns, out, (&mut *buffer, &mut *state))?;
                    (printed, passed) = (printed + 1, Some(rowid));
                }
            }
            if is_leaf || index > count {
                if depth == 0 || limits[depth] >= last {
                    break;
                }
                (passed, depth) = (Some(limits[depth]), depth - 1);
                continue;
            }
            let (child, limit) = match index == count {
                true => (u32_at(page, pointers - 4)?, limits[depth]),
                false => (u32_at(page, cell(page, pointers, count, index)?)?, key(page, pointers, count, index, false)?),
            };
            if depth + 1 == MAX_DEPTH || child == 1 {
                return Err(damaged_page());
            } else if limit > limits[depth] || passed.is_some_and(|passed| limit <= passed) {
                return Err(disorder());
            }
            resumes[depth] = index + 1;
            depth += 1;
            (numbers[depth], resumes[depth], limits[depth]) = (child, 0, limit);
        }
        Ok(printed)
    }

    /// Prints the rows from the first rowid of `range` to the last, of the table whose tree begins at
    /// `root`. Gives their number, and the errno with which `out` has failed or 0.
    ///
    /// `geometry` is the size of a page, the part of it that is used, and the number of pages.
    #[expect(clippy::too_many_arguments, reason = "a block takes no structs")]
    pub fn print(
        db: &File,
        geometry: (usize, usize, u32),
        root: u32,
        range: (i64, i64),
        kinds: &[u8],
        defaults: &[&[u8]],
        named_rowid: Option<usize>,
        out: &File,
    ) -> Result<(u64, i32)> {
        let (mut buffer, mut state) = ([0u8; 65536], (0usize, 0i32));
        let walked = walk(db, geometry, (root, range.0, range.1), (kinds, defaults, named_rowid), out, (&mut buffer, &mut state));
        flush(out, &buffer, &mut state);
        Ok((walked?, state.1))
    }
}
