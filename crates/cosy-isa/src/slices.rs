//! What a program does with the slices among its arguments, which says how much of them to copy.
//!
//! This is between the compiler and the runtime. The kernel knows nothing of it.

use std::fmt;

/// A mutable slice of at most this size is copied whole, which costs less than finding its parts.
pub const SMALL_SLICE_BYTES: usize = 64;

/// What a program does with the slice whose address it is given in one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SliceUse {
    /// Beyond this many bytes it reads only what it has written.
    pub read_bytes: u32,
    /// What it changes.
    pub writes: Writes,
}

impl SliceUse {
    /// Of a slice of which nothing is known.
    pub const ANY: SliceUse = SliceUse {
        read_bytes: u32::MAX,
        writes: Writes::Any,
    };
}

/// Which bytes of a slice a program changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// None.
    Nothing,
    /// Those that it notes in the [`Cell`]s at this address.
    Noted(u32),
    /// It does not say.
    Any,
}

/// The words of 64 bits in which a program notes what it writes to a slice.
///
/// Between any two instructions, only written bytes are noted. They are those whose bits are set
/// in the map, and those of the **extent**: from `Start` to `End` or `High`, whichever is greater.
/// Only the part of the extent between `Base` and `Limit` counts, so nothing is noted if those are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// The address at which the extent starts.
    Start,
    /// The address behind the latest write. One that starts there needs only to move this.
    End,
    /// An earlier and higher `End` of the same extent, or 0.
    High,
    /// While a step reads into the slice, its address, which lies in the extent. Otherwise 0.
    Step,
    /// The bytes that this step has brought, if the run was ended before it could note them.
    Arrived,
    /// The slice's address.
    Base,
    /// The address behind the slice.
    Limit,
    /// The address of the map, which has a bit for each byte of the slice, in words of 64 bits.
    Map,
    /// How many bytes of the map are in use. The others are unspecified.
    MapBytes,
}

impl Cell {
    /// How many there are for a slice.
    pub const COUNT: usize = Cell::MapBytes as usize + 1;

    /// Its distance from the first, in bytes.
    pub const fn offset(self) -> u64 {
        self as u64 * 8
    }
}

impl fmt::Display for SliceUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.read_bytes {
            0 => f.write_str("nothing is copied in")?,
            u32::MAX => f.write_str("all is copied in")?,
            bytes => write!(f, "{bytes} bytes are copied in")?,
        }
        f.write_str(match self.writes {
            Writes::Nothing => ", and nothing back",
            Writes::Noted(_) => ", and what is written back",
            Writes::Any => ", and all back",
        })
    }
}
