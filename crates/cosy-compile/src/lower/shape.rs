//! How each type is flattened.
//!
//! | Type | Leaves |
//! |---|---|
//! | tuple, struct | those of the fields |
//! | enum | the discriminant, then those of the fields of every variant |
//! | array | one, its address |
//! | file | its slot, and whether the value still owns it |
//! | `Vec` | its address, length and capacity, which is 0 once it has been moved |
//! | struct with glue | those of the fields, and whether its `on_drop` is still to be called |
//! | `&T` | those of `T`, which cannot change while it is borrowed; but as for `&mut T` if it holds an atomic or a mutex |
//! | `&[T]`, `&mut [T]` | address and length; for files, first slot and count |
//! | `&mut T` | one, which is only an address if it has to be; but a file or array as for `&T` |

use std::ops::Range;
use std::rc::Rc;

use super::lowerer::Lowerer;
use super::records::leaf::Leaf;
use super::records::value::{Flow, Scalar, Value, word};
use crate::int::Int;
use crate::ir::{Operand, Type};
use crate::limits;
use crate::types::{Kind, Ty};

impl Lowerer<'_> {
    pub(super) fn shape(&mut self, ty: Ty) -> Flow<Rc<[Leaf]>> {
        let ty = self.types.canonical(ty);
        if let Some(Some(shape)) = self.shapes.get(ty.index()) {
            return Ok(shape.clone());
        }
        if self.types.is_too_large(ty) {
            return self.refuse(format!(
                "a type here has more than {} parts",
                limits::TYPE_PARTS
            ));
        }
        let shape: Rc<[Leaf]> = self.nested(|this| this.leaves(ty))?.into();
        if self.shapes.len() <= ty.index() {
            self.shapes.resize(ty.index() + 1, None);
        }
        self.shapes[ty.index()] = Some(shape.clone());
        Ok(shape)
    }

    fn leaves(&mut self, ty: Ty) -> Flow<Vec<Leaf>> {
        Ok(match self.types.kind(ty) {
            kind if let Some(int) = kind.native() => vec![Leaf::Word(int.ir())],
            Kind::File(_) => vec![Leaf::Word(Type::U64), Leaf::Owns],
            Kind::Slice | Kind::Text(_) => vec![Leaf::Word(Type::U64), Leaf::Length],
            Kind::Array => vec![self.array_leaf(ty)?],
            Kind::VEC => vec![
                Leaf::Word(Type::U64),
                Leaf::Length,
                Leaf::Capacity {
                    item: self.types.arg(ty, 0),
                    has_glue: self.types.owns_glue(ty),
                },
            ],
            Kind::Ref | Kind::RefMut if self.is_indirect(ty)? => vec![Leaf::Word(Type::U64)],
            Kind::Closure => vec![Leaf::Word(Type::U64)],
            Kind::Ref | Kind::RefMut => {
                let lent = |&leaf: &Leaf| {
                    if leaf == Leaf::Length {
                        leaf
                    } else {
                        Leaf::Word(leaf.ty())
                    }
                };
                self.shape(self.types.arg(ty, 0))?
                    .iter()
                    .map(lent)
                    .collect()
            }
            _ => self.field_leaves(ty)?,
        })
    }

    fn field_leaves(&mut self, ty: Ty) -> Flow<Vec<Leaf>> {
        let mut leaves = Vec::from_iter(self.types.tag(ty).map(|tag| Leaf::Word(tag.ir())));
        for &part in self.types.fields(ty).iter() {
            leaves.extend(self.shape(part)?.iter());
            if leaves.len() > limits::LEAVES {
                let (name, limit) = (self.types.show(ty), limits::LEAVES);
                return self.refuse(format!(
                    "`{name}` has more than {limit} fields, counting those inside them; use arrays"
                ));
            }
        }
        leaves.extend(
            self.types
                .has_glue(self.types.kind(ty))
                .then_some(Leaf::Glue(ty)),
        );
        // Only arrays have addresses that a step could see.
        if let (Some(adt), Some(Leaf::Array { align, .. })) = (
            self.types.adt(ty),
            leaves.iter_mut().find(|leaf| leaf.align() > 1),
        ) {
            *align = adt.align.max(*align);
        }
        Ok(leaves)
    }

    fn array_leaf(&mut self, ty: Ty) -> Flow<Leaf> {
        let align = self
            .shape(self.types.arg(ty, 0))?
            .first()
            .map_or(8, |leaf| leaf.align().max(8));
        let Some(len) = self.types.length(ty) else {
            return self.refuse("the length of this array is not known; write it out");
        };
        let drops = self.types.owns_glue(ty).then(|| self.types.arg(ty, 0));
        match self.size(self.types.arg(ty, 0))?.checked_mul(len) {
            Some(bytes @ ..=limits::ARRAY_BYTES) => Ok(Leaf::Array {
                bytes,
                align,
                drops,
            }),
            _ => self.refuse(format!(
                "an array holds at most {} bytes; work in pieces",
                limits::ARRAY_BYTES
            )),
        }
    }

    /// Whether a reference is one leaf that leads to those of the value.
    pub(super) fn is_indirect(&mut self, reference: Ty) -> Flow<bool> {
        let ty = self.types.arg(reference, 0);
        if self.types.kind(reference) == Kind::Ref && !self.types.has_cell(ty) {
            return Ok(false);
        }
        let kind = self.types.kind(ty);
        let is_array = matches!(*self.shape(ty)?, [Leaf::Array { .. }]);
        Ok(!(is_array || kind.is_unsized() || matches!(kind, Kind::File(_))))
    }

    /// The leaves of a field, which in an enum is counted through all variants.
    pub(super) fn part(&mut self, ty: Ty, index: usize) -> Flow<Range<usize>> {
        let parts = self.types.fields(ty);
        let mut start = usize::from(self.types.tag(ty).is_some());
        for &before in &parts[..index] {
            start += self.shape(before)?.len();
        }
        Ok(start..start + self.shape(parts[index])?.len())
    }

    /// The tag of a variant, with its type, if it is of an enum.
    pub(super) fn tag(&self, ty: Ty, variant: usize) -> Option<(Int, Operand)> {
        let adt = self.types.adt(ty)?;
        Some((adt.tag?, (adt.variants[variant].discriminant as u64).into()))
    }

    /// A value that holds nothing, and so has nothing to drop.
    pub(super) fn absent(&mut self, ty: Ty) -> Flow<Value> {
        let shape = self.shape(ty)?;
        let nothing = |leaf: &Leaf| match *leaf {
            _ if !leaf.is_owner() => Scalar::Undefined,
            Leaf::Array { bytes, align, .. } => self.zeros(bytes, align),
            _ => word(0),
        };
        Ok(shape.iter().map(nothing).collect())
    }

    /// A variant, struct or tuple, of the leaves of its fields.
    pub(super) fn variant(&mut self, ty: Ty, variant: usize, fields: &[Scalar]) -> Flow<Value> {
        let Some((_, tag)) = self.tag(ty, variant) else {
            let glue = self.types.has_glue(self.types.kind(ty)).then(|| word(1));
            return Ok(fields.iter().copied().chain(glue).collect());
        };
        let mut value = self.absent(ty)?;
        value[0] = word(tag);
        if !fields.is_empty() {
            let start = self
                .part(ty, self.types.fields_of(ty, variant).start)?
                .start;
            value[start..][..fields.len()].copy_from_slice(fields);
        }
        Ok(value)
    }
}
