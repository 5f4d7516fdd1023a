//! The ways out of a scope, and what is to be done on them.

use std::rc::Rc;

use super::place::Place;
use super::value::{Scalar, Value};
use crate::ir::Label;

/// An index into `Lowerer::joins`.
pub type JoinId = usize;

/// A point where paths meet.
pub struct Join {
    /// The cleanups that are in scope there.
    pub depth: usize,
    /// The blocks that lead there, not yet ended, each with the value that it brings.
    pub edges: Vec<(Label, Value)>,
}

/// What happens when a scope ends.
#[derive(Clone)]
pub enum Cleanup {
    Drop(Rc<Place>),
    /// The temporaries that outlive the block that made them, or an operand before them.
    DropAll(Vec<Rc<Place>>),
    /// One of `Lowerer::undos`.
    Undo(usize),
    Nothing,
}

/// A position in the source, with the name of the operation there.
#[derive(Clone, PartialEq)]
pub struct Site {
    /// Its file, if that is not the block's.
    pub file: Option<Rc<str>>,
    pub line: u32,
    pub column: u32,
    pub operation: Rc<str>,
}

/// A guard, with what is needed to arm its block once the files in its scope are known.
pub struct Guard {
    /// The variable that says whether it has not been dismissed.
    pub armed: Rc<Place>,
    pub closure: Scalar,
    /// The owners of files that are declared after it. After an abort they close before the closure
    /// runs, as they do when a thread unwinds.
    pub files: Vec<Rc<Place>>,
    pub site: Option<Site>,
    /// The open block that is to arm it, and where that goes on.
    pub arming: (Label, Label),
    /// The call of the closure after an abort.
    pub body: Label,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Edition {
    Before2024,
    Since2024,
}

pub struct Temporaries {
    pub edition: Edition,
    /// The index of the [`Cleanup::DropAll`] that takes them, if the current scope does not.
    pub list: Option<usize>,
    pub depend_on_edition: bool,
}

impl Temporaries {
    pub fn new(edition: Edition) -> Temporaries {
        Temporaries {
            edition,
            list: None,
            depend_on_edition: false,
        }
    }
}
