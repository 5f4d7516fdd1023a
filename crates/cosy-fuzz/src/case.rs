//! A program with its input.

use std::fmt;

use cosy_isa::{Program, Sqe};

/// A program, which may be invalid, and all that its run starts with.
#[derive(Clone)]
pub struct Case {
    pub sqes: Vec<Sqe>,
    pub values: Vec<u64>,
    pub window: Vec<u8>,
    /// The content of the file in slot 0.
    pub file: Option<Vec<u8>>,
    /// The shared memories, none of which is empty.
    pub shared: Vec<Vec<u8>>,
    /// Two bits for each attempt at a step, in a run with strands. With 2 it gives way, and with 3 it waits.
    pub turns: u64,
    /// How many strands there is memory for, with the first.
    pub strand_room: u32,
    /// How much of the window is specified after the run. The rest lies under views.
    pub specified_bytes: usize,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "values {:x?}, a file of {:?} bytes, shared memories of {:?}, turns {:x}, room for {} strands",
            self.values,
            self.file.as_ref().map(Vec::len),
            Vec::from_iter(self.shared.iter().map(Vec::len)),
            self.turns,
            self.strand_room,
        )?;
        Program::from_sqes("random", self.sqes.clone(), self.window.len() as u32).fmt(f)?;
        match cosy_isa::verify(&self.sqes) {
            Ok(_) => Ok(()),
            Err(_) => self
                .sqes
                .iter()
                .enumerate()
                .try_for_each(|(index, sqe)| writeln!(f, "{index:5}  {sqe:?}")),
        }
    }
}
