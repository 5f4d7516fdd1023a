//! The names of a module or a block, and what they mean.

use std::collections::HashMap;

use super::ids::{DefinitionId, ScopeId, TraitId, TypeId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Namespace {
    Type,
    Value,
}

/// What a name means.
#[derive(Clone)]
pub enum Meaning {
    Module(ScopeId),
    /// A struct, enum or alias. As a value, the constructor of a struct.
    Type(TypeId),
    Trait(TraitId),
    Value(DefinitionId),
    /// A variant that was imported, with its enum.
    Variant(Box<Meaning>, String),
    /// Nothing of the block, so perhaps something of the library. The module may be empty.
    Std {
        module: String,
        name: String,
    },
    /// Something outside the block, by its path.
    Unseen(Vec<String>),
}

/// A module, or the items between a pair of braces.
#[derive(Default)]
pub struct Scope {
    pub parent: Option<ScopeId>,
    /// For a module, its path in the block.
    pub module: Option<Vec<String>>,
    pub items: HashMap<(Namespace, String), Visible<Meaning>>,
    pub imports: HashMap<String, Vec<Visible<Vec<String>>>>,
    pub globs: Vec<Visible<Vec<String>>>,
}

/// Something in a scope, and whether a glob from outside takes it.
#[derive(Clone)]
pub struct Visible<T>(pub T, pub bool);
