//! Joins the machine of `cosy-isa` to the steps, and applies timeouts, the deadline and cancels.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cosy_isa::machine::{Abort, Event, Exit, Failure, Machine, Request, StepError, Wait};

use super::job::ResultFiles;
use super::slots::Slots;
use super::steps::{Attempt, Progress, Scratch, Stop};
use super::timers::NEVER;
use super::{Context, Pause};
use crate::arguments::bits;
use crate::call::Limits;
use crate::frame::{MAX_VALUES, Record};
use crate::os::now;
use crate::os::syscalls::Outcome;
use crate::program::Loaded;
use crate::trace::{Trace, Tracer};

/// A run that shares its thread gives way after this many attempts and slices of fuel.
const ROUNDS_PER_TURN: u32 = 128;

/// What a run works on.
pub(super) struct Surroundings<'j> {
    pub(super) program: &'j Loaded,
    pub(super) window: &'j mut [u8],
    pub(super) slots: &'j mut Slots,
}

pub(super) struct Interpreter {
    machine: Machine,
    /// The step that has begun and not ended.
    request: Option<Request>,
    progress: Progress,
    /// When that step times out, once it has waited.
    timeout: u64,
    deadline: u64,
    scratch: Scratch,
    pub(super) canceled: Arc<AtomicBool>,
}

impl Interpreter {
    pub(super) fn new() -> Box<Interpreter> {
        Box::new(Interpreter {
            machine: Machine::new(&[], 0),
            request: None,
            progress: Progress::NONE,
            timeout: NEVER,
            deadline: NEVER,
            scratch: Scratch::new(),
            canceled: Arc::default(),
        })
    }

    #[inline]
    pub(super) fn begin(&mut self, record: &Record<'_>, value_count: u16, limits: Limits) {
        let values: [u64; MAX_VALUES] = std::array::from_fn(|index| record.value(index));
        self.machine = Machine::new(&values[..value_count.into()], limits.budget);
        self.forget_step();
        self.deadline = match limits.deadline_ns {
            0 => NEVER,
            after => now() + after,
        };
        self.canceled.store(false, Ordering::Relaxed);
    }

    pub(super) fn results(&self) -> &[u64] {
        self.machine.results()
    }

    #[inline]
    pub(super) fn wake_time(&self) -> u64 {
        self.deadline.min(self.timeout).min(self.progress.resume)
    }

    /// Goes on until the run ends, or with an `Err` until it has to pause.
    #[inline(always)]
    pub(super) fn advance(
        &mut self,
        around: &mut Surroundings<'_>,
        context: Context,
        tracer: &mut Option<Tracer<'_>>,
    ) -> Result<Result<ResultFiles, Failure>, Pause> {
        self.scratch.drained = None;
        for _ in 0..ROUNDS_PER_TURN {
            // A step that ends at its first attempt is never copied.
            let event = match self.request.take() {
                Some(request) => Event::Step(request),
                None => self.machine.run(&around.program.verified, around.window),
            };
            let request = match &event {
                Event::Step(request) => request,
                Event::Yield if self.abort_if_due() || context.may_block() => continue,
                Event::Yield => return Err(Pause::Block),
                Event::End(Err(failure)) => return Ok(Err(*failure)),
                Event::End(Ok(Exit { files: 0, .. })) => return Ok(Ok(Vec::new())),
                Event::End(Ok(exit)) => match self.export(*exit, around.slots) {
                    Ok(files) => return Ok(Ok(files)),
                    Err(errno) => {
                        self.fail_on_file(errno);
                        continue;
                    }
                },
            };
            if self.abort_if_due() {
                continue;
            }
            match self.attempt(request, around, context) {
                Ok(Some(outcome)) => {
                    if let Some(tracer) = tracer {
                        trace(tracer, around.program, request, outcome);
                    }
                    self.end_step(outcome);
                }
                unfinished => {
                    self.request = Some(*request);
                    unfinished?;
                }
            }
        }
        Err(Pause::Yield)
    }

