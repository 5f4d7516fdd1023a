//! Panics and assertions, with the code that writes their values.
//!
//! Nothing here refuses a value or a format. What cannot be written shows as a placeholder.

use std::collections::HashSet;

use cosy_isa::panic::{LEFT, MESSAGE, RIGHT};
use proc_macro2::Span;

use super::checker::{Check, Checker};
use super::control::branch;
use super::format::{Kept, Values, Writing, with_kept};
use super::format_string::{Piece, pieces};
use super::records::function::Instance;
use super::records::ids::DefinitionId;
use crate::hir::{CallId, Expr, ExprKind, FunctionId, Local, Statement};
use crate::ir::Cond;
use crate::types::{Kind, Ty};

/// A piece of one part of a panic's text. `None` is a placeholder.
type Content = Option<Writing>;

impl Checker {
    /// `match (&left, &right) { (left, right) => if *left == *right {} else { panic } }`
    pub(super) fn assert_comparison(
        &mut self,
        name: &str,
        [left, right]: [&syn::Expr; 2],
        message: &[&syn::Expr],
        span: Span,
    ) -> Check<Expr> {
        let left = self.expr(left, None)?;
        let right = self.comparand(right, left.ty)?;
        let mut kept = Kept::new();
        let [(left, a), (right, b)] = [left, right].map(|side| {
            let (ty, span) = (side.ty, side.span);
            let local = self.keep(side, Kind::Ref, &mut kept);
            let place = |reference| Expr::new(ExprKind::Deref(Box::new(reference)), ty, span);
            (local, self.local(local, span).map(place))
        });
        let cond = match name {
            "assert_eq" => Cond::Eq,
            _ => Cond::Ne,
        };
        let test = self.compare(cond, a?, b?, span)?;
        let panic = self.panic(name, message, Some([left, right]), span)?;
        let check = branch(test, Expr::unit(span), panic, Ty::UNIT, span);
        Ok(with_kept(kept, check))
    }

    /// A panic of the macro `name`. `sides` are references to what it has compared.
    pub(super) fn panic(
        &mut self,
        name: &str,
        message: &[&syn::Expr],
        sides: Option<[Local; 2]>,
        span: Span,
    ) -> Check<Expr> {
        let (mut text, mut kept, mut parts) = (format!("{name}!"), Kept::new(), Vec::new());
        if let Some((format, arguments)) = message.split_first() {
            let format = self.format_string(format)?;
            let values = self.format_arguments(arguments, &mut kept, format.span())?;
            text = format.value();
            match pieces(&text) {
                Ok(ref pieces) if let [Piece::Text(only)] = &pieces[..] => text = only.clone(),
                Ok(pieces) if !pieces.is_empty() => {
                    let contents = pieces.into_iter();
                    let contents = contents.map(|it| self.content(it, &values, span));
                    parts.push((MESSAGE, contents.collect()));
                }
                _ => {}
            }
        }
        for (part, side) in [LEFT, RIGHT].into_iter().zip(sides.into_iter().flatten()) {
            let side = self.local(side, span)?;
            parts.push((part, vec![Some(self.debugging(side)?)]));
        }
        let values = (!parts.is_empty()).then(|| self.write_parts(parts, span).map(Box::new));
        let panic = Expr::new(ExprKind::Panic(text, values.transpose()?), Ty::NEVER, span);
        Ok(with_kept(kept, panic))
    }

    fn content(&mut self, piece: Piece, values: &Values, span: Span) -> Content {
        let errors = self.errors.len();
        let writing = self.writing(piece, values, span);
        // If a name means nothing at all, rustc says so.
        self.errors.truncate(errors);
        writing.ok()
    }

    /// For each part `let out = &mut open(part); text(out, ".."); value(out, a); close(out);`
    fn write_parts(&mut self, parts: Vec<(u64, Vec<Content>)>, span: Span) -> Check<Expr> {
        let number = |value: u64| Expr::new(ExprKind::Int(value.into()), Ty::U64, span);
        let (mut statements, mut written) = (Vec::new(), 0);
        for (part, contents) in parts {
            let (mut kept, mut calls) = (Kept::new(), Vec::new());
            let opened = self.call_library("panic", "open", vec![number(part)], span)?;
            let out = self.keep(opened, Kind::RefMut, &mut kept);
            for content in contents {
                calls.push(Statement::Expr(self.write_content(out, content, span)?));
            }
            let out = self.local(out, span)?;
            let close = Box::new(self.call_library("panic", "close", vec![out], span)?);
            let all = Expr::new(ExprKind::Block(calls, close), Ty::UNIT, span);
            statements.push(Statement::Expr(with_kept(kept, all)));
            written |= 1 << part;
        }
        let all = ExprKind::Block(statements, Box::new(number(written)));
        Ok(Expr::new(all, Ty::U64, span))
    }

    fn write_content(&mut self, out: Local, content: Content, span: Span) -> Check<Expr> {
        match content {
            Some(writing) => {
                let written = self.format_call(out, writing)?;
                if let ExprKind::Call(call, _) = written.kind {
                    self.calls[call].is_optional = true;
                }
                Ok(written)
            }
            None => {
                let out = self.local(out, span)?;
                self.call_library("panic", "placeholder", vec![out], span)
            }
        }
    }

    /// The function of `mod panic` that stands in if a call's own does not suit its types. It takes
    /// the first of the same arguments, or none.
    pub(super) fn substitute_for(&self, call: CallId) -> Option<&'static str> {
        let call = &self.calls[call];
        let entry = self.definitions[call.definition].entry?;
        match (entry.owner, entry.name) {
            ("panic", "with_error") => Some("without_error"),
            _ => call.is_optional.then_some("placeholder"),
        }
    }

    /// As [`instantiate`](Self::instantiate), but a failure leaves no trace and gives `substitute`.
    pub(super) fn instantiate_or(
        &mut self,
        id: DefinitionId,
        generics: Vec<Ty>,
        substitute: &str,
        span: Span,
    ) -> Check<FunctionId> {
        let failed = |instance: &Instance| matches!(instance, Instance::Failed);
        let errors = self.errors.len();
        let mut reported = HashSet::new();
        if errors > 0 {
            let earlier = self.instances.iter().filter(|(_, it)| failed(it));
            reported.extend(earlier.map(|(key, _)| key.clone()));
        }
        if let Ok(function) = self.instantiate(id, generics, span) {
            return Ok(function);
        }
        self.errors.truncate(errors);
        self.instances
            .retain(|key, it| !failed(it) || reported.contains(key));
        let substitute = self.library_function("panic", substitute)?;
        self.instantiate(substitute, Vec::new(), span)
    }
}
