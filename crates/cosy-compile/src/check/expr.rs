//! Expressions: the dispatch, literals, aggregates and places.

use proc_macro2::Span;

use super::method::Caller;
use super::written::not_an_element;
use super::{Check, Checker, advice, name_of, unwrapped};
use crate::hir::{Bounds, Expr, ExprKind};
use crate::int::Int;
use crate::ir::Operation;
use crate::limits;
use crate::types::{Kind, Ty};

impl Checker {
    /// Checks an expression. The `hint` is the type that its place wants, and binds nothing.
    pub(super) fn expr(&mut self, written: &syn::Expr, hint: Option<Ty>) -> Check<Expr> {
        if self.open_expressions == limits::DEPTH {
            let limit = limits::DEPTH;
            return self.error_at(written, format!("expressions nest more than {limit} deep"));
        }
        self.open_expressions += 1;
        let expr = self
            .attributes(attributes_of(written))
            .and_then(|()| self.dispatch(written, hint));
        self.open_expressions -= 1;
        expr
    }

    fn dispatch(&mut self, written: &syn::Expr, hint: Option<Ty>) -> Check<Expr> {
        use syn::Expr as E;
        match written {
            E::Paren(it) => self.expr(&it.expr, hint),
            E::Group(it) => self.expr(&it.expr, hint),
            E::Lit(it) => self.literal(&it.lit, false),
            E::Path(it) => self.path_value(it),
            E::Tuple(it) => self.tuple(it, hint),
            E::Array(it) => self.array(it, hint),
            E::Repeat(it) => self.repeat(it, hint),
            E::Range(it) => self.range(it, None),
            E::Reference(it) => self.reference(it, hint),
            E::Field(it) => self.field(it),
            E::Index(it) => self.index(it),
            E::Unary(it) => self.unary(it),
            E::Binary(it) => self.binary(it),
            E::Cast(it) => self.cast(it),
            E::Assign(it) => self.assignment(it),
            E::Call(it) => self.call(it, hint),
            E::MethodCall(it) => self.method_call(it, Caller::Block, hint),
            E::Closure(it) => self.closure(it, hint),
            E::Macro(it) => self.macro_call(&it.mac),
            E::Block(it) => self.labelled_block(it, hint),
            E::If(it) => self.if_else(it, hint),
            E::Match(it) => self.match_arms(it, hint),
            E::Loop(it) => self.endless_loop(it, hint),
            E::While(it) => self.while_loop(it),
            E::ForLoop(it) => self.for_loop(it),
            E::Break(it) => self.break_out(it),
            E::Continue(it) => self.next_turn(it),
            E::Return(it) => self.return_value(it),
            E::Try(it) => self.question_mark(it),
            E::Struct(it) if self.state.in_library => self.struct_literal(it),
            E::Unsafe(it) if self.state.in_library => self.unchecked_block(&it.block, hint),
            _ => self.refuse_expr(written),
        }
    }

    fn refuse_expr(&mut self, written: &syn::Expr) -> Check<Expr> {
        use syn::Expr as E;
        match written {
            E::Struct(it) => self.lacks(&it.path, "structs", "use a tuple"),
            E::Unsafe(it) => self.lacks(
                it.unsafe_token,
                "`unsafe` code",
                "do this outside the block",
            ),
            E::Async(it) => self.lacks(it.async_token, "`async`", advice::BLOCKING),
            E::Await(it) => self.lacks(it.await_token, "`await`", advice::BLOCKING),
            E::Const(it) => self.lacks(it.const_token, "`const` blocks", "declare a `const`"),
            E::RawAddr(it) => self.lacks(it.raw, "raw pointers", "use a slice and an index"),
            E::Let(it) => self.error_at(it.let_token, "`let` is a test only in `if` and `while`"),
            _ => self.lacks(written, "such expression", "do this outside the block"),
        }
    }

