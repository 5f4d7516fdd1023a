//! Steps, with the fields that the ABI's table of steps gives them.

use cosy_isa::StepCode;

use super::operand::Operand;

/// The positions of a step's operands among an instruction's arguments: the ABI's fields, and the timeout.
pub(crate) mod field {
    pub const FD: usize = cosy_sys::COSY_FIELD_FD as usize;
    pub const OFF: usize = cosy_sys::COSY_FIELD_OFF as usize;
    pub const ADDR: usize = cosy_sys::COSY_FIELD_ADDR as usize;
    pub const LEN: usize = cosy_sys::COSY_FIELD_LEN as usize;
    pub const FD_IN: usize = cosy_sys::COSY_FIELD_FD_IN as usize;
    pub const ADDR3: usize = cosy_sys::COSY_FIELD_ADDR3 as usize;
    pub const ADDR4: usize = cosy_sys::COSY_FIELD_ADDR4 as usize;
    pub const TIMEOUT: usize = cosy_sys::COSY_NR_FIELDS as usize;
    pub const COUNT: usize = TIMEOUT + 1;
}

/// The parts of a step that are not operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StepKind {
    pub code: StepCode,
    pub flags: u32,
    pub all: bool,
    pub is_stoppable: bool,
    /// The slices that it may read into, and in whose cells it says so before it starts.
    pub fills: Slices,
}

/// A step under construction. Fields start as zero and are named as in the SQE; one that the ABI
/// does not mark with `*` must be a constant. A new file goes to the lowest free slot.
#[derive(Clone, Debug)]
pub struct StepBuilder {
    pub(crate) kind: StepKind,
    pub(crate) fields: [Operand; field::COUNT],
}

/// A bit for each of a module's slices.
pub(crate) type Slices = u8;

impl StepBuilder {
    /// A step whose fields are all zero.
    pub fn new(code: StepCode) -> StepBuilder {
        StepBuilder {
            kind: StepKind {
                code,
                flags: 0,
                all: false,
                is_stoppable: false,
                fills: 0,
            },
            fields: [Operand::ZERO; field::COUNT],
        }
    }

    fn with(mut self, index: usize, value: impl Into<Operand>) -> StepBuilder {
        self.fields[index] = value.into();
        self
    }

    /// The slot, or `AT_FDCWD` sign-extended.
    pub fn fd(self, value: impl Into<Operand>) -> StepBuilder {
        self.with(field::FD, value)
    }

    /// The `addr` field.
    pub fn addr(self, value: impl Into<Operand>) -> StepBuilder {
        self.with(field::ADDR, value)
    }

    /// The `len` field.
    pub fn len(self, value: impl Into<Operand>) -> StepBuilder {
        self.with(field::LEN, value)
    }

    /// The `off` field. [`Operand::NONE`] is the file's position.
    pub fn off(self, value: impl Into<Operand>) -> StepBuilder {
        self.with(field::OFF, value)
    }

    /// The `splice_fd_in` field.
    pub fn fd_in(self, value: impl Into<Operand>) -> StepBuilder {
        self.with(field::FD_IN, value)
    }

    /// The `addr3` field: a path's length plus 1.
    pub fn addr3(self, value: impl Into<Operand>) -> StepBuilder {
        self.with(field::ADDR3, value)
    }

    /// The `addr4` field: the length of a rename's new name, plus 1.
    pub fn addr4(self, value: impl Into<Operand>) -> StepBuilder {
        self.with(field::ADDR4, value)
    }

    /// Fails the step after this many nanoseconds of waiting. Zero is no limit.
    pub fn timeout(self, nanoseconds: impl Into<Operand>) -> StepBuilder {
        self.with(field::TIMEOUT, nanoseconds)
    }

    /// The operation's flag word: `open_flags`, `msg_flags`, `poll32_events` and so on.
    pub fn flags(mut self, flags: u32) -> StepBuilder {
        self.kind.flags = flags;
        self
    }

    /// Has it fail with `COSY_ERROR_STOPPED` once its strand has been stopped.
    pub fn stoppable(mut self) -> StepBuilder {
        self.kind.is_stoppable = true;
        self
    }

    /// Repeats a read, write, recv or send until all `len` bytes have moved.
    pub fn all(mut self) -> StepBuilder {
        self.kind.all = true;
        self
    }
}
