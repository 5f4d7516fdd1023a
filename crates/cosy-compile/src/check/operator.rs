//! Operators and assignment.

use proc_macro2::Span;
use syn::spanned::Spanned;

use super::checker::{Check, Checker};
use super::spelling::unwrapped;
use crate::hir::{Expr, ExprKind, Pattern, PatternKind, Statement, method_of};
use crate::int::Int;
use crate::ir::{Alu, Cond};
use crate::types::{Kind, Ty, Types};

enum Operator {
    Arithmetic(Alu),
    Update(Alu),
    Compare(Cond),
    And,
    Or,
}

fn operator(op: &syn::BinOp) -> Option<Operator> {
    use Operator::*;
    use syn::BinOp as B;
    Some(match op {
        B::Add(_) => Arithmetic(Alu::Add),
        B::Sub(_) => Arithmetic(Alu::Sub),
        B::Mul(_) => Arithmetic(Alu::Mul),
        B::Div(_) => Arithmetic(Alu::Div),
        B::Rem(_) => Arithmetic(Alu::Rem),
        B::BitAnd(_) => Arithmetic(Alu::And),
        B::BitOr(_) => Arithmetic(Alu::Or),
        B::BitXor(_) => Arithmetic(Alu::Xor),
        B::Shl(_) => Arithmetic(Alu::Shl),
        B::Shr(_) => Arithmetic(Alu::Shr),
        B::AddAssign(_) => Update(Alu::Add),
        B::SubAssign(_) => Update(Alu::Sub),
        B::MulAssign(_) => Update(Alu::Mul),
        B::DivAssign(_) => Update(Alu::Div),
        B::RemAssign(_) => Update(Alu::Rem),
        B::BitAndAssign(_) => Update(Alu::And),
        B::BitOrAssign(_) => Update(Alu::Or),
        B::BitXorAssign(_) => Update(Alu::Xor),
        B::ShlAssign(_) => Update(Alu::Shl),
        B::ShrAssign(_) => Update(Alu::Shr),
        B::Eq(_) => Compare(Cond::Eq),
        B::Ne(_) => Compare(Cond::Ne),
        B::Lt(_) => Compare(Cond::Lt),
        B::Le(_) => Compare(Cond::Le),
        B::Gt(_) => Compare(Cond::Gt),
        B::Ge(_) => Compare(Cond::Ge),
        B::And(_) => And,
        B::Or(_) => Or,
        _ => return None,
    })
}

impl Checker {
    /// An operand of arithmetic, which may be a reference. The block's `impl`s can tell that apart.
    fn operand(&mut self, written: &syn::Expr) -> Check<Expr> {
        let expr = self.part(written, None)?;
        match self.is_of_block(self.types.referent(expr.ty)) {
            true => Ok(expr),
            false => Ok(self.through_references(expr)),
        }
    }

    /// Whether an operator on this is a method, of a time or of a type of the block.
    fn is_overloaded(&self, operand: &Expr) -> bool {
        let kind = self.types.kind(self.types.referent(operand.ty));
        matches!(kind, Kind::Adt(_)) && !kind.is_number()
    }

    fn integer(&mut self, expr: &Expr) -> Check<()> {
        if self.types.kind(expr.ty).is_integer() {
            return Ok(());
        }
        let integer = self.types.make(Kind::UnknownInt, &[]);
        self.unify(expr.ty, integer, expr.span)
    }

    /// An operand whose type is not yet known may still turn out to be a float.
    fn number(&mut self, expr: &Expr) -> Check<()> {
        match self.types.kind(expr.ty) {
            Kind::Unknown => self.require(expr.span, expr.ty, |types, ty| {
                (!types.kind(ty).is_number()).then(|| super::advice::ANNOTATE.to_owned())
            }),
            kind if kind.is_float() => {}
            _ => return self.integer(expr),
        }
        Ok(())
    }

