//! The indices into the checker's tables.

/// An index into `Checker::scopes`.
pub type ScopeId = usize;

/// An index into `Checker::declared`.
pub type TypeId = usize;

/// An index into `Checker::definitions`.
pub type DefinitionId = usize;

/// An index into `Checker::traits`.
pub type TraitId = usize;

/// An index into `Checker::impls`.
pub type ImplId = usize;