    pub(super) fn literal(&mut self, literal: &syn::Lit, negative: bool) -> Check<Expr> {
        let span = literal.span();
        let (kind, ty) = match literal {
            syn::Lit::Int(int) => return self.int_literal(int, negative),
            syn::Lit::Bool(it) => (ExprKind::Int(it.value.into()), Ty::BOOL),
            syn::Lit::Byte(it) => (ExprKind::Int(it.value().into()), Ty::U8),
            syn::Lit::ByteStr(it) => return Ok(self.byte_string(it.value(), span)),
            syn::Lit::Str(it) => {
                let text = self.types.make(Kind::Text("str"), &[]);
                (
                    ExprKind::Bytes(it.value().into_bytes()),
                    self.types.make(Kind::Ref, &[text]),
                )
            }
            syn::Lit::Float(_) => return self.lacks(literal, "floats", advice::SCALE),
            syn::Lit::Char(_) => return self.lacks(literal, "`char`", advice::BYTE),
            _ => return self.lacks(literal, "such literal", "write a string or a byte string"),
        };
        Ok(Expr::new(kind, ty, span))
    }

    pub(super) fn byte_string(&mut self, bytes: Vec<u8>, span: Span) -> Expr {
        let array = self.types.array(Ty::U8, bytes.len() as u64);
        Expr::new(
            ExprKind::Bytes(bytes),
            self.types.make(Kind::Ref, &[array]),
            span,
        )
    }

    fn int_literal(&mut self, literal: &syn::LitInt, negative: bool) -> Check<Expr> {
        let span = literal.span();
        let ty = match (literal.suffix(), Int::named(literal.suffix())) {
            ("", _) => self.types.make(Kind::UnknownInt, &[]),
            (_, Some(int)) => Ty::int(int),
            (suffix, None) => return self.error(span, advice::unknown_type(suffix)),
        };
        let value = literal
            .base10_digits()
            .parse::<i128>()
            .ok()
            .filter(|it| it.unsigned_abs() >> 64 == 0);
        let Some(value) = value.map(|value| if negative { -value } else { value }) else {
            return self.error(
                span,
                "this literal needs more than 64 bits, which cosy! does not have",
            );
        };
        if !(0..=127).contains(&value) {
            self.require(span, ty, move |types, ty| match types.kind(ty) {
                Kind::Int(int) if !int.holds(value) => {
                    let name = int.name();
                    Some(format!(
                        "{value} does not fit `{name}`; name a type that holds it, as in `1u64`"
                    ))
                }
                _ => None,
            });
        }
        Ok(Expr::new(ExprKind::Int(value), ty, span))
    }

    /// The arguments of a hint, if it is of one of these kinds.
    fn hints(&self, hint: Option<Ty>, kinds: &[Kind]) -> Vec<Ty> {
        let hint = hint.filter(|&hint| kinds.contains(&self.types.kind(hint)));
        hint.map_or(Vec::new(), |hint| self.types.args(hint).to_vec())
    }

    fn tuple(&mut self, tuple: &syn::ExprTuple, hint: Option<Ty>) -> Check<Expr> {
        let (hints, span) = (
            self.hints(hint, &[Kind::Tuple]),
            tuple.paren_token.span.join(),
        );
        let fields = tuple.elems.iter().enumerate();
        let fields = fields.map(|(index, field)| self.part(field, hints.get(index).copied()));
        let fields = fields.collect::<Check<Vec<_>>>()?;
        let types: Vec<Ty> = fields.iter().map(|field| field.ty).collect();
        let ty = self.types.make(Kind::Tuple, &types);
        self.require(span, ty, |_, _| None);
        Ok(Expr::new(ExprKind::Fields(fields), ty, span))
    }

    fn array(&mut self, array: &syn::ExprArray, hint: Option<Ty>) -> Check<Expr> {
        let hint = self
            .hints(hint, &[Kind::Array, Kind::Slice])
            .first()
            .copied();
        let elements = array.elems.iter().map(|element| self.part(element, hint));
        let elements = elements.collect::<Check<Vec<_>>>()?;
        let (elements, element) = match elements.is_empty() {
            true => (elements, self.types.unknown()),
            false => self.unite(elements, hint)?,
        };
        let span = array.bracket_token.span.join();
        self.require(span, element, not_an_element);
        let ty = self.types.array(element, elements.len() as u64);
        Ok(Expr::new(ExprKind::Array(elements), ty, span))
    }

