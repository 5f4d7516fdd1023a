//! Which item a path leads to, through modules and imports.

use std::collections::HashMap;

use super::checker::Checker;
use super::records::ids::ScopeId;
use super::records::scope::{Meaning, Namespace, Scope, Visible};
use crate::int::Int;
use crate::limits;

/// The crates and modules with which a path into `std` may begin.
const MODULES: &str = "std core alloc cosy array atomic cmp convert ffi fmt fs io iter libc marker mem net num ops os \
                       process slice thread time";

/// One search, in which each name is looked for once in each scope, since imports may form circles.
#[derive(Default)]
struct Search {
    seen: HashMap<(ScopeId, Namespace, String), Option<Visible<Meaning>>>,
    depth: usize,
}

impl Checker {
    /// What the start of a path means, and how many segments that is. The rest are members of it.
    pub(super) fn follow(&mut self, path: &[String], namespace: Namespace) -> (Meaning, usize) {
        let scope = self.state.context.scope;
        self.walk(scope, path, namespace, &mut Search::default())
    }

    /// What a lone name means, if it is one of the block.
    pub(super) fn find_item(&mut self, name: &str, namespace: Namespace) -> Option<Meaning> {
        let scope = self.state.context.scope;
        self.lexical(scope, name, namespace, &mut Search::default())
    }

    /// The module that a scope is, or is in.
    pub(super) fn module_of(&self, mut scope: ScopeId) -> ScopeId {
        while let (None, Some(parent)) = (&self.scopes[scope].module, self.scopes[scope].parent) {
            scope = parent;
        }
        scope
    }

    /// `scope` is `None` in the library.
    fn walk(
        &mut self,
        scope: Option<ScopeId>,
        path: &[String],
        namespace: Namespace,
        search: &mut Search,
    ) -> (Meaning, usize) {
        let namespace_at = |at: usize| {
            if at + 1 == path.len() {
                namespace
            } else {
                Namespace::Type
            }
        };
        let unseen = || (Meaning::Unseen(path.to_vec()), path.len());
        let mut meaning = match (scope, path[0].as_str()) {
            (Some(_), "crate") => Meaning::Module(0),
            (Some(scope), "self" | "super") => Meaning::Module(self.module_of(scope)),
            (_, name) => self
                .lexical(scope, name, namespace_at(0), search)
                .unwrap_or_else(|| Meaning::Std {
                    module: String::new(),
                    name: name.to_owned(),
                }),
        };
        for (at, next) in path
            .iter()
            .enumerate()
            .skip(usize::from(path[0] != "super"))
        {
            meaning = match meaning {
                Meaning::Module(module) if next == "super" => match self.scopes[module].parent {
                    Some(parent) => Meaning::Module(self.module_of(parent)),
                    None => return unseen(),
                },
                Meaning::Module(module) => {
                    match self.inside_scope(module, next, namespace_at(at), search) {
                        Some(found) => found.0,
                        None => return unseen(),
                    }
                }
                Meaning::Std { module, name }
                    if is_module(&module, &name, next, scope.is_none()) =>
                {
                    // The library has one namespace, where `Ordering` is that of `cmp`, and `TryLockError` of `sync`.
                    let inner = match (name.as_str(), next.as_str()) {
                        ("atomic", "Ordering") => "AtomicOrdering",
                        ("fs", "TryLockError") => "FileTryLockError",
                        (_, inner) => inner,
                    };
                    Meaning::Std {
                        module: name,
                        name: inner.to_owned(),
                    }
                }
                Meaning::Unseen(start) => {
                    return (Meaning::Unseen([&start, &path[at..]].concat()), path.len());
                }
                other => return (other, at),
            };
        }
        (meaning, path.len())
    }

    fn lexical(
        &mut self,
        mut scope: Option<ScopeId>,
        name: &str,
        namespace: Namespace,
        search: &mut Search,
    ) -> Option<Meaning> {
        loop {
            if let Some(found) = self.inside_scope(scope?, name, namespace, search) {
                return Some(found.0);
            }
            let Scope { parent, module, .. } = &self.scopes[scope?];
            scope = parent.filter(|_| module.is_none());
        }
    }

    fn inside_scope(
        &mut self,
        id: ScopeId,
        name: &str,
        namespace: Namespace,
        search: &mut Search,
    ) -> Option<Visible<Meaning>> {
        let (scope, key) = (&self.scopes[id], (namespace, name.to_owned()));
        let own = scope.items.get(&key);
        if own.is_some() || (scope.globs.is_empty() && !scope.imports.contains_key(name)) {
            return own.cloned();
        }
        let key = (id, namespace, key.1);
        if let Some(found) = search.seen.get(&key) {
            return found.clone();
        }
        if search.depth == limits::IMPORTS {
            let limit = limits::IMPORTS;
            self.note_limit(&format!("more than {limit} imports lead to one another"));
            return Some(Visible(Meaning::Unseen(vec![key.2]), true));
        }
        search.seen.insert(key.clone(), None);
        search.depth += 1;
        let found = self.imported(id, name, namespace, search);
        search.depth -= 1;
        search.seen.insert(key, found.clone());
        found
    }

    fn imported(
        &mut self,
        id: ScopeId,
        name: &str,
        namespace: Namespace,
        search: &mut Search,
    ) -> Option<Visible<Meaning>> {
        let imports = self.scopes[id].imports.get(name).cloned();
        for Visible(path, public) in imports.unwrap_or_default() {
            let other = if namespace == Namespace::Type {
                Namespace::Value
            } else {
                Namespace::Type
            };
            match self.import(id, &path, namespace, search) {
                // It is there, but only in the other namespace.
                Meaning::Unseen(_)
                    if !matches!(self.import(id, &path, other, search), Meaning::Unseen(_)) => {}
                meaning => return Some(Visible(meaning, public)),
            }
        }
        for Visible(path, public) in self.scopes[id].globs.clone() {
            let meaning = match self.import(id, &path, Namespace::Type, search) {
                Meaning::Module(module) => self
                    .inside_scope(module, name, namespace, search)
                    .filter(|found| found.1 || self.is_within(id, module))
                    .map(|found| found.0),
                base => self
                    .has_variant(&base, name)
                    .then(|| Meaning::Variant(Box::new(base), name.to_owned())),
            };
            if let Some(meaning) = meaning {
                return Some(Visible(meaning, public));
            }
        }
        None
    }

    fn import(
        &mut self,
        id: ScopeId,
        path: &[String],
        namespace: Namespace,
        search: &mut Search,
    ) -> Meaning {
        let (meaning, taken) = self.walk(Some(id), path, namespace, search);
        match &path[taken..] {
            [] => meaning,
            [name] if self.has_variant(&meaning, name) || path[taken - 1] == "str" => {
                Meaning::Variant(Box::new(meaning), name.clone())
            }
            _ => Meaning::Unseen(path.to_vec()),
        }
    }

    fn is_within(&self, scope: ScopeId, module: ScopeId) -> bool {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
            .any(|it| it == module)
    }
}

/// Whether `name`, which was found in `module` and is followed by `next`, is a module of `std`.
fn is_module(module: &str, name: &str, next: &str, in_library: bool) -> bool {
    let is_primitive = Int::named(name).is_some()
        || matches!(name, "bool" | "char" | "u128" | "i128" | "f32" | "f64");
    match name {
        "str" => next.starts_with(char::is_uppercase),
        _ if is_primitive || name.starts_with(char::is_uppercase) => false,
        _ => in_library || !module.is_empty() || MODULES.split(' ').any(|known| known == name),
    }
}
