//! The outside of the macro: its two forms, what goes in and out, and what errors say.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use cosy::{Compound, ErrorKind, cosy};

use crate::support::rings;

cosy! {
    /// Visible outside.
    pub(crate) const GREETING: &str = "hello";
    const PATIENCE: Duration = Duration::from_millis(250);

    #[must_use]
    pub(crate) fn plain((a, _): (i8, bool), b: Option<(u16, Duration)>, r#type: isize) -> (i64, Option<Duration>, usize) {
        (a as i64 + r#type as i64, b.map(|(n, time)| time * n as u32 + PATIENCE), GREETING.len())
    }

    fn memory(words: &[u32], key: &[u8; 2], sums: &mut [u64], grid: &mut [[i16; 2]; 2], count: &mut u16, text: &str) {
        for (sum, word) in sums.iter_mut().zip(words) {
            *sum += u64::from(*word) + u64::from(key[1]);
            *count += 1;
        }
        grid[1][0] = -(text.len() as i16);
    }

    fn lists(paths: &[&Path], words: &[&[u8]], sockets: &[UnixStream]) -> Result<usize> {
        for (mut socket, word) in sockets[1..].iter().zip(words) {
            socket.write_all(word)?;
        }
        Ok(paths.iter().map(|path| path.as_os_str().len()).sum())
    }

    fn pipes(both: bool, mut owned: UnixStream) -> Result<(Option<PipeReader>, PipeWriter, UnixStream)> {
        let (reader, writer) = io::pipe()?;
        owned.write_all(b"o")?;
        Ok((both.then_some(reader), writer, owned))
    }

    #[cfg(any())]
    fn absent() -> u8 {
        0
    }
}

#[test]
fn plain_values_go_in_and_out() {
    assert_eq!((GREETING, PATIENCE.as_millis()), ("hello", 250));
    for ring in rings() {
        let some = ring.run_blocking(plain((-3, true), Some((2, Duration::from_secs(1))), -4));
        assert_eq!(some.unwrap(), (-7, Some(Duration::from_millis(2250)), 5));
        assert_eq!(
            ring.run_blocking(plain((1, false), None, 2)).unwrap(),
            (3, None, 5)
        );
    }
}

#[test]
fn memory_is_copied_in_and_back() {
    for ring in rings() {
        let (mut sums, mut grid, mut count) = ([1 << 40, 0, 9], [[1; 2]; 2], 10);
        ring.run_blocking(memory(
            &[u32::MAX, 5],
            b"\0\x01",
            &mut sums,
            &mut grid,
            &mut count,
            "né",
        ))
        .unwrap();
        assert_eq!(
            (sums, grid, count),
            ([(1 << 40) + (1 << 32), 6, 9], [[1, 1], [-3, 1]], 12)
        );
    }
}

#[test]
fn lists_take_the_collections_that_callers_have() {
    for ring in rings() {
        let (ours, peers): (Vec<_>, Vec<_>) = (0..3).map(|_| UnixStream::pair().unwrap()).unzip();
        let paths = vec![PathBuf::from("a/b"), PathBuf::new()];
        assert_eq!(
            ring.run_blocking(lists(&paths, &["one", "two"], &ours))
                .unwrap(),
            3
        );
        drop(ours);
        let texts: Vec<_> = peers
            .iter()
            .map(|peer| io::read_to_string(peer).unwrap())
            .collect();
        assert_eq!(texts, ["", "one", "two"]);
    }
}

#[test]
fn files_are_returned_and_the_rest_closed() {
    for ring in rings() {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let (reader, mut writer, ours) = ring.run_blocking(pipes(true, ours)).unwrap();
        writer.write_all(b"through").unwrap();
        drop(writer);
        assert_eq!(io::read_to_string(reader.unwrap()).unwrap(), "through");

        let (reader, mut writer, ours) = ring.run_blocking(pipes(false, ours)).unwrap();
        assert!(reader.is_none());
        assert_eq!(
            writer.write(b"x").unwrap_err().kind(),
            io::ErrorKind::BrokenPipe
        );
        drop(ours);
        let mut text = String::new();
        peer.read_to_string(&mut text).unwrap();
        assert_eq!(text, "oo");
    }
}

/// The compound outlives the variables, because those are references.
fn fill<'a>(file: &'a File, buffer: &'a mut [u8]) -> Compound<'a, usize> {
    cosy!(|mut file: &File, buffer: &mut [u8]| -> Result<usize> { file.read(buffer) })
}

#[test]
fn the_expression_form_borrows_or_copies_its_variables() {
    for ring in rings() {
        let (path, mut buffer, byte) = (PathBuf::from("/dev/zero"), vec![9u8; 3], 7);
        let compound = cosy!(|path: &Path, buffer: &mut [u8], byte: u8| -> Result<File> {
            buffer[2] = byte;
            File::open(path)
        });
        let file = ring.run_blocking(compound).unwrap();
        assert_eq!(ring.run_blocking(fill(&file, &mut buffer[..2])).unwrap(), 2);
        assert_eq!(buffer, [0, 0, 7]);
        assert_eq!(
            ring.run_blocking(cosy!(|| -> u32 { process::id() }))
                .unwrap(),
            std::process::id()
        );
    }
}

macro_rules! hygienic {
    ($name:ident, $x:ident: $ty:ty, $label:lifetime, $body:expr, $item:item) => {
        cosy! {
            $item

            fn $name($x: $ty) -> $ty {
                let x = 100;
                $label: loop {
                    'outer: loop {
                        let sum = 2 * $body + x;
                        if sum > 1000 {
                            break 'outer;
                        }
                        break $label sum;
                    }
                    return 0;
                }
            }
        }
    };
}

