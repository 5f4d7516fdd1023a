//! Files that have no name in any folder, and the paths by which child processes open them.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::process;

use anyhow::{Context, Result};

use crate::cache;

/// A file with no name in any folder, which therefore vanishes however this process ends.
pub struct Nameless(File);

impl Nameless {
    /// Creates an empty file on the cache's disk.
    pub fn create() -> Result<Self> {
        let dir = cache::dir()?;
        let file = tempfile::tempfile_in(&dir)
            .with_context(|| format!("cannot create a file in {}", dir.display()))?;
        Ok(Self(file))
    }

    /// The open file.
    pub fn file(&self) -> &File {
        &self.0
    }

    /// A path by which child processes can open the file.
    pub fn path(&self) -> String {
        path_of(&self.0)
    }
}

/// A path that leads to `file` while it is open, even if it is deleted or replaced.
pub fn path_of(file: &File) -> String {
    format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd())
}
