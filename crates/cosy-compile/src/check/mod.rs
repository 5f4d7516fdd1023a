//! Resolves names, infers types as rustc does, and refuses what a run could not do as Rust would.
//!
//! Borrows, mutability and exhaustiveness are left to rustc, which gets a copy of every block.

mod advice;
mod block;
mod call;
mod closure;
mod coerce;
mod compare;
mod constant;
mod construct;
mod control;
mod declared;
mod definition;
mod derive;
mod expr;
mod extension;
mod format;
mod format_string;
mod function;
mod generics;
mod heap;
mod items;
mod macros;
mod member;
mod method;
mod names;
mod number;
mod operator;
mod panic;
mod path;
mod pattern;
mod pending;
mod scope;
mod traits;
mod written;

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;

use crate::hir::{Checked, FunctionId, Operators};
use crate::target::Target;
use crate::types::{Ty, Types};
use declared::{Declared, Projections};
use definition::{Definition, DefinitionId};
use function::{Call, Instance, State};
use names::Scope;
use pending::Pending;
use traits::{Impl, Trait};
pub use written::FILES;

/// An error that is already in [`Checker::errors`].
struct Reported;

type Check<T> = Result<T, Reported>;

#[derive(Default)]
struct Checker {
    types: Types,
    /// Each with whether it is about code of the library.
    errors: Vec<(syn::Error, bool)>,
    definitions: Vec<Rc<Definition>>,
    declared: Vec<Rc<Declared>>,
    traits: Vec<Rc<Trait>>,
    impls: Vec<Rc<Impl>>,
    /// The parts of the library that have been parsed, as indices into `definitions` or `declared`.
    loaded: HashMap<(&'static str, &'static str), usize>,
    scopes: Vec<Scope>,
    instances: HashMap<(DefinitionId, Vec<Ty>), Instance>,
    functions: Vec<Rc<crate::hir::Function>>,
    calls: Vec<Call>,
    operators: Operators,
    pending: Vec<Pending>,
    /// While the fields of a type are resolved, the number of its parameters and what follows them.
    projections: Option<(usize, Projections)>,
    has_floats: bool,
    /// The values of the integer constants that have been evaluated.
    values: HashMap<FunctionId, Option<i128>>,
    target: Target,
    assumed: Vec<(&'static str, i64)>,
    /// Functions that are being checked, one for the sake of another.
    open_functions: usize,
    open_expressions: usize,
    /// How often [`deeper`](Self::deeper) was called since the last expression or item began.
    lookups: usize,
    /// The first limit that cut a search short, whose own error may have been dropped.
    limit_met: Option<String>,
    state: State,
}

/// What became of one item of the block.
pub struct Item {
    /// The types of its parameters and result, if those were sound.
    pub signature: Option<(Vec<Ty>, Ty)>,
    pub function: Option<FunctionId>,
    /// Another function of the block calls it.
    pub is_called: bool,
}

/// Checks the items of a block. The tree may only be lowered if there are no errors.
pub fn check(items: &[syn::Item], target: Target) -> (Checked, Vec<Item>, Vec<syn::Error>) {
    let mut checker = Checker {
        target,
        ..Checker::default()
    };
    checker.enter_scope(Some(Vec::new()));
    let declared = items
        .iter()
        .map(|item| checker.declare(item).ok().flatten());
    let definitions: Vec<_> = declared.collect();
    let mut items: Vec<_> = definitions.iter().map(|&id| checker.item(id)).collect();
    checker.note_unchecked_calls(&Vec::from_iter(definitions.iter().flatten().copied()));
    for (item, id) in items.iter_mut().zip(definitions) {
        item.is_called = id.is_some_and(|id| checker.definitions[id].is_called.get());
    }
    checker.report_limit();
    let checked = Checked {
        types: checker.types,
        functions: checker.functions,
        callees: checker
            .calls
            .iter()
            .map(|call| call.callee.unwrap_or(0))
            .collect(),
        operators: checker.operators,
        assumed: checker.assumed,
    };
    // Generic code is checked many times, and a type's errors are reported at each use.
    let mut seen = HashSet::new();
    let errors = checker.errors.into_iter().map(|(error, _)| error);
    let errors = errors.filter(|error| seen.insert((error.span().start(), error.to_string())));
    (checked, items, errors.collect())
}

impl Checker {
    fn item(&mut self, id: Option<DefinitionId>) -> Item {
        self.renew_lookups();
        let id = id.filter(|&id| !self.definitions[id].is_generic());
        let signature = id.and_then(|id| self.signature(id, &[]).ok());
        let function = id.and_then(|id| self.instantiate(id, Vec::new(), Span::call_site()).ok());
        if let (Some(id), None, []) = (id, function, &self.errors[..]) {
            let _reported = self.error::<()>(
                self.definitions[id].span,
                "this uses a constant that cosy! cannot work out",
            );
        }
        self.pending.clear();
        Item {
            signature,
            function,
            is_called: false,
        }
    }

