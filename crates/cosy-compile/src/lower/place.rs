//! Places: variables, temporaries, and their fields and elements.

use std::rc::Rc;

use cosy_isa::Bound;

use super::shape::Leaf;
use super::{Flow, Lowerer, Scalar, Value, word};
use crate::hir::{Bounds, Checks, Expr, ExprKind};
use crate::int::Int;
use crate::ir::{Alu, Cond, Endian, Operand, Type, Var};
use crate::types::{Kind, Ty};

/// The optimiser needs no help with the reads of a slice of up to this many elements.
const MAX_PLAIN_PART: u64 = 64;

/// The node of the tree that declares a variable or temporary, which is the same in every pass.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin(usize);

impl Origin {
    pub fn of<T>(node: &T) -> Origin {
        Origin(std::ptr::from_ref(node).addr())
    }
}

/// Where one leaf is. An array is always `Fixed`, as its address.
#[derive(Clone, Copy)]
pub enum Cell {
    Fixed(Scalar),
    Variable(Var),
    Memory(Operand),
}

#[derive(Clone)]
pub struct Place {
    pub cells: Vec<(Leaf, Cell)>,
    /// Where it starts, if all of it is in memory.
    address: Option<Operand>,
    origin: Option<Origin>,
    /// With an array to drop, a variable that is 0 if all has been moved. That saves a look at each element.
    pub is_present: Option<Var>,
}

impl Place {
    pub fn of_cell(leaf: Leaf, cell: Cell) -> Place {
        Place {
            cells: vec![(leaf, cell)],
            address: None,
            origin: None,
            is_present: None,
        }
    }

    /// The place of one of its leaves.
    pub fn leaf(&self, at: usize) -> Place {
        Place {
            cells: vec![self.cells[at]],
            address: None,
            origin: self.origin,
            is_present: None,
        }
    }

    /// The closures that it holds.
    pub fn closures(&self) -> impl Iterator<Item = usize> {
        self.cells.iter().filter_map(|(_, cell)| match *cell {
            Cell::Fixed(Scalar::Closure(index)) => Some(index),
            _ => None,
        })
    }

    /// Makes whoever takes one of its arrays copy it.
    pub fn share_arrays(&mut self) {
        for (_, cell) in &mut self.cells {
            if let Cell::Fixed(Scalar::Owned(address)) = *cell {
                *cell = Cell::Fixed(word(address));
            }
        }
    }
}

