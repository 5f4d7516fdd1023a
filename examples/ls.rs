//! Prints `SIZE NAME` for each entry of a folder. One run lists it, takes the sizes and prints.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use cosy::{Ring, cosy};
use cosy_examples::tool::{self, Failure, STDOUT};

cosy! {
    /// Above the longest name of any file system, with a size before it.
    const LINE_BYTES: usize = 2048;
    const TEXT_BYTES: usize = 64 * 1024;

    /// Lists `dir` on `out`. If an entry has no size to be had it goes on, and in the end returns
    /// the first such errno and the length of that entry's name, which is in `culprit`.
    fn list(dir: &Path, out: &mut File, culprit: &mut [u8]) -> Result<Option<(i32, usize)>> {
        let mut text = [0u8; TEXT_BYTES];
        let mut len = 0;
        let mut failure = None;
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            let name = entry.file_name();
            let name = name.as_bytes();
            match entry.metadata() {
                Ok(metadata) => {
                    let mut line = Cursor::new(&mut text[len..]);
                    write!(line, "{} ", metadata.len())?;
                    line.write_all(name)?;
                    line.write_all(b"\n")?;
                    len += line.position() as usize;
                }
                // It was removed since the folder was read.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(_) if failure.is_some() => {}
                Err(error) => {
                    culprit[..name.len()].copy_from_slice(name);
                    failure = Some((error.raw_os_error().unwrap_or(libc::EIO), name.len()));
                }
            }
            if len > TEXT_BYTES - LINE_BYTES {
                out.write_all(&text[..len])?;
                len = 0;
            }
        }
        out.write_all(&text[..len])?;
        Ok(failure)
    }
}

fn main() -> ExitCode {
    tool::main("ls DIR", |arguments| {
        let [dir] = arguments else {
            return Err(Failure::Usage);
        };
        let (ring, dir) = (Ring::new()?, Path::new(dir));
        let mut culprit = [0; LINE_BYTES];
        match ring.run_blocking(list(dir, &io::stdout(), &mut culprit)) {
            Ok(None) => Ok(ring.engine()),
            Ok(Some((errno, len))) => {
                let entry = dir.join(OsStr::from_bytes(&culprit[..len]));
                Err(Failure::new(entry, io::Error::from_raw_os_error(errno)))
            }
            Err(error)
                if error
                    .operation()
                    .is_some_and(|name| name.ends_with("write_all")) =>
            {
                Err(Failure::new(STDOUT, error))
            }
            Err(error) => Err(Failure::new(dir, error)),
        }
    })
}
