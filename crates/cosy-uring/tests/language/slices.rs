//! Arrays, slices, text and formatting.

use std::io::ErrorKind;

use crate::twins::{Ending, value};

twins! {
    const TABLE: [u16; 4] = [3, 1, 4, 1000];
    const NAMES: [&[u8]; 3] = [b"", b"ab", b"GET"];

    pub fn index(bytes: &[u8], which: u8, a: usize, b: usize) -> Result<u32> {
        let mut local = *b"abcdefgh";
        Ok(match which {
            0 => bytes[a] as u32 + TABLE[b] as u32,
            1 => bytes[a..b].crc32c(),
            2 => bytes[a..=b].crc32c(),
            3 => bytes[a..].crc32c() ^ bytes[..b].crc32c(),
            4 => bytes.get(a..b).map_or(1, |part| part.crc32c()) ^ *bytes.get(b).unwrap_or(&7) as u32,
            5 => bytes.get(a..=b).or(bytes.get(..=a)).or(bytes.get(b..)).map_or(1, |part| part.crc32c()),
            6 => u32::from_be_bytes(bytes[a..b].try_into().unwrap()),
            7 => { local.copy_within(a..b, 3); local.crc32c() }
            8 => { local[a..].copy_from_slice(&bytes[..b]); local.crc32c() }
            9 => { local.swap(a, b); local[1..].reverse(); local.crc32c() }
            10 => { let (x, y) = local.split_at_mut(a); x.fill(0); y[b] = 1; local.crc32c() }
            _ => <[u8; 4]>::try_from(&bytes[a..]).map_or(0, |word| word[b] as u32),
        })
    }

    pub fn search(text: &[u8], needle: &[u8]) -> Result<[usize; 16]> {
        let none = usize::MAX;
        let first = needle.first().copied().unwrap_or(b' ');
        Ok([
            text.find(needle).unwrap_or(none),
            text.find_byte(first).unwrap_or(none),
            text.iter().position(|&byte| byte == first).unwrap_or(none),
            text.iter().rposition(|byte| *byte == first).unwrap_or(none),
            text.windows(2).position(|pair| pair == needle).unwrap_or(none),
            text.starts_with(needle) as usize + 2 * text.ends_with(needle) as usize + 4 * text.contains(&first) as usize,
            text.strip_prefix(needle).map_or(none, |rest| rest.len()),
            text.strip_suffix(b"b").map_or(none, |rest| rest.len()),
            (text < needle) as usize + 2 * (text == needle) as usize + 4 * (text.cmp(needle) == Ordering::Greater) as usize,
            text.eq_ignore_ascii_case(needle) as usize + 2 * text.is_ascii() as usize,
            text.trim_ascii().len() * 100 + text.trim_ascii_start().len(),
            text.split(|&byte| byte == first).fold(0, |sum, part| sum * 10 + part.len() + 1),
            text.parse_decimal::<i8>().map_or(none, |number| number as u8 as usize),
            str::from_utf8(text).map_or(none, |text| text.parse::<u16>().map_or(text.len(), |it| it.into())),
            NAMES.iter().position(|&name| name == text).unwrap_or(none),
            match text {
                b"GET" | b"HEAD" => 1,
                [] => 2,
                [b'a', .., last] => *last as usize,
                [_, rest @ ..] => rest.len(),
            },
        ])
    }

    pub fn iterate(numbers: &[i16]) -> Result<[i64; 11]> {
        let mut copy = [0i16; 8];
        let copy = &mut copy[..numbers.len()];
        copy.copy_from_slice(numbers);
        for (index, chunk) in copy.chunks_mut(3).enumerate() {
            chunk[0] ^= index as i16;
        }
        let mut mixed = 0i64;
        for (index, &number) in copy.iter().enumerate().rev() {
            mixed = mixed * 3 + number as i64 * index as i64;
        }
        for number in TABLE {
            mixed += number as i64;
        }
        Ok([
            mixed,
            numbers.iter().map(|&number| number as i64).sum(),
            numbers.iter().sum::<i16>().into(),
            numbers.iter().filter(|number| **number < 0).count() as i64,
            numbers.iter().copied().max().unwrap_or(-1).into(),
            numbers.iter().min().map_or(-1, |&least| least as i64),
            numbers.chunks_exact(2).map(|pair| pair[0] as i64 * pair[1] as i64).sum(),
            numbers.iter().take_while(|&&number| number < 5).count() as i64,
            numbers.iter().find(|&&number| number > 1).map_or(-1, |&found| found as i64),
            numbers.contains(&5) as i64 + 2 * numbers.iter().all(|&number| number != 0) as i64,
            numbers.split_first().and_then(|(_, rest)| rest.last()).map_or(-1, |&last| last as i64),
        ])
    }

    pub fn sorted(keys: &[u32], key: u32) -> Result<(usize, bool, [usize; 5])> {
        let (mut little, mut big) = ([0xffu8; 60], [0xffu8; 60]);
        for (index, key) in keys.iter().enumerate() {
            little[index * 6..][..4].copy_from_slice(&key.to_le_bytes());
            big[index * 6..index * 6 + 4].copy_from_slice(&key.to_be_bytes());
        }
        let count = keys.len();
        let bounds = [
            little.lower_bound_le(count, 6, key),
            little.upper_bound_le(count, 6, key),
            big.lower_bound_be(count, 6, key),
            big[..34].upper_bound_be(count, 6, key),
            keys.partition_point(|&it| it < key),
        ];
        let found = keys.binary_search(&key);
        let (Ok(index) | Err(index)) = found;
        Ok((index, found.is_ok(), bounds))
    }

    fn doubled(mut row: [u8; 3]) -> [u8; 3] {
        for cell in &mut row {
            *cell *= 2;
        }
        row
    }

    fn checksum_of(byte: u8) -> u32 {
        let mut page = [0u8; 1024];
        page[byte as usize] = byte;
        page.crc32c()
    }

    pub fn values(seed: u8) -> Result<([[u8; 3]; 2], Option<[u8; 3]>, [u16; 4], u32, u64)> {
        let mut grid = [[seed; 3]; 2];
        let row = grid[0];
        grid[1] = doubled(row);
        grid[0][1] = 0;
        let mut best = None;
        for row in grid {
            if row[1] > 4 {
                best = Some(doubled(row));
            }
        }
        let mut pairs = [(1u8, 2u64); 3];
        pairs[seed as usize % 3] = (seed, u64::MAX);
        pairs[0].1 /= 2;
        let sum = pairs.iter().fold(0u64, |sum, &(small, large)| sum.wrapping_add(small as u64 ^ large));
        Ok((grid, best, TABLE, checksum_of(seed) ^ checksum_of(1).rotate_left(1), sum))
    }

    pub fn format(number: i32, name: &str, room: usize) -> Result<([u8; 128], u64, bool)> {
        let mut text = [b'.'; 128];
        let mut out = Cursor::new(&mut text[..room]);
        write!(out, "{{{name}}} {} {0}", number)?;
        let byte = number as u8;
        let result = writeln!(out, " {:5}|{:<5}|{:06}|{:x}|{byte:02X}|{byte:o}|{:b}|{flag}", number, number, number, number, byte, flag = number > 0);
        let end = out.position();
        let mut rest = &mut text[100..];
        write!(rest, "{}", u64::MAX)?;
        rest.write_all(b"!")?;
        Ok((text, end, result.is_err_and(|error| error.kind() == ErrorKind::WriteZero)))
    }

    pub fn join(head: &Path, tails: &[&str]) -> Result<u32> {
        let mut crc = 0;
        for tail in tails {
            crc = head.join(tail).join("end").as_os_str().as_bytes().crc32c_append(crc);
        }
        Ok(crc)
    }
}

