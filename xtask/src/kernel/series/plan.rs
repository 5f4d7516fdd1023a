//! Reads `kernel/io_uring_cosy/series`, and gives each file to its patch.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::files;
use crate::kernel::sync::COSY_DIR;

/// Begins each patch, and is followed by patterns for its files.
const FILES: &str = "\nFiles: ";
/// May follow those, with the Kconfig options that the patch brings.
const OPTIONS: &str = "\nOptions: ";

const COVER_LETTER: &str = "upstream/cover-letter";

/// One commit of the series.
#[derive(Debug, Default)]
pub struct Patch {
    /// Its files, as paths under `kernel/io_uring_cosy`.
    pub files: Vec<String>,
    pub options: Vec<String>,
    pub message: String,
}

/// The series for one kernel version.
pub struct Plan {
    pub dir: PathBuf,
    pub version: String,
    pub cover_letter: String,
    pub patches: Vec<Patch>,
}

impl Plan {
    /// Reads a folder laid out as `kernel/io_uring_cosy`.
    pub fn read(dir: &Path, version: &str) -> Result<Self> {
        let mut names = Vec::new();
        for folder in ["hooks", "include", "src", "upstream"] {
            let inner = files::list(&dir.join(folder))?;
            names.extend(inner.iter().map(|p| format!("{folder}/{}", p.display())));
        }
        names.retain(|name| name != COVER_LETTER);
        let series = dir.join("series");
        let patches = divide(&files::read_text(&series)?, &names, version);
        Ok(Self {
            dir: dir.into(),
            version: version.into(),
            cover_letter: for_version(&files::read_text(&dir.join(COVER_LETTER))?, version),
            patches: patches.with_context(|| format!("in {}", series.display()))?,
        })
    }
}

/// Where a file goes in the kernel tree. Returns `None` for a diff, which is applied instead.
pub fn destination(name: &str) -> Option<PathBuf> {
    if name.ends_with(".patch") {
        return None;
    }
    Some(match name.split_once('/')? {
        ("src", rest) => Path::new(COSY_DIR).join(rest),
        ("upstream", rest) => rest.replace("/dot.", "/.").into(),
        _ => name.into(),
    })
}

/// The patches that have files for `version`. Each of `names` must go to exactly one.
fn divide(series: &str, names: &[String], version: &str) -> Result<Vec<Patch>> {
    let mut patches: Vec<Patch> = Vec::new();
    for part in series.split(FILES).skip(1) {
        let (head, message) = (part.split_once("\n\n"))
            .with_context(|| format!("the patch of {} has no message", part.trim()))?;
        let (patterns, options) = head.split_once(OPTIONS).unwrap_or((head, ""));
        let mut patch = Patch {
            options: options.split_whitespace().map(String::from).collect(),
            message: for_version(message, version),
            ..Patch::default()
        };
        for pattern in patterns.split_whitespace() {
            let before = patch.files.len();
            let matching = names.iter().filter(|name| matches(pattern, name));
            patch.files.extend(matching.cloned());
            ensure!(patch.files.len() > before, "no file matches {pattern}");
        }
        patches.push(patch);
    }
    for name in names {
        let taken = patches.iter().flat_map(|patch| &patch.files);
        match taken.filter(|file| *file == name).count() {
            0 => bail!("no patch takes {name}; add it to a line that begins with `Files:`"),
            1 => {}
            _ => bail!("more than one pattern matches {name}"),
        }
    }
    let hooks = format!("hooks/{version}/");
    for patch in &mut patches {
        (patch.files).retain(|name| !name.starts_with("hooks/") || name.starts_with(&hooks));
    }
    patches.retain(|patch| !patch.files.is_empty());
    Ok(patches)
}

/// A pattern may have one `*`, which stands for any part of one name in the path.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, end)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let middle = name.strip_prefix(start).and_then(|n| n.strip_suffix(end));
    middle.is_some_and(|middle| !middle.contains('/'))
}

/// Drops each paragraph whose first line is `Only VERSION:` for another version.
fn for_version(text: &str, version: &str) -> String {
    let paragraphs = text.trim_end().split("\n\n").filter_map(|paragraph| {
        let marked = paragraph.strip_prefix("Only ").and_then(|rest| {
            let (only, rest) = rest.split_once(":\n")?;
            only.parse::<f32>().is_ok().then_some((only, rest))
        });
        marked.map_or(Some(paragraph), |(only, rest)| {
            (only == version).then_some(rest)
        })
    });
    Vec::from_iter(paragraphs).join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache;

    const SERIES: &str = "# Head\n\nFiles: hooks/*/1.patch\n\nOne\n\nWhy.\n\n\
                          Files: src/a.c\n  src/b*\nOptions: B\n\nTwo\n\nOnly 6.12:\nOld.\n\nAll.\n";

    fn divided(names: &str, version: &str) -> Result<Vec<Patch>> {
        let names = Vec::from_iter(names.split(' ').map(String::from));
        divide(SERIES, &names, version)
    }

    #[test]
    fn a_version_has_its_own_patches_and_paragraphs() {
        let names = "hooks/6.12/1.patch src/a.c src/b.c src/b.h";
        let old = divided(names, "6.12").unwrap();
        assert_eq!(old[0].files, ["hooks/6.12/1.patch"]);
        assert_eq!(old[0].message, "One\n\nWhy.");
        assert_eq!(old[1].message, "Two\n\nOld.\n\nAll.");

        let new = divided(names, "7.3").unwrap();
        assert_eq!(new.len(), 1);
        assert_eq!(new[0].files, ["src/a.c", "src/b.c", "src/b.h"]);
        assert_eq!(new[0].options, ["B"]);
        assert_eq!(new[0].message, "Two\n\nAll.");
    }

    #[test]
    fn files_and_patterns_must_pair_off() {
        let error = |names| divided(names, "7.3").unwrap_err().to_string();
        let stray = error("hooks/7.3/1.patch src/a.c src/b.c src/b/c.c");
        assert!(stray.starts_with("no patch takes src/b/c.c"), "{stray}");
        assert_eq!(error("hooks/7.3/1.patch src/a.c"), "no file matches src/b*");

        let twice = divide("\nFiles: a*\n\nOne\n\nFiles: a\n\nTwo", &["a".into()], "");
        let twice = twice.unwrap_err().to_string();
        assert_eq!(twice, "more than one pattern matches a");
    }

    #[test]
    fn every_file_of_the_checkout_has_its_patch() {
        Plan::read(&cache::repo().join("kernel/io_uring_cosy"), "7.3").unwrap();
    }
}
