//! Uses `cosy!` as the most demanding of crates would: on edition 2021, under another name, and
//! with every warning an error. What the macro writes must give the lints nothing to find.

#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, rust_2018_idioms, rust_2024_compatibility)]
#![deny(
    unreachable_pub,
    unused_qualifications,
    unused_results,
    unused_lifetimes
)]
#![deny(single_use_lifetimes, trivial_casts, trivial_numeric_casts)]
#![deny(clippy::pedantic, clippy::nursery)]

use std::fs::File;
use std::path::Path;

use compounds::{cosy, Compound};

cosy! {
    /// The bytes that [`head`] reads.
    pub const HEAD_BYTES: usize = 4;

    fn read_head(mut file: &File) -> Result<[u8; HEAD_BYTES]> {
        let mut head = [0; HEAD_BYTES];
        file.read_exact(&mut head)?;
        Ok(head)
    }

    /// Gives the first bytes of a file, and the file.
    pub fn head(path: &Path) -> Result<([u8; HEAD_BYTES], File)> {
        let file = File::open(path)?;
        Ok((read_head(&file)?, file))
    }
}

// A second block in the module, whose helper has the name of the first one's.
cosy! {
    fn read_head(path: &Path) -> Option<u8> {
        let mut byte = [0];
        File::open(path).ok()?.read_exact(&mut byte).ok()?;
        Some(byte[0])
    }

    /// Counts the files that are not empty.
    #[inline]
    #[must_use = "a compound does nothing until it is run"]
    pub fn count_filled(paths: &[&Path]) -> usize {
        paths.iter().filter(|path| read_head(path).is_some()).count()
    }
}

/// The start of an ELF file, for the blocks of any crate.
#[compounds::shared(crate = ::compounds)]
pub mod elf {
    use super::MAGIC;

    /// The size of an address.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Class {
        /// Four bytes.
        Narrow,
        /// Eight bytes.
        Wide,
    }

    /// What the first bytes say.
    #[derive(Debug)]
    pub struct Header {
        /// The size of its addresses.
        pub class: Class,
        order: u8,
    }

    impl Header {
        /// Gives `None` for another kind of file.
        #[must_use]
        pub fn parse(bytes: &[u8]) -> Option<Self> {
            let rest = bytes.strip_prefix(&MAGIC)?;
            let class = if rest[0] == 1 {
                Class::Narrow
            } else {
                Class::Wide
            };
            Some(Self {
                class,
                order: rest[1],
            })
        }

        /// Whether its numbers begin with their low bytes.
        #[must_use]
        pub const fn is_little_endian(&self) -> bool {
            self.order == 1
        }
    }
}

#[compounds::shared(crate = ::compounds)]
const MAGIC: [u8; 4] = *b"\x7fELF";

cosy! {
    use elf::{Class, Header};

    /// Why a file has no class.
    #[derive(Debug)]
    pub enum Fault {
        /// It is of another kind.
        Foreign,
        /// It cannot be read.
        Io(Error),
    }

    struct Head([u8; 6]);

    impl Head {
        fn read(path: &Path) -> Result<Self> {
            let mut head = Self([0; 6]);
            File::open(path)?.read_exact(&mut head.0)?;
            Ok(head)
        }
    }

    /// Gives the class of an ELF file that [`exists`], or else a [`Fault`].
    pub fn class_of(path: &Path) -> Result<Class, Fault> {
        let head = Head::read(path).map_err(Fault::Io)?;
        Ok(Header::parse(&head.0).ok_or(Fault::Foreign)?.class)
    }
}

cosy! {
    /// A part of a file, such as the [`whole`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Extent {
        /// Its offset.
        pub start: u64,
        len: u32,
    }

    /// Gives all of a file.
    pub fn whole(file: &File) -> Result<Extent> {
        let len = file.metadata()?.len().try_into().unwrap_or(u32::MAX);
        Ok(Extent { start: 0, len })
    }
}

/// Reads at an offset, which has the name that the macro gives to its own function.
pub fn read_at<'a>(file: &'a File, buffer: &'a mut [u8], compound: u64) -> Compound<'a, usize> {
    cosy!(
        |file: &File, buffer: &mut [u8], compound: u64| -> Result<usize> {
            file.read_at(buffer, compound)
        }
    )
}

/// Says whether a path exists, from a block inside a function.
pub fn exists(path: &Path) -> Compound<'_, bool> {
    cosy! {
        fn inner(path: &Path) -> bool {
            path.exists()
        }
    }
    inner(path)
}

#[test]
fn the_blocks_run() -> Result<(), compounds::Error> {
    let (ring, program) = (compounds::Ring::new()?, Path::new("/proc/self/exe"));
    let (magic, file) = ring.run_blocking(head(program))?;
    assert_eq!(&magic, b"\x7fELF");
    let mut name = [0; 3];
    assert_eq!(ring.run_blocking(read_at(&file, &mut name, 1))?, 3);
    assert_eq!(&name, b"ELF");
    let paths = [program, Path::new("/dev/null")];
    assert_eq!(ring.run_blocking(count_filled(&paths))?, 1);
    assert!(ring.run_blocking(exists(program))?);
    let class = ring.run_blocking(class_of(program))?;
    assert_eq!(class.ok(), Some(elf::Class::Wide));
    assert_ne!(ring.run_blocking(whole(&file))?.len, 0);
    Ok(())
}

cosy! {
    /// Slots that runs and threads share.
    #[repr(C)]
    pub struct Slots<T, const N: usize> {
        /// How many have been filled.
        pub count: AtomicUsize,
        /// What they hold.
        pub items: Mutex<[Slot<T>; N]>,
    }

    /// One of them, with padding.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Slot<T>(pub bool, pub T);

    /// Fills the next slot, and gives its index.
    pub fn fill(slots: &Memory<Slots<u64, 4>>, value: u64) -> usize {
        let index = slots.count.fetch_add(1, atomic::Ordering::Relaxed);
        slots.items.lock().unwrap_or_else(PoisonError::into_inner)[index] = Slot(true, value);
        index
    }
}
