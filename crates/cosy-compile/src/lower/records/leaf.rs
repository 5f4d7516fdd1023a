//! The parts that a type is flattened into, and where they are in memory.

use crate::ir::Type;
use crate::types::Ty;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaf {
    Word(Type),
    /// Of a slice. It fits 32 bits, and takes 64 in memory as in a list of arguments.
    Length,
    /// Whether to close the slot in the leaf before.
    Owns,
    /// Unless it is 0, the two leaves before are a `Vec` of this type to free.
    Capacity {
        item: Ty,
        has_glue: bool,
    },
    /// Whether to call `on_drop` for the struct of this type, whose last leaf it is.
    Glue(Ty),
    Array {
        bytes: u64,
        align: u64,
        /// The type of its elements, if they have glue. A move leaves zeros, which own nothing.
        drops: Option<Ty>,
    },
}

impl Leaf {
    pub fn ty(self) -> Type {
        match self {
            Leaf::Word(ty) => ty,
            Leaf::Length => Type::U32,
            Leaf::Owns | Leaf::Glue(_) => Type::U8,
            Leaf::Capacity { .. } | Leaf::Array { .. } => Type::U64,
        }
    }

    /// Whether it is 0 in a value that has nothing to drop.
    pub fn is_owner(self) -> bool {
        matches!(self, Leaf::Owns | Leaf::Capacity { .. }) || self.has_glue()
    }

    /// Whether its drop can call an `on_drop`.
    pub fn has_glue(self) -> bool {
        match self {
            Leaf::Glue(_) => true,
            Leaf::Capacity { has_glue, .. } => has_glue,
            Leaf::Array { drops, .. } => drops.is_some(),
            Leaf::Word(_) | Leaf::Length | Leaf::Owns => false,
        }
    }

    pub fn align(self) -> u64 {
        if let Leaf::Array { align, .. } = self {
            align
        } else {
            1
        }
    }

    pub fn bytes(self) -> u64 {
        match self {
            Leaf::Word(Type::U8 | Type::I8) | Leaf::Owns | Leaf::Glue(_) => 1,
            Leaf::Word(Type::U16 | Type::I16) => 2,
            Leaf::Word(Type::U32 | Type::I32) => 4,
            Leaf::Word(Type::U64 | Type::I64) | Leaf::Length | Leaf::Capacity { .. } => 8,
            Leaf::Array { bytes, .. } => bytes,
        }
    }
}

pub struct Layout {
    /// Of each leaf.
    pub leaves: Vec<u64>,
    /// Of each field, which in an enum is counted through all variants.
    pub fields: Vec<u64>,
    pub bytes: u64,
}
