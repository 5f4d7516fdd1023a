//! Closures, and functions that are used as such.

use std::rc::Rc;

use proc_macro2::Span;

use super::advice;
use super::checker::{Check, Checker};
use super::path::Named;
use crate::hir::{Body, Expr, ExprKind, Pattern};
use crate::types::{Kind, Ty};

impl Checker {
    pub(super) fn closure(&mut self, closure: &syn::ExprClosure, hint: Option<Ty>) -> Check<Expr> {
        if let Some(token) = closure.asyncness {
            return self.lacks(token, "`async`", advice::BLOCKING);
        }
        let is_handed_over = std::mem::take(&mut self.state.hands_over);
        self.solve()?;
        let (count, span) = (closure.inputs.len(), closure.inputs_begin.span);
        let parts = match hint.filter(|&hint| self.types.kind(hint) == Kind::Closure) {
            Some(hint) => self.types.args(hint),
            None => (0..=count).map(|_| self.types.unknown()).collect(),
        };
        if parts.len() != count + 1 {
            let wanted = parts.len() - 1;
            return self.error(
                span,
                format!("the number of parameters must be {wanted} here"),
            );
        }
        let result = parts[count];
        if let Some(written) = self.return_type(&closure.output)? {
            self.unify(written, result, span)?;
        }
        let mut body = self.closure_body(result, closure.capture.is_some(), |this| {
            let parameters = closure.inputs.iter().zip(parts.iter());
            let parameters = parameters.map(|(input, &ty)| this.pattern(input, ty));
            Ok((
                parameters.collect::<Check<_>>()?,
                this.expect(&closure.body, result)?,
            ))
        })?;
        if let Some(body) = Rc::get_mut(&mut body) {
            body.is_handed_over = is_handed_over;
        }
        for &(_, ty) in body.moved.iter().filter(|_| !is_handed_over) {
            self.require(span, ty, |types, ty| {
                let message = "in cosy!, a closure takes over a file, `Vec` or `String` only if it is written in a call of `spawn`, `scope` or `race`; remove `move`, or move a `&` to it";
                types.needs_drop(ty).then(|| message.to_owned())
            });
        }
        Ok(Expr::new(
            ExprKind::Closure(body),
            self.types.make(Kind::Closure, &parts),
            span,
        ))
    }

    /// A function or variant that is named and not called, as a closure that calls it.
    pub(super) fn function_value(&mut self, function: Named, span: Span) -> Check<Expr> {
        let (call, (mut parts, result)) = match function {
            Named::Callee(callee) => self
                .prepare(callee, span)
                .map(|(call, signature)| (Ok(call), signature))?,
            Named::Variant(ty, variant) => (Err(variant), (self.variant_fields(ty, variant), ty)),
            _ => return self.error(span, "call this in a closure, as in `|x| x.method()`"),
        };
        let body = self.closure_body(result, false, |this| {
            let (mut patterns, mut values) = (Vec::new(), Vec::new());
            for &ty in &parts {
                let (pattern, local) = this.variable_pattern(None, ty, false);
                patterns.push(pattern);
                values.push(this.local(local, span)?);
            }
            let value = match call {
                Ok(call) => Expr::new(ExprKind::Call(call, values), result, span),
                Err(variant) => Expr::construct(variant, values, result, span),
            };
            Ok((patterns, value))
        })?;
        parts.push(result);
        let ty = self.types.make(Kind::Closure, &parts);
        Ok(Expr::new(ExprKind::Closure(body), ty, span))
    }

    /// Checks code that has its own `return` and `?`, and sees no loop around it.
    pub(super) fn closure_body(
        &mut self,
        result: Ty,
        moves: bool,
        work: impl FnOnce(&mut Self) -> Check<(Vec<Pattern>, Expr)>,
    ) -> Check<Rc<Body>> {
        let first_local = self.state.variables.count();
        let first_own = std::mem::replace(&mut self.state.variables.first_own, first_local);
        let targets = std::mem::take(&mut self.state.targets);
        let outer_result = self.state.result.replace(result);
        let uses = self.state.variables.captured.len();
        let checked = self.scoped(work);
        let mut moved = self.state.variables.captured[uses..].to_vec();
        moved.retain(|&(local, _)| moves && local < first_local);
        moved.sort_by_key(|&(local, _)| local);
        moved.dedup_by_key(|&mut (local, _)| local);
        self.state.variables.first_own = first_own;
        (self.state.targets, self.state.result) = (targets, outer_result);
        let (parameters, value) = checked?;
        Ok(Rc::new(Body {
            parameters,
            value,
            result,
            first_local,
            moved,
            is_handed_over: false,
        }))
    }
}