    /// Tries a step once. With `None` it is to be tried again.
    #[inline(always)]
    fn attempt(
        &mut self,
        request: &Request,
        around: &mut Surroundings<'_>,
        context: Context,
    ) -> Result<Option<Outcome>, Pause> {
        let Request { wait, action, .. } = request;
        let expired = self.timeout != NEVER && now() >= self.timeout;
        let unlimited = matches!(wait, Wait::Forever) && self.deadline == NEVER;
        let may_wait = !expired && !matches!(wait, Wait::Never);
        let mut attempt = Attempt {
            may_block: context.may_block(),
            may_sleep: context == Context::Caller && unlimited,
            may_request: context == Context::Queue && may_wait && !self.progress.unrequestable,
            may_wait,
            data: around.program.verified.data(),
            window: around.window,
            slots: around.slots,
            progress: &mut self.progress,
            scratch: &mut self.scratch,
        };
        let pause = match attempt.perform(action) {
            Ok(value) => return Ok(Some(Ok(value))),
            Err(Stop::Again | Stop::Errno(libc::EINTR)) => return Ok(None),
            Err(Stop::Errno(errno)) => return Ok(Some(Err(errno))),
            Err(Stop::Disk(pause)) => return Err(pause),
            Err(Stop::Wait(pause)) => pause,
        };
        match *wait {
            Wait::Never => return Ok(Some(Err(libc::EAGAIN))),
            _ if expired => return Ok(Some(Err(libc::ETIMEDOUT))),
            Wait::Nanoseconds(limit) if self.timeout == NEVER => {
                self.timeout = now().saturating_add(limit);
            }
            _ => {}
        }
        Err(pause)
    }

    #[inline]
    pub(super) fn complete_request(&mut self, around: &mut Surroundings<'_>, result: i32) {
        let request = self.request.as_ref().expect("a step made the request");
        let (progress, scratch) = (&mut self.progress, &mut self.scratch);
        if let Some(outcome) =
            super::steps::absorb(&request.action, result, around, progress, scratch)
        {
            self.end_step(outcome);
        }
    }

    #[inline(always)]
    pub(super) fn end_step(&mut self, outcome: Outcome) {
        let progress = self.forget_step();
        self.machine
            .complete(outcome.map_err(|errno| StepError { errno, progress }));
    }

    pub(super) fn fail_on_file(&mut self, errno: i32) {
        self.abort(Abort::BadFile(errno));
    }

    /// Fails a run that is cancelled or past its deadline. Undo blocks are left to finish.
    #[inline(always)]
    fn abort_if_due(&mut self) -> bool {
        let why = if self.canceled.load(Ordering::Relaxed) {
            Abort::Canceled
        } else if self.deadline != NEVER && now() >= self.deadline {
            Abort::Deadline
        } else {
            return false;
        };
        let due = !self.machine.has_failed();
        if due {
            self.abort(why);
        }
        due
    }

    #[cold]
    fn abort(&mut self, why: Abort) {
        let progress = self.forget_step();
        self.machine.abort(why, progress);
    }

    /// Returns the bytes that the step had moved.
    #[inline]
    fn forget_step(&mut self) -> u64 {
        (self.request, self.timeout) = (None, NEVER);
        std::mem::replace(&mut self.progress, Progress::NONE)
            .moved
            .into()
    }

    fn export(&self, exit: Exit, slots: &mut Slots) -> Outcome<ResultFiles> {
        let wanted: Vec<u64> = bits(exit.files)
            .map(|index| self.results()[index])
            .collect();
        Ok(bits(exit.files).zip(slots.export(&wanted)?).collect())
    }
}

#[cold]
fn trace(tracer: &mut Tracer<'_>, program: &Loaded, &request: &Request, outcome: Outcome) {
    let result = outcome.map_err(StepError::new);
    tracer(&Trace {
        program,
        request,
        result,
    });
}
