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
    Ok(())
}
