//! Where paths part and meet, and what is cleaned up on the way out of a scope.

use super::lowerer::Lowerer;
use super::records::exits::{Cleanup, Join, JoinId};
use super::records::leaf::Leaf;
use super::records::place::{Cell, Place};
use super::records::value::{Diverged, Flow, Scalar, Value, word};
use crate::int::{self, Int};
use crate::ir::{Cond, Label, Operand};
use crate::limits;
use crate::types::Ty;

impl Lowerer<'_> {
    /// Counts a piece of work against the limit on a program's size.
    pub(super) fn spend(&mut self) -> Flow<()> {
        self.work += 1;
        if self.work > limits::EXPRESSIONS || self.error.is_some() {
            let limit = limits::EXPRESSIONS;
            return self.refuse(format!(
                "this program has more than {limit} expressions, counting a helper at each call; call helpers from loops, or mark them `#[inline(never)]`"
            ));
        }
        Ok(())
    }

    /// Runs `work`, and then cleans up what it declared.
    pub(super) fn scope<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (depth, outer) = (self.cleanups.len(), self.temporaries.list.take());
        let result = work(self).and_then(|result| self.unwind(depth).map(|()| result));
        self.temporaries.list = outer;
        self.cleanups.truncate(depth);
        result
    }

    /// Emits the cleanups above `depth`, the newest first.
    pub(super) fn unwind(&mut self, depth: usize) -> Flow<()> {
        self.unwind_with(depth, Self::drop_place)
    }

    /// Emits all cleanups. The heap goes with the run, so nothing is freed.
    pub(super) fn unwind_to_end(&mut self) -> Flow<()> {
        self.unwind_with(0, Self::drop_visible)
    }

    fn unwind_with(&mut self, depth: usize, drop: fn(&mut Self, &Place) -> Flow<()>) -> Flow<()> {
        for index in (depth..self.cleanups.len()).rev() {
            self.spend()?;
            match self.cleanups[index].clone() {
                Cleanup::Drop(place) => drop(self, &place)?,
                Cleanup::DropAll(places) => {
                    places.iter().rev().try_for_each(|it| drop(self, it))?
                }
                Cleanup::Undo(guard) => {
                    self.undo_unless_dismissed(guard)?;
                    self.builder.disarm();
                }
                Cleanup::Nothing => {}
            }
        }
        Ok(())
    }

    /// A join for paths that leave all scopes that begin from now on.
    pub(super) fn join(&mut self) -> JoinId {
        self.joins.push(Join {
            depth: self.cleanups.len(),
            edges: Vec::new(),
        });
        self.joins.len() - 1
    }

    /// Ends the current path at a join.
    pub(super) fn leave<T>(&mut self, join: JoinId, value: Value) -> Flow<T> {
        self.unwind(self.joins[join].depth)?;
        self.joins[join].edges.push((self.builder.current(), value));
        Err(Diverged)
    }

    /// Ends the current path at a join, if it has not diverged.
    pub(super) fn arrive(&mut self, join: JoinId, value: Flow<Value>) {
        if let Ok(value) = value {
            let Err(Diverged) = self.leave::<std::convert::Infallible>(join, value);
        }
    }

    /// Goes on if `a cond b`, and otherwise leaves for a join.
    pub(super) fn unless(
        &mut self,
        cond: Cond,
        int: Int,
        a: Operand,
        b: Operand,
        join: JoinId,
    ) -> Flow<()> {
        let Some((then, otherwise)) = self.fork(cond, int, a, b) else {
            return if decide(cond, int, a, b) == Some(true) {
                Ok(())
            } else {
                self.leave(join, Vec::new())
            };
        };
        self.builder.switch_to(otherwise);
        self.arrive(join, Ok(Vec::new()));
        self.builder.switch_to(then);
        Ok(())
    }

    /// Branches on `a cond b`, unless that is decided.
    fn fork(&mut self, cond: Cond, int: Int, a: Operand, b: Operand) -> Option<(Label, Label)> {
        decide(cond, int, a, b).is_none().then(|| {
            let (then, otherwise) = (self.builder.block(), self.builder.block());
            self.builder.branch(cond, int.ir(), a, b, then, otherwise);
            (then, otherwise)
        })
    }

    /// Goes on if `a == b`, and otherwise runs `leave`, which does not come back.
    pub(super) fn equal_or(
        &mut self,
        a: Operand,
        b: u64,
        leave: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        match self.fork(Cond::Eq, Int::U64, a, b.into()) {
            None if a == b.into() => Ok(()),
            None => leave(self),
            Some((then, otherwise)) => {
                self.builder.switch_to(otherwise);
                let _diverged = leave(self);
                self.builder.switch_to(then);
                Ok(())
            }
        }
    }

    /// Goes on at a join, with the value of type `ty` that each path has brought.
    pub(super) fn land(&mut self, join: JoinId, ty: Ty) -> Flow<Value> {
        if self.joins[join].edges.len() > 1 {
            let shape = self.shape(ty)?;
            return self.merge(join, &shape);
        }
        self.merge(join, &[])
    }

    pub(super) fn merge(&mut self, join: JoinId, shape: &[Leaf]) -> Flow<Value> {
        let mut edges = std::mem::take(&mut self.joins[join].edges);
        if edges.len() <= 1 {
            let (block, value) = edges.pop().ok_or(Diverged)?;
            self.builder.switch_to(block);
            return Ok(value);
        }
        let (mut value, mut changing) = (Vec::new(), Vec::new());
        for (index, &leaf) in shape.iter().enumerate() {
            let common = common(edges.iter().map(|(_, value)| value[index]));
            value.push(common.unwrap_or_else(|| {
                let (scalar, cell) = self.new_cell(leaf);
                changing.push((index, Place::of_cell(leaf, cell)));
                scalar
            }));
        }
        let target = self.builder.block();
        for (block, brought) in edges {
            self.builder.switch_to(block);
            for (index, place) in &changing {
                self.write(place, &brought[*index..])?;
            }
            self.builder.jump(target);
        }
        self.builder.switch_to(target);
        Ok(value)
    }

    fn new_cell(&mut self, leaf: Leaf) -> (Scalar, Cell) {
        if let Leaf::Array { bytes, align, .. } = leaf {
            let array = Scalar::Owned(self.allocate(bytes, align));
            return (array, Cell::Fixed(array));
        }
        let variable = self.builder.variable(leaf.ty());
        (word(variable), Cell::Variable(variable))
    }
}

/// The scalar that serves for all of these, if there is one.
fn common(scalars: impl Iterator<Item = Scalar> + Clone) -> Option<Scalar> {
    let first = scalars
        .clone()
        .find(|&scalar| scalar != Scalar::Undefined)
        .unwrap_or(Scalar::Undefined);
    // A variable would be unassigned on the paths that bring nothing.
    let is_everywhere =
        !matches!(first, Scalar::Word(operand) if operand.var != crate::ir::Var::ZERO);
    let mut scalars = scalars;
    scalars
        .all(|scalar| scalar == first || (scalar == Scalar::Undefined && is_everywhere))
        .then_some(first)
}

/// `a cond b`, if both are constants.
pub fn decide(cond: Cond, int: Int, a: Operand, b: Operand) -> Option<bool> {
    let (a, b) = (a.as_constant()?, b.as_constant()?);
    Some(int::holds(cond, int.wrap(a.into()), int.wrap(b.into())))
}
