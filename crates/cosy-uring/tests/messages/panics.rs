//! A panic gives its values.

#![allow(
    clippy::needless_range_loop,
    clippy::unnecessary_literal_unwrap,
    reason = "these are what is tested"
)]

use cosy::{ErrorKind, cosy};

use crate::{error, rust_message, text};

thrice! {
    use std::fmt;

    const LIMIT: u16 = 500;

    #[derive(Debug, PartialEq, Clone, Copy)]
    enum Page {
        Leaf { cells: u16 },
        Inner(u8, i64),
    }

    struct Version(u8, u8);

    impl fmt::Display for Version {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "v{}.{}", self.0, self.1)
        }
    }

    #[inline(never)]
    fn check(kind: u8) {
        assert!(kind < 5, "kind {kind} in a helper");
    }

    fn page(kind: u8) -> std::result::Result<u8, Page> {
        Err(Page::Inner(kind, -1))
    }

    pub fn formats(which: u8, bytes: &[u8], name: &str) {
        let kind = bytes[0];
        match which {
            0 => panic!("page type {}", bytes[0]),
            1 => panic!("kind {kind:#x}, or {kind:08b}, over {LIMIT}"),
            2 => assert!(kind < 5, "{1} then {0} then {sum}", kind, i64::MIN, sum = kind + 1),
            3 => panic!("no {name} in {{here}}: {}", kind > 1),
            4 => panic!("{} is too new", Version(kind, 2)),
            5 => panic!("{:?} and {:?}", Page::Leaf { cells: 3 }, Some((kind, &bytes[1..]))),
            6 => check(kind),
            7 => panic!("only {{text}}"),
            _ => for at in 0..bytes.len() {
                assert!(bytes[at] > 1, "byte {at} is {}", bytes[at]);
            },
        }
    }

    pub fn others(which: u8, bytes: &[u8]) -> Result<()> {
        let kind = bytes[0];
        match which {
            0 => unreachable!("kind {kind}"),
            1 => todo!("kind {}", kind),
            2 => assert_eq!(kind, 2),
            3 => assert_ne!(kind as i8 - 20, -7, "at {}", bytes.len()),
            4 => assert_eq!(&bytes[..2], b"ab", "magic"),
            5 => debug_assert_eq!(Page::Inner(kind, 0), Page::Leaf { cells: 1 }),
            6 => _ = page(kind).unwrap(),
            7 => _ = page(kind).expect("a page"),
            8 => _ = File::open("/no/such/file").expect("the log"),
            9 => Err(Error::from(ErrorKind::UnexpectedEof)).unwrap(),
            10 => _ = i8::try_from(kind as u32 + 200).unwrap(),
            _ => assert!(kind == 0),
        }
        Ok(())
    }

    pub fn long(which: u8, bytes: &[u8], name: &str) {
        match which {
            0 => panic!("{name}"),
            1 => panic!("{name}{}", u64::MAX),
            _ => assert_eq!(bytes, &bytes[..1], "{name}"),
        }
    }
}

const BYTES: [u8; 3] = [13, 2, 1];

#[test]
fn a_message_is_the_one_that_rust_makes() {
    for which in 0..9 {
        let error = error_of!(formats(which, &BYTES, "clé"));
        let message = rust_message(|| plain::formats(which, &BYTES, "clé"));
        assert_eq!(error.operation(), Some(&*message));
        assert_eq!(text(&error), format!("{message}: panicked"));
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert_eq!(error.errno(), libc::ENOTRECOVERABLE);
    }
}

#[test]
fn comparisons_give_their_sides_and_unwrap_its_error() {
    let expected = [
        "kind 13: panicked",
        "kind 13: panicked",
        "assert_eq!: panicked with left: 13, right: 2",
        "at 3: panicked with left: -7, right: -7",
        "magic: panicked with left: [13, 2], right: [97, 98]",
        "assert_eq!: panicked with left: Inner(13, 0), right: Leaf { cells: 1 }",
        "Result::unwrap: panicked on the error Inner(13, -1)",
        "a page: panicked on the error Inner(13, -1)",
        "the log: panicked on the error No such file or directory (os error 2)",
        "Result::unwrap: panicked on the error unexpected end of file",
        "Result::unwrap: panicked",
        "assert!: panicked",
    ];
    for (which, expected) in (0..).zip(expected) {
        let error = error_of!(others(which, &BYTES));
        assert_eq!((error.kind(), &*text(&error)), (ErrorKind::Panic, expected));
    }
}

