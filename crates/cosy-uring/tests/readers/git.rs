//! The entries of git's index.

#[cosy::shared]
pub mod reader {
    use std::ffi::OsStr;
    use std::fmt;
    use std::io::{self, BufRead, Read, Write};
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;
    use std::time::{Duration, SystemTime};

    #[derive(Debug)]
    pub enum Error {
        Io(io::ErrorKind),
        Signature([u8; 4]),
        Version(u32),
        Mode(u32),
        Unsorted(Id),
    }

    impl fmt::Display for Error {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{self:x?}")
        }
    }

    impl From<io::Error> for Error {
        fn from(error: io::Error) -> Self {
            Error::Io(error.kind())
        }
    }

    #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
    pub struct Id([u8; 20]);

    impl AsRef<[u8]> for Id {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }

    impl fmt::LowerHex for Id {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.as_ref()
                .iter()
                .take(4)
                .try_for_each(|byte| write!(f, "{byte:02x}"))
        }
    }

    impl fmt::Debug for Id {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.debug_tuple("Id")
                .field(&format_args!("{self:x}"))
                .finish()
        }
    }

    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub enum Mode {
        File { executable: bool },
        Symlink,
        Submodule,
    }

    impl TryFrom<u32> for Mode {
        type Error = Error;

        fn try_from(bits: u32) -> Result<Self, Self::Error> {
            match bits {
                0o100644 | 0o100755 => Ok(Mode::File {
                    executable: bits & 0o100 != 0,
                }),
                0o120000 => Ok(Mode::Symlink),
                0o160000 => Ok(Mode::Submodule),
                _ => Err(Error::Mode(bits)),
            }
        }
    }

    pub struct Entry<'a> {
        modified: SystemTime,
        mode: Mode,
        size: u32,
        id: Id,
        stage: u8,
        path: &'a Path,
    }

    impl fmt::Debug for Entry<'_> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.debug_struct("Entry")
                .field("id", &self.id)
                .field("mode", &self.mode)
                .field("size", &self.size)
                .finish_non_exhaustive()
        }
    }

    fn array<const N: usize>(mut input: impl Read) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        input.read_exact(&mut bytes).map(|()| bytes)
    }

    fn entry<'a>(input: &mut &'a [u8]) -> Result<Entry<'a>, Error> {
        let start = input.len();
        let mut words = [0; 10];
        for (word, bytes) in words
            .iter_mut()
            .zip(array::<40>(&mut *input)?.chunks_exact(4))
        {
            *word = u32::from_be_bytes(bytes.try_into().expect("chunks of four"));
        }
        let [_, _, seconds, nanos, _, _, mode, _, _, size] = words;
        let id = Id(array(&mut *input)?);
        let flags = u16::from_be_bytes(array(&mut *input)?);
        if flags & 0x4000 != 0 {
            array::<2>(&mut *input)?;
        }
        let name = *input;
        let len = input.skip_until(0)?.saturating_sub(1);
        let used = start - input.len();
        input.consume((used.next_multiple_of(8) - used).min(input.len()));
        Ok(Entry {
            modified: SystemTime::UNIX_EPOCH + Duration::new(seconds.into(), nanos),
            mode: Mode::try_from(mode)?,
            size,
            id,
            stage: (flags >> 12 & 3) as u8,
            path: Path::new(OsStr::from_bytes(&name[..len])),
        })
    }

    pub fn list(mut input: &[u8], out: &mut impl Write) -> Result<(), Error> {
        let [signature, version, count] =
            [array(&mut input)?, array(&mut input)?, array(&mut input)?];
        match (&signature, u32::from_be_bytes(version)) {
            (b"DIRC", 2 | 3) => {}
            (b"DIRC", version) => return Err(Error::Version(version)),
            _ => return Err(Error::Signature(signature)),
        }
        let mut previous: Option<(&[u8], u8)> = None;
        let mut newest = SystemTime::UNIX_EPOCH;
        for _ in 0..u32::from_be_bytes(count) {
            let entry = entry(&mut input)?;
            let key = (entry.path.as_os_str().as_bytes(), entry.stage);
            if previous
                .replace(key)
                .is_some_and(|previous| previous >= key)
            {
                return Err(Error::Unsorted(entry.id));
            }
            newest = newest.max(entry.modified);
            let is_source = entry
                .path
                .extension()
                .is_some_and(|extension| extension == "rs");
            writeln!(out, "{} {is_source} {entry:?}", entry.path.display())?;
        }
        let age = newest
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default();
        writeln!(out, "newest {} ms", age.as_millis())?;
        Ok(())
    }
}

pub(crate) const SAMPLE: &[u8] = include_bytes!("samples/index");

const LISTING: &str = "\
docs/hello.txt false Entry { id: Id(ce013625), mode: File { executable: false }, size: 6, .. }
docs/play.rs true Entry { id: Id(cb4d81c6), mode: File { executable: true }, size: 420, .. }
link false Entry { id: Id(8748aaef), mode: Symlink, size: 14, .. }
newest 1709213820250 ms
";

reader_tests!(bytes: [u8]);
