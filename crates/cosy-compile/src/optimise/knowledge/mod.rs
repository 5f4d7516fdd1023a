//! What is known at one point of a function, and how to forget it again.
//!
//! Every computation yields a numbered value, and each variable holds such a value plus an offset.
//! What is learnt about a value, from a branch or a check, holds in the blocks that this one
//! dominates, so all changes go to a log that is rolled back on leaving them.

mod orders;
mod sums;

use crate::ir::range::Range;
use crate::ir::{Alu, Cond, Operand, Symbol, Type, Var};

/// How many of the newest notes about a value are looked at.
const MAX_NOTES: usize = 12;
/// How far back [`Knowledge::recent_values`] looks.
const MAX_RECENT_CHANGES: usize = 32;

/// A numbered value plus an address plus a constant, modulo 2^64. Value 0 is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Linear {
    pub value: usize,
    pub symbol: Symbol,
    pub offset: u64,
}

impl Linear {
    /// What a variable holds before it is assigned.
    pub const UNDEFINED: Linear = Linear::of(1);

    pub const fn of(value: usize) -> Linear {
        Linear {
            value,
            symbol: Symbol::NONE,
            offset: 0,
        }
    }

    pub fn constant(offset: u64) -> Linear {
        Linear {
            value: 0,
            symbol: Symbol::NONE,
            offset,
        }
    }

    pub fn as_constant(self) -> Option<u64> {
        if self.value == 0 && self.symbol.0 == 0 {
            Some(self.offset)
        } else {
            None
        }
    }

    pub fn is_undefined(self) -> bool {
        self.value == 1
    }

    pub fn plus(self, offset: u64) -> Linear {
        Linear {
            offset: self.offset.wrapping_add(offset),
            ..self
        }
    }
}

/// `a cond b`.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub cond: Cond,
    pub signed: bool,
    pub a: Linear,
    pub b: Linear,
}

impl Comparison {
    pub fn negated(self) -> Comparison {
        Comparison {
            cond: self.cond.negated(),
            ..self
        }
    }
}

/// How a value came to be, where that lets its users be simplified.
#[derive(Clone, Copy)]
pub enum Definition {
    Opaque,
    Flag(Comparison),
    Sum(usize, usize),
    /// The first less the second, without a sign and without wrapping.
    Difference(Linear, Linear),
    /// The first times a constant above 0, in the same way.
    Multiple(Linear, u64),
}

/// An arithmetic operation on values.
#[derive(Clone, Copy, PartialEq)]
pub struct Expression {
    pub op: Alu,
    pub ty: Type,
    pub a: Linear,
    pub b: Linear,
}

#[derive(Clone, Copy)]
pub enum Note {
    /// `low + gap <= high`, without wrapping.
    Order {
        low: Linear,
        high: Linear,
        gap: i128,
        signed: bool,
    },
    /// The flag says that it is known not to overflow.
    Computed(Expression, Linear, bool),
    Sum {
        other: usize,
        sum: usize,
    },
}

/// The part of what is known about a value that depends on the place.
#[derive(Clone, Copy)]
struct State {
    range: Range,
    /// A variable that held it, and may still do.
    home: Var,
    /// The start of a linked list, or 0.
    notes: usize,
}

enum Change {
    Held(Var, Linear),
    State(usize, State),
}

pub struct Knowledge {
    held: Vec<Linear>,
    states: Vec<State>,
    definitions: Vec<Definition>,
    notes: Vec<(Note, usize)>,
    log: Vec<Change>,
}

impl Knowledge {
    pub fn new(variables: usize) -> Knowledge {
        let mut knowledge = Knowledge {
            held: vec![Linear::UNDEFINED; variables],
            states: Vec::new(),
            definitions: Vec::new(),
            notes: vec![(Note::Sum { other: 0, sum: 0 }, 0)],
            log: Vec::new(),
        };
        knowledge.held[0] = knowledge.fresh(Range::constant(0));
        knowledge.fresh(Range::FULL);
        knowledge
    }

    pub fn mark(&self) -> usize {
        self.log.len()
    }

    /// How many values there are. They are numbered in order.
    pub fn values(&self) -> usize {
        self.states.len()
    }

    /// The values about which something has been learnt last.
    pub fn recent_values(&self) -> Vec<Linear> {
        let changes = self.log.iter().rev().take(MAX_RECENT_CHANGES);
        Vec::from_iter(changes.filter_map(|change| match *change {
            Change::State(value, _) => Some(Linear::of(value)),
            Change::Held(..) => None,
        }))
    }

    pub fn roll_back(&mut self, mark: usize) {
        for _ in mark..self.log.len() {
            match self.log.pop() {
                Some(Change::Held(var, held)) => self.held[var.0 as usize] = held,
                Some(Change::State(value, state)) => self.states[value] = state,
                None => {}
            }
        }
    }

    fn change(&mut self, value: usize) -> &mut State {
        let state = &mut self.states[value];
        self.log.push(Change::State(value, *state));
        state
    }

    pub fn fresh(&mut self, range: Range) -> Linear {
        self.fresh_as(range, Definition::Opaque)
    }

    pub fn fresh_as(&mut self, range: Range, definition: Definition) -> Linear {
        self.states.push(State {
            range,
            home: Var::ZERO,
            notes: 0,
        });
        self.definitions.push(definition);
        Linear::of(self.states.len() - 1)
    }

