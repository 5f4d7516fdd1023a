//! The questions that wait for inference.

use proc_macro2::Span;

use super::definition::Signature;
use super::ids::DefinitionId;
use super::traits::Bound;
use crate::hir::CallId;
use crate::types::Ty;

pub enum Pending {
    /// `ty` is `<base as bound>::name`.
    Projection {
        base: Ty,
        name: String,
        bound: Option<Bound>,
        ty: Ty,
        span: Span,
    },
    /// If only one `impl` can make this hold, it tells the types.
    Implements(Ty, Bound),
    /// A call that may mean several functions.
    Overload {
        call: CallId,
        signature: Signature,
        candidates: Vec<Candidate>,
    },
    /// These are the same, unless something else tells the first.
    Likely(Ty, Ty),
    /// The result of this call is what the callee's body gives for its `impl Trait`.
    Opaque(CallId, Ty),
}

/// One of the functions that a call may mean.
pub struct Candidate {
    pub id: DefinitionId,
    pub generics: Vec<Ty>,
    pub pairs: Vec<(Ty, Ty)>,
    pub signature: Signature,
    /// What its bounds leave open.
    pub pending: Vec<Pending>,
}
