//! Copies a file. On the patched kernel the whole copy is one syscall, and the data is copied once.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cosy::{Ring, cosy};
use cosy_examples::tool::{self, About, Failure, Result, STDOUT, same_file};

cosy! {
    /// Copies the rest of `from` to `to` and returns the number of bytes.
    fn copy(from: &mut File, to: &mut File) -> Result<u64> {
        let mut buffer = [0u8; 128 * 1024];
        let mut total = 0;
        loop {
            let n = from.read(&mut buffer)?;
            if n == 0 {
                return Ok(total);
            }
            to.write_all(&buffer[..n])?;
            total += n as u64;
        }
    }
}

fn main() -> ExitCode {
    tool::main("cp FROM TO", |arguments| {
        let [from, to] = arguments else {
            return Err(Failure::Usage);
        };
        let ring = Ring::new()?;
        let source = File::open(from).about(from)?;
        let original = source.metadata().about(from)?;
        if original.is_dir() {
            return Err(Failure::new(from, rustix::io::Errno::ISDIR));
        }
        let to = destination(from.as_ref(), to.as_ref());
        let (target, is_stdout) = create(&to, &original)?;

        let bytes =
            ring.run_blocking(copy(&source, &target))
                .map_err(|error| match error.operation() {
                    Some(operation) if operation.ends_with("read") => Failure::new(from, error),
                    _ if is_stdout => Failure::new(STDOUT, error),
                    _ => Failure::new(&to, error),
                })?;
        // The count must not become part of the copy.
        if !is_stdout {
            writeln!(io::stdout(), "{bytes} bytes").about(STDOUT)?;
        }
        Ok(ring.engine())
    })
}

/// A copy to a folder keeps its name.
fn destination(from: &Path, to: &Path) -> PathBuf {
    match from.file_name() {
        Some(name) if to.is_dir() => to.join(name),
        _ => to.into(),
    }
}

/// Opens `path` and empties it, unless it is the original under any name. It also returns whether
/// the file is the standard output.
fn create(path: &Path, original: &Metadata) -> Result<(File, bool)> {
    let mut options = File::options();
    options
        .write(true)
        .create(true)
        .mode(original.mode() & 0o777);
    let file = options.open(path).about(path)?;
    let metadata = file.metadata().about(path)?;
    if same_file(&metadata, original) {
        return Err(Failure::because(path, "is the same file as the source"));
    }
    if metadata.is_file() && metadata.len() > 0 {
        file.set_len(0).about(path)?;
    }
    let stdout = fs::metadata("/proc/self/fd/1");
    Ok((
        file,
        stdout.is_ok_and(|stdout| same_file(&stdout, &metadata)),
    ))
}
