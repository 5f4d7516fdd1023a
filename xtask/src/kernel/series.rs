//! Exports the patch as a series of mails for `git am`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Kernel;
use crate::tools::Run;
use crate::{cache, files, packages};

/// Begins each patch in `kernel/io_uring_cosy/series`, and is followed by its git pathspecs.
const FILES: &str = "Files: ";

struct Patch<'a> {
    paths: Vec<&'a str>,
    message: &'a str,
}

fn parse(series: &str) -> Vec<Patch<'_>> {
    let parts = series.split(FILES).skip(1);
    parts
        .filter_map(|part| part.split_once("\n\n"))
        .map(|(paths, message)| Patch {
            paths: paths.split_whitespace().collect(),
            message,
        })
        .collect()
}

impl Kernel {
    /// Writes the series into `output`, against this kernel's source. The author is git's user.
    pub fn export_series(&self, output: &Path, sign_off: bool) -> Result<()> {
        packages::require(packages::SERIES)?;
        let series = files::read_text(&cache::repo().join("kernel/io_uring_cosy/series"))?;
        let author = author(sign_off)?;
        let _tree = self.tree()?;

        // A repository of only the files that change.
        let (repo, originals) = (self.root.join("series"), self.root.join("originals"));
        files::remove(&repo)?;
        fs::create_dir_all(&repo)?;
        let git = |args: &[&str]| {
            let mut git = Command::new("git");
            git.args(["-c", &format!("user.name={}", author.0)])
                .args(["-c", &format!("user.email={}", author.1)])
                .args(args)
                .env("GIT_CONFIG_GLOBAL", "/dev/null")
                .env("GIT_CONFIG_SYSTEM", "/dev/null")
                .env("GIT_DIR", repo.join(".git"))
                .env_remove("GIT_INDEX_FILE")
                .env_remove("GIT_WORK_TREE")
                .current_dir(&repo);
            git
        };
        git(&["init"]).run_quietly()?;
        for path in files::list(&originals)? {
            files::write(&repo.join(&path), files::read(&originals.join(&path))?)?;
        }
        git(&["add", "."]).run()?;
        git(&["commit", "--message=Linux"]).run_quietly()?;
        for (path, content) in self.changes.contents(&self.root)? {
            files::write(&repo.join(path), content)?;
        }

        let patches = parse(&series);
        for patch in &patches {
            git(&["add"]).args(&patch.paths).run()?;
            git(&["commit", "--message", patch.message]).run_quietly()?;
        }
        let left = git(&["status", "--porcelain"]).read()?;
        ensure!(left.is_empty(), "no patch of the series takes:\n{left}");
        git(&["format-patch", "--quiet", "--no-signature", "-o", "mails"])
            .arg(format!("-{}", patches.len()))
            .args(sign_off.then_some("--signoff"))
            .run()?;
        for name in files::list(&repo.join("mails"))? {
            let mail = files::read(&repo.join("mails").join(&name))?;
            files::write(&output.join(&name), mail)?;
            println!("{}", output.join(name).display());
        }
        files::remove(&repo)
    }
}

/// The name and address that git has for the user. Only a sign-off needs real ones.
fn author(sign_off: bool) -> Result<(String, String)> {
    let setting = |key| {
        let value = Command::new("git").args(["config", key]).read().ok()?;
        Some(value.trim().to_owned())
    };
    let anonymous = (!sign_off).then(|| ("cosy".into(), "cosy@localhost".into()));
    (setting("user.name").zip(setting("user.email")))
        .or(anonymous)
        .context("to sign off, set git's user.name and user.email")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_has_paths_and_a_message() {
        let patches = parse("# Head\n\nFiles: a\n  b/*\n\nOne\n\nWhy.\n\nFiles: c\n\nTwo\n");
        assert_eq!(patches.len(), 2);
        assert_eq!(patches[0].paths, ["a", "b/*"]);
        assert_eq!(patches[0].message, "One\n\nWhy.\n\n");
    }
}
