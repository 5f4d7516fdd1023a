//! Runs a case on the Rust verifier and interpreter.

#![allow(unsafe_code)]

use std::ptr::NonNull;

use cosy_isa::machine::{
    Abort, Action, DueStep, Event, Exit, Failure, Machine, Region, Regions, StepError,
};
use cosy_isa::{Instruction, Reason, Step, Verified, verify};

use crate::case::Case;
use crate::file::File;
use crate::schedule::{Schedule, State};

/// The run is canceled at this step, and so is each later step of its undo blocks.
pub const MAX_STEPS: u32 = 40;
/// A run that spends this much is taken to be endless.
const BUDGET: u64 = 8000;

/// What a run leaves behind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct End {
    pub outcome: Result<Vec<u64>, Failure>,
    /// The specified part of the window.
    pub window: Vec<u8>,
    pub file: Option<Vec<u8>>,
    pub shared: Vec<Vec<u8>>,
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
        let shared = (self.shared.concat(), kernel.shared.concat());
        for (name, (ours, theirs)) in [
            ("window", (&self.window[..], &kernel.window[..])),
            ("file", files),
            ("shared memories", (&shared.0[..], &shared.1[..])),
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
    /// It ends so. Also says whether the ABI promises that: it was not canceled, and no other order of turns was possible.
    Ends(End, bool),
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
    let mut window = case.window.clone();
    let mut memories = Vec::from_iter(case.shared.iter().map(|bytes| Aligned::new(bytes)));
    let shared = Vec::from_iter(memories.iter_mut().map(Aligned::region));
    let regions = Regions::new(&mut window, program.data());
    let mut run = Run {
        case,
        pid,
        program: &program,
        // SAFETY: each is aligned, and `memories` is left alone until the run has ended.
        regions: unsafe { regions.with_shared(&shared) },
        file: File::new(case.file.as_deref()),
        schedule: Schedule::new(Machine::new(&case.values, BUDGET), case.strand_room),
        steps: 0,
        yields: 0,
    };
    let outcome = match run.finish() {
        None => return Verdict::Unknown,
        Some(Err(failure)) if failure.reason == Reason::OutOfFuel => return Verdict::OutOfFuel,
        Some(outcome) => outcome,
    };
    let is_promised = run.steps < MAX_STEPS && run.schedule.is_promised;
    let file = case.file.is_some().then_some(run.file.bytes);
    window.truncate(case.specified_bytes);
    let shared = memories.iter().map(|it| it.bytes().to_vec()).collect();
    Verdict::Ends(
        End {
            outcome,
            window,
            file,
            shared,
        },
        is_promised,
    )
}

/// Bytes that begin at a multiple of 8.
struct Aligned {
    room: Vec<u8>,
    start: usize,
    len: usize,
}

impl Aligned {
    fn new(bytes: &[u8]) -> Self {
        let (mut room, len) = (vec![0; bytes.len() + 7], bytes.len());
        let start = room.as_ptr().addr().wrapping_neg() % 8;
        room[start..][..len].copy_from_slice(bytes);
        Self { room, start, len }
    }

    fn region(&mut self) -> Region {
        Region::new(
            NonNull::from(&mut self.room[self.start..]).cast(),
            self.len as u32,
            true,
        )
    }

    fn bytes(&self) -> &[u8] {
        &self.room[self.start..][..self.len]
    }
}

/// Its methods give `None` for what is not modelled.
struct Run<'a> {
    case: &'a Case,
    pid: u32,
    program: &'a Verified,
    regions: Regions<'a>,
    file: File,
    schedule: Schedule,
    steps: u32,
    yields: u32,
}

impl Run<'_> {
    fn finish(&mut self) -> Option<Result<Vec<u64>, Failure>> {
        let failure = loop {
            if let Some(failure) = self.schedule.machine().failure() {
                break failure;
            }
            match self.advance()? {
                Some(Ok(exit)) if self.schedule.is_alone() => {
                    return (exit.files == 0)
                        .then(|| Ok(self.schedule.machine().results().to_vec()));
                }
                Some(Ok(_)) => self.schedule.end_strand(),
                _ => {}
            }
        };
        self.schedule.note_failure(failure);
        while self.schedule.unwind(failure) {
            while self.advance()?.is_none() {}
        }
        Some(Err(failure))
    }

    /// Deals with one event of the strand whose turn it is, and gives its end if that is the event.
    fn advance(&mut self) -> Option<Option<Result<Exit, Failure>>> {
        let event = match self.schedule.resume() {
            Some(due) => Event::Step(due),
            None => self
                .schedule
                .machine()
                .interpret(self.program, &mut self.regions),
        };
        let has_failed = self.schedule.machine().has_failed();
        match event {
            Event::Step(due) => match due.action {
                Action::Nop => self.schedule.machine().complete(Ok(0)),
                Action::Getpid => self.schedule.machine().complete(Ok(self.pid.into())),
                Action::Spawn { tag, target } => self.schedule.spawn(tag, target),
                Action::Stop { tag } => self.schedule.stop(tag),
                _ => self.step(due)?,
            },
            Event::Yield if self.yields == 8 => return None,
            Event::Yield => {
                self.yields += 1;
                // It may stand for a step with an invalid operand.
                if !has_failed {
                    self.schedule.note_unseen_step();
                }
            }
            Event::End(outcome) => return Some(Some(outcome)),
        }
        Some(None)
    }

    fn step(&mut self, due: DueStep) -> Option<()> {
        self.steps += 1;
        let schedule = &mut self.schedule;
        let way = if schedule.takes_turns() {
            self.case.turns >> (2 * self.steps % 64) & 3
        } else {
            0
        };
        if self.steps >= MAX_STEPS {
            schedule.machine().abort(Abort::Canceled, 0);
        } else if due.is_stoppable && schedule.is_stopped() {
            schedule.complete(Err(StepError::new(cosy_sys::COSY_ERROR_STOPPED as i32)));
        } else if way >= 2 {
            schedule.suspend(
                due,
                if way == 2 {
                    State::Ready
                } else {
                    State::Waiting
                },
            );
        } else if due.action == Action::Join {
            schedule.join(due);
        } else {
            schedule.complete(self.file.act(due.action, &mut self.regions)?);
        }
        Some(())
    }
}

fn is_modelled(instruction: &Instruction<u32>) -> bool {
    let Instruction::Step { step, .. } = instruction else {
        return true;
    };
    matches!(
        step,
        Step::Nop
            | Step::Getpid
            | Step::Join
            | Step::Read { .. }
            | Step::Write { .. }
            | Step::Close { .. }
    )
}
