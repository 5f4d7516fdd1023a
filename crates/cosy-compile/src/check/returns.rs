//! `return` and `?`, with the conversion of errors.

use proc_macro2::Span;

use super::advice;
use super::checker::{Check, Checker};
use super::records::pending::Pending;
use super::records::traits::Bound;
use crate::hir::{CallId, Expr, ExprKind};
use crate::types::{Kind, Ty};

impl Checker {
    pub(super) fn value_or_unit(
        &mut self,
        value: &Option<Box<syn::Expr>>,
        ty: Ty,
        span: Span,
    ) -> Check<Box<Expr>> {
        match value {
            Some(value) => self.expect(value, ty).map(Box::new),
            None => self.coerce(Expr::unit(span), ty).map(Box::new),
        }
    }

    fn result_type(&mut self, span: Span) -> Check<Ty> {
        self.state.result.map_or_else(
            || self.error(span, "there is no function to return from"),
            Ok,
        )
    }

    pub(super) fn return_value(&mut self, written: &syn::ExprReturn) -> Check<Expr> {
        let span = written.return_token.span;
        let ty = self.result_type(span)?;
        let value = self.value_or_unit(&written.expr, ty, span)?;
        self.forbid_entry(span, ty);
        Ok(Expr::new(ExprKind::Return(value), Ty::NEVER, span))
    }

    pub(super) fn question_mark(&mut self, written: &syn::ExprTry) -> Check<Expr> {
        let (value, span) = (self.expr(&written.expr, None)?, written.question_token.span);
        self.propagate(value, span)
    }

    /// `value?`.
    pub(super) fn propagate(&mut self, value: Expr, span: Span) -> Check<Expr> {
        let (result, kind) = (self.result_type(span)?, self.types.kind(value.ty));
        match kind {
            Kind::OPTION | Kind::RESULT => {}
            Kind::Unknown => return self.error(span, advice::ANNOTATE),
            _ => {
                return self.error(
                    span,
                    format!(
                        "`{}` cannot fail; remove the `?`",
                        self.types.show(value.ty)
                    ),
                );
            }
        }
        let mut parts = self.types.args(value.ty).to_vec();
        let ty = std::mem::replace(&mut parts[0], self.types.unknown());
        let conversion = match (kind, self.types.kind(result)) {
            (Kind::RESULT, Kind::Unknown) if !self.in_library() => {
                let (mut error, wanted) = (parts[1], self.types.unknown());
                parts[1] = wanted;
                self.conversion(&mut error, wanted, span)?
            }
            (Kind::RESULT, Kind::RESULT) => {
                self.conversion(&mut parts[1], self.types.arg(result, 1), span)?
            }
            _ => None,
        };
        let returned = self.types.make(kind, &parts);
        if !self.types.unify(returned, result) {
            let advice = match (kind, self.types.kind(result)) {
                (Kind::OPTION, Kind::RESULT) => {
                    "give it an error, as in `.ok_or(ErrorKind::NotFound)`"
                }
                (Kind::RESULT, Kind::OPTION) => "drop the error with `.ok()`",
                (Kind::RESULT, Kind::RESULT) => {
                    "convert the error with `map_err`, or implement `From` for it"
                }
                _ => "return a `Result`, or handle the failure here",
            };
            let (found, result) = (self.types.show(value.ty), self.types.show(result));
            return self.error(
                span,
                format!("`?` on `{found}` cannot return `{result}`; {advice}"),
            );
        }
        Ok(Expr::new(
            ExprKind::Try(Box::new(value), conversion),
            ty,
            span,
        ))
    }

    /// The `from` that makes `wanted` of an error of another type, which `error` then becomes.
    pub(super) fn conversion(
        &mut self,
        error: &mut Ty,
        wanted: Ty,
        span: Span,
    ) -> Check<Option<CallId>> {
        let is_unknown = |ty| self.types.kind(ty) == Kind::Unknown;
        let is_open = (is_unknown(wanted) || is_unknown(*error)) && !self.in_library();
        if !is_open && self.types.can_unify(&[(*error, wanted)]) {
            return Ok(None);
        }
        let from = Bound {
            args: vec![*error],
            ..Bound::std("From")
        };
        let is_of_std = self.types.kind(wanted) == Kind::ERROR
            && self.own_entry(*error, "io_error", true).is_some();
        if is_open {
            self.pending.extend([
                Pending::Likely(wanted, *error),
                Pending::Likely(*error, wanted),
            ]);
        } else if !is_of_std && self.fits(wanted, &from).is_empty() {
            return Ok(None);
        } else {
            self.pending.push(Pending::Implements(wanted, from));
        }
        let id = self.library_function("From", "from")?;
        let call = self.add_call(id, span);
        self.set_callee(
            call,
            id,
            vec![std::mem::replace(error, wanted), wanted],
            wanted,
        );
        Ok(Some(call))
    }
}
