//! Operators, casts and assignment.

use proc_macro2::Span;
use syn::spanned::Spanned;

use super::method::Caller;
use super::{Check, Checker, name_of, unwrapped};
use crate::hir::{Expr, ExprKind, Pattern, PatternKind, Statement};
use crate::int::Int;
use crate::ir::{Alu, Cond};
use crate::types::{Kind, Ty, Types};

enum Operator {
    Arithmetic(Alu, &'static str),
    Update(Alu, &'static str),
    Compare(Cond),
    And,
    Or,
}

fn operator(op: &syn::BinOp) -> Option<Operator> {
    use Operator::*;
    use syn::BinOp as B;
    Some(match op {
        B::Add(_) => Arithmetic(Alu::Add, "add"),
        B::Sub(_) => Arithmetic(Alu::Sub, "sub"),
        B::Mul(_) => Arithmetic(Alu::Mul, "mul"),
        B::Div(_) => Arithmetic(Alu::Div, "div"),
        B::Rem(_) => Arithmetic(Alu::Rem, "rem"),
        B::BitAnd(_) => Arithmetic(Alu::And, "bitand"),
        B::BitOr(_) => Arithmetic(Alu::Or, "bitor"),
        B::BitXor(_) => Arithmetic(Alu::Xor, "bitxor"),
        B::Shl(_) => Arithmetic(Alu::Shl, "shl"),
        B::Shr(_) => Arithmetic(Alu::Shr, "shr"),
        B::AddAssign(_) => Update(Alu::Add, "add_assign"),
        B::SubAssign(_) => Update(Alu::Sub, "sub_assign"),
        B::MulAssign(_) => Update(Alu::Mul, "mul_assign"),
        B::DivAssign(_) => Update(Alu::Div, "div_assign"),
        B::RemAssign(_) => Update(Alu::Rem, "rem_assign"),
        B::BitAndAssign(_) => Update(Alu::And, "bitand_assign"),
        B::BitOrAssign(_) => Update(Alu::Or, "bitor_assign"),
        B::BitXorAssign(_) => Update(Alu::Xor, "bitxor_assign"),
        B::ShlAssign(_) => Update(Alu::Shl, "shl_assign"),
        B::ShrAssign(_) => Update(Alu::Shr, "shr_assign"),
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
    /// An operand of arithmetic, which may be a reference.
    fn operand(&mut self, written: &syn::Expr) -> Check<Expr> {
        let expr = self.part(written, None)?;
        Ok(self.through_references(expr))
    }

    fn integer(&mut self, expr: &Expr) -> Check<()> {
        if self.types.kind(expr.ty).is_integer() {
            return Ok(());
        }
        let integer = self.types.make(Kind::UnknownInt, &[]);
        self.unify(expr.ty, integer, expr.span)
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
                self.integer(&value)?;
                self.require(token.span, value.ty, |types, ty| match types.kind(ty) {
                    Kind::Int(int) if int.is_signed() => None,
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
                self.require(token.span, value.ty, not_a_number);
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
            Some(Operator::Arithmetic(op, method)) => {
                let (a, b) = (self.operand(&binary.left)?, self.operand(&binary.right)?);
                if op == Alu::Mul && self.types.kind(b.ty) == Kind::Struct("Duration") {
                    self.unify(a.ty, Ty::int(Int::U32), a.span)?;
                    return self.overloaded(a, method, b, span);
                }
                if let Kind::Struct(_) = self.types.kind(a.ty) {
                    return self.overloaded(a, method, b, span);
                }
                self.operand_types(op, &a, &b)?;
                let ty = a.ty;
                Ok(Expr::new(
                    ExprKind::Binary(op, Box::new(a), Box::new(b), self.checks()),
                    ty,
                    span,
                ))
            }
            Some(Operator::Update(op, method)) => {
                let (a, b) = (self.assignee(&binary.left)?, self.operand(&binary.right)?);
                if let Kind::Struct(_) = self.types.kind(a.ty) {
                    return self.overloaded(a, method, b, span);
                }
                self.operand_types(op, &a, &b)?;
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

    fn operand_types(&mut self, op: Alu, a: &Expr, b: &Expr) -> Check<()> {
        if matches!(op, Alu::Shl | Alu::Shr) {
            self.integer(b)?;
        } else {
            self.unify(b.ty, a.ty, b.span)?;
        }
        match op {
            Alu::And | Alu::Or | Alu::Xor if !self.types.kind(a.ty).is_integer() => {
                self.require(a.span, a.ty, not_a_number);
                Ok(())
            }
            _ => self.integer(a),
        }
    }

    /// An operator on a time. The library tells `Instant - Instant` by the name `since`.
    fn overloaded(&mut self, a: Expr, method: &str, b: Expr, span: Span) -> Check<Expr> {
        let method = if self.types.kind(b.ty) == Kind::Struct("Instant") && method == "sub" {
            "since"
        } else {
            method
        };
        if self.find_member(a.ty, method, true).is_none() {
            let found = self.types.show(a.ty);
            return self.error(
                span,
                format!("cosy! does not have this operator for `{found}`"),
            );
        }
        self.call_method(a, method, vec![b], span)
    }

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
            (self.fully_dereferenced(a)?, self.fully_dereferenced(b)?)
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
        if !self.types.kind(a).is_integer() {
            self.require(span, a, move |types, ty| {
                let advice = "compare its parts, or its bytes";
                let message = || {
                    format!(
                        "cosy! cannot compare `{}` in this way; {advice}",
                        types.show(ty)
                    )
                };
                (!can_compare(types, ty, ordered)).then(message)
            });
        }
        Ok(())
    }

    pub(super) fn cast(&mut self, cast: &syn::ExprCast) -> Check<Expr> {
        let (target, span) = (self.written_type(&cast.ty)?, cast.as_token.span);
        let value = match unwrapped(&cast.expr) {
            // These give a `u128` in Rust, of which the cast keeps at most the low 64 bits.
            syn::Expr::MethodCall(call)
                if ["as_millis", "as_micros", "as_nanos"]
                    .contains(&name_of(&call.method).as_str()) =>
            {
                self.method_call(call, Caller::Checker, None)?
            }
            _ => self.expr(&cast.expr, None)?,
        };
        let is_inferred = self.types.kind(target) == Kind::Unknown;
        if is_inferred {
            let integer = self.types.make(Kind::UnknownInt, &[]);
            self.unify(target, integer, span)?;
        } else if !matches!(self.types.kind(target), Kind::Int(_)) {
            if self.types.kind(target).is_reference()
                || self.types.kind(value.ty) == self.types.kind(target)
            {
                return self.coerce(value, target);
            }
            return self.error_at(
                &cast.ty,
                "`as` needs an integer type here; name one, or compare with 0",
            );
        }
        let source = self.types.unknown();
        let value = self.coerce(value, source)?;
        if !is_inferred && takes_type_of_cast(&value) && self.types.kind(source) == Kind::UnknownInt
        {
            self.unify(source, target, span)?;
        }
        self.require(span, source, not_a_number);
        Ok(Expr::new(ExprKind::Cast(Box::new(value)), target, span))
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

    fn assign(&mut self, place: Expr, value: Expr, span: Span) -> Expr {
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
                    kind: PatternKind::Fields(fields),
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

/// Whether rustc gives this operand of `as` the type behind the `as`, and not `i32`.
fn takes_type_of_cast(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Int(_) => true,
        ExprKind::Not(inner) | ExprKind::Negate(inner) | ExprKind::Block(_, inner) => {
            takes_type_of_cast(inner)
        }
        _ => false,
    }
}

fn not_a_number(types: &Types, ty: Ty) -> Option<String> {
    let message = || format!("expected an integer or `bool`, found `{}`", types.show(ty));
    (!matches!(types.kind(ty), Kind::Int(_) | Kind::Bool)).then(message)
}

fn can_compare(types: &Types, ty: Ty, ordered: bool) -> bool {
    let parts = || {
        types
            .args(ty)
            .iter()
            .all(|&part| can_compare(types, part, ordered))
    };
    match types.kind(ty) {
        Kind::Int(_) | Kind::Bool | Kind::Text("str" | "OsStr") => true,
        Kind::Struct("Duration" | "Instant" | "SystemTime" | "Ordering") => true,
        Kind::Struct("ErrorKind" | "Shutdown" | "FileType" | "SocketAddr") => !ordered,
        Kind::Tuple | Kind::Ref => parts(),
        Kind::Option | Kind::Result => !ordered && parts(),
        Kind::Array | Kind::Slice => match types.kind(types.arg(ty, 0)) {
            Kind::Int(int) => !ordered || int == Int::U8,
            kind => !ordered && kind == Kind::Bool,
        },
        _ => false,
    }
}
