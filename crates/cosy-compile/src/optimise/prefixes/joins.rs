//! Carries what has been written through joins and around loops.
//!
//! The first way into a block offers **guesses**: lengths that have been written on it. Each is
//! taken for granted from there on, under a claim that every other way in has to bear out.

use super::bounds::Bounds;
use super::guesses::{Followed, Guess, Length};
use super::watch::{Buffer, Watch};
use crate::ir::{Function, Op, Var};
use crate::optimise::knowledge::Knowledge;

/// The most guesses about one buffer at one join.
const MAX_GUESSES: usize = 6;

/// A block with several ways in.
#[derive(Clone, Copy)]
pub(in crate::optimise) struct Join<'a> {
    pub block: usize,
    pub dominator: usize,
    /// Those that may hold different values on each way.
    pub variables: &'a [Var],
}

impl Watch<'_> {
    /// Per variable, the buffers in which it may decide on the place or the size of an access.
    pub(super) fn find_measures(&self, function: &Function) -> Vec<Followed> {
        let mut measures = vec![0; function.types.len()];
        let (mut inputs, mut changed) = (vec![Vec::new(); measures.len()], Vec::new());
        for inst in function.insts() {
            let mut args = inst.args.iter().map(|arg| arg.var.0 as usize);
            if let Op::Move | Op::Cast(_) | Op::Alu(..) = inst.op {
                inputs[inst.defs[0].0 as usize].extend(args);
                continue;
            }
            if let ([a, b], Some(_)) = (&inst.args[..], inst.condition()) {
                inputs[a.var.0 as usize].push(b.var.0 as usize);
                inputs[b.var.0 as usize].push(a.var.0 as usize);
                continue;
            }
            let buffers = inst.args.iter().flat_map(|&arg| self.behind(arg));
            let bits = buffers.fold(0, |bits, buffer| {
                bits | Followed::checked_shl(1, buffer as u32).unwrap_or(0)
            });
            if let Op::Store(..) = inst.op {
                args.next_back();
            }
            for var in args.filter(|&var| var != 0 && bits != 0) {
                measures[var] |= bits;
                changed.push(var);
            }
        }
        while let Some(var) = changed.pop() {
            for &input in &inputs[var] {
                if input != 0 && measures[var] & !measures[input] != 0 {
                    measures[input] |= measures[var];
                    changed.push(input);
                }
            }
        }
        measures
    }

    pub fn end_block(&mut self, block: usize, knowledge: &Knowledge) {
        self.places[block].marks = (knowledge.values(), self.bounds.mark());
    }

    /// Whether [`arrive`](Self::arrive) has anything to do.
    pub fn awaits(&self, block: usize) -> bool {
        let place = &self.places[block];
        match &place.guesses {
            Some(guesses) => !place.zeros.is_empty() || guesses.iter().any(|guess| guess.stands),
            None => self.buffers[..self.followed].iter().any(Buffer::is_watched),
        }
    }

    /// Takes one of the ways into `join`, with the variables as they are on it.
    pub fn arrive(&mut self, join: Join<'_>, knowledge: &Knowledge) {
        let place = &mut self.places[join.block];
        let (is_first, mut zeros) = (place.guesses.is_none(), std::mem::take(&mut place.zeros));
        let mut guesses = place.guesses.take().unwrap_or_default();
        for guess in guesses.iter_mut().filter(|guess| guess.stands) {
            let len = guess.length.value(knowledge);
            let options = (self.bounds).cover(self.buffers[guess.buffer].written, len, knowledge);
            self.claims.require(guess.claim, &options);
            guess.stands = !options.is_empty();
        }
        let is_possible = |length: &Length| {
            is_first || matches!(length, Length::Fixed(len) if zeros.contains(len))
        };
        for buffer in 0..self.followed {
            let lengths = self.lengths(buffer, join, knowledge).into_iter();
            let lengths = lengths.filter(is_possible).filter_map(|length| {
                let (written, len) = (self.buffers[buffer].written, length.value(knowledge));
                let options = self.bounds.cover(written, len, knowledge);
                (!options.is_empty()).then_some((length, options))
            });
            for (length, options) in lengths.take(MAX_GUESSES) {
                let claim = self.claims.add();
                self.claims.require(claim, &options);
                guesses.push(Guess {
                    buffer,
                    length,
                    claim,
                    stands: true,
                });
            }
        }
        if is_first {
            zeros = knowledge.recent_values();
        }
        zeros.retain(|&value| knowledge.greatest(value) == 0);
        let place = &mut self.places[join.block];
        (place.guesses, place.zeros) = (Some(guesses), zeros);
    }

    /// The lengths that a way into `join` may have written to a buffer.
    fn lengths(&self, index: usize, join: Join<'_>, knowledge: &Knowledge) -> Vec<Length> {
        let (buffer, (values, bounds)) = (&self.buffers[index], self.places[join.dominator].marks);
        if !buffer.is_watched() || knowledge.peek(buffer.written).is_undefined() {
            return Vec::new();
        }
        let new = self.bounds.since(buffer.written, bounds, knowledge);
        let fixed = new.into_iter().filter(|len| len.value < values);
        let variables = join.variables.iter().copied();
        let measures = variables.filter(|var| self.measures[var.0 as usize] >> index & 1 == 1);
        Vec::from_iter(fixed.map(Length::Fixed).chain(measures.map(Length::Held)))
    }

    /// Starts on `join`, whose variables have their new values. If it `is_header`, not all ways in
    /// have been seen.
    pub fn enter(&mut self, join: Join<'_>, is_header: bool, knowledge: &mut Knowledge) {
        for &var in join
            .variables
            .iter()
            .filter(|&&var| var >= self.first_written)
        {
            knowledge.poke(var, Bounds::NONE);
        }
        self.places[join.block].zeros.clear();
        let guesses = self.places[join.block].guesses.get_or_insert_default();
        for guess in guesses.iter().filter(|guess| guess.stands) {
            let (written, len) = (
                self.buffers[guess.buffer].written,
                guess.length.value(knowledge),
            );
            self.bounds.add(written, len, guess.claim, knowledge);
            self.carried.extend(is_header.then_some(guess.claim));
        }
    }
}
