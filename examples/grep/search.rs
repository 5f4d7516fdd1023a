//! The search itself. On the patched kernel it scans the page cache in place.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use cosy::{Ring, cosy};

cosy! {
    /// The longest needle that `find` takes.
    const NEEDLE_BYTES: usize = 4096;
    const ABSENT: i32 = 0;
    const PRESENT: i32 = -1;

    /// Gives each of the files `names` in `dir` a verdict: `PRESENT`, `ABSENT` or an errno.
    fn search_all(dir: &File, names: &[&Path], patterns: &[&[u8]], seam: &mut [u8], verdicts: &mut [i32]) {
        // A file may have been replaced since it was listed.
        let flags = libc::O_RDONLY | libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
        for (index, name) in names.iter().enumerate() {
            let found = match dir.open_at_with(name, flags, 0) {
                Ok(mut file) => scan(&mut file, patterns, seam),
                Err(error) => Err(error),
            };
            verdicts[index] = match found {
                Ok(true) => PRESENT,
                Ok(false) => ABSENT,
                Err(error) => error.raw_os_error().unwrap_or(libc::EIO),
            };
        }
    }

    fn search_one(file: &mut File, patterns: &[&[u8]], seam: &mut [u8]) -> Result<bool> {
        scan(file, patterns, seam)
    }

    /// Whether the rest of `file` holds a pattern. A match across two reads is found in `seam`,
    /// which joins their ends. So `buffer` is never changed, and can be a view.
    fn scan(file: &mut File, patterns: &[&[u8]], seam: &mut [u8]) -> Result<bool> {
        let mut buffer = [0u8; 128 * 1024];
        let (reach, mut kept) = (seam.len() / 2, 0);
        loop {
            let n = file.read(&mut buffer)?;
            if n == 0 {
                return Ok(false);
            }
            let (chunk, edge) = (&buffer[..n], n.min(reach));
            if contains_any(chunk, patterns) {
                return Ok(true);
            }
            if kept > 0 {
                seam[kept..kept + edge].copy_from_slice(&chunk[..edge]);
                if contains_any(&seam[..kept + edge], patterns) {
                    return Ok(true);
                }
                let old = kept.min(reach - edge);
                seam.copy_within(kept - old..kept, 0);
                kept = old;
            }
            seam[kept..kept + edge].copy_from_slice(&chunk[n - edge..]);
            kept += edge;
        }
    }

    fn contains_any(text: &[u8], patterns: &[&[u8]]) -> bool {
        for pattern in patterns {
            let needle = &pattern[..pattern.len().min(NEEDLE_BYTES)];
            let mut rest = text;
            while let Some(at) = rest.find(needle) {
                if rest[at..].starts_with(pattern) {
                    return true;
                }
                rest = &rest[at + 1..];
            }
        }
        false
    }
}

/// Looks for any of some fixed strings.
pub struct Searcher<'a> {
    ring: &'a Ring,
    patterns: Vec<&'a [u8]>,
    seam: Vec<u8>,
}

impl<'a> Searcher<'a> {
    /// As in grep, each line of `patterns` is one pattern.
    pub fn new(ring: &'a Ring, patterns: &'a [u8]) -> Self {
        let patterns: Vec<_> = patterns.split(|&byte| byte == b'\n').collect();
        let longest = patterns.iter().map(|pattern| pattern.len()).max();
        let seam = vec![0; 2 * longest.unwrap_or(0).saturating_sub(1)];
        Searcher {
            ring,
            patterns,
            seam,
        }
    }

    pub fn file(&mut self, file: &impl AsFd) -> io::Result<bool> {
        let search = search_one(file, &self.patterns, &mut self.seam);
        Ok(self.ring.run_blocking(search)?)
    }

    /// Searches files of one folder, in one run.
    pub fn files(&mut self, dir: &File, names: &[&OsStr]) -> io::Result<Vec<io::Result<bool>>> {
        let mut verdicts = vec![ABSENT; names.len()];
        let search = search_all(dir, names, &self.patterns, &mut self.seam, &mut verdicts);
        self.ring.run_blocking(search)?;
        let explain = |verdict| match verdict {
            ABSENT | PRESENT => Ok(verdict == PRESENT),
            errno => Err(io::Error::from_raw_os_error(errno)),
        };
        Ok(verdicts.into_iter().map(explain).collect())
    }
}
