//! The options of a format, and the block's own `impl`s of the traits of `fmt`.

use crate::twins::Ending;

twins! {
    use std::fmt::{self, Debug, Display, Formatter};
    use std::net::{Ipv4Addr, Ipv6Addr};
    use crate::text::Text;

    pub fn integers(n: i64, wide: i128, width: usize) -> Result<Text> {
        use std::fmt::Write as _;
        let (mut text, byte) = (Text::new(), n as i8);
        write!(text, "{n:7}|{n:<7}|{n:^7}|{n:+07}|{n:é>7}|{n:_<#9x}|{byte:#012b}|{byte:#X}|{n:width$o}|{n:5?}|{byte:02x?}").unwrap();
        write!(text, "{wide} {wide:?} {wide:#x} {wide:#b} {wide:+045} {0:1$}", wide as u128, width).unwrap();
        Ok(text)
    }

    pub fn texts(word: &str, count: usize) -> Result<Text> {
        use std::fmt::Write as _;
        let mut text = Text::new();
        write!(text, "{word:6}|{word:>6}|{word:-^count$}|{word:5.2}|{:.*}|{word:9?}|{:>6}|{:3?}", count, word, count > 2, ()).unwrap();
        write!(text, "{:3?} {:?} {}", (Some(count), [1u8, 2], 1..count), (word,), word.as_bytes().escape_ascii()).unwrap();
        Ok(text)
    }

    pub fn lossy(bytes: &[u8]) -> Result<Text> {
        use std::fmt::Write as _;
        let (mut text, path) = (Text::new(), Path::new(OsStr::from_bytes(bytes)));
        write!(text, "{:>6.2} {:?} {:?}", path.display(), path.to_str(), str::from_utf8(bytes)).unwrap();
        if let Err(error) = str::from_utf8(bytes) {
            write!(text, "{error}").unwrap();
        }
        Ok(text)
    }

    pub fn addresses(segments: [u16; 8]) -> Result<Text> {
        use std::fmt::Write as _;
        let (mut text, long) = (Text::new(), Ipv6Addr::from(segments));
        let short = Ipv4Addr::from(long.to_bits() as u32);
        write!(text, "{long} {short:>16} {:?} {:?}", Ipv4Addr::from(short.octets()), long.segments()).unwrap();
        text.note([short.is_private(), short.is_loopback(), short.is_multicast(), short.is_link_local(), long.is_loopback()]);
        Ok(text)
    }

    pub fn kind(errno: i32) -> Result<Text> {
        use std::fmt::Write as _;
        let mut text = Text::new();
        write!(text, "{0} {0:?} {1} {1:?}", Error::from_raw_os_error(errno).kind(), ErrorKind::UnexpectedEof).unwrap();
        Ok(text)
    }

    struct Name(&'static str);
    struct Both(u8);
    struct AsDebug<T>(T);
    struct Failing;

    impl Display for Name {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            if f.alternate() { write!(f, "<{}>", self.0) } else { f.pad(self.0) }
        }
    }

    impl Display for Both {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            fmt::UpperHex::fmt(&self.0, f)
        }
    }

    impl Debug for Both {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            f.debug_struct("Both").field("a", &self.0).field("b", &format_args!("{}!", self.0)).finish()?;
            f.debug_tuple("").field(&self.0).finish()?;
            f.debug_list().entry(&'x').entries(0..self.0).finish()
        }
    }

    impl<T: Debug> Display for AsDebug<T> {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            self.0.fmt(f)
        }
    }

    impl Display for Failing {
        fn fmt(&self, _: &mut Formatter<'_>) -> fmt::Result {
            Err(fmt::Error)
        }
    }

    pub fn own(n: u8) -> Result<Text> {
        use std::fmt::Write as _;
        let mut text = Text::new();
        write!(text, "{0:>5} {0:#} {1:#06} {1:?} {1:02?} {2}", Name("ab"), Both(n), AsDebug("q")).unwrap();
        let failed = write!(text, "{Failing}").is_err();
        text.note(failed);
        Ok(text)
    }

    pub fn failing(room: usize) -> Result<()> {
        let mut bytes = [0; 8];
        write!(&mut bytes[..room], "{}{Failing}", Name("abc"))
    }
}

#[test]
fn integers_take_every_option() {
    for (n, wide) in [
        (0, 0),
        (-1, -1),
        (42, i128::MAX),
        (i64::MIN, i128::MIN),
        (-300, 10i128.pow(19)),
    ] {
        for width in [0, 9, 128, 129, 300] {
            succeed!(integers(n, wide, width));
        }
    }
    assert_eq!(agree!(integers(1, 1, 1 << 16)), Ending::Trap);
}

#[test]
fn text_is_padded_and_cut_by_characters() {
    for mut rng in crate::cases() {
        let (word, count) = (
            crate::mixture(
                &mut rng,
                &[
                    "a", "é", "🦀", "\"", "'", "\\", "\n", "\0", "\u{301}", "\x7f",
                ],
                7,
            ),
            rng.usize(..9),
        );
        succeed!(texts(&word, count));
    }
}

#[test]
fn bad_utf8_is_found_and_replaced() {
    for mut rng in crate::cases() {
        let pieces = [
            b'a', b'b', 0x80, 0x9f, 0xa0, 0xc0, 0xc3, 0xe0, 0xe2, 0xed, 0xf0, 0xf4,
        ];
        let bytes = Vec::from_iter((0..rng.u8(..6)).map(|_| rng.choice(pieces).unwrap()));
        succeed!(lossy(&bytes));
    }
}

#[test]
fn addresses_print_as_in_rust() {
    succeed!(addresses([0; 8]));
    succeed!(addresses([0, 0, 0, 0, 0, 0xffff, 0xc0a8, 1]));
    for mut rng in crate::cases() {
        let segments = [0; 8].map(|_| {
            rng.choice([0, 0, 0, 0, 0, 1, 0xa00, 0xac1f, 0x7f00, 0xa9fe, 0xe000])
                .unwrap()
        });
        succeed!(addresses(segments));
    }
}

#[test]
fn kinds_have_the_words_of_std() {
    for errno in 1..140 {
        succeed!(kind(errno));
    }
}

#[test]
fn own_impls_get_the_options() {
    succeed!(own(0));
    succeed!(own(11));
}

#[test]
fn a_formatter_may_fail_only_with_its_stream() {
    assert_eq!(
        agree!(failing(2)),
        Ending::Error(std::io::ErrorKind::WriteZero)
    );
    assert_eq!(agree!(failing(8)), Ending::Trap);
}
