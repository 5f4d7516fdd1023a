//! Undo guards.

use std::rc::Rc;

use super::lowerer::Lowerer;
use super::records::exits::{Cleanup, Guard};
use super::records::place::Place;
use super::records::value::{Diverged, Flow, word};
use crate::hir::{Expr, Pattern, PatternKind};
use crate::int::Int;
use crate::ir::{Cond, Operand};
use crate::limits;
use crate::types::Ty;

fn is_guard(cleanup: &&Cleanup) -> bool {
    matches!(cleanup, Cleanup::Undo(_))
}

impl Lowerer<'_> {
    pub(super) fn undo(&mut self, guard: &Pattern, closure: &Expr) -> Flow<()> {
        let (closure, PatternKind::Bind(binding, _)) = (self.value(closure)?[0], &guard.kind)
        else {
            return Err(Diverged);
        };
        let armed = self.guards();
        if self.in_undo {
            return self.refuse("an undo block cannot arm another; do the work directly");
        }
        if armed == limits::UNDOS {
            return self.refuse(format!(
                "at most {armed} undo blocks are in scope at once; join some"
            ));
        }
        self.bind(binding, &[word(1)])?;
        let (index, onward, body) = (self.undos.len(), self.builder.block(), self.builder.block());
        let guard = Guard {
            armed: Rc::new(self.frame().locals[binding.local].clone().ok_or(Diverged)?),
            closure,
            files: Vec::new(),
            site: self.site.clone(),
            arming: (self.builder.current(), onward),
            body,
        };
        self.undos.push(guard);
        self.builder.switch_to(body);
        // After an abort the run has its error, whose text must stay as it is.
        let are_explained = std::mem::take(&mut self.panics.are_explained);
        if self.undo_unless_dismissed(index).is_ok() {
            self.builder.ret(&[]);
        }
        self.panics.are_explained = are_explained;
        self.builder.switch_to(onward);
        self.cleanups.push(Cleanup::Undo(index));
        Ok(())
    }

    /// How many undo guards are in scope.
    pub(super) fn guards(&self) -> usize {
        self.cleanups.iter().filter(is_guard).count()
    }

    /// Tells the newest guard that is older than a new owner of files about it.
    pub(super) fn close_before_undo(&mut self, place: &Rc<Place>) {
        let depth = self.temporaries.list.unwrap_or(self.cleanups.len());
        let older = self.cleanups[..depth].iter().rfind(is_guard);
        if let (Some(&Cleanup::Undo(index)), false) = (older, self.in_undo) {
            self.undos[index].files.push(place.clone());
        }
    }

    pub(super) fn undo_unless_dismissed(&mut self, index: usize) -> Flow<()> {
        let (guard, closure) = (self.undos[index].armed.clone(), self.undos[index].closure);
        let (armed, done) = (self.peek(&guard)[0], self.join());
        let outer = std::mem::replace(&mut self.in_undo, true);
        // What the block itself locks is not held at the stop.
        let was_stopping = std::mem::take(&mut self.is_stopping);
        let ran = self.operand(armed).and_then(|armed| {
            self.unless(Cond::Ne, Int::U8, armed, Operand::ZERO, done)?;
            self.invoke(closure, Vec::new(), false)
        });
        (self.in_undo, self.is_stopping) = (outer, was_stopping);
        self.arrive(done, ran);
        self.land(done, Ty::UNIT).map(drop)
    }

    /// Writes the code that arms each guard, and the start of its block.
    pub(super) fn finish_undos(&mut self) -> Flow<()> {
        self.cleanups.clear();
        for guard in std::mem::take(&mut self.undos) {
            guard.site.into_iter().for_each(|site| self.locate_at(site));
            self.builder.switch_to(guard.arming.0);
            for place in &guard.files {
                place.cells.iter().for_each(|&cell| self.disown(cell));
            }
            let start = self.builder.block();
            self.builder.arm(start);
            self.builder.jump(guard.arming.1);
            self.builder.switch_to(start);
            for place in guard.files.iter().rev() {
                self.close_files(place)?;
            }
            self.builder.jump(guard.body);
        }
        Ok(())
    }
}