    /// Once they have run out they stay so, which bounds the time for all of the block.
    fn renew_lookups(&mut self) {
        if self.lookups <= crate::limits::LOOKUPS {
            self.lookups = 0;
        }
    }

    fn note_limit(&mut self, message: &str) {
        self.limit_met.get_or_insert_with(|| message.to_owned());
    }

    /// Puts the limit that other errors may follow from in front of them.
    fn report_limit(&mut self) {
        let message = match self.limit_met.take() {
            _ if self.lookups > crate::limits::LOOKUPS => generics::too_many_lookups(),
            Some(message) if !self.errors.is_empty() => message,
            _ => return,
        };
        if self.errors.iter().all(|it| it.0.to_string() != message) {
            let span = self
                .errors
                .first()
                .map_or_else(Span::call_site, |it| it.0.span());
            self.errors
                .insert(0, (syn::Error::new(span, message), false));
        }
    }

    fn error<T>(&mut self, span: Span, message: impl Display) -> Check<T> {
        self.report([syn::Error::new(span, message)])
    }

    fn report<T>(&mut self, errors: impl IntoIterator<Item = syn::Error>) -> Check<T> {
        let in_library = self.in_library();
        self.errors
            .extend(errors.into_iter().map(|error| (error, in_library)));
        Err(Reported)
    }

    /// Drops the errors from `first` on that point into the library, and says if that leaves none.
    fn hide_library_errors(&mut self, first: usize) -> bool {
        let hidden = self
            .errors
            .extract_if(first.., |(_, in_library)| *in_library)
            .count();
        hidden > 0 && self.errors.len() == first
    }

    /// Reports an error that covers a whole piece of syntax.
    fn error_at<T>(&mut self, tokens: impl ToTokens, message: impl Display) -> Check<T> {
        self.report([syn::Error::new_spanned(tokens, message)])
    }

    /// Reports something of Rust that the language lacks.
    fn lacks<T>(&mut self, tokens: impl ToTokens, what: &str, advice: &str) -> Check<T> {
        self.report([lacking(tokens, what, advice)])
    }

    fn unify(&mut self, found: Ty, expected: Ty, span: Span) -> Check<()> {
        match self.types.unify(found, expected) {
            true => Ok(()),
            false => self.mismatch(found, expected, span),
        }
    }

    fn mismatch<T>(&mut self, found: Ty, expected: Ty, span: Span) -> Check<T> {
        self.limit_size(found, span)?;
        let advice = advice::conversion(&self.types, found, expected);
        let (found, expected) = (self.types.show(found), self.types.show(expected));
        self.error(
            span,
            format!("mismatched types: expected `{expected}`, found `{found}`{advice}"),
        )
    }

    fn limit_size(&mut self, ty: Ty, span: Span) -> Check<()> {
        let limit = crate::limits::TYPE_PARTS;
        match self.types.is_too_large(ty) {
            true => self.error(
                span,
                format!("this type has more than {limit} parts; use an array"),
            ),
            false => Ok(()),
        }
    }
}

fn lacking(tokens: impl ToTokens, what: &str, advice: &str) -> syn::Error {
    syn::Error::new_spanned(tokens, format!("cosy! has no {what}; {advice}"))
}

/// The name of an identifier, without `r#`.
fn name_of(ident: &syn::Ident) -> String {
    let name = ident.to_string();
    match name.strip_prefix("r#") {
        Some(raw) => raw.to_owned(),
        None => name,
    }
}

/// An expression without its parentheses, visible or made by `macro_rules!`.
fn unwrapped(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        expr = match expr {
            syn::Expr::Paren(paren) => &paren.expr,
            syn::Expr::Group(group) => &group.expr,
            _ => return expr,
        }
    }
}
