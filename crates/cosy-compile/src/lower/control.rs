//! Statements, branches and loops.

use super::lowerer::Lowerer;
use super::records::exits::JoinId;
use super::records::leaf::Leaf;
use super::records::place::Origin;
use super::records::value::{Diverged, Flow, Value, word};
use crate::hir::{Arm, Bounds, Expr, Label, Pattern, Statement};
use crate::ir::{self, Alu, Cond, Trap};
use crate::types::Ty;

impl Lowerer<'_> {
    pub(super) fn statement(&mut self, statement: &Statement) -> Flow<()> {
        match statement {
            Statement::Expr(expr) => self.scope(|this| {
                this.locate(expr.span, "");
                let value = this.value(expr)?;
                this.keep(expr.ty, &value, false, Origin::of(statement))
                    .map(drop)
            }),
            Statement::Let {
                pattern,
                value: None,
                ..
            } => self.declare(pattern),
            Statement::Let {
                pattern,
                value: Some(value),
                otherwise,
            } => {
                self.locate(value.span, "");
                self.let_statement(pattern, value, otherwise.as_deref())
            }
            Statement::Undo(guard, closure) => self.undo(guard, closure),
        }
    }

    fn let_statement(
        &mut self,
        pattern: &Pattern,
        value: &Expr,
        otherwise: Option<&Expr>,
    ) -> Flow<()> {
        if let Some(binding) = pattern.lone_variable() {
            let value = self.scope(|this| this.value(value))?;
            return self.bind(binding, &value);
        }
        let fail = self.join();
        let values = self.scope(|this| {
            let place = this.scrutinee(value, pattern.borrows())?;
            let matched = this.test(pattern, place, otherwise.map(|_| fail))?;
            this.take_all(matched)
        });
        let resume = self.builder.current();
        if let (Ok(_), Some(otherwise)) = (self.land(fail, Ty::UNIT), otherwise) {
            let _diverged = self.scope(|this| this.value(otherwise));
        }
        self.builder.switch_to(resume);
        values?
            .into_iter()
            .try_for_each(|(binding, value)| self.bind(binding, &value))
    }

    pub(super) fn if_else(
        &mut self,
        test: &Expr,
        [then, otherwise]: [&Expr; 2],
        expr: &Expr,
        raise: bool,
    ) -> Flow<Value> {
        let early = self.early_scrutinee(test)?;
        let (fail, done) = (self.join(), self.join());
        let then = self.scope(|this| {
            match early {
                Some((pattern, place)) => this.match_and_bind(pattern, place, Some(fail))?,
                None => this.noting_files(|this| this.condition(test, fail))?,
            }
            this.outcome(then, raise)
        });
        self.arrive(done, then);
        let otherwise = self
            .land(fail, Ty::UNIT)
            .and_then(|_| self.scope(|this| this.outcome(otherwise, raise)));
        self.arrive(done, otherwise);
        self.land(done, expr.ty)
    }

    pub(super) fn match_arms(
        &mut self,
        value: &Expr,
        arms: &[Arm],
        expr: &Expr,
        raise: bool,
    ) -> Flow<Value> {
        let place = self.scrutinee(value, arms.iter().any(|arm| arm.pattern.borrows()))?;
        let done = self.join();
        for (index, arm) in arms.iter().enumerate() {
            let next = self.join();
            // rustc has checked that the arms cover everything, so the last needs no test.
            let fail = (index + 1 < arms.len() || arm.guard.is_some()).then_some(next);
            let value = self.scope(|this| {
                let matched =
                    this.test_guarded(&arm.pattern, arm.guard.as_ref(), place.clone(), fail)?;
                this.bind_all(matched)?;
                this.outcome(&arm.value, raise)
            });
            self.arrive(done, value);
            if self.land(next, Ty::UNIT).is_err() {
                return self.land(done, expr.ty);
            }
        }
        self.builder.trap(Trap::Panic);
        self.land(done, expr.ty)
    }

    /// Makes the joins for `break` and `continue`.
    fn label(&mut self, label: Label) -> (JoinId, JoinId) {
        let joins = (self.join(), self.join());
        self.frame().labels[label] = joins;
        joins
    }

    pub(super) fn labelled(
        &mut self,
        label: Label,
        body: &Expr,
        expr: &Expr,
        raise: bool,
    ) -> Flow<Value> {
        let (done, _) = self.label(label);
        let value = self.scope(|this| {
            let depth = this.cleanups.len();
            let value = this.outcome(body, raise)?;
            // A `break` would come to the end of the statement without that temporary.
            match this.has_above(depth, Leaf::is_owner) {
                true => this.refuse("before edition 2024, the last expression of a labelled block cannot have a temporary file or `Vec`; give that a `let`"),
                false => Ok(value),
            }
        });
        self.arrive(done, value);
        self.land(done, expr.ty)
    }

    fn loop_head(&mut self) -> ir::Label {
        let head = self.builder.block();
        self.builder.jump(head);
        self.builder.switch_to(head);
        head
    }

    pub(super) fn endless_loop(&mut self, label: Label, body: &Expr, expr: &Expr) -> Flow<Value> {
        let ((done, next), head) = (self.label(label), self.loop_head());
        let turn = self.scope(|this| this.value(body));
        self.arrive(next, turn);
        if self.land(next, Ty::UNIT).is_ok() {
            self.locate(expr.span, "loop");
            self.builder.jump(head);
        }
        self.land(done, expr.ty)
    }

    pub(super) fn count(
        &mut self,
        label: Label,
        pattern: &Pattern,
        bounds: &Bounds,
        body: &Expr,
    ) -> Flow<Value> {
        let (Some(start), Some(last)) = (&bounds.start, &bounds.end) else {
            return Err(Diverged);
        };
        let (int, first, mut end) = (self.int(start.ty), self.word(start)?, self.word(last)?);
        let mut inclusive = bounds.inclusive;
        if let Some(behind) =
            super::arithmetic::fold(Alu::Add, int, end, 1.into()).filter(|_| inclusive)
        {
            (end, inclusive) = (behind, false);
        }
        let counter = self.builder.copy(int.ir(), first);
        let ((done, next), head) = (self.label(label), self.loop_head());
        self.unless(
            if inclusive { Cond::Le } else { Cond::Lt },
            int,
            counter.into(),
            end,
            done,
        )?;
        let turn = self.scope(|this| {
            let current = word(this.builder.copy(int.ir(), counter));
            this.bind_value(pattern, &[current])?;
            this.value(body)
        });
        self.arrive(next, turn);
        if self.land(next, Ty::UNIT).is_ok() {
            self.locate(start.span, "for");
            if inclusive {
                self.unless(Cond::Ne, int, counter.into(), end, done)?;
            }
            let following = self.builder.exact(Alu::Add, int.ir(), counter, 1);
            self.builder.assign(counter, following);
            self.builder.jump(head);
        }
        self.land(done, Ty::UNIT)
    }

    pub(super) fn break_out(&mut self, label: Label, value: &Expr) -> Flow<Value> {
        let (value, (done, _)) = (self.value(value)?, self.frame().labels[label]);
        self.leave(done, value)
    }

    pub(super) fn next_turn(&mut self, label: Label) -> Flow<Value> {
        let (_, next) = self.frame().labels[label];
        self.leave(next, Vec::new())
    }
}
