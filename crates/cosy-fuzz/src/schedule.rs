//! The strands of a run, in the order of turns that `kernel/fuzz/schedule.c` gives them.

use cosy_isa::Reason;
use cosy_isa::machine::{Abort, DueStep, Failure, Machine, StepError};
use linux_raw_sys::errno::ECHILD;
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// Or has the turn.
    Ready,
    /// Until no strand is ready.
    Waiting,
    Joining,
    Ended,
    /// Joined, or its undo blocks have begun.
    Gone,
}

struct Strand {
    machine: Machine,
    state: State,
    /// The step that it makes again at its next turn.
    due: Option<DueStep>,
    parent: Option<usize>,
    tag: u32,
    children: usize,
    ended: VecDeque<usize>,
    is_stopped: bool,
}

impl Strand {
    fn new(machine: Machine, parent: Option<usize>, tag: u32) -> Self {
        Self {
            machine,
            state: State::Ready,
            due: None,
            parent,
            tag,
            children: 0,
            ended: VecDeque::new(),
            is_stopped: false,
        }
    }
}

pub struct Schedule {
    /// All that there have been, the oldest first.
    strands: Vec<Strand>,
    current: usize,
    ready: VecDeque<usize>,
    waiting: VecDeque<usize>,
    unjoined: u32,
    room: u32,
    /// Whether the ABI has so far allowed nothing else to happen.
    pub is_promised: bool,
}

impl Schedule {
    pub fn new(first: Machine, room: u32) -> Self {
        Self {
            strands: vec![Strand::new(first, None, 0)],
            current: 0,
            ready: VecDeque::new(),
            waiting: VecDeque::new(),
            unjoined: 0,
            room,
            is_promised: true,
        }
    }

    fn strand(&mut self) -> &mut Strand {
        &mut self.strands[self.current]
    }

    pub fn machine(&mut self) -> &mut Machine {
        &mut self.strand().machine
    }

    pub fn is_alone(&self) -> bool {
        self.unjoined == 0
    }

    pub fn takes_turns(&mut self) -> bool {
        self.strands.len() > 1 && !self.machine().has_failed()
    }

    pub fn is_stopped(&mut self) -> bool {
        self.strand().is_stopped && self.takes_turns()
    }

    /// The step at which the strand has given way.
    pub fn resume(&mut self) -> Option<DueStep> {
        self.strand().due.take()
    }

    /// Ends a step, in front of which any other strand might have had a turn.
    pub fn complete(&mut self, result: Result<u64, StepError>) {
        self.is_promised &= self.ready.is_empty() && self.waiting.is_empty();
        self.machine().complete(result);
    }

    /// For a step that the machine has failed by itself. An engine may look for a stop before it looks at the operands.
    pub fn note_unseen_step(&mut self) {
        self.is_promised &=
            self.ready.is_empty() && self.waiting.is_empty() && !self.strand().is_stopped;
    }

    pub fn note_failure(&mut self, failure: Failure) {
        if failure.reason == Reason::BadAddress {
            self.note_unseen_step();
        }
        self.ready.clear();
        self.waiting.clear();
    }

    pub fn spawn(&mut self, tag: u32, target: u32) {
        if self.unjoined == cosy_sys::COSY_MAX_STRANDS {
            return self.machine().abort(Abort::Limit, 0);
        }
        if self.unjoined + 1 >= self.room {
            return self.machine().abort(Abort::NoMemory, 0);
        }
        let mut child = Machine::new(&[], 0);
        child.spawn(self.machine(), target, tag);
        self.ready.push_back(self.strands.len());
        self.strands
            .push(Strand::new(child, Some(self.current), tag));
        self.unjoined += 1;
        self.strand().children += 1;
        self.machine().complete(Ok(0));
    }

    pub fn stop(&mut self, tag: u32) {
        for index in (1..self.strands.len()).rev() {
            let strand = &mut self.strands[index];
            if strand.tag != tag || std::mem::replace(&mut strand.is_stopped, true) {
                continue;
            }
            let is_stoppable = strand.due.is_some_and(|it| it.is_stoppable);
            if strand.state == State::Joining || (strand.state == State::Waiting && is_stoppable) {
                self.wake(index);
            }
        }
        self.machine().complete(Ok(0));
    }

    pub fn join(&mut self, due: DueStep) {
        let takes_turns = self.takes_turns();
        if !takes_turns || self.strand().children == 0 {
            return self.complete(Err(StepError::new(ECHILD as i32)));
        }
        let Some(child) = self.strand().ended.pop_front() else {
            return self.suspend(due, State::Joining);
        };
        self.strands[child].state = State::Gone;
        self.strand().children -= 1;
        self.unjoined -= 1;
        self.complete(Ok(self.strands[child].tag.into()));
    }

    pub fn suspend(&mut self, due: DueStep, state: State) {
        (self.strand().due, self.strand().state) = (Some(due), state);
        match state {
            State::Ready => self.ready.push_back(self.current),
            State::Waiting => self.waiting.push_back(self.current),
            _ => {}
        }
        self.next_turn();
    }

    /// For a machine that has ended well, and is not alone.
    pub fn end_strand(&mut self) {
        let current = self.current;
        let (Some(parent), 0) = (self.strand().parent, self.strand().children) else {
            return self.machine().abort(Abort::Limit, 0);
        };
        self.strand().state = State::Ended;
        self.strands[parent].ended.push_back(current);
        if self.strands[parent].state == State::Joining {
            self.wake(parent);
        }
        self.next_turn();
    }

    /// Turns to the undo blocks of the newest strand that is left, if there is one.
    pub fn unwind(&mut self, failure: Failure) -> bool {
        let is_left = |it: &Strand| !matches!(it.state, State::Ended | State::Gone);
        let has_begun = self.strand().state == State::Gone;
        let older = if has_begun {
            self.current
        } else {
            self.strands.len()
        };
        let Some(newest) = self.strands[..older].iter().rposition(is_left) else {
            return false;
        };
        self.switch_to(newest);
        (self.strand().state, self.strand().due) = (State::Gone, None);
        self.machine().abort_with(failure);
        true
    }

    fn wake(&mut self, index: usize) {
        self.waiting.retain(|&other| other != index);
        self.strands[index].state = State::Ready;
        self.ready.push_back(index);
    }

    fn next_turn(&mut self) {
        self.is_promised &= self.ready.len() + self.waiting.len() == 1;
        if self.ready.is_empty() {
            self.wake(self.waiting[0]);
        }
        let next = self.ready.pop_front().expect("a strand is ready");
        self.switch_to(next);
    }

    fn switch_to(&mut self, next: usize) {
        if let Ok([last, next]) = self.strands.get_disjoint_mut([self.current, next]) {
            next.machine.take_views(&last.machine);
        }
        self.current = next;
    }
}
