//! Evaluates the length of an array.

use super::{Check, Checker, unwrapped};
use crate::hir::{Expr, ExprKind, FunctionId};
use crate::int::Int;
use crate::ir::Alu;
use crate::limits;
use crate::types::{Kind, Ty};

impl Checker {
    pub(super) fn array_length(&mut self, written: &syn::Expr) -> Check<Ty> {
        match unwrapped(written) {
            syn::Expr::Infer(_) => return Ok(self.types.unknown()),
            syn::Expr::Path(path) => {
                let name = path.path.get_ident().map(|ident| ident.to_string());
                if let Some(generic) = name.and_then(|name| self.generic(&name)) {
                    return Ok(generic);
                }
            }
            _ => {}
        }
        let (names, generics) = (
            self.state.generic_names.clone(),
            self.state.generics.clone(),
        );
        let variables = &self.state.variables;
        let variable = match unwrapped(written) {
            syn::Expr::Path(path) => path.path.get_ident(),
            _ => None,
        };
        let is_variable =
            variable.is_some_and(|it| variables.find(&it.to_string(), it.span()).is_some());
        if is_variable {
            let advice = "make the array as long as it can get, and slice it";
            return self.error_at(
                written,
                format!("the length of an array is a constant; {advice}"),
            );
        }
        let expr = self.within(
            self.state.in_library,
            self.state.item_scope,
            names,
            &generics,
            |this| {
                let mark = this.types.mark();
                let expr = this.expect(written, Ty::USIZE)?;
                this.types.fall_back(mark);
                this.apply_rules()?;
                this.resolve_calls(!this.state.failed).map(|()| expr)
            },
        )?;
        match self.evaluate(&expr) {
            Some(len) if len <= limits::ARRAY_BYTES.into() => {
                Ok(self.types.make(Kind::Length(len as u64), &[]))
            }
            Some(_) => {
                let limit = limits::ARRAY_BYTES;
                self.error_at(
                    written,
                    format!("an array holds at most {limit} bytes; work in pieces"),
                )
            }
            None => {
                let advice =
                    "use literals, constants, operators, `len` and `size_of`, without overflow";
                self.error_at(
                    written,
                    format!("cosy! cannot work out this length; {advice}"),
                )
            }
        }
    }

    fn int_of(&self, ty: Ty) -> Option<Int> {
        match self.types.kind(ty) {
            Kind::Int(int) => Some(int),
            _ => None,
        }
    }

    fn evaluate(&mut self, expr: &Expr) -> Option<i128> {
        let int = self.int_of(expr.ty)?;
        match &expr.kind {
            ExprKind::Int(value) => Some(*value),
            ExprKind::Not(value) => Some(int.wrap(!self.evaluate(value)?)),
            ExprKind::Negate(value) => int.fold(Alu::Sub, 0, self.evaluate(value)?),
            ExprKind::Cast(value) => Some(int.wrap(self.evaluate(value)?)),
            ExprKind::Binary(op, a, b, _) => int.fold(*op, self.evaluate(a)?, self.evaluate(b)?),
            ExprKind::Block(statements, value) if statements.is_empty() => self.evaluate(value),
            ExprKind::Call(call, arguments) => {
                self.evaluate_call(self.calls[*call].callee?, arguments)
            }
            _ => None,
        }
    }

    fn evaluate_call(&mut self, id: FunctionId, arguments: &[Expr]) -> Option<i128> {
        let function = self.functions[id].clone();
        match (function.operation.as_deref(), arguments) {
            (Some("mem::size_of"), []) => self.size_of(function.generics[0]),
            (Some("slice::len" | "str::len"), [list]) => self.evaluate_len(list),
            _ if function.is_constant => {
                if !self.values.contains_key(&id) {
                    let value = self.evaluate(&function.body.as_ref()?.value);
                    self.values.insert(id, value);
                }
                self.values[&id]
            }
            _ => None,
        }
    }

    fn size_of(&self, ty: Ty) -> Option<i128> {
        match self.types.kind(ty) {
            Kind::Array => self
                .size_of(self.types.arg(ty, 0))?
                .checked_mul(self.types.length(ty)?.into()),
            _ => Some(self.int_of(ty)?.bytes().into()),
        }
    }

    fn evaluate_len(&self, list: &Expr) -> Option<i128> {
        let ty = self.types.referent(list.ty);
        match &list.kind {
            _ if self.types.kind(ty) == Kind::Array => self.types.length(ty).map(i128::from),
            ExprKind::Bytes(bytes) => Some(bytes.len() as i128),
            ExprKind::Borrow(inner) | ExprKind::Deref(inner) => self.evaluate_len(inner),
            ExprKind::Slice(inner, bounds, _) if bounds.start.is_none() && bounds.end.is_none() => {
                self.evaluate_len(inner)
            }
            ExprKind::Call(call, _) => {
                let function = &self.functions[self.calls[*call].callee?];
                self.evaluate_len(
                    &function
                        .body
                        .as_ref()
                        .filter(|_| function.is_constant)?
                        .value,
                )
            }
            _ => None,
        }
    }
}
