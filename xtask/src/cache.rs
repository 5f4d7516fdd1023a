//! The checkout, and the cache outside it that every checkout shares.

use std::env;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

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
