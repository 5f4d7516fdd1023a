//! Exports the patch as a series of mails for `git am`.

mod check;
mod git;
mod one_version;
mod partial;
mod plan;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::build::Kernel;
use crate::case::Version;
use crate::tools::Run;
use crate::{cache, files, packages};
use git::{Author, Repo};
use partial::Later;
use plan::Plan;

/// The kernel asks that code from language models says so.
const TRAILER: &str = "Assisted-by: LLM sparse";
/// Ends each mail, and tells those of an earlier export from the user's own.
const SIGNATURE: &str = "cargo xtask series";
/// It does not end in `.patch`, since `git am *.patch` would stop at it.
const COVER_LETTER: &str = "0000-cover-letter.eml";

/// How to export the series.
#[derive(clap::Args)]
pub struct SeriesOptions {
    /// The version of Linux [default: that of --source, else 6.12]
    #[arg(long, value_name = "VERSION")]
    pub kernel: Option<Version>,
    /// The folder to write to
    #[arg(long, short, value_name = "DIR", default_value = "target/series")]
    output: PathBuf,
    /// Add a Signed-off-by line for git's user
    #[arg(long)]
    signoff: bool,
    /// Also apply it to a pristine tree, and build the kernel at every patch
    #[arg(long)]
    check: bool,
}

impl Kernel {
    /// Writes the series against this kernel's source. The author is git's user.
    pub fn export_series(&self, options: &SeriesOptions) -> Result<()> {
        packages::require(packages::SERIES)?;
        let dir = cache::repo().join("kernel/io_uring_cosy");
        let plan = Plan::read(&dir, &self.case.version.to_string())?;
        let author = Author::find(options.signoff)?;
        let existing = existing_files(&plan)?;

        let scratch = self.root.join("series");
        let _lock = cache::lock(&scratch)?;
        let work = scratch.join("export");
        files::remove(&work)?;
        let pristine = self.source.excerpt(&existing)?;
        for path in &existing {
            files::write(
                &work.join("src").join(path),
                files::read(&pristine.join(path))?,
            )?;
        }
        let repo = Repo::create(&work.join("src"), &existing, &author)?;
        commit(&plan, &repo)?;
        format(&plan, &repo, options.signoff, &work.join("mails"))?;
        let mut mails = deliver(&work.join("mails"), &options.output)?;
        files::remove(&work)?;

        if options.check {
            mails.retain(|mail| !mail.ends_with(COVER_LETTER));
            self.check_series(&mails, &existing, &author, &scratch.join("check"))?;
        }
        Ok(())
    }
}

/// The files of the kernel that the diffs change.
fn existing_files(plan: &Plan) -> Result<Vec<PathBuf>> {
    let mut paths = BTreeSet::new();
    let names = plan.patches.iter().flat_map(|patch| &patch.files);
    for name in names.filter(|name| plan::destination(name).is_none()) {
        let diff = files::read_text(&plan.dir.join(name))?;
        let old = diff.lines().filter_map(|line| line.strip_prefix("--- a/"));
        paths.extend(old.filter_map(|name| Some(PathBuf::from(name.split('\t').next()?))));
    }
    Ok(Vec::from_iter(paths))
}

/// Makes a commit of each patch.
fn commit(plan: &Plan, repo: &Repo) -> Result<()> {
    let mut added = Vec::new();
    for (index, patch) in plan.patches.iter().enumerate() {
        for name in &patch.files {
            let text = files::read_text(&plan.dir.join(name))?;
            match plan::destination(name) {
                Some(path) => {
                    let settled = one_version::settle(&text, &plan.version);
                    added.push((path, settled.with_context(|| format!("in {name}"))?));
                }
                None => apply(&text, repo)
                    .with_context(|| format!("{name} does not apply to this kernel"))?,
            }
        }
        let later = Later::new(&plan.patches[index + 1..]);
        for (path, text) in &added {
            files::write(&repo.tree.join(path), later.remove_from(path, text))?;
        }
        repo.git("add --all --force").run()?;
        repo.git("commit --message")
            .arg(format!("{}\n\n{TRAILER}", patch.message))
            .run_quietly()?;
    }
    Ok(())
}

fn apply(diff: &str, repo: &Repo) -> Result<()> {
    let input = repo.tree.with_extension("patch");
    files::write(&input, diff.replace("@AUTHOR@", &repo.author.to_string()))?;
    Command::new("patch")
        .args(["-p1", "--force", "--no-backup-if-mismatch", "--input"])
        .arg(input)
        .current_dir(&repo.tree)
        .run_quietly()
}

