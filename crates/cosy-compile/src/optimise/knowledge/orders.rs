//! Ranges of values and orders among them, and the comparisons that they decide.

use super::{Comparison, Definition, Knowledge, Linear, Note};
use crate::ir::range::{Range, domain};
use crate::ir::{Cond, Symbol};

impl Knowledge {
    pub fn range(&self, linear: Linear) -> Range {
        if linear.symbol.0 != 0 {
            return Range::FULL;
        }
        self.range_of(linear.value).plus(linear.offset)
    }

    pub fn bounds(&self, linear: Linear, signed: bool) -> (i128, i128) {
        self.range(linear).bounds(signed)
    }

    pub fn narrow(&mut self, linear: Linear, range: Range) {
        if linear.value > 1 && linear.symbol.0 == 0 {
            let old = self.range_of(linear.value);
            let new = old.intersect(range.plus(linear.offset.wrapping_neg()));
            if new != old {
                self.set_range(linear.value, new);
                if let Definition::Multiple(of, factor) = self.definition(linear) {
                    self.narrow(
                        of,
                        Range::between(0, new.bounds(false).1 / i128::from(factor)),
                    );
                }
            }
        }
    }

    /// Learns that `low + gap <= high`.
    pub fn order(&mut self, low: Linear, gap: i128, high: Linear, signed: bool) {
        let (least, most) = (self.bounds(low, signed).0, self.bounds(high, signed).1);
        let (min, max) = domain(signed);
        self.narrow(low, Range::between(min, most - gap));
        self.narrow(high, Range::between(least + gap, max));
        if high.value != 0 && low.value != high.value {
            self.note(
                low.value,
                Note::Order {
                    low,
                    high,
                    gap,
                    signed,
                },
            );
        }
    }

    pub fn assume(&mut self, Comparison { cond, signed, a, b }: Comparison) {
        match cond {
            Cond::Lt => self.order(a, 1, b, signed),
            Cond::Le => self.order(a, 0, b, signed),
            Cond::Gt => self.order(b, 1, a, signed),
            Cond::Ge => self.order(b, 0, a, signed),
            Cond::Eq => {
                self.narrow(a, self.range(b));
                self.narrow(b, self.range(a));
                self.order(a, 0, b, signed);
                self.order(b, 0, a, signed);
            }
            Cond::Ne => {
                for (a, b) in [(a, b), (b, a)] {
                    if let Some(constant) = b.as_constant() {
                        self.narrow(a, Range::all_but(constant));
                    }
                }
            }
        }
    }

    /// The outcome of a comparison, if it is certain.
    pub fn decide(&self, Comparison { cond, signed, a, b }: Comparison) -> Option<bool> {
        let less = |a, b| {
            if self.excess(a, b, signed) < 0 {
                Some(true)
            } else {
                (self.excess(b, a, signed) <= 0).then_some(false)
            }
        };
        match cond {
            Cond::Lt => less(a, b),
            Cond::Gt => less(b, a),
            Cond::Ge => less(a, b).map(|less| !less),
            Cond::Le => less(b, a).map(|less| !less),
            Cond::Eq => self.equal(a, b, signed),
            Cond::Ne => self.equal(a, b, signed).map(|equal| !equal),
        }
    }

    fn equal(&self, a: Linear, b: Linear, signed: bool) -> Option<bool> {
        if a.value == b.value && a.symbol == b.symbol {
            return Some(a.offset == b.offset);
        }
        let differ = match b.as_constant() {
            Some(constant) => !self.range(a).contains(constant),
            None => self.excess(a, b, signed) < 0 || self.excess(b, a, signed) < 0,
        };
        differ.then_some(false)
    }

    /// The most that it can be, without a sign.
    pub fn greatest(&self, linear: Linear) -> u64 {
        self.bounds(linear, false).1 as u64
    }

    /// Whether `a <= b` is certain, without a sign.
    pub fn at_most(&self, a: Linear, b: Linear) -> bool {
        self.excess(a, b, false) <= 0
    }

    /// The most that `a - b` can be.
    pub fn excess(&self, a: Linear, b: Linear, signed: bool) -> i128 {
        self.excess_within(a, b, signed, 2)
    }

    fn excess_within(&self, a: Linear, b: Linear, signed: bool, steps: u32) -> i128 {
        let mut most = self.bounds(a, signed).1 - self.bounds(b, signed).0;
        if let Some(distance) = self.distance(b, a, signed) {
            return distance;
        }
        if steps == 0 || b.value == 0 {
            return most;
        }
        for note in self.notes(a.value) {
            if let Note::Order {
                low,
                high,
                gap,
                signed: noted,
            } = *note
                && (noted == signed || self.ignores_sign(low) && self.ignores_sign(high))
                && let Some(distance) = self.distance(low, a, signed)
            {
                most = most.min(distance - gap + self.excess_within(high, b, signed, steps - 1));
            }
        }
        if let (Definition::Sum(x, y), Symbol::NONE, false) = (self.definition(a), a.symbol, signed)
        {
            for (index, start) in [(x, y), (y, x)] {
                if let Some((whole, over)) = self.end_of_rest(index, start, a.offset) {
                    most = most.min(over + self.excess_within(whole, b, signed, steps - 1));
                }
            }
        }
        most
    }

    /// Where `index` is known to lie within `whole - start`: that `whole`, and the most by which
    /// `index + start + offset` exceeds it.
    fn end_of_rest(&self, index: usize, start: usize, offset: u64) -> Option<(Linear, i128)> {
        self.notes(index).find_map(|note| {
            let Note::Order {
                low,
                high,
                gap,
                signed,
            } = *note
            else {
                return None;
            };
            if signed && !(self.ignores_sign(low) && self.ignores_sign(high)) {
                return None;
            }
            let Definition::Difference(whole, taken) = self.definition(high) else {
                return None;
            };
            let more = offset.wrapping_sub(low.offset).wrapping_sub(taken.offset) as i64 as i128;
            let least = self.bounds(low, false).0 + self.bounds(taken, false).0 + more;
            let greatest = self.bounds(whole, false).1 - gap + more;
            let is_plain = high == Linear::of(high.value) && low.symbol == Symbol::NONE;
            (is_plain && taken.value == start && least >= 0 && greatest <= domain(false).1)
                .then_some((whole, more - gap))
        })
    }

    fn ignores_sign(&self, linear: Linear) -> bool {
        self.bounds(linear, true).0 >= 0
    }

    /// `to - from`, if they differ by a constant and nothing wraps between them.
    pub fn distance(&self, from: Linear, to: Linear, signed: bool) -> Option<i128> {
        if from.value != to.value || from.symbol.0 != to.symbol.0 || from.is_undefined() {
            return None;
        }
        let distance = to.offset.wrapping_sub(from.offset) as i64 as i128;
        let ((low, high), (min, max)) = (self.bounds(from, signed), domain(signed));
        (min <= low + distance && high + distance <= max).then_some(distance)
    }
}
