//! Branches, loops and the ways out of them.

use proc_macro2::Span;

use super::pending::Pending;
use super::scope::by_hygiene;
use super::traits::Bound;
use super::{Check, Checker, Reported, advice, unwrapped};
use crate::hir::{Arm, CallId, Expr, ExprKind, Label, Pattern, PatternKind, SOME_OR_ERR};
use crate::types::{Kind, Ty};

/// A loop or labelled block that `break` can leave.
pub struct Target {
    name: Option<syn::Lifetime>,
    label: Label,
    is_loop: bool,
    ty: Ty,
    is_left: bool,
}

impl Checker {
    /// Checks the inside of a loop or labelled block, and says whether a `break` leaves it.
    fn target<T>(
        &mut self,
        name: &Option<syn::Label>,
        is_loop: bool,
        ty: Ty,
        inside: impl FnOnce(&mut Self, Label) -> Check<T>,
    ) -> Check<(Label, T, bool)> {
        let (name, label) = (name.as_ref().map(|it| it.name.clone()), self.state.labels);
        self.state.labels += 1;
        self.state.targets.push(Target {
            name,
            label,
            is_loop,
            ty,
            is_left: false,
        });
        let checked = self.scoped(|this| inside(this, label));
        let is_left = self
            .state
            .targets
            .pop()
            .is_some_and(|target| target.is_left);
        Ok((label, checked?, is_left))
    }

    /// The type of the value of a `break`, which only a reference takes from the hint.
    fn break_type(&mut self, hint: Option<Ty>) -> Ty {
        let hint = hint.filter(|&hint| self.types.mentions(hint, Kind::is_reference));
        hint.filter(|&hint| !self.types.kind(hint).is_unsized())
            .unwrap_or_else(|| self.types.unknown())
    }

    pub(super) fn labelled_block(
        &mut self,
        block: &syn::ExprBlock,
        hint: Option<Ty>,
    ) -> Check<Expr> {
        if block.label.is_none() {
            return self.block(&block.block, hint);
        }
        let ty = self.break_type(hint);
        let (label, body, _) = self.target(&block.label, false, ty, |this, _| {
            let body = this.block(&block.block, hint)?;
            this.coerce(body, ty)
        })?;
        let span = body.span;
        Ok(Expr::new(
            ExprKind::Labelled(label, Box::new(body)),
            ty,
            span,
        ))
    }

