//! Resolves names, infers types as rustc does, and refuses what a run could not do as Rust would.
//!
//! Borrows, mutability and exhaustiveness are left to rustc, which gets a copy of every block.

mod advice;
mod block;
mod call;
mod checker;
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
mod loops;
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
mod records;
mod returns;
mod scope;
mod spelling;
mod traits;
mod written;

use std::collections::HashSet;

use proc_macro2::Span;

use crate::hir::{Checked, FunctionId};
use crate::target::Target;
use crate::types::Ty;
use checker::Checker;
use records::ids::DefinitionId;
pub use written::FILES;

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
}
