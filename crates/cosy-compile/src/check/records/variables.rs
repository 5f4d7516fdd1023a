//! The variables of a function, and which of them a name means.

use std::collections::HashMap;

use proc_macro2::Span;

use crate::check::spelling::name_of;
use crate::hir::Local;
use crate::types::Ty;

/// The variables of a function.
#[derive(Default)]
pub struct Variables {
    /// `None` for one whose declaration was refused.
    pub types: Vec<Option<Ty>>,
    /// For each name, the variables in scope, the innermost last.
    visible: HashMap<String, Vec<(Local, Span)>>,
    /// The names in scope, in the order of their declarations.
    order: Vec<String>,
    /// Variables before this one belong to the code around the current closure.
    pub first_own: Local,
    /// The uses of those.
    pub captured: Vec<(Local, Ty)>,
}

impl Variables {
    pub fn count(&self) -> usize {
        self.types.len()
    }

    pub fn ty(&self, local: Local) -> Option<Ty> {
        self.types[local]
    }

    pub fn add(&mut self, ty: Option<Ty>) -> Local {
        self.types.push(ty);
        self.types.len() - 1
    }

    pub fn show(&mut self, ident: &syn::Ident, local: Local) {
        let name = name_of(ident);
        self.visible
            .entry(name.clone())
            .or_default()
            .push((local, ident.span()));
        self.order.push(name);
    }

    pub fn mark(&self) -> usize {
        self.order.len()
    }

    /// Ends the scope of the names that were shown since `mark`.
    pub fn hide(&mut self, mark: usize) {
        for name in self.order.drain(mark..) {
            self.visible.entry(name).or_default().pop();
        }
    }

    pub fn find(&self, name: &str, span: Span) -> Option<Local> {
        match self.visible.get(name)?.as_slice() {
            [(only, _)] => Some(*only),
            all => by_hygiene(all, span),
        }
    }
}

/// The innermost of some equal names that comes from the same macro expansion as `span`.
///
/// `macro_rules!` keeps its own variables and labels apart from those of its caller. Stable Rust
/// shows the expansion of a span only in its debug form, which starts with `#` and a number.
pub fn by_hygiene<T: Copy>(candidates: &[(T, Span)], span: Span) -> Option<T> {
    let expansion = |span: Span| {
        let text = format!("{span:?}");
        text.strip_prefix('#')?
            .split(' ')
            .next()?
            .parse::<u32>()
            .ok()
    };
    let wanted = expansion(span);
    let same = candidates
        .iter()
        .rev()
        .find(|(_, span)| expansion(*span) == wanted);
    same.or(candidates.last()).map(|(found, _)| *found)
}
