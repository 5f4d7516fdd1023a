//! Where the kernel's source comes from, and unpacking it into the cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::tools::Run;
use crate::{cache, files, packages};

/// An unpatched kernel, as an archive or a folder. It is only ever read.
pub struct Source {
    path: PathBuf,
    /// The name of its folder in the cache.
    pub name: String,
}

impl Source {
    /// The source that the user named, or else Debian's.
    pub fn find(named: Option<&Path>) -> Result<Self> {
        named.map_or_else(Self::debian, |path| {
            Self::named(path).with_context(|| format!("{} is no kernel source", path.display()))
        })
    }

    fn debian() -> Result<Self> {
        let (package, archive) = packages::SOURCE;
        packages::require(&[packages::SOURCE])
            .context("there is no kernel source, and COSY_KERNEL_SOURCE names none")?;
        let version = Command::new("dpkg-query")
            .args(["--show", "--showformat=${source:Upstream-Version}", package])
            .read()?;
        Ok(Self {
            path: archive.into(),
            name: format!("linux-{version}"),
        })
    }

    fn named(path: &Path) -> Result<Self> {
        let path = path.canonicalize()?;
        // The top Makefile holds the version, so it changes with every release.
        let witness = if path.is_dir() {
            ensure!(path.join("io_uring").is_dir(), "it has no io_uring folder");
            fs::metadata(path.join("Makefile"))?
        } else {
            fs::metadata(&path)?
        };
        let key = cache::key((&path, witness.len(), witness.modified()?));
        Ok(Self {
            path,
            name: format!("linux-{key}"),
        })
    }

    /// Makes `src` a copy of the source. An interrupted attempt leaves no `src`.
    pub fn unpack(&self, src: &Path) -> Result<()> {
        eprintln!("xtask: unpacking {}", self.path.display());
        let partial = src.with_extension("partial");
        files::remove(&partial)?;
        fs::create_dir_all(&partial)?;
        if self.path.is_dir() {
            self.copy_folder(&partial)?;
        } else {
            Command::new("tar")
                .args(["--extract", "--no-same-owner", "--strip-components=1"])
                .arg("--file")
                .arg(&self.path)
                .current_dir(&partial)
                .run()?;
        }
        ensure!(
            partial.join("io_uring/Makefile").exists(),
            "{} is no kernel source: it has no io_uring folder",
            self.path.display()
        );
        Ok(fs::rename(partial, src)?)
    }

    fn copy_folder(&self, to: &Path) -> Result<()> {
        let mut copy = Command::new("cp");
        copy.args(["--archive", "--reflink=auto"]);
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_name() != ".git" {
                copy.arg(entry.path());
            }
        }
        copy.arg(to).run()?;
        // kbuild refuses to build elsewhere from a tree that was built in place.
        if to.join(".config").exists() {
            Command::new("make")
                .arg("mrproper")
                .current_dir(to)
                .run_quietly()?;
        }
        Ok(())
    }
}