#[test]
fn bounds_are_checked_as_in_rust() {
    let indices = [0, 1, 4, 5, 7, 8, 9, 1 << 32, usize::MAX];
    for which in 0..12 {
        for (a, b) in indices.into_iter().flat_map(|a| indices.map(|b| (a, b))) {
            agree!(index(b"01234567", which, a, b));
        }
    }
}

#[test]
fn searches_find_what_rust_finds() {
    let texts: [&[u8]; 14] = [
        b"",
        b"ab",
        b"AB",
        b"GET",
        b" a b\t\n",
        b"abcab",
        b"-128",
        b"+77",
        b"65536",
        "é€😀".as_bytes(),
        b"\xc0\x80",
        b"\xed\xa0\x80",
        b"\xe2\x82",
        b"\xf4\x90\x80\x80",
    ];
    for (text, needle) in texts
        .into_iter()
        .flat_map(|text| [&b""[..], b"ab", b"b", b"GET"].map(|needle| (text, needle)))
    {
        agree!(search(text, needle));
    }
}

#[test]
fn iterators_yield_what_those_of_std_do() {
    for numbers in [&[][..], &[5], &[1, -2, 3, 0, 9, -9, 5]] {
        agree!(iterate(numbers));
    }
    assert_eq!(agree!(iterate(&[i16::MAX, 1])), Ending::Trap);
}

#[test]
fn sorted_keys_are_found_in_both_byte_orders() {
    for keys in [&[][..], &[7], &[1, 7, 7, 7, 300, 1 << 31]] {
        for key in [0, 7, 8, 300, u32::MAX] {
            agree!(sorted(keys, key));
        }
    }
    assert_eq!(agree!(sorted(&[1; 7], 1)), Ending::Trap);
}

#[test]
fn arrays_are_values() {
    for seed in [0, 1, 5, 200] {
        agree!(values(seed));
    }
}

#[test]
fn write_formats_as_std_does_also_into_a_full_buffer() {
    for number in [0, 7, -7, 123_456, i32::MIN] {
        for room in [20, 33, 100] {
            agree!(format(number, "né", room));
        }
    }
    assert_eq!(
        agree!(format(1, "name", 3)),
        Ending::Error(ErrorKind::WriteZero)
    );
}

#[test]
fn paths_join_as_in_std() {
    for head in ["", "/", "a", "a/"].map(std::path::Path::new) {
        agree!(join(head, &["", "b", "/c", "d/"]));
    }
    assert_eq!(
        agree!(join(std::path::Path::new("a"), &[] as &[&str])),
        value(0)
    );
}
