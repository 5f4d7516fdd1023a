//! The machine that the user-space engines share. It interprets a program, or runs the code that rustc has made of it.
//!
//! A [`Machine`] is one run, or one strand of it. It does no I/O and allocates nothing. It computes until it needs its engine, and says why
//! in an [`Event`]. The engine owns the window and the slots. Views are plain aliases of the window.
//!
//! ```
//! use cosy_isa::machine::{Action, Event, Machine, StepError};
//! use cosy_isa::{Builder, Reg, Step, verify};
//!
//! let mut b = Builder::new("pid");
//! b.step(Reg::new(1), Step::Getpid);
//! b.exit(1);
//! let program = verify(b.finish()?.sqes())?;
//!
//! let mut machine = Machine::new(&[], 0);
//! let outcome = loop {
//!     match machine.run(&program, &mut []) {
//!         Event::Step(due) => machine.complete(match due.action {
//!             Action::Getpid => Ok(42),
//!             _ => Err(StepError::new(95)),
//!         }),
//!         Event::Yield => {}
//!         Event::End(outcome) => break outcome,
//!     }
//! };
//! assert!(outcome.is_ok());
//! assert_eq!(machine.results(), [42]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod action;
#[doc(hidden)]
pub mod compiled;
mod control;
mod cursor;
mod dispatch;
mod event;
mod find;
mod intrinsic;
mod memory;
mod named;
mod parts;
mod regions;
mod registers;
mod resolve;
mod search;

pub use action::{Action, DueStep, Name, Slot, StepError, Wait};
pub use event::{Abort, Event, Exit, Failure};
pub use parts::Parts;
pub use regions::{Extent, Region, Regions};

use crate::codes::Reason;
use crate::verify::Verified;
use compiled::{Code, Run, Steps};
use control::{Control, State};
use cosy_sys as sys;
use memory::{Memory, Notes};

/// The state of one run, or of one of its strands.
#[derive(Debug)]
pub struct Machine {
    control: Control,
    notes: Notes,
}

impl Machine {
    /// Starts a run with `values` in registers 1 and up. A `budget` of 0 sets no limit.
    ///
    /// # Panics
    /// If there are more than 16 values.
    #[inline]
    pub fn new(values: &[u64], budget: u64) -> Self {
        let mut machine = Self {
            control: Control::new(budget),
            notes: Notes::default(),
        };
        machine.arguments()[..values.len()].copy_from_slice(values);
        machine
    }

    /// Starts another run, as [`new`](Self::new) with no values does. One that `is_compiled` is for
    /// [`run_compiled`](Self::run_compiled).
    #[inline]
    pub fn reset(&mut self, budget: u64, is_compiled: bool) {
        self.control.reset(budget, is_compiled);
        self.notes = Notes::default();
    }

    /// Starts the strand that `parent` has asked for with [`Action::Spawn`]. It ends with an [`Exit`] of no results.
    #[inline]
    pub fn spawn(&mut self, parent: &Machine, target: u32, tag: u32) {
        self.control.spawn(&parent.control, target, tag);
        self.notes = Notes::default();
        self.take_views(parent);
    }

    /// Takes the run's views from the strand that has had the last turn.
    #[inline]
    pub fn take_views(&mut self, last: &Machine) {
        self.notes.views = last.notes.views;
    }

    /// The registers in which a run that has not begun gets its arguments.
    #[inline]
    pub fn arguments(&mut self) -> &mut [u64] {
        &mut self.control.regs.0[1..=sys::COSY_MAX_VALUES as usize]
    }

    /// Computes until the engine is needed. Every call must bring the same program and window.
    ///
    /// # Panics
    /// If the last event was a step that has been neither completed nor aborted.
    pub fn run(&mut self, program: &Verified, window: &mut [u8]) -> Event {
        self.interpret(program, &mut Regions::new(window, program.data()))
    }

    /// As [`run`](Self::run), for an engine that has the regions at hand.
    pub fn interpret(&mut self, program: &Verified, regions: &mut Regions<'_>) -> Event {
        let notes = &mut self.notes;
        let memory = &mut Memory { regions, notes };
        self.control
            .run(program, memory, |(cursor, _, regs), memory| {
                dispatch::run(program, cursor, regs, memory)
            })
    }

    /// As [`interpret`](Self::interpret), with the `code` that rustc has made of the program. That offers its steps to
    /// `steps` first.
    #[inline(always)]
    pub fn run_compiled(
        &mut self,
        program: &Verified,
        code: Code,
        regions: &mut Regions<'_>,
        steps: &mut impl Steps,
    ) -> Event {
        let notes = &mut self.notes;
        let memory = &mut Memory { regions, notes };
        self.control.run(program, memory, |core, memory| {
            Run::enter(code, program, core, memory, steps)
        })
    }

    /// Ends the step that [`run`](Self::run) asked for.
    ///
    /// # Panics
    /// If it asked for none.
    #[inline(always)]
    pub fn complete(&mut self, result: Result<u64, StepError>) {
        let State::Waiting(pending) = self.control.state else {
            panic!("the run waits for no step")
        };
        self.control.complete(pending, result);
    }

    /// Fails the run where it is. `progress` is the bytes moved by the step that it waits for, if any. The engine goes
    /// on calling [`run`](Self::run), for the undo blocks.
    ///
    /// A run that has failed already keeps its first failure, and loses only the undo block whose step is aborted.
    pub fn abort(&mut self, why: Abort, progress: u64) {
        let index = self.control.index();
        let failure = match why {
            Abort::Canceled => Failure::new(index, Reason::Canceled),
            Abort::Deadline => Failure::new(index, Reason::Deadline),
            Abort::BadFile(errno) => Failure {
                errno,
                ..Failure::new(index, Reason::BadFile)
            },
            Abort::Limit => Failure::new(index, Reason::Limit),
            Abort::NoMemory => Failure {
                errno: linux_raw_sys::errno::ENOMEM as i32,
                ..Failure::new(index, Reason::NoMemory)
            },
        };
        if !self.has_failed() || matches!(self.control.state, State::Waiting(_)) {
            self.control.fail(Failure {
                detail: progress,
                ..failure
            });
        }
    }

    /// Fails a strand because another has, with that one's [`failure`](Self::failure).
    pub fn abort_with(&mut self, failure: Failure) {
        if !self.has_failed() {
            self.control.fail(failure);
        }
    }

    /// The run's first failure, as soon as it has come.
    pub fn failure(&self) -> Option<Failure> {
        self.control.failure
    }

    /// Whether the run has failed, so that all that is left are undo blocks.
    #[inline]
    pub fn has_failed(&self) -> bool {
        self.control.failure.is_some()
    }

    /// The results of a run that has succeeded, and otherwise nothing.
    #[inline]
    pub fn results(&self) -> &[u64] {
        match self.control.state {
            State::Ended(Ok(exit)) => &self.control.regs.0[1..=exit.results.into()],
            _ => &[],
        }
    }
}
