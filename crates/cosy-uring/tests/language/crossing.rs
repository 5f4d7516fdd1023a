//! Values of all types as parameters and results.

use std::cmp::Ordering;
use std::io::{self, Read, Write};
use std::time::{Duration, SystemTime};

use cosy::{ErrorKind, cosy};

use crate::support::{rings, runners};
use shapes::{Large, Scalars, Shape};

cosy! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    struct Row {
        id: u32,
        is_live: bool,
        score: i16,
        name: [u8; 3],
    }

    impl Row {
        const FIRST: u32 = 1;

        fn new(id: u32) -> Row {
            Row { id, is_live: is_even(id), score: -(id as i16), name: *b"row" }
        }
    }

    fn is_even(id: u32) -> bool {
        id.is_multiple_of(2)
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Cell<T> {
        Empty,
        One(T),
        Two { left: T, right: i8 },
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Signed { Low = -3, High = 100 }

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(u32)]
    enum Middle { Low = 1, High = 300 }

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(i64)]
    enum Wide { Low = -300, High = 1 << 40 }

    type Tags = (Signed, Middle, Wide, Ordering);
    type Numbers = (char, u128, i128, f32, f64);

    mod nested {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) struct Pair<const N: usize>(pub(super) [Option<u16>; N], pub(super) ());
    }

    trait Weight {
        fn weight(&self) -> u64;
    }

    impl Weight for Row {
        fn weight(&self) -> u64 {
            self.id.into()
        }
    }

    fn make(id: u32) -> Result<Row> {
        Ok(Row::new(id + Row::FIRST))
    }

    fn bump(mut row: Row, by: &Cell<u32>, total: &mut Cell<u64>) -> Row {
        if let Cell::One(by) | Cell::Two { left: by, .. } = by {
            row.id += by;
        }
        row.name[0] = b'R';
        *total = Cell::Two { left: row.weight(), right: -1 };
        row
    }

    fn fill(pairs: &[(u32, u64)], rows: &mut [Row]) -> u64 {
        for (at, &(id, _)) in pairs.iter().enumerate() {
            rows[at] = Row::new(id);
        }
        pairs.iter().map(|pair| pair.1).sum()
    }

    fn are_high(tags: Tags, list: &[Tags]) -> (bool, bool) {
        let high = (Signed::High, Middle::High, Wide::High, Ordering::Greater);
        let low = (Signed::Low, Middle::Low, Wide::Low, Ordering::Less);
        (tags == high || tags == low, list[0] == low && list[1] == high)
    }

    fn numbers() -> Numbers {
        ('é', 0x10_0000_0000_0000_0000_0000_0000, -5, 1.5, 0.25)
    }
}

/// Each function gives its argument back, in registers if it fits, and in memory too.
macro_rules! echoes {
    ($($name:ident: $ty:ty = $values:expr;)*) => {$(
        mod $name {
            use super::*;

            cosy! {
                #[allow(unused_imports)]
                use super::shapes::*;

                pub fn echo(value: $ty, from: &[$ty], to: &mut [$ty], last: &mut $ty) -> $ty {
                    for at in 0..from.len() {
                        to[from.len() - 1 - at] = from[at];
                    }
                    *last = to[0];
                    value
                }
            }

            #[test]
            fn comes_back_unchanged() {
                let [first, second]: [$ty; 2] = $values;
                for ring in rings() {
                    for value in [first, second] {
                        let (from, mut to, mut last) = ([first, second], [first, second], first);
                        let echoed = ring.run_blocking(echo(value, &from, &mut to, &mut last));
                        assert_eq!((echoed.unwrap(), to, last), (value, [second, first], second));
                    }
                }
            }
        }
    )*};
}

#[cosy::shared]
mod shapes {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Shape {
        Point,
        Circle(f32),
        Label { at: (i8, i64), text: [char; 2] },
    }

    pub type Scalars = (char, u128, i128, f32, f64, bool);
    pub type Six = (u8, i16, u32, i64, Option<i8>);
    pub type Large = (Six, Result<Six, Shape>, Six);
}