    fn repeat(&mut self, repeat: &syn::ExprRepeat, hint: Option<Ty>) -> Check<Expr> {
        let hint = self
            .hints(hint, &[Kind::Array, Kind::Slice])
            .first()
            .copied();
        let (element, len) = (
            self.part(&repeat.expr, hint)?,
            self.array_length(&repeat.len)?,
        );
        let span = repeat.bracket_token.span.join();
        self.require(span, element.ty, not_an_element);
        let ty = self.types.make(Kind::Array, &[element.ty, len]);
        Ok(Expr::new(ExprKind::Repeat(Box::new(element)), ty, span))
    }

    /// The ends of a range, each of type `ty`.
    pub(super) fn bounds(&mut self, range: &syn::ExprRange, ty: Ty) -> Check<Bounds> {
        let mut end = |end: &Option<Box<syn::Expr>>| {
            end.as_ref()
                .map(|end| self.expect(end, ty).map(Box::new))
                .transpose()
        };
        let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
        Ok(Bounds {
            start: end(&range.start)?,
            end: end(&range.end)?,
            inclusive,
        })
    }

    /// A range as a value, of the `element` type if that is given.
    pub(super) fn range(&mut self, range: &syn::ExprRange, element: Option<Ty>) -> Check<Expr> {
        let element = element.unwrap_or_else(|| self.types.make(Kind::UnknownInt, &[]));
        let Bounds {
            start,
            end,
            inclusive,
        } = self.bounds(range, element)?;
        let span = match range.limits {
            syn::RangeLimits::HalfOpen(dots) => dots.spans[0],
            syn::RangeLimits::Closed(dots) => dots.spans[0],
        };
        let name = match (start.is_some(), end.is_some(), inclusive) {
            (true, true, false) => "Range",
            (true, true, true) => "RangeInclusive",
            (true, false, _) => "RangeFrom",
            (false, true, false) => "RangeTo",
            (false, true, true) => "RangeToInclusive",
            (false, false, _) => "RangeFull",
        };
        let mut fields: Vec<Expr> = start.into_iter().chain(end).map(|end| *end).collect();
        if name == "RangeInclusive" {
            fields.push(Expr::new(ExprKind::Int(0), Ty::BOOL, span));
        }
        Ok(Expr::new(
            ExprKind::Fields(fields),
            self.library_struct(name, &[element])?,
            span,
        ))
    }

    fn reference(&mut self, reference: &syn::ExprReference, hint: Option<Ty>) -> Check<Expr> {
        let hint = self
            .hints(hint, &[Kind::Ref, Kind::RefMut])
            .first()
            .copied();
        let hint = hint.filter(|&hint| !self.types.kind(hint).is_reference());
        let place = self.expr(&reference.expr, hint)?;
        Ok(self.borrow(
            place,
            if reference.mutability.is_some() {
                Kind::RefMut
            } else {
                Kind::Ref
            },
        ))
    }

    fn field(&mut self, field: &syn::ExprField) -> Check<Expr> {
        let base = self.expr(&field.base, None)?;
        let base = self.through_references(base);
        let (index, span) = match (&field.member, self.types.kind(base.ty)) {
            (syn::Member::Unnamed(it), Kind::Tuple) => (Some(it.index as usize), it.span),
            (syn::Member::Named(it), Kind::Struct(name)) => {
                let mut fields = self.types.structs[name].iter();
                let private = self.state.in_library;
                (
                    fields.position(|field| *it == field.name && (field.public || private)),
                    it.span(),
                )
            }
            (_, Kind::Unknown) => return self.error_at(&field.member, advice::ANNOTATE),
            _ => (None, base.span),
        };
        match index.and_then(|index| Some((index, *self.types.fields(base.ty).get(index)?))) {
            Some((index, ty)) => Ok(Expr::new(ExprKind::Field(Box::new(base), index), ty, span)),
            None => {
                let found = self.types.show(base.ty);
                self.error_at(&field.member, format!("`{found}` has no such field"))
            }
        }
    }

