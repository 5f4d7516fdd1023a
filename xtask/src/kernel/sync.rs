//! Puts cosy into a kernel tree, touching only files whose content changes.
//!
//! Beside `src`, the file `installed` lists every path that we have written, and `originals`
//! keeps those that existed before, so any later version of the patch starts from clean files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::case::Version;
use crate::files;
use crate::tools::Run;

/// Contents, by path in the kernel tree.
type Contents = BTreeMap<PathBuf, Vec<u8>>;

/// All that cosy changes in a kernel tree, read from the checkout at one moment.
#[derive(Clone, Hash)]
pub struct Changes {
    patch: String,
    added: Contents,
}

/// Where cosy's own files go in the kernel tree.
pub const COSY_DIR: &str = "io_uring/cosy";

impl Changes {
    /// Reads the changes to this version from a folder laid out as `kernel/io_uring_cosy`.
    pub fn read(dir: &Path, version: Version) -> Result<Self> {
        let mut added = Contents::new();
        for (from, to) in [("src", COSY_DIR), ("include", "include")] {
            for path in files::list(&dir.join(from))? {
                let content = files::read(&dir.join(from).join(&path))?;
                added.insert(Path::new(to).join(path), content);
            }
        }
        let hooks = dir.join(format!("hooks/{version}"));
        let mut names = files::list(&hooks)?;
        names.sort();
        let read = |name: &PathBuf| files::read_text(&hooks.join(name));
        let patch = names.iter().map(read).collect::<Result<_>>()?;

        Ok(Self { patch, added })
    }

    /// Right for a test build. In the patch itself it would break on every new compiler.
    pub fn with_warnings_as_errors(&self) -> Self {
        let mut changes = self.clone();
        let makefile = Path::new(COSY_DIR).join("Makefile");
        if let Some(makefile) = changes.added.get_mut(&makefile) {
            makefile.extend(b"\nccflags-y += -Werror\n");
        }
        changes
    }

    /// The parts that can change the kernel's configuration.
    pub fn kconfig(&self) -> Vec<&[u8]> {
        let added = self.added.iter().filter(|(p, _)| p.ends_with("Kconfig"));
        let sections = self.patch.split("\n+++ ");
        let patched = sections.filter(|s| s.lines().next().is_some_and(|l| l.contains("Kconfig")));
        added
            .map(|(_, content)| content.as_slice())
            .chain(patched.map(str::as_bytes))
            .collect()
    }

    /// Makes `root/src` the original source with exactly these changes.
    pub fn apply(&self, root: &Path) -> Result<()> {
        let (src, originals) = (root.join("src"), root.join("originals"));
        let manifest = root.join("installed");
        let listed = fs::read_to_string(&manifest).unwrap_or_default();
        let mut ours: BTreeSet<PathBuf> = listed.lines().map(PathBuf::from).collect();

        // Both records are complete before `src` changes, so an interruption loses nothing.
        for path in self.patched().chain(self.added.keys().cloned()) {
            if ours.insert(path.clone()) && src.join(&path).exists() {
                files::write(&originals.join(&path), files::read(&src.join(&path))?)?;
            }
        }
        let lines: String = ours.iter().map(|p| format!("{}\n", p.display())).collect();
        files::write(&manifest, lines)?;

        let staged = root.join("staged");
        self.stage(&originals, &staged)?;
        for path in &ours {
            match self.added.get(path) {
                Some(content) => files::write(&src.join(path), content)?,
                None if staged.join(path).exists() => {
                    files::write(&src.join(path), files::read(&staged.join(path))?)?;
                }
                None => files::remove(&src.join(path))?,
            }
        }
        files::remove(&staged)
    }

    /// The files of the unpatched kernel that the hooks change.
    pub fn hooked(&self) -> Vec<PathBuf> {
        let lines = self.patch.lines();
        let old = lines.filter_map(|line| line.strip_prefix("--- a/")?.split('\t').next());
        let old: BTreeSet<_> = old.map(PathBuf::from).collect();
        old.into_iter().collect()
    }