/// Writes the commits and the cover letter into `mails`.
fn format(plan: &Plan, repo: &Repo, sign_off: bool, mails: &Path) -> Result<()> {
    repo.git("format-patch --quiet --cover-letter --rfc -o")
        .arg(mails)
        .arg(format!("--signature={SIGNATURE}"))
        .arg(format!("-{}", plan.patches.len()))
        .args(sign_off.then_some("--signoff"))
        .run()?;
    let (subject, body) = (plan.cover_letter.split_once("\n\n"))
        .context("the cover letter needs a subject, an empty line and a body")?;
    let template = mails.join("0000-cover-letter.patch");
    let letter = files::read_text(&template)?
        .replace("*** SUBJECT HERE ***", subject)
        .replace("*** BLURB HERE ***", body);
    files::write(&mails.join(COVER_LETTER), letter)?;
    files::remove(&template)
}

/// Puts `mails` into `output` in place of an earlier export, and returns their new paths.
fn deliver(mails: &Path, output: &Path) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(output).with_context(|| format!("cannot create {}", output.display()))?;
    let names = files::list(mails)?;
    for entry in fs::read_dir(output)? {
        let (entry, ending) = (entry?, format!("-- \n{SIGNATURE}\n\n"));
        let path = entry.path();
        if path.extension() != Some("patch".as_ref()) || names.contains(&entry.file_name().into()) {
            continue;
        }
        if files::read(&path)?.ends_with(ending.as_bytes()) {
            files::remove(&path)?;
        } else {
            eprintln!("xtask: {} is no part of this series", path.display());
        }
    }
    let write = |name: &PathBuf| {
        let path = output.join(name);
        files::write(&path, files::read(&mails.join(name))?)?;
        println!("{}", path.display());
        Ok(path.canonicalize()?)
    };
    names.iter().map(write).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(dir: &Path) -> Plan {
        let diff = |from, to| format!("--- a/old\n+++ b/old\n@@ -1 +1 @@\n-{from}\n+{to}\n");
        let series = "\nFiles: hooks/*/1.patch src/a.c src/Makefile include/a.h\n\nOne\n\n\
                      Files: upstream/2.patch src/b.c\n\nTwo\n";
        for (name, text) in [
            ("series", series),
            ("upstream/cover-letter", "Title\n\nWhy.\n"),
            ("hooks/7.3/1.patch", &diff("0", "1")),
            ("upstream/2.patch", &diff("1", "@AUTHOR@")),
            ("include/a.h", "a\n"),
            ("src/a.c", "a\n"),
            ("src/b.c", "b\n"),
            ("src/Makefile", "obj-y += a.o b.o\n"),
        ] {
            files::write(&dir.join(name), text).unwrap();
        }
        Plan::read(dir, "7.3").unwrap()
    }

    #[test]
    fn the_mails_apply_in_turn_and_replace_an_earlier_export() {
        let dir = tempfile::tempdir().unwrap();
        let (plan, author) = (plan(&dir.path().join("cosy")), Author::find(false).unwrap());
        let repo = |name| {
            let tree = dir.path().join(name);
            files::write(&tree.join("old"), "0\n").unwrap();
            Repo::create(&tree, &existing_files(&plan).unwrap(), &author).unwrap()
        };
        let (ours, theirs) = (repo("ours"), repo("theirs"));
        let (mails, output) = (dir.path().join("mails"), dir.path().join("output"));
        commit(&plan, &ours).unwrap();
        format(&plan, &ours, false, &mails).unwrap();
        let earlier = files::read(&mails.join("0002-Two.patch")).unwrap();
        files::write(&output.join("0003-Gone.patch"), earlier).unwrap();
        files::write(&output.join("own.patch"), "own").unwrap();
        let mails = deliver(&mails, &output).unwrap();
        assert!(output.join("own.patch").exists() && !output.join("0003-Gone.patch").exists());

        let letter = files::read_text(&mails[0]).unwrap();
        assert!(letter.contains(" 0/2] Title\n\nWhy.\n"), "{letter}");
        let after = |mail| {
            theirs.git("am").arg(mail).run_quietly().unwrap();
            ["old", "io_uring/cosy/Makefile"]
                .map(|path| files::read_text(&theirs.tree.join(path)).unwrap())
        };
        assert_eq!(after(&mails[1]), ["1\n", "obj-y += a.o\n"]);
        let maintainer = format!("{author}\n");
        assert_eq!(after(&mails[2]), [&maintainer, "obj-y += a.o b.o\n"]);
    }
}
