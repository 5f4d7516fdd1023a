//! Finds files that import each other, directly or through others.
//!
//! A file depends on the file that defines each item which it names from `crate`, `super`, `self` or
//! a module in scope, and on each file that re-exports the item on the way there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::{Item, UseTree};

use super::graph::Graph;
use crate::{cache, files};

const CRATES: &[&str] = &["cosy-uring"];
/// No chain of re-exports is longer, so one that is goes round.
const MAX_HOPS: u32 = 16;

type Name = Vec<String>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    /// What `use` brings into scope, by its name there.
    imports: BTreeMap<String, Name>,
    globs: Vec<Name>,
    /// The paths outside of `use`, those in macros included.
    paths: Vec<Name>,
    items: BTreeSet<String>,
}

/// The modules of a crate, by their names from its root.
#[derive(Default)]
struct Crate(BTreeMap<Name, Module>);

pub fn check() -> Result<()> {
    for name in CRATES {
        let src = cache::repo().join("crates").join(name).join("src");
        let mut tree = Crate::default();
        for file in files::list(&src)? {
            if file.extension().is_some_and(|extension| extension == "rs") {
                tree.add_file(&file, &files::read_text(&src.join(&file))?)?;
            }
        }
        tree.graph().check()?;
    }
    Ok(())
}

impl Crate {
    fn add_file(&mut self, file: &Path, text: &str) -> Result<()> {
        let parsed = syn::parse_file(text);
        let parsed = parsed.with_context(|| format!("cannot parse {}", file.display()))?;
        let stem = file.with_extension("");
        let mut name: Name = stem.iter().map(|it| it.to_string_lossy().into()).collect();
        name.pop_if(|last| last == "mod" || file == Path::new("lib.rs"));
        self.add_module(name, file, &parsed.items);
        Ok(())
    }

    fn add_module(&mut self, name: Name, file: &Path, items: &[Item]) {
        let mut module = Module {
            file: file.into(),
            ..Module::default()
        };
        for item in items {
            match item {
                Item::Mod(inner) => {
                    if let Some((_, items)) = &inner.content {
                        let name = [&name[..], &[inner.ident.to_string()]].concat();
                        self.add_module(name, file, items);
                    }
                }
                Item::Use(item) => module.add_use(&item.tree, Name::new()),
                item => {
                    module.items.extend(name_of(item));
                    module.add_paths(quote::ToTokens::to_token_stream(item));
                }
            }
        }
        self.0.insert(name, module);
    }

    /// Adds to `found` the files that `path` leads through, as module `from` has it. Gives the module
    /// that it names, if it names one.
    fn follow<'a>(
        &'a self,
        from: &Name,
        path: &[String],
        hops: u32,
        found: &mut BTreeSet<&'a Path>,
    ) -> Option<Name> {
        let (mut at, hops) = (from.clone(), hops.checked_sub(1)?);
        for (index, segment) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(segment)].concat();
            match segment.as_str() {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => at = child,
                _ => {
                    let module = self.0.get(&at)?;
                    found.extend((index != 0).then_some(&*module.file));
                    if let Some(import) = module.imports.get(segment) {
                        at = self.follow(&at, import, hops, found)?;
                        continue;
                    }
                    for glob in module
                        .globs
                        .iter()
                        .filter(|_| !module.items.contains(segment))
                    {
                        let source = self.follow(&at, glob, hops, found);
                        let source = source.and_then(|source| self.0.get(&source));
                        found.extend(source.map(|source| &*source.file));
                    }
                    return None;
                }
            }
        }
        Some(at)
    }

    fn graph(&self) -> Graph {
        let mut graph = Graph::default();
        for (name, module) in &self.0 {
            for path in module.paths.iter().chain(&module.globs) {
                let mut found = BTreeSet::new();
                let source = self.follow(name, path, MAX_HOPS, &mut found);
                let source = source.filter(|_| module.globs.contains(path));
                found.extend(source.and_then(|source| Some(&*self.0.get(&source)?.file)));
                for file in found {
                    graph.add(&module.file, file, &path.join("::"));
                }
            }
        }
        graph
    }
}

impl Module {
    fn add_use(&mut self, tree: &UseTree, mut path: Name) {
        let (item, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(&step.tree, path);
            }
            UseTree::Group(group) => {
                return (group.items.iter()).for_each(|tree| self.add_use(tree, path.clone()));
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        path.extend((item != "self").then(|| item.to_string()));
        // Several imports can have one name, as `_` does.
        self.paths.push(path.clone());
        (self.imports).extend(alias.or(path.last().cloned()).map(|name| (name, path)));
    }

    /// Takes tokens and not syntax, so as to see into macros, and the `use` lines in functions.
    fn add_paths(&mut self, tokens: TokenStream) {
        self.add_paths_after(&[], tokens);
    }

    fn add_paths_after(&mut self, prefix: &[String], tokens: TokenStream) {
        let (mut path, mut colons) = (prefix.to_vec(), 2);
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => colons += 1,
                TokenTree::Ident(ident) => {
                    if std::mem::take(&mut colons) != 2 {
                        path.clear();
                    }
                    path.push(ident.to_string());
                    self.paths.extend((path.len() > 1).then(|| path.clone()));
                }
                TokenTree::Group(group) => {
                    let is_list = colons == 2 && group.delimiter() == Delimiter::Brace;
                    self.add_paths_after(if is_list { &path } else { &[] }, group.stream());
                    (path, colons) = (Name::new(), 0);
                }
                _ => (path, colons) = (prefix.to_vec(), 2),
            }
        }
    }
}

fn name_of(item: &Item) -> Option<String> {
    let ident = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(ident.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn circle(a: &str, parent: &str, child: &str) -> Option<String> {
        let mut tree = Crate::default();
        let root = "mod a; mod b; pub use a::A;";
        for (file, text) in [
            ("lib.rs", root),
            ("a.rs", a),
            ("b/mod.rs", parent),
            ("b/c.rs", child),
        ] {
            tree.add_file(Path::new(file), text).unwrap();
        }
        let graph = tree.graph();
        let circle = graph.circles().into_iter().next()?;
        Some(Vec::from_iter(circle.iter().map(|file| file.to_string_lossy())).join(" -> "))
    }

    #[test]
    fn a_circle_is_found_however_its_files_name_each_other() {
        let (a, parent) = ("use crate::b::c::C; pub struct A;", "pub mod c;");
        for child in [
            "use crate::a::A;",
            "use super::super::a::{self as other}; fn f(_: other::A) {}",
            "use crate::a::*;",
            "fn f() { use crate::{a::A}; }",
            "fn f() { println!(\"{:?}\", crate::a::A) }",
            "mod tests { use crate::a::A; }",
            "use crate::A;",
        ] {
            let found = circle(a, parent, child);
            assert_eq!(found.as_deref(), Some("a.rs -> b/c.rs -> a.rs"), "{child}");
        }
        let found = circle("", "mod c; use c::C; struct B;", "use super::B; struct C;");
        assert_eq!(found.as_deref(), Some("b/c.rs -> b/mod.rs -> b/c.rs"));
    }

    #[test]
    fn a_parent_that_only_declares_and_exports_closes_no_circle() {
        let child = "use std::a::A; pub struct C; mod tests { use super::*; }";
        assert_eq!(
            circle("use crate::b::C;", "mod c; pub use self::c::*;", child),
            None
        );
    }
}
