//! Runs a case on the Rust verifier and interpreter, with a file that is a `Vec`.

use crate::Case;
use cosy_isa::machine::{Abort, Action, Event, Failure, Machine, Regions, StepError};
use cosy_isa::{Instruction, Reason, Step, verify};
use linux_raw_sys::errno::EBADF;

/// The run is canceled at this step, and so is each later step of its undo blocks.
pub const MAX_STEPS: u32 = 40;
/// No offset or file is larger.
pub const MAX_FILE_BYTES: u64 = 1 << 16;
/// A run that spends this much is taken to be endless.
const BUDGET: u64 = 8000;

/// What a run leaves behind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct End {
    pub outcome: Result<Vec<u64>, Failure>,
    /// The specified part of the window.
    pub window: Vec<u8>,
    pub file: Option<Vec<u8>>,
}

impl End {
    /// Panics with the first difference from what the kernel left. `sides` names the two.
    #[track_caller]
    pub fn assert_matches(&self, kernel: &Self, sides: &str, case: &Case) {
        assert_eq!(self.outcome, kernel.outcome, "{sides} differ on\n{case}");
        let files = (
            self.file.as_deref().unwrap_or_default(),
            kernel.file.as_deref().unwrap_or_default(),
        );
        for (name, (ours, theirs)) in [
            ("window", (&self.window[..], &kernel.window[..])),
            ("file", files),
        ] {
            if ours != theirs {
                let at = ours
                    .iter()
                    .zip(theirs)
                    .take_while(|(ours, theirs)| ours == theirs)
                    .count();
                panic!(
                    "byte {at} of the {name} is {:?} and {:?} in {sides} after\n{case}",
                    ours.get(at),
                    theirs.get(at)
                );
            }
        }
    }
}

/// What Rust makes of a case.
#[derive(Debug)]
pub enum Verdict {
    /// The verifier refuses it at this index.
    Refused(u32, Reason),
    /// It ends so, after this many steps that were I/O.
    Ends(End, u32),
    /// It computes for long without I/O.
    OutOfFuel,
    /// It does what is not modelled here, or its undo blocks may run out of fuel, where engines may differ.
    Unknown,
}

/// `pid` is what `GETPID` gives.
pub fn reference(case: &Case, pid: u32) -> Verdict {
    let program = match verify(&case.sqes) {
        Ok(program) => program,
        Err(refusal) => return Verdict::Refused(refusal.index, refusal.reason),
    };
    if !program
        .instructions()
        .all(|(_, instruction)| is_modelled(instruction))
    {
        return Verdict::Unknown;
    }
    let (mut machine, mut window) = (Machine::new(&case.values, BUDGET), case.window.clone());
    let mut file = File {
        open: case.file.is_some(),
        bytes: case.file.clone().unwrap_or_default(),
        position: 0,
    };
    let (mut steps, mut yields) = (0, 0);
    let outcome = loop {
        match machine.run(&program, &mut window) {
            Event::Step(request) => match request.action {
                Action::Nop => machine.complete(Ok(0)),
                Action::Getpid => machine.complete(Ok(pid.into())),
                action => {
                    steps += 1;
                    match file.act(action, &mut window, program.data(), steps >= MAX_STEPS) {
                        None => return Verdict::Unknown,
                        Some(_) if steps >= MAX_STEPS => machine.abort(Abort::Canceled, 0),
                        Some(result) => machine.complete(result),
                    }
                }
            },
            Event::Yield if yields == 8 => return Verdict::Unknown,
            Event::Yield => yields += 1,
            Event::End(Ok(exit)) if exit.files != 0 => return Verdict::Unknown,
            Event::End(Err(Failure {
                reason: Reason::OutOfFuel,
                ..
            })) => return Verdict::OutOfFuel,
            Event::End(outcome) => break outcome.map(|_| machine.results().to_vec()),
        }
    };
    window.truncate(case.specified_bytes);
    Verdict::Ends(
        End {
            outcome,
            window,
            file: case.file.is_some().then_some(file.bytes),
        },
        steps,
    )
}

fn is_modelled(instruction: &Instruction<u32>) -> bool {
    let Instruction::Step { step, .. } = instruction else {
        return true;
    };
    matches!(
        step,
        Step::Nop | Step::Getpid | Step::Read { .. } | Step::Write { .. } | Step::Close { .. }
    )
}

struct File {
    open: bool,
    bytes: Vec<u8>,
    position: u64,
}

impl File {
    /// Gives `None` for what is not modelled. A step that is `canceled` has no effect.
    fn act(
        &mut self,
        action: Action,
        window: &mut [u8],
        data: &[u8],
        canceled: bool,
    ) -> Option<Result<u64, StepError>> {
        let mut regions = Regions::new(window, data);
        let (slot, offset) = match action {
            Action::Read { file, offset, .. } | Action::Write { file, offset, .. } => {
                (file, offset)
            }
            Action::Close { file } => (file, None),
            _ => return None,
        };
        if slot != 0 || !self.open || canceled {
            return Some(Err(StepError::new(EBADF as i32)));
        }
        let start = Some(offset.unwrap_or(self.position))
            .filter(|&start| start <= MAX_FILE_BYTES)? as usize;
        let (moved, cut_short) = match action {
            Action::Read { buffer, all, .. } => {
                let rest = self.bytes.get(start..).unwrap_or_default();
                let (buffer, len) = (
                    regions.bytes_mut(buffer),
                    rest.len().min(buffer.len as usize),
                );
                buffer[..len].copy_from_slice(&rest[..len]);
                (len, all && len < buffer.len())
            }
            Action::Write { buffer, .. } => (self.write(start, regions.bytes(buffer))?, false),
            _ => {
                self.open = false;
                (0, false)
            }
        };
        if offset.is_none() {
            self.position += moved as u64;
        }
        Some(if cut_short {
            Err(StepError {
                errno: cosy_sys::COSY_ERROR_END_OF_FILE as i32,
                progress: moved as u64,
            })
        } else {
            Ok(moved as u64)
        })
    }

    fn write(&mut self, start: usize, bytes: &[u8]) -> Option<usize> {
        let end = Some(start + bytes.len()).filter(|&end| end as u64 <= MAX_FILE_BYTES)?;
        if !bytes.is_empty() {
            self.bytes.resize(end.max(self.bytes.len()), 0);
            self.bytes[start..end].copy_from_slice(bytes);
        }
        Some(bytes.len())
    }
}
