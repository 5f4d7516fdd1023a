//! Loops and labelled blocks, with `break` and `continue`.

use proc_macro2::Span;

use super::checker::{Check, Checker};
use super::control::branch;
use super::records::function::Target;
use super::records::variables::by_hygiene;
use super::spelling::unwrapped;
use crate::hir::{Arm, Expr, ExprKind, Label, Pattern, PatternKind, SOME_OR_ERR};
use crate::types::{Kind, Ty};

impl Checker {
    /// Checks the inside of a loop or labelled block, and says whether a `break` leaves it.
    pub(super) fn target<T>(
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
