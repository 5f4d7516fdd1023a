//! Expressions: the dispatch, and those that are simple.

use std::rc::Rc;

use super::flow::Cleanup;
use super::shape::Leaf;
use super::{Diverged, Flow, Lowerer, Scalar, Value, word};
use crate::hir::{Expr, ExprKind};
use crate::ir::{Operand, Trap};
use crate::limits;
use crate::types::Kind;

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
        self.spend()?;
        if self.depth == limits::DEPTH {
            let limit = limits::DEPTH;
            return self.refuse(format!(
                "expressions nest more than {limit} deep, counted through calls"
            ));
        }
        self.depth += 1;
        let value = self.dispatch(expr, raise);
        self.depth -= 1;
        match value {
            Ok(value) if raise => self.settle(value, expr),
            value => value,
        }
    }

    fn dispatch(&mut self, expr: &Expr, raise: bool) -> Flow<Value> {
        use ExprKind as E;
        match &expr.kind {
            E::Int(value) => Ok(vec![word(*value as u64)]),
            E::Bytes(bytes) => Ok(self.bytes(bytes, expr)),
            E::Local(_) | E::Field(..) | E::Deref(_) | E::Index(..) | E::Slice(..) => {
                self.moved(expr)
            }
            E::Borrow(place) => self.reference(place, expr),
            E::Fields(fields) => self.operands(fields).map(|values| values.concat()),
            E::Variant(tag, payload) => self.construct(*tag, payload.as_deref(), expr),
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
                self.block(statements, |this| this.outcome(value, raise))
            }
            E::Labelled(label, body) => self.labelled(*label, body, expr, raise),
            E::Loop(label, body) => self.endless_loop(*label, body, expr),
            E::Count(label, pattern, bounds, body) => self.count(*label, pattern, bounds, body),
            E::Break(label, value) => self.break_out(*label, value),
            E::Continue(label) => self.next_turn(*label),
            E::Return(value) => self.return_value(value),
            E::Try(value) => self.question_mark(value),
            E::Panic(message) => self.panic(message, expr),
            E::Call(call, arguments) => self.call(self.callees[*call], arguments, expr, raise),
            E::Closure(body) => Ok(self.closure(body)),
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
        let place = self.place(expr, false)?;
        let is_captured =
            matches!(expr.root().kind, ExprKind::Local(local) if local < self.context.first_local);
        if is_captured && place.cells.iter().any(|(leaf, _)| *leaf == Leaf::Owns) {
            return self
                .refuse("in cosy!, a closure cannot take over a file; borrow it, or use `match`");
        }
        Ok(self.take(&place))
    }

    fn reference(&mut self, place: &Expr, expr: &Expr) -> Flow<Value> {
        let place = self.place(place, self.types.kind(expr.ty) == Kind::RefMut)?;
        self.borrow(place, expr.ty)
    }

    fn construct(&mut self, tag: u64, payload: Option<&Expr>, expr: &Expr) -> Flow<Value> {
        let payload = payload.map(|payload| self.value(payload)).transpose()?;
        self.variant(expr.ty, tag, payload.as_deref())
    }

    /// Evaluates expressions in order. If one leaves early, the files of those before it close.
    pub(super) fn operands(&mut self, exprs: &[Expr]) -> Flow<Vec<Value>> {
        let (mut values, mut held) = (Vec::with_capacity(exprs.len()), Vec::new());
        for (index, expr) in exprs.iter().enumerate() {
            let value = self.value(expr)?;
            if index + 1 < exprs.len() && self.shape(expr.ty)?.contains(&Leaf::Owns) {
                let place = self.fixed(expr.ty, &value)?;
                held.push(self.cleanups.len());
                self.cleanups.push(Cleanup::Drop(Rc::new(place)));
            }
            values.push(value);
        }
        for index in held {
            self.cleanups[index] = Cleanup::Nothing;
        }
        Ok(values)
    }

    fn assign(&mut self, place: &Expr, value: &Expr) -> Flow<Value> {
        let (value, place) = (self.value(value)?, self.place(place, true)?);
        self.drop_place(&place)?;
        self.write(&place, &value)?;
        Ok(Vec::new())
    }

    fn panic(&mut self, message: &str, expr: &Expr) -> Flow<Value> {
        let mut site = self.site(expr.span, message);
        // A panic in the library is named after the block's call, unless it has a text of its own.
        if !message.ends_with('!') {
            site.operation = message.into();
        }
        self.locate_at(site);
        self.builder.trap(Trap::Panic);
        Err(Diverged)
    }

    fn closure(&mut self, body: &Rc<crate::hir::Body>) -> Value {
        self.closures.push((body.clone(), self.context.frame));
        vec![Scalar::Closure(self.closures.len() - 1)]
    }
}
