//! Where the leaves of a value are in memory.
//!
//! They follow one another without padding, except in a `#[repr(C)]` struct of shareable fields.

use std::rc::Rc;

use super::lowerer::Lowerer;
use super::records::leaf::Layout;
use super::records::value::Flow;
use crate::types::{Kind, Ty};

impl Lowerer<'_> {
    pub(super) fn layout(&mut self, ty: Ty) -> Flow<Rc<Layout>> {
        let ty = self.types.canonical(ty);
        if let Some(Some(layout)) = self.memory.layouts.get(ty.index()) {
            return Ok(layout.clone());
        }
        let layout = Rc::new(self.new_layout(ty)?);
        let layouts = &mut self.memory.layouts;
        if layouts.len() <= ty.index() {
            layouts.resize(ty.index() + 1, None);
        }
        layouts[ty.index()] = Some(layout.clone());
        Ok(layout)
    }

    /// The bytes that a value takes in memory.
    pub(super) fn size(&mut self, ty: Ty) -> Flow<u64> {
        Ok(self.layout(ty)?.bytes)
    }

    fn new_layout(&mut self, ty: Ty) -> Flow<Layout> {
        // This also bounds the depth of the type.
        let shape = self.shape(ty)?;
        let mut layout = Layout {
            leaves: Vec::new(),
            fields: Vec::new(),
            bytes: 0,
        };
        if matches!(self.types.kind(ty), Kind::Tuple | Kind::Adt(_)) {
            let is_c = self.types.adt(ty).is_some_and(|adt| adt.is_c);
            let c = is_c.then(|| self.types.c_layout(ty).ok()).flatten();
            if let Some(tag) = self.types.tag(ty) {
                (layout.leaves, layout.bytes) = (vec![0], tag.bytes());
            }
            for (index, &field) in self.types.fields(ty).iter().enumerate() {
                let start = c.as_ref().map_or(layout.bytes, |c| c.offsets[index]);
                let field = self.nested(|this| this.layout(field))?;
                layout
                    .leaves
                    .extend(field.leaves.iter().map(|at| start + at));
                layout.fields.push(start);
                layout.bytes = start + field.bytes;
            }
            layout.bytes = c.map_or(layout.bytes, |c| c.bytes);
        }
        for leaf in &shape[layout.leaves.len()..] {
            layout.leaves.push(layout.bytes);
            layout.bytes += leaf.bytes();
        }
        Ok(layout)
    }
}
