//! Temporaries that a `let` keeps alive by borrowing them.

use super::checker::Checker;
use crate::hir::{Expr, ExprKind, Statement};
use crate::types::Kind;

impl Checker {
    /// Gives each such temporary that has a drop a variable, whose `let` it adds to `before`.
    ///
    /// `borrow` is the kind of reference that is taken to `value`, if one is.
    pub(super) fn extend(
        &mut self,
        value: &mut Expr,
        borrow: Option<Kind>,
        before: &mut Vec<Statement>,
    ) {
        // What is only read from a place keeps nothing alive, as in `let count = *mutex.lock()?`.
        if borrow.is_none() && value.is_place() {
            return;
        }
        if let Some(kind) = borrow.filter(|_| !value.is_place()) {
            if self.types.needs_drop(value.ty) {
                self.extend(value, None, before);
                return self.give_variable(value, kind, before);
            }
            self.require(value.span, value.ty, |types, ty| {
                let message = "give this a `let` of its own, and then borrow it";
                types.needs_drop(ty).then(|| message.to_owned())
            });
        }
        let kind = self.types.kind(value.ty);
        let (parts, borrow): (Vec<&mut Expr>, _) = match &mut value.kind {
            ExprKind::Field(base, _) | ExprKind::Index(base, ..) | ExprKind::Slice(base, ..) => {
                (vec![base], borrow)
            }
            ExprKind::Borrow(place) => (vec![place], Some(kind)),
            ExprKind::Deref(inner) | ExprKind::Block(_, inner) | ExprKind::Labelled(_, inner) => {
                (vec![inner], None)
            }
            ExprKind::Call(call, arguments) => {
                let definition = &self.definitions[self.calls[*call].definition];
                let is_place = matches!(definition.name.as_str(), "deref" | "index");
                (arguments.iter_mut().take(is_place.into()).collect(), None)
            }
            ExprKind::Construct(_, fields, _) => {
                (fields.iter_mut().map(|it| &mut it.1).collect(), None)
            }
            ExprKind::Array(parts) => (parts.iter_mut().collect(), None),
            ExprKind::If(_, then, otherwise) => (vec![then, otherwise], None),
            ExprKind::Match(_, arms) => (arms.iter_mut().map(|arm| &mut arm.value).collect(), None),
            _ => return,
        };
        for part in parts {
            self.extend(part, borrow, before);
        }
    }

    /// Makes `*{ variable = value; &variable }` of a value.
    fn give_variable(&mut self, value: &mut Expr, kind: Kind, before: &mut Vec<Statement>) {
        let (ty, span) = (value.ty, value.span);
        let (pattern, local) = self.variable_pattern(None, ty, true);
        before.push(Statement::Let {
            pattern,
            value: None,
            otherwise: None,
        });
        let variable = || Expr::new(ExprKind::Local(local), ty, span);
        let temporary = std::mem::replace(value, variable());
        let assignment = self.assign(variable(), temporary, span);
        let reference = self.borrow(variable(), kind);
        let (reference_ty, statements) = (reference.ty, vec![Statement::Expr(assignment)]);
        let block = Expr::new(
            ExprKind::Block(statements, Box::new(reference)),
            reference_ty,
            span,
        );
        value.kind = ExprKind::Deref(Box::new(block));
    }
}
