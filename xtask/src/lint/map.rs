//! Checks that the map in `docs/architecture.md` is the repository's.
//!
//! A row of the map begins with a folder. Any other `name/` in the row lies in that folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files;

const PAGE: &str = "docs/architecture.md";
const HEADING: &str = "\n## The tree\n";
/// A folder with a file of one of these kinds holds source.
const SOURCE: &[&str] = &["rs", "c", "h", "patch", "config", "fio"];
/// The page also names each C file in here.
const KERNEL: &str = "kernel/io_uring_cosy/src";

pub fn check(repo: &Path) -> Result<()> {
    let page = files::read_text(&repo.join(PAGE))?;
    let named = folders_in(&page).with_context(|| format!("{PAGE} has no map"))?;
    let mut faults = BTreeSet::new();
    for file in sources(repo)? {
        let (folder, name) = (file.parent().unwrap_or(&file), file.file_name());
        let name = name.unwrap_or_default().to_string_lossy();
        if !named.contains(folder) {
            faults.insert(format!("lacks {}/", folder.display()));
        }
        if folder == Path::new(KERNEL)
            && name.ends_with(".c")
            && !page.contains(&format!("`{name}`"))
        {
            faults.insert(format!("lacks {}", file.display()));
        }
    }
    let gone = named.iter().filter(|folder| !repo.join(folder).is_dir());
    faults.extend(gone.map(|folder| format!("names {}, which is no folder", folder.display())));
    let faults = Vec::from_iter(faults).join("\n  ");
    ensure!(faults.is_empty(), "{PAGE}\n  {faults}");
    Ok(())
}

fn folders_in(page: &str) -> Option<BTreeSet<PathBuf>> {
    let map = page.split_once(HEADING)?.1.split("\n## ").next()?;
    let mut folders = BTreeSet::new();
    for row in map.lines().filter(|line| line.starts_with("| `")) {
        let mut quoted = row.split('`').skip(1).step_by(2);
        let folder = Path::new(quoted.next()?);
        let inner = quoted.filter(|name| name.ends_with('/'));
        folders.extend(inner.map(|name| folder.join(name)).chain([folder.into()]));
    }
    Some(folders)
}

fn sources(repo: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(repo)? {
        let (top, dir) = entry.map(|it| (PathBuf::from(it.file_name()), it.path()))?;
        let is_hidden = top.to_string_lossy().starts_with('.');
        // cargo marks its output, whatever the folder is called.
        let is_output = top == Path::new("target") || dir.join("CACHEDIR.TAG").exists();
        if dir.is_dir() && !is_hidden && !is_output {
            found.extend(files::list(&dir)?.iter().map(|file| top.join(file)));
        }
    }
    found.retain(|file| (file.extension()).is_some_and(|it| SOURCE.iter().any(|&kind| it == kind)));
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_folder_or_kernel_file_and_a_folder_that_is_gone_all_fail() {
        let repo = tempfile::tempdir().unwrap();
        let write = |path: &str, text| files::write(&repo.path().join(path), text).unwrap();
        let page = "# A\n## The tree\n| `a` | `b/` and `c/d/`, but not `e` |\n\
                    | `kernel/io_uring_cosy/src` | |\n## More\n| `f` | `x.c` |\n";
        write(PAGE, page);
        let kernel = ["x.c", "y.c"].map(|name| format!("{KERNEL}/{name}"));
        for file in ["a/x.rs", "a/b/x.c", "a/c/d/x.h", "target/x.rs", &kernel[0]] {
            write(file, "");
        }
        check(repo.path()).unwrap();

        for file in ["a/e/x.rs", "f/x.rs", &kernel[1]] {
            write(file, "");
        }
        files::remove(&repo.path().join("a/b")).unwrap();
        let expected = "docs/architecture.md\n  lacks a/e/\n  lacks f/\n  \
                        lacks kernel/io_uring_cosy/src/y.c\n  names a/b/, which is no folder";
        assert_eq!(check(repo.path()).unwrap_err().to_string(), expected);
    }
}
