//! Reads paths, one per line, and prints those whose content has a string at an offset. One run
//! tests hundreds of files.

use std::ffi::OsString;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::ExitCode;

use cosy::{Ring, cosy};
use cosy_examples::tool::{self, About, Failure, Result, STDOUT};

const PATHS_PER_RUN: usize = 512;
const INPUT_BYTES: usize = 64 * 1024;
/// Beyond any file, and so far below `i64::MAX` that the string's end is an offset too.
const MAX_OFFSET: u64 = 1 << 62;

cosy! {
    const ABSENT: i32 = 0;
    const PRESENT: i32 = -1;

    /// Gives each path a verdict: `PRESENT`, `ABSENT` or an errno. `found` is as long as `magic`.
    fn test_all(paths: &[&Path], offset: u64, magic: &[u8], found: &mut [u8], verdicts: &mut [i32]) {
        for (index, path) in paths.iter().enumerate() {
            verdicts[index] = match read_part(path, offset, found) {
                Ok(()) if *found == *magic => PRESENT,
                Ok(()) => ABSENT,
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => ABSENT,
                Err(error) => error.raw_os_error().unwrap_or(libc::EIO),
            };
        }
    }

    fn read_part(path: &Path, offset: u64, part: &mut [u8]) -> Result<()> {
        let mut file = File::open(path)?;
        match file.read_exact_at(part, offset) {
            Err(error) if error.raw_os_error() == Some(libc::ESPIPE) => {}
            result => return result,
        }
        // A FIFO has no offsets, so what comes before is read and dropped.
        let mut dropped = [0u8; 4096];
        let mut left = offset;
        while left > 0 {
            let len = left.min(dropped.len() as u64);
            file.read_exact(&mut dropped[..len as usize])?;
            left -= len;
        }
        file.read_exact(part)
    }
}

fn main() -> ExitCode {
    tool::main("magic OFFSET STRING < PATHS", |arguments| {
        let [offset, magic] = arguments else {
            return Err(Failure::Usage);
        };
        let (offset, magic) = (tool::number(offset, 0..=MAX_OFFSET)?, magic.as_bytes());
        if magic.is_empty() {
            return Err(Failure::Usage);
        }
        let ring = Ring::new()?;
        let mut input = BufReader::with_capacity(INPUT_BYTES, io::stdin());
        let mut out = BufWriter::new(io::stdout().lock());
        let mut found = vec![0; magic.len()];
        while let paths @ [_, ..] = &*read_paths(&mut input)? {
            let mut verdicts = vec![ABSENT; paths.len()];
            ring.run_blocking(test_all(paths, offset, magic, &mut found, &mut verdicts))?;
            for (path, verdict) in paths.iter().zip(verdicts) {
                match verdict {
                    ABSENT => {}
                    PRESENT => tool::print_line(&mut out, &[path.as_bytes()])?,
                    errno => Failure::new(path, io::Error::from_raw_os_error(errno)).report(),
                }
            }
            out.flush().about(STDOUT)?;
        }
        Ok(ring.engine())
    })
}

/// The next paths, or none at the end. It waits only for the first, so a slow writer gets answers.
fn read_paths(input: &mut BufReader<impl Read>) -> Result<Vec<OsString>> {
    let mut paths = Vec::new();
    while paths.is_empty() || paths.len() < PATHS_PER_RUN && input.buffer().contains(&b'\n') {
        // A line that was cut is still too long for a path, and is reported as that.
        match tool::read_line(input, libc::PATH_MAX as usize)? {
            Some(line) if line.is_empty() => {}
            Some(line) => paths.push(OsString::from_vec(line)),
            None => break,
        }
    }
    Ok(paths)
}
