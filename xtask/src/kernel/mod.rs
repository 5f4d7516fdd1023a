//! Builds the patched kernel in the cache.

mod config;
mod deb;
mod debian;
mod series;
mod source;
mod sync;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result, ensure};

use crate::case::{Arch, Case, Choice, Config};
use crate::tools::Run;
use crate::{cache, files, packages};
pub use series::SeriesOptions;
use source::Source;
use sync::Changes;

/// Where cosy's own files go in the kernel tree.
pub const COSY_DIR: &str = "io_uring/cosy";

/// How many finished images each source version keeps.
const IMAGES_KEPT: usize = 32;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(15);

/// The case that `choice` means, on `source` if the user named one.
pub fn case(choice: &Choice, source: Option<&Path>) -> Result<Case> {
    choice.case(source.map(Source::version_of).transpose()?.as_deref())
}

/// A source tree with cosy in it and a configured build folder, locked against other processes.
pub struct Tree {
    pub src: PathBuf,
    pub build: PathBuf,
    case: Case,
    _lock: File,
}

impl Tree {
    /// `make` for this tree, with a job for each core.
    pub fn make(&self) -> Command {
        let jobs = thread::available_parallelism().map_or(1, usize::from);
        let mut make = Command::new("make");
        make.current_dir(&self.src)
            .arg(format!("O={}", self.build.display()))
            .arg(format!("--jobs={jobs}"))
            .stdin(Stdio::null());
        if self.case.arch == Arch::Arm64 {
            make.args(["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-"]);
        }
        if self.case.config == Config::Debian {
            // The package's build sets this. Were it to differ, the kernel would be linked again.
            make.arg("KBUILD_BUILD_VERSION=1");
        }
        make
    }
}

/// All that decides what a kernel image holds.
pub struct Kernel {
    case: Case,
    source: Source,
    changes: Changes,
    fragments: Vec<String>,
    root: PathBuf,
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

    /// Brings the cached tree up to date, short of compiling it.
    pub fn tree(&self) -> Result<Tree> {
        let changes = self.changes.with_warnings_as_errors();
        let tree = self.unconfigured(&self.case.build_name(), &changes)?;
        config::configure(&tree, &self.fragments, &changes.kconfig())?;
        Ok(tree)
    }

    /// The source with `changes`, and the build folder called `build`.
    fn unconfigured(&self, build: &str, changes: &Changes) -> Result<Tree> {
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
    fn target(&self) -> (&'static str, &'static str) {
        match self.case.arch {
            Arch::X86_64 => ("bzImage", "arch/x86/boot/bzImage"),
            Arch::Arm64 => ("Image", "arch/arm64/boot/Image"),
        }
    }

    fn compile(&self, tree: &Tree) -> Result<()> {
        let kind = format!("{} {}", self.case.version, self.case.build_name());
        let minutes = match self.case.config {
            Config::Small => "8 to 25",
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

/// Runs `make`. Diagnostics pass through, and its list of files becomes a progress report.
fn run_with_progress(make: &mut Command, kind: impl fmt::Display) -> Result<()> {
    let mut make = make.stdout(Stdio::piped()).start()?;
    let output = BufReader::new(make.stdout.take().expect("stdout is piped"));
    let start = Instant::now();
    let (mut compiled, mut reported) = (0, start);
    for line in output.lines() {
        let line = line?;
        let Some(file) = line.strip_prefix("  CC ") else {
            continue;
        };
        compiled += 1;
        if reported.elapsed() >= PROGRESS_INTERVAL {
            reported = Instant::now();
            let (seconds, file) = (start.elapsed().as_secs(), file.trim());
            eprintln!("xtask: {kind} kernel: {compiled} files in {seconds} s, at {file}");
        }
    }
    ensure!(make.wait()?.success(), "the {kind} kernel did not build");
    let seconds = start.elapsed().as_secs();
    eprintln!("xtask: built the {kind} kernel in {seconds} s");
    Ok(())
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
