//! A window with everything else that a run owns. Jobs are reused, so a run allocates nothing.

use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;

use cosy_isa::machine::{Failure, Region};

use super::leash::Leash;
use super::origin::Origin;
use super::profile::Profile;
use super::runner::Runner;
use super::sharing::Sharing;
use super::slots::Slots;
use super::strands::table::Strands;

use crate::frame::Frame;
use crate::limits::Limits;
use crate::os::closing;
use crate::os::window::Window;
use crate::program::{Compiled, Handle};
use crate::results::ResultFiles;
use crate::shared::Hold;
use crate::stats::tally::Tally;
use crate::sync::pages::Lendable;

pub(crate) struct Job {
    pub(crate) window: Window,
    pub(crate) origin: Origin,
    pub(crate) frame: Frame,
    pub(crate) program: Option<Handle>,
    /// It is kept open by `program`, and is negative for a run in this process.
    pub(crate) program_fd: RawFd,
    /// What runs the program outside the kernel, unless it is interpreted.
    pub(crate) compiled: Option<Compiled>,
    /// The slices among the arguments, as that sees them.
    pub(super) slices: Vec<Region>,
    /// They are the caller's own, and not copies in the window.
    pub(crate) is_in_place: bool,
    pub(crate) limits: Limits,
    pub(crate) slots: Slots,
    pub(super) sharing: Sharing,
    /// The shared files of an async run that needs no `slots`.
    holds: Vec<Hold>,
    /// The run has been given files, and may close them before it ends.
    pub(crate) closes_arguments: bool,
    /// The file whose other readers wait until this run's task has tried it.
    pub(crate) turn: Option<RawFd>,
    pub(crate) failure: Option<Failure>,
    pub(crate) result_files: ResultFiles,
    pub(super) phase: Phase,
    /// That of the strand which has had the last turn.
    pub(super) runner: Option<Box<Runner>>,
    pub(super) strands: Option<Box<Strands>>,
    /// It is there if the run is counted.
    pub(super) tally: Option<Box<Tally>>,
}

/// How far the run has come. In the kernel it goes from its start straight to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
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
            program: None,
            program_fd: -1,
            compiled: None,
            slices: Vec::new(),
            is_in_place: false,
            limits: Limits::default(),
            slots: Slots::default(),
            sharing: Sharing::default(),
            holds: Vec::new(),
            closes_arguments: false,
            turn: None,
            failure: None,
            result_files: Vec::new(),
            phase: Phase::Unstarted,
            runner: None,
            strands: None,
            tally: None,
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
        if self.frame.shared_count != 0 {
            self.sharing.release();
        }
        if self.tally.is_some() {
            self.report();
        }
        self.failure = None;
        self.phase = Phase::Unstarted;
        if self.runner.is_some() || !self.slots.is_empty() || !self.result_files.is_empty() {
            self.release();
        }
        while self.holds.pop().is_some() {}
    }

    /// Gives a job that has been laid out for a counted run its tally.
    #[inline(always)]
    pub(crate) fn count_in(&mut self, tally: Option<Box<Tally>>) {
        if let Some(tally) = tally {
            std::hint::cold_path();
            let (memory, _) = self.frame.split(self.window.bytes());
            tally.records(memory).fill(0);
            self.tally = Some(tally);
        }
    }

    /// Goes before a worker gets the job.
    #[inline]
    pub(super) fn count_hand_off(&mut self) {
        if let Some(tally) = &mut self.tally {
            let due = self.runner.as_ref().and_then(|runner| runner.due);
            tally.count_hand_off(due.map(|due| due.index));
        }
    }

    #[cold]
    fn report(&mut self) {
        let has_failed = self.failure.is_some() || !self.has_ended();
        if let Some(mut tally) = self.tally.take() {
            let is_for_kernel = self.is_for_kernel();
            let records = tally.records(self.frame.split(self.window.bytes()).0);
            tally.end(has_failed, is_for_kernel.then_some(records));
        }
    }

    /// What a run of the kernel engine seldom has.
    #[inline(never)]
    fn release(&mut self) {
        if let Some(runner) = &self.runner {
            runner.leash.reset();
            if self.slots.has_loans() {
                runner.leash.set_loans(Vec::new());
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
        &self.runner.get_or_insert_with(Runner::new).leash
    }

    #[inline]
    pub(super) fn strands(&mut self) -> &mut Strands {
        self.strands.get_or_insert_with(Strands::new)
    }

    pub(crate) fn is_careful(&self) -> bool {
        (self.runner.as_ref()).is_some_and(|runner| runner.leash.is_careful())
    }

    /// Takes the counts on the run's shared memories, and names them in the frame.
    #[inline(never)]
    pub(crate) fn hold_memories(&mut self, memories: Vec<Arc<dyn Lendable>>) {
        for (index, memory) in memories.into_iter().enumerate() {
            let fd = memory.pages().kernel_fd().unwrap_or(-1).to_ne_bytes();
            let offset = self.frame.shared_fd_offset(index);
            self.window.bytes()[offset..][..fd.len()].copy_from_slice(&fd);
            self.sharing.add(memory);
        }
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
        if !(self.is_for_kernel() && self.slots.is_empty() && self.hold_if_shared()) {
            self.hold_files();
        }
    }

    #[inline(always)]
    fn hold_if_shared(&mut self) -> bool {
        let (_, record) = self.frame.split(self.window.bytes());
        for fd in record.fds() {
            match Hold::acquire(fd) {
                Some(hold) => self.holds.push(hold),
                None => return false,
            }
        }
        true
    }

    /// Whether a driver can submit the job as it is, and be done with it until it ends.
    #[inline]
    pub(crate) fn is_self_contained(&self) -> bool {
        self.is_for_kernel() && self.slots.is_empty() && self.phase == Phase::Unstarted
    }

    /// Precedes the submission of a head whose files are loans.
    #[cold]
    pub(crate) fn review_loans(&mut self) {
        let leash = self.leash().clone();
        self.slots.review_loans(&leash.loans());
        self.update_fds();
    }

    pub(super) fn update_fds(&mut self) {
        if self.phase == Phase::Unstarted {
            let (_, mut record) = self.frame.split(self.window.bytes());
            (self.slots.fds().enumerate()).for_each(|(slot, fd)| record.set_fd(slot, fd));
        }
    }
}
