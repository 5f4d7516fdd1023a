//! Takes a kernel from its source to an image in the cache.

use std::path::{Path, PathBuf};
use std::{fs, process};

use anyhow::{Context, Result};

use super::config;
use super::source::Source;
use super::sync::Changes;
use super::tree::{Tree, run_with_progress};
use crate::case::{Arch, Case, Config};
use crate::{cache, files, packages};

/// How many finished images each source version keeps.
const IMAGES_KEPT: usize = 32;

/// All that decides what a kernel image holds.
pub struct Kernel {
    pub(super) case: Case,
    pub(super) source: Source,
    pub(super) changes: Changes,
    pub(super) fragments: Vec<String>,
    pub(super) root: PathBuf,
}

impl Kernel {
    /// The kernel that the checkout describes now, on `source` or else on Debian's source.
    pub fn new(case: Case, source: Option<&Path>) -> Result<Self> {
        let source = Source::find(case.version, source)?;
        Ok(Self {
            case,
            changes: Changes::read(&cache::repo().join("kernel/io_uring_cosy"), case.version)?,
            fragments: config::fragments(case)?,
            root: cache::dir()?.join(&source.name),
            source,
        })
    }

    /// Fails unless the hooks apply. The source is neither unpacked in full nor locked.
    pub fn check_hooks(&self) -> Result<()> {
        packages::require(packages::KERNEL)?;
        let scratch = self.root.join(format!("hooks-{}", process::id()));
        (self.source.excerpt(&self.changes.hooked()))
            .and_then(|unpatched| self.changes.check(&unpatched, &scratch))
            .with_context(|| format!("Linux {}", self.case.version))
    }

    /// A kernel tree, or enough of one to build the selftests of the series with.
    pub fn selftest_harness(&self) -> Result<PathBuf> {
        let dir = Path::new("tools/testing/selftests");
        let headers = ["kselftest.h", "kselftest_harness.h"];
        self.source.excerpt(&headers.map(|name| dir.join(name)))
    }

    /// Brings the cached tree up to date, short of compiling it.
    pub fn tree(&self) -> Result<Tree> {
        let changes = self.changes.with_warnings_as_errors();
        let tree = self.unconfigured(&self.case.build_name(), &changes)?;
        config::configure(&tree, &self.fragments, &changes.kconfig())?;
        Ok(tree)
    }

    /// The source with `changes`, and the build folder called `build`.
    pub(super) fn unconfigured(&self, build: &str, changes: &Changes) -> Result<Tree> {
        packages::require(packages::KERNEL)?;
        if self.case.arch == Arch::Arm64 {
            packages::require(packages::CROSS)?;
        }
        if self.case.config == Config::Debian {
            packages::require(packages::DEBIAN_CONFIG)?;
        }
        let tree = Tree {
            case: self.case,
            _lock: cache::lock(&self.root)?,
            src: self.root.join("src"),
            build: self.root.join(build),
        };
        if !tree.src.exists() {
            files::remove(&self.root.join("installed"))?;
            files::remove(&self.root.join("originals"))?;
            self.source.unpack(&tree.src)?;
        }
        changes.apply(&self.root)?;
        Ok(tree)
    }

    /// The path of the image, which is built if need be.
    ///
    /// An image is named after its inputs and never changes, so finding one takes no lock.
    pub fn image(&self) -> Result<PathBuf> {
        let images = self.root.join("images");
        let key = cache::key((self.changes.with_warnings_as_errors(), &self.fragments));
        let image = images.join(format!("{}-{key}", self.case.build_name()));
        if image.exists() {
            return Ok(image);
        }
        let tree = self.tree()?;
        if !image.exists() {
            self.compile(&tree)?;
            let partial = images.join("partial");
            let built = files::read(&tree.build.join(self.target().1))?;
            files::write(&partial, built)?;
            fs::rename(partial, &image)?;
            remove_old_images(&images)?;
        }
        Ok(image)
    }

    /// What `make` calls the image, and where it puts it.
    pub(super) fn target(&self) -> (&'static str, &'static str) {
        match self.case.arch {
            Arch::X86_64 => ("bzImage", "arch/x86/boot/bzImage"),
            Arch::Arm64 => ("Image", "arch/arm64/boot/Image"),
        }
    }

    fn compile(&self, tree: &Tree) -> Result<()> {
        let kind = format!("{} {}", self.case.version, self.case.build_name());
        let minutes = match self.case.config {
            Config::Small => "5 to 20",
            Config::Debian => "about 50",
        };
        if tree.build.join("vmlinux").exists() {
            eprintln!("xtask: updating the {kind} kernel");
        } else {
            eprintln!(
                "xtask: building the {kind} kernel, which takes {minutes} minutes on 2 cores"
            );
        }
        run_with_progress(tree.make().arg(self.target().0), kind)
    }
}

fn remove_old_images(dir: &Path) -> Result<()> {
    let mut images = Vec::new();
    for name in files::list(dir)? {
        let path = dir.join(name);
        images.push((path.metadata()?.modified()?, path));
    }
    images.sort();
    let mut old = images.iter().rev().skip(IMAGES_KEPT);
    old.try_for_each(|(_, path)| files::remove(path))
}
