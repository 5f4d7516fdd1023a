//! Operators on integers.

use cosy_isa::{Bound, BoundsCheck};

use super::flow::decide;
use super::lowerer::Lowerer;
use super::records::value::{Diverged, Flow, Value, word};
use crate::hir::{Checks, Expr, ExprKind, method_of};
use crate::int::Int;
use crate::ir::{Alu, Cond, Operand, Trap, Type};
use crate::types::{Kind, Ty};

/// `a op b`, if both are constants and nothing goes wrong.
pub fn fold(op: Alu, int: Int, a: Operand, b: Operand) -> Option<Operand> {
    let (a, b) = (a.as_constant()?, b.as_constant()?);
    let b = if matches!(op, Alu::Shl | Alu::Shr) {
        b.into()
    } else {
        int.wrap(b.into())
    };
    int.fold(op, int.wrap(a.into()), b)
        .map(|value| Operand::constant(value as u64))
}

fn operation(op: Alu) -> &'static str {
    match op {
        Alu::Add => "+",
        Alu::Sub => "-",
        Alu::Mul => "*",
        Alu::Div => "/",
        Alu::Rem => "%",
        Alu::Shl => "<<",
        _ => ">>",
    }
}

impl Lowerer<'_> {
    /// The integer type of an integer, `bool` or `char`, or of the tag of an enum.
    pub(super) fn int(&self, ty: Ty) -> Int {
        self.types
            .kind(ty)
            .native()
            .or(self.types.tag(ty))
            .unwrap_or(Int::U8)
    }

    pub(super) fn exact(&mut self, op: Alu, int: Int, a: Operand, b: Operand) -> Operand {
        match op {
            Alu::Add | Alu::Sub if b == Operand::ZERO => a,
            _ => {
                fold(op, int, a, b).unwrap_or_else(|| self.builder.exact(op, int.ir(), a, b).into())
            }
        }
    }

    pub(super) fn wrapping(&mut self, op: Alu, int: Int, a: Operand, b: Operand) -> Operand {
        fold(op, int, a, b).unwrap_or_else(|| self.builder.wrapping(op, int.ir(), a, b).into())
    }

    /// Ends the run unless `a cond b`, without sign.
    pub(super) fn assert(&mut self, cond: Cond, a: Operand, b: Operand, trap: Trap) -> Flow<()> {
        match decide(cond, Int::U64, a, b) {
            Some(true) => {}
            Some(false) => {
                self.builder.trap(trap);
                return Err(Diverged);
            }
            None => self.builder.assert(cond, Type::U64, a, b, trap),
        }
        Ok(())
    }

    /// As [`assert`](Self::assert), for a failure that gives both numbers.
    pub(super) fn assert_bound(
        &mut self,
        bound: Bound,
        cond: Cond,
        value: Operand,
        limit: Operand,
    ) -> Flow<()> {
        let holds = decide(cond, Int::U64, value, limit);
        if holds != Some(true) {
            let trap = Trap::Bounds(BoundsCheck::of(bound));
            self.builder.assert(cond, Type::U64, value, limit, trap);
        }
        if holds == Some(false) {
            self.builder.trap(Trap::BadIndex);
            return Err(Diverged);
        }
        Ok(())
    }

    fn arithmetic(
        &mut self,
        op: Alu,
        int: Int,
        [a, b]: [Operand; 2],
        checks: Checks,
        expr: &Expr,
    ) -> Operand {
        match op {
            Alu::And | Alu::Or | Alu::Xor => self.wrapping(op, int, a, b),
            _ if checks == Checks::Off => self.exact(op, int, a, b),
            _ => fold(op, int, a, b).unwrap_or_else(|| {
                self.locate(expr.span, operation(op));
                self.builder.trapping(op, int.ir(), a, b).into()
            }),
        }
    }

    pub(super) fn unary(&mut self, operand: &Expr, expr: &Expr) -> Flow<Value> {
        if let Some(value) = self.emulated_unary(operand, expr) {
            return value;
        }
        let (value, from, to) = (self.word(operand)?, self.int(operand.ty), self.int(expr.ty));
        Ok(vec![word(match expr.kind {
            ExprKind::Negate(_) => {
                self.arithmetic(Alu::Sub, to, [Operand::ZERO, value], Checks::On, expr)
            }
            ExprKind::Not(_) => {
                let ones = if self.types.kind(expr.ty) == Kind::Bool {
                    1
                } else {
                    to.wrap(-1) as u64
                };
                self.wrapping(Alu::Xor, to, value, ones.into())
            }
            _ => match value.as_constant() {
                Some(constant) => (to.wrap(constant.into()) as u64).into(),
                None if to.holds(from.lowest()) && to.holds(from.highest()) => value,
                None => self.builder.cast(to.ir(), value).into(),
            },
        })])
    }

    pub(super) fn binary(
        &mut self,
        op: Alu,
        a: &Expr,
        b: &Expr,
        checks: Checks,
        expr: &Expr,
    ) -> Flow<Value> {
        if self.types.kind(a.ty).is_emulated() {
            let operands = vec![self.value(a)?, self.value(b)?];
            return self.emulate(
                method_of(op),
                &[a.ty, b.ty],
                operands,
                (expr.span, operation(op)),
            );
        }
        let operands = [self.word(a)?, self.word(b)?];
        Ok(vec![word(self.arithmetic(
            op,
            self.int(a.ty),
            operands,
            checks,
            expr,
        ))])
    }

    /// `target op= value`, where Rust evaluates the right side first.
    pub(super) fn update(
        &mut self,
        op: Alu,
        target: &Expr,
        value: &Expr,
        checks: Checks,
        expr: &Expr,
    ) -> Flow<Value> {
        if self.types.kind(target.ty).is_emulated() {
            let (right, place) = (self.value(value)?, self.place(target, true)?);
            let operands = vec![self.peek(&place), right];
            let new = self.emulate(
                method_of(op),
                &[target.ty, value.ty],
                operands,
                (expr.span, operation(op)),
            )?;
            return self.write(&place, &new).map(|()| Vec::new());
        }
        let (value, place) = (self.word(value)?, self.place(target, true)?);
        let old = self.read(place.cells[0]);
        let operands = [self.operand(old)?, value];
        let new = self.arithmetic(op, self.int(target.ty), operands, checks, expr);
        self.write(&place, &[word(new)])?;
        Ok(Vec::new())
    }
}
