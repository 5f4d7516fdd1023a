//! The strand that is being lowered, and the scopes that are open.

use super::exits::Cleanup;
use super::value::{Scalar, Value};
use crate::ir::{Label, Mark};

/// What lowering knows of strands at one place.
#[derive(Default)]
pub struct Strands {
    /// The strand that is being lowered, unless it is the first.
    pub current: Option<Current>,
    /// No step here can be stopped: it is part of a drop, or of a helper that is called.
    pub is_firm: bool,
    /// This is in a helper that is called, perhaps from a loop.
    pub is_in_helper: bool,
    /// How many loops lie around this place.
    pub loops: usize,
    pub scopes: Vec<Scope>,
}

pub struct Current {
    pub number: usize,
    /// The variables before it are its parent's.
    pub mark: Mark,
    /// How many loops lie around its start.
    pub loops: usize,
    /// If it can be stopped, the block that ends it.
    pub end: Option<Label>,
    /// For the cleanups that were in scope at its last step, the blocks that run each and all below it.
    pub pads: Vec<(Cleanup, Label)>,
}

/// A scope that is open.
pub struct Scope {
    pub key: Scalar,
    pub strand: Option<usize>,
    pub loops: usize,
    pub pools: Vec<Value>,
    /// Open blocks that are to call a closure for each pool, with where they go on.
    pub gaps: Vec<(Label, Scalar, Label)>,
}
