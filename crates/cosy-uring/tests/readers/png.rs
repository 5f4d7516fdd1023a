//! The chunks of a PNG image.

#[cosy::shared]
pub mod reader {
    use std::fmt::{self, Display, Formatter};
    use std::io::{self, Write};

    const SIGNATURE: &[u8; 8] = b"\x89PNG\r\n\x1a\n";

    static CRC_TABLE: [u32; 256] = {
        let mut table = [0; 256];
        let mut index = 0;
        while index < table.len() {
            let mut crc = index as u32;
            let mut bit = 0;
            while bit < 8 {
                crc = if crc & 1 == 1 {
                    0xedb8_8320 ^ (crc >> 1)
                } else {
                    crc >> 1
                };
                bit += 1;
            }
            table[index] = crc;
            index += 1;
        }
        table
    };

    fn crc32<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u32 {
        !parts.into_iter().flatten().fold(!0, |crc, &byte| {
            CRC_TABLE[usize::from(crc as u8 ^ byte)] ^ (crc >> 8)
        })
    }

    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Tag([u8; 4]);

    impl Tag {
        pub const HEADER: Tag = Tag(*b"IHDR");
        pub const GAMMA: Tag = Tag(*b"gAMA");
        pub const TEXT: Tag = Tag(*b"tEXt");

        pub fn is_critical(self) -> bool {
            self.0[0].is_ascii_uppercase()
        }
    }

    impl Display for Tag {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            write!(f, "{}", self.0.escape_ascii())
        }
    }

    #[derive(Debug)]
    pub enum Error {
        Signature,
        Truncated,
        Crc(Tag),
        Malformed(Tag),
        Colour(u8),
        Output,
    }

    impl Display for Error {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            match self {
                Self::Signature => f.write_str("not a PNG"),
                Self::Truncated => f.write_str("cut short"),
                Self::Crc(tag) => write!(f, "{tag} is damaged"),
                Self::Malformed(tag) => write!(f, "{tag} is malformed"),
                Self::Colour(code) => write!(f, "no colour type {code:#04b}"),
                Self::Output => "cannot write".fmt(f),
            }
        }
    }

    impl From<io::Error> for Error {
        fn from(_: io::Error) -> Self {
            Self::Output
        }
    }

    #[derive(Debug, Clone, Copy)]
    #[repr(u8)]
    pub enum Colour {
        Grey = 0,
        Rgb = 2,
        Indexed,
        GreyAlpha,
        Rgba = 6,
    }

    impl TryFrom<u8> for Colour {
        type Error = Error;

        fn try_from(code: u8) -> Result<Self, Error> {
            use Colour::*;
            [Grey, Rgb, Indexed, GreyAlpha, Rgba]
                .into_iter()
                .find(|&it| it as u8 == code)
                .ok_or(Error::Colour(code))
        }
    }

    #[derive(Debug)]
    pub enum Chunk<'a> {
        Header {
            width: u32,
            height: u32,
            depth: u8,
            colour: Colour,
        },
        Gamma(f64),
        Text {
            keyword: &'a [u8],
            text: &'a [u8],
        },
        Other(usize),
    }

    impl<'a> Chunk<'a> {
        fn parse(tag: Tag, data: &'a [u8]) -> Result<Self, Error> {
            Ok(match (tag, data.as_chunks::<4>()) {
                (Tag::HEADER, (&[width, height, [depth, colour, ..]], [_])) => Chunk::Header {
                    width: u32::from_be_bytes(width),
                    height: u32::from_be_bytes(height),
                    depth,
                    colour: colour.try_into()?,
                },
                (Tag::GAMMA, (&[gamma], [])) => {
                    Chunk::Gamma(f64::from(u32::from_be_bytes(gamma)) / 1e5)
                }
                (Tag::TEXT, _) => {
                    let mut parts = data.splitn(2, |&byte| byte == 0);
                    let (keyword, text) = parts
                        .next()
                        .zip(parts.next())
                        .ok_or(Error::Malformed(tag))?;
                    Chunk::Text { keyword, text }
                }
                (Tag::HEADER | Tag::GAMMA, _) => return Err(Error::Malformed(tag)),
                _ => Chunk::Other(data.len()),
            })
        }
    }

    fn next_chunk<'a>(rest: &mut &'a [u8]) -> Result<(Tag, Chunk<'a>), Error> {
        let mut take = |len: usize| rest.split_off(..len).ok_or(Error::Truncated);
        let len = u32::from_be_bytes(take(4)?.try_into().unwrap());
        let tag = Tag(take(4)?.try_into().unwrap());
        let data = take(len as usize)?;
        if take(4)? != crc32([&tag.0, data]).to_be_bytes() {
            return Err(Error::Crc(tag));
        }
        Chunk::parse(tag, data).map(|chunk| (tag, chunk))
    }

    pub fn list(image: &[u8], out: &mut impl Write) -> Result<(), Error> {
        let mut rest = image.strip_prefix(SIGNATURE).ok_or(Error::Signature)?;
        for chunk in std::iter::from_fn(|| (!rest.is_empty()).then(|| next_chunk(&mut rest))) {
            let (tag, chunk) = chunk?;
            write!(out, "{tag}{} ", if tag.is_critical() { '!' } else { '?' })?;
            match chunk {
                Chunk::Text { keyword, text } => {
                    for latin in keyword
                        .iter()
                        .chain(b": ")
                        .chain(text)
                        .copied()
                        .map(char::from)
                    {
                        write!(out, "{latin}")?;
                    }
                    writeln!(out)?;
                }
                other => writeln!(out, "{other:?}")?,
            }
        }
        Ok(())
    }
}

pub(crate) const SAMPLE: &[u8] = include_bytes!("samples/pixel.png");

const LISTING: &str = "\
IHDR! Header { width: 2, height: 1, depth: 8, colour: Rgba }
gAMA? Gamma(0.45455)
tEXt? Title: café
IDAT! Other(14)
IEND! Other(0)
";

reader_tests!(bytes: [u8]);