#[test]
fn each_part_is_cut_after_256_bytes() {
    let message = |which, name: &str| text(&error_of!(long(which, &[7; 4000], name)));
    let (full, most) = ("x".repeat(256), "x".repeat(255));
    assert_eq!(message(0, ""), ": panicked");
    assert_eq!(message(0, &full), format!("{full}: panicked"));
    assert_eq!(message(0, &full.repeat(9)), format!("{full}...: panicked"));
    assert_eq!(
        message(0, &format!("{most}é")),
        format!("{most}...: panicked")
    );
    assert_eq!(message(1, &most), format!("{most}1...: panicked"));
    assert_eq!(message(1, &full.repeat(2)), format!("{full}...: panicked"));
    let left = &format!("{:?}", [7; 100])[..256];
    assert_eq!(
        message(2, &full.repeat(2)),
        format!("{full}...: panicked with left: {left}..., right: [7]")
    );
}

const FIRST_LINE: u32 = line!();
cosy! {
    struct Circular(u8);

    impl std::fmt::Display for Circular {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "{}", half(self.0))
        }
    }

    fn half(number: u8) -> u8 {
        assert!(number < 100, "{} is large", Circular(0));
        number / 2
    }

    fn unformattable(which: u8, file: &File, out: &mut [u8]) -> Result<()> {
        match which {
            0 => panic!("{file:?} at {which}"),
            1 => panic!("{:p} then {}", &which, which),
            2 => panic!("{:.*} and {}", 2, "text", which),
            3 => Err(file).unwrap(),
            _ => write!(&mut out[..], "{} {}", half(which), Circular(which)),
        }
    }

    fn undone(first: u8, second: u8) {
        let _guard = undo(|| assert_eq!(second, 0, "the second is {second}"));
        assert_eq!(first, 0, "the first is {first}");
    }

    fn counts(count: &mut u32) {
        panic!("{}", { *count += 1; *count });
    }
}

#[test]
fn what_cannot_be_formatted_is_a_placeholder() {
    let file = std::fs::File::open("/dev/null").unwrap();
    for ring in crate::support::rings() {
        for (which, expected) in [
            (0, "_ at 0"),
            (1, "_ then 1"),
            (2, "te and 2"),
            (3, "Result::unwrap"),
            (200, "_ is large"),
        ] {
            let error = ring.run_blocking(unformattable(which, &file, &mut []));
            assert_eq!(text(&error.unwrap_err()), format!("{expected}: panicked"));
        }
        let mut out = [0; 3];
        ring.run_blocking(unformattable(8, &file, &mut out))
            .unwrap();
        assert_eq!(&out, b"4 4");
    }
}

#[test]
fn an_undo_block_that_panics_leaves_the_first_message_and_line() {
    for (first, expected, line) in [
        (1, "the first is 1: panicked with left: 1, right: 0", 27),
        (0, "the second is 22: panicked with left: 22, right: 0", 26),
    ] {
        let error = error(|| undone(first, 22));
        assert_eq!(text(&error), expected);
        assert_eq!(error.location().unwrap().line - FIRST_LINE, line);
    }
}

#[test]
fn an_argument_is_evaluated_once() {
    for ring in crate::support::rings() {
        let mut count = 4;
        let error = ring.run_blocking(counts(&mut count)).unwrap_err();
        assert_eq!((error.operation(), count), (Some("5"), 5));
    }
}

cosy! {
    fn bare(data: &[u8]) -> u32 {
        let mut hash = 0u32;
        for at in 0..data.len() {
            assert!(data[at] != 0);
            hash = hash.wrapping_mul(33) ^ data[at] as u32;
        }
        hash
    }

    fn explained(data: &[u8]) -> u32 {
        let mut hash = 0u32;
        for at in 0..data.len() {
            assert!(data[at] != 0, "zero at {at}");
            hash = hash.wrapping_mul(33) ^ data[at] as u32;
        }
        hash
    }
}

#[test]
fn values_do_not_shorten_the_strips_of_a_loop() {
    let [bare, explained] = [bare(&[]), explained(&[])].map(|it| it.program().to_string());
    assert_eq!(explained.matches("load.u8").count(), 17, "{explained}");
    assert_eq!(bare.matches("load.u8").count(), 17, "{bare}");
}

#[test]
fn each_turn_of_a_strip_gives_its_own_values() {
    for at in 0..40 {
        let mut data = [1; 40];
        data[at] = 0;
        let message = format!("zero at {at}");
        assert_eq!(error(|| explained(&data)).operation(), Some(&*message));
    }
}

macro_rules! chain {
    ($($caller:ident $callee:ident)*) => {
        cosy! {
            fn deepest(code: u8) -> u8 { f1(code) }
            $(#[inline(never)] fn $caller(code: u8) -> u8 { $callee(code) })*
            #[inline(never)]
            fn f16(code: u8) -> u8 { (if code > 0 { Err(code) } else { Ok(0) }).unwrap() }
        }
    };
}

chain!(f1 f2 f2 f3 f3 f4 f4 f5 f5 f6 f6 f7 f7 f8 f8 f9 f9 f10 f10 f11 f11 f12 f12 f13 f13 f14 f14 f15 f15 f16);

#[test]
fn a_program_with_no_room_for_values_has_plain_panics() {
    assert_eq!(text(&error(|| deepest(3))), "Result::unwrap: panicked");
}
