//! `SPAWN`, `STOP`, `JOIN` and the end of a strand.

use cosy_isa::machine::Abort;
use cosy_sys::COSY_MAX_STRANDS;

use super::table::{Order, State, Strand, Strands};
use crate::engine::key::Id;
use crate::engine::runner::Runner;
use crate::os::syscalls::Outcome;

impl Strands {
    /// Gives the current strand a child. Only one that `may_be_stopped` is listed by its tag.
    pub(super) fn spawn(
        &mut self,
        parent: &Runner,
        (target, tag): (u32, u32),
        may_be_stopped: bool,
    ) -> Result<(), Abort> {
        if self.used - self.vacant.len() > COSY_MAX_STRANDS as usize {
            return Err(Abort::Limit);
        }
        let id = self.vacancy(parent).ok_or(Abort::NoMemory)?;
        let mut runner = self.at(id).runner.take().expect("a place has a runner");
        runner.machine.spawn(&parent.machine, target, tag);
        runner.deadline = parent.deadline;
        self.births += 1;
        *self.at(id) = Strand {
            runner: Some(runner),
            parent: self.current,
            tag,
            birth: self.births,
            ..Strand::default()
        };
        self.this().children += 1;
        if may_be_stopped {
            self.tags.insert(tag, id);
        }
        self.ready.push_back(id);
        Ok(())
    }

    pub(super) fn stop(&mut self, tag: u32) {
        while let Some(id) = self.tags.pop(tag) {
            self.at(id).is_stopped = true;
            if self.at(id).is_stoppable {
                self.rouse(id);
            }
        }
    }

    /// The outcome of the current strand's `JOIN`, unless that has to wait.
    pub(super) fn join(&mut self) -> Option<Outcome> {
        let Some((first, last)) = self.this().ended else {
            return (self.this().children == 0).then_some(Err(libc::ECHILD));
        };
        let Strand {
            tag, next_ended, ..
        } = *self.at(first);
        self.vacant.push(first);
        let parent = self.this();
        parent.ended = (first != last).then_some((next_ended, last));
        parent.children -= 1;
        Some(Ok(tag.into()))
    }

    /// Ends the current strand, which is not the first and has no children.
    pub(super) fn end(&mut self) {
        let (id, Strand { parent, tag, .. }) = (self.current, &*self.this());
        let (parent, tag) = (*parent, *tag);
        (self.this().state, self.turn) = (State::Ended, None);
        self.tags.remove(tag, id);
        let mut first = id;
        if let Some((earlier, last)) = self.at(parent).ended {
            (self.at(last).next_ended, first) = (id, earlier);
        }
        self.at(parent).ended = Some((first, id));
        if self.at(parent).joins {
            self.rouse(parent);
        }
    }

    /// Ends a strand's wait, if it has one. It finds out why when it has the turn.
    pub(super) fn rouse(&mut self, id: Id) {
        match self.at(id).state {
            State::Joining => {
                self.at(id).state = State::Active;
                self.ready.push_back(id);
            }
            State::Waiting => self.orders.push_back((id, Order::Recall)),
            State::Active | State::Ended => {}
        }
    }
}
