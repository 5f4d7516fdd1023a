//! Finds the place that an expression names: a field, an element or a part of a slice.

use cosy_isa::Bound;

use super::lowerer::Lowerer;
use super::records::leaf::Leaf;
use super::records::place::{Origin, Place};
use super::records::value::{Flow, word};
use crate::hir::{Bounds, Checks, Expr, ExprKind};
use crate::int::Int;
use crate::ir::{Alu, Cond, Operand, Type};
use crate::types::{Kind, Ty};

impl Lowerer<'_> {
    /// A field, which in an enum is counted through all variants.
    pub(super) fn project(&mut self, place: &Place, ty: Ty, index: usize) -> Flow<Place> {
        let part = self.part(ty, index)?;
        let address = match place.address {
            Some(address) => Some(address.plus(self.layout(ty)?.fields[index])),
            None => None,
        };
        let mut cells = place.cells[part].to_vec();
        // To the library, the capacity of a `Vec` is a number.
        if let [(leaf @ Leaf::Capacity { .. }, _)] = &mut cells[..] {
            *leaf = Leaf::Word(leaf.ty());
        }
        Ok(Place {
            cells,
            address,
            origin: place.origin,
            is_present: None,
        })
    }

    /// The place that an expression names, or else a temporary with its value.
    pub(super) fn place(&mut self, expr: &Expr, mutable: bool) -> Flow<Place> {
        match &expr.kind {
            ExprKind::Local(local) => {
                if let Some((first_own, closure)) = self.frame().copied
                    && mutable
                    && *local < first_own
                {
                    self.learned.stateful.insert(closure);
                }
                self.frame().locals[*local].clone().ok_or(super::Diverged)
            }
            ExprKind::Field(base, index) => {
                let place = self.place(base, mutable)?;
                self.project(&place, base.ty, *index)
            }
            ExprKind::Deref(reference) => {
                let value = self.value(reference)?;
                self.referent(&value, reference.ty)
            }
            ExprKind::Index(base, index, checks) => {
                let place = self.place(base, mutable)?;
                let ((start, len), index) = (self.extent(&place, base.ty)?, self.word(index)?);
                if *checks == Checks::On {
                    self.locate(expr.span, "index");
                    self.assert_bound(Bound::Index, Cond::Lt, index, len)?;
                }
                self.element(start, index, expr.ty)
            }
            ExprKind::Slice(base, bounds, checks) => {
                let place = self.place(base, mutable)?;
                let extent = self.extent(&place, base.ty)?;
                self.slice(extent, bounds, *checks, expr)
            }
            _ => {
                let value = self.value(expr)?;
                self.keep(expr.ty, &value, mutable, Origin::of(expr))
            }
        }
    }

    /// The address and length of an array or slice.
    pub(super) fn extent(&mut self, place: &Place, ty: Ty) -> Flow<(Operand, Operand)> {
        let value = self.peek(place);
        let len = match value.get(1) {
            Some(&len) => self.operand(len)?,
            None => self.types.length(ty).unwrap_or(0).into(),
        };
        Ok((self.operand(value[0])?, len))
    }

    /// The address, or for a list of files the slot, of an element.
    pub(super) fn advance(&mut self, start: Operand, index: Operand, element: Ty) -> Flow<Operand> {
        let is_file = matches!(self.types.kind(element), Kind::File(_));
        let stride = if is_file { 1 } else { self.size(element)? };
        let distance = self.scale(index, stride);
        Ok(self.offset(start, distance))
    }

    pub(super) fn element(&mut self, start: Operand, index: Operand, ty: Ty) -> Flow<Place> {
        let at = self.advance(start, index, ty)?;
        match self.types.kind(ty) {
            Kind::File(_) => self.fixed(ty, &[word(at), word(0)]),
            _ => self.in_memory(ty, at),
        }
    }

    pub(super) fn slice(
        &mut self,
        (address, len): (Operand, Operand),
        bounds: &Bounds,
        checks: Checks,
        expr: &Expr,
    ) -> Flow<Place> {
        let start = bounds
            .start
            .as_ref()
            .map_or(Ok(Operand::ZERO), |start| self.word(start))?;
        let mut end = bounds.end.as_ref().map_or(Ok(len), |end| self.word(end))?;
        if checks == Checks::On {
            self.locate(expr.span, "index");
        }
        if checks == Checks::On && bounds.end.is_some() {
            let cond = if bounds.inclusive { Cond::Lt } else { Cond::Le };
            self.assert_bound(Bound::End, cond, end, len)?;
        }
        if bounds.inclusive {
            end = self.exact(Alu::Add, Int::U64, end, 1.into());
        }
        if checks == Checks::On && bounds.start.is_some() {
            let bound = bounds.end.as_ref().map_or(Bound::Start, |_| Bound::Order);
            self.assert_bound(bound, Cond::Le, start, end)?;
        }
        self.subslice(address, start, end, expr.ty)
    }

    /// The elements from `start` to `end`, which are in range, as a slice or array of type `ty`.
    pub(super) fn subslice(
        &mut self,
        address: Operand,
        start: Operand,
        end: Operand,
        ty: Ty,
    ) -> Flow<Place> {
        let (element, is_data) = (self.types.arg(ty, 0), self.builder.is_data(address));
        let mut address = self.advance(address, start, element)?;
        let mut len = self.exact(Alu::Sub, Int::U64, end, start);
        if len.as_constant().is_none() {
            len = self.builder.copy(Type::U32, len).into();
        }
        if !is_data && len.as_constant().is_none_or(|len| len > MAX_PLAIN_PART) {
            let size = self.size(element)?;
            let bytes = self.scale(len, size);
            address = self.builder.part(address, bytes).into();
        }
        self.fixed(ty, &[word(address), word(len)])
    }
}

/// The optimiser needs no help with the reads of a slice of up to this many elements.
const MAX_PLAIN_PART: u64 = 64;
