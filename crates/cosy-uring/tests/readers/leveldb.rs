//! Lookups in an uncompressed table of LevelDB.

#[cosy::shared]
pub mod reader {
    use std::cmp::Ordering;
    use std::fs::File;
    use std::io::{self, Read, Seek, SeekFrom, Write};
    use std::ops::Deref;
    use std::{fmt, num::TryFromIntError};

    const MAGIC: u64 = 0xdb47_7524_8b80_fb57;
    const FOOTER: usize = 48;

    #[derive(Debug)]
    pub enum Error {
        Io(io::ErrorKind),
        Corrupt(&'static str),
        Length(TryFromIntError),
    }

    impl fmt::Display for Error {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            match self {
                Error::Io(kind) => kind.fmt(f),
                Error::Corrupt(what) => write!(f, "corrupt {what}"),
                Error::Length(error) => error.fmt(f),
            }
        }
    }

    impl From<io::Error> for Error {
        fn from(error: io::Error) -> Error {
            Error::Io(error.kind())
        }
    }

    fn varint<T: TryFrom<u64, Error = TryFromIntError>>(input: &mut &[u8]) -> Result<T, Error> {
        let mut value = 0;
        for (shift, byte) in (0..64).step_by(7).zip(input.bytes()) {
            let byte = byte?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return T::try_from(value).map_err(Error::Length);
            }
        }
        Err(Error::Corrupt("varint"))
    }

    #[derive(Clone, Copy, Debug)]
    struct Handle {
        offset: u32,
        size: u16,
    }

    impl Handle {
        fn parse(input: &mut &[u8]) -> Result<Handle, Error> {
            Ok(Handle {
                offset: varint(input)?,
                size: varint(input)?,
            })
        }

        fn read<'a>(self, mut file: &File, buffer: &'a mut [u8]) -> Result<Block<'a>, Error> {
            let bytes = buffer
                .get_mut(..usize::from(self.size) + 1)
                .ok_or(Error::Corrupt("size"))?;
            file.seek(SeekFrom::Start(self.offset.into()))?;
            file.read_exact(bytes)?;
            let [contents @ .., 0] = &*bytes else {
                return Err(Error::Corrupt("compression"));
            };
            let (rest, restarts) = contents.split_last_chunk().ok_or(Error::Corrupt("block"))?;
            let end = (u32::from_le_bytes(*restarts) as usize)
                .checked_mul(4)
                .and_then(|len| rest.len().checked_sub(len));
            end.map(|end| Block {
                rest: &rest[..end],
                key: Key::default(),
            })
            .ok_or(Error::Corrupt("restarts"))
        }
    }

    #[derive(Clone, Default)]
    struct Key {
        bytes: [u8; 32],
        len: usize,
    }

    impl Deref for Key {
        type Target = [u8];

        fn deref(&self) -> &[u8] {
            &self.bytes[..self.len]
        }
    }

    impl Key {
        /// The user's key, the sequence number, and whether there is a value.
        fn parts(&self) -> Result<(&[u8], u64, bool), Error> {
            let (user, tag) = self.split_last_chunk::<8>().ok_or(Error::Corrupt("key"))?;
            let tag = u64::from_le_bytes(*tag);
            Ok((user, tag >> 8, tag as u8 == 1))
        }
    }

    struct Block<'a> {
        rest: &'a [u8],
        key: Key,
    }

    impl<'a> Block<'a> {
        fn advance(&mut self) -> Result<(Key, &'a [u8]), Error> {
            let shared = usize::from(varint::<u16>(&mut self.rest)?);
            let own: u16 = varint(&mut self.rest)?;
            let len: u32 = varint(&mut self.rest)?;
            self.key.len = shared + own as usize;
            let tail = self
                .key
                .bytes
                .get_mut(shared..self.key.len)
                .ok_or(Error::Corrupt("key"))?;
            self.rest.read_exact(tail)?;
            let (value, rest) = self
                .rest
                .split_at_checked(len as usize)
                .ok_or(Error::Corrupt("value"))?;
            self.rest = rest;
            Ok((self.key.clone(), value))
        }
    }

    impl<'a> Iterator for Block<'a> {
        type Item = Result<(Key, &'a [u8]), Error>;

        fn next(&mut self) -> Option<Self::Item> {
            (!self.rest.is_empty()).then(|| self.advance())
        }
    }

    fn index_handle(mut file: &File) -> Result<Handle, Error> {
        let mut footer = [0; FOOTER];
        file.seek(SeekFrom::End(-(FOOTER as i64)))?;
        file.read_exact(&mut footer)?;
        let mut handles = footer
            .strip_suffix(&MAGIC.to_le_bytes())
            .ok_or(Error::Corrupt("magic"))?;
        Handle::parse(&mut handles).and_then(|_meta| Handle::parse(&mut handles))
    }

    fn get<'a>(
        file: &File,
        wanted: &[u8],
        buffer: &'a mut [u8],
    ) -> Result<Option<(u64, &'a [u8])>, Error> {
        let mut index = [0; 1024];
        let mut index = index_handle(file)?.read(file, &mut index)?;
        let is_before = |key: &Key| key.parts().is_ok_and(|(user, ..)| user < wanted);
        let Some((_, mut handle)) = index
            .find(|entry| !entry.as_ref().is_ok_and(|(key, _)| is_before(key)))
            .transpose()?
        else {
            return Ok(None);
        };
        for entry in Handle::parse(&mut handle)?.read(file, buffer)? {
            let (key, value) = entry?;
            let (user, sequence, is_live) = key.parts()?;
            match user.cmp(wanted) {
                Ordering::Less => continue,
                Ordering::Equal => return Ok(is_live.then_some((sequence, value))),
                Ordering::Greater => break,
            }
        }
        Ok(None)
    }

    pub fn list(file: &File, out: &mut impl Write) -> Result<(), Error> {
        let mut buffer = [0; 2048];
        for key in "a key007 key013 key040 key059 z".split_whitespace() {
            match get(file, key.as_bytes(), &mut buffer)? {
                Some((sequence, value)) => writeln!(
                    out,
                    "{key} @{sequence} {:02x?}",
                    &value[..value.len().min(3)]
                )?,
                None => writeln!(out, "{key} is absent")?,
            }
        }
        Ok(())
    }
}

pub(crate) const SAMPLE: &[u8] = include_bytes!("samples/table.ldb");

const LISTING: &str = "\
a is absent
key007 @8 [07, 15, f8]
key013 is absent
key040 @62 [6e, 65, 77]
key059 @60 [3b, b1, c4]
z is absent
";

reader_tests!(file: File);