    pub(super) fn unary(&mut self, unary: &syn::ExprUnary) -> Check<Expr> {
        match (&unary.op, unwrapped(&unary.expr)) {
            (
                syn::UnOp::Neg(_),
                syn::Expr::Lit(syn::ExprLit {
                    lit: lit @ syn::Lit::Int(_),
                    ..
                }),
            ) => self.literal(lit, true),
            (syn::UnOp::Neg(token), _) => {
                let value = self.operand(&unary.expr)?;
                if self.is_overloaded(&value) {
                    return self.overloaded(value, "neg", None, token.span);
                }
                self.number(&value)?;
                self.operator("neg", &[value.ty], token.span);
                self.require(token.span, value.ty, |types, ty| match types.kind(ty) {
                    Kind::Int(int) if int.is_signed() => None,
                    Kind::I128 | Kind::F32 | Kind::F64 => None,
                    _ => Some(format!(
                        "`{}` cannot be negated; use `wrapping_neg`",
                        types.show(ty)
                    )),
                });
                let ty = value.ty;
                Ok(Expr::new(ExprKind::Negate(Box::new(value)), ty, token.span))
            }
            (syn::UnOp::Not(token), _) => {
                let value = self.operand(&unary.expr)?;
                if self.is_overloaded(&value) {
                    return self.overloaded(value, "not", None, token.span);
                }
                self.operator("not", &[value.ty], token.span);
                self.require(token.span, value.ty, has_no_bits);
                let ty = value.ty;
                Ok(Expr::new(ExprKind::Not(Box::new(value)), ty, token.span))
            }
            _ => {
                let reference = self.expr(&unary.expr, None)?;
                self.deref(reference)
            }
        }
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) -> Check<Expr> {
        let span = binary.op.span();
        match operator(&binary.op) {
            Some(Operator::Arithmetic(op)) => {
                let (a, b) = (self.operand(&binary.left)?, self.operand(&binary.right)?);
                if self.types.kind(b.ty) == Kind::DURATION && self.types.kind(a.ty).is_integer() {
                    self.unify(a.ty, Ty::int(Int::U32), a.span)?;
                }
                if self.is_overloaded(&a) || self.is_overloaded(&b) {
                    return self.overloaded(a, method_of(op), Some(b), span);
                }
                self.operand_types(op, &a, &b, span)?;
                let ty = a.ty;
                Ok(Expr::new(
                    ExprKind::Binary(op, Box::new(a), Box::new(b), self.checks()),
                    ty,
                    span,
                ))
            }
            Some(Operator::Update(op)) => {
                let (a, b) = (self.assignee(&binary.left)?, self.operand(&binary.right)?);
                if self.is_overloaded(&a) || self.is_overloaded(&b) {
                    return self.overloaded(a, &format!("{}_assign", method_of(op)), Some(b), span);
                }
                self.operand_types(op, &a, &b, span)?;
                let kind = ExprKind::Update(op, Box::new(a), Box::new(b), self.checks());
                Ok(Expr::new(kind, Ty::UNIT, span))
            }
            Some(Operator::Compare(cond)) => {
                let a = self.expr(&binary.left, None)?;
                let b = self.comparand(&binary.right, a.ty)?;
                self.compare(cond, a, b, span)
            }
            Some(logical) => {
                let a = Box::new(self.expect(&binary.left, Ty::BOOL)?);
                let b = Box::new(self.expect(&binary.right, Ty::BOOL)?);
                let is_and = matches!(logical, Operator::And);
                Ok(Expr::new(
                    if is_and {
                        ExprKind::And(a, b)
                    } else {
                        ExprKind::Or(a, b)
                    },
                    Ty::BOOL,
                    span,
                ))
            }
            None => self.lacks(binary.op, "such operator", "do this outside the block"),
        }
    }

    fn operand_types(&mut self, op: Alu, a: &Expr, b: &Expr, span: Span) -> Check<()> {
        self.operator(method_of(op), &[a.ty, b.ty], span);
        if matches!(op, Alu::Shl | Alu::Shr) {
            self.integer(b)?;
        } else {
            self.unify(b.ty, a.ty, b.span)?;
        }
        match op {
            Alu::And | Alu::Or | Alu::Xor if !self.types.kind(a.ty).is_integer() => {
                self.require(a.span, a.ty, has_no_bits);
                Ok(())
            }
            Alu::Shl | Alu::Shr => self.integer(a),
            _ => self.number(a),
        }
    }

