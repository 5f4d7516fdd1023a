//! Prints the files that hold a fixed string, as `grep -rlF` does. One run searches hundreds.

mod search;
mod walk;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use cosy::Ring;
use cosy_examples::tool::{self, About, Failure, Result, STDOUT};

use crate::search::Searcher;

fn main() -> ExitCode {
    tool::main("grep PATTERN PATH...", |arguments| {
        let [pattern, paths @ ..] = arguments else {
            return Err(Failure::Usage);
        };
        if paths.is_empty() {
            return Err(Failure::Usage);
        }
        let ring = Ring::new()?;
        let mut grep = Grep {
            searcher: Searcher::new(&ring, pattern.as_bytes()),
            out: BufWriter::new(io::stdout().lock()),
            matched: false,
        };
        for path in paths {
            grep.search(path)?;
            grep.out.flush().about(STDOUT)?;
        }
        if !grep.matched {
            tool::fail();
        }
        Ok(ring.engine())
    })
}

struct Grep<'a> {
    searcher: Searcher<'a>,
    out: BufWriter<StdoutLock<'static>>,
    matched: bool,
}

impl Grep<'_> {
    /// Searches an argument. Unlike what lies below it, it may be a symlink, a FIFO or a device.
    fn search(&mut self, path: &OsStr) -> Result<()> {
        if path == "-" {
            let found = self.searcher.file(&io::stdin());
            return self.show("(standard input)".as_ref(), found);
        }
        let found = match File::open(path).and_then(|file| Ok((file.metadata()?, file))) {
            Ok((metadata, dir)) if metadata.is_dir() => return self.search_tree(dir, path),
            Ok((_, file)) => self.searcher.file(&file),
            Err(error) => Err(error),
        };
        self.show(path.as_ref(), found)
    }

    fn search_tree(&mut self, root: File, path: &OsStr) -> Result<()> {
        let mut path = path.as_bytes();
        while path.len() > 2 && path.ends_with(b"//") {
            path = &path[..path.len() - 1];
        }
        walk::walk(root, OsStr::from_bytes(path).into(), |dir, path, names| {
            let verdicts = self.searcher.files(dir, names).about(path)?;
            for (name, found) in names.iter().zip(verdicts) {
                if !matches!(found, Ok(false)) {
                    self.show(&path.join(name), found)?;
                }
            }
            self.out.flush().about(STDOUT)
        })
    }

    fn show(&mut self, path: &Path, found: io::Result<bool>) -> Result<()> {
        match found {
            Ok(true) => {
                self.matched = true;
                tool::print_line(&mut self.out, &[path.as_os_str().as_bytes()])?;
            }
            Ok(false) => {}
            Err(error) => Failure::new(path, error).report(),
        }
        Ok(())
    }
}
