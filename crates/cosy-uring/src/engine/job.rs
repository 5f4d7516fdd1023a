//! A window with everything else that a run owns. Jobs are reused, so a run allocates nothing.

use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cosy_isa::Reason;
use cosy_isa::machine::Failure;
use cosy_sys::{COSY_REASON_NONE, IORING_OP_COSY_RUN, cosy_head};
use io_uring::squeue::Entry;

use super::interpreter::{Interpreter, Surroundings};
use super::slots::Slots;
use super::timers::NEVER;
use super::{Context, Pause};
use crate::arguments::bits;
use crate::call::Limits;
use crate::error::{Error, ErrorKind};
use crate::frame::Frame;
use crate::os::queue::head_entry;
use crate::os::window::Window;
use crate::os::{now, syscalls};
use crate::pool::Origin;
use crate::program::Handle;
use crate::trace::Tracer;

/// The files that a run has returned, each with the index of its result.
pub(crate) type ResultFiles = Vec<(usize, OwnedFd)>;

pub(crate) struct Job {
    pub(crate) window: Window,
    pub(crate) origin: Origin,
    pub(crate) frame: Frame,
    pub(crate) memory_bytes: u32,
    pub(crate) program: Option<Handle>,
    /// It is kept open by `program`.
    pub(crate) program_fd: RawFd,
    pub(crate) limits: Limits,
    pub(crate) slots: Slots,
    pub(crate) failure: Option<Failure>,
    pub(crate) result_files: ResultFiles,
    phase: Phase,
    interpreter: Option<Box<Interpreter>>,
}

/// How far the interpreter has come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Unstarted,
    Running,
    Ended,
}

impl Job {
    pub(crate) fn new(window: Window, origin: Origin) -> Box<Job> {
        Box::new(Job {
            window,
            origin,
            frame: Frame::default(),
            memory_bytes: 0,
            program: None,
            program_fd: -1,
            limits: Limits::default(),
            slots: Slots::default(),
            failure: None,
            result_files: Vec::new(),
            phase: Phase::Unstarted,
            interpreter: None,
        })
    }

