//! Makes variables and temporaries, and reads, writes and borrows them.

use std::rc::Rc;

use super::lowerer::Lowerer;
use super::records::leaf::Leaf;
use super::records::place::{Cell, Origin, Place};
use super::records::value::{Flow, Scalar, Value, word};
use crate::ir::{Endian, Operand, Type};
use crate::types::Ty;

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
}
