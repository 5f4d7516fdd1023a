//! Conditions, `if` and `match`.

use proc_macro2::Span;

use super::checker::{Check, Checker, Reported};
use super::spelling::attributes_of;
use crate::hir::{Arm, Expr, ExprKind, Pattern, PatternKind};
use crate::types::{Kind, Ty};

impl Checker {
    /// The test of an `if`, `while` or guard, whose variables stay in scope.
    pub(super) fn condition(&mut self, written: &syn::Expr) -> Check<Expr> {
        self.attributes(attributes_of(written))?;
        let (kind, span) = match written {
            syn::Expr::Let(test) => {
                let value = self.scrutinee(&test.expr)?;
                let pattern = self.pattern(&test.pat, value.ty)?;
                (
                    ExprKind::Let(Box::new(pattern), Box::new(value)),
                    test.let_token.span,
                )
            }
            syn::Expr::Binary(syn::ExprBinary {
                left,
                op: syn::BinOp::And(token),
                right,
                ..
            }) => {
                let (left, right) = (self.condition(left)?, self.condition(right)?);
                (
                    ExprKind::And(Box::new(left), Box::new(right)),
                    token.spans[0],
                )
            }
            _ => return self.expect(written, Ty::BOOL),
        };
        Ok(Expr::new(kind, Ty::BOOL, span))
    }

    /// What a pattern is matched against, which may be a place without a size.
    pub(super) fn scrutinee(&mut self, written: &syn::Expr) -> Check<Expr> {
        let mut value = self.expr(written, None)?;
        if self.types.kind(value.ty) == Kind::Never {
            value.ty = self.types.unknown();
        }
        Ok(value)
    }

    pub(super) fn if_else(&mut self, written: &syn::ExprIf, hint: Option<Ty>) -> Check<Expr> {
        let span = written.if_token.span;
        let first = self.scoped(|this| {
            Ok((
                this.condition(&written.cond)?,
                this.block(&written.then_branch, hint)?,
            ))
        });
        let otherwise = written
            .else_branch
            .as_ref()
            .map(|(_, otherwise)| self.expr(otherwise, hint));
        let (test, mut then) = first?;
        let otherwise = match otherwise {
            Some(otherwise) => otherwise?,
            None => {
                then = self.coerce(then, Ty::UNIT)?;
                Expr::unit(span)
            }
        };
        let (arms, ty) = self.unite(vec![then, otherwise], hint)?;
        let [then, otherwise] = <[Expr; 2]>::try_from(arms).map_err(|_| Reported)?;
        Ok(branch(test, then, otherwise, ty, span))
    }

    pub(super) fn match_arms(&mut self, written: &syn::ExprMatch, hint: Option<Ty>) -> Check<Expr> {
        let value = self.scrutinee(&written.expr)?;
        let arms = written.arms.iter().map(|arm| {
            self.attributes(&arm.attrs)?;
            self.scoped(|this| {
                Ok((
                    this.guarded(&arm.pat, value.ty)?,
                    this.expr(&arm.body, hint)?,
                ))
            })
        });
        let arms: Vec<Check<_>> = arms.collect();
        let (heads, values): (Vec<_>, Vec<_>) = arms.into_iter().collect::<Check<_>>()?;
        let (values, ty) = self.unite(values, hint)?;
        let arms = heads.into_iter().zip(values);
        let arms = arms
            .map(|((pattern, guard), value)| Arm {
                pattern,
                guard,
                value,
            })
            .collect();
        Ok(Expr::new(
            ExprKind::Match(Box::new(value), arms),
            ty,
            written.match_token.span,
        ))
    }

    /// The pattern of an arm, and its guard.
    pub(super) fn guarded(&mut self, written: &syn::Pat, ty: Ty) -> Check<(Pattern, Option<Expr>)> {
        let syn::Pat::Guard(guarded) = written else {
            return Ok((self.pattern(written, ty)?, None));
        };
        self.with_guard(&guarded.pat, &guarded.guard, ty)
    }

    pub(super) fn with_guard(
        &mut self,
        written: &syn::Pat,
        guard: &syn::Expr,
        ty: Ty,
    ) -> Check<(Pattern, Option<Expr>)> {
        let pattern = self.pattern(written, ty)?;
        // Rust tries the guard again for each alternative, which lowering does only at the top.
        let is_inner_choice = |it: &Pattern| {
            !std::ptr::eq(it, &pattern) && matches!(it.kind, PatternKind::Or(_)) && it.binds()
        };
        if pattern.any(&is_inner_choice) {
            return self.error_at(
                written,
                "with a guard, move each `|` that binds a variable to the top of the pattern",
            );
        }
        if is_let_chain(guard) && matches!(pattern.kind, PatternKind::Or(_)) {
            return self.lacks(
                guard,
                "`if let` guard behind a `|`",
                "write an arm for each side",
            );
        }
        Ok((pattern, Some(self.condition(guard)?)))
    }
}

pub(super) fn branch(test: Expr, then: Expr, otherwise: Expr, ty: Ty, span: Span) -> Expr {
    Expr::new(
        ExprKind::If(Box::new(test), Box::new(then), Box::new(otherwise)),
        ty,
        span,
    )
}

fn is_let_chain(test: &syn::Expr) -> bool {
    match test {
        syn::Expr::Binary(it) => is_let_chain(&it.left) || is_let_chain(&it.right),
        other => matches!(other, syn::Expr::Let(_)),
    }
}
