//! The state in which a program is written, and its plainest choices.

use std::rc::Rc;

use fastrand::Rng;

use super::scope::{Company, Scope};
use super::types::{Definition, Ty};

pub(super) struct Generator {
    pub(super) rng: Rng,
    pub(super) scope: Scope,
    /// The types without parts, of which the others are made.
    pub(super) leaves: Vec<Ty>,
    pub(super) float: &'static str,
    pub(super) has_heap: bool,
    pub(super) has_strands: bool,
    pub(super) company: Company,
    pub(super) definitions: Vec<Rc<Definition>>,
    /// The types that the program is about.
    pub(super) types: Vec<Ty>,
    /// What the program's error type can hold.
    pub(super) fault: Ty,
    pub(super) budget: u32,
    pub(super) names: u32,
    pub(super) items: String,
}

impl Generator {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }
}
