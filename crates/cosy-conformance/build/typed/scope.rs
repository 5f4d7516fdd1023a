//! What is in scope, and which parts of it have been moved or are borrowed.
//!
//! It errs on the side of the borrow checker: a move in one branch counts for all that follows, and a
//! borrow of a field locks the whole variable.

use super::types::Ty;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Access {
    Read,
    Write,
    Own,
}

#[derive(Clone)]
pub struct Variable {
    /// Its name, with a `*` if it is a reference.
    pub text: String,
    pub ty: Ty,
    pub access: Access,
    pub is_locked: bool,
    /// The texts of its places that may have been moved.
    pub moved: Vec<String>,
}

/// Where the code that is being written runs.
#[derive(Clone, Copy, Default)]
pub struct Company {
    /// How many scopes and races are around it, also through calls.
    pub depth: u32,
    /// It may be stopped, so it must change nothing.
    pub races: bool,
}

impl Variable {
    pub fn new(name: &str, ty: Ty, access: Access) -> Variable {
        Variable {
            text: match access {
                Access::Own => name.to_owned(),
                _ => format!("(*{name})"),
            },
            access: match (&ty, access) {
                (Ty::File, Access::Write) => Access::Read,
                _ => access,
            },
            ty,
            is_locked: false,
            moved: Vec::new(),
        }
    }
}

/// A variable, or a field or an item in one.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub ty: Ty,
    pub access: Access,
    pub variable: usize,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// The first variable of the innermost block.
    pub block_start: usize,
    /// The first variable of the innermost loop or closure. Those before it cannot be moved.
    pub first_movable: usize,
    /// The labels of the loops around.
    pub loops: Vec<String>,
    /// What the function gives if it succeeds. A closure has none, and is not left early.
    pub result: Option<Ty>,
    pub has_out: bool,
    /// How many blocks and calls are around.
    pub nesting: u32,
}

impl Scope {
    /// The places that hold a whole value and are not borrowed. Each comes before its parts.
    pub fn places(&self) -> Vec<Place> {
        let mut places = Vec::new();
        for (index, variable) in self.variables.iter().enumerate() {
            let is_stuck = index < self.first_movable && variable.access == Access::Own;
            let whole = Place {
                text: variable.text.clone(),
                ty: variable.ty.clone(),
                access: if is_stuck {
                    Access::Write
                } else {
                    variable.access
                },
                variable: index,
            };
            if !variable.is_locked {
                collect(whole, &variable.moved, &mut places);
            }
        }
        places
    }

    pub fn mark_moved(&mut self, place: &Place) {
        if !place.ty.is_copy() {
            let moved = &mut self.variables[place.variable].moved;
            moved.push(place.text.clone());
        }
    }

    pub fn lock(&mut self, place: &Place, is_locked: bool) {
        self.variables[place.variable].is_locked = is_locked;
    }
}

fn collect(place: Place, moved: &[String], places: &mut Vec<Place>) {
    if moved.contains(&place.text) {
        return;
    }
    if !moved.iter().any(|it| it.starts_with(&place.text)) {
        places.push(place.clone());
    }
    let part = |suffix: String, ty: &Ty, access| Place {
        text: format!("{}{suffix}", place.text),
        ty: ty.clone(),
        access,
        variable: place.variable,
    };
    if let Some(record) = place.ty.record() {
        for (index, ty) in record.fields.iter().enumerate() {
            let field = part(format!(".{}", record.field(index)), ty, place.access);
            collect(field, moved, places);
        }
    } else if let Ty::Array(item, len) = &place.ty {
        let access = match place.access {
            Access::Read => Access::Read,
            _ => Access::Write,
        };
        let item = part(format!("[env.b as usize % {len}]"), item, access);
        collect(item, moved, places);
    }
}
