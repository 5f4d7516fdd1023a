//! The checkout, and the cache outside it that every checkout shares.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::{env, process};

use anyhow::{Context, Result};

/// The root of the checkout.
pub fn repo() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask lies inside the checkout")
}

/// The cache, created if need be.
pub fn dir() -> Result<PathBuf> {
    let var = |name| env::var_os(name).filter(|value| !value.is_empty());
    let dir = var("COSY_CACHE")
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(&var("XDG_CACHE_HOME")?).join("cosy")))
        .or_else(|| Some(env::home_dir()?.join(".cache/cosy")))
        .context("there is no home folder for the cache; set COSY_CACHE")?;
    fs::create_dir_all(&dir)
        .and_then(|()| dir.canonicalize())
        .with_context(|| format!("cannot create {}; set COSY_CACHE", dir.display()))
}

/// A name for the cached product of `inputs`.
pub fn key(inputs: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Keeps other processes out of `dir` until the returned file is dropped.
pub fn lock(dir: &Path) -> Result<File> {
    let path = dir.join("lock");
    let file = fs::create_dir_all(dir)
        .and_then(|()| File::create(&path))
        .with_context(|| format!("cannot create {}", path.display()))?;
    if file.try_lock().is_err() {
        eprintln!("xtask: waiting for another build in {}", dir.display());
        file.lock()?;
    }
    Ok(file)
}

/// A file with no name in any folder, which therefore vanishes however this process ends.
pub struct Nameless(File);

impl Nameless {
    /// Creates an empty file on the cache's disk.
    pub fn create() -> Result<Self> {
        let unique = key((process::id(), std::thread::current().id()));
        let path = dir()?.join(format!("scratch-{unique}"));
        let file =
            File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
        fs::remove_file(&path)?;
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