    /// The test of an `if`, `while` or guard, whose variables stay in scope.
    fn condition(&mut self, written: &syn::Expr) -> Check<Expr> {
        self.attributes(super::expr::attributes_of(written))?;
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

    fn loop_body(&mut self, body: &syn::Block) -> Check<Expr> {
        let body = self.block(body, None)?;
        self.coerce(body, Ty::UNIT)
    }

    pub(super) fn endless_loop(
        &mut self,
        written: &syn::ExprLoop,
        hint: Option<Ty>,
    ) -> Check<Expr> {
        let ty = self.break_type(hint);
        let (label, body, is_left) = self.target(&written.label, true, ty, |this, _| {
            this.loop_body(&written.body)
        })?;
        let ty = if is_left { ty } else { Ty::NEVER };
        Ok(Expr::new(
            ExprKind::Loop(label, Box::new(body)),
            ty,
            written.loop_token.span,
        ))
    }

    pub(super) fn while_loop(&mut self, written: &syn::ExprWhile) -> Check<Expr> {
        let (label, (test, body), _) = self.target(&written.label, true, Ty::UNIT, |this, _| {
            Ok((
                this.condition(&written.cond)?,
                this.loop_body(&written.body)?,
            ))
        })?;
        Ok(repeat_while(label, test, body, written.while_token.span))
    }

    /// Whether a loop over a range of this type counts in a register, and needs no iterator.
    fn can_count(&mut self, counter: Ty, span: Span) -> Check<bool> {
        let kind = self.types.kind(counter);
        if kind == Kind::Char || kind.is_wide() {
            return Ok(false);
        }
        self.require(span, counter, |types, ty| {
            let message =
                "cosy! must know here that this counts in 128 bits; write `0u128` or the like";
            types.kind(ty).is_wide().then(|| message.to_owned())
        });
        let integer = self.types.make(Kind::UnknownInt, &[]);
        self.unify(counter, integer, span).map(|()| true)
    }

    pub(super) fn for_loop(&mut self, written: &syn::ExprForLoop) -> Check<Expr> {
        let span = written.for_token.span;
        let inside = |this: &mut Self, item| {
            this.target(&written.label, true, Ty::UNIT, |this, _| {
                Ok((
                    Box::new(this.pattern(&written.pat, item)?),
                    this.loop_body(&written.body)?,
                ))
            })
        };
        let source = match unwrapped(&written.expr) {
            syn::Expr::Range(range) if range.start.is_some() && range.end.is_some() => {
                let counter = self.types.unknown();
                let bounds = self.bounds(range, counter)?;
                if self.can_count(counter, span)? {
                    let (label, (pattern, body), _) = inside(self, counter)?;
                    let kind = ExprKind::Count(label, pattern, bounds, Box::new(body));
                    return Ok(Expr::new(kind, Ty::UNIT, span));
                }
                self.range_of(range, bounds, counter)?
            }
            _ => self.expr(&written.expr, None)?,
        };
        // match into_iter(source) { mut iterator => while let Some(pattern) = iterator.next() { body } }
        let source = self.iterator(source)?;
        let (pattern, iterator) = self.variable_pattern(None, source.ty, true);
        let iterator = self.local(iterator, span)?;
        let next = self.call_method(iterator, "next", Vec::new(), span)?;
        if self.types.kind(next.ty) != Kind::OPTION {
            return self.error(span, "`next` must give an `Option`");
        }
        let (label, (item, body), _) = inside(self, self.types.arg(next.ty, 0))?;
        let some = Pattern {
            kind: PatternKind::Variant(SOME_OR_ERR, vec![(0, *item)]),
            ty: next.ty,
        };
        let test = Expr::new(
            ExprKind::Let(Box::new(some), Box::new(next)),
            Ty::BOOL,
            span,
        );
        let arm = Arm {
            pattern,
            guard: None,
            value: repeat_while(label, test, body, span),
        };
        Ok(Expr::new(
            ExprKind::Match(Box::new(source), vec![arm]),
            Ty::UNIT,
            span,
        ))
    }

    /// The index in `state.targets` of what a `break` or `continue` means.
    fn find_target(&mut self, name: &Option<syn::Lifetime>, span: Span) -> Check<usize> {
        let targets = self.state.targets.iter().enumerate();
        let found = match name {
            None => targets
                .filter(|(_, target)| target.is_loop)
                .map(|(index, _)| index)
                .next_back(),
            Some(name) => {
                let named = targets
                    .filter_map(|(index, target)| Some((index, &target.name.as_ref()?.ident)));
                let same = named.filter(|(_, ident)| **ident == name.ident);
                let same: Vec<_> = same.map(|(index, ident)| (index, ident.span())).collect();
                by_hygiene(&same, name.ident.span())
            }
        };
        found.map_or_else(|| self.error(span, "there is no such loop around this"), Ok)
    }

    pub(super) fn break_out(&mut self, written: &syn::ExprBreak) -> Check<Expr> {
        let span = written.break_token.span;
        let index = self.find_target(&written.label, span)?;
        self.state.targets[index].is_left = true;
        let Target { label, ty, .. } = self.state.targets[index];
        let value = self.value_or_unit(&written.expr, ty, span)?;
        self.forbid_entry(span, ty);
        Ok(Expr::new(ExprKind::Break(label, value), Ty::NEVER, span))
    }

    pub(super) fn next_turn(&mut self, written: &syn::ExprContinue) -> Check<Expr> {
        let span = written.continue_token.span;
        let index = self.find_target(&written.label, span)?;
        match self.state.targets[index] {
            Target {
                is_loop: true,
                label,
                ..
            } => Ok(Expr::new(ExprKind::Continue(label), Ty::NEVER, span)),
            _ => self.error(span, "`continue` needs the label of a loop"),
        }
    }

    fn value_or_unit(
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
    fn conversion(&mut self, error: &mut Ty, wanted: Ty, span: Span) -> Check<Option<CallId>> {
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

pub(super) fn branch(test: Expr, then: Expr, otherwise: Expr, ty: Ty, span: Span) -> Expr {
    Expr::new(
        ExprKind::If(Box::new(test), Box::new(then), Box::new(otherwise)),
        ty,
        span,
    )
}

fn repeat_while(label: Label, test: Expr, body: Expr, span: Span) -> Expr {
    let leave = Expr::new(
        ExprKind::Break(label, Box::new(Expr::unit(span))),
        Ty::UNIT,
        span,
    );
    Expr::new(
        ExprKind::Loop(label, Box::new(branch(test, body, leave, Ty::UNIT, span))),
        Ty::UNIT,
        span,
    )
}

fn is_let_chain(test: &syn::Expr) -> bool {
    match test {
        syn::Expr::Binary(it) => is_let_chain(&it.left) || is_let_chain(&it.right),
        other => matches!(other, syn::Expr::Let(_)),
    }
}
