//! Comparisons. Lowering compares field by field, and calls the functions that are found here for
//! the parts that have their own.

use std::collections::HashSet;

use proc_macro2::Span;

use super::checker::{Check, Checker};
use crate::hir::{Expr, ExprKind};
use crate::int::Int;
use crate::ir::Cond;
use crate::limits;
use crate::types::{Kind, Ty};

impl Checker {
    /// The right side of a comparison with a value of type `left`.
    pub(super) fn comparand(&mut self, written: &syn::Expr, left: Ty) -> Check<Expr> {
        self.expr(
            written,
            Some(left).filter(|&ty| !self.types.kind(ty).is_reference()),
        )
    }

    pub(super) fn compare(&mut self, cond: Cond, a: Expr, b: Expr, span: Span) -> Check<Expr> {
        let open = |expr: &Expr| matches!(self.types.kind(expr.ty), Kind::Unknown | Kind::Never);
        let (a, b) = if open(&a) || open(&b) {
            let ty = self.types.unknown();
            (self.coerce(a, ty)?, self.coerce(b, ty)?)
        } else {
            (self.compared(a)?, self.compared(b)?)
        };
        self.comparable(a.ty, b.ty, !matches!(cond, Cond::Eq | Cond::Ne), b.span)?;
        Ok(Expr::new(
            ExprKind::Compare(cond, Box::new(a), Box::new(b)),
            Ty::BOOL,
            span,
        ))
    }

    pub(super) fn comparable(&mut self, a: Ty, b: Ty, ordered: bool, span: Span) -> Check<()> {
        match (self.types.kind(a), self.types.kind(b)) {
            (Kind::Array, Kind::Slice) | (Kind::Slice, Kind::Array) => {
                self.unify(self.types.arg(b, 0), self.types.arg(a, 0), span)?;
            }
            (Kind::Text("OsStr"), Kind::Text("str")) => {}
            _ => self.unify(b, a, span)?,
        }
        self.operator(if ordered { "order" } else { "equal" }, &[a], span);
        Ok(())
    }

    /// A side of a comparison, without its references. The library's owners compare as what they hold.
    fn compared(&mut self, side: Expr) -> Check<Expr> {
        self.deref_until(side, |this, ty| this.is_of_block(ty))
    }

    /// Finds the functions that a comparison of this type needs. `how` is `equal` or `order`.
    pub(super) fn resolve_comparison(
        &mut self,
        how: &'static str,
        whole: Ty,
        span: Span,
    ) -> Check<()> {
        let (name, method, for_lists) = match how {
            "equal" => ("PartialEq", "eq", "equal_lists"),
            _ => ("PartialOrd", "partial_cmp", "order_lists"),
        };
        let (mut open, mut seen) = (vec![whole], HashSet::new());
        while let Some(ty) = open.pop() {
            self.limit_size(ty, span)?;
            let ty = self.types.canonical(ty);
            if !seen.insert(ty) {
                continue;
            }
            let is_derived = self.types.adt(ty).is_some_and(|adt| adt.derives(name));
            let (function, subject) = match self.types.kind(ty) {
                _ if seen.len() > limits::LEAVES => {
                    return self.error(span, "this type has too many parts to compare");
                }
                Kind::Int(_)
                | Kind::Bool
                | Kind::Char
                | Kind::Never
                | Kind::Text("str" | "OsStr") => continue,
                Kind::Array | Kind::Slice => match self.native(self.types.arg(ty, 0)) {
                    Some(int) if how == "equal" || int == Int::U8 => continue,
                    _ => (for_lists, self.types.canonical(self.types.arg(ty, 0))),
                },
                kind if is_derived || matches!(kind, Kind::Tuple | Kind::Ref) => {
                    open.extend(self.types.fields(ty).iter());
                    continue;
                }
                Kind::Adt(_)
                    if self.has_impl(ty, name) || self.own_entry(ty, method, true).is_some() =>
                {
                    (how, ty)
                }
                _ => {
                    let advice = match self.is_of_block(ty) {
                        true => format!("derive `{name}`"),
                        false => "compare its parts, or its bytes".to_owned(),
                    };
                    return self.error(
                        span,
                        format!(
                            "cosy! cannot compare `{}` in this way; {advice}",
                            self.types.show(ty)
                        ),
                    );
                }
            };
            let id = self.library_function("cmp", function)?;
            let instance = self.instantiate(id, vec![subject], span)?;
            self.operators.insert((function, vec![subject]), instance);
        }
        Ok(())
    }
}
