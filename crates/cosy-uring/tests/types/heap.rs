//! `Vec` and `String`, and the heap behind them.

use std::io::Write;

use cosy::ErrorKind;

use crate::support::{in_own_process, rings, runners};
use crate::twins::{Ending, value};

twins! {
    fn digest(numbers: &[u32]) -> u64 {
        numbers.iter().fold(numbers.len() as u64, |sum, &it| sum.wrapping_mul(31) ^ u64::from(it))
    }

    /// Each pair of bytes is a method and its argument.
    pub fn edited(script: &[u8]) -> Result<(u64, u64)> {
        let (mut list, mut other) = (Vec::new(), vec![1, 2, 3]);
        for pair in script.chunks_exact(2) {
            let (item, at) = (u32::from(pair[1]), usize::from(pair[1]) % (list.len() + 1));
            match pair[0] % 16 {
                0 => list.push(item),
                1 => other.extend(list.pop()),
                2 => list.insert(at, item),
                3 if at < list.len() => other.push(list.remove(at)),
                4 if at < list.len() => other.push(list.swap_remove(at)),
                5 => list.resize(pair[1].into(), item),
                6 => list.extend_from_slice(&other),
                7 => list.append(&mut other),
                8 => other = list.split_off(at),
                9 => other = list.drain(at / 2..at).rev().collect(),
                10 => list.retain(|&it| it % 3 != item % 3),
                11 => list.dedup(),
                12 => list.sort_by_key(|it| it % 5),
                13 => list.extend_from_within(..at.min(9)),
                14 => list.extend(other.iter().take(5)),
                _ => mem::swap(&mut list, &mut other),
            }
        }
        Ok((digest(&list), digest(&other)))
    }

    #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
     pub enum Field {
        #[default]
        Empty,
        Number(i64),
        Text(String),
    }

    #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
     pub struct Row {
        fields: Vec<Field>,
        line: usize,
    }

    #[inline(never)]
    fn field(bytes: &[u8]) -> Field {
        match bytes.parse_decimal() {
            Some(number) => Field::Number(number),
            None if bytes.is_empty() => Field::default(),
            None => Field::Text(String::from_utf8_lossy(bytes).into_owned()),
        }
    }

    fn rows(text: &[u8]) -> Vec<Row> {
        let lines = text.split(|&byte| byte == b'\n').enumerate();
        lines.map(|(line, bytes)| Row { line, fields: bytes.split(|&byte| byte == b',').map(field).collect() }).collect()
    }

    pub fn returned(text: &[u8]) -> Result<(Vec<Row>, Option<String>, Vec<Vec<u16>>)> {
        Ok((rows(text), (!text.is_empty()).then(|| text.len().to_string()), vec![vec![], vec![1, 2]]))
    }

    pub fn table(text: &[u8]) -> Result<(String, bool)> {
        let mut rows = rows(text);
        let before = rows.clone();
        rows.sort();
        rows.swap(0, 0);
        rows[0].fields.fill(Field::Text("filled".into()));
        let last = rows.pop().unwrap_or_default();
        let shown = format!("{rows:?} and {:?}", last.fields.into_iter().next());
        Ok((shown, rows == before))
    }

    /// Makes and drops lists in all ways, which together take far more than the test allows.
    pub fn churn(turns: usize) -> Result<usize> {
        let (mut total, mut kept) = (0, vec![String::new(); 3]);
        'turns: for turn in 0..turns {
            let name = &format!("{turn}-{}", "x".repeat(turn % 50));
            let mut slot = Some(vec![name.clone(), name.to_ascii_uppercase() + "!"]);
            kept[turn % 3] = name.to_string();
            total += rows(name.as_bytes()).len();
            if turn % 2 == 0 {
                for text in slot.take().unwrap() {
                    total += text.len();
                    if turn % 4 == 0 {
                        continue 'turns;
                    }
                }
            }
            let numbers: Option<Vec<u8>> = name.bytes().map(|byte| byte.checked_sub(b'0')).collect();
            total += numbers.map_or(1, |it| it.len()) + kept.join(", ").len();
        }
        Ok(total)
    }

    pub fn grown(count: u32) -> Result<(u64, usize)> {
        let (mut numbers, mut bytes) = (Vec::new(), Vec::new());
        for number in 0..count {
            numbers.push(number.wrapping_mul(0x9e37_79b9));
            bytes.push(number as u8);
        }
        Ok((digest(&numbers), bytes.len()))
    }

    pub fn least(a: &[u8], b: &[u8]) -> Result<(Vec<u8>, String)> {
        Ok((a.to_vec().min(b.to_vec()), a.len().to_string().max(b.len().to_string())))
    }

    /// The types of the lists and of the literals are found through `extend`.
    pub fn inferred(bytes: &[u8], text: &str) -> Result<(u64, Vec<u8>, Vec<u8>, String, usize)> {
        let (mut wide, mut shifted) = (Vec::new(), Vec::<u64>::new());
        wide.extend(bytes.iter().map(|&byte| u64::from(byte) << 40));
        shifted.extend((0..3).map(|by| 1 << (40 + by)));
        wide.retain_mut(|item| { *item += 1; *item > 1 });
        wide.dedup_by_key(|item| *item >> 41);
        let (even, odd): (Vec<u8>, _) = bytes.iter().partition(|byte| *byte % 2 == 0);
        let (mut letters, lens): (String, Vec<_>) = text.chars().map(|it| (it, it.len_utf8())).unzip();
        shifted.extend_from_within(1..2);
        shifted.drain(..1);
        let first = letters.remove(0);
        letters.insert(lens[1], first);
        let rest = Some(letters.split_off(lens[1]));
        let len = rest.as_deref().map_or(0, str::len) + PathBuf::from(text).as_os_str().len();
        Ok((wide.iter().chain(&shifted).map(|item| item >> 1).sum(), even, odd, letters, len))
    }

    pub fn zeros(len: usize) -> Result<usize> {
        Ok(vec![0u8; len].len())
    }

    pub fn whole(path: &Path) -> Result<(u32, usize)> {
        let (bytes, mut start) = (fs::read(path)?, String::from('>'));
        File::open(path)?.take(5).read_to_string(&mut start)?;
        Ok((bytes.crc32c(), start.len()))
    }

    pub fn lossy(bytes: &[u8]) -> Result<(String, bool, Option<char>)> {
        let mut text = String::from_utf8_lossy(bytes).to_string();
        let last = text.pop();
        text.push('é');
        Ok((text, String::from_utf8(bytes.to_vec()).is_ok(), last))
    }
}

