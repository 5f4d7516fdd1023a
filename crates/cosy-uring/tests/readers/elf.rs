//! The sections of an ELF file.

#[cosy::shared]
pub mod reader {
    use std::ffi::CStr;
    use std::fmt::{self, Write as _};
    use std::fs::File;
    use std::io::{self, Write};
    use std::os::unix::fs::FileExt;

    type Result<T> = std::result::Result<T, Error>;

    #[derive(Debug)]
    pub enum Error {
        Io(io::Error),
        Invalid(&'static str),
    }

    impl fmt::Display for Error {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            match self {
                Self::Io(error) => write!(f, "{:?}", error.kind()),
                Self::Invalid(what) => write!(f, "invalid {what}"),
            }
        }
    }

    impl From<io::Error> for Error {
        fn from(error: io::Error) -> Self {
            Self::Io(error)
        }
    }

    trait Endian {
        fn read(bytes: &[u8]) -> u64;
    }

    struct Little;
    struct Big;

    impl Endian for Little {
        fn read(bytes: &[u8]) -> u64 {
            bytes
                .iter()
                .rfold(0, |value, &byte| value << 8 | byte as u64)
        }
    }

    impl Endian for Big {
        fn read(bytes: &[u8]) -> u64 {
            bytes
                .iter()
                .fold(0, |value, &byte| value << 8 | byte as u64)
        }
    }

    struct Fields<'a, E> {
        rest: &'a [u8],
        word: usize,
        endian: std::marker::PhantomData<E>,
    }

    impl<'a, E: Endian> Fields<'a, E> {
        fn new(rest: &'a [u8], word: usize) -> Self {
            Self {
                rest,
                word,
                endian: std::marker::PhantomData,
            }
        }

        fn take(&mut self, len: usize) -> u64 {
            let field;
            (field, self.rest) = self.rest.split_at(len);
            E::read(field)
        }

        fn word(&mut self) -> u64 {
            self.take(self.word)
        }
    }

    #[derive(Clone, Copy, Default)]
    pub struct Flags(u64);

    impl fmt::Display for Flags {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            "WAX".chars().enumerate().try_for_each(|(bit, letter)| {
                f.write_char(if self.0 >> bit & 1 == 1 { letter } else { '-' })
            })
        }
    }

    #[derive(Clone, Copy, Default)]
    pub struct Section {
        name: usize,
        kind: u32,
        flags: Flags,
        offset: u64,
        size: u64,
    }

    impl Section {
        fn read<E: Endian>(file: &File, at: u64, word: usize) -> Result<Self> {
            let mut bytes = [0; 40];
            file.read_exact_at(&mut bytes, at)?;
            let mut fields = Fields::<E>::new(&bytes, word);
            let (name, kind, flags) = (
                fields.take(4) as usize,
                fields.take(4) as u32,
                Flags(fields.word()),
            );
            let [_address, offset, size] = std::array::from_fn(|_| fields.word());
            Ok(Self {
                name,
                kind,
                flags,
                offset,
                size,
            })
        }

        fn kind(&self) -> &'static str {
            const KINDS: [&str; 9] = [
                "NULL", "PROGBITS", "SYMTAB", "STRTAB", "RELA", "HASH", "DYNAMIC", "NOTE", "NOBITS",
            ];
            KINDS.get(self.kind as usize).copied().unwrap_or("?")
        }
    }

    fn sections<E: Endian>(
        file: &File,
        header: &[u8],
        word: usize,
        out: &mut impl Write,
    ) -> Result<()> {
        let mut fields = Fields::<E>::new(&header[24 + 2 * word..], word);
        let table = fields.word();
        let [.., stride, count, names] = [4, 2, 2, 2, 2, 2, 2].map(|len| fields.take(len));
        let read =
            |index: u64| Section::read::<E>(file, table.saturating_add(index * stride), word);

        let mut sections = [Section::default(); 32];
        let sections = sections
            .get_mut(..count as usize)
            .ok_or(Error::Invalid("count"))?;
        for (section, index) in sections.iter_mut().zip(0..) {
            *section = read(index)?;
        }
        let names = *sections
            .get(names as usize)
            .ok_or(Error::Invalid("index of the names"))?;
        let mut text = [0; 512];
        let text = text
            .get_mut(..names.size as usize)
            .ok_or(Error::Invalid("size of the names"))?;
        file.read_exact_at(text, names.offset)?;

        sections.sort_by_key(|section| std::cmp::Reverse(section.size));
        for section in sections.iter().filter(|section| section.kind != 0) {
            let name = text
                .get(section.name..)
                .and_then(|rest| CStr::from_bytes_until_nul(rest).ok());
            let name = name
                .and_then(|name| name.to_str().ok())
                .ok_or(Error::Invalid("name"))?;
            writeln!(
                out,
                "{name:.<12} {:^8} {} {:#06x} {}",
                section.kind(),
                section.flags,
                section.offset,
                section.size
            )?;
        }
        Ok(())
    }

    pub fn list(file: &File, out: &mut impl Write) -> Result<()> {
        let mut header = [0; 64];
        file.read_exact_at(&mut header, 0)?;
        let [0x7f, b'E', b'L', b'F', class @ (1 | 2), order, ..] = header else {
            return Err(Error::Invalid("magic"));
        };
        let word = 4 * usize::from(class);
        match order {
            1 => sections::<Little>(file, &header, word, out),
            2 => sections::<Big>(file, &header, word, out),
            _ => Err(Error::Invalid("byte order")),
        }
    }
}

pub(crate) const SAMPLE: &[u8] = include_bytes!("samples/object.elf");

const LISTING: &str = "\
.symtab.....  SYMTAB  --- 0x0058 72
.bss........  NOBITS  WA- 0x0051 64
.shstrtab...  STRTAB  --- 0x00c0 57
.rela.data..   RELA   --- 0x00a8 24
.data....... PROGBITS WA- 0x0041 16
.rodata..... PROGBITS -A- 0x0051 4
.strtab.....  STRTAB  --- 0x00a0 3
.text....... PROGBITS -AX 0x0040 1
";

reader_tests!(file: File);
