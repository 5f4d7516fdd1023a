//! `write!`, which becomes a call of the library for each piece of its format.

use proc_macro2::Span;

use super::macros::named_argument;
use super::{Check, Checker};
use crate::hir::{Arm, Expr, ExprKind, Local, NONE_OR_OK, Pattern, Statement};
use crate::limits;
use crate::types::{Kind, Ty};

pub enum Piece {
    Text(String),
    /// The name or number of an argument, if it has one, and how to write it or why not.
    Value(String, Result<How, String>),
}

pub enum How {
    Display,
    Debug,
    Styled(Style),
}

/// How to write an integer.
pub struct Style {
    radix: u32,
    /// The letter of the prefix that `#` asks for, or 0.
    prefix: u8,
    upper: bool,
    zeros: bool,
    left: bool,
    width: usize,
}

/// References that have been given variables.
pub type Kept = Vec<(Pattern, Expr)>;

/// The arguments of a format.
pub struct Values {
    /// Each with its name, if it has one.
    all: Vec<(Option<String>, Span, Local)>,
    /// The one that the next `{}` means.
    next: usize,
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
        let format = arguments
            .first()
            .map(|format| self.format_string(format))
            .transpose()?;
        let format_span = format.map_or(span, |format| format.span());
        let text = format.map(|format| format.value()).unwrap_or_default()
            + if newline { "\n" } else { "" };
        let pieces = pieces(&text).or_else(|message| self.error(format_span, message))?;

        let mut statements = Vec::new();
        let out = self.expr(out, None)?;
        let out = self.keep(out, Kind::RefMut, &mut statements);
        let rest = arguments.get(1..).unwrap_or_default();
        let mut values = self.format_arguments(rest, &mut statements)?;

        let result = self.io_result(Ty::UNIT)?;
        let body = self.closure_body(result, false, |this| {
            let mut calls = Vec::new();
            for piece in pieces {
                let call = match piece {
                    Piece::Text(text) => this.format_text(out, text, span)?,
                    Piece::Value(name, how) => {
                        let how = how.or_else(|message| this.error(format_span, message))?;
                        let value = this.format_argument(&name, &mut values, format_span)?;
                        this.format_value(out, value, how)?
                    }
                };
                calls.push(Statement::Expr(this.propagate(call, span)?));
            }
            let done = Box::new(Expr::construct(
                NONE_OR_OK,
                [Expr::unit(span)],
                result,
                span,
            ));
            Ok((
                Vec::new(),
                Expr::new(ExprKind::Block(calls, done), result, span),
            ))
        })?;
        let closure = Expr::new(
            ExprKind::Closure(body),
            self.types.make(Kind::Closure, &[result]),
            span,
        );
        Ok(with_kept(statements, self.invoke(closure, Vec::new())?))
    }

    pub(super) fn format_arguments(
        &mut self,
        arguments: &[&syn::Expr],
        kept: &mut Kept,
    ) -> Check<Values> {
        let mut all = Vec::new();
        for argument in arguments {
            let (name, value) = named_argument(argument);
            let value = self.expr(value, None)?;
            all.push((name, value.span, self.keep(value, Kind::Ref, kept)));
        }
        Ok(Values { all, next: 0 })
    }

    /// A reference to what `{name}` means.
    pub(super) fn format_argument(
        &mut self,
        name: &str,
        values: &mut Values,
        span: Span,
    ) -> Check<Expr> {
        let index = match name {
            "" => Some(values.next),
            _ => name.parse().ok(),
        };
        values.next += usize::from(name.is_empty());
        let named = || values.all.iter().find(|it| it.0.as_deref() == Some(name));
        match index.map_or_else(named, |index| values.all.get(index)) {
            Some(&(_, span, local)) => self.local(local, span),
            None => self.captured(name, span),
        }
    }

    pub(super) fn format_text(&mut self, out: Local, text: String, span: Span) -> Check<Expr> {
        let text = self.byte_string(text.into_bytes(), span);
        self.format_call("text", out, vec![text])
    }

    /// Borrows a value under a new variable.
    pub(super) fn keep(&mut self, value: Expr, kind: Kind, kept: &mut Kept) -> Local {
        let reference = self.borrow(value, kind);
        let (pattern, local) = self.variable_pattern(None, reference.ty, false);
        kept.push((pattern, reference));
        local
    }

    /// The variable or constant that `{name}` means.
    fn captured(&mut self, name: &str, span: Span) -> Check<Expr> {
        let Ok(mut ident) = syn::parse_str::<syn::Ident>(name) else {
            return self.error(span, "the format has more `{}` than there are arguments");
        };
        ident.set_span(span);
        let value = self.path_value(&syn::ExprPath {
            attrs: Vec::new(),
            qself: None,
            path: ident.into(),
        })?;
        Ok(self.borrow(value, Kind::Ref))
    }

    pub(super) fn format_value(&mut self, out: Local, value: Expr, how: How) -> Check<Expr> {
        let style = match how {
            How::Display => return self.format_call("value", out, vec![value]),
            How::Debug => return self.format_call("debug", out, vec![value]),
            How::Styled(style) => style,
        };
        let span = value.span;
        let constant = |value: i128, ty| Expr::new(ExprKind::Int(value), ty, span);
        let arguments = vec![
            value,
            constant(style.radix.into(), Ty::U64),
            constant(style.width as i128, Ty::USIZE),
            constant(style.prefix.into(), Ty::U8),
            constant(style.upper.into(), Ty::BOOL),
            constant(style.zeros.into(), Ty::BOOL),
            constant(style.left.into(), Ty::BOOL),
        ];
        self.format_call("styled", out, arguments)
    }

    fn format_call(&mut self, name: &str, out: Local, mut arguments: Vec<Expr>) -> Check<Expr> {
        let span = arguments[0].span;
        arguments.insert(0, self.local(out, span)?);
        self.call_library("fmt", name, arguments, span)
    }
}