    /// Releases all that the last run has left.
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.program = None;
        self.reset();
    }

    /// As [`clear`](Self::clear), for another run of the same program.
    #[inline]
    pub(crate) fn reset(&mut self) {
        self.failure = None;
        self.phase = Phase::Unstarted;
        self.slots.clear();
        if !self.result_files.is_empty() {
            self.result_files.clear();
        }
    }

    #[inline]
    pub(crate) fn is_for_kernel(&self) -> bool {
        self.origin.buffer.is_some()
    }

    /// Puts the frame's files in slots, and holds those that are shared.
    #[inline]
    pub(crate) fn hold_files(&mut self) {
        let (_, record) = self.frame.split(self.window.bytes());
        self.slots.fill(record.fds());
    }

    /// Lets the run go on after its caller's borrows have ended.
    pub(crate) fn duplicate_borrows(&mut self) -> Result<(), Error> {
        if !self.slots.has_borrows() {
            return Ok(());
        }
        if let Err(cause) = self.slots.duplicate_borrows() {
            if let Some(interpreter) = self
                .interpreter
                .as_mut()
                .filter(|_| self.phase == Phase::Running)
            {
                // The steps so far may have armed undo blocks, and the borrows still hold.
                interpreter.fail_on_file(cause.raw_os_error().unwrap_or(libc::EMFILE));
                self.finish_interpreting(None);
            }
            return Err(Error::from_io(
                ErrorKind::Io,
                "cannot hold a borrowed file",
                &cause,
            ));
        }
        if self.phase == Phase::Unstarted {
            let (_, mut record) = self.frame.split(self.window.bytes());
            self.slots
                .fds()
                .enumerate()
                .for_each(|(slot, fd)| record.set_fd(slot, fd));
        }
        Ok(())
    }

    /// The SQE that runs the job, if it is for the kernel engine.
    #[inline]
    pub(crate) fn head(&self, user_data: u64, run_flags: u32) -> Option<Entry> {
        let mut head = cosy_head {
            opcode: IORING_OP_COSY_RUN as u8,
            frame: self.frame.offset,
            nr_values: self.frame.value_count,
            nr_files: self.frame.file_count,
            addr: self.window.address(),
            len: self.window.len() as u32,
            run_flags,
            user_data,
            buf_index: self.origin.buffer?,
            deadline_ns: self.limits.deadline_ns,
            budget: self.limits.budget,
            ..Default::default()
        };
        head.__bindgen_anon_1.program_fd = self.program_fd;
        Some(head_entry(head))
    }

    /// Takes the completion of the job's head.
    #[inline]
    pub(crate) fn end_in_kernel(&mut self, result: i32) {
        if result < 0 || self.frame.detail(self.window.contents()) != Some(0) {
            self.read_record(result);
        }
    }

    #[cold]
    fn read_record(&mut self, result: i32) {
        let (_, record) = self.frame.split(self.window.bytes());
        if result >= 0 {
            for index in bits(record.detail() as u16) {
                // SAFETY: after a success `detail` marks the results that are new fds. The kernel
                // wrote both once the program had stopped, and this happens once for each run.
                let file = unsafe { OwnedFd::from_raw_fd(record.value(index) as RawFd) };
                self.result_files.push((index, file));
            }
            return;
        }
        // A head that never ran has left the frame as it was.
        let reason = match (record.reason(), -result) {
            (COSY_REASON_NONE, libc::ECANCELED) => Reason::Canceled,
            (code, _) => Reason::from_code(code).unwrap_or(Reason::BadField),
        };
        self.failure = Some(Failure {
            index: record.instruction(),
            reason,
            errno: -result,
            detail: record.detail(),
        });
    }

    /// Interprets the run to its end in this thread.
    pub(crate) fn interpret_blocking(&mut self, tracer: Option<Tracer<'_>>) {
        self.hold_files();
        self.finish_interpreting(tracer);
    }

    fn finish_interpreting(&mut self, mut tracer: Option<Tracer<'_>>) {
        loop {
            let (fd, events) = match self.interpret(Context::Caller, &mut tracer) {
                Pause::Ended => return,
                Pause::Poll(fd, events) | Pause::Edge(fd, _, events) => (fd, events),
                Pause::Sleep => (-1, 0),
                _ => continue,
            };
            let until = Some(self.wake_time()).filter(|&time| time != NEVER);
            match syscalls::poll(fd, events, until.map(|time| time.saturating_sub(now()))) {
                Ok(_) | Err(libc::EINTR) => {}
                Err(errno) => self.fail_step(errno),
            }
        }
    }

    /// Interprets as much as can be done without any wait. Returns whether that was all.
    pub(crate) fn try_inline(&mut self) -> bool {
        !self.is_for_kernel() && matches!(self.advance(Context::Inline), Pause::Ended)
    }

    /// Interprets the run until it ends or cannot go on in `context`.
    #[inline]
    pub(crate) fn advance(&mut self, context: Context) -> Pause {
        self.interpret(context, &mut None)
    }

    fn interpret(&mut self, context: Context, tracer: &mut Option<Tracer<'_>>) -> Pause {
        let (frame, limits, phase) = (self.frame, self.limits, self.phase);
        if phase == Phase::Ended {
            return Pause::Ended;
        }
        let (interpreter, mut around) = self.parts();
        if phase == Phase::Unstarted {
            interpreter.begin(&frame.split(around.window).1, frame.value_count, limits);
        }
        let outcome = match interpreter.advance(&mut around, context, tracer) {
            Ok(outcome) => outcome,
            Err(pause) => {
                self.phase = Phase::Running;
                return pause;
            }
        };
        let (_, mut record) = frame.split(around.window);
        for (index, &value) in interpreter.results().iter().enumerate() {
            record.set_value(index, value);
        }
        match outcome {
            Ok(files) if files.is_empty() => {}
            Ok(files) => self.result_files = files,
            Err(failure) => self.failure = Some(failure),
        }
        self.slots.close_made_by_run();
        self.phase = Phase::Ended;
        Pause::Ended
    }

    #[inline]
    fn parts(&mut self) -> (&mut Interpreter, Surroundings<'_>) {
        let around = Surroundings {
            program: self.program.as_ref().expect("the job has been filled"),
            window: self.window.bytes(),
            slots: &mut self.slots,
        };
        (
            self.interpreter.get_or_insert_with(Interpreter::new),
            around,
        )
    }

    /// Takes the completion of the request that the interpreter paused for.
    pub(crate) fn complete_request(&mut self, result: i32) {
        let (interpreter, mut around) = self.parts();
        interpreter.complete_request(&mut around, result);
    }

    /// Fails the step that the interpreter paused for.
    pub(crate) fn fail_step(&mut self, errno: i32) {
        self.parts().0.end_step(Err(errno));
    }

    /// When a paused run has to be advanced again, whatever it waits for.
    #[inline]
    pub(crate) fn wake_time(&self) -> u64 {
        let running = self
            .interpreter
            .as_ref()
            .filter(|_| self.phase == Phase::Running);
        running.map_or(NEVER, |interpreter| interpreter.wake_time())
    }

    /// Makes a run that the interpreter has started end at its next step.
    pub(crate) fn cancel(&self) {
        if let Some(interpreter) = &self.interpreter {
            interpreter.canceled.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn cancel_flag(&mut self) -> Arc<AtomicBool> {
        self.parts().0.canceled.clone()
    }
}
