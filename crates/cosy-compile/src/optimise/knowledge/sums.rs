//! Takes sums apart.

use super::{Definition, Knowledge, Linear};

/// How deep in sums of sums a part is looked for.
const MAX_NESTED_SUMS: u32 = 4;
/// Into how many values a sum is taken apart.
const MAX_SUMMANDS: usize = 8;

impl Knowledge {
    /// `linear`, without a part of a sum that can be only one constant.
    pub fn reduced(&self, linear: Linear) -> Linear {
        if let Definition::Sum(a, b) = self.definition(linear) {
            for (value, part) in [(a, b), (b, a)] {
                if let Some(constant) = self.range_of(part).as_constant() {
                    return Linear {
                        value,
                        ..linear.plus(constant)
                    };
                }
            }
        }
        linear
    }

    /// The values that add up to that of `linear`, in order, as far as short sums go.
    pub fn summands(&self, linear: Linear) -> Vec<usize> {
        let (mut summands, mut done) = (vec![linear.value], 0);
        while done < summands.len() && summands.len() < MAX_SUMMANDS {
            match self.definition(Linear::of(summands[done])) {
                Definition::Sum(a, b) => {
                    summands[done] = a;
                    summands.push(b);
                }
                _ => done += 1,
            }
        }
        summands.sort_unstable();
        summands
    }

    /// `linear` less the value `part`, if it is that or a short sum with it.
    pub fn without(&mut self, linear: Linear, part: usize) -> Option<Linear> {
        Some(
            self.rest_of_sum(linear.value, part, MAX_NESTED_SUMS)?
                .plus(linear.offset),
        )
    }

    fn rest_of_sum(&mut self, value: usize, part: usize, depth: u32) -> Option<Linear> {
        match self.definition(Linear::of(value)) {
            _ if value == part => Some(Linear::constant(0)),
            Definition::Sum(a, b) if depth != 0 => {
                [(a, b), (b, a)].into_iter().find_map(|(a, b)| {
                    let rest = self.rest_of_sum(a, part, depth - 1)?;
                    self.sum(rest, Linear::of(b))
                })
            }
            _ => None,
        }
    }
}
