//! The headers of a tar archive.

#[cosy::shared]
pub mod reader {
    use std::fmt;
    use std::io::{self, Read, Seek, SeekFrom, Write};
    use std::ops::Range;
    use std::str::{self, Utf8Error};

    const BLOCK: usize = 512;
    const NAME: Range<usize> = 0..100;
    const MODE: Range<usize> = 100..108;
    const SIZE: Range<usize> = 124..136;
    const CHECKSUM: Range<usize> = 148..156;
    const LINK: Range<usize> = 157..257;
    const OWNER: Range<usize> = 265..297;

    #[derive(Debug)]
    pub enum Error {
        Io(io::Error),
        Text(Utf8Error),
        Number(std::num::ParseIntError),
        Checksum { stored: u64, computed: u64 },
    }

    impl fmt::Display for Error {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            match self {
                Error::Io(error) => write!(f, "cannot read the archive: {}", error.kind()),
                Error::Text(error) => write!(f, "a field is not text: {error}"),
                Error::Number(error) => write!(f, "a field is not a number: {error}"),
                Error::Checksum { stored, computed } => {
                    write!(f, "checksum {stored:o} should be {computed:o}")
                }
            }
        }
    }

    impl std::error::Error for Error {}

    impl From<io::Error> for Error {
        fn from(error: io::Error) -> Self {
            Error::Io(error)
        }
    }

    impl From<Utf8Error> for Error {
        fn from(error: Utf8Error) -> Self {
            Error::Text(error)
        }
    }

    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub enum Kind {
        File,
        Symlink,
        Directory,
        Other(char),
    }

    pub struct Header([u8; BLOCK]);

    impl Header {
        fn text(&self, field: Range<usize>) -> Result<&str, Error> {
            let bytes = self.0[field]
                .split(|&byte| byte == 0)
                .next()
                .unwrap_or_default();
            Ok(str::from_utf8(bytes)?)
        }

        fn number(&self, field: Range<usize>) -> Result<u64, Error> {
            u64::from_str_radix(self.text(field)?.trim(), 8).map_err(Error::Number)
        }

        fn verify(&self) -> Result<(), Error> {
            let stored = self.number(CHECKSUM)?;
            let computed = self.0[..CHECKSUM.start]
                .iter()
                .chain(std::iter::repeat_n(&b' ', CHECKSUM.len()))
                .chain(&self.0[CHECKSUM.end..])
                .map(|&byte| u64::from(byte))
                .sum();
            if stored == computed {
                Ok(())
            } else {
                Err(Error::Checksum { stored, computed })
            }
        }

        pub fn kind(&self) -> Kind {
            match self.0[156] {
                b'0' | 0 => Kind::File,
                b'2' => Kind::Symlink,
                b'5' => Kind::Directory,
                other => Kind::Other(other.into()),
            }
        }
    }

    pub struct Archive<R> {
        source: R,
        next: u64,
    }

    impl<R: Read + Seek> Archive<R> {
        pub fn new(source: R) -> Self {
            Archive { source, next: 0 }
        }

        fn read_header(&mut self) -> Result<Option<Header>, Error> {
            let mut header = Header([0; BLOCK]);
            self.source.seek(SeekFrom::Start(self.next))?;
            self.source.read_exact(&mut header.0)?;
            if header.0.iter().all(|&byte| byte == 0) {
                return Ok(None);
            }
            header.verify()?;
            self.next += BLOCK as u64 + header.number(SIZE)?.next_multiple_of(BLOCK as u64);
            Ok(Some(header))
        }
    }

    impl<R: Read + Seek> Iterator for Archive<R> {
        type Item = Result<Header, Error>;

        fn next(&mut self) -> Option<Self::Item> {
            self.read_header().transpose()
        }
    }

    pub fn list(file: &std::fs::File, out: &mut impl Write) -> Result<(), Error> {
        for header in Archive::new(file) {
            let header = header?;
            let name = header.text(NAME)?.trim_end_matches('/');
            let base = name.rsplit('/').next().unwrap_or(name);
            write!(
                out,
                "{:04o} {:<6} {:>5} {base} {:?}",
                header.number(MODE)?,
                header.text(OWNER)?,
                header.number(SIZE)?,
                header.kind()
            )?;
            if header.kind() == Kind::Symlink {
                write!(out, " -> {}", header.text(LINK)?)?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

pub(crate) const SAMPLE: &[u8] = include_bytes!("samples/files.tar");

const LISTING: &str = "\
0755 alice      0 docs Directory
0644 alice      6 hello.txt File
0755 alice    420 play.rs File
0777 alice      0 link Symlink -> docs/hello.txt
";

reader_tests!(file: File);
