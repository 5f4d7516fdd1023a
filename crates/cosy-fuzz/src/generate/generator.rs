//! The state in which a random program is written.

use cosy_isa::{Builder, Label};

use crate::dice::Dice;

pub(super) const TAME_VIEWS: usize = 2;

pub(super) struct Generator<'a> {
    pub(super) dice: Dice<'a>,
    pub(super) b: Builder,
    pub(super) busy_regs: u8,
    /// One for each instruction, and one for the epilogue.
    pub(super) labels: Vec<Label>,
    pub(super) at: usize,
    pub(super) tame: bool,
    /// The first view, and the last that no shared memory has taken.
    pub(super) tame_views: [u8; TAME_VIEWS],
    /// The sizes of the shared memories.
    pub(super) shared: Vec<u64>,
    pub(super) has_strands: bool,
    /// Where strands begin that arm an undo block, and where they go on.
    pub(super) entries: Vec<(Label, Label)>,
    pub(super) page: u64,
    /// The window's size.
    pub(super) end: u64,
    /// How many of the last registers hold masked values for this instruction.
    pub(super) scratch: u8,
}
