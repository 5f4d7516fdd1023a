//! The macros of `std` that a block may use.

use proc_macro2::Span;
use syn::Token;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;

use super::advice;
use super::checker::{Check, Checker};
use super::control::branch;
use super::spelling::{name_of, span_of, unwrapped};
use crate::hir::{Arm, Expr, ExprKind, Pattern, PatternKind};
use crate::types::Ty;

impl Checker {
    pub(super) fn macro_call(&mut self, call: &syn::Macro, hint: Option<Ty>) -> Check<Expr> {
        let span = span_of(&call.path);
        let name = match &Vec::from_iter(call.path.segments.iter().map(|it| name_of(&it.ident)))[..]
        {
            [only] => only.clone(),
            [root, last] if root == "std" || root == "core" || root == "alloc" => last.clone(),
            _ => String::new(),
        };
        // A run always checks, as it does for overflow.
        let name = name.strip_prefix("debug_").unwrap_or(&name).to_owned();
        let operands = match name.as_str() {
            "vec" => return self.vec_macro(call, hint, span),
            "format" => return self.format_macro(call, span),
            "matches" => return self.matches(call, span),
            "derive" if self.in_library() => return self.derive(&call.tokens.to_string(), span),
            "panic" | "unreachable" | "todo" | "unimplemented" | "format_args" => 0,
            "assert" | "write" | "writeln" => 1,
            "assert_eq" | "assert_ne" => 2,
            _ => return self.error_at(&call.path, advice::unknown_macro(&name)),
        };
        let arguments =
            self.parse_macro(call, Punctuated::<syn::Expr, Token![,]>::parse_terminated)?;
        let arguments: Vec<&syn::Expr> = arguments.iter().collect();
        let Some((operands, message)) = arguments.split_at_checked(operands) else {
            return self.error(span, format!("`{name}!` needs more arguments"));
        };
        match (name.as_str(), operands) {
            ("write" | "writeln", [out]) => self.write(out, message, name == "writeln", span),
            (_, [test]) => {
                let test = self.expect(test, Ty::BOOL)?;
                let panic = self.panic(&name, message, None, span)?;
                Ok(branch(test, Expr::unit(span), panic, Ty::UNIT, span))
            }
            ("format_args", _) => self.format_args(message, span),
            (_, &[left, right]) => self.assert_comparison(&name, [left, right], message, span),
            _ => self.panic(&name, message, None, span),
        }
    }

    fn parse_macro<P: Parser>(&mut self, call: &syn::Macro, parser: P) -> Check<P::Output> {
        call.parse_body_with(parser)
            .or_else(|error| self.error(error.span(), error))
    }

    pub(super) fn format_string<'a>(&mut self, written: &'a syn::Expr) -> Check<&'a syn::LitStr> {
        match unwrapped(written) {
            syn::Expr::Lit(syn::ExprLit {
                lit: syn::Lit::Str(text),
                ..
            }) => Ok(text),
            _ => self.error_at(written, "write the format as a string literal"),
        }
    }

    fn matches(&mut self, call: &syn::Macro, span: Span) -> Check<Expr> {
        let (value, written, guard) = self.parse_macro(call, |input: ParseStream| {
            let value: syn::Expr = input.parse()?;
            input.parse::<Token![,]>()?;
            let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
            let guard = input
                .parse::<Option<Token![if]>>()?
                .map(|_| input.parse::<syn::Expr>());
            input.parse::<Option<Token![,]>>()?;
            Ok((value, pattern, guard.transpose()?))
        })?;
        let value = self.scrutinee(&value)?;
        let (pattern, guard) = self.scoped(|this| match &guard {
            Some(guard) => this.with_guard(&written, guard, value.ty),
            None => this.guarded(&written, value.ty),
        })?;
        let answer = |answer: bool| Expr::new(ExprKind::Int(answer.into()), Ty::BOOL, span);
        let any = Pattern {
            kind: PatternKind::Any,
            ty: value.ty,
        };
        let arms = vec![
            Arm {
                pattern,
                guard,
                value: answer(true),
            },
            Arm {
                pattern: any,
                guard: None,
                value: answer(false),
            },
        ];
        Ok(Expr::new(
            ExprKind::Match(Box::new(value), arms),
            Ty::BOOL,
            span,
        ))
    }
}
