//! Chooses what the guest sees of the host's `/tmp`, which its own disk would otherwise hide.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Context, Result};

/// How a path reaches the guest. The values are the letters that `guest/mounts.c` reads.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Manner {
    /// A folder with a writable layer on top.
    Overlay = b'o',
    /// A file copied onto the guest's disk.
    Copy = b'c',
    /// A link to the host's read-only file or folder.
    Link = b'l',
}

/// The paths under `tmp` that a command needs.
///
/// These are the top folders that hold `dir` and each of `needed`, and the files that arguments
/// name. A folder that is merely an argument is not shared: the command may mean to measure or
/// create it on the guest's disk.
pub fn choose(
    tmp: &Path,
    dir: &Path,
    needed: &[PathBuf],
    args: &[OsString],
) -> Result<BTreeMap<PathBuf, Manner>> {
    let mut shares = BTreeMap::new();
    for path in needed.iter().map(PathBuf::as_path).chain([dir]) {
        let path = dir.join(path);
        let real = path
            .canonicalize()
            .with_context(|| format!("cannot share {}", path.display()))?;
        for top in [path, real].iter().filter_map(|path| top(tmp, path)) {
            let manner = if top.is_dir() {
                Manner::Overlay
            } else {
                Manner::Copy
            };
            shares.insert(top, manner);
        }
    }
    for arg in args {
        let file = path::absolute(dir.join(arg))?;
        let plain = !file.components().any(|part| part == Component::ParentDir);
        let file = if plain { Ok(file) } else { file.canonicalize() };
        if let Ok(file) = file
            && top(tmp, &file).is_some_and(|top| !shares.contains_key(&top))
            && file.is_file()
        {
            shares.insert(file, Manner::Copy);
        }
    }
    if dir == tmp {
        for entry in fs::read_dir(tmp)? {
            let path = entry?.path();
            if !shares.contains_key(&path) {
                shares.retain(|file, _| !file.starts_with(&path));
                shares.insert(path, Manner::Link);
            }
        }
    }
    Ok(shares)
}

/// The entry of `tmp` that is or holds `path`.
fn top(tmp: &Path, path: &Path) -> Option<PathBuf> {
    match path.strip_prefix(tmp).ok()?.components().next()? {
        Component::Normal(name) => Some(tmp.join(name)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Manner::{Copy, Link, Overlay};
    use super::*;
    use crate::files;

    fn check(dir: &str, args: &[&str], expected: &[(&str, Manner)]) {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        for file in ["home/a", "tmp/x/repo/tool", "tmp/data/input", "tmp/note"] {
            files::write(&root.join(file), "").unwrap();
        }
        let tmp = root.join("tmp");
        let args: Vec<_> = args.iter().map(OsString::from).collect();
        let shares = choose(&tmp, &root.join(dir), &[], &args).unwrap();
        let expected = expected.iter().map(|&(path, how)| (tmp.join(path), how));
        assert_eq!(shares, expected.collect());
    }

    #[test]
    fn a_folder_under_tmp_comes_with_its_surroundings() {
        check("tmp/x/repo", &["./tool"], &[("x", Overlay)]);
    }

    #[test]
    fn arguments_bring_files_but_not_folders() {
        let args = ["a", "", "../tmp/x", "../tmp/data/input", "../tmp/absent"];
        check("home", &args, &[("data/input", Copy)]);
    }

    #[test]
    fn all_of_tmp_is_seen_from_tmp_itself() {
        let expected = [("data", Link), ("note", Copy), ("x", Link)];
        check("tmp", &["note", "data/input"], &expected);
    }
}
