//! Structs and enums, of the block and of the library alike.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use super::kind::{KNOWN, Kind, Ty};
use crate::int::Int;

pub struct Adt {
    /// The modules of the block that it is in. One of the library has no path.
    pub path: Option<Vec<String>>,
    /// For an enum, the type that holds its discriminant.
    pub tag: Option<Int>,
    /// A struct has one.
    pub variants: Vec<Variant>,
    /// The traits in its `#[derive]`.
    pub derives: Vec<String>,
    /// What its `#[repr(align)]` asks for, or 1.
    pub align: u64,
    /// It is a struct with `#[repr(C)]`, and not `packed`.
    pub is_c: bool,
    /// It is a struct of the library with a method `on_drop`.
    pub has_glue: bool,
}

pub struct Variant {
    pub name: String,
    pub discriminant: i128,
    /// It is the one that a derived `Default` makes.
    pub is_default: bool,
    pub form: Form,
    pub fields: Vec<Field>,
}

/// How the fields of a variant are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Named,
    Tuple,
    Unit,
}

pub struct Field {
    /// In a tuple variant, its number.
    pub name: String,
    pub public: bool,
    pub ty: Ty,
}

/// An id, and what is known of its type. Nested types would take exponential time to walk, so what
/// the fields hold is summed up once.
#[derive(Default)]
pub(super) struct Slot {
    pub name: String,
    pub adt: Option<Rc<Adt>>,
    /// The kinds that occur in the fields, at any depth.
    pub kinds: HashSet<Kind>,
    /// Those that it owns, and does not only refer to.
    pub owned: HashSet<Kind>,
}

pub(super) fn known_slots() -> Vec<Slot> {
    let slot = |name: &&str| Slot {
        name: (*name).to_owned(),
        ..Slot::default()
    };
    KNOWN.iter().map(slot).collect()
}

impl Adt {
    /// Where the fields of a variant are among those of all variants.
    pub fn fields_of(&self, variant: usize) -> Range<usize> {
        let start = self.variants[..variant]
            .iter()
            .map(|it| it.fields.len())
            .sum();
        start..start + self.variants[variant].fields.len()
    }

    pub fn derives(&self, name: &str) -> bool {
        self.derives.iter().any(|derived| derived == name)
    }
}

/// Where C puts a value and its fields. A size that overflows is `u64::MAX`.
pub struct CLayout {
    pub bytes: u64,
    pub align: u64,
    /// Those of a struct's fields.
    pub offsets: Vec<u64>,
    /// A hash of all that, at any depth. `Laid` of `cosy-uring` makes the same of rustc's layout.
    pub print: u64,
}

/// A layout, or else the part of the type that cannot be shared.
pub(super) type Laid = Result<Rc<CLayout>, Ty>;
