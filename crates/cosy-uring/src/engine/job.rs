//! A window with everything else that a run owns. Jobs are reused, so a run allocates nothing.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::Arc;

use cosy_isa::Reason;
use cosy_isa::machine::Failure;
use cosy_sys::{COSY_REASON_NONE, IORING_OP_COSY_RUN, cosy_head};
use io_uring::squeue::Entry;

use super::interpreter::{Interpreter, Surroundings};
use super::leash::{Leash, Parting};
use super::profile::Profile;
use super::slots::Slots;
use super::{Context, Pause};
use crate::arguments::bits;
use crate::call::Limits;
use crate::error::{Error, ErrorKind};
use crate::frame::Frame;
use crate::os::queue::head_entry;
use crate::os::window::Window;
use crate::os::{NEVER, closing, now, syscalls};
use crate::pool::Origin;
use crate::program::Handle;
use crate::shared::Hold;
use crate::trace::Tracer;

/// The files that a run has returned, each with the index of its result.
pub(crate) type ResultFiles = Vec<(usize, OwnedFd)>;

pub(crate) struct Job {
    pub(crate) window: Window,
    pub(crate) origin: Origin,
    pub(crate) frame: Frame,
    pub(crate) memory_bytes: u32,
    pub(crate) program: Option<Handle>,
    /// It is kept open by `program`, and is negative for a run that is interpreted.
    pub(crate) program_fd: RawFd,
    pub(crate) limits: Limits,
    pub(crate) slots: Slots,
    /// The shared files of an async run that needs no `slots`.
    holds: Vec<Hold>,
    /// The run has been given files, and may close them before it ends.
    pub(crate) closes_arguments: bool,
    /// The file whose other readers wait until this run's task has tried it.
    pub(crate) turn: Option<RawFd>,
    pub(crate) failure: Option<Failure>,
    pub(crate) result_files: ResultFiles,
    phase: Phase,
    interpreter: Option<Box<Interpreter>>,
}

