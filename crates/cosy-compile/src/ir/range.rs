//! Sets of consecutive 64-bit values.

use cosy_isa::Type;

/// The values from `low` to `low + span`, modulo 2^64. Wrapping lets one range serve both signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    low: u64,
    span: u64,
}

impl Range {
    pub const FULL: Range = Range {
        low: 0,
        span: u64::MAX,
    };

    pub fn constant(value: u64) -> Range {
        Range {
            low: value,
            span: 0,
        }
    }

    /// The integers from `low` to `high`, as 64-bit patterns.
    pub fn between(low: i128, high: i128) -> Range {
        match high.checked_sub(low) {
            Some(span) if 0 <= span && span < u64::MAX as i128 => Range {
                low: low as u64,
                span: span as u64,
            },
            _ => Range::FULL,
        }
    }

    pub fn of(ty: Type) -> Range {
        let (low, high) = bounds_of(ty);
        Range::between(low, high)
    }

    pub fn all_but(value: u64) -> Range {
        Range {
            low: value.wrapping_add(1),
            span: u64::MAX - 1,
        }
    }

    pub fn as_constant(self) -> Option<u64> {
        if self.span == 0 { Some(self.low) } else { None }
    }

    /// How far its last value is from its first.
    pub fn span(self) -> u64 {
        self.span
    }

    pub fn contains(self, value: u64) -> bool {
        value.wrapping_sub(self.low) <= self.span
    }

    pub fn plus(self, offset: u64) -> Range {
        Range {
            low: self.low.wrapping_add(offset),
            ..self
        }
    }

    /// The wrapping sums of a value from each range.
    pub fn sum(self, other: Range) -> Range {
        match self.span.checked_add(other.span) {
            Some(span) => Range {
                low: self.low.wrapping_add(other.low),
                span,
            },
            None => Range::FULL,
        }
    }

    /// The least and the greatest value, read with or without a sign.
    pub fn bounds(self, signed: bool) -> (i128, i128) {
        let (min, max) = domain(signed);
        let low = if signed {
            self.low as i64 as i128
        } else {
            self.low as i128
        };
        let high = low + self.span as i128;
        if high <= max { (low, high) } else { (min, max) }
    }

    /// A range that has all the values that are in both.
    pub fn intersect(self, other: Range) -> Range {
        let from = |a: Range, b: Range| {
            let room = b.span - a.low.wrapping_sub(b.low);
            Range {
                low: a.low,
                span: a.span.min(room),
            }
        };
        match (other.contains(self.low), self.contains(other.low)) {
            (true, false) => from(self, other),
            (false, true) => from(other, self),
            // They start together, overlap at both ends, or are on a path that is never taken.
            _ if self.span <= other.span => self,
            _ => other,
        }
    }

    /// A range that has all the values of either.
    pub fn hull(self, other: Range) -> Range {
        let from = |a: Range, b: Range| match b.low.wrapping_sub(a.low).checked_add(b.span) {
            Some(reach) => Range {
                low: a.low,
                span: a.span.max(reach),
            },
            None => Range::FULL,
        };
        let (a, b) = (from(self, other), from(other, self));
        if a.span <= b.span { a } else { b }
    }
}

pub(crate) fn bounds_of(ty: Type) -> (i128, i128) {
    (ty.min_value() as i64 as i128, ty.max_value() as i128)
}

/// The bounds of 64 bits.
pub(crate) fn domain(signed: bool) -> (i128, i128) {
    if signed {
        (i64::MIN as i128, i64::MAX as i128)
    } else {
        (0, u64::MAX as i128)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POINTS: [u64; 9] = [0, 1, 2, 200, (1 << 63) - 1, 1 << 63, !200, !1, !0];

    fn ranges() -> impl Iterator<Item = Range> {
        POINTS
            .into_iter()
            .flat_map(|low| POINTS.map(|span| Range { low, span }))
    }

    #[test]
    fn no_operation_loses_a_value() {
        for (a, b) in ranges().flat_map(|a| ranges().map(move |b| (a, b))) {
            let ends = [a, b].map(|range| range.low.wrapping_add(range.span));
            for value in POINTS.into_iter().chain(ends) {
                if a.contains(value) && b.contains(value) {
                    assert!(a.intersect(b).contains(value), "{a:?} {b:?} {value}");
                }
                if a.contains(value) {
                    assert!(a.hull(b).contains(value) && b.hull(a).contains(value));
                    assert!(a.sum(b).contains(value.wrapping_add(ends[1])));
                    let ((low, high), (min, max)) = (a.bounds(false), a.bounds(true));
                    assert!((low..=high).contains(&(value as i128)));
                    assert!((min..=max).contains(&(value as i64 as i128)));
                }
            }
        }
    }
}