echoes! {
    scalars: Scalars = [('\u{10ffff}', u128::MAX - 1, i128::MIN + 1, -1.5, f64::MAX, true), ('a', 1, -1, 0.1, 1e-310, false)];
    floats: [f64; 2] = [[1.0, -2.0], [0.5, f64::INFINITY]];
    enums: Option<Shape> = [Some(Shape::Circle(2.0)), Some(Shape::Label { at: (-1, -2), text: ['x', 'é'] })];
    large: Large = [
        ((1, -2, 3, -4, None), Ok((5, 6, 7, 8, Some(-9))), (9, 8, 7, 6, Some(5))),
        ((0, 0, 0, 0, Some(0)), Err(Shape::Point), (255, i16::MIN, u32::MAX, i64::MIN, None)),
    ];
}

cosy! {
    #[derive(Debug)]
    enum Failure {
        Magic([u8; 2]),
        Io(Error),
    }

    impl From<Error> for Failure {
        fn from(error: Error) -> Failure {
            Failure::Io(error)
        }
    }

    fn version(path: &Path) -> Result<u8, Failure> {
        let mut head = [0; 3];
        File::open(path)?.read_exact(&mut head)?;
        match head {
            [b'O', b'K', 0] => Err(Error::new(ErrorKind::InvalidData, "version 0").into()),
            [b'O', b'K', version] => Ok(version),
            [a, b, _] => Err(Failure::Magic([a, b])),
        }
    }

    fn describe(error: Error, kind: ErrorKind) -> (Option<i32>, bool) {
        (error.raw_os_error(), error.kind() == kind)
    }

    fn library(time: SystemTime, range: Range<u16>) -> (SystemTime, Range<u16>, ErrorKind) {
        (time + Duration::from_millis(1500), range.start + 1..range.end, ErrorKind::NotFound)
    }

    struct Link {
        pipe: PipeWriter,
        byte: u8,
    }

    fn send_all(links: &[Link], last: &Link) -> Result<()> {
        for link in links {
            (&link.pipe).write_all(&[link.byte])?;
        }
        (&last.pipe).write_all(&[last.byte])
    }

    /// The read ends only once the pipe has closed.
    fn hang_up(mut link: Link, mut pipe: &PipeReader) -> Result<usize> {
        link.pipe.write_all(&[link.byte])?;
        drop(link);
        Ok(pipe.read(&mut [0; 2])? + pipe.read(&mut [0; 2])?)
    }

    type Eight = (u64, u64, u64, u64, u64, u64, u64, u64);

    fn hand_back(link: Link, keeps: bool) -> Result<(Eight, Option<Link>, Eight, PipeReader)> {
        let ((reader, mut writer), eight) = (io::pipe()?, (1, 2, 3, 4, 5, 6, 7, 8));
        writer.write_all(b"new")?;
        Ok((eight, if keeps { Some(link) } else { None }, eight, reader))
    }
}

#[test]
fn a_type_of_a_block_is_the_same_outside() {
    for runner in runners() {
        let row = runner.run(make(3)).unwrap();
        assert_eq!((row, row.weight()), (Row::new(3 + Row::FIRST), 4));
        let mut total = Cell::Empty;
        let bumped = runner.run(bump(row, &Cell::One(5), &mut total)).unwrap();
        assert_eq!(
            bumped,
            Row {
                id: 9,
                name: *b"Row",
                ..row
            }
        );
        assert_eq!(total, Cell::Two { left: 9, right: -1 });
    }
    assert_eq!(nested::Pair([Some(1)], ()).0, [Some(1)]);
}

#[test]
fn a_slice_of_structs_has_what_the_run_wrote_also_after_a_trap() {
    let pairs: Vec<_> = (0..3000).map(|id| (id, u64::from(id) << 32)).collect();
    let expected: Vec<_> = (0..3000).map(Row::new).collect();
    for runner in runners() {
        let mut rows = vec![Row::new(7); 3001];
        let sum = runner.run(fill(&pairs, &mut rows)).unwrap();
        assert_eq!(sum, pairs.iter().map(|pair| pair.1).sum());
        assert_eq!((&rows[..3000], rows[3000]), (&expected[..], Row::new(7)));
        let mut rows = [Row::default(); 2];
        let error = runner.run(fill(&pairs, &mut rows)).unwrap_err();
        assert_eq!(
            (error.kind(), &rows[..]),
            (ErrorKind::BadIndex, &expected[..2])
        );
        assert_eq!(runner.run(fill(&[], &mut [])).unwrap(), 0);
    }
}

