//! The unification that infers types.

use super::arena::Types;
use super::kind::{Kind, Ty};
use crate::limits;

/// One unification.
struct Attempt {
    budget: usize,
    /// The unknown types to which it has given a meaning.
    linked: Vec<Ty>,
}

impl Types {
    /// Makes two types the same, if they can be.
    pub fn unify(&mut self, a: Ty, b: Ty) -> bool {
        self.attempt(&[(a, b)]).0
    }

    /// Whether all these pairs could be made the same. Nothing is learned from it.
    pub fn can_unify(&mut self, pairs: &[(Ty, Ty)]) -> bool {
        let (fits, linked) = self.attempt(pairs);
        for ty in linked {
            self.nodes[ty.index()].link = None;
        }
        fits
    }

    /// Whether two types are already known to be the same.
    pub fn same(&self, a: Ty, b: Ty) -> bool {
        let (kind, x, y) = (self.kind(a), self.args(a), self.args(b));
        let mut pairs = x.iter().zip(y.iter());
        self.find(a) == self.find(b)
            || (kind == self.kind(b) && !kind.is_unknown() && x.len() == y.len())
                && !self.is_too_large(a)
                && pairs.all(|(&a, &b)| self.same(a, b))
    }

    /// A new type with what all of these have in common, and unknown where they differ.
    pub fn common(&mut self, types: &[Ty]) -> Ty {
        let outline = |ty| (self.kind(ty), self.args(ty).len());
        let (kind, count) = outline(types[0]);
        let differ = types.iter().any(|&ty| outline(ty) != (kind, count));
        if differ || kind.is_unknown() || self.is_too_large(types[0]) {
            return self.unknown();
        }
        let args = (0..count).map(|at| {
            let column: Vec<Ty> = types.iter().map(|&ty| self.arg(ty, at)).collect();
            self.common(&column)
        });
        let args: Vec<Ty> = args.collect();
        self.make(kind, &args)
    }

    fn attempt(&mut self, pairs: &[(Ty, Ty)]) -> (bool, Vec<Ty>) {
        let mut attempt = Attempt {
            budget: 0,
            linked: Vec::new(),
        };
        let fits = pairs.iter().all(|&(a, b)| {
            attempt.budget = limits::TYPE_PARTS;
            self.unify_within(a, b, &mut attempt)
        });
        (fits, attempt.linked)
    }

    fn unify_within(&mut self, a: Ty, b: Ty, attempt: &mut Attempt) -> bool {
        if self.find(a) == self.find(b) || attempt.budget == 0 {
            return self.find(a) == self.find(b);
        }
        attempt.budget -= 1;
        // Of two unknowns the newer yields, which keeps the chains of links short.
        let (old, new) = if self.find(a).0 < self.find(b).0 {
            (a, b)
        } else {
            (b, a)
        };
        let yields = |unknown, known: Kind| match unknown {
            Kind::UnknownInt => known.is_integer(),
            Kind::UnknownFloat => known.is_float(),
            _ => unknown == Kind::Unknown,
        };
        let (unknown, known) = match (self.kind(old), self.kind(new)) {
            (first, second) if yields(second, first) => (self.find(new), old),
            (first, second) if yields(first, second) => (self.find(old), new),
            (first, second) => {
                let (a, b) = (self.args(a), self.args(b));
                let mut pairs = a.iter().zip(b.iter());
                return first == second
                    && a.len() == b.len()
                    && pairs.all(|(&a, &b)| self.unify_within(a, b, attempt));
            }
        };
        let cyclic = self.any_part(known, &|part| part == unknown, &mut { limits::TYPE_PARTS });
        if !cyclic {
            let known = self.parameter(known).unwrap_or(self.find(known));
            self.nodes[unknown.index()].link = Some(known);
            attempt.linked.push(unknown);
        }
        !cyclic
    }

    /// The number of types so far, for [`fall_back`](Self::fall_back).
    pub fn mark(&self) -> usize {
        self.nodes.len()
    }

    /// Gives what is still of the kind `unknown` since `mark` the type `default`.
    pub fn fall_back(&mut self, mark: usize, unknown: Kind, default: Ty) {
        for node in &mut self.nodes[mark..] {
            if node.link.is_none() && node.kind == unknown {
                node.link = Some(default);
            }
        }
    }
}
