//! What a strand does when it is stopped, as the loser of a race is: it leaves its scopes as a `return` would.

use std::rc::Rc;

use super::lowerer::Lowerer;
use super::records::exits::Cleanup;
use super::records::value::{Diverged, Flow};
use crate::ir::{Cond, Label, StepCode, Type, Var};

fn is_same(a: &Cleanup, b: &Cleanup) -> bool {
    match (a, b) {
        (Cleanup::Drop(a), Cleanup::Drop(b)) => Rc::ptr_eq(a, b),
        (Cleanup::DropAll(a), Cleanup::DropAll(b)) => {
            a.iter().map(Rc::as_ptr).eq(b.iter().map(Rc::as_ptr))
        }
        (Cleanup::Undo(a), Cleanup::Undo(b)) => a == b,
        (Cleanup::Nothing, Cleanup::Nothing) => true,
        _ => false,
    }
}

impl Lowerer<'_> {
    /// Whether the code here ends at a step once its strand has been stopped.
    pub(super) fn can_be_stopped(&self) -> bool {
        let current = self.strands.current.as_ref();
        current.is_some_and(|it| it.end.is_some()) && !(self.strands.is_firm || self.in_undo)
    }

    /// A step that only lets go of something is never left out.
    pub(super) fn is_stoppable(&self, code: StepCode) -> bool {
        self.can_be_stopped()
            && !matches!(code, StepCode::Close | StepCode::Unlock | StepCode::Wake)
    }

    /// Runs `work`, none of whose steps can be stopped.
    pub(super) fn firmly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was_firm = std::mem::replace(&mut self.strands.is_firm, true);
        let result = work(self);
        self.strands.is_firm = was_firm;
        result
    }

    /// Ends the strand if the `errno` of a step says that it was stopped.
    pub(super) fn leave_if_stopped(&mut self, errno: Var) -> Flow<()> {
        let (resume, onward) = (self.builder.current(), self.builder.block());
        let (cleanups, list) = (
            std::mem::take(&mut self.cleanups),
            self.temporaries.list.take(),
        );
        self.is_stopping = true;
        let pad = self.firmly(|this| this.pad(&cleanups));
        self.is_stopping = false;
        (self.cleanups, self.temporaries.list) = (cleanups, list);
        self.builder.switch_to(resume);
        let stopped = u64::from(cosy_sys::COSY_ERROR_STOPPED);
        self.builder
            .branch(Cond::Eq, Type::U64, errno, stopped, pad?, onward);
        self.builder.switch_to(onward);
        Ok(())
    }

    /// A block that runs `cleanups` and ends the strand. It shares the outer ones with the step before.
    fn pad(&mut self, cleanups: &[Cleanup]) -> Flow<Label> {
        let current = self.strands.current.as_mut().ok_or(Diverged)?;
        let (mut pads, end) = (
            std::mem::take(&mut current.pads),
            current.end.ok_or(Diverged)?,
        );
        let shared = pads
            .iter()
            .zip(cleanups)
            .take_while(|(old, new)| is_same(&old.0, new));
        pads.truncate(shared.count());
        let mut first = pads.last().map_or(end, |pad| pad.1);
        for index in pads.len()..cleanups.len() {
            let pad = self.builder.block();
            self.builder.switch_to(pad);
            self.cleanups = cleanups[..=index].to_vec();
            if self.unwind(index).is_ok() {
                self.builder.jump(first);
            }
            pads.push((cleanups[index].clone(), pad));
            first = pad;
        }
        self.strands.current.as_mut().ok_or(Diverged)?.pads = pads;
        Ok(first)
    }
}
