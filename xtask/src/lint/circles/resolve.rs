//! Follows the names in a crate's modules to the files that they come from.
//!
//! A path need only be followed to the module that has its item. If that is a re-export, the module
//! has a link of its own to where the item comes from.

use std::collections::BTreeSet;
use std::path::Path;

use super::modules::{Modules, Name};
use crate::lint::graph::Graph;

/// Adds what each file of the crate depends on.
pub fn add_links(modules: &Modules, graph: &mut Graph) {
    for (name, module) in modules {
        let mut link = |shown: String, follow: &dyn Fn(&mut Search)| {
            let mut search = Search {
                modules,
                files: BTreeSet::new(),
                open: Vec::new(),
            };
            follow(&mut search);
            for file in search.files {
                graph.add(&module.file, file, &shown);
            }
        };
        for path in &module.paths {
            link(path.join("::"), &|search| _ = search.follow(name, path));
        }
        for path in &module.globs {
            link(path[..path.len() - 1].join("::") + "::*", &|search| {
                let sources = search.follow(name, path);
                search
                    .files
                    .extend(sources.iter().map(|source| &*search.modules[source].file));
            });
        }
        for called in module.called_macros.difference(&module.defined_macros) {
            if !module.imports.iter().any(|(import, _)| import == called) {
                link(format!("{called}!"), &|search| {
                    _ = search.find_macro(called)
                });
            }
        }
    }
}

/// The way of one name.
struct Search<'a> {
    modules: &'a Modules,
    /// The files that it has led through.
    files: BTreeSet<&'a Path>,
    /// The look-ups that have not ended. Imports may lead back to one.
    open: Vec<Name>,
}

impl Search<'_> {
    /// Follows `path` as module `from` has it. Gives the modules that it may name.
    fn follow(&mut self, from: &Name, path: &[String]) -> Vec<Name> {
        let mut places = vec![from.clone()];
        for (index, segment) in path.iter().enumerate() {
            let is_last = index + 1 == path.len();
            let step = |at: &Name| match segment.as_str() {
                "crate" => vec![Name::new()],
                "super" => Vec::from_iter(at.split_last().map(|(_, parent)| parent.into())),
                "self" => vec![at.clone()],
                _ => self.look_up(at, segment, is_last),
            };
            places = places.iter().flat_map(step).collect();
        }
        places
    }

    /// Gives the modules that `name` may mean in module `at`.
    fn look_up(&mut self, at: &Name, name: &String, is_last: bool) -> Vec<Name> {
        let (module, child) = (&self.modules[at], [&at[..], &[name.into()]].concat());
        let imports = module.imports.iter().filter(|(import, _)| import == name);
        let mut imports = imports.map(|(_, path)| path).peekable();
        let is_imported = imports.peek().is_some();
        if self.modules.contains_key(&child) {
            // A function can share its name with a module.
            if is_last && (is_imported || module.functions.contains(name)) {
                self.files.insert(&module.file);
            }
            return vec![child];
        }
        // `#[macro_export]` puts a macro into the root, whichever file has it.
        if self.open.contains(&child)
            || at.is_empty() && is_last && !is_imported && self.find_macro(name)
        {
            return Vec::new();
        }
        self.files.insert(&module.file);
        self.open.push(child);
        // The files on these ways are the links of `at`, and no business of this name.
        let files = std::mem::take(&mut self.files);
        let mut found = Vec::from_iter(imports.flat_map(|path| self.follow(at, path)));
        for glob in module.globs.iter().filter(|_| !is_imported) {
            for source in self.follow(at, glob) {
                found.extend(self.look_up(&source, name, false));
            }
        }
        self.files = files;
        self.open.pop();
        found
    }

    /// Notes the files that define a macro of this name, and tells whether there is one.
    fn find_macro(&mut self, name: &str) -> bool {
        let owners = self
            .modules
            .values()
            .filter(|module| module.defined_macros.contains(name));
        let files = Vec::from_iter(owners.map(|module| &*module.file));
        self.files.extend(&files);
        !files.is_empty()
    }
}
