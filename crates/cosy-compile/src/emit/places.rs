//! Where variables live, and the registers that are set aside.

use cosy_isa::Reg;

/// A set of registers, a bit for each.
pub(super) type Registers = u32;

const LAST_REGISTER: u8 = cosy_sys::COSY_MAX_REGS as u8 - 1;

/// The registers that single instructions may need for values that the machine wants in one.
pub(super) const SCRATCH: u8 = 3;

/// The same where variables are spilled: enough for all the fields of a rename, and a timeout.
pub(super) const SCRATCH_WITH_SPILLS: u8 = 7;

/// The register in which a strand finds its tag.
pub(super) const TAG: Reg = Reg::new(1);

/// The scratch registers are the last ones.
pub(super) fn scratch(index: u8) -> u8 {
    LAST_REGISTER - index
}

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Register(u8),
    /// At this address.
    Window(u64),
    /// This far from the tag of its strand.
    Frame(u64),
}

impl Place {
    /// Register 0, for a variable that nothing needs.
    pub const NOWHERE: Place = Place::Register(0);

    pub fn registers(self) -> Registers {
        match self {
            Place::Register(number @ 1..) => 1 << number,
            _ => 0,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Allocation {
    /// Indexed by variable.
    pub places: Vec<Place>,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
    /// The registers that a call may change.
    pub changed: Registers,
}
