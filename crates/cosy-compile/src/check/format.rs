//! `write!` and `format_args!`, which become a call of the library for each piece of the format.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::parse::Parser;

use super::checker::{Check, Checker};
use super::format_string::{Argument, Count, Options, Piece, Spec, TRAITS, pieces};
use super::records::context::Owner;
use super::records::scope::{Meaning, Namespace};
use super::records::traits::TraitName;
use super::spelling::named_argument;
use crate::hir::{Arm, Expr, ExprKind, Local, NONE_OR_OK, Pattern, SOME_OR_ERR, Statement};
use crate::types::{Kind, Ty};

/// Variables for the references to what a format names, with their values.
pub type Kept = Vec<(Pattern, Expr)>;

/// A function of `mod fmt` that writes a piece, with its arguments behind the writer.
pub type Writing = (&'static str, Vec<Expr>);

/// The arguments of a format.
pub struct Values {
    given: Vec<(Option<String>, Span, Local)>,
    /// That of the string.
    span: Span,
}

impl Checker {
    /// `{ let out = &mut out; let a = &a; ..; (|| { text(out, "..")?; value(out, a)?; Ok(()) })() }`
    pub(super) fn write(
        &mut self,
        out: &syn::Expr,
        arguments: &[&syn::Expr],
        newline: bool,
        span: Span,
    ) -> Check<Expr> {
        let mut kept = Kept::new();
        let out = self.expr(out, None)?;
        let target = self.types.referent(out.ty);
        if self.types.kind(target) == Kind::Slice {
            self.types.unify(self.types.arg(target, 0), Ty::U8);
        }
        let out = self.keep(out, Kind::RefMut, &mut kept);
        let (pieces, values) = self.format(arguments, newline, &mut kept, span)?;
        let result = self.io_result(Ty::UNIT)?;
        let body = self.closure_body(result, false, |this| {
            let mut calls = Vec::new();
            for piece in pieces {
                let writing = this.writing(piece, &values, span)?;
                let call = this.format_call(out, writing)?;
                calls.push(Statement::Expr(this.propagate(call, span)?));
            }
            let done = Expr::construct(NONE_OR_OK, [Expr::unit(span)], result, span);
            Ok((
                Vec::new(),
                Expr::new(ExprKind::Block(calls, Box::new(done)), result, span),
            ))
        })?;
        let ty = self.types.make(Kind::Closure, &[result]);
        let value = self.invoke(Expr::new(ExprKind::Closure(body), ty, span), Vec::new())?;
        Ok(with_kept(kept, value))
    }

    pub(super) fn writing(&mut self, piece: Piece, values: &Values, span: Span) -> Check<Writing> {
        match piece {
            Piece::Text(text) => Ok(("text", vec![self.byte_string(text.into_bytes(), span)])),
            Piece::Value(argument, spec) => {
                let spec = spec.or_else(|message| self.error(values.span, message))?;
                let value = self.format_value(&argument, values)?;
                match (spec.how, &spec.options) {
                    ("Display", None) => Ok(("value", vec![value])),
                    _ => Ok(("styled", self.styled(value, spec, values)?)),
                }
            }
        }
    }

    /// `{:?}` of a reference.
    pub(super) fn debugging(&mut self, value: Expr) -> Check<Writing> {
        let none = Values {
            given: Vec::new(),
            span: value.span,
        };
        Ok(("styled", self.styled(value, Spec::plain("Debug"), &none)?))
    }

    pub(super) fn format_call(
        &mut self,
        out: Local,
        (name, mut arguments): Writing,
    ) -> Check<Expr> {
        let span = arguments[0].span;
        arguments.insert(0, self.local(out, span)?);
        self.call_library("fmt", name, arguments, span)
    }

    /// `{ let a = &a; ..; argument(argument(no_arguments(), "..", ..), a, ..) }`
    pub(super) fn format_args(&mut self, arguments: &[&syn::Expr], span: Span) -> Check<Expr> {
        let mut kept = Kept::new();
        let (pieces, values) = self.format(arguments, false, &mut kept, span)?;
        let mut list = self.call_library("fmt", "no_arguments", Vec::new(), span)?;
        for piece in pieces {
            let (value, spec) = match piece {
                Piece::Text(text) => (
                    self.literal(&syn::Lit::Str(syn::LitStr::new(&text, span)), false)?,
                    Spec::plain("Display"),
                ),
                Piece::Value(argument, spec) => (
                    self.format_value(&argument, &values)?,
                    spec.or_else(|message| self.error(values.span, message))?,
                ),
            };
            let mut arguments = self.styled(value, spec, &values)?;
            arguments.insert(0, list);
            list = self.call_library("fmt", "argument", arguments, span)?;
        }
        Ok(with_kept(kept, list))
    }

    /// Checks a format string and the arguments behind it.
    fn format(
        &mut self,
        arguments: &[&syn::Expr],
        newline: bool,
        kept: &mut Kept,
        span: Span,
    ) -> Check<(Vec<Piece>, Values)> {
        let format = arguments
            .first()
            .map(|it| self.format_string(it))
            .transpose()?;
        let span = format.map_or(span, |format| format.span());
        let text = format.map(|format| format.value()).unwrap_or_default()
            + if newline { "\n" } else { "" };
        let pieces = pieces(&text).or_else(|message| self.error(span, message))?;
        let rest = arguments.get(1..).unwrap_or_default();
        Ok((pieces, self.format_arguments(rest, kept, span)?))
    }

    /// The arguments behind a format string, which is at `span`.
    pub(super) fn format_arguments(
        &mut self,
        arguments: &[&syn::Expr],
        kept: &mut Kept,
        span: Span,
    ) -> Check<Values> {
        let mut given = Vec::new();
        for argument in arguments {
            let (name, value) = named_argument(argument);
            let value = self.expr(value, None)?;
            given.push((name, value.span, self.keep(value, Kind::Ref, kept)));
        }
        Ok(Values { given, span })
    }

    /// Borrows a value under a new variable.
    pub(super) fn keep(&mut self, value: Expr, kind: Kind, kept: &mut Kept) -> Local {
        let reference = self.borrow(value, kind);
        let (pattern, local) = self.variable_pattern(None, reference.ty, false);
        kept.push((pattern, reference));
        local
    }

    /// A reference to an argument, or else to the variable or constant of that name.
    fn format_value(&mut self, argument: &Argument, values: &Values) -> Check<Expr> {
        let (given, ident) = match argument {
            Argument::Position(at) => (values.given.get(*at), None),
            Argument::Name(name) => (
                values.given.iter().find(|it| it.0.as_ref() == Some(name)),
                syn::Ident::parse_any.parse_str(name).ok(),
            ),
        };
        match (given, ident) {
            (Some(&(_, span, local)), _) => self.local(local, span),
            (None, Some(mut ident)) => {
                ident.set_span(values.span);
                let value = self.path_value(&syn::ExprPath {
                    attrs: Vec::new(),
                    qself: None,
                    path: ident.into(),
                })?;
                Ok(self.borrow(value, Kind::Ref))
            }
            (None, None) => self.error(
                values.span,
                "the format has more `{}` than there are arguments",
            ),
        }
    }

    /// A value, its trait and its options, as the library takes them.
    fn styled(&mut self, value: Expr, spec: Spec, values: &Values) -> Check<Vec<Expr>> {
        let span = value.span;
        let style = match spec.options {
            Some(options) => self.style(options, values, span)?,
            None => self.call_library("fmt", "plain", Vec::new(), span)?,
        };
        Ok(vec![value, self.format_trait(spec.how, span)?, style])
    }

    /// The value that stands for a trait in the library.
    fn format_trait(&mut self, name: &str, span: Span) -> Check<Expr> {
        let ty = self.library_type(&format!("As{name}"), &[])?;
        Ok(Expr::construct(0, [], ty, span))
    }

    fn style(&mut self, options: Options, values: &Values, span: Span) -> Check<Expr> {
        let constant = |value: i128, ty| Expr::new(ExprKind::Int(value), ty, span);
        let count = |this: &mut Self, count| match count {
            Count::Fixed(count) => Ok(constant(count.into(), Ty::USIZE)),
            Count::Of(argument) => this
                .format_value(&argument, values)
                .map(|it| this.through_references(it)),
        };
        let option = self.library_type("Option", &[Ty::USIZE])?;
        let precision = match options.precision {
            Some(places) => {
                let places = count(self, places)?;
                Expr::construct(SOME_OR_ERR, [self.coerce(places, Ty::USIZE)?], option, span)
            }
            None => Expr::construct(NONE_OR_OK, [], option, span),
        };
        let arguments = vec![
            constant(u32::from(options.fill).into(), Ty::CHAR),
            constant(options.align.into(), Ty::U8),
            constant(options.plus.into(), Ty::BOOL),
            constant(options.alternate.into(), Ty::BOOL),
            constant(options.zeros.into(), Ty::BOOL),
            count(self, options.width.unwrap_or(Count::Fixed(0)))?,
            precision,
            constant(options.hex.into(), Ty::U8),
        ];
        self.call_library("fmt", "style", arguments, span)
    }

    /// The trait that `value.fmt(f)` means: that of a bound, of the `impl` around it, or an imported one.
    pub(super) fn format_trait_for(&mut self, ty: Ty) -> Option<&'static str> {
        let (referent, names) = (self.types.referent(ty), TRAITS.map(|it| it.0));
        let is_named =
            |found: &TraitName, name: &str| matches!(found, TraitName::Std(it) if it == name);
        let mut subject = ty;
        while self.types.parameter(subject).is_none() && self.types.kind(subject).is_reference() {
            subject = self.types.arg(subject, 0);
        }
        let is_bound = |name: &&str| {
            let mut bounds = self.state.bounds.iter();
            bounds.any(|(bounded, bound)| {
                is_named(&bound.name, name) && self.types.same(*bounded, subject)
            })
        };
        if let Some(name) = names.into_iter().find(is_bound) {
            return Some(name);
        }
        let around = match self.state.context.owner {
            Owner::Impl(id) => self.trait_of(id),
            _ => None,
        };
        let mut visible = Vec::from_iter(
            names
                .into_iter()
                .find(|name| around.as_ref().is_some_and(|it| is_named(it, name))),
        );
        visible.extend(names.into_iter().filter(|name| {
            matches!(
                self.find_item(name, Namespace::Type),
                Some(Meaning::Std { .. })
            )
        }));
        // rustc has made sure that the type has only one of them.
        visible
            .into_iter()
            .find(|&name| match self.types.adt(referent) {
                Some(adt) if adt.path.is_some() => {
                    adt.derives(name) || self.has_impl(referent, name)
                }
                _ => name != "Display" || self.has_member(referent, "show"),
            })
    }

    /// `Trait::fmt(value, formatter)`.
    pub(super) fn delegate_format(
        &mut self,
        name: &str,
        value: Expr,
        formatter: &syn::Expr,
        span: Span,
    ) -> Check<Expr> {
        if TRAITS.iter().all(|it| it.0 != name) {
            return self.error(
                span,
                format!("cosy! has no `{name}`; use `Display` or `Debug`"),
            );
        }
        let arguments = vec![
            self.borrow(value, Kind::Ref),
            self.format_trait(name, span)?,
        ];
        let formatter = self.expr(formatter, None)?;
        self.call_method(formatter, "put", arguments, span)
    }
}

/// `value`, in the scope of variables. A `match` and not a `let`, so that temporaries live to the end
/// of the statement.
pub fn with_kept(kept: Kept, value: Expr) -> Expr {
    kept.into_iter()
        .rev()
        .fold(value, |value, (pattern, scrutinee)| {
            let (ty, span) = (value.ty, value.span);
            let arm = Arm {
                pattern,
                guard: None,
                value,
            };
            Expr::new(ExprKind::Match(Box::new(scrutinee), vec![arm]), ty, span)
        })
}
