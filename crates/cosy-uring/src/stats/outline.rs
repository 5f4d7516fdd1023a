//! The steps of a program that are counted, and the lines that they come from.

use std::collections::HashMap;

use cosy_isa::{Instruction, Step, Verified};
use cosy_sys::{COSY_OP_FORWARD, COSY_OP_TIMEOUT};

use crate::error::Location;

/// It stands for its program in a ledger, which so keeps no program's fd open.
pub(crate) struct Outline {
    pub(super) name: String,
    /// In the order of the kernel's records.
    pub(super) steps: Vec<Counted>,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Counted {
    /// The index of the step's own SQE.
    pub(super) instruction: u32,
    /// Its index in [`Outline::lines`]. A helper that is inlined twice has two steps for a line.
    pub(super) line: usize,
    pub(super) reads: bool,
}

/// One call in the source, or else one step of a program without source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub(super) instruction: u32,
    pub(super) operation: String,
    place: Option<(String, u32, u32)>,
}

impl Line {
    pub(super) fn location(&self) -> Option<Location<'_>> {
        let &(ref file, line, column) = self.place.as_ref()?;
        Some(Location { file, line, column })
    }
}

impl Outline {
    /// `source` gives the name that the source has for an SQE, and its place.
    pub(crate) fn new<'p>(
        code: &cosy_isa::Program,
        verified: &Verified,
        source: impl Fn(u32) -> (Option<&'p str>, Option<Location<'p>>),
    ) -> Outline {
        let (mut steps, mut lines, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        for (mut instruction, each) in verified.instructions() {
            let step = match each {
                Instruction::Step { step, .. } if is_counted(step) => step,
                _ => continue,
            };
            while let COSY_OP_TIMEOUT | COSY_OP_FORWARD =
                u32::from(code.sqes()[instruction as usize].0[0])
            {
                instruction += 1;
            }
            let (operation, location) = source(instruction);
            let place = location.map(|at| (at.file, at.line, at.column));
            let key = (operation, place.ok_or(instruction));
            let line = *known.entry(key).or_insert_with(|| {
                lines.push(Line {
                    instruction,
                    operation: operation.unwrap_or(step.name()).into(),
                    place: place.map(|(file, line, column)| (file.into(), line, column)),
                });
                lines.len() - 1
            });
            steps.push(Counted {
                instruction,
                line,
                reads: reads(step),
            });
        }
        let name = code.name().into();
        Outline { name, steps, lines }
    }

    /// The size of the kernel's records: the run's own, and one for each step.
    pub(crate) fn record_bytes(&self) -> usize {
        (1 + self.steps.len()) * size_of::<cosy_sys::cosy_count>()
    }
}

fn is_counted(step: &Step) -> bool {
    !matches!(step, Step::Nop | Step::Clock { .. } | Step::Getpid)
}

fn reads(step: &Step) -> bool {
    matches!(
        step,
        Step::Read { .. } | Step::ReadVectored { .. } | Step::Recv { .. } | Step::RecvFrom { .. }
    )
}
