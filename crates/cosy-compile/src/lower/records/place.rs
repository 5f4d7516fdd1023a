//! Where the leaves of a variable or temporary are kept.

use super::leaf::Leaf;
use super::value::{Scalar, word};
use crate::ir::{Operand, Var};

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
    pub address: Option<Operand>,
    pub origin: Option<Origin>,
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
