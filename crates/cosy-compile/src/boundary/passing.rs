//! The ways in which a parameter goes into a run.

/// How an argument reaches the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// In this many registers, also if it is a shared reference.
    Plain(usize),
    /// As an address and a length in bytes, which are the same as in Rust.
    Memory,
    /// The same for a copy that has the layout of a run.
    Packed,
    File,
    OwnedFile,
    Files,
    /// A list of paths, strings or byte strings.
    Texts,
    /// As a shared memory, and the length of a slice in a register. `print` is that of its layout.
    Shared {
        is_slice: bool,
        print: u64,
    },
    /// As the shared memory of a channel.
    Channel,
}

impl Passing {
    pub fn registers(self) -> usize {
        match self {
            Passing::Plain(registers) => registers,
            Passing::Shared { is_slice, .. } => is_slice.into(),
            Passing::Channel => 0,
            Passing::File | Passing::OwnedFile => 1,
            Passing::Memory | Passing::Packed | Passing::Files | Passing::Texts => 2,
        }
    }
}
