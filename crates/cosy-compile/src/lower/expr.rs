//! Expressions: the dispatch, and those that are simple.

use std::rc::Rc;

use super::lowerer::Lowerer;
use super::records::exits::Cleanup;
use super::records::leaf::Leaf;
use super::records::place::{Origin, Place};
use super::records::value::{Diverged, Flow, Scalar, Value, word};
use crate::hir::{Body, Expr, ExprKind, Fields};
use crate::ir::Operand;
use crate::limits;
use crate::types::{Kind, Ty};

impl Lowerer<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Flow<Value> {
        self.outcome(expr, false)
    }

    /// The value of an integer or `bool`.
    pub(super) fn word(&mut self, expr: &Expr) -> Flow<Operand> {
        let value = self.value(expr)?;
        self.operand(value[0])
    }

    /// The value of an expression. With `raise`, it is a `Result` whose `Err` ends the run.
    ///
    /// That is what lets a step under `?` fail by itself, with nothing to catch or test.
    pub(super) fn outcome(&mut self, expr: &Expr, raise: bool) -> Flow<Value> {
        if self.frame().site.is_none() {
            self.span = expr.span;
        }
        let value = self.nested(|this| this.dispatch(expr, raise))?;
        if raise {
            self.settle(value, expr.ty, expr.span)
        } else {
            Ok(value)
        }
    }

    /// Runs `work`, which is about a part of an expression or type, unless that is past a limit.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.spend()?;
        if self.depth == limits::DEPTH {
            let limit = limits::DEPTH;
            return self.refuse(format!(
                "expressions nest more than {limit} deep, counted through calls"
            ));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn dispatch(&mut self, expr: &Expr, raise: bool) -> Flow<Value> {
        use ExprKind as E;
        match &expr.kind {
            E::Int(value) => Ok(self.int_literal(*value, expr.ty)),
            E::Float(single, double) => Ok(self.float_literal(*single, *double, expr.ty)),
            E::Bytes(bytes) => Ok(self.bytes(bytes, expr)),
            E::Local(_) | E::Field(..) | E::Deref(_) | E::Index(..) | E::Slice(..) => {
                self.moved(expr)
            }
            E::Borrow(place) => self.reference(place, expr),
            E::Construct(variant, fields, base) => {
                self.construct(*variant, fields, base.as_deref(), expr)
            }
            E::Array(elements) => self.array(expr.ty, elements),
            E::Repeat(element) => self.repeat(expr.ty, element, 8),
            E::Not(value) | E::Negate(value) | E::Cast(value) => self.unary(value, expr),
            E::Binary(op, a, b, checks) => self.binary(*op, a, b, *checks, expr),
            E::Update(op, place, value, checks) => self.update(*op, place, value, *checks, expr),
            E::Compare(..) | E::And(..) | E::Or(..) | E::Let(..) => self.truth(expr),
            E::Assign(place, value) => self.assign(place, value),
            E::If(test, then, otherwise) => self.if_else(test, [then, otherwise], expr, raise),
            E::Match(value, arms) => self.match_arms(value, arms, expr, raise),
            E::Block(statements, value) => {
                self.block(statements, value.ty, |this| this.outcome(value, raise))
            }
            E::Labelled(label, body) => self.labelled(*label, body, expr, raise),
            E::Loop(label, body) => self.looping(|this| this.endless_loop(*label, body, expr)),
            E::Count(label, pattern, bounds, body) => {
                self.looping(|this| this.count(*label, pattern, bounds, body))
            }
            E::Break(label, value) => self.break_out(*label, value),
            E::Continue(label) => self.next_turn(*label),
            E::Return(value) => self.return_value(value),
            E::Try(value, conversion) => self.question_mark(value, *conversion, expr),
            E::Panic(text, values) => self.panic(text, values.as_deref(), expr),
            E::Call(call, arguments) => self.call(self.callees[*call], arguments, expr, raise),
            E::Closure(body) => self.closure(body),
            E::Invoke(closure, arguments) => self.call_closure(closure, arguments, raise),
            E::Step(operation, fields) => self.step(*operation, fields, expr, raise),
        }
    }

    fn bytes(&mut self, bytes: &[u8], expr: &Expr) -> Value {
        let mut value = vec![word(self.builder.data(bytes))];
        if self.types.kind(self.types.arg(expr.ty, 0)).is_unsized() {
            self.texts
                .insert(value[0], String::from_utf8_lossy(bytes).into());
            value.push(word(bytes.len() as u64));
        }
        value
    }

    fn moved(&mut self, expr: &Expr) -> Flow<Value> {
        let place = self.movable(expr)?;
        let value = self.take(&place);
        self.forbid_copy(expr.ty, &value)?;
        Ok(value)
    }

    /// Applies [`forbid_state`](Self::forbid_state) where the block may use a value again after taking it.
    fn forbid_copy(&mut self, ty: Ty, value: &[Scalar]) -> Flow<()> {
        if self.known.stateful.is_empty() || self.frame().site.is_some() {
            return Ok(());
        }
        let kind = self.types.kind(ty);
        let may_be_copy = matches!(kind, Kind::OPTION | Kind::RESULT)
            || self.types.adt(ty).is_none_or(|adt| adt.derives("Copy"));
        if may_be_copy && !kind.is_reference() {
            self.forbid_state(value)
        } else {
            Ok(())
        }
    }

    /// A closure's variables exist once, so one that changes them cannot be copied.
    pub(super) fn forbid_state(&mut self, value: &[Scalar]) -> Flow<()> {
        let has_state = |scalar: &Scalar| matches!(*scalar, Scalar::Closure(index) if self.known.stateful.contains(&Origin::of(&*self.closures[index].0)));
        match value.iter().any(has_state) {
            true => self.refuse("cosy! cannot copy a `move` closure that changes its variables; pass it as `&mut`, or write it where it is used"),
            false => Ok(()),
        }
    }

    /// A place from which something is about to be moved.
    fn movable(&mut self, expr: &Expr) -> Flow<Place> {
        let place = self.place(expr, false)?;
        let is_captured =
            matches!(expr.root().kind, ExprKind::Local(local) if local < self.context.first_local);
        if is_captured && place.cells.iter().any(|(leaf, _)| *leaf == Leaf::Owns) {
            return self
                .refuse("in cosy!, a closure cannot take over a file; borrow it, or use `match`");
        }
        if is_captured && self.frame().site.is_none() && self.types.owns_glue(expr.ty) {
            return self.refuse(
                "in cosy!, a closure cannot take over a guard or a handle; borrow it, or use `match`",
            );
        }
        Ok(place)
    }

    fn reference(&mut self, place: &Expr, expr: &Expr) -> Flow<Value> {
        let place = self.place(place, self.types.kind(expr.ty) == Kind::RefMut)?;
        self.borrow(place, expr.ty)
    }

    fn construct(
        &mut self,
        variant: usize,
        fields: &Fields<Expr>,
        base: Option<&Expr>,
        expr: &Expr,
    ) -> Flow<Value> {
        let exprs: Vec<&Expr> = fields.iter().map(|(_, field)| field).collect();
        let (given, base) = self.operands_then(
            &exprs,
            base.map(|base| |this: &mut Self| this.movable(base)),
        )?;
        let mut values = vec![None; self.types.fields_of(expr.ty, variant).len()];
        for ((index, _), value) in fields.iter().zip(given) {
            values[*index] = Some(value);
        }
        let mut leaves = Vec::new();
        for (index, value) in values.into_iter().enumerate() {
            leaves.extend(match (value, &base) {
                (None, Some(base)) => self
                    .project(base, expr.ty, index)
                    .map(|field| self.take(&field))?,
                (value, _) => value.ok_or(Diverged)?,
            });
        }
        self.variant(expr.ty, variant, &leaves)
    }

    pub(super) fn operands(&mut self, exprs: &[Expr]) -> Flow<Vec<Value>> {
        let nothing = None::<fn(&mut Self) -> Flow<()>>;
        Ok(self.operands_then(&Vec::from_iter(exprs), nothing)?.0)
    }

    /// Evaluates expressions in order, and then `last`. If one leaves early, those before it
    /// are dropped, and then the temporaries of all.
    fn operands_then<T>(
        &mut self,
        exprs: &[&Expr],
        last: Option<impl FnOnce(&mut Self) -> Flow<T>>,
    ) -> Flow<(Vec<Value>, Option<T>)> {
        let outer = self.temporaries.list;
        let result = self.held_operands(exprs, last);
        self.temporaries.list = outer;
        result
    }

    fn held_operands<T>(
        &mut self,
        exprs: &[&Expr],
        last: Option<impl FnOnce(&mut Self) -> Flow<T>>,
    ) -> Flow<(Vec<Value>, Option<T>)> {
        let (mut values, mut held) = (Vec::with_capacity(exprs.len()), Vec::new());
        for (index, expr) in exprs.iter().enumerate() {
            let value = self.value(expr)?;
            if (index + 1 < exprs.len() || last.is_some()) && self.types.needs_drop(expr.ty) {
                let place = self.fixed(expr.ty, &value)?;
                if self.types.owns_file(expr.ty) || self.types.owns_glue(expr.ty) {
                    self.temporaries.list = Some(self.list_of_temporaries());
                }
                held.push(self.cleanups.len());
                self.cleanups.push(Cleanup::Drop(Rc::new(place)));
            }
            values.push(value);
        }
        let last = last.map(|last| last(self)).transpose()?;
        for index in held {
            self.cleanups[index] = Cleanup::Nothing;
        }
        Ok((values, last))
    }

    fn assign(&mut self, place: &Expr, value: &Expr) -> Flow<Value> {
        let (value, place) = (self.value(value)?, self.place(place, true)?);
        self.drop_place(&place)?;
        self.write(&place, &value)?;
        Ok(Vec::new())
    }

    /// A closure sees the variables of its frame. With `move` it has a frame of its own, with copies.
    fn closure(&mut self, body: &Rc<Body>) -> Flow<Value> {
        let mut frame = self.context.frame;
        if !body.moved.is_empty() && !body.is_handed_over {
            let mut own = self.frames[frame].clone();
            let origin = Origin::of(&**body);
            for moved @ &(local, ty) in &body.moved {
                let value = self.take(own.locals[local].as_ref().ok_or(Diverged)?);
                self.forbid_copy(ty, &value)?;
                let mut copy = self.keep(ty, &value, true, Origin::of(moved))?;
                copy.share_arrays();
                own.locals[local] = Some(copy);
            }
            own.copied = Some((body.first_local, origin));
            frame = self.frames.len();
            self.frames.push(own);
        }
        self.closures.push((body.clone(), frame));
        Ok(vec![Scalar::Closure(self.closures.len() - 1)])
    }
}
