//! The types that have C's layout in a run as in Rust, and so can be in shared memory.

use std::rc::Rc;

use super::adt::{CLayout, Laid};
use super::arena::Types;
use super::kind::{Kind, Ty};
use crate::limits;

impl CLayout {
    fn new(bytes: u64, align: u64, offsets: Vec<u64>, parts: &[u64]) -> Rc<CLayout> {
        let print = cosy_isa::layout_print(bytes, align, parts);
        Rc::new(CLayout {
            bytes,
            align,
            offsets,
            print,
        })
    }
}

impl Types {
    /// The layout of a fully known type, or else the part of it that cannot be shared.
    pub fn c_layout(&mut self, ty: Ty) -> Laid {
        self.lay_out(ty, 0)
    }

    fn lay_out(&mut self, ty: Ty, depth: usize) -> Laid {
        if self.is_too_large(ty) || depth > limits::DEPTH {
            return Err(ty);
        }
        let ty = self.canonical(ty);
        if let Some(known) = self.layouts.get(&ty) {
            return known.clone();
        }
        let laid = self.new_layout(ty, depth + 1);
        self.layouts.insert(ty, laid.clone());
        laid
    }

    fn new_layout(&mut self, ty: Ty, depth: usize) -> Laid {
        let scalar = |bytes| Ok(CLayout::new(bytes, u64::max(bytes, 1), Vec::new(), &[]));
        let mut align = match (self.kind(ty), self.adt(ty)) {
            (Kind::Int(int), _) => return scalar(int.bytes()),
            (Kind::Bool, _) => return scalar(1),
            (Kind::F32, _) => return scalar(4),
            (Kind::F64, _) => return scalar(8),
            (Kind::Tuple, _) if self.args(ty).is_empty() => return scalar(0),
            (Kind::Array, _) => {
                let element = self.lay_out(self.arg(ty, 0), depth)?;
                let bytes = element.bytes.saturating_mul(self.length(ty).ok_or(ty)?);
                return Ok(CLayout::new(
                    bytes,
                    element.align,
                    Vec::new(),
                    &[element.print],
                ));
            }
            (_, Some(adt)) if adt.is_c => adt.align,
            _ => return Err(ty),
        };
        let round = |bytes: u64, align| bytes.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        let (mut end, mut offsets, mut parts) = (0, Vec::new(), Vec::new());
        for &field in self.fields(ty).iter() {
            let field = self.lay_out(field, depth)?;
            let offset = round(end, field.align);
            (end, align) = (offset.saturating_add(field.bytes), align.max(field.align));
            offsets.push(offset);
            parts.extend([offset, field.print]);
        }
        Ok(CLayout::new(round(end, align), align, offsets, &parts))
    }

    /// Whether a value holds an atomic or a mutex itself, and so can change behind a `&`.
    pub fn has_cell(&self, ty: Ty) -> bool {
        let is_used = |kind| matches!(kind, Kind::Adt(id) if self.is_defined(id));
        (is_used(Kind::ATOMIC) || is_used(Kind::MUTEX))
            && !(self.kind(ty) == Kind::VEC || self.has_glue(self.kind(ty)))
            && self.owns(ty, |kind| matches!(kind, Kind::ATOMIC | Kind::MUTEX))
    }
}
