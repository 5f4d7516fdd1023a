//! The conversions that Rust makes without being asked.

use proc_macro2::Span;

use super::checker::{Check, Checker};
use crate::hir::{Bounds, Checks, Expr, ExprKind};
use crate::limits;
use crate::types::{Kind, Ty};

impl Checker {
    pub(super) fn borrow(&mut self, place: Expr, kind: Kind) -> Expr {
        let (ty, span) = (self.types.make(kind, &[place.ty]), place.span);
        Expr::new(ExprKind::Borrow(Box::new(place)), ty, span)
    }

    /// An array as a slice.
    pub(super) fn unsize(&mut self, array: Expr) -> Expr {
        let (element, span) = (self.types.arg(array.ty, 0), array.span);
        let kind = ExprKind::Slice(Box::new(array), Bounds::default(), Checks::Off);
        Expr::new(kind, self.types.make(Kind::Slice, &[element]), span)
    }

    /// The type of `*value`, if there is one.
    pub(super) fn deref_target(&mut self, ty: Ty, span: Span) -> Check<Option<Ty>> {
        let reference = match self.types.kind(ty) {
            Kind::Adt(_) => self.result_of(ty, "deref", span)?,
            _ => Some(ty),
        };
        Ok(reference
            .filter(|&ty| self.types.kind(ty).is_reference())
            .map(|ty| self.types.arg(ty, 0)))
    }

    /// `*expr`.
    pub(super) fn deref(&mut self, expr: Expr) -> Check<Expr> {
        let span = expr.span;
        match self.deref_target(expr.ty, span)? {
            Some(_) if self.types.kind(expr.ty).is_reference() => Ok(self.referent(expr)),
            Some(_) => self.overloaded_place(expr, "deref", Vec::new(), span),
            None => {
                let found = self.types.show(expr.ty);
                self.error(
                    span,
                    format!("`{found}` cannot be dereferenced; remove the `*`"),
                )
            }
        }
    }

    /// `*base.deref()` or `*base.index(..)`.
    pub(super) fn overloaded_place(
        &mut self,
        base: Expr,
        method: &str,
        arguments: Vec<Expr>,
        span: Span,
    ) -> Check<Expr> {
        let (ty, twin) = (base.ty, format!("{method}_mut"));
        let reference = self.call_method(base, method, arguments, span)?;
        if !self.types.kind(reference.ty).is_reference() {
            return self.error(span, super::advice::ANNOTATE);
        }
        let place = self.referent(reference);
        // Only the elements of a list can be changed through what the shared method gives.
        let is_list = matches!(self.types.kind(place.ty), Kind::Slice | Kind::Array);
        if !is_list && self.is_of_block(ty) && self.has_member(ty, &twin) {
            return self.error(span, format!("cosy! cannot choose between `{method}` and `{twin}`; call the one that you mean"));
        }
        Ok(place)
    }

    /// Dereferences a place until `is_wanted` holds for its type, or as far as that goes.
    pub(super) fn deref_until(
        &mut self,
        mut place: Expr,
        is_wanted: impl Fn(&mut Self, Ty) -> bool,
    ) -> Check<Expr> {
        for _ in 0..limits::BRACKETS {
            if is_wanted(self, place.ty) || self.deref_target(place.ty, place.span)?.is_none() {
                break;
            }
            place = self.deref(place)?;
        }
        Ok(place)
    }

    fn referent(&mut self, reference: Expr) -> Expr {
        let (ty, span) = (self.types.arg(reference.ty, 0), reference.span);
        Expr::new(ExprKind::Deref(Box::new(reference)), ty, span)
    }

    pub(super) fn through_references(&mut self, mut expr: Expr) -> Expr {
        while self.types.kind(expr.ty).is_reference() {
            expr = self.referent(expr);
        }
        expr
    }

    /// Checks an expression that must have, or convert to, a type.
    pub(super) fn expect(&mut self, written: &syn::Expr, ty: Ty) -> Check<Expr> {
        let expr = self.expr(written, Some(ty))?;
        self.coerce(expr, ty)
    }

    /// Checks an expression whose value is kept, and so needs a size and a type of its own.
    pub(super) fn part(&mut self, written: &syn::Expr, hint: Option<Ty>) -> Check<Expr> {
        let expr = self.expr(written, hint)?;
        let is_reference = |ty| self.types.kind(ty).is_reference();
        let target = match hint {
            Some(hint) if is_reference(hint) && is_reference(expr.ty) => hint,
            _ => self.types.unknown(),
        };
        self.coerce(expr, target)
    }

    pub(super) fn coerce(&mut self, mut expr: Expr, target: Ty) -> Check<Expr> {
        match (self.types.kind(expr.ty), self.types.kind(target)) {
            (Kind::Never, _) => expr.ty = target,
            (Kind::Ref | Kind::RefMut, Kind::Ref) | (Kind::RefMut, Kind::RefMut) => {
                return self.reborrow(expr, target);
            }
            // A reference to a closure is one too.
            (Kind::Ref | Kind::RefMut, Kind::Closure) => {
                expr = self.through_references(expr);
                self.unify(expr.ty, target, expr.span)?;
            }
            (kind, _) if kind.is_unsized() => {
                let found = self.types.show(expr.ty);
                return self.error(
                    expr.span,
                    format!("`{found}` has no fixed size; borrow it with `&`"),
                );
            }
            _ => self.unify(expr.ty, target, expr.span)?,
        }
        Ok(expr)
    }

    fn reborrow(&mut self, expr: Expr, target: Ty) -> Check<Expr> {
        let (found, span) = (expr.ty, expr.span);
        let wanted = self.types.kind(self.types.arg(target, 0));
        let fits = |kind| kind == wanted || kind == Kind::Unknown || wanted == Kind::Unknown;
        let mut expr = expr;
        if self.types.kind(found) != self.types.kind(target)
            || !fits(self.types.kind(self.types.arg(found, 0)))
        {
            let place = self.referent(expr);
            let mut place = self.deref_until(place, |this, ty| fits(this.types.kind(ty)))?;
            if (self.types.kind(place.ty), wanted) == (Kind::Array, Kind::Slice) {
                place = self.unsize(place);
            }
            expr = self.borrow(place, self.types.kind(target));
        }
        match self.types.unify(expr.ty, target) {
            true => Ok(expr),
            false => self.mismatch(found, target, span),
        }
    }

    /// Gives the arms of an `if` or `match`, or the elements of an array, one type.
    pub(super) fn unite(&mut self, arms: Vec<Expr>, hint: Option<Ty>) -> Check<(Vec<Expr>, Ty)> {
        // Among references, the one to which the others convert.
        let generality = |ty| match self.types.kind(ty) {
            Kind::Never => 0,
            kind if kind.is_reference() => {
                let is_unsized = self.types.kind(self.types.arg(ty, 0)).is_unsized();
                2 + 2 * u8::from(is_unsized) + u8::from(kind == Kind::Ref)
            }
            _ => 1,
        };
        let widest = arms
            .iter()
            .rev()
            .map(|arm| arm.ty)
            .max_by_key(|&ty| generality(ty));
        let ty = match (widest.unwrap_or(Ty::NEVER), hint) {
            (widest, Some(hint)) if generality(widest) > 1 && generality(hint) > 1 => hint,
            (widest, _) => widest,
        };
        let arms = arms.into_iter().map(|arm| self.coerce(arm, ty));
        Ok((arms.collect::<Check<_>>()?, ty))
    }
}
