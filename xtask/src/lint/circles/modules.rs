//! Reads the modules of a crate: what each declares, imports and names.
//!
//! It works on tokens and not on syntax, so as to see into macros.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use proc_macro2::TokenTree::{self, Group, Ident, Punct};
use proc_macro2::{Delimiter, Spacing, TokenStream};
use syn::UseTree;
use syn::ext::IdentExt;

use crate::files;

/// The macros whose input is a text for another crate, and not code of this one.
const QUOTES: &[&str] = &[
    "quote",
    "quote_spanned",
    "parse_quote",
    "parse_quote_spanned",
];
/// Modules nest no deeper, unless a file declares itself.
const MAX_DEPTH: usize = 32;

pub type Name = Vec<String>;
/// By their names from the crate's root.
pub type Modules = BTreeMap<Name, Module>;

/// What a module and the functions in it have.
#[derive(Default)]
pub struct Module {
    pub file: PathBuf,
    /// Each name that a `use` brings into scope, and what it stands for.
    pub imports: BTreeSet<(String, Name)>,
    /// The modules whose names are all imported. Each path ends with `self`.
    pub globs: BTreeSet<Name>,
    /// Those of `use`, and all others of two segments or more.
    pub paths: BTreeSet<Name>,
    /// Those that are not inside another item.
    pub functions: BTreeSet<String>,
    pub defined_macros: BTreeSet<String>,
    /// Those that are called without a path.
    pub called_macros: BTreeSet<String>,
}

/// Reads the crate that starts at the file `root`. Files are named from `workspace`.
pub fn read(workspace: &Path, root: &Path) -> Result<Modules> {
    let mut reader = Reader {
        workspace,
        modules: Modules::new(),
    };
    reader.read_file(Name::new(), root, root.with_file_name(""))?;
    Ok(reader.modules)
}

struct Reader<'a> {
    workspace: &'a Path,
    modules: Modules,
}

/// The module that is being read.
struct Place {
    name: Name,
    /// Where the files of its modules are.
    children: PathBuf,
    /// What a `#[path]` in it starts from.
    base: PathBuf,
}

impl Reader<'_> {
    fn read_file(&mut self, name: Name, file: &Path, children: PathBuf) -> Result<()> {
        let shown = file.display();
        ensure!(
            name.len() <= MAX_DEPTH,
            "{shown} is over {MAX_DEPTH} modules deep"
        );
        let tokens = files::read_text(file)?.parse();
        let tokens = tokens.map_err(|error| anyhow!("{shown}: {error}"))?;
        let base = file.with_file_name("");
        let file = file.canonicalize()?;
        let file = file.strip_prefix(self.workspace).unwrap_or(&file);
        self.read_module(
            &Place {
                name,
                children,
                base,
            },
            file.into(),
            tokens,
        )
    }

    fn read_module(&mut self, place: &Place, file: PathBuf, tokens: TokenStream) -> Result<()> {
        self.module(place).file = file;
        let tokens = Vec::from_iter(tokens);
        for pair in tokens.windows(2) {
            if let [Ident(keyword), Ident(name)] = pair
                && keyword == "fn"
            {
                self.module(place).functions.insert(text(name));
            }
        }
        self.scan(place, &tokens)
    }

    fn module(&mut self, place: &Place) -> &mut Module {
        self.modules.entry(place.name.clone()).or_default()
    }

    fn scan(&mut self, place: &Place, mut tokens: &[TokenTree]) -> Result<()> {
        let mut path_attribute = None;
        while let [first, rest @ ..] = tokens {
            tokens = match (first, rest) {
                (Ident(keyword), [Ident(name), Punct(end), rest @ ..])
                    if keyword == "mod" && end.as_char() == ';' =>
                {
                    self.read_declared(place, &text(name), path_attribute.take())?;
                    rest
                }
                // The second form is a macro's `mod $name`.
                (
                    Ident(keyword),
                    [Ident(name), Group(body), rest @ ..]
                    | [Punct(_), Ident(name), Group(body), rest @ ..],
                ) if keyword == "mod" => {
                    let children = match path_attribute.take() {
                        Some(path) => place.base.join(path),
                        None => place.children.join(text(name)),
                    };
                    let inner = Place {
                        name: [&place.name[..], &[text(name)]].concat(),
                        base: children.clone(),
                        children,
                    };
                    let file = self.module(place).file.clone();
                    self.read_module(&inner, file, body.stream())?;
                    rest
                }
                (Ident(keyword), _)
                    if keyword == "use"
                        && let Some((item, rest)) = parse_use(tokens) =>
                {
                    if item.leading_colon.is_none() {
                        self.module(place).add_use(&item.tree, Name::new());
                    }
                    rest
                }
                (Ident(keyword), [Punct(_), Ident(name), rest @ ..])
                    if keyword == "macro_rules" =>
                {
                    self.module(place).defined_macros.insert(text(name));
                    rest
                }
                (Ident(name), _) => self.module(place).add_path(name, rest),
                (Group(group), _) => {
                    let inner = Vec::from_iter(group.stream());
                    path_attribute = path_of(group.delimiter(), &inner).or(path_attribute);
                    self.scan(place, &inner)?;
                    rest
                }
                _ => rest,
            };
        }
        Ok(())
    }

    /// Reads the file of a `mod name;`.
    fn read_declared(&mut self, place: &Place, name: &str, path: Option<String>) -> Result<()> {
        let folder = place.children.join(name);
        let (file, children) = match path.map(|path| place.base.join(path)) {
            Some(file) => (file.clone(), file.with_file_name("")),
            None if folder.join("mod.rs").exists() => (folder.join("mod.rs"), folder),
            None => (folder.with_extension("rs"), folder),
        };
        let parent = self.module(place).file.clone();
        self.read_file([&place.name[..], &[name.into()]].concat(), &file, children)
            .with_context(|| format!("`mod {name}` in {}", parent.display()))
    }
}