    /// The library tells `Instant - Instant` by the name `since`.
    fn overloaded(&mut self, a: Expr, method: &str, b: Option<Expr>, span: Span) -> Check<Expr> {
        let is_instant = |ty| self.types.kind(ty) == Kind::INSTANT;
        let is_since =
            method == "sub" && is_instant(a.ty) && b.as_ref().is_some_and(|b| is_instant(b.ty));
        let method = if is_since { "since" } else { method };
        if !self.has_member(a.ty, method) {
            let found = self.types.show(a.ty);
            return self.error(
                span,
                format!("cosy! does not have this operator for `{found}`"),
            );
        }
        // A `String` adds a reference, which an operand has lost.
        let is_text = self.types.kind(a.ty) == Kind::STRING;
        let b = b.map(|b| {
            if is_text {
                self.borrow(b, Kind::Ref)
            } else {
                b
            }
        });
        self.call_method(a, method, Vec::from_iter(b), span)
    }

    fn assignee(&mut self, written: &syn::Expr) -> Check<Expr> {
        let place = self.expr(written, None)?;
        if !place.is_place() || self.types.kind(place.ty).is_unsized() {
            let advice = if place.is_place() {
                "use `copy_from_slice`"
            } else {
                "name a variable, or a tuple of them"
            };
            return self.error_at(written, format!("cosy! cannot assign to this; {advice}"));
        }
        if matches!(place.kind, ExprKind::Deref(_) | ExprKind::Index(..)) {
            self.require(place.span, place.ty, |types, ty| {
                let message = "cosy! cannot replace a file through a reference; return the new one";
                matches!(types.kind(ty), Kind::File(_)).then(|| message.to_owned())
            });
        }
        Ok(place)
    }

    pub(super) fn assignment(&mut self, assign: &syn::ExprAssign) -> Check<Expr> {
        let span = assign.eq_token.span;
        if let syn::Expr::Tuple(_) | syn::Expr::Infer(_) = unwrapped(&assign.left) {
            let mut assignments = Vec::new();
            let pattern = self.destructure(&assign.left, &mut assignments, span)?;
            let value = Some(self.expect(&assign.right, pattern.ty)?);
            assignments.insert(
                0,
                Statement::Let {
                    pattern,
                    value,
                    otherwise: None,
                },
            );
            return Ok(Expr::new(
                ExprKind::Block(assignments, Box::new(Expr::unit(span))),
                Ty::UNIT,
                span,
            ));
        }
        let place = self.assignee(&assign.left)?;
        let value = self.expect(&assign.right, place.ty)?;
        Ok(self.assign(place, value, span))
    }

    pub(super) fn assign(&mut self, place: Expr, value: Expr, span: Span) -> Expr {
        if !self.types.kind(place.ty).is_integer() {
            self.forbid_entry(span, place.ty);
        }
        Expr::new(
            ExprKind::Assign(Box::new(place), Box::new(value)),
            Ty::UNIT,
            span,
        )
    }

    /// Turns the left side of `(a, b) = ..` into a pattern, and assignments from its variables.
    fn destructure(
        &mut self,
        left: &syn::Expr,
        assignments: &mut Vec<Statement>,
        span: Span,
    ) -> Check<Pattern> {
        match unwrapped(left) {
            syn::Expr::Infer(_) => Ok(Pattern {
                kind: PatternKind::Any,
                ty: self.types.unknown(),
            }),
            syn::Expr::Tuple(tuple) => {
                let fields = tuple
                    .elems
                    .iter()
                    .map(|field| self.destructure(field, assignments, span));
                let fields = fields.collect::<Check<Vec<_>>>()?;
                let types: Vec<Ty> = fields.iter().map(|field| field.ty).collect();
                Ok(Pattern {
                    kind: PatternKind::Variant(0, fields.into_iter().enumerate().collect()),
                    ty: self.types.make(Kind::Tuple, &types),
                })
            }
            _ => {
                let place = self.assignee(left)?;
                let (pattern, local) = self.variable_pattern(None, place.ty, false);
                let value = self.local(local, span)?;
                assignments.push(Statement::Expr(self.assign(place, value, span)));
                Ok(pattern)
            }
        }
    }
}

fn has_no_bits(types: &Types, ty: Ty) -> Option<String> {
    let message = || format!("expected an integer or `bool`, found `{}`", types.show(ty));
    (!types.kind(ty).is_integer() && types.kind(ty) != Kind::Bool).then(message)
}