hygienic!(from_macro, x: u32, 'outer, x + one(), fn one() -> u32 { 1 });

#[test]
fn a_macro_keeps_its_names_and_its_grouping() {
    for ring in rings() {
        assert_eq!(ring.run_blocking(from_macro(5)).unwrap(), 112);
        assert_eq!(ring.run_blocking(from_macro(500)).unwrap(), 0);
    }
}

#[expect(
    dead_code,
    non_camel_case_types,
    reason = "the block must not see these"
)]
mod shadowed {
    struct File;
    struct Option;
    type u8 = u64;
    type Result<T> = T;
    fn drop() {}

    cosy::cosy! {
        fn min(a: u8, _: u8) -> u8 {
            a + 100
        }

        pub fn own_names(byte: u8) -> Result<Option<u8>> {
            drop(File::open("/dev/null")?);
            Ok(min(byte, 0).checked_add(100))
        }
    }
}

#[test]
fn names_inside_are_those_of_std_or_of_the_block() {
    for ring in rings() {
        assert_eq!(
            ring.run_blocking(shadowed::own_names(55)).unwrap(),
            Some(255)
        );
        assert_eq!(ring.run_blocking(shadowed::own_names(56)).unwrap(), None);
    }
}

const FIRST_LINE: u32 = line!();
cosy! {
    fn open(path: &str) -> Result<File> {
        File::open(path)
    }

    fn fails(which: u8) -> Result<u8> {
        let kept = open("/no/such/file");
        match which {
            0 => drop(kept?),
            1 => return Ok(which - 2),
            2 => return Ok(b"ab"[which as usize]),
            3 => open("/dev/null")?.read_exact(&mut [0])?,
            4 => Err(Error::new(ErrorKind::InvalidData, "bad page"))?,
            5 => assert!(which < 5, "five is too many"),
            _ => return Ok(7 / (which - 6)),
        }
        Ok(0)
    }
}

#[test]
fn an_error_names_its_cause_operation_and_line() {
    let expected = [
        (ErrorKind::Io, "File::open", 3),
        (ErrorKind::Overflow, "-", 10),
        (ErrorKind::BadIndex, "index", 11),
        (ErrorKind::UnexpectedEof, "File::read_exact", 12),
        (ErrorKind::Io, "bad page", 13),
        (ErrorKind::Panic, "five is too many", 14),
        (ErrorKind::DivideByZero, "/", 15),
    ];
    for ring in rings() {
        for (which, (kind, operation, line)) in (0..).zip(expected) {
            let error = ring.run_blocking(fails(which)).unwrap_err();
            let location = error.location().unwrap();
            assert_eq!((error.kind(), error.operation()), (kind, Some(operation)));
            assert_eq!(
                (location.file, location.line - FIRST_LINE),
                (file!(), line),
                "{error}"
            );
        }
    }
}
