//! The arrays that a program has been given so far.

use std::collections::HashMap;
use std::rc::Rc;

use super::leaf::Layout;
use crate::hir::FunctionId;
use crate::ir::Operand;

/// The size and alignment of an array.
type Room = (u64, u64);

#[derive(Default)]
pub struct Memory {
    /// The arrays that were asked for.
    pub arrays: Vec<Operand>,
    /// Those with more than the usual alignment.
    pub aligned: Vec<(Operand, u64)>,
    /// The helper that is being lowered, and how many of its arrays this call has taken.
    pub helper: Option<(FunctionId, HashMap<Room, usize>)>,
    /// The arrays that all calls of a helper in one strand share.
    pub pools: HashMap<(FunctionId, Option<usize>, Room), Vec<Operand>>,
    /// By strand.
    pub scratch: HashMap<Option<usize>, Operand>,
    /// By type.
    pub layouts: Vec<Option<Rc<Layout>>>,
}
