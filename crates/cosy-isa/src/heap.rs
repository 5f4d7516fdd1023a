//! The words at which a program with a heap meets the runtime. The kernel knows nothing of them.

/// The words of 32 bits that describe a heap. The runtime sets them before a run, all but the first
/// three to zero. `library/heap.rs` of the compiler has the allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeapCell {
    /// The address of the heap, a multiple of 16.
    Start,
    /// The address behind it.
    End,
    /// The address of what has never been handed out.
    Top,
    /// The highest that `Top` has been.
    Peak,
}

impl HeapCell {
    /// The size of them all, with the allocator's lists that follow.
    pub const BYTES: usize = 128;

    /// Its distance from the first, in bytes.
    pub const fn offset(self) -> usize {
        self as usize * 4
    }
}
