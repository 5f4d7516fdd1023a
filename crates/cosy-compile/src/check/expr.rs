//! Expressions: the dispatch, literals, aggregates and places.

use proc_macro2::Span;

use super::advice;
use super::checker::{Check, Checker};
use super::spelling::{attributes_of, reference_kind, unwrapped};
use super::written::not_in_array;
use crate::hir::{Bounds, Expr, ExprKind};
use crate::limits;
use crate::types::{Kind, Ty};

impl Checker {
    /// Checks an expression. The `hint` is the type that its place wants, and binds nothing.
    pub(super) fn expr(&mut self, written: &syn::Expr, hint: Option<Ty>) -> Check<Expr> {
        if self.open_expressions == limits::DEPTH {
            let limit = limits::DEPTH;
            return self.error_at(written, format!("expressions nest more than {limit} deep"));
        }
        self.renew_lookups();
        self.open_expressions += 1;
        let expr = self
            .attributes(attributes_of(written))
            .and_then(|()| self.dispatch(written, hint));
        self.open_expressions -= 1;
        if expr
            .as_ref()
            .is_ok_and(|expr| self.types.kind(self.types.referent(expr.ty)).is_unknown())
        {
            self.solve()?;
        }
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
            E::MethodCall(it) => self.method_call(it, hint),
            E::Closure(it) => self.closure(it, hint),
            E::Macro(it) => self.macro_call(&it.mac, hint),
            E::Block(it) => self.labelled_block(it, hint),
            E::Const(it) => self.block(&it.block, hint),
            E::If(it) => self.if_else(it, hint),
            E::Match(it) => self.match_arms(it, hint),
            E::Loop(it) => self.endless_loop(it, hint),
            E::While(it) => self.while_loop(it),
            E::ForLoop(it) => self.for_loop(it),
            E::Break(it) => self.break_out(it),
            E::Continue(it) => self.next_turn(it),
            E::Return(it) => self.return_value(it),
            E::Try(it) => self.question_mark(it),
            E::Struct(it) => self.struct_literal(it, hint),
            E::Unsafe(it) if self.in_library() => self.unchecked_block(&it.block, hint),
            _ => self.refuse_expr(written),
        }
    }

    fn refuse_expr(&mut self, written: &syn::Expr) -> Check<Expr> {
        use syn::Expr as E;
        match written {
            E::Unsafe(it) => self.lacks(
                it.unsafe_token,
                "`unsafe` code",
                "do this outside the block",
            ),
            E::Async(it) => self.lacks(it.async_token, "`async`", advice::BLOCKING),
            E::Await(it) => self.lacks(it.await_token, "`await`", advice::BLOCKING),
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
            syn::Lit::Float(it) => {
                return self.float_literal(it.base10_digits(), it.suffix(), span);
            }
            syn::Lit::Char(it) => (ExprKind::Int(u32::from(it.value()).into()), Ty::CHAR),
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
        Ok(Expr::construct(0, fields, ty, span))
    }

    fn array(&mut self, array: &syn::ExprArray, hint: Option<Ty>) -> Check<Expr> {
        let hint = self
            .hints(hint, &[Kind::Array, Kind::Slice])
            .first()
            .copied();
        let (elements, element) = self.elements(array, hint)?;
        let span = array.bracket_token.span.join();
        self.require(span, element, not_in_array);
        let ty = self.types.array(element, elements.len() as u64);
        Ok(Expr::new(ExprKind::Array(elements), ty, span))
    }

    /// The elements of an array, and their type.
    pub(super) fn elements(
        &mut self,
        array: &syn::ExprArray,
        hint: Option<Ty>,
    ) -> Check<(Vec<Expr>, Ty)> {
        let elements = array.elems.iter().map(|element| self.part(element, hint));
        let elements = elements.collect::<Check<Vec<_>>>()?;
        match elements.is_empty() {
            true => Ok((elements, self.types.unknown())),
            false => self.unite(elements, hint),
        }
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
        self.require(span, element.ty, not_in_array);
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
        let element = element.unwrap_or_else(|| self.types.unknown());
        let bounds = self.bounds(range, element)?;
        self.range_of(range, bounds, element)
    }

    /// A range as a value, whose ends are checked.
    pub(super) fn range_of(
        &mut self,
        range: &syn::ExprRange,
        bounds: Bounds,
        element: Ty,
    ) -> Check<Expr> {
        let Bounds {
            start,
            end,
            inclusive,
        } = bounds;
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
        let args = if fields.is_empty() {
            &[][..]
        } else {
            &[element]
        };
        Ok(Expr::construct(
            0,
            fields,
            self.library_type(name, args)?,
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
        Ok(self.borrow(place, reference_kind(&reference.mutability)))
    }

    fn index(&mut self, index: &syn::ExprIndex) -> Check<Expr> {
        let (base, span) = (
            self.expr(&index.expr, None)?,
            index.bracket_token.span.join(),
        );
        let base = self.deref_until(base, |this, ty| this.has_member(ty, "index"))?;
        let element = match self.types.kind(base.ty) {
            Kind::Array | Kind::Slice => self.types.arg(base.ty, 0),
            Kind::Unknown => return self.error(span, advice::ANNOTATE),
            _ if self.has_member(base.ty, "index") => {
                let position = self.expr(&index.index, None)?;
                return self.index_method(base, position, span);
            }
            _ => {
                return self.error(
                    span,
                    format!("`{}` cannot be indexed", self.types.show(base.ty)),
                );
            }
        };
        if let syn::Expr::Range(range) = unwrapped(&index.index) {
            let kind = ExprKind::Slice(
                Box::new(base),
                self.bounds(range, Ty::USIZE)?,
                self.checks(),
            );
            return Ok(Expr::new(
                kind,
                self.types.make(Kind::Slice, &[element]),
                span,
            ));
        }
        let position = self.expr(&index.index, Some(Ty::USIZE))?;
        if matches!(self.types.kind(position.ty), Kind::Adt(_)) {
            return self.index_method(base, position, span);
        }
        let position = Box::new(self.coerce(position, Ty::USIZE)?);
        Ok(Expr::new(
            ExprKind::Index(Box::new(base), position, self.checks()),
            element,
            span,
        ))
    }

    fn index_method(&mut self, base: Expr, position: Expr, span: Span) -> Check<Expr> {
        // The library is only indexed by ranges of `usize`.
        if let (false, Some(&end)) = (
            self.is_of_block(base.ty),
            self.types.args(position.ty).first(),
        ) {
            self.unify(end, Ty::USIZE, position.span)?;
        }
        self.overloaded_place(base, "index", vec![position], span)
    }

    fn unchecked_block(&mut self, block: &syn::Block, hint: Option<Ty>) -> Check<Expr> {
        let outer = std::mem::replace(&mut self.state.unchecked, true);
        let block = self.block(block, hint);
        self.state.unchecked = outer;
        block
    }
}
