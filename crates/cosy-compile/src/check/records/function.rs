//! A function that is being checked, and the calls that it makes.

use proc_macro2::Span;

use super::context::Context;
use super::ids::DefinitionId;
use super::traits::Bound;
use super::variables::Variables;
use crate::hir::{CallId, FunctionId, Label};
use crate::types::{Ty, Types};

/// A rule for a type that may not be known yet. It returns what is wrong.
type Rule = Box<dyn Fn(&Types, Ty) -> Option<String>>;

/// What the checker knows about the function that it is in.
#[derive(Default)]
pub struct State {
    pub context: Context,
    pub generics: Vec<Ty>,
    /// The arguments for the `impl Trait`s that are still to come in a signature, the next last.
    pub anonymous: Vec<Ty>,
    pub bounds: Vec<(Ty, Bound)>,
    pub unchecked: bool,
    /// The next closure [is handed over](Body::is_handed_over).
    pub hands_over: bool,
    pub variables: Variables,
    pub targets: Vec<Target>,
    pub labels: usize,
    /// What `return` and `?` must give.
    pub result: Option<Ty>,
    /// A statement was passed over after an error.
    pub failed: bool,
    pub rules: Vec<(Span, Ty, Rule)>,
    pub calls: Vec<CallId>,
    /// The operators whose operands may turn out to need a function.
    pub operators: Vec<(&'static str, Vec<Ty>, Span)>,
}

impl State {
    pub fn new(context: Context, generics: Vec<Ty>) -> State {
        State {
            context,
            generics,
            ..State::default()
        }
    }
}

/// A use of a definition, whose type arguments may not be known until the caller is checked.
pub struct Call {
    pub definition: DefinitionId,
    pub generics: Vec<Ty>,
    pub span: Span,
    pub callee: Option<FunctionId>,
    /// It writes a value of a panic, and is replaced if it does not suit that.
    pub is_optional: bool,
}

#[derive(Clone, Copy)]
pub enum Instance {
    Open,
    Failed,
    Done(FunctionId),
}

/// A loop or labelled block that `break` can leave.
pub struct Target {
    pub name: Option<syn::Lifetime>,
    pub label: Label,
    pub is_loop: bool,
    pub ty: Ty,
    pub is_left: bool,
}
