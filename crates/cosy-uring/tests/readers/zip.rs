//! The central directory of a zip archive.

#[cosy::shared]
pub mod reader {
    use std::fmt;
    use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};

    const END: [u8; 4] = *b"PK\x05\x06";
    const ENTRY: u32 = 0x0201_4b50;

    #[derive(Debug, PartialEq)]
    pub enum Error {
        NoDirectory,
        Signature(u32),
        Name,
        Io(io::ErrorKind),
    }

    impl fmt::Display for Error {
        fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
            fmt::Debug::fmt(self, f)
        }
    }

    impl From<io::Error> for Error {
        fn from(error: io::Error) -> Self {
            Self::Io(error.kind())
        }
    }

    trait ReadLittle: Read {
        fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
            let mut bytes = [0; N];
            self.read_exact(&mut bytes)?;
            Ok(bytes)
        }

        fn u16(&mut self) -> io::Result<u16> {
            self.array().map(u16::from_le_bytes)
        }

        fn u32(&mut self) -> io::Result<u32> {
            self.array().map(u32::from_le_bytes)
        }
    }

    impl<R: Read + ?Sized> ReadLittle for R {}

    #[derive(Debug, Clone, Copy)]
    pub enum Method {
        Stored,
        Deflated,
        Unknown(u16),
    }

    impl From<u16> for Method {
        fn from(code: u16) -> Self {
            match code {
                0 => Self::Stored,
                8 => Self::Deflated,
                code => Self::Unknown(code),
            }
        }
    }

    #[derive(Clone, Copy)]
    pub struct DosTime {
        time: u16,
        date: u16,
    }

    impl fmt::Display for DosTime {
        fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
            let Self { time, date } = *self;
            write!(
                f,
                "{}-{:02}-{:02} ",
                1980 + (date >> 9),
                date >> 5 & 15,
                date & 31
            )?;
            write!(f, "{:02}:{:02}", time >> 11, time >> 5 & 63)
        }
    }

    pub struct Entry<'a> {
        pub name: &'a str,
        pub method: Method,
        pub modified: DosTime,
        pub crc: u32,
        pub packed: u32,
        pub size: u32,
    }

    impl Entry<'_> {
        pub fn saved_percent(&self) -> f32 {
            if self.size == 0 {
                0.0
            } else {
                100.0 * (1.0 - self.packed as f32 / self.size as f32)
            }
        }
    }

    fn entry<'a>(cursor: &mut Cursor<&'a [u8]>) -> Result<Entry<'a>, Error> {
        match cursor.u32()? {
            ENTRY => cursor.seek(SeekFrom::Current(6))?,
            other => return Err(Error::Signature(other)),
        };
        let method = cursor.u16()?.into();
        let modified = DosTime {
            time: cursor.u16()?,
            date: cursor.u16()?,
        };
        let (crc, packed, size) = (cursor.u32()?, cursor.u32()?, cursor.u32()?);
        let lengths = [cursor.u16()?, cursor.u16()?, cursor.u16()?].map(usize::from);
        let start = cursor.position() as usize + 12;
        let name = cursor
            .get_ref()
            .get(start..start + lengths[0])
            .ok_or(Error::Name)?;
        let name = std::str::from_utf8(name).or(Err(Error::Name))?;
        cursor.set_position((start + lengths.iter().sum::<usize>()) as u64);
        Ok(Entry {
            name,
            method,
            modified,
            crc,
            packed,
            size,
        })
    }

    pub fn entries(
        archive: &[u8],
    ) -> Result<impl Iterator<Item = Result<Entry<'_>, Error>>, Error> {
        let end = archive
            .windows(END.len())
            .rposition(|window| window == END)
            .ok_or(Error::NoDirectory)?;
        let mut cursor = Cursor::new(archive);
        cursor.set_position(end as u64 + 10);
        let (count, _size, start) = (cursor.u16()?, cursor.u32()?, cursor.u32()?);
        cursor.set_position(start.into());
        Ok((0..count).map(move |_| entry(&mut cursor)))
    }

    pub fn list(archive: &[u8], out: &mut impl Write) -> Result<(), Error> {
        for entry in entries(archive)? {
            let entry = entry?;
            let Entry {
                name,
                method,
                modified,
                crc,
                size,
                ..
            } = entry;
            writeln!(
                out,
                "{name:<12} {size:5} {method:?} {:.1}% {modified} {crc:08x}",
                entry.saved_percent()
            )?;
        }
        Ok(())
    }
}

pub(crate) const SAMPLE: &[u8] = include_bytes!("samples/files.zip");

const LISTING: &str = "\
docs/hello.txt     6 Stored 0.0% 2024-02-29 13:37 363a3020
docs/play.rs   420 Deflated 93.3% 2024-02-29 13:37 78c964aa
";

reader_tests!(bytes: [u8]);
