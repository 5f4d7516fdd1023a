//! What the operands of a failed `ASSERT` say about the source's index or range.

/// What a check compares: first a value, and then its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    /// An index, and the length.
    Index,
    /// The start of a range that has no end, and the length.
    Start,
    /// The end of a range, and the length.
    End,
    /// The start of a range, and its end.
    Order,
    /// The lengths of a copy's source and of its destination.
    Copy,
}

impl Bound {
    /// In the order of their numbers.
    pub(crate) const ALL: [Bound; 5] = [
        Bound::Index,
        Bound::Start,
        Bound::End,
        Bound::Order,
        Bound::Copy,
    ];
}

/// How an `ASSERT` has come from a check of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BoundsCheck {
    /// What the source compares.
    pub bound: Bound,
    /// The limit is the first operand.
    pub is_swapped: bool,
    /// What has been taken from both operands, modulo 2^64.
    pub shift: u64,
}

impl BoundsCheck {
    /// The check as the source has it.
    pub fn of(bound: Bound) -> BoundsCheck {
        BoundsCheck {
            bound,
            is_swapped: false,
            shift: 0,
        }
    }

    /// Rust's message for a failure with these operands.
    pub fn message(self, a: u64, b: u64) -> String {
        let operands = if self.is_swapped { [b, a] } else { [a, b] };
        let [value, limit] = operands.map(|operand| operand.wrapping_add(self.shift));
        match self.bound {
            Bound::Index => {
                format!("index out of bounds: the len is {limit} but the index is {value}")
            }
            Bound::Start => {
                format!("range start index {value} out of range for slice of length {limit}")
            }
            Bound::End => {
                format!("range end index {value} out of range for slice of length {limit}")
            }
            Bound::Order => format!("slice index starts at {value} but ends at {limit}"),
            Bound::Copy => format!(
                "source slice length ({value}) does not match destination slice length ({limit})"
            ),
        }
    }
}
