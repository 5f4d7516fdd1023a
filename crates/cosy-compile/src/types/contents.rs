//! The structs and enums of an arena, and what a type holds through their fields.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use super::adt::{Adt, Slot};
use super::arena::Types;
use super::kind::{AdtId, Kind, Known, Ty};
use crate::int::Int;

impl Types {
    /// An id for a type whose fields are not yet resolved.
    pub fn declare(&mut self, name: String) -> AdtId {
        self.adts.push(Slot {
            name,
            ..Slot::default()
        });
        AdtId(self.adts.len() as u32 - 1)
    }

    /// Gives an id its fields, whose own types must be defined.
    pub fn define(&mut self, id: AdtId, adt: Adt) {
        let (mut kinds, mut owned) = (HashSet::new(), HashSet::new());
        for field in adt.variants.iter().flat_map(|variant| &variant.fields) {
            self.visit(field.ty, false, &mut |kind| _ = kinds.insert(kind));
            self.visit(field.ty, true, &mut |kind| _ = owned.insert(kind));
        }
        let slot = &mut self.adts[id.0 as usize];
        (slot.adt, slot.kinds, slot.owned) = (Some(Rc::new(adt)), kinds, owned);
    }

    pub fn name(&self, id: AdtId) -> &str {
        &self.adts[id.0 as usize].name
    }

    pub fn is_defined(&self, id: AdtId) -> bool {
        self.adts[id.0 as usize].adt.is_some()
    }

    /// The definition of a type, if it is a struct or enum whose fields are resolved.
    pub fn adt(&self, ty: Ty) -> Option<Rc<Adt>> {
        match self.kind(ty) {
            Kind::Adt(id) => self.adts[id.0 as usize].adt.clone(),
            _ => None,
        }
    }

    /// For an enum, the type that holds its discriminant.
    pub fn tag(&self, ty: Ty) -> Option<Int> {
        self.adt(ty)?.tag
    }

    /// The types of the fields of a tuple or struct, or of all variants of an enum in a row.
    pub fn fields(&mut self, ty: Ty) -> Rc<[Ty]> {
        let args = self.args(ty);
        let Some(adt) = self.adt(ty) else {
            return args;
        };
        let fields = adt.variants.iter().flat_map(|variant| &variant.fields);
        fields
            .map(|field| self.substitute(field.ty, &args))
            .collect()
    }

    /// Where the fields of a variant are among the [`fields`](Self::fields). A tuple has one.
    pub fn fields_of(&self, ty: Ty, variant: usize) -> Range<usize> {
        self.adt(ty)
            .map_or(0..self.args(ty).len(), |adt| adt.fields_of(variant))
    }

    /// Shows `found` the kinds in a type that is within the size limit, and in its fields.
    fn visit(&self, ty: Ty, only_owned: bool, found: &mut dyn FnMut(Kind)) {
        let kind = self.kind(ty);
        found(kind);
        if only_owned && (kind.is_reference() || kind == Kind::Closure) {
            return;
        }
        let inside = match kind {
            Kind::VEC if only_owned => {
                self.visit(self.arg(ty, 0), only_owned, found);
                Some(&self.adts[Known::Vec as usize].owned)
            }
            Kind::Adt(id) if only_owned => Some(&self.adts[id.0 as usize].owned),
            Kind::Adt(id) => Some(&self.adts[id.0 as usize].kinds),
            _ => None,
        };
        let fixed = inside
            .into_iter()
            .flatten()
            .filter(|it| !matches!(it, Kind::Parameter(_)));
        fixed.for_each(|&kind| found(kind));
        for (index, &arg) in self.args(ty).iter().enumerate() {
            if inside.is_none_or(|inside| inside.contains(&Kind::Parameter(index))) {
                self.visit(arg, only_owned, found);
            }
        }
    }

    fn any_kind(&self, ty: Ty, only_owned: bool, test: &dyn Fn(Kind) -> bool) -> bool {
        let mut holds = self.is_too_large(ty);
        if !holds {
            self.visit(ty, only_owned, &mut |kind| holds = holds || test(kind));
        }
        holds
    }

    /// Whether `test` holds for the type or for a part of its values, also behind a reference.
    pub fn contains(&self, ty: Ty, test: impl Fn(Kind) -> bool) -> bool {
        self.any_kind(ty, false, &test)
    }

    /// Whether `test` holds for the type or for a part that its values own.
    pub fn owns(&self, ty: Ty, test: impl Fn(Kind) -> bool) -> bool {
        self.any_kind(ty, true, &test)
    }

    pub fn owns_heap(&self, ty: Ty) -> bool {
        self.owns(ty, |kind| kind == Kind::VEC)
    }

    pub fn needs_drop(&self, ty: Ty) -> bool {
        self.owns(ty, |kind| {
            matches!(kind, Kind::VEC | Kind::File(_)) || self.has_glue(kind)
        })
    }

    /// Whether a drop of this very struct calls its `on_drop`.
    pub fn has_glue(&self, kind: Kind) -> bool {
        matches!(kind, Kind::Adt(id) if self.adts[id.0 as usize].adt.as_ref().is_some_and(|it| it.has_glue))
    }

    /// Whether dropping a value of the type can call an `on_drop`.
    pub fn owns_glue(&self, ty: Ty) -> bool {
        self.owns(ty, |kind| self.has_glue(kind))
    }

    /// Whether dropping a value of the type can close a file.
    pub fn owns_file(&self, ty: Ty) -> bool {
        self.owns(ty, |kind| matches!(kind, Kind::File(_)))
    }
}
