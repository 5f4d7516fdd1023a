//! What the Makefile and Kconfig hold partway through the series: nothing of a later patch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::plan::{self, Patch};

/// What later patches bring.
pub struct Later<'a> {
    paths: BTreeSet<PathBuf>,
    options: Vec<&'a str>,
}

impl<'a> Later<'a> {
    pub fn new(patches: &'a [Patch]) -> Self {
        let names = patches.iter().flat_map(|patch| &patch.files);
        let options = patches.iter().flat_map(|patch| &patch.options);
        Self {
            paths: names.filter_map(|name| plan::destination(name)).collect(),
            options: options.map(String::as_str).collect(),
        }
    }

    /// The file at `path` in the kernel tree, whose content in the end is `text`.
    pub fn remove_from(&self, path: &Path, text: &str) -> String {
        match path.file_name().and_then(|name| name.to_str()) {
            Some("Makefile") => self.makefile(path, text),
            Some("Kconfig") => self.kconfig(text),
            _ => text.into(),
        }
    }

    /// Drops the objects of later sources, and lines and paragraphs that then have none.
    fn makefile(&self, path: &Path, text: &str) -> String {
        let is_object = |word: &str| word.ends_with(".o");
        let is_later = |word: &str| {
            let source = path.with_file_name(word).with_extension("c");
            is_object(word) && self.paths.contains(&source)
        };
        let emptied = |text: &str| {
            let mut objects = text.split_whitespace().filter(|word| is_object(word));
            objects.clone().next().is_some() && objects.all(is_later)
        };
        let shorten = |paragraph: &str| {
            let lines = paragraph.lines().filter(|line| !emptied(line));
            let words = |line| str::split(line, ' ').filter(|word| !is_later(word));
            Vec::from_iter(lines.map(|line| Vec::from_iter(words(line)).join(" "))).join("\n")
        };
        let paragraphs = text.split("\n\n").filter(|paragraph| !emptied(paragraph));
        Vec::from_iter(paragraphs.map(shorten)).join("\n\n") + "\n"
    }

    fn kconfig(&self, text: &str) -> String {
        let is_later = |entry: &str| self.options.contains(&entry.lines().next().unwrap_or(""));
        let entries = text.split("\nconfig ").filter(|entry| !is_later(entry));
        Vec::from_iter(entries).join("\nconfig ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn before_b(name: &str, text: &str) -> String {
        let later = [Patch {
            files: vec!["src/b.c".into()],
            options: vec!["B".into()],
            ..Patch::default()
        }];
        let path = Path::new("io_uring/cosy").join(name);
        assert_eq!(Later::new(&[]).remove_from(&path, text), text);
        Later::new(&later).remove_from(&path, text)
    }

    #[test]
    fn an_object_arrives_with_its_source() {
        let text = "# Top\n\n# A\nobj-y += a.o b.o\nobj-y += b.o\n\n# B\nobj-$(CONFIG_B) += b.o\n";
        assert_eq!(before_b("Makefile", text), "# Top\n\n# A\nobj-y += a.o\n");
    }

    #[test]
    fn an_option_arrives_with_its_entry() {
        let first = "# Top\n\nconfig A\n\thelp\n\t  One.\n\n\t  Two.\n";
        let text = format!("{first}\nconfig B\n\tbool\n");
        assert_eq!(before_b("Kconfig", &text), first);
    }
}
