//! Enums with and without data, and errors of the user's own.

use crate::twins::value;

twins! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    #[repr(i16)]
    enum Level {
        Low = -300,
        #[default]
        Middle,
        High = 7 * 6,
    }

    #[derive(Clone, Debug, PartialEq, PartialOrd)]
    enum Token<'a> {
        End,
        Number(u32),
        Word { text: &'a [u8], level: Level },
        Pair([u8; 2], Option<Level>),
    }

    impl<'a> Token<'a> {
        fn of(bytes: &'a [u8]) -> Self {
            use Level::*;
            match bytes {
                [] => Self::End,
                [digit @ b'0'..=b'9'] => Token::Number((digit - b'0').into()),
                &[a, b] => Token::Pair([a, b], (a < b).then_some(High)),
                [first, ..] => Token::Word { text: bytes, level: if *first < b'm' { Low } else { Level::default() } },
            }
        }

        fn weight(&self) -> i64 {
            match self {
                Token::End | Token::Number(0) => 0,
                Token::Number(number) => i64::from(*number),
                Token::Word { level, .. } | Token::Pair(_, Some(level)) => *level as i64,
                Token::Pair([a, _], None) => i64::from(*a),
            }
        }

        fn bump(&mut self) {
            match self {
                Token::Number(number) => *number += 1,
                Token::Pair(pair, _) => pair.reverse(),
                Token::Word { text, .. } => *text = &text[1..],
                Token::End => *self = Token::Number(50),
            }
        }
    }

    pub fn tokens(a: &[u8], b: &[u8]) -> Result<(i64, i64, bool, Option<i8>, [u8; 96])> {
        let (mut x, y, mut text) = (Token::of(a), Token::of(b), [0; 96]);
        let old = x.clone();
        x.bump();
        write!(&mut text[..], "{old:?} {x:?}")?;
        Ok((old.weight(), x.weight(), old == y, old.partial_cmp(&y).map(|it| it as i8), text))
    }

    #[derive(Debug, PartialEq)]
    enum Fault {
        Short { wanted: usize },
        Large(u8),
        Io(ErrorKind),
    }

    struct Short(usize);

    impl From<Short> for Fault {
        fn from(Short(wanted): Short) -> Fault {
            Fault::Short { wanted }
        }
    }

    impl From<Error> for Fault {
        fn from(error: Error) -> Self {
            Self::Io(error.kind())
        }
    }

    impl From<Fault> for Error {
        fn from(fault: Fault) -> Error {
            match fault {
                Fault::Io(kind) => kind.into(),
                _ => ErrorKind::InvalidData.into(),
            }
        }
    }

    fn at(bytes: &[u8], index: usize) -> std::result::Result<u8, Short> {
        bytes.get(index).copied().ok_or(Short(index + 1))
    }

    fn checked(bytes: &[u8], path: &Path) -> std::result::Result<u8, Fault> {
        match at(bytes, at(bytes, 0)?.into())? {
            0 => Ok(File::open(path).map(|_| 1)?),
            large @ 100.. => Err(Fault::Large(large)),
            small => Ok(small),
        }
    }

    pub fn handled(bytes: &[u8], path: &Path) -> Result<usize> {
        Ok(match checked(bytes, path) {
            Ok(small) => small.into(),
            Err(Fault::Short { wanted }) => 1000 + wanted,
            Err(Fault::Large(large)) => 2000 + usize::from(large),
            Err(fault) => 3000 + usize::from(fault == Fault::Io(ErrorKind::NotFound)),
        })
    }

    pub fn raised(bytes: &[u8], path: &Path) -> Result<u8> {
        Ok(checked(bytes, path)? + 1)
    }

    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Between,
        Inside { since: usize },
        Escaped(usize),
    }

    pub fn longest_quote(text: &[u8]) -> Result<(usize, bool)> {
        let (mut state, mut longest) = (State::Between, 0);
        for (at, byte) in text.iter().enumerate() {
            state = match (state, byte) {
                (State::Between, b'"') => State::Inside { since: at },
                (State::Inside { since }, b'"') => {
                    longest = longest.max(at - since);
                    State::Between
                }
                (State::Inside { since }, b'\\') => State::Escaped(since),
                (State::Escaped(since), _) => State::Inside { since },
                (same, _) => same,
            };
        }
        Ok((longest, state == State::Between))
    }
}

#[test]
fn variants_are_made_matched_changed_and_compared() {
    let inputs = [&b""[..], b"0", b"7", b"ab", b"ba", b"abc", b"abd", b"xyz"];
    for a in inputs {
        for b in inputs {
            agree!(tokens(a, b));
        }
    }
}

#[test]
fn a_question_mark_converts_through_from() {
    let missing = std::path::Path::new("/no/such/file");
    for (bytes, expected) in [
        (&[][..], 1001),
        (&[5], 1006),
        (&[1, 9], 9),
        (&[1, 200], 2200),
        (&[0], 3001),
    ] {
        assert_eq!(agree!(handled(bytes, missing)), value(expected));
        agree!(raised(bytes, missing));
    }
    let null = std::path::Path::new("/dev/null");
    assert_eq!(agree!(raised(&[0], null)), value(2));
}

#[test]
fn an_enum_is_the_state_of_a_loop() {
    assert_eq!(agree!(longest_quote(br#"a "b\"c" "d""#)), value((5, true)));
    assert_eq!(agree!(longest_quote(br#""ab\"#)), value((0, false)));
}
