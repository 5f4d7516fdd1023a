//! Evaluates the constants that types need: lengths, const arguments and discriminants.

use super::checker::{Check, Checker};
use super::spelling::unwrapped;
use crate::hir::{Expr, ExprKind, FunctionId};
use crate::int::Int;
use crate::ir::Alu;
use crate::limits;
use crate::types::{Kind, Ty};

impl Checker {
    /// The type that stands for `_`, or for the value of a const parameter.
    fn open_length(&mut self, written: &syn::Expr) -> Option<Ty> {
        match unwrapped(written) {
            syn::Expr::Infer(_) => Some(self.types.unknown()),
            syn::Expr::Path(path) => Some(self.generic(&path.path.get_ident()?.to_string())?.0),
            _ => None,
        }
    }

    pub(super) fn const_argument(&mut self, written: &syn::Expr) -> Check<Ty> {
        if let Some(ty) = self.open_length(written) {
            return Ok(ty);
        }
        let any = self.types.unknown();
        let value = self.constant_value(written, any, "argument")?;
        Ok(self.types.make(Kind::Length(value as u64), &[]))
    }

    pub(super) fn array_length(&mut self, written: &syn::Expr) -> Check<Ty> {
        if let Some(ty) = self.open_length(written) {
            return Ok(ty);
        }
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
        match self.constant_value(written, Ty::USIZE, "length")? {
            len if len <= limits::ARRAY_BYTES.into() => {
                Ok(self.types.make(Kind::Length(len as u64), &[]))
            }
            _ => {
                let limit = limits::ARRAY_BYTES;
                self.error_at(
                    written,
                    format!("an array holds at most {limit} bytes; work in pieces"),
                )
            }
        }
    }

    /// The value of an expression of type `ty`, which errors call `what`.
    pub(super) fn constant_value(
        &mut self,
        written: &syn::Expr,
        ty: Ty,
        what: &str,
    ) -> Check<i128> {
        let (context, generics) = (self.state.context.clone(), self.state.generics.clone());
        let outer = std::mem::take(&mut self.pending);
        let expr = self.within(&context, &generics, |this| {
            let (mark, expr) = (this.types.mark(), this.expect(written, ty));
            if this.types.kind(ty) == Kind::UnknownInt {
                this.types.unify(ty, Ty::int(Int::I64));
            }
            this.conclude(mark, expr.is_ok()).and(expr)
        });
        self.pending = outer;
        self.evaluate(&expr?).map_or_else(
            || {
                let advice =
                    "use literals, constants, operators, `len` and `size_of`, without overflow";
                self.error_at(
                    written,
                    format!("cosy! cannot work out this {what}; {advice}"),
                )
            },
            Ok,
        )
    }

    fn evaluate(&mut self, expr: &Expr) -> Option<i128> {
        let int = self.native(expr.ty).or(self.types.tag(expr.ty))?;
        match &expr.kind {
            ExprKind::Int(value) => Some(*value),
            ExprKind::Construct(variant, ..) => {
                Some(self.types.adt(expr.ty)?.variants[*variant].discriminant)
            }
            ExprKind::Not(value) if self.types.kind(expr.ty) == Kind::Bool => {
                Some(1 - self.evaluate(value)?)
            }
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

    pub(super) fn size_of(&self, ty: Ty) -> Option<i128> {
        match self.types.kind(ty) {
            Kind::Array => self
                .size_of(self.types.arg(ty, 0))?
                .checked_mul(self.types.length(ty)?.into()),
            Kind::U128 | Kind::I128 => Some(16),
            Kind::F64 => Some(8),
            Kind::F32 => Some(4),
            kind => Some(kind.native()?.bytes().into()),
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