/// `value`, in the scope of variables. A `match` and not a `let`, so that temporaries live to the end
/// of the statement.
pub fn with_kept(kept: Kept, mut value: Expr) -> Expr {
    let (ty, span) = (value.ty, value.span);
    for (pattern, scrutinee) in kept.into_iter().rev() {
        let arm = Arm {
            pattern,
            guard: None,
            value,
        };
        value = Expr::new(ExprKind::Match(Box::new(scrutinee), vec![arm]), ty, span);
    }
    value
}

pub fn pieces(mut format: &str) -> Result<Vec<Piece>, String> {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    while let Some(at) = format.find(['{', '}']) {
        text.push_str(&format[..at]);
        let (brace, rest) = format[at..].split_at(1);
        if let Some(rest) = rest.strip_prefix(brace) {
            text.push_str(brace);
            format = rest;
            continue;
        }
        let Some((inside, rest)) = rest.split_once('}').filter(|_| brace == "{") else {
            return Err(format!("this format has a lone `{brace}`; write it twice"));
        };
        if !text.is_empty() {
            pieces.push(Piece::Text(std::mem::take(&mut text)));
        }
        let (name, written) = inside.split_once(':').unwrap_or((inside, ""));
        pieces.push(Piece::Value(name.trim_end().to_owned(), style(written)));
        format = rest;
    }
    text.push_str(format);
    pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
    Ok(pieces)
}

fn style(written: &str) -> Result<How, String> {
    match written {
        "" => return Ok(How::Display),
        "?" => return Ok(How::Debug),
        _ => {}
    }
    let rest = written.strip_prefix(['<', '>']).unwrap_or(written);
    let (has_prefix, rest) = rest
        .strip_prefix('#')
        .map_or((false, rest), |rest| (true, rest));
    let (radix, letter) = match rest.as_bytes().last() {
        Some(b'x' | b'X') => (16, b'x'),
        Some(b'o') => (8, b'o'),
        Some(b'b') => (2, b'b'),
        _ => (10, 0),
    };
    let digits = &rest[..rest.len() - usize::from(letter != 0)];
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!(
            "cosy! has no format `{{:{written}}}`; it has `{{}}` and `{{:?}}`, and for integers the likes of `{{:5}}`, `{{:<5}}` and `{{:#06x}}`"
        ));
    }
    match format!("0{digits}").parse() {
        Ok(width @ ..=limits::FORMAT_WIDTH) => {
            let (upper, zeros, left) = (
                rest.ends_with('X'),
                digits.starts_with('0'),
                written.starts_with('<'),
            );
            Ok(How::Styled(Style {
                radix,
                prefix: if has_prefix { letter } else { 0 },
                upper,
                zeros,
                left,
                width,
            }))
        }
        _ => Err(format!(
            "the width of a format is at most {}",
            limits::FORMAT_WIDTH
        )),
    }
}
