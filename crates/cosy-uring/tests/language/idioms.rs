//! Code as people write it, and as clippy asks them to.

use std::fs;

use crate::twins::{Ending, value};

twins! {
    const WORD: usize = 4;

    fn double(byte: &u8) -> u32 {
        u32::from(*byte) * 2
    }

    pub fn named_functions(bytes: &[u8]) -> Result<(bool, u32, Option<u64>, Option<u8>, usize)> {
        let twice = double;
        let narrow = u8::try_from(bytes.len() * 50).map_err(Error::other)?;
        Ok((
            bytes.iter().all(u8::is_ascii_digit),
            bytes.iter().map(double).sum::<u32>() + twice(&narrow),
            bytes.first().copied().map(u64::from),
            bytes.last().cloned().map(Some).flatten(),
            bytes.iter().map(|&byte| i8::try_from(byte)).filter_map(Result::ok).count(),
        ))
    }

    pub fn kinds_convert(text: &str) -> Result<u16> {
        let (name, number) = text.split_once("=").ok_or(ErrorKind::NotFound)?;
        if !name.trim_ascii().eq_ignore_ascii_case("port") {
            Err(ErrorKind::Unsupported)?;
        }
        match number.trim_ascii_start() {
            number if let Some(hex) = number.strip_prefix("0x") && !hex.is_empty() => {
                Ok(u16::from_str_radix(hex, 16).map_err(|_| ErrorKind::InvalidData)?)
            }
            number => number.parse().map_err(|error| Error::new(ErrorKind::InvalidInput, error)),
        }
    }

    pub fn radixes(text: &str, radix: u32) -> Result<(Option<i8>, Option<u8>, Option<i64>)> {
        Ok((i8::from_str_radix(text, radix).ok(), u8::from_str_radix(text, radix).ok(), i64::from_str_radix(text, radix).ok()))
    }

    pub fn inferred_by_traits(step: bool) -> Result<(u8, u64, u64, u8, Duration)> {
        // Only `u8` converts into `u8`, so this overflows.
        let mut count = 200;
        if step {
            count += 100;
        }
        let (sum, product) = ([3_000_000_000, 2].iter().sum(), (1..=20).product());
        Ok((u8::from(count), sum, product, 0x1_02u16 as _, 3 * Duration::new(1, 5)))
    }

    #[allow(redundant_semicolons)]
    pub fn nested_items(number: u32) -> Result<u32> {
        let result = square(number) + OFFSET;
        const OFFSET: u32 = 7;
        #[inline]
        fn square(number: u32) -> u32 {
            number * number + OFFSET
        };
        Ok(result)
    }

    pub fn records(mut rest: &[u8]) -> Result<(u64, usize, Option<[u8; 2]>, usize)> {
        let (mut total, last) = (0, rest.last_chunk().copied());
        let odd = rest.chunks_exact(3).remainder().len();
        while let Some((len, tail)) = rest.split_first_chunk::<WORD>() {
            let len = u32::from_be_bytes(*len) as usize;
            let Some((body, tail)) = tail.split_at_checked(len) else { break };
            total += body.first_chunk::<1>().map_or(100, |&[byte]| u64::from(byte));
            total += body.split_last().map_or_else(|| 7, |(_, head)| head.len() as u64);
            rest = tail;
        }
        Ok((total, rest.len(), last, odd))
    }

    pub fn reads_from_memory(mut bytes: &[u8]) -> Result<([u8; size_of::<[u16; 2]>()], usize, usize, u8)> {
        let (mut word, mut failures) = ([0; _], 0);
        let len = bytes.read(&mut word[..3])?;
        let _ = bytes.read_exact(&mut word).inspect_err(|_| failures += 1);
        Ok((word, len, bytes.iter().filter(|byte| !byte.is_ascii_punctuation()).count(), failures))
    }

    pub fn changes_in_place(at: usize) -> Result<([u16; 5], [u16; 5], Option<u16>, u16)> {
        let (mut a, mut b, mut slot) = ([1, 2, 3, 4, 5], [0; 5], None);
        a.rotate_left(at);
        mem::swap(&mut a, &mut b);
        b.rotate_right(2);
        if let Some(item) = b.get_mut(at) {
            *slot.get_or_insert(10) += mem::take(item);
        }
        if let Some(items) = a.get_mut(1..at) {
            items.fill(9);
        }
        *a.last_mut().unwrap() = mem::replace(b.first_mut().unwrap(), 8);
        let old = slot.replace(6).unwrap_or_default();
        *slot.insert(old) += 1;
        Ok((a, b, slot, old))
    }

    pub fn adapters(bytes: &[u8]) -> Result<[u64; 8]> {
        let mut items = bytes.iter().cloned();
        let head = items.by_ref().take(2).fold(0, |all, byte| all << 8 | u64::from(byte));
        let mut hash = 0u64;
        items.chain([1, 2]).skip_while(u8::is_ascii_lowercase).for_each(|byte| hash = hash.wrapping_mul(31) ^ byte as u64);
        let indexed = || bytes.iter().enumerate();
        let checked: Result<()> = bytes.iter().try_for_each(|&byte| if byte == 0 { Err(Error::other("NUL")) } else { Ok(()) });
        Ok([
            head,
            hash,
            indexed().min_by_key(|&(_, &byte)| byte % 4).map_or(99, |(at, _)| at as u64),
            indexed().max_by_key(|&(_, &byte)| byte % 4).map_or(99, |(at, _)| at as u64),
            bytes.splitn(2, |&byte| byte == b' ').last().map_or(99, |part| part.len() as u64),
            bytes.iter().find_map(|byte| byte.checked_sub(b'b')).unwrap_or_default().into(),
            bytes.iter().nth(3).zip((5u8..9).nth(bytes.len())).map_or(0, |(a, b)| u64::from(a ^ b)),
            checked.as_ref().is_ok() as u64 + checked.and(Ok(2)).or_else(|_| u64::try_from(4i8)).unwrap(),
        ])
    }

    pub fn more_arithmetic(a: u8, b: i8) -> Result<(Option<u8>, Option<u8>, u8, i8, bool, u32)> {
        let order = a.cmp(&9).then(b.cmp(&0).reverse());
        Ok((
            a.checked_add_signed(b),
            a.checked_next_multiple_of(b.cast_unsigned()),
            a.midpoint(b as u8),
            b.midpoint(a.cast_signed()),
            order.is_le(),
            a.max(1).ilog10(),
        ))
    }

    pub fn prefixes(number: i16) -> Result<[u8; 80]> {
        let mut text = [0; 80];
        let mut out = &mut text[..];
        write!(out, "{number:#x} {number:#08X} {number:<#9o}|{number:#20b} {number:#6} {number:06} {number:<7}|")?;
        out.flush()?;
        Ok(text)
    }

    pub fn bytes_of_files(dir: &Path) -> Result<(u64, bool)> {
        let mut total = 0;
        for entry in fs::read_dir(dir)?.flatten() {
            total += entry.metadata().ok().filter(Metadata::is_file).map_or(0, |found| found.len());
        }
        let missing = Some(dir.join("missing")).map(File::open).transpose();
        Ok((total, missing.unwrap_err().kind() == ErrorKind::NotFound))
    }

    /// Rust makes no syscall for these, so that nothing can fail.
    pub fn empty_writes(path: &Path, bytes: &[u8]) -> Result<()> {
        let mut reader = File::open(path)?;
        reader.write_all(bytes)?;
        reader.write_all_at(bytes, 5)
    }

    /// The error is passed on only after the undo block has waited.
    pub fn undo_waits(path: &Path, slept: &mut u8) -> Result<()> {
        let _guard = undo(|| {
            thread::sleep(Duration::from_micros(200));
            *slept += 1;
        });
        File::open(path)?;
        Err(ErrorKind::InvalidData.into())
    }
}

