//! What is known of each strand of a run, and whose turn it is.

use std::alloc::{Layout, alloc};
use std::collections::VecDeque;
use std::ptr::NonNull;

use cosy_isa::machine::{Abort, Failure};

use super::errand::Errand;
use super::tags::Tags;
use crate::engine::key::{Id, Key};
use crate::engine::pause::Context;
use crate::engine::runner::Runner;
use crate::engine::slots::Grip;
use crate::os::poller::Interest;
use crate::os::request::Request;

pub(super) const FIRST: Id = 0;

/// A job keeps this many strands for its next run.
const KEPT: usize = 256;

/// What a driver is to do for a strand. Each but `Recall` ends with [`Strands::wake`].
pub(in crate::engine) enum Order {
    Request(Request),
    /// These three also end at a time.
    Poll(Interest, u64),
    Sleep(u64),
    /// For the wake of the ticket that the strand's runner has.
    Ticket(u64),
    Errand(Box<Errand>),
    /// End the strand's wait as soon as that can be done.
    Recall,
}

/// How a strand's wait has ended.
#[derive(Default)]
pub(in crate::engine) enum News {
    /// The step is to be tried again.
    #[default]
    Nothing,
    Completed(i32),
    Failed(i32),
    Errand(Box<Errand>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    /// It has the turn or is in line for it, or else waits for the time to undo.
    #[default]
    Active,
    /// It waits for a child, and for nothing else.
    Joining,
    /// It waits for the driver.
    Waiting,
    Ended,
}

#[derive(Default)]
pub(super) struct Strand {
    /// The job has that of the current strand.
    pub(super) runner: Option<Box<Runner>>,
    pub(super) state: State,
    pub(super) is_stopped: bool,
    /// Whether the step that it waits in can be stopped, and whether that is a `JOIN`.
    pub(super) is_stoppable: bool,
    pub(super) joins: bool,
    pub(super) parent: Id,
    pub(super) tag: u32,
    /// A newer strand has a higher one.
    pub(super) birth: u64,
    /// How many it has not joined.
    pub(super) children: u32,
    /// The first and the last of those that have ended, which are linked by `next_ended`.
    pub(super) ended: Option<(Id, Id)>,
    pub(super) next_ended: Id,
    /// They keep the files of its step open while others have the turn.
    pub(super) grips: [Option<Grip>; 2],
    /// The driver's name for its wait.
    pub(super) token: Option<Key>,
    pub(super) news: News,
}

/// Why all strands end.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Abort(Abort),
    Failure(Failure),
}

#[derive(Clone, Copy)]
pub(super) enum Stage {
    Working,
    /// What is in flight is waited for.
    Halting(Cause),
    /// The strands run their undo blocks, one after the other.
    Undoing(Failure),
    /// Only the first strand is left, and its machine has ended.
    Over(Option<Failure>),
}

pub(in crate::engine) struct Strands {
    /// Those from `used` on, and those in `vacant`, only keep their runners for new strands.
    pub(super) all: Vec<Strand>,
    pub(super) used: usize,
    pub(super) vacant: Vec<Id>,
    pub(super) births: u64,
    pub(super) tags: Tags,
    /// The strand whose runner the job has.
    pub(super) current: Id,
    /// How many more steps it may do while others are ready, unless it has given way.
    pub(super) turn: Option<u32>,
    pub(super) ready: VecDeque<Id>,
    /// How many are [`State::Waiting`]. Until that is 0, the job must not leave its driver.
    pub(super) waiting: u32,
    pub(super) stage: Stage,
    /// Those that have yet to undo, the newest last.
    pub(super) doomed: Vec<Id>,
    pub(in crate::engine) orders: VecDeque<(Id, Order)>,
    #[expect(clippy::vec_box, reason = "an errand is large, and travels")]
    pub(super) spare_errands: Vec<Box<Errand>>,
    /// How the driver of a blocking run takes the steps of strands that are not alone.
    pub(in crate::engine) in_caller: Context,
}

impl Strands {
    pub(in crate::engine) fn new() -> Box<Strands> {
        Box::new(Strands {
            all: vec![Strand::default()],
            used: 1,
            vacant: Vec::new(),
            births: 0,
            tags: Tags::default(),
            current: FIRST,
            turn: Some(0),
            ready: VecDeque::new(),
            waiting: 0,
            stage: Stage::Working,
            doomed: Vec::new(),
            orders: VecDeque::new(),
            spare_errands: Vec::new(),
            in_caller: Context::Inline,
        })
    }

    /// Readies the table of a run that has ended for the next one.
    pub(super) fn clear(&mut self) {
        self.all.truncate(KEPT);
        self.spare_errands.truncate(KEPT);
        self.all[FIRST as usize] = Strand::default();
        self.vacant.clear();
        self.tags.clear();
        (self.used, self.turn, self.stage) = (1, Some(0), Stage::Working);
    }

    #[inline]
    pub(super) fn at(&mut self, id: Id) -> &mut Strand {
        &mut self.all[id as usize]
    }

    #[inline]
    pub(super) fn this(&mut self) -> &mut Strand {
        self.at(self.current)
    }

    /// Whether no other strand could go on before the current one has ended.
    #[inline]
    pub(super) fn is_alone(&self) -> bool {
        self.waiting == 0 && self.ready.is_empty()
    }

    /// Whether the run needs no wait to end before it goes on.
    #[inline]
    pub(in crate::engine) fn is_ready(&self) -> bool {
        self.turn.is_some() || !self.ready.is_empty()
    }

    #[inline]
    pub(in crate::engine) fn is_working(&self) -> bool {
        matches!(self.stage, Stage::Working)
    }

    pub(in crate::engine) fn has_waits(&self) -> bool {
        self.waiting != 0
    }

    /// Gives the job the `runner` of strand `id`.
    #[inline]
    pub(super) fn switch(&mut self, id: Id, runner: &mut Box<Runner>) {
        if let Some(next) = self.at(id).runner.take() {
            let last = std::mem::replace(runner, next);
            runner.machine.take_views(&last.machine);
            runner.grace = last.grace;
            self.this().runner = Some(last);
            self.current = id;
        }
        runner.scratch.forget_last_step();
    }

    /// A place that has a runner, unless there is no memory. `sibling` is any runner of the run.
    #[inline]
    pub(super) fn vacancy(&mut self, sibling: &Runner) -> Option<Id> {
        if let Some(id) = self.vacant.pop() {
            return Some(id);
        }
        if self.used == self.all.len() {
            self.grow(sibling)?;
        }
        self.used += 1;
        Some(self.used as Id - 1)
    }

    #[cold]
    fn grow(&mut self, sibling: &Runner) -> Option<()> {
        let count = self.all.len() + 1;
        self.all.try_reserve(1).ok()?;
        self.vacant.try_reserve(count).ok()?;
        self.ready.try_reserve(count - self.ready.len()).ok()?;
        let runner = try_box(Runner::on(sibling.leash.clone()))?;
        self.all.push(Strand {
            runner: Some(runner),
            ..Strand::default()
        });
        Some(())
    }
}

fn try_box(runner: Runner) -> Option<Box<Runner>> {
    // SAFETY: a runner has a size.
    let place = NonNull::new(unsafe { alloc(Layout::new::<Runner>()) })?.cast::<Runner>();
    // SAFETY: the memory is new, and comes from the allocator of boxes with the layout of a runner.
    unsafe {
        place.write(runner);
        Some(Box::from_raw(place.as_ptr()))
    }
}
