//! Runs `make` in a kernel tree.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Result, ensure};

use crate::case::{Arch, Case, Config};
use crate::tools::Run;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(15);

/// A source tree with cosy in it and a configured build folder, locked against other processes.
pub struct Tree {
    pub src: PathBuf,
    pub build: PathBuf,
    pub(super) case: Case,
    pub(super) _lock: File,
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

/// Runs `make`. Diagnostics pass through, and its list of files becomes a progress report.
pub(super) fn run_with_progress(make: &mut Command, kind: impl fmt::Display) -> Result<()> {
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
