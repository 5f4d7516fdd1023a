//! Floats and 128-bit integers, whose operators are functions of the library.

use proc_macro2::Span;

use super::lowerer::Lowerer;
use super::records::value::{Flow, Value, word};
use crate::hir::{Expr, ExprKind, FunctionId};
use crate::types::{Kind, Ty};

impl Lowerer<'_> {
    pub(super) fn int_literal(&self, value: i128, ty: Ty) -> Value {
        match self.types.kind(ty).is_wide() {
            true => vec![word((value >> 64) as u64), word(value as u64)],
            false => vec![word(value as u64)],
        }
    }

    pub(super) fn float_literal(&self, single: f32, double: f64, ty: Ty) -> Value {
        match self.types.kind(ty) {
            Kind::F32 => vec![word(u64::from(single.to_bits()))],
            _ => vec![word(double.to_bits())],
        }
    }

    /// The function that the checker has found for an operator, if it needs one.
    pub(super) fn operator(&mut self, name: &'static str, operands: &[Ty]) -> Option<FunctionId> {
        let operands = operands.iter().map(|&ty| self.types.canonical(ty));
        self.operators.get(&(name, operands.collect())).copied()
    }

    /// Calls the function for an operator, which errors name as `symbol` at `span`.
    pub(super) fn emulate(
        &mut self,
        name: &'static str,
        types: &[Ty],
        operands: Vec<Value>,
        (span, symbol): (Span, &str),
    ) -> Flow<Value> {
        let Some(id) = self.operator(name, types) else {
            return self.refuse(format!("the library lacks `{name}` for these types"));
        };
        let site = self.site(span, symbol);
        self.enter(id, operands, Some(site), false)
    }

    /// `-`, `!` or `as`, unless only native types are involved.
    pub(super) fn emulated_unary(&mut self, operand: &Expr, expr: &Expr) -> Option<Flow<Value>> {
        let types = [operand.ty, expr.ty];
        if !types.iter().any(|&ty| self.types.kind(ty).is_emulated()) {
            return None;
        }
        let (name, symbol, types) = match expr.kind {
            ExprKind::Negate(_) => ("neg", "-", &types[..1]),
            ExprKind::Not(_) => ("not", "!", &types[..1]),
            _ => ("cast", "as", &types[..]),
        };
        Some(
            self.value(operand)
                .and_then(|value| self.emulate(name, types, vec![value], (expr.span, symbol))),
        )
    }
}
