//! The state of the checker, and how it reports errors.

use std::collections::HashMap;
use std::fmt::Display;
use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;

use super::advice;
use super::records::declared::{Declared, Projections};
use super::records::definition::Definition;
use super::records::function::{Call, Instance, State};
use super::records::ids::DefinitionId;
use super::records::pending::Pending;
use super::records::scope::Scope;
use super::records::traits::{Impl, Trait};
use super::spelling::lacking;
use crate::hir::{FunctionId, Operators};
use crate::target::Target;
use crate::types::{Ty, Types};

/// An error that is already in [`Checker::errors`].
pub struct Reported;

pub type Check<T> = Result<T, Reported>;

#[derive(Default)]
pub struct Checker {
    pub types: Types,
    /// Each with whether it is about code of the library.
    pub errors: Vec<(syn::Error, bool)>,
    pub definitions: Vec<Rc<Definition>>,
    pub declared: Vec<Rc<Declared>>,
    pub traits: Vec<Rc<Trait>>,
    pub impls: Vec<Rc<Impl>>,
    /// The parts of the library that have been parsed, as indices into `definitions` or `declared`.
    pub loaded: HashMap<(&'static str, &'static str), usize>,
    pub scopes: Vec<Scope>,
    pub instances: HashMap<(DefinitionId, Vec<Ty>), Instance>,
    pub functions: Vec<Rc<crate::hir::Function>>,
    pub calls: Vec<Call>,
    pub operators: Operators,
    pub pending: Vec<Pending>,
    /// While the fields of a type are resolved, the number of its parameters and what follows them.
    pub projections: Option<(usize, Projections)>,
    pub has_floats: bool,
    /// The values of the integer constants that have been evaluated.
    pub values: HashMap<FunctionId, Option<i128>>,
    pub target: Target,
    pub assumed: Vec<(&'static str, i64)>,
    /// Functions that are being checked, one for the sake of another.
    pub open_functions: usize,
    pub open_expressions: usize,
    /// How often [`deeper`](Self::deeper) was called since the last expression or item began.
    pub lookups: usize,
    /// The first limit that cut a search short, whose own error may have been dropped.
    pub limit_met: Option<String>,
    pub state: State,
}

impl Checker {
    pub(super) fn in_library(&self) -> bool {
        self.state.context.scope.is_none()
    }

    /// Once they have run out they stay so, which bounds the time for all of the block.
    pub fn renew_lookups(&mut self) {
        if self.lookups <= crate::limits::LOOKUPS {
            self.lookups = 0;
        }
    }

    pub fn note_limit(&mut self, message: &str) {
        self.limit_met.get_or_insert_with(|| message.to_owned());
    }

    pub fn error<T>(&mut self, span: Span, message: impl Display) -> Check<T> {
        self.report([syn::Error::new(span, message)])
    }

    pub fn report<T>(&mut self, errors: impl IntoIterator<Item = syn::Error>) -> Check<T> {
        let in_library = self.in_library();
        self.errors
            .extend(errors.into_iter().map(|error| (error, in_library)));
        Err(Reported)
    }

    /// Drops the errors from `first` on that point into the library, and says if that leaves none.
    pub fn hide_library_errors(&mut self, first: usize) -> bool {
        let hidden = self
            .errors
            .extract_if(first.., |(_, in_library)| *in_library)
            .count();
        hidden > 0 && self.errors.len() == first
    }

    /// Reports an error that covers a whole piece of syntax.
    pub fn error_at<T>(&mut self, tokens: impl ToTokens, message: impl Display) -> Check<T> {
        self.report([syn::Error::new_spanned(tokens, message)])
    }

    /// Reports something of Rust that the language lacks.
    pub fn lacks<T>(&mut self, tokens: impl ToTokens, what: &str, advice: &str) -> Check<T> {
        self.report([lacking(tokens, what, advice)])
    }

    pub fn unify(&mut self, found: Ty, expected: Ty, span: Span) -> Check<()> {
        match self.types.unify(found, expected) {
            true => Ok(()),
            false => self.mismatch(found, expected, span),
        }
    }

    pub fn mismatch<T>(&mut self, found: Ty, expected: Ty, span: Span) -> Check<T> {
        self.limit_size(found, span)?;
        let advice = advice::conversion(&self.types, found, expected);
        let (found, expected) = (self.types.show(found), self.types.show(expected));
        self.error(
            span,
            format!("mismatched types: expected `{expected}`, found `{found}`{advice}"),
        )
    }

    pub fn limit_size(&mut self, ty: Ty, span: Span) -> Check<()> {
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
