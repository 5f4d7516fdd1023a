//! Literals and casts of numbers, and the operators of those that the library emulates.

use proc_macro2::Span;

use super::checker::{Check, Checker};
use crate::hir::{Expr, ExprKind};
use crate::int::Int;
use crate::types::{Kind, Ty, Types};

impl Checker {
    pub(super) fn int_literal(&mut self, literal: &syn::LitInt, negative: bool) -> Check<Expr> {
        let (digits, span) = (literal.base10_digits(), literal.span());
        let ty = match literal.suffix() {
            "" => self.types.make(Kind::UnknownInt, &[]),
            suffix if let Some(int) = Int::named(suffix) => Ty::int(int),
            suffix @ ("u128" | "i128") => self.library_type(suffix, &[])?,
            suffix => {
                return self.float_literal(
                    &format!("{}{digits}", if negative { "-" } else { "" }),
                    suffix,
                    span,
                );
            }
        };
        // In a pattern, the sign is part of the literal.
        let negative = negative != digits.starts_with('-');
        let Ok(size) = digits.trim_start_matches('-').parse::<u128>() else {
            return self.error(span, "this literal needs more than 128 bits");
        };
        let value = if negative { size.wrapping_neg() } else { size }.cast_signed();
        if negative || size > 127 {
            self.require(span, ty, move |types, ty| {
                let is_signed = size == 0 || (value < 0) == negative;
                let fits = match types.kind(ty) {
                    Kind::Int(int) => is_signed && int.holds(value),
                    Kind::I128 => is_signed,
                    _ => !negative,
                };
                let (sign, name) = (if negative { "-" } else { "" }, types.show(ty));
                (!fits).then(|| format!("{sign}{size} does not fit `{name}`; name a type that holds it, as in `1u64`"))
            });
        }
        Ok(Expr::new(ExprKind::Int(value), ty, span))
    }

    pub(super) fn float_literal(&mut self, digits: &str, suffix: &str, span: Span) -> Check<Expr> {
        let (Ok(single), Ok(double), "" | "f32" | "f64") = (digits.parse(), digits.parse(), suffix)
        else {
            return self.error(span, format!("cosy! has no type `{suffix}`"));
        };
        self.has_floats = true;
        let ty = match suffix {
            "" => self.types.make(Kind::UnknownFloat, &[]),
            _ => self.library_type(suffix, &[])?,
        };
        Ok(Expr::new(ExprKind::Float(single, double), ty, span))
    }

    /// The integer type that holds a value of this type in a register.
    pub(super) fn native(&self, ty: Ty) -> Option<Int> {
        self.types.kind(ty).native()
    }

    pub(super) fn cast(&mut self, cast: &syn::ExprCast) -> Check<Expr> {
        let (target, span) = (self.written_type(&cast.ty)?, cast.as_token.span);
        let (value, wanted) = (self.expr(&cast.expr, None)?, self.types.kind(target));
        if !(wanted.is_number() || matches!(wanted, Kind::Unknown | Kind::Char)) {
            if wanted.is_reference() || self.types.kind(value.ty) == wanted {
                return self.coerce(value, target);
            }
            return self.error_at(
                &cast.ty,
                "`as` needs a number's type here; name one, or compare with 0",
            );
        }
        let source = self.types.unknown();
        let mut value = self.coerce(value, source)?;
        if wanted != Kind::Unknown && is_literal(&value) {
            self.types.unify(
                source,
                if wanted == Kind::Char && self.types.kind(source).is_unknown() {
                    Ty::U8
                } else {
                    target
                },
            );
        }
        if let Some(tag) = self.types.tag(source) {
            value = Expr::new(ExprKind::Cast(Box::new(value)), Ty::int(tag), span);
        }
        self.require(span, value.ty, not_a_scalar);
        self.require(span, target, not_a_scalar);
        self.operator("cast", &[value.ty, target], span);
        Ok(Expr::new(ExprKind::Cast(Box::new(value)), target, span))
    }

    /// Notes an operator, for which there must be a function if its operands are not native.
    pub(super) fn operator(&mut self, name: &'static str, operands: &[Ty], span: Span) {
        if operands.iter().any(|&ty| self.native(ty).is_none()) {
            self.state.operators.push((name, operands.to_vec(), span));
        }
    }

    pub(super) fn resolve_operators(&mut self) -> Check<()> {
        for (name, operands, span) in std::mem::take(&mut self.state.operators) {
            if name != "drop" && operands.iter().all(|&ty| self.native(ty).is_some()) {
                continue;
            }
            operands
                .iter()
                .try_for_each(|&ty| self.limit_size(ty, span))?;
            let operands: Vec<Ty> = operands
                .iter()
                .map(|&ty| self.types.canonical(ty))
                .collect();
            let id = match (name, self.own_entry(operands[0], name, true)) {
                ("equal" | "order", _) => {
                    self.resolve_comparison(name, operands[0], span)?;
                    continue;
                }
                ("drop", _) => {
                    self.resolve_drop(operands[0], span)?;
                    continue;
                }
                ("on_drop", Some(entry)) => {
                    let member = self.library_member(entry, operands[0])?;
                    self.commit(&member.pairs);
                    let function = self.instantiate(member.id, member.generics, span)?;
                    self.operators.insert((name, operands), function);
                    continue;
                }
                ("cast", _) => self.library_function("number", name)?,
                (_, Some(entry)) if self.types.kind(operands[0]).is_emulated() => {
                    self.load(entry)?
                }
                _ => {
                    let types: Vec<String> = operands
                        .iter()
                        .map(|&ty| format!("`{}`", self.types.show(ty)))
                        .collect();
                    return self.error(
                        span,
                        format!(
                            "cosy! does not have this operator for {}; convert an operand with `as`",
                            types.join(" with ")
                        ),
                    );
                }
            };
            let generics = operands
                .iter()
                .copied()
                .take(self.definitions[id].context.generics.len());
            let function = self.instantiate(id, generics.collect(), span)?;
            self.operators.insert((name, operands), function);
        }
        Ok(())
    }
}

/// Whether rustc gives this operand of `as` the type behind the `as`, if it can have that.
fn is_literal(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Int(_) | ExprKind::Float(..) => true,
        ExprKind::Not(inner) | ExprKind::Negate(inner) | ExprKind::Block(_, inner) => {
            is_literal(inner)
        }
        _ => false,
    }
}

fn not_a_scalar(types: &Types, ty: Ty) -> Option<String> {
    let is_scalar = types.kind(ty).is_number() || types.kind(ty).native().is_some();
    (!is_scalar).then(|| {
        format!(
            "`as` is for numbers, `bool`, `char` and plain enums, not `{}`",
            types.show(ty)
        )
    })
}