    /// Fails unless the hooks apply to the files in `unpatched`. Uses the folder `scratch`.
    pub fn check(&self, unpatched: &Path, scratch: &Path) -> Result<()> {
        let originals = scratch.join("originals");
        for path in self.hooked() {
            files::write(&originals.join(&path), files::read(&unpatched.join(&path))?)?;
        }
        let result = self.stage(&originals, &scratch.join("staged"));
        files::remove(scratch).and(result)
    }

    /// Fills `staged` with the originals, and patches them there.
    fn stage(&self, originals: &Path, staged: &Path) -> Result<()> {
        files::remove(staged)?;
        fs::create_dir_all(originals)?;
        for path in files::list(originals)? {
            files::write(&staged.join(&path), files::read(&originals.join(&path))?)?;
        }
        files::write(&staged.join("hooks.patch"), &self.patch)?;
        Command::new("patch")
            .args(["-p1", "--force", "--input=hooks.patch"])
            .current_dir(staged)
            .run_quietly()
            .context("the hooks do not apply to this kernel")
    }

    fn patched(&self) -> impl Iterator<Item = PathBuf> {
        self.patch.lines().filter_map(|line| {
            let name = line.strip_prefix("+++ ")?.split('\t').next()?;
            let (_, path) = name.split_once('/').filter(|_| name != "/dev/null")?;
            Some(path.into())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tempfile::TempDir;

    fn changes(file: &str, from: &str, to: &str, added: &[&str]) -> Changes {
        Changes {
            patch: format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-{from}\n+{to}\n"),
            added: added.iter().map(|p| (p.into(), b"new".into())).collect(),
        }
    }

    fn tree() -> TempDir {
        let root = TempDir::new().unwrap();
        files::write(&root.path().join("src/one.c"), "one\n").unwrap();
        files::write(&root.path().join("src/two.c"), "two\n").unwrap();
        root
    }

    fn content(root: &TempDir, path: &str) -> Option<String> {
        fs::read_to_string(root.path().join("src").join(path)).ok()
    }

    #[test]
    fn a_new_version_undoes_the_old_one() {
        let root = tree();
        let old = changes("one.c", "one", "1", &["cosy/old.c"]);
        old.apply(root.path()).unwrap();
        assert_eq!(content(&root, "one.c").unwrap(), "1\n");
        assert_eq!(content(&root, "cosy/old.c").unwrap(), "new");

        changes("two.c", "two", "2", &[])
            .apply(root.path())
            .unwrap();
        assert_eq!(content(&root, "one.c").unwrap(), "one\n");
        assert_eq!(content(&root, "two.c").unwrap(), "2\n");
        assert_eq!(content(&root, "cosy/old.c"), None);
    }

    #[test]
    fn unchanged_files_keep_their_mtime() {
        let root = tree();
        let changes = changes("one.c", "one", "1", &["cosy/new.c"]);
        changes.apply(root.path()).unwrap();
        let open = |path| fs::File::open(root.path().join("src").join(path)).unwrap();
        let written = ["one.c", "cosy/new.c"];
        for path in written {
            open(path).set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        changes.apply(root.path()).unwrap();
        for path in written {
            let modified = open(path).metadata().unwrap().modified().unwrap();
            assert_eq!(modified, std::time::UNIX_EPOCH);
        }
    }

    #[test]
    fn a_check_finds_a_misfit_and_changes_nothing() {
        let root = tree();
        let (src, scratch) = (root.path().join("src"), root.path().join("scratch"));
        let check = |from| changes("one.c", from, "1", &[]).check(&src, &scratch);
        assert!(check("one").is_ok() && check("other").is_err());
        assert_eq!(content(&root, "one.c").unwrap(), "one\n");
    }

    #[test]
    fn a_patch_that_does_not_fit_changes_nothing() {
        let root = tree();
        let misfit = changes("one.c", "other", "1", &["cosy/new.c"]);
        assert!(misfit.apply(root.path()).is_err());
        assert_eq!(content(&root, "one.c").unwrap(), "one\n");
        assert_eq!(content(&root, "cosy/new.c"), None);
    }
}
