//! What is supposed, at a join, to have been written on every way into it.

use super::claims::Claim;
use crate::ir::Var;
use crate::optimise::knowledge::{Knowledge, Linear};

/// A bit for each of the buffers that are followed through joins, which are the first.
pub type Followed = u16;

#[derive(Clone, Copy)]
pub enum Length {
    /// Whatever a variable holds on each way.
    Held(Var),
    Fixed(Linear),
}

impl Length {
    pub fn value(self, knowledge: &Knowledge) -> Linear {
        match self {
            Length::Held(var) => knowledge.peek(var),
            Length::Fixed(value) => value,
        }
    }
}

pub struct Guess {
    pub buffer: usize,
    pub length: Length,
    pub claim: Claim,
    /// No way has refuted it so far.
    pub stands: bool,
}

/// What is kept for each block.
#[derive(Default)]
pub struct Place {
    /// Once a way into it has been seen.
    pub guesses: Option<Vec<Guess>>,
    /// Values that are 0 on all ways so far, so that a later one can still offer them. That is for
    /// the likes of `if len != 0 { read(len) }`.
    pub zeros: Vec<Linear>,
    /// How many values and bounds there were at its end.
    pub marks: (usize, usize),
}
