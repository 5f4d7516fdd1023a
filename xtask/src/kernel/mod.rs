//! Builds the patched kernel in the cache.

mod config;
mod deb;
mod series;
mod source;
mod sync;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Result, ensure};

use crate::tools::Run;
use crate::{cache, files, packages};
use source::Source;
use sync::Changes;

/// Where cosy's own files go in the kernel tree.
pub const COSY_DIR: &str = "io_uring/cosy";

/// How many finished images each source version keeps.
const IMAGES_KEPT: usize = 32;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(15);

/// Which of the two kernels.
#[derive(Clone, Copy, PartialEq)]
pub enum Flavor {
    /// Small and fast. Benchmarks run on this one.
    Guest,
    /// With KASAN, lockdep, kmemleak and fault injection.
    Debug,
}

impl fmt::Display for Flavor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Guest => "guest",
            Self::Debug => "debug",
        })
    }
}

/// A source tree with cosy in it and a configured build folder, locked against other processes.
pub struct Tree {
    pub src: PathBuf,
    pub build: PathBuf,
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
        make
    }
}

/// All that decides what a kernel image holds.
pub struct Kernel {
    flavor: Flavor,
    source: Source,
    changes: Changes,
    fragments: Vec<String>,
    root: PathBuf,
}

impl Kernel {
    /// The kernel that the checkout describes now, on `source` or else on Debian's source.
    pub fn new(flavor: Flavor, source: Option<&Path>) -> Result<Self> {
        let source = Source::find(source)?;
        Ok(Self {
            flavor,
            changes: Changes::read(&cache::repo().join("kernel/io_uring_cosy"))?,
            fragments: config::fragments(flavor)?,
            root: cache::dir()?.join(&source.name),
            source,
        })
    }

    /// Brings the cached tree up to date, short of compiling it.
    pub fn tree(&self) -> Result<Tree> {
        let changes = self.changes.with_warnings_as_errors();
        let tree = self.unconfigured(&self.flavor.to_string(), &changes)?;
        config::configure(&tree, &self.fragments, &changes.kconfig())?;
        Ok(tree)
    }

    /// The source with `changes`, and the build folder called `build`.
    fn unconfigured(&self, build: &str, changes: &Changes) -> Result<Tree> {
        packages::require(packages::KERNEL)?;
        let tree = Tree {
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
        let image = images.join(format!("{}-{key}", self.flavor));
        if image.exists() {
            return Ok(image);
        }
        let tree = self.tree()?;
        if !image.exists() {
            self.compile(&tree)?;
            let partial = images.join("partial");
            let built = files::read(&tree.build.join("arch/x86/boot/bzImage"))?;
            files::write(&partial, built)?;
            fs::rename(partial, &image)?;
            remove_old_images(&images)?;
        }
        Ok(image)
    }

    fn compile(&self, tree: &Tree) -> Result<()> {
        let flavor = self.flavor;
        if tree.build.join("vmlinux").exists() {
            eprintln!("xtask: updating the {flavor} kernel");
        } else {
            eprintln!(
                "xtask: building the {flavor} kernel, which takes 8 to 15 minutes on 2 cores"
            );
        }
        run_with_progress(tree.make().arg("bzImage"), flavor)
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