/// How far the run has come. In the kernel it goes from its start straight to its end.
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
            holds: Vec::new(),
            closes_arguments: false,
            turn: None,
            failure: None,
            result_files: Vec::new(),
            phase: Phase::Unstarted,
            interpreter: None,
        })
    }

    /// Releases all that the last run has left.
    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.program = None;
        self.reset();
    }

    /// As [`clear`](Self::clear), for another run of the same program.
    #[inline(always)]
    pub(crate) fn reset(&mut self) {
        self.failure = None;
        self.phase = Phase::Unstarted;
        if self.interpreter.is_some() || !self.slots.is_empty() || !self.result_files.is_empty() {
            self.release();
        }
        while self.holds.pop().is_some() {}
    }

    /// What a run of the kernel engine seldom has.
    #[inline(never)]
    fn release(&mut self) {
        if let Some(interpreter) = &self.interpreter {
            interpreter.leash.reset();
            if self.slots.has_loans() {
                interpreter.leash.loans().clear();
            }
        }
        self.slots.clear();
        self.closes_arguments = false;
        if !self.result_files.is_empty() {
            for (_, file) in self.result_files.drain(..) {
                closing::close(file.as_raw_fd(), file);
            }
        }
    }

    #[inline]
    pub(crate) fn is_for_kernel(&self) -> bool {
        self.program_fd >= 0
    }

    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.phase == Phase::Ended
    }

    #[inline]
    pub(crate) fn profile(&self) -> Profile {
        self.program
            .as_ref()
            .expect("the job has been filled")
            .profile
    }

    #[inline]
    pub(crate) fn leash(&mut self) -> &Arc<Leash> {
        &self.interpreter.get_or_insert_with(Interpreter::new).leash
    }

    pub(crate) fn is_careful(&self) -> bool {
        (self.interpreter.as_ref()).is_some_and(|interpreter| interpreter.leash.is_careful())
    }

    /// Puts the frame's files in slots, and holds those that are shared.
    #[inline]
    pub(crate) fn hold_files(&mut self) {
        if self.slots.is_empty() {
            let (_, record) = self.frame.split(self.window.bytes());
            self.slots.fill(record.fds());
        }
    }

    /// As [`hold_files`](Self::hold_files), for an async run. The kernel has slots of its own, so if
    /// all files are shared they are only held.
    #[inline(always)]
    pub(crate) fn hold_for_task(&mut self) {
        if self.is_for_kernel() && self.slots.is_empty() {
            let (_, record) = self.frame.split(self.window.bytes());
            let hold = |fd| Hold::acquire(fd).map(|hold| self.holds.push(hold));
            if record.fds().try_for_each(hold).is_some() {
                return;
            }
        }
        self.hold_files();
    }

    /// Whether a driver can submit the job as it is, and be done with it until it ends.
    #[inline]
    #[cfg(feature = "tokio")]
    pub(crate) fn is_self_contained(&self) -> bool {
        self.is_for_kernel() && self.slots.is_empty() && self.phase == Phase::Unstarted
    }

    /// Lets the run go on after its caller has got control back. Unless it `may_borrow` from its
    /// future, it can also outlive that.
    pub(crate) fn secure_files(&mut self, may_borrow: bool) -> Result<(), Error> {
        if !self.slots.has_borrows() {
            return Ok(());
        }
        match self.slots.secure_borrows(may_borrow) {
            Ok(loans) if loans.is_empty() => {}
            Ok(loans) => *self.leash().loans() = loans,
            Err(cause) => {
                // The steps so far may have armed undo blocks, and the borrows still hold.
                self.part(Parting::Cancel);
                self.finish_interpreting(None);
                let what = "cannot hold a borrowed file";
                return Err(Error::from_io(ErrorKind::Io, what, &cause));
            }
        }
        self.update_fds();
        Ok(())
    }

    /// Precedes the submission of a head whose files are loans.
    #[cold]
    pub(crate) fn review_loans(&mut self) {
        let leash = self.leash().clone();
        self.slots.review_loans(&leash.loans());
        self.update_fds();
    }

    fn update_fds(&mut self) {
        if self.phase == Phase::Unstarted {
            let (_, mut record) = self.frame.split(self.window.bytes());
            (self.slots.fds().enumerate()).for_each(|(slot, fd)| record.set_fd(slot, fd));
        }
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
            buf_index: self.origin.buffer.filter(|_| self.is_for_kernel())?,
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
        self.phase = Phase::Ended;
        if result < 0 || self.frame.detail(self.window.contents()) != Some(0) {
            self.read_record(result);
        }
    }

    /// Whether the kernel has told the process that it may no longer run compounds.
    #[inline]
    pub(crate) fn was_forbidden(&self) -> bool {
        (self.failure).is_some_and(|f| (f.reason, f.errno) == (Reason::BadField, libc::EPERM))
    }

    /// Has the interpreter take a run that the kernel has not begun.
    pub(crate) fn leave_kernel(&mut self) {
        (self.program_fd, self.failure, self.phase) = (-1, None, Phase::Unstarted);
        self.hold_files();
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
        if self.has_ended() {
            return;
        }
        self.begin();
        let leash = (self.limits.deadline_ns != 0).then(|| self.leash().clone());
        let time = self.parts().0.alarm_time();
        let _stay = leash.as_ref().map(|leash| leash.stay(time));
        loop {
            let (fd, events) = match self.interpret(Context::Caller, &mut tracer) {
                Pause::Ended => return,
                Pause::Poll(interest) => (interest.fd, interest.events),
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

    /// Interprets as much as a poll of the run's future can do. Returns whether that was all.
    pub(crate) fn try_in_task(&mut self) -> bool {
        !self.is_for_kernel() && matches!(self.advance(Context::Task), Pause::Ended)
    }

    /// Interprets the run, which has begun, for as long as it has use for a thread that may block.
    pub(crate) fn advance_on_worker(&mut self) -> Pause {
        let leash = self.leash().clone();
        let _stay = leash.stay(self.parts().0.alarm_time());
        self.advance(Context::Worker)
    }

    /// Interprets the run until it ends or cannot go on in `context`.
    #[inline]
    pub(crate) fn advance(&mut self, context: Context) -> Pause {
        self.interpret(context, &mut None)
    }

    fn interpret(&mut self, context: Context, tracer: &mut Option<Tracer<'_>>) -> Pause {
        if self.has_ended() {
            return Pause::Ended;
        }
        self.begin();
        let frame = self.frame;
        let (interpreter, mut around) = self.parts();
        let outcome = match interpreter.advance(&mut around, context, tracer) {
            Ok(outcome) => outcome,
            Err(pause) => return pause,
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
    fn begin(&mut self) {
        if self.phase == Phase::Unstarted {
            let (frame, limits) = (self.frame, self.limits);
            let (interpreter, around) = self.parts();
            interpreter.begin(&frame.split(around.window).1, frame.value_count, limits);
            self.phase = Phase::Running;
        }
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

    /// Tells a run that the kernel does not have what its owner wants.
    pub(crate) fn part(&mut self, parting: Parting) {
        if self.phase == Phase::Unstarted && parting != Parting::Detach {
            let (reason, errno) = (Reason::Canceled, libc::ECANCELED);
            self.failure = Some(Failure {
                index: 0,
                reason,
                errno,
                detail: 0,
            });
            self.phase = Phase::Ended;
        }
        self.leash().pull(parting);
    }
}
