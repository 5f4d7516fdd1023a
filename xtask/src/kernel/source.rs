//! Where the kernel's source comes from, and unpacking it into the cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::debian;
use crate::case::{Case, Choice, Version};
use crate::tools::Run;
use crate::{cache, files, packages};

/// An unpatched kernel, as an archive or a folder. It is only ever read.
pub struct Source {
    path: PathBuf,
    /// The name of its folder in the cache.
    pub name: String,
}

impl Source {
    /// The source that the user named, or else Debian's of this version.
    pub fn find(version: Version, named: Option<&Path>) -> Result<Self> {
        match (named, version) {
            (Some(path), _) => Self::named(path).with_context(|| no_source(path)),
            (None, Version::V6_12) => Self::installed(),
            (None, Version::V7_3) => {
                let (path, version) = debian::source()
                    .context("there is no kernel source, and COSY_KERNEL_SOURCE names none")?;
                let name = format!("linux-{version}");
                Ok(Self { path, name })
            }
        }
    }

    /// The version of the source at `path`, such as "6.12".
    pub fn version_of(path: &Path) -> Result<String> {
        let version = || {
            let source = Self::named(path)?;
            let makefile = source.excerpt(&["Makefile".into()])?.join("Makefile");
            version_in(&files::read_text(&makefile)?).context("its Makefile has no version")
        };
        version().with_context(|| no_source(path))
    }

    fn installed() -> Result<Self> {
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

    /// A folder that holds at least these files of the source. It waits for no build.
    pub fn excerpt(&self, paths: &[PathBuf]) -> Result<PathBuf> {
        if self.path.is_dir() {
            return Ok(self.path.clone());
        }
        let excerpts = cache::dir()?.join(&self.name).join("excerpts");
        let dir = excerpts.join(cache::key(paths));
        let _lock = cache::lock(&excerpts)?;
        if !dir.exists() {
            let partial = excerpts.join("partial");
            files::remove(&partial)?;
            fs::create_dir_all(&partial)?;
            self.tar(&partial)
                .args(["--occurrence", "--wildcards", "--no-wildcards-match-slash"])
                .args(paths.iter().map(|path| Path::new("*").join(path)))
                .run_quietly()?;
            fs::rename(partial, &dir)?;
        }
        Ok(dir)
    }

    fn tar(&self, into: &Path) -> Command {
        let mut tar = Command::new("tar");
        tar.args(["--extract", "--no-same-owner", "--strip-components=1"])
            .arg("--file")
            .arg(&self.path)
            .current_dir(into);
        tar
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
            self.tar(&partial).run()?;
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

fn no_source(path: &Path) -> String {
    format!("{} is no kernel source", path.display())
}

fn version_in(makefile: &str) -> Option<String> {
    let value = |key| makefile.lines().find_map(|line| line.strip_prefix(key));
    let (major, minor) = (value("VERSION = ")?, value("PATCHLEVEL = ")?);
    Some(format!("{major}.{minor}"))
}

/// The case that `choice` means, on `source` if the user named one.
pub fn case(choice: &Choice, source: Option<&Path>) -> Result<Case> {
    choice.case(source.map(Source::version_of).transpose()?.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_read_from_the_makefile() {
        let makefile = "# Linux\nVERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 8\n";
        assert_eq!(version_in(makefile).as_deref(), Some("7.3"));
        assert_eq!(version_in("all:\n"), None);
    }
}
