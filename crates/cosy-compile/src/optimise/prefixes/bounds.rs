//! The lengths of the prefixes of a buffer that are known to have been written.
//!
//! They are kept in two linked lists, of those that are certain and those that rest on a claim.
//! The heads are the constant in a variable of the analysis alone, so they roll back with the rest.

use super::claims::{CERTAIN, Claim};
use crate::ir::Var;
use crate::optimise::knowledge::{Knowledge, Linear};

/// How many of the newest bounds of each list are looked at.
const MAX_SEARCHED: usize = 8;

#[derive(Clone, Copy)]
struct Bound {
    len: Linear,
    claim: Claim,
    /// The next in its list, or 0.
    older: usize,
}

pub(super) struct Bounds(Vec<Bound>);

fn heads(written: Var, knowledge: &Knowledge) -> [usize; 2] {
    let heads = knowledge.peek(written).as_constant().unwrap_or(0);
    [heads as u32 as usize, (heads >> 32) as usize]
}

impl Bounds {
    /// What the variable holds while nothing has been written.
    pub const NONE: Linear = Linear::of(0);

    pub fn new() -> Bounds {
        Bounds(vec![Bound {
            len: Linear::constant(0),
            claim: CERTAIN,
            older: 0,
        }])
    }

    /// A mark that tells which bounds are added later.
    pub fn mark(&self) -> usize {
        self.0.len()
    }

    /// The bounds from `head` on that were added since `mark`.
    fn list(&self, head: usize, mark: usize) -> impl Iterator<Item = Bound> {
        let links = std::iter::successors(Some(head), |&link| Some(self.0[link].older));
        let links = links
            .take(MAX_SEARCHED)
            .take_while(move |&link| link >= mark);
        links.map(|link| self.0[link])
    }

    pub fn since(&self, written: Var, mark: usize, knowledge: &Knowledge) -> Vec<Linear> {
        let heads = heads(written, knowledge).into_iter();
        let bounds = heads.flat_map(|head| self.list(head, mark.max(1)));
        Vec::from_iter(bounds.map(|bound| bound.len))
    }

    /// The claims under each of which the first `len` bytes have been written.
    pub fn cover(&self, written: Var, len: Linear, knowledge: &Knowledge) -> Vec<Claim> {
        if len.is_undefined() || len.symbol.0 != 0 {
            return Vec::new();
        }
        let ([certain, claimed], reduced) = (heads(written, knowledge), knowledge.reduced(len));
        // The same sum, perhaps added up in another order, and with a constant that is no greater.
        let summands = knowledge.summands(len);
        let is_same_sum = |bound: Linear| {
            let spare = bound.offset.wrapping_sub(len.offset);
            let cannot_wrap = spare == 0 || knowledge.greatest(len).checked_add(spare).is_some();
            summands.len() > 1 && cannot_wrap && knowledge.summands(bound) == summands
        };
        let covers = |&Bound { len: bound, .. }: &Bound| {
            knowledge.at_most(len, bound)
                || reduced != len && knowledge.at_most(reduced, bound)
                || is_same_sum(bound)
        };
        if self
            .list(certain, 1)
            .chain([self.0[0]])
            .any(|bound| covers(&bound))
        {
            return vec![CERTAIN];
        }
        Vec::from_iter(
            self.list(claimed, 1)
                .filter(covers)
                .map(|bound| bound.claim),
        )
    }

    pub fn add(&mut self, written: Var, len: Linear, claim: Claim, knowledge: &mut Knowledge) {
        let mut heads = heads(written, knowledge);
        let head = &mut heads[usize::from(claim != CERTAIN)];
        let newest = self.0[*head];
        let replaces = newest.claim == claim && knowledge.at_most(newest.len, len);
        let older = if replaces { newest.older } else { *head };
        *head = self.0.len();
        self.0.push(Bound { len, claim, older });
        let heads = heads[0] as u64 | (heads[1] as u64) << 32;
        knowledge.poke(written, Linear::constant(heads));
    }
}