impl Lowerer<'_> {
    /// A place that cannot be assigned to.
    pub(super) fn fixed(&mut self, ty: Ty, value: &[Scalar]) -> Flow<Place> {
        let cells = self
            .shape(ty)?
            .iter()
            .zip(value)
            .map(|(&leaf, &scalar)| (leaf, Cell::Fixed(scalar)))
            .collect();
        Ok(Place {
            cells,
            address: None,
            origin: None,
            is_present: None,
        })
    }

    pub(super) fn in_memory(&mut self, ty: Ty, address: Operand) -> Flow<Place> {
        let (shape, layout) = (self.shape(ty)?, self.layout(ty)?);
        let cells = shape.iter().zip(&layout.leaves).map(|(&leaf, &offset)| {
            let at = address.plus(offset);
            (
                leaf,
                if matches!(leaf, Leaf::Array { .. }) {
                    Cell::Fixed(word(at))
                } else {
                    Cell::Memory(at)
                },
            )
        });
        Ok(Place {
            cells: cells.collect(),
            address: Some(address),
            origin: None,
            is_present: None,
        })
    }

    /// Gives a value a place, which drops it when the current scope ends.
    pub(super) fn keep(
        &mut self,
        ty: Ty,
        value: &[Scalar],
        mutable: bool,
        origin: Origin,
    ) -> Flow<Place> {
        let shape = self.shape(ty)?;
        let place = if !self.known.escaped.is_empty() && self.known.escaped.contains(&origin) {
            // An undo block may ask at any time whether it owns a file, so it shares no memory.
            let pool = self.memory.helper.take_if(|_| shape.contains(&Leaf::Owns));
            let address = self.allocate_for(ty)?;
            self.memory.helper = self.memory.helper.take().or(pool);
            let place = self.in_memory(ty, address)?;
            self.write(&place, value)?;
            place
        } else {
            let mutable = mutable || self.types.has_cell(ty);
            let cells = shape
                .iter()
                .zip(value)
                .map(|(&leaf, &scalar)| (leaf, self.cell(leaf, scalar, mutable)));
            let has_loop = |leaf: &Leaf| matches!(leaf, Leaf::Array { drops: Some(_), .. });
            Place {
                cells: cells.collect(),
                address: None,
                origin: Some(origin),
                is_present: shape
                    .iter()
                    .any(has_loop)
                    .then(|| self.builder.copy(Type::U8, 1)),
            }
        };
        if shape.iter().any(|leaf| leaf.is_owner()) {
            let place = Rc::new(place.clone());
            if shape.contains(&Leaf::Owns) {
                self.close_before_undo(&place);
            }
            self.drop_later(place);
        }
        Ok(place)
    }

    fn cell(&mut self, leaf: Leaf, scalar: Scalar, mutable: bool) -> Cell {
        match (leaf, scalar) {
            (Leaf::Array { bytes, align, .. }, _) if mutable || align > 8 || leaf.is_owner() => {
                Cell::Fixed(word(self.own_array(scalar, bytes, align)))
            }
            (_, Scalar::Word(operand)) if mutable || leaf.is_owner() => {
                Cell::Variable(self.builder.copy(leaf.ty(), operand))
            }
            (_, Scalar::Undefined) if mutable => {
                let variable = self.builder.variable(leaf.ty());
                self.builder.undefined(variable);
                Cell::Variable(variable)
            }
            _ => Cell::Fixed(scalar),
        }
    }

    /// The operand for a scalar that is needed at run time.
    pub(super) fn operand(&mut self, scalar: Scalar) -> Flow<Operand> {
        match scalar {
            Scalar::Word(operand) | Scalar::Owned(operand) => Ok(operand),
            Scalar::Undefined => Ok(Operand::ZERO),
            Scalar::Borrowed(index) => self
                .escape(self.borrowed[index].origin)
                .map(|()| Operand::ZERO),
            Scalar::Closure(_) if self.is_scope(scalar) => self
                .refuse("cosy! cannot choose a scope at run time; spawn in each arm of the choice"),
            Scalar::Closure(_) => {
                self.refuse("cosy! cannot choose a closure at run time; choose inside it")
            }
        }
    }

    /// Moves a variable to memory in the next pass.
    fn escape(&mut self, origin: Option<Origin>) -> Flow<()> {
        match origin {
            Some(origin) => _ = self.learned.escaped.insert(origin),
            None => return self.refuse("this cannot be changed through a shared reference"),
        }
        Ok(())
    }

    /// Moves a variable to memory in the next pass, if this is another strand than its own, and `changes` a leaf of it.
    pub(super) fn share_changes(&mut self, place: &Place, changes: fn(Leaf) -> bool) {
        let is_changed = |&(leaf, cell): &(Leaf, Cell)| matches!(cell, Cell::Variable(var) if changes(leaf) && self.is_foreign(var));
        if place.cells.iter().any(is_changed) {
            self.learned.escaped.extend(place.origin);
        }
    }

    fn set_present(&mut self, place: &Place, is_present: bool) {
        match place.is_present {
            Some(flag) if self.is_foreign(flag) => self.learned.escaped.extend(place.origin),
            Some(flag) => self.builder.assign(flag, u64::from(is_present)),
            None => {}
        }
    }

    /// The value of a place, as a shared reference sees it.
    pub(super) fn peek(&mut self, place: &Place) -> Value {
        place.cells.iter().map(|&cell| self.read(cell)).collect()
    }

    pub(super) fn read(&mut self, (leaf, cell): (Leaf, Cell)) -> Scalar {
        match cell {
            Cell::Fixed(Scalar::Owned(address)) => word(address),
            Cell::Fixed(scalar) => scalar,
            Cell::Variable(variable) => word(self.builder.copy(leaf.ty(), variable)),
            Cell::Memory(address) => word(self.builder.load(leaf.ty(), Endian::Little, address)),
        }
    }

    /// Moves or copies the value out of a place.
    pub(super) fn take(&mut self, place: &Place) -> Value {
        let mut value = self.peek(place);
        for (scalar, &(leaf, cell)) in value.iter_mut().zip(&place.cells) {
            match (leaf, cell) {
                (Leaf::Array { bytes, align, .. }, Cell::Fixed(array))
                    if array != Scalar::Undefined =>
                {
                    *scalar = Scalar::Owned(self.own_array(array, bytes, align));
                }
                _ => {}
            }
            self.disown((leaf, cell));
        }
        self.share_changes(place, Leaf::is_owner);
        self.set_present(place, false);
        value
    }

    /// If a cell says whether its place has something to drop, makes it say no.
    pub(super) fn disown(&mut self, (leaf, cell): (Leaf, Cell)) {
        match cell {
            _ if !leaf.is_owner() => {}
            Cell::Variable(owns) => self.builder.assign(owns, 0),
            Cell::Memory(owns) => self.builder.store(leaf.ty(), Endian::Little, owns, 0),
            Cell::Fixed(Scalar::Word(array)) if matches!(leaf, Leaf::Array { .. }) => {
                self.builder.fill(array, leaf.bytes(), 0);
            }
            Cell::Fixed(_) => {}
        }
    }

    pub(super) fn write(&mut self, place: &Place, value: &[Scalar]) -> Flow<()> {
        self.share_changes(place, |_| true);
        self.set_present(place, true);
        for (&(leaf, cell), &scalar) in place.cells.iter().zip(value) {
            match (leaf, cell, scalar) {
                (_, Cell::Variable(variable), Scalar::Undefined) => {
                    self.builder.undefined(variable)
                }
                (_, _, Scalar::Undefined) => {}
                (_, Cell::Variable(variable), _) => {
                    let operand = self.operand(scalar)?;
                    self.builder.assign(variable, operand);
                }
                (_, Cell::Memory(address), _) => {
                    let operand = self.operand(scalar)?;
                    self.builder
                        .store(leaf.ty(), Endian::Little, address, operand);
                }
                (
                    Leaf::Array { bytes, .. },
                    Cell::Fixed(Scalar::Word(to) | Scalar::Owned(to)),
                    _,
                ) => {
                    let from = self.operand(scalar)?;
                    self.copy_bytes(to, bytes.into(), from);
                }
                (_, Cell::Fixed(_), _) => self.escape(place.origin)?,
            }
        }
        Ok(())
    }

    /// A reference of type `ty` to a place.
    pub(super) fn borrow(&mut self, place: Place, ty: Ty) -> Flow<Value> {
        if !self.is_indirect(ty)? {
            let mut leaves = self.peek(&place);
            // A copy through the reference reads the arrays of all variants, so each needs an address.
            for (scalar, (leaf, _)) in leaves.iter_mut().zip(&place.cells) {
                if let (Scalar::Undefined, &Leaf::Array { bytes, align, .. }) = (*scalar, leaf) {
                    *scalar = word(self.allocate(bytes, align));
                }
            }
            return Ok(leaves);
        }
        if let Some(address) = place.address {
            return Ok(vec![word(address)]);
        }
        self.borrowed.push(place);
        Ok(vec![Scalar::Borrowed(self.borrowed.len() - 1)])
    }

    /// What a reference of type `ty` refers to.
    pub(super) fn referent(&mut self, reference: &[Scalar], ty: Ty) -> Flow<Place> {
        let target = self.types.arg(ty, 0);
        if !self.is_indirect(ty)? {
            return self.fixed(target, reference);
        }
        match reference[0] {
            Scalar::Borrowed(index) => Ok(self.borrowed[index].clone()),
            address => self
                .operand(address)
                .and_then(|address| self.in_memory(target, address)),
        }
    }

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

    fn slice(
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