#[test]
fn a_list_is_edited_as_in_rust() {
    let mut rng = fastrand::Rng::with_seed(1);
    for len in (0..60).step_by(3) {
        let script = Vec::from_iter((0..2 * len).map(|_| rng.u8(..)));
        agree!(edited(&script));
    }
}

#[test]
fn lists_hold_structs_that_hold_lists() {
    for text in [&b""[..], b"b,1\na,,-7\nb,0\n\xff\"", b"2\n1"] {
        agree!(table(text));
        agree_every_way!(returned(text));
    }
}

#[test]
fn lists_and_strings_have_the_methods_of_ord() {
    assert_eq!(agree!(least(b"\x02", b"\x01\x03")), value(([1, 3], "2")));
}

#[test]
fn what_is_dropped_is_used_again() {
    let expected = rust::churn(300).unwrap();
    for ring in rings() {
        for churn in [optimised::churn, plain::churn] {
            assert_eq!(
                ring.run_blocking(churn(300).heap_limit(4096)).unwrap(),
                expected
            );
        }
    }
}

#[test]
fn a_heap_grows_in_every_way_to_run() {
    assert_ne!(agree_every_way!(grown(20_000)), Ending::Trap);
    assert_eq!(agree_every_way!(zeros(3 << 20)), value(3 << 20));
}

#[test]
fn a_large_heap_is_unmapped_after_its_run() {
    const BYTES: usize = 8 << 20;
    let resident = || {
        let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
        sizes.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * 4096
    };
    in_own_process(|| {
        for runner in runners() {
            runner.run(optimised::zeros(1)).unwrap();
            let before = resident();
            assert_eq!(runner.run(optimised::zeros(BYTES)).unwrap(), BYTES);
            assert!(resident() < before + BYTES / 2);
        }
    });
}

#[test]
fn a_heap_ends_at_a_limit_that_is_named() {
    for runner in runners() {
        assert_eq!(
            runner
                .run(optimised::zeros(1 << 16).heap_limit(1 << 16))
                .unwrap(),
            1 << 16
        );
        for (compound, limit) in [
            (optimised::zeros((1 << 16) + 1).heap_limit(1 << 16), 1 << 16),
            (optimised::zeros(1).heap_limit(0), 0),
            (optimised::zeros(257 << 20), 256 << 20),
            (optimised::zeros(usize::MAX), 256 << 20),
        ] {
            let error = runner.run(compound).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Limit);
            assert!(
                error
                    .to_string()
                    .contains(&format!("limit of {limit} bytes; `heap_limit`")),
                "{error}"
            );
        }
    }
}

#[test]
fn a_file_is_read_to_its_end() {
    for (start, len) in [
        (&b""[..], 0),
        (b"text", 0),
        (b"text", 70_000),
        (b"\xff", 512),
    ] {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(start).unwrap();
        file.write_all(&Vec::from_iter((0..len).map(|at| (at % 101) as u8)))
            .unwrap();
        agree_every_way!(whole(file.path()));
    }
}

#[test]
fn bad_text_is_replaced_as_in_rust() {
    let (mut rng, bytes) = (
        fastrand::Rng::with_seed(2),
        b"a\x80\x9f\xa0\xbf\xc0\xc2\xe0\xe1\xed\xf0\xf4\xf5",
    );
    for _ in 0..150 {
        let text = Vec::from_iter((0..rng.usize(..7)).map(|_| bytes[rng.usize(..bytes.len())]));
        agree!(lossy(&text));
    }
}

#[test]
fn extending_and_collecting_tell_the_types() {
    assert_ne!(agree!(inferred(&[0, 2, 3, 200], "é€x")), Ending::Trap);
    assert_eq!(agree!(inferred(&[1], "")), Ending::Trap);
}
