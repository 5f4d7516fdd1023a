//! The records of a DNS message.

#[cosy::shared]
pub mod reader {
    use std::fmt;
    use std::io::{self, Write};
    use std::net::{Ipv4Addr, Ipv6Addr};
    use std::time::Duration;

    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub enum Error {
        Short { at: usize },
        Pointer { from: usize, to: usize },
        Label(u8),
        Data,
        Output,
    }

    impl fmt::Display for Error {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "bad message: {self:?}")
        }
    }

    impl From<std::array::TryFromSliceError> for Error {
        fn from(_: std::array::TryFromSliceError) -> Self {
            Error::Data
        }
    }

    impl From<io::Error> for Error {
        fn from(_: io::Error) -> Self {
            Error::Output
        }
    }

    #[derive(Clone, Copy)]
    pub struct Reader<'a> {
        message: &'a [u8],
        at: usize,
    }

    pub trait Decode<'a>: Sized {
        fn decode(reader: &mut Reader<'a>) -> Result<Self, Error>;
    }

    impl<'a> Reader<'a> {
        fn bytes(&mut self, len: usize) -> Result<&'a [u8], Error> {
            let range = self.at..self.at + len;
            let bytes = self
                .message
                .get(range.clone())
                .ok_or(Error::Short { at: self.at })?;
            self.at = range.end;
            Ok(bytes)
        }

        fn get<T: Decode<'a>>(&mut self) -> Result<T, Error> {
            T::decode(self)
        }
    }

    impl Decode<'_> for u8 {
        fn decode(reader: &mut Reader) -> Result<Self, Error> {
            Ok(reader.bytes(1)?[0])
        }
    }

    impl Decode<'_> for u16 {
        fn decode(reader: &mut Reader) -> Result<Self, Error> {
            Ok(Self::from_be_bytes(
                reader.bytes(size_of::<Self>())?.try_into()?,
            ))
        }
    }

    impl Decode<'_> for Duration {
        fn decode(reader: &mut Reader) -> Result<Self, Error> {
            Ok(Duration::from_secs(
                u32::from_be_bytes(reader.bytes(4)?.try_into()?).into(),
            ))
        }
    }

    /// The labels of a name that has been checked.
    #[derive(Clone, Copy)]
    pub struct Name<'a>(Reader<'a>);

    impl<'a> Name<'a> {
        /// Gives each label to `visit`, and says where the name ends.
        fn walk(self, mut visit: impl FnMut(&'a [u8])) -> Result<usize, Error> {
            let (Name(mut reader), mut end, mut limit) = (self, None, self.0.at);
            loop {
                match reader.get::<u8>()? {
                    0 => break Ok(end.unwrap_or(reader.at)),
                    len @ 1..64 => visit(reader.bytes(len.into())?),
                    high @ 0xc0.. => {
                        let to = usize::from(u16::from_be_bytes([high & 0x3f, reader.get()?]));
                        if to >= limit {
                            break Err(Error::Pointer {
                                from: reader.at,
                                to,
                            });
                        }
                        end.get_or_insert(reader.at);
                        (reader.at, limit) = (to, to);
                    }
                    other => break Err(Error::Label(other)),
                }
            }
        }
    }

    impl<'a> Decode<'a> for Name<'a> {
        fn decode(reader: &mut Reader<'a>) -> Result<Self, Error> {
            let name = Name(*reader);
            reader.at = name.walk(|_| ())?;
            Ok(name)
        }
    }

    impl fmt::Display for Name<'_> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            let mut result = Ok(());
            self.walk(|label| {
                result = result.and_then(|()| write!(f, "{}.", label.escape_ascii()))
            })
            .map_err(|_| fmt::Error)?;
            result
        }
    }

    pub enum Data<'a> {
        A(Ipv4Addr),
        Aaaa(Ipv6Addr),
        Alias(Name<'a>),
        Mail { preference: u16, host: Name<'a> },
        Other(u16, &'a [u8]),
    }

    pub struct Record<'a> {
        name: Name<'a>,
        lifetime: Duration,
        data: Data<'a>,
    }

    impl<'a> Decode<'a> for Record<'a> {
        fn decode(reader: &mut Reader<'a>) -> Result<Self, Error> {
            let (name, kind, _class, lifetime) = (
                reader.get()?,
                reader.get()?,
                reader.get::<u16>()?,
                reader.get()?,
            );
            let len: u16 = reader.get()?;
            let mut inner = *reader;
            let bytes = reader.bytes(len.into())?;
            let data = match kind {
                1u16 => Data::A(<[u8; 4]>::try_from(bytes)?.into()),
                5 => Data::Alias(inner.get()?),
                15 => Data::Mail {
                    preference: inner.get()?,
                    host: inner.get()?,
                },
                28 => Data::Aaaa(Ipv6Addr::from(u128::from_be_bytes(bytes.try_into()?))),
                _ => Data::Other(kind, bytes),
            };
            Ok(Record {
                name,
                lifetime,
                data,
            })
        }
    }

    pub fn list(message: &[u8], out: &mut impl Write) -> Result<(), Error> {
        let mut reader = Reader { message, at: 0 };
        let mut header = [0u16; 6];
        for field in &mut header {
            *field = reader.get()?;
        }
        let [id, flags, questions, counts @ ..] = header;
        writeln!(out, "id {id:#x} flags {flags:016b}")?;
        for _ in 0..questions {
            writeln!(out, "? {} {}", reader.get::<Name>()?, reader.get::<u16>()?)?;
            reader.bytes(2)?;
        }
        let sections = ["answer", "authority", "additional"]
            .into_iter()
            .zip(counts);
        for section in
            sections.flat_map(|(section, count)| std::iter::repeat(section).take(count.into()))
        {
            let Record {
                name,
                lifetime,
                data,
            } = reader.get()?;
            write!(out, "{section} {name} {lifetime:?} ")?;
            match data {
                Data::A(address) => writeln!(out, "{address} private={}", address.is_private()),
                Data::Aaaa(address) => writeln!(out, "{address}"),
                Data::Alias(name) => writeln!(out, "{name}"),
                Data::Mail { preference, host } => writeln!(out, "{preference} {host}"),
                Data::Other(kind, bytes) => writeln!(out, "type {kind} {bytes:?}"),
            }?;
        }
        Ok(())
    }
}

pub(crate) const SAMPLE: &[u8] = include_bytes!("samples/answer.dns");

const LISTING: &str = "\
id 0xbeef flags 1000000100000000
? www.example.org. 1
answer www.example.org. 300s example.org.
answer example.org. 60s 192.168.0.7 private=true
authority example.org. 3600s 10 mail.example.org.
additional mail.example.org. 0ns 2001:db8::1:0:0:1
additional example.org. 5s type 16 [2, 104, 105]
";

reader_tests!(bytes: [u8]);