impl Module {
    fn add_use(&mut self, tree: &UseTree, mut path: Name) {
        let (item, alias) = match tree {
            UseTree::Path(step) => {
                path.push(text(&step.ident));
                return self.add_use(&step.tree, path);
            }
            UseTree::Group(group) => {
                return (group.items.iter()).for_each(|tree| self.add_use(tree, path.clone()));
            }
            UseTree::Glob(_) => {
                path.push("self".into());
                self.globs.insert(path);
                return;
            }
            UseTree::Name(name) => (text(&name.ident), None),
            UseTree::Rename(rename) => (text(&rename.ident), Some(text(&rename.rename))),
        };
        path.push(item);
        let name = alias.or_else(|| path.iter().rfind(|it| *it != "self").cloned());
        self.imports.extend(name.map(|name| (name, path.clone())));
        self.paths.insert(path);
    }

    /// Takes the path that begins with `first`, and gives the tokens after it.
    fn add_path<'t>(&mut self, first: &syn::Ident, mut rest: &'t [TokenTree]) -> &'t [TokenTree] {
        let (mut path, mut last) = (vec![text(first)], first);
        while let [Punct(one), Punct(two), Ident(next), after @ ..] = rest
            && (one.as_char(), one.spacing(), two.as_char()) == (':', Spacing::Joint, ':')
        {
            path.push(text(next));
            (last, rest) = (next, after);
        }
        if let [Punct(bang), Group(_), after @ ..] = rest
            && bang.as_char() == '!'
        {
            self.called_macros
                .extend((path.len() == 1).then(|| text(last)));
            if QUOTES.iter().any(|quote| last == quote) {
                rest = after;
            }
        }
        self.paths.extend((path.len() > 1).then_some(path));
        rest
    }
}

fn text(ident: &syn::Ident) -> String {
    ident.unraw().to_string()
}

/// The `use` that `tokens` start with, and the tokens after it.
fn parse_use(tokens: &[TokenTree]) -> Option<(syn::ItemUse, &[TokenTree])> {
    let is = |token: &TokenTree, sign| matches!(token, Punct(punct) if punct.as_char() == sign);
    let (item, rest) = tokens.split_at(tokens.iter().position(|token| is(token, ';'))? + 1);
    // A macro's `$crate` is this crate.
    let item = item.iter().filter(|token| !is(token, '$')).cloned();
    Some((syn::parse2(item.collect()).ok()?, rest))
}

/// The value, if this is the inside of a `#[path = ".."]`.
fn path_of(delimiter: Delimiter, tokens: &[TokenTree]) -> Option<String> {
    match tokens {
        [Ident(key), Punct(_), value] if delimiter == Delimiter::Bracket && key == "path" => Some(
            syn::parse2::<syn::LitStr>(value.clone().into())
                .ok()?
                .value(),
        ),
        _ => None,
    }
}