    pub fn definition(&self, linear: Linear) -> Definition {
        self.definitions[linear.value]
    }

    /// What a variable holds, without making it the place to find that.
    pub fn peek(&self, var: Var) -> Linear {
        self.held[var.0 as usize]
    }

    /// Changes what a variable holds, without making it the place to find that.
    pub fn poke(&mut self, var: Var, linear: Linear) {
        let held = &mut self.held[var.0 as usize];
        self.log.push(Change::Held(var, *held));
        *held = linear;
    }

    pub fn assign(&mut self, var: Var, linear: Linear) {
        if var.0 != 0 {
            self.poke(var, linear);
            self.adopt(var, linear.value);
        }
    }

    /// Makes `var` the home of `value`, unless that has one.
    fn adopt(&mut self, var: Var, value: usize) {
        if value > 1 && self.held[self.states[value].home.0 as usize].value != value {
            self.change(value).home = var;
        }
    }

    pub fn read(&mut self, operand: Operand) -> Linear {
        let Operand {
            var,
            symbol,
            offset,
        } = operand;
        if var.0 == 0 {
            return Linear {
                value: 0,
                symbol,
                offset,
            };
        }
        let mut held = self.held[var.0 as usize];
        if held.is_undefined() || (held.symbol.0 != 0 && symbol.0 != 0) {
            return self.fresh(Range::FULL);
        }
        self.adopt(var, held.value);
        held.symbol.0 |= symbol.0;
        self.settle(held.plus(offset))
    }

    /// The same, as a constant if it can be only one.
    pub fn settle(&self, linear: Linear) -> Linear {
        match self.states[linear.value].range.as_constant() {
            Some(constant) => Linear {
                value: 0,
                ..linear.plus(constant)
            },
            None => linear,
        }
    }

    /// An operand that gives `linear` here, if a variable still holds its value.
    pub fn operand(&self, linear: Linear) -> Option<Operand> {
        let var = self.states[linear.value].home;
        let held = self.held[var.0 as usize];
        if held.value != linear.value || (held.symbol.0 != 0 && held.symbol.0 != linear.symbol.0) {
            return None;
        }
        Some(Operand {
            var,
            symbol: Symbol(linear.symbol.0 ^ held.symbol.0),
            offset: linear.offset.wrapping_sub(held.offset),
        })
    }

    pub fn range_of(&self, value: usize) -> Range {
        self.states[value].range
    }

    pub fn set_range(&mut self, value: usize, range: Range) {
        self.change(value).range = range;
    }

    pub fn note(&mut self, value: usize, note: Note) {
        if value > 1 {
            self.notes.push((note, self.states[value].notes));
            self.change(value).notes = self.notes.len() - 1;
        }
    }

    pub fn notes(&self, value: usize) -> impl Iterator<Item = &Note> {
        let (mut link, mut left) = (self.states[value].notes, MAX_NOTES);
        std::iter::from_fn(move || {
            if link == 0 || left == 0 {
                return None;
            }
            let (note, next) = &self.notes[link];
            (link, left) = (*next, left - 1);
            Some(note)
        })
    }

    /// `a + b`, wrapping, unless both are addresses. Equal sums get equal values.
    pub fn sum(&mut self, a: Linear, b: Linear) -> Option<Linear> {
        if a.symbol.0 != 0 && b.symbol.0 != 0 {
            return None;
        }
        for (rest, part) in [(a, b), (b, a)] {
            if let Definition::Difference(whole, taken) = self.definition(rest)
                && taken.value == part.value
            {
                let offset = rest.offset.wrapping_add(part.offset);
                return Some(Linear {
                    symbol: Symbol(a.symbol.0 | b.symbol.0),
                    ..whole.plus(offset.wrapping_sub(taken.offset))
                });
            }
        }
        let (older, newer) = (a.value.min(b.value), a.value.max(b.value));
        let value = if older == 0 {
            newer
        } else {
            self.sum_of_values(older, newer)
        };
        let symbol = Symbol(a.symbol.0 | b.symbol.0);
        Some(Linear {
            value,
            symbol,
            offset: a.offset.wrapping_add(b.offset),
        })
    }

    fn sum_of_values(&mut self, older: usize, newer: usize) -> usize {
        for note in self.notes(newer) {
            if let Note::Sum { other, sum } = *note
                && other == older
            {
                return sum;
            }
        }
        let range = self.states[older].range.sum(self.states[newer].range);
        let sum = self.fresh_as(range, Definition::Sum(older, newer)).value;
        self.note(newer, Note::Sum { other: older, sum });
        sum
    }

    /// An earlier result of the same operation, and whether that did not overflow.
    pub fn recall(&self, expression: Expression) -> Option<(Linear, bool)> {
        for note in self.notes(expression.a.value.max(expression.b.value)) {
            if let Note::Computed(earlier, result, exact) = note
                && *earlier == expression
            {
                return Some((*result, *exact));
            }
        }
        None
    }

    pub fn remember(&mut self, expression: Expression, result: Linear, exact: bool) {
        let newest = expression.a.value.max(expression.b.value);
        self.note(newest, Note::Computed(expression, result, exact));
    }
}
