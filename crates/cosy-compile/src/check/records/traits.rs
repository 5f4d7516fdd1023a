//! Traits, their `impl`s, and bounds.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::context::Context;
use super::ids::{DefinitionId, TraitId};
use crate::types::Ty;

/// In a trait, only those with a default have a definition.
pub type Members = HashMap<String, Option<DefinitionId>>;

pub struct Trait {
    pub context: Context,
    pub supertraits: Vec<syn::TypeParamBound>,
    pub members: Members,
}

pub struct Impl {
    pub context: Context,
    /// The trait, as it is written.
    pub path: Option<syn::Path>,
    pub name: OnceCell<Option<TraitName>>,
    pub members: Members,
    pub types: HashMap<String, syn::Type>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum TraitName {
    Block(TraitId),
    Std(String),
}

/// A trait with its type arguments. Without any, it stands for all.
#[derive(Clone)]
pub struct Bound {
    pub name: TraitName,
    pub args: Vec<Ty>,
}

impl Impl {
    pub fn new(context: Context, path: Option<syn::Path>) -> Impl {
        Impl {
            context,
            path,
            name: OnceCell::new(),
            members: Members::new(),
            types: HashMap::new(),
        }
    }

    pub fn is_inherent(&self) -> bool {
        self.path.is_none()
    }
}

impl Bound {
    pub fn std(name: &str) -> Bound {
        Bound {
            name: TraitName::Std(name.to_owned()),
            args: Vec::new(),
        }
    }
}
