//! The interpreter that the user-space engines share.
//!
//! A [`Machine`] is one run. It does no I/O and allocates nothing. It computes until it needs its engine, and says why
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
//!         Event::Step(request) => machine.complete(match request.action {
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

mod control;
mod dispatch;
mod find;
mod intrinsic;
mod memory;
mod op;
mod registers;
mod request;
mod resolve;
mod search;

pub(crate) use op::{Op, lower};
pub use request::{Action, Extent, Name, Request, Slot, Source, StepError, Wait};

use crate::{Reason, Verified};
use control::{Control, State};
use cosy_sys as sys;
use find::Finder;
use memory::{Memory, Regions};

/// Why [`Machine::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The engine must do a step, and then call [`Machine::complete`] or [`Machine::abort`].
    Step(Request),
    /// A slice of fuel is spent. The engine may let others run, and check for a cancel or the deadline.
    Yield,
    /// The run is over, and so are its undo blocks.
    End(Result<Exit, Failure>),
}

/// How a run succeeded. Its values are in [`Machine::results`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    /// The SQE at which it ended.
    pub index: u32,
    /// The number of results.
    pub results: u8,
    /// Bit `i` is set if result `i` is a slot, which the engine returns as an fd.
    pub files: u16,
}

/// How a run failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The SQE at which it failed.
    pub index: u32,
    /// Why.
    pub reason: Reason,
    /// The positive errno.
    pub errno: i32,
    /// The bytes that a step had moved, or the operand of `FAIL`.
    pub detail: u64,
}

impl Failure {
    fn new(index: u32, reason: Reason) -> Self {
        Self {
            index,
            reason,
            errno: reason.errno().unwrap_or_default(),
            detail: 0,
        }
    }
}

/// Why an engine ends a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abort {
    /// It was canceled.
    Canceled,
    /// Its deadline passed.
    Deadline,
    /// It exited, but a file among its results could not be returned. This is the errno.
    BadFile(i32),
}

/// The kinds of step that are offered to [`Shortcuts`]. As a constant, the kind keeps the code for all others from
/// being inlined only to be thrown away, which takes the compiler minutes.
#[allow(missing_docs, reason = "each is named as its step")]
pub mod shortcut {
    pub const READ: u8 = 0;
    pub const WRITE: u8 = 1;
    pub const OPEN: u8 = 2;
    pub const OPEN2: u8 = 3;
    pub const CLOSE: u8 = 4;
    pub const STATX: u8 = 5;
    pub const FSTAT: u8 = 6;
    pub const SEND: u8 = 7;
}

/// Lets an engine do common file steps inside the machine's inner loop. After a syscall the processor has to fetch
/// and predict code anew, so the shorter way is worth about a tenth of a cached read.
pub trait Shortcuts {
    /// Does a step that has no timeout and is in no undo block, and gives its result. After `None` the step comes as
    /// an [`Event::Step`]. `KIND` is the action's, from [`shortcut`].
    fn take<const KIND: u8>(
        &mut self,
        action: &Action,
        window: &mut [u8],
        data: &[u8],
    ) -> Option<u64>;
}

impl Shortcuts for () {
    fn take<const KIND: u8>(&mut self, _: &Action, _: &mut [u8], _: &[u8]) -> Option<u64> {
        None
    }
}

/// The state of one run.
#[derive(Debug)]
pub struct Machine {
    control: Control,
    regions: Regions,
    finder: Finder,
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
            regions: Regions::default(),
            finder: Finder::default(),
        };
        machine.arguments()[..values.len()].copy_from_slice(values);
        machine
    }

    /// Starts another run, as [`new`](Self::new) with no values does.
    #[inline]
    pub fn reset(&mut self, budget: u64) {
        self.control.reset(budget);
        (self.regions, self.finder) = Default::default();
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
        self.run_with(program, window, &mut ())
    }

    /// As [`run`](Self::run), and offers steps to `engine` first.
    #[inline(always)]
    pub fn run_with(
        &mut self,
        program: &Verified,
        window: &mut [u8],
        engine: &mut impl Shortcuts,
    ) -> Event {
        let mut memory = Memory::new(window, program.data(), &mut self.regions, &mut self.finder);
        self.control.run(program, &mut memory, engine)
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
        };
        if !self.has_failed() || matches!(self.control.state, State::Waiting(_)) {
            self.control.fail(Failure {
                detail: progress,
                ..failure
            });
        }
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
