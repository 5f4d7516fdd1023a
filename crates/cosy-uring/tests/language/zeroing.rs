//! An array is zeroed only if its zeros can be seen.

use std::fs::File;
use std::io::Write;

use cosy::{Compound, cosy};

use crate::twins::RINGS;

twins! {
    fn hash(bytes: &[u8]) -> u32 {
        bytes.iter().fold(1, |hash, &byte| hash.rotate_left(5) ^ byte as u32)
    }

    fn load(file: &File, size: usize, page: &mut [u8]) -> Result<()> {
        if size == 13 {
            return Err(ErrorKind::InvalidData.into());
        }
        file.read_exact_at(&mut page[..size], 0)
    }

    /// With `more`, each of these looks at a byte that it has not written.
    fn sized_by(file: &File, size: usize, more: usize) -> Result<u32> {
        let mut page = [0u8; 1000];
        load(file, size, &mut page)?;
        Ok(hash(&page[..size + more]))
    }

    fn accumulated_by(file: &File, size: usize, more: usize) -> Result<u32> {
        let (mut page, mut filled) = ([0u8; 1000], 0);
        while filled < size {
            match file.read_at(&mut page[filled..filled + 7], filled as u64)? {
                0 => break,
                count => filled += count + more,
            }
        }
        Ok(hash(&page[..filled]))
    }

    fn lines_by(file: &File, size: usize, more: usize) -> Result<u32> {
        let (mut page, mut end, mut offset, mut sum) = ([0u8; 1000], more, 0, 0);
        loop {
            let count = file.read_at(&mut page[end..end + size], offset)?;
            if count == 0 {
                return Ok(sum);
            }
            (end, offset) = (end + count, offset + count as u64);
            let mut start = 0;
            while let Some(len) = page[start..end].find_byte(10) {
                sum ^= hash(&page[start..start + len]);
                start += len + 1;
            }
            page.copy_within(start..end, 0);
            end -= start;
        }
    }

    fn split_by(file: &File, size: usize, more: usize) -> Result<u32> {
        let mut page = [0u8; 1000];
        let count = file.read_at(&mut page, size as u64).unwrap_or(0);
        let lines = page[..count + more].split(|&byte| byte == 10);
        Ok(lines.fold(0, |sum, line| sum ^ hash(line.trim_ascii())))
    }

    pub fn sized(file: &File, size: usize) -> Result<u32> { Ok(sized_by(file, size, 0).unwrap_or(0)) }
    pub fn accumulated(file: &File, size: usize) -> Result<u32> { accumulated_by(file, size, 0) }
    pub fn lines(file: &File, size: usize) -> Result<u32> { lines_by(file, size, 0) }
    pub fn split(file: &File, size: usize) -> Result<u32> { split_by(file, size, 0) }

    pub fn beyond(file: &File, size: usize) -> Result<(u32, u32, u32, u32)> {
        Ok((sized_by(file, size, 1)?, accumulated_by(file, size, 1)?, lines_by(file, size, 1)?, split_by(file, size, 1)?))
    }

    /// It looks at what an earlier and longer read has left.
    pub fn earlier(file: &File, size: usize) -> Result<u32> {
        let (mut page, mut longest, mut sum) = ([0u8; 4096], 0, 0);
        for offset in [0, size as u64, 299] {
            let count = file.read_at(&mut page, offset)?;
            if count > longest {
                longest = count;
            }
            sum ^= hash(&page[..longest]);
            file.metadata()?;
        }
        Ok(sum)
    }
}

cosy! {
    fn soil(bytes: usize, file: &File) -> Result<usize> {
        let (mut small, mut large) = ([0xffu8; 1024], [0xffu8; 3000]);
        file.read_at(&mut large[..bytes], 0)?;
        file.read_at(&mut small[..bytes], 0)
    }

    fn soil_less(bytes: usize, file: &File) -> Result<usize> {
        file.read_at(&mut [0xffu8; 1024][..bytes], 0)
    }
}

fn file() -> File {
    let mut file = tempfile::tempfile().unwrap();
    let bytes = Vec::from_iter((0..300).map(|at| (at % 37) as u8 + 1));
    file.write_all(&bytes).unwrap();
    file
}

fn fills<T>(compound: Compound<'_, T>) -> usize {
    compound.program().to_string().matches("; 1000], 0").count()
}

#[test]
fn an_array_that_reads_fill_before_any_use_is_not_zeroed() {
    let file = file();
    assert_eq!(fills(optimised::sized(&file, 0)), 0);
    assert_eq!(fills(optimised::accumulated(&file, 0)), 0);
    assert_eq!(fills(optimised::lines(&file, 0)), 0);
    assert_eq!(fills(optimised::split(&file, 0)), 0);
    assert_eq!(fills(optimised::beyond(&file, 0)), 4);
}

#[test]
fn no_byte_of_an_earlier_run_is_seen() {
    let file = file();
    let soil = || {
        RINGS.with(|rings| {
            for ring in rings {
                ring.run_blocking(soil(0, &file)).unwrap();
                ring.run_blocking(soil_less(0, &file)).unwrap();
            }
        });
    };
    // The argument is evaluated anew before each call.
    for size in [0, 1, 13, 50, 300, 301] {
        agree!(sized(&file, (soil(), size).1));
        agree!(accumulated(&file, (soil(), size).1));
        agree!(lines(&file, (soil(), size).1));
        agree!(split(&file, (soil(), size).1));
        agree!(beyond(&file, (soil(), size).1));
        agree!(earlier(&file, size));
    }
}