    fn index(&mut self, index: &syn::ExprIndex) -> Check<Expr> {
        let base = self.expr(&index.expr, None)?;
        let (base, span) = (
            Box::new(self.fully_dereferenced(base)?),
            index.bracket_token.span.join(),
        );
        let element = match self.types.kind(base.ty) {
            Kind::Array | Kind::Slice => self.types.arg(base.ty, 0),
            Kind::Unknown => return self.error(span, advice::ANNOTATE),
            Kind::Text("str") => {
                return self.error(span, "cosy! does not slice a `str`; slice `as_bytes()`");
            }
            _ => {
                return self.error(
                    span,
                    format!("`{}` cannot be indexed", self.types.show(base.ty)),
                );
            }
        };
        if let syn::Expr::Range(range) = unwrapped(&index.index) {
            let kind = ExprKind::Slice(base, self.bounds(range, Ty::USIZE)?, self.checks());
            return Ok(Expr::new(
                kind,
                self.types.make(Kind::Slice, &[element]),
                span,
            ));
        }
        let position = self.expr(&index.index, Some(Ty::USIZE))?;
        if matches!(self.types.kind(position.ty), Kind::Struct(name) if name.starts_with("Range")) {
            return self.error(
                span,
                "write the range inside the brackets, as in `[r.start..r.end]`",
            );
        }
        let position = Box::new(self.coerce(position, Ty::USIZE)?);
        Ok(Expr::new(
            ExprKind::Index(base, position, self.checks()),
            element,
            span,
        ))
    }

    fn unchecked_block(&mut self, block: &syn::Block, hint: Option<Ty>) -> Check<Expr> {
        let outer = std::mem::replace(&mut self.state.unchecked, true);
        let block = self.block(block, hint);
        self.state.unchecked = outer;
        block
    }

    /// In the library, a struct with its fields in order, or a step.
    fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Check<Expr> {
        let span = literal.brace_token.span.open();
        let name = literal
            .path
            .segments
            .last()
            .map(|it| name_of(&it.ident))
            .unwrap_or_default();
        if let Some(operation) = operation(&name).filter(|_| literal.path.segments.len() == 2) {
            let fields = literal.fields.iter().map(|field| match &field.member {
                syn::Member::Named(name) => Ok((name_of(name), self.expr(&field.expr, None)?)),
                syn::Member::Unnamed(_) => self.error(span, "the fields of a step have names"),
            });
            let kind = ExprKind::Step(operation, fields.collect::<Check<_>>()?);
            return Ok(Expr::new(kind, self.io_result(Ty::U64)?, span));
        }
        let ty = self.library_struct(&name, &[])?;
        let types = self.types.fields(ty);
        if types.len() != literal.fields.len() {
            return self.error(span, "a field is missing");
        }
        let fields = literal.fields.iter().zip(types.iter());
        let fields = fields.map(|(field, &ty)| self.expect(&field.expr, ty));
        Ok(Expr::new(
            ExprKind::Fields(fields.collect::<Check<_>>()?),
            ty,
            span,
        ))
    }
}

fn operation(name: &str) -> Option<Operation> {
    macro_rules! by_name {
        ($($step:ident)*) => { match name { $(stringify!($step) => Some(Operation::$step),)* _ => None } };
    }
    by_name! {
        Read Write OpenAt OpenAt2 Statx Fstat Seek GetDents Fsync Ftruncate Fallocate Fadvise
        CopyRange RenameAt UnlinkAt MkdirAt Pipe Socket Connect Accept Recv Send SendZc Shutdown
        NoDelay SocketTimeout PollAdd Sleep Clock GetPid
    }
}

pub(super) fn attributes_of(expr: &syn::Expr) -> &[syn::Attribute] {
    macro_rules! of {
        ($($kind:ident)*) => { match expr { $(syn::Expr::$kind(it) => &it.attrs,)* _ => &[] } };
    }
    of! {
        Array Assign Binary Block Break Call Cast Closure Continue Field ForLoop Group If Index Let
        Lit Loop Macro Match MethodCall Paren Path Range Reference Repeat Return Try Tuple Unary While
    }
}
