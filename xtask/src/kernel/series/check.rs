//! Applies the series to a pristine tree, and builds the kernel at every patch.
//!
//! The build folder starts as a copy of the guest's, so only what the series reaches is compiled.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};

use super::git::{Author, Repo};
use crate::case::Version;
use crate::kernel::build::Kernel;
use crate::kernel::sync::COSY_DIR;
use crate::kernel::tree::Tree;
use crate::tools::Run;
use crate::{cache, files};

/// Each is on as soon as it exists. In the end they are switched off, in this order.
const OPTIONS: [&str; 2] = ["IO_URING_COSY_CHAIN", "IO_URING_COSY"];

/// checkpatch's advice that does not suit the series.
const IGNORED: &[&str] = &[
    // New files are under a MAINTAINERS entry, which comes last.
    "FILE_PATH_CHANGES",
    // One source serves 6.12 too, which has neither kmalloc_obj() nor constant sysctl tables.
    "ALLOC_WITH_SIZEOF",
    "CONST_STRUCT",
    // A macro in compat.h has the arguments that any version needs.
    "MACRO_ARG_UNUSED",
    // It wants four lines of help, whatever there is to say.
    "CONFIG_DESCRIPTION",
];

impl Kernel {
    /// Checks `mails`, which change the files `existing`, in the folder `work`.
    pub(super) fn check_series(
        &self,
        mails: &[PathBuf],
        existing: &[PathBuf],
        author: &Author,
        work: &Path,
    ) -> Result<()> {
        files::remove(work)?;
        let tree = self.pristine_copy(work)?;
        let repo = Repo::create(&tree.src, existing, author)?;
        let config = files::read_text(&tree.build.join(".config"))?;
        let check = || {
            for mail in mails {
                repo.git("am --whitespace=error").arg(mail).run_quietly()?;
                let name = mail.file_name().unwrap_or_default().to_string_lossy();
                timed(&name, || build(&tree, &config, &[], existing))?;
            }
            for count in 1..=OPTIONS.len() {
                let name = format!("without CONFIG_{}", OPTIONS[count - 1]);
                timed(&name, || build(&tree, &config, &OPTIONS[..count], existing))?;
            }
            timed("the selftests", || build_selftests(&tree))?;
            timed("checkpatch", || checkpatch(&tree, mails))
        };
        check().with_context(|| format!("the series fails in {}", work.display()))?;
        eprintln!("xtask: all {} patches apply and build", mails.len());
        files::remove(work)
    }

    /// A fresh source in `work`, with those of the guest's objects that are right for it.
    fn pristine_copy(&self, work: &Path) -> Result<Tree> {
        let tree = Tree {
            case: self.case,
            _lock: cache::lock(work)?,
            src: work.join("src"),
            build: work.join("build"),
        };
        self.source.unpack(&tree.src)?;
        // Any build will do, and bringing it up to date could outdate another checkout's.
        let (src, build) = (
            self.root.join("src"),
            self.root.join(self.case.build_name()),
        );
        if !build.join("vmlinux").exists() {
            self.tree()?;
        }
        let lock = cache::lock(&self.root)?;
        Command::new("cp")
            .args(["--archive", "--reflink=auto"])
            .args([&build, &tree.build])
            .run()?;
        // Objects that were made of patched files must look older than the pristine ones.
        for path in files::list(&self.root.join("originals"))? {
            File::open(tree.src.join(path))?.set_modified(SystemTime::now())?;
        }
        drop(lock);
        let moves = [(&src, &tree.src), (&build, &tree.build)]
            .map(|(old, new)| (old.display().to_string(), new.display().to_string()));
        relocate(&tree.build, &moves)?;
        Ok(tree)
    }
}

/// Changes the paths in kbuild's records of commands, so that it finds the commands unchanged.
fn relocate(dir: &Path, moves: &[(String, String)]) -> Result<()> {
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            relocate(&path, moves)?;
        } else if path.extension() == Some("cmd".as_ref()) {
            let (modified, text) = (entry.metadata()?.modified()?, files::read_text(&path)?);
            let text = (moves.iter()).fold(text, |text, (old, new)| text.replace(old, new));
            fs::write(&path, text)?;
            File::open(&path)?.set_modified(modified)?;
        }
    }
    Ok(())
}

fn timed(name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let start = Instant::now();
    work().with_context(|| name.to_owned())?;
    eprintln!("xtask: passed in {} s: {name}", start.elapsed().as_secs());
    Ok(())
}

/// Links `vmlinux` with `config`, less the options `off`. A warning in a changed file fails.
fn build(tree: &Tree, config: &str, off: &[&str], existing: &[PathBuf]) -> Result<()> {
    let is_on = |config: &str, option| config.contains(&format!("\nCONFIG_{option}=y\n"));
    let mut wanted = config.to_owned();
    for option in off {
        wanted = wanted.replace(
            &format!("\nCONFIG_{option}=y\n"),
            &format!("\n# CONFIG_{option} is not set\n"),
        );
    }
    files::write(&tree.build.join(".config"), wanted)?;
    tree.make().arg("olddefconfig").run_quietly()?;
    let config = files::read_text(&tree.build.join(".config"))?;
    let kconfig = fs::read_to_string(tree.src.join(COSY_DIR).join("Kconfig")).unwrap_or_default();
    for option in OPTIONS {
        let on = kconfig.contains(&format!("config {option}\n")) && !off.contains(&option);
        let state = if on { "on" } else { "off" };
        ensure!(
            is_on(&config, option) == on,
            "CONFIG_{option} should be {state}"
        );
    }

    let (built, output) = tree.make().arg("vmlinux").capture()?;
    let is_ours = |line: &str| {
        let line = line.replace(&*tree.src.to_string_lossy(), "");
        line.contains("cosy")
            || existing
                .iter()
                .any(|p| line.contains(&*p.to_string_lossy()))
    };
    let warned = (output.lines()).any(|line| line.contains("warning:") && is_ours(line));
    ensure!(built && !warned, "\n{}", output.trim_end());
    let compiled = output.lines().filter(|line| line.starts_with("  CC "));
    eprintln!("xtask: compiled {} files", compiled.count());
    Ok(())
}

/// Builds them as their users do, against the exported headers.
fn build_selftests(tree: &Tree) -> Result<()> {
    tree.make().arg("headers").run_quietly()?;
    tree.make()
        .args(["-C", "tools/testing/selftests", "TARGETS=io_uring"])
        .args(["FORCE_TARGETS=1", "USERCFLAGS=-Werror"])
        .run_quietly()
}

fn checkpatch(tree: &Tree, mails: &[PathBuf]) -> Result<()> {
    Command::new(tree.src.join("scripts/checkpatch.pl"))
        .args([
            "--quiet",
            "--terse",
            "--show-types",
            "--no-signoff",
            "--no-summary",
        ])
        .arg(format!("--ignore={}", IGNORED.join(",")))
        // That version's script wants an older form of Assisted-by.
        .args((tree.case.version == Version::V6_12).then_some("--ignore=BAD_SIGN_OFF"))
        .args(mails)
        .current_dir(&tree.src)
        .run_quietly()
}