#[test]
fn functions_are_passed_by_name() {
    for bytes in [&b""[..], b"123", b"a\xff", b"too long"] {
        agree!(named_functions(bytes));
    }
}

#[test]
fn a_question_mark_turns_a_kind_into_an_error() {
    assert_eq!(agree!(kinds_convert("Port = 0x1F")), value(31));
    for text in [
        "port=80",
        "port",
        "host=1",
        "port=0x",
        "port=0xg",
        "port=65536",
    ] {
        agree!(kinds_convert(text));
    }
}

#[test]
fn numbers_are_read_in_any_radix() {
    for text in [
        "",
        "+",
        "-",
        "-0",
        "+7f",
        "-80",
        "-81",
        "FF",
        "100",
        "z",
        "1_",
        "-8000000000000000",
    ] {
        for radix in [1, 2, 16, 36, 37] {
            agree!(radixes(text, radix));
        }
    }
}

#[test]
fn a_lone_impl_decides_the_type_of_a_literal() {
    assert_ne!(agree!(inferred_by_traits(false)), Ending::Trap);
    assert_eq!(agree!(inferred_by_traits(true)), Ending::Trap);
}

#[test]
fn items_inside_a_function_are_seen_from_its_start() {
    assert_eq!(agree!(nested_items(3)), value(23));
}

#[test]
fn slices_are_cut_and_changed_as_in_rust() {
    let bytes = b"\0\0\0\x02ab\0\0\0\0\0\0\0\x09short";
    for len in 0..=bytes.len() {
        agree!(records(&bytes[..len]));
        agree!(reads_from_memory(&b"a 1/:@[`{~\x7f0Zz_-.!,;"[..len]));
    }
    for at in 0..7 {
        agree!(changes_in_place(at));
    }
}

#[test]
fn adapters_yield_what_those_of_std_do() {
    for bytes in [&b""[..], b"a", b"abc", b"get /a b\0c", b"aeiAEI"] {
        agree!(adapters(bytes));
    }
}

#[test]
fn mixed_signs_and_prefixes_agree_with_rust() {
    for a in [0, 1, 9, 10, 99, 100, 127, 128, 254, 255] {
        for b in [-128, -3, -1, 0, 1, 2, 127] {
            agree!(more_arithmetic(a, b));
        }
    }
    for number in [0, 255, -1, -42, i16::MIN] {
        agree!(prefixes(number));
    }
}

#[test]
fn files_behave_at_their_edges() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("file");
    fs::write(&path, "12345").unwrap();
    fs::create_dir(dir.path().join("folder")).unwrap();
    assert_eq!(agree!(bytes_of_files(dir.path())), value((5, true)));
    assert_eq!(agree!(empty_writes(&path, b"")), value(()));
}

#[test]
fn an_undo_block_may_wait_after_an_error() {
    for ring in crate::support::rings() {
        let mut slept = 0;
        for path in ["/dev/null", "/no/such/file"] {
            ring.run_blocking(optimised::undo_waits(path.as_ref(), &mut slept))
                .unwrap_err();
            ring.run_blocking(plain::undo_waits(path.as_ref(), &mut slept))
                .unwrap_err();
        }
        assert_eq!(slept, 4);
    }
    agree!(undo_waits(std::path::Path::new("/dev/null"), &mut 0));
}