#[test]
fn a_run_sees_the_values_that_rust_does() {
    let high: Tags = (Signed::High, Middle::High, Wide::High, Ordering::Greater);
    let low: Tags = (Signed::Low, Middle::Low, Wide::Low, Ordering::Less);
    let before_1970 = SystemTime::UNIX_EPOCH - Duration::from_millis(1700);
    for ring in rings() {
        for tags in [low, high] {
            assert_eq!(
                ring.run_blocking(are_high(tags, &[low, high])).unwrap(),
                (true, true)
            );
        }
        assert_eq!(
            ring.run_blocking(numbers()).unwrap(),
            ('é', 1 << 100, -5, 1.5, 0.25)
        );
        let expected = (
            before_1970 + Duration::from_millis(1500),
            2..9,
            io::ErrorKind::NotFound,
        );
        assert_eq!(
            ring.run_blocking(library(before_1970, 1..9)).unwrap(),
            expected
        );
        let error = io::Error::from_raw_os_error(libc::EPERM);
        let described = ring.run_blocking(describe(error, io::ErrorKind::PermissionDenied));
        assert_eq!(described.unwrap(), (Some(libc::EPERM), true));
        let described = ring.run_blocking(describe(io::Error::other("x"), io::ErrorKind::Other));
        assert_eq!(described.unwrap(), (None, true));
    }
}

#[test]
fn an_error_of_the_users_is_the_value_of_the_run() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("file");
    for ring in rings() {
        let with = |content: &[u8]| {
            std::fs::write(&path, content).unwrap();
            ring.run_blocking(version(&path)).unwrap()
        };
        let io = |result| match result {
            Err(Failure::Io(error)) => error,
            other => panic!("{other:?}"),
        };
        assert_eq!(with(b"OK\x02").unwrap(), 2);
        assert!(matches!(with(b"no!"), Err(Failure::Magic([b'n', b'o']))));
        assert_eq!(io(with(b"O")).kind(), io::ErrorKind::UnexpectedEof);
        let made = io(with(b"OK\0"));
        assert_eq!(made.kind(), io::ErrorKind::InvalidData);
        assert!(made.to_string().contains("version 0"), "{made}");
        let missing = io(ring
            .run_blocking(version(&dir.path().join("none")))
            .unwrap());
        assert_eq!(missing.raw_os_error(), Some(libc::ENOENT));
    }
}

fn link(byte: u8) -> (io::PipeReader, Link) {
    let (reader, pipe) = io::pipe().unwrap();
    (reader, Link { pipe, byte })
}

fn rest(mut reader: io::PipeReader) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn files_in_a_struct_are_borrowed_or_given_with_it() {
    for runner in runners() {
        let (readers, links): (Vec<_>, Vec<_>) = (1..=3).map(link).unzip();
        runner.run(send_all(&links, &links[1])).unwrap();
        drop(links);
        assert_eq!(
            Vec::from_iter(readers.into_iter().map(rest)),
            [&[1][..], &[2, 2], &[3]]
        );
        let (reader, link) = link(4);
        let compound = hang_up(link, &reader).deadline(Duration::from_secs(30));
        assert_eq!(runner.run(compound).unwrap(), 1);
    }
}

#[test]
fn a_result_that_does_not_fit_the_registers_has_its_files() {
    for runner in runners() {
        for keeps in [true, false] {
            let (reader, link) = link(5);
            let (first, link, second, new) = runner.run(hand_back(link, keeps)).unwrap();
            assert_eq!([first, second], [(1, 2, 3, 4, 5, 6, 7, 8); 2]);
            if let Some(mut link) = link {
                link.pipe.write_all(&[link.byte]).unwrap();
            }
            assert_eq!(rest(reader), [5][..usize::from(keeps)]);
            assert_eq!(rest(new), b"new");
        }
    }
}
