//! A window's place in its pool.

/// Where a window came from.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) class: u8,
    pub(crate) chunk: u32,
    /// The window is an exception. It has its chunk to itself, and is not used again.
    pub(crate) passing: bool,
    /// It is for runs with a heap, and has its chunk to itself.
    pub(crate) has_heap: bool,
    /// The registered buffer that holds the window.
    pub(crate) buffer: Option<u16>,
}
