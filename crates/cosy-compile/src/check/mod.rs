//! Resolves names, infers types as rustc does, and refuses what a run could not do as Rust would.
//!
//! Borrows, mutability and exhaustiveness are left to rustc, which gets a copy of every block.

mod advice;
mod block;
mod call;
mod coerce;
mod constant;
mod control;
mod definition;
mod expr;
mod format;
mod function;
mod macros;
mod method;
mod operator;
mod path;
mod pattern;
mod scope;
mod written;

use std::collections::HashMap;
use std::fmt::Display;
use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;

use crate::hir::{Checked, FunctionId};
use crate::types::{Ty, Types};
use definition::{Definition, DefinitionId};
use function::{Call, Instance, State};
use scope::ItemScope;

/// An error that is already in [`Checker::errors`].
struct Reported;

type Check<T> = Result<T, Reported>;

struct Checker {
    types: Types,
    errors: Vec<syn::Error>,
    definitions: Vec<Rc<Definition>>,
    /// The parts of the library that have been parsed.
    loaded: HashMap<(&'static str, &'static str), DefinitionId>,
    item_scopes: Vec<ItemScope>,
    instances: HashMap<(DefinitionId, Vec<Ty>), Instance>,
    functions: Vec<Rc<crate::hir::Function>>,
    calls: Vec<Call>,
    /// The values of the integer constants that have been evaluated.
    values: HashMap<FunctionId, Option<i128>>,
    assumed: Vec<(&'static str, i64)>,
    /// Functions that are being checked, one for the sake of another.
    open_functions: usize,
    open_expressions: usize,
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
pub fn check(items: &[syn::Item]) -> (Checked, Vec<Item>, Vec<syn::Error>) {
    let mut checker = Checker {
        types: Types::new(),
        errors: Vec::new(),
        definitions: Vec::new(),
        loaded: HashMap::new(),
        item_scopes: vec![ItemScope::default()],
        instances: HashMap::new(),
        functions: Vec::new(),
        calls: Vec::new(),
        values: HashMap::new(),
        assumed: Vec::new(),
        open_functions: 0,
        open_expressions: 0,
        state: State::default(),
    };
    let definitions: Vec<_> = items
        .iter()
        .map(|item| checker.declare(item).ok())
        .collect();
    let mut items: Vec<_> = definitions.iter().map(|&id| checker.item(id)).collect();
    for (item, id) in items.iter_mut().zip(definitions) {
        item.is_called = id.is_some_and(|id| checker.definitions[id].is_called.get());
    }
    let checked = Checked {
        types: checker.types,
        functions: checker.functions,
        callees: checker
            .calls
            .iter()
            .map(|call| call.callee.unwrap_or(0))
            .collect(),
        assumed: checker.assumed,
    };
    (checked, items, checker.errors)
}

impl Checker {
    fn item(&mut self, id: Option<DefinitionId>) -> Item {
        let signature = id.and_then(|id| self.signature(id, &[]).ok());
        let function = id.and_then(|id| self.instantiate(id, Vec::new(), Span::call_site()).ok());
        Item {
            signature,
            function,
            is_called: false,
        }
    }

    fn error<T>(&mut self, span: Span, message: impl Display) -> Check<T> {
        self.errors.push(syn::Error::new(span, message));
        Err(Reported)
    }

    /// Reports an error that covers a whole piece of syntax.
    fn error_at<T>(&mut self, tokens: impl ToTokens, message: impl Display) -> Check<T> {
        self.errors.push(syn::Error::new_spanned(tokens, message));
        Err(Reported)
    }

    /// Reports something of Rust that the language lacks.
    fn lacks<T>(&mut self, tokens: impl ToTokens, what: &str, advice: &str) -> Check<T> {
        self.error_at(tokens, format!("cosy! has no {what}; {advice}"))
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
